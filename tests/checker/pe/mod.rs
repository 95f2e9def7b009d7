//! Checks a PE image: its form, and then its tables and contents against those of lld's link.

mod contents;
mod form;
mod image;
mod pdb;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::relink::tool;
use crate::report::{self, Limit};
use image::Image;

/// Flags that lld lacks, or that would write over the files of the link that is checked.
const LEFT_OUT: &str = "--manifest= --dependency-file --repro --log-json --time-trace --stats --hermetic --allow-root \
                        --print- --map -map /map /lldmap --out-implib --output-def /implib /manifestfile /pdb: /print- \
                        --threads /threads --sysroot /verbose";

pub struct Link {
    linker: OsString,
    words: Vec<String>,
    is_msvc: bool,
}

impl Link {
    /// `None` unless the command links for Windows.
    pub fn of(linker: &OsStr, words: &[OsString]) -> Option<Self> {
        let is_msvc = words.starts_with(&["-flavor".into(), "link".into()]);
        let expand = |word: &OsString| match word
            .to_str()
            .and_then(|word| word.strip_prefix('@'))
            .filter(|_| !is_msvc)
        {
            // A pipe could not be read again.
            Some(path) if Path::new(path).is_file() => crate::arguments::split(&std::fs::read(path).unwrap()),
            _ => vec![word.clone()],
        };
        let words =
            Vec::from_iter(words.iter().flat_map(expand).map(|word| word.to_string_lossy().into_owned()));
        (is_msvc || words.iter().any(|word| word == "i386pep")).then(|| Self {
            linker: linker.into(),
            words,
            is_msvc,
        })
    }

    fn output(&self) -> PathBuf {
        let after_flag = self.words.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| &*pair[1]);
        let joined = self
            .words
            .iter()
            .rfind(|word| word.get(1..5).is_some_and(|name| name.eq_ignore_ascii_case("out:")));
        after_flag.or(joined.map(|word| &word[5..])).unwrap_or("a.exe").into()
    }

    fn pdb_name(&self) -> OsString {
        let named = self.words.iter().rev().find_map(|word| word.strip_prefix("/pdb:"));
        named
            .map_or(self.output().with_extension("pdb"), PathBuf::from)
            .file_name()
            .unwrap_or_default()
            .into()
    }

    /// Links again into `folder`, with a map.
    fn relink(&self, linker: &OsStr, folder: &Path) -> Option<(Vec<u8>, String)> {
        std::fs::create_dir(folder).unwrap();
        let [output, map] =
            [self.output().file_name()?, "map".as_ref()].map(|name| folder.join(name).display().to_string());
        let is_kept = |word: &&String| {
            !LEFT_OUT.split_whitespace().any(|flag| word.to_ascii_lowercase().starts_with(flag))
        };
        let more = if self.is_msvc {
            [format!("/out:{output}"), format!("/lldmap:{map}"), "/demangle:no".into(), "/wx:no".into()]
        } else {
            ["-o".into(), output.clone(), format!("--Map={map}"), "--no-demangle".into()]
        };
        tool(linker)
            .args(self.words.iter().filter(is_kept))
            .args(self.is_msvc.then(|| format!("/pdb:{}", folder.join(self.pdb_name()).display())))
            .args(more)
            .output()
            .unwrap()
            .status
            .success()
            .then_some(())?;
        Some((std::fs::read(output).ok()?, std::fs::read_to_string(map).ok()?))
    }

    pub fn check(&self, given: Option<&Path>) {
        let Ok(bytes) = std::fs::read(given.map_or(self.output(), Path::to_owned)) else {
            return report::limit(Limit::NoOutput);
        };
        let scratch = tempfile::TempDir::with_prefix_in("held-checker-", "/tmp").unwrap();
        let (again, map) =
            self.relink(&self.linker, &scratch.path().join("again")).expect("the link fails the second time");
        if given.is_none() && again != bytes {
            complain!("a link into another folder gives other bytes");
        }
        let image = Image::read(&bytes, &map);
        form::check(&image);
        let Some((peer, peer_map)) = self.relink("ld.lld".as_ref(), &scratch.path().join("lld")) else {
            return report::limit(Limit::NoPeer);
        };
        let has = |part: &str| self.words.iter().any(|word| word.to_ascii_lowercase().contains(part));
        let may_fold = has("icf=") || (self.is_msvc && !has("noicf"));
        contents::check(&image, &Image::read(&peer, &peer_map), may_fold);
        let name = self.pdb_name();
        let read = |folder: &str| std::fs::read(scratch.path().join(folder).join(&name)).ok();
        if let Some(ours) = read("again") {
            let is_alike = !has("icf=") && !has("opt:") && !has("gc-sections");
            pdb::check(&again, &ours, read("lld").as_deref().filter(|_| is_alike));
        }
    }
}
