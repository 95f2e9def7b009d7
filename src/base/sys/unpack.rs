//! Unpacks the archives that toolchains come in.

use std::fs;
use std::io::{self, Cursor, Read};
use std::path::Path;

/// The ending of `name` tells the format. No entry is written outside `folder`.
pub fn unpack(name: &str, bytes: &[u8], folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let untar = |tar: &mut dyn Read| {
        for entry in tar::Archive::new(tar).entries()? {
            let mut entry = entry?;
            // A folder is made for its files, so that its own mode cannot forbid them.
            if !entry.header().entry_type().is_dir() && is_wanted(&entry.path()?) {
                entry.unpack_in(folder)?;
            }
        }
        Ok(())
    };
    let path = name.split(['?', '#']).next().unwrap_or(name);
    match path.rsplit('.').next() {
        Some("tar") => untar(&mut &*bytes),
        Some("gz" | "tgz") => untar(&mut flate2::read::MultiGzDecoder::new(bytes)),
        Some("bz2") => untar(&mut bzip2::read::MultiBzDecoder::new(bytes)),
        Some("xz") => untar(&mut lzma_rust2::XzReader::new(bytes, true)),
        Some("zst") => untar(&mut zstd_reader(bytes)?),
        // A zip of two tars: `pkg-` has the files, and `info-` the recipe.
        Some("conda") => {
            let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
            let files = zip.file_names().find(|name| name.starts_with("pkg-")).map(String::from);
            let files = files.ok_or_else(|| io::Error::other("it has no pkg-*.tar.zst"))?;
            untar(&mut zstd_reader(zip.by_name(&files)?)?)
        }
        _ => {
            Err(io::Error::other("its name must end in .conda, .tar, .tar.gz, .tar.bz2, .tar.xz or .tar.zst"))
        }
    }
}

fn zstd_reader(compressed: impl Read) -> io::Result<impl Read> {
    /// That of `zstd --long=31`, the largest.
    const WINDOW_LOG: u32 = 31;
    let mut decoder = zstd::Decoder::new(compressed)?;
    decoder.window_log_max(WINDOW_LOG)?;
    Ok(decoder)
}
