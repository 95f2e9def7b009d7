//! `SHF_COMPRESSED` sections, in and out.
//!
//! Output is compressed in shards of a fixed size, so its bytes do not depend on the thread count.
//! Nor do they depend on the CPU: both libraries use SIMD only where the result is the same. That
//! holds for zstd's levels above 4 only since 1.5.7, so a test pins the bytes of every level.

use std::borrow::Cow;
use std::io::Read;

use flate2::{Compress, FlushCompress};
use object::elf;
use zlib_rs::adler32::{adler32, adler32_combine};

use super::image::{Image, Section};
use crate::base::par;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{CompressionFields, LE};
use crate::elf::model::widen;
use crate::elf::options::Compression;

const SHARD_SIZE: usize = 1 << 20;
/// Deflate with a 32 KiB window.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [0x03, 0x00];

/// The most that one input section may claim to hold.
const MAX_DECOMPRESSED_SIZE: u64 = 16 << 30;
/// The best ratios that the formats can express.
const MAX_ZLIB_RATIO: u64 = 1032;
const MAX_ZSTD_RATIO: u64 = 32768;
/// Up to this ratio, a claimed size is trusted enough to reserve memory for.
const LIKELY_RATIO: u64 = 32;

/// The contents of a compressed section, given with its header.
pub fn decompress(class: ElfClass, section: &[u8]) -> Result<Vec<u8>, String> {
    let (header, stream) =
        widen::compression_header(class, section).ok_or("the compression header is cut short")?;
    decompress_stream(header.format, stream, header.size)
}

/// `format` is an `ELFCOMPRESS_*`, and `size` what the stream claims to hold.
pub fn decompress_stream(format: u32, stream: &[u8], size: u64) -> Result<Vec<u8>, String> {
    let damaged = |error| format!("the compressed data is damaged: {error}");
    let (max_ratio, decoder): (u64, Box<dyn Read>) = match format {
        elf::ELFCOMPRESS_ZLIB => (MAX_ZLIB_RATIO, Box::new(flate2::bufread::ZlibDecoder::new(stream))),
        elf::ELFCOMPRESS_ZSTD => {
            (MAX_ZSTD_RATIO, Box::new(zstd::Decoder::with_buffer(stream).map_err(damaged)?))
        }
        unknown => return Err(format!("unknown compression type {unknown}")),
    };
    let stored = stream.len() as u64;
    let limit = MAX_DECOMPRESSED_SIZE.min(stored * max_ratio);
    if size > limit {
        return Err(format!("{stored} compressed bytes claim to hold {size}, past the limit of {limit}"));
    }
    let mut contents = Vec::with_capacity(size.min(stored * LIKELY_RATIO) as usize);
    decoder.take(size + 1).read_to_end(&mut contents).map_err(damaged)?;
    if contents.len() as u64 != size {
        return Err(format!("the compressed data does not hold the {size} bytes that it claims"));
    }
    Ok(contents)
}

/// A section that would not shrink stays as it is.
pub fn compress_debug_sections(image: &mut Image, format: Compression) {
    let class = image.class;
    let bodies = par::map(&image.sections, |section: &Section| {
        if !section.is_dwarf() {
            return None;
        }
        let parts = compress(class, section.bytes(), section.header.sh_addralign.get(LE), format);
        let size: usize = parts.iter().map(Vec::len).sum();
        if size < section.bytes().len() { Some(parts) } else { None }
    });
    for (section, parts) in image.sections.iter_mut().zip(bodies) {
        if let Some(parts) = parts {
            let header = &mut section.header;
            header.sh_flags.set(LE, header.sh_flags.get(LE) | u64::from(elf::SHF_COMPRESSED));
            header.sh_addralign.set(LE, class.word_size());
            section.body = Some(parts.into_iter().map(Cow::Owned).collect());
        }
    }
}

