//! MSF, the container of a PDB: a file of pages that holds numbered *streams*.
//!
//! Page 0 has the header. It names a page that lists the pages of the *directory*, which has the size and the pages of
//! each stream. In every run of as many pages as a page has bytes, pages 1 and 2 are kept for a map of the free ones.
//!
//! held puts each stream into consecutive pages, so that every byte's place is known and all can be written at once.

use bytes::BufMut;

use super::codeview::u32_at;
use crate::base::diag::{Error, Result};
use crate::output::{CHUNK_SIZE, Part};

pub const MAGIC: &[u8; 32] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0";
pub const PAGE_SIZES: [u32; 4] = [4096, 8192, 16384, 32768];
/// Microsoft's tools read no more, which makes 4 GiB with the usual size of page.
const MOST_PAGES: u64 = 1 << 20;
const LARGEST_STREAM: u64 = i32::MAX as u64;
/// The header and the list of the directory's pages come before the streams.
const FIRST_STREAM_PAGE: u64 = 2;

/// The pieces of one stream, which workers have made apart.
pub type Stream = Vec<Vec<u8>>;

pub fn stream_size(stream: &[Vec<u8>]) -> usize {
    stream.iter().map(Vec::len).sum()
}

pub struct Msf {
    streams: Vec<Stream>,
    pages: Pages,
    header: Vec<u8>,
    directory: Vec<u8>,
    directory_pages: Vec<u8>,
    free_page_map: Vec<u8>,
}

/// Page numbers here leave out the pages of the free page maps.
struct Pages {
    size: u64,
    /// The first page of each stream, and then that of the directory.
    starts: Vec<u64>,
    count: u64,
}

impl Pages {
    /// Gives `None` if the streams need too many pages of this size.
    fn new(size: u64, stream_sizes: &[u64]) -> Option<Self> {
        let mut starts = vec![FIRST_STREAM_PAGE];
        let mut end = FIRST_STREAM_PAGE;
        for bytes in stream_sizes {
            end += bytes.div_ceil(size);
            starts.push(end);
        }
        let directory_words = 1 + stream_sizes.len() as u64 + end - FIRST_STREAM_PAGE;
        let directory_pages = (4 * directory_words).div_ceil(size);
        let pages = Self { size, starts, count: end + directory_pages };
        // The list of the directory's pages must fit into one page.
        if 4 * directory_pages > size || pages.count_in_file() > MOST_PAGES {
            return None;
        }
        Some(pages)
    }

    /// The number that a page has once the free page maps are counted.
    fn in_file(&self, page: u64) -> u64 {
        page + 2 * page.div_ceil(self.size - 2)
    }

    fn count_in_file(&self) -> u64 {
        self.in_file(self.count - 1) + 1
    }

    fn directory_start(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    fn put_numbers(&self, out: &mut Vec<u8>, pages: std::ops::Range<u64>) {
        for page in pages {
            out.put_u32_le(self.in_file(page) as u32);
        }
    }

    /// Cuts `bytes` wherever a free page map lies between them.
    fn place<'b>(&self, mut position: u64, mut bytes: &'b [u8], parts: &mut Vec<Part<&'b [u8]>>) {
        while !bytes.is_empty() {
            let page = position / self.size;
            let end_of_run = (page.next_multiple_of(self.size - 2) + 1) * self.size;
            let size = (end_of_run - position).min(CHUNK_SIZE).min(bytes.len() as u64);
            let (source, rest) = bytes.split_at(size as usize);
            parts.push(Part { offset: self.in_file(page) * self.size + position % self.size, size, source });
            position += size;
            bytes = rest;
        }
    }
}

fn plan(page_size: u32, stream_sizes: &[u64]) -> Result<Pages> {
    let refuse = |cause: String| Error::Unlinkable(format!("the PDB would be too large{cause}"));
    if stream_sizes.iter().any(|&size| size > LARGEST_STREAM) {
        return Err(refuse(": its types or its symbols exceed 2 GiB".into()));
    }
    if let Some(pages) = Pages::new(page_size.into(), stream_sizes) {
        return Ok(pages);
    }
    for size in PAGE_SIZES {
        if Pages::new(size.into(), stream_sizes).is_some() {
            return Err(refuse(format!(
                " for pages of {page_size} bytes\n>>> link with /pdbpagesize:{size}"
            )));
        }
    }
    Err(refuse(", even with the largest pages".into()))
}

impl Msf {
    pub fn new(page_size: u32, streams: Vec<Stream>) -> Result<Self> {
        let sizes = Vec::from_iter(streams.iter().map(|stream| stream_size(stream) as u64));
        let pages = plan(page_size, &sizes)?;
        let mut directory = Vec::new();
        directory.put_u32_le(sizes.len() as u32);
        for &size in &sizes {
            directory.put_u32_le(size as u32);
        }
        pages.put_numbers(&mut directory, FIRST_STREAM_PAGE..pages.directory_start());
        let mut directory_pages = Vec::new();
        pages.put_numbers(&mut directory_pages, pages.directory_start()..pages.count);

        let count = pages.count_in_file() as usize;
        let mut header = MAGIC.to_vec();
        header.put_u32_le(page_size);
        header.put_u32_le(1); // Which of the two free page maps counts.
        header.put_u32_le(count as u32);
        header.put_u32_le(directory.len() as u32);
        header.put_u32_le(0);
        pages.put_numbers(&mut header, 1..2);

        // Only the pages past the end are free.
        let mut free_page_map = vec![0; count / 8];
        free_page_map.push(0xff << (count % 8));
        free_page_map.resize(count.div_ceil(8).next_multiple_of(page_size as usize), 0xff);
        Ok(Self { streams, pages, header, directory, directory_pages, free_page_map })
    }