fn compress(class: ElfClass, contents: &[u8], alignment: u64, format: Compression) -> Vec<Vec<u8>> {
    let shards: Vec<&[u8]> = contents.chunks(SHARD_SIZE).collect();
    let (kind, stream) = match format {
        Compression::Zlib(level) => (elf::ELFCOMPRESS_ZLIB, zlib_stream(&shards, level)),
        Compression::Zstd(level) => {
            (elf::ELFCOMPRESS_ZSTD, par::map(&shards, |shard| zstd_frame(shard, level)))
        }
    };
    let mut header = Vec::new();
    class.put_compression_header(
        &mut header,
        CompressionFields { format: kind, size: contents.len() as u64, alignment },
    );
    std::iter::once(header).chain(stream).collect()
}

fn zstd_frame(shard: &[u8], level: u8) -> Vec<u8> {
    zstd::bulk::compress(shard, level.into()).expect("the level is valid and the buffer is large enough")
}

/// Readers expect one stream, so each shard ends on a byte boundary without ending the stream.
fn zlib_stream(shards: &[&[u8]], level: u8) -> Vec<Vec<u8>> {
    let mut parts = vec![ZLIB_HEADER.to_vec()];
    let mut checksum = 1;
    let deflated = par::map(shards, |shard| (deflate(shard, level), adler32(1, shard)));
    for (shard, (blocks, sum)) in shards.iter().zip(deflated) {
        checksum = adler32_combine(checksum, sum, shard.len() as u64);
        parts.push(blocks);
    }
    parts.push([&EMPTY_LAST_BLOCK[..], &checksum.to_be_bytes()].concat());
    parts
}

fn deflate(shard: &[u8], level: u8) -> Vec<u8> {
    // Far more room than deflate's worst case, so that one call does it all.
    let mut blocks = Vec::with_capacity(shard.len() + shard.len() / 4 + 64);
    let mut deflater = Compress::new(flate2::Compression::new(level.into()), false);
    deflater.compress_vec(shard, &mut blocks, FlushCompress::Sync).expect("a new stream takes any bytes");
    assert!(deflater.total_in() == shard.len() as u64 && blocks.len() < blocks.capacity());
    blocks.shrink_to_fit();
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Several shards of text-like bytes, and one of noise.
    fn sample() -> Vec<u8> {
        let noise = |index: usize| xxhash_rust::xxh3::xxh3_64(&(index as u64).to_le_bytes());
        let words = (0..150_000).flat_map(|index| format!("name_{} ", noise(index) % 5000).into_bytes());
        words.chain((0..SHARD_SIZE / 4).flat_map(|index| noise(index).to_le_bytes())).collect()
    }

    #[test]
    fn shards_make_one_stream_with_the_same_bytes_on_every_machine() {
        let sample = sample();
        let digests = [Compression::ZLIB, Compression::ZSTD].map(|format| {
            let section = compress(ElfClass::Elf64, &sample, 1, format).concat();
            assert!(decompress(ElfClass::Elf64, &section).unwrap() == sample);
            xxhash_rust::xxh3::xxh3_64(&section)
        });
        assert_eq!(digests, [11189246364614451763, 8204934271997047056]);
    }

    #[test]
    fn every_level_has_the_same_bytes_on_every_machine() {
        let sample = sample();
        let mut all = Vec::new();
        for format in (0..=9).map(Compression::Zlib).chain((1..=22).map(Compression::Zstd)) {
            // zstd tunes itself by the size, and once chose by the CPU between these two.
            for size in [10_000, 100_000] {
                let section = compress(ElfClass::Elf64, &sample[..size], 1, format).concat();
                assert!(decompress(ElfClass::Elf64, &section).unwrap() == sample[..size]);
                all.extend(section);
            }
        }
        assert_eq!(xxhash_rust::xxh3::xxh3_64(&all), 12206310841453835619);
    }

    #[test]
    fn false_claims_and_damage_are_refused() {
        for format in [Compression::ZLIB, Compression::ZSTD] {
            let sound = compress(ElfClass::Elf64, &[7; 1000], 1, format).concat();
            let claiming = |size: u64| {
                decompress(ElfClass::Elf64, &[&sound[..8], &size.to_le_bytes(), &sound[16..]].concat())
            };
            assert!(claiming(1 << 40).unwrap_err().contains("past the limit"));
            assert!(claiming(999).is_err() && claiming(1001).is_err());
            assert!(
                (0..sound.len() - 4).all(|length| decompress(ElfClass::Elf64, &sound[..length]).is_err())
            );
        }
    }
}