    pub fn size(&self) -> u64 {
        self.pages.count_in_file() * self.pages.size
    }

    /// Where a stream starts in the file.
    pub fn offset_of(&self, stream: usize) -> u64 {
        self.pages.in_file(self.pages.starts[stream]) * self.pages.size
    }

    pub fn parts(&self) -> Vec<Part<&[u8]>> {
        let Pages { size, starts, .. } = &self.pages;
        let mut parts = Vec::new();
        self.pages.place(0, &self.header, &mut parts);
        self.pages.place(*size, &self.directory_pages, &mut parts);
        self.pages.place(self.pages.directory_start() * size, &self.directory, &mut parts);
        for (stream, start) in self.streams.iter().zip(starts) {
            let mut position = start * size;
            for piece in stream {
                self.pages.place(position, piece, &mut parts);
                position += piece.len() as u64;
            }
        }
        for (source, run) in self.free_page_map.chunks(*size as usize).zip(0..) {
            parts.push(Part { offset: (run * size + 1) * size, size: *size, source });
        }
        parts
    }
}

/// Reads the streams of a file from any linker. Gives `None` if it is damaged.
pub fn read(file: &[u8]) -> Option<Vec<Vec<u8>>> {
    // These are the offsets of fields after the magic.
    const PAGE_SIZE: usize = 0;
    const DIRECTORY_SIZE: usize = 12;
    const DIRECTORY_LIST: usize = 20;
    const SMALLEST_PAGE: usize = 512;
    let header = file.strip_prefix(MAGIC)?;
    let page_size = u32_at(header, PAGE_SIZE)? as usize;
    if page_size < SMALLEST_PAGE {
        return None;
    }
    let mut reader = PageReader { file, page_size, unread: file.len() };
    let directory_size = u32_at(header, DIRECTORY_SIZE)? as usize;
    let list_size = 4 * directory_size.div_ceil(page_size);
    let directory_pages = reader.gather(&mut header.get(DIRECTORY_LIST..)?, list_size)?;
    let directory = reader.gather(&mut &directory_pages[..], directory_size)?;

    let stream_count = u32_at(&directory, 0)? as usize;
    let (sizes, mut page_numbers) = directory.get(4..)?.split_at_checked(4 * stream_count)?;
    let mut streams = Vec::new();
    for &size in sizes.as_chunks().0 {
        // The size of a deleted stream is -1.
        let size = i32::from_le_bytes(size).max(0) as usize;
        streams.push(reader.gather(&mut page_numbers, size)?);
    }
    Some(streams)
}

struct PageReader<'f> {
    file: &'f [u8],
    page_size: usize,
    /// Streams that shared their pages could be larger than the file by any factor.
    unread: usize,
}

impl PageReader<'_> {
    /// Copies `size` bytes from the pages whose numbers it takes off the front of `page_numbers`.
    fn gather(&mut self, page_numbers: &mut &[u8], size: usize) -> Option<Vec<u8>> {
        self.unread = self.unread.checked_sub(size)?;
        let numbers = page_numbers.split_off(..4 * size.div_ceil(self.page_size))?;
        let mut bytes = Vec::with_capacity(size);
        for &number in numbers.as_chunks().0 {
            let start = u32::from_le_bytes(number) as usize * self.page_size;
            let length = self.page_size.min(size - bytes.len());
            bytes.extend_from_slice(self.file.get(start..start + length)?);
        }
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_come_back_whole_around_the_free_page_maps() {
        const PAGE_SIZE: usize = 512;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10 {
            let mut piece = || vec![random.u8(1..); random.usize(..3) * random.usize(..30_000)];
            let streams =
                Vec::from_iter((0..12).map(|index| Vec::from_iter((0..index % 4).map(|_| piece()))));
            let expected = Vec::from_iter(streams.iter().map(|stream| stream.concat()));
            let msf = Msf::new(PAGE_SIZE as u32, streams).unwrap();
            let mut file = vec![0; msf.size() as usize];
            for part in msf.parts() {
                file[part.offset as usize..][..part.size as usize].copy_from_slice(part.source);
            }
            assert!(read(&file).unwrap() == expected);
            for run in file.chunks(PAGE_SIZE * PAGE_SIZE).skip(1) {
                assert!(run.iter().skip(PAGE_SIZE).take(2 * PAGE_SIZE).all(|&byte| byte == 0));
            }
        }
    }

    #[test]
    fn a_file_above_4_gib_is_refused_with_the_page_size_that_holds_it() {
        let gibibytes = |count| vec![1 << 30; count];
        assert!(plan(4096, &gibibytes(3)).is_ok());
        assert!(plan(4096, &gibibytes(4)).err().unwrap().to_string().ends_with("/pdbpagesize:8192"));
        assert!(plan(8192, &gibibytes(7)).is_ok());
        assert!(plan(4096, &gibibytes(17)).err().unwrap().to_string().ends_with("/pdbpagesize:32768"));
    }
}
