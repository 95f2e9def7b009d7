//! Linux's headers have pairs such as xt_MARK.h and xt_mark.h, which no folder of a Mac can hold.
//!
//! So on every host the later of a pair goes into a second folder of headers, where a compiler on Linux finds it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::base::sys::paths::of_path;

const HEADERS: &str = "usr/include/linux/";
const SECOND_FOLDER: &str = "usr/other-case/include";

#[derive(Default)]
pub struct Twins {
    /// The first spelling of each of Linux's headers, by its path in lower case.
    first_spellings: BTreeMap<String, String>,
    /// Where both headers of each pair are.
    pub headers: BTreeSet<PathBuf>,
    /// The folders that the compiler has to search as well.
    pub folders: BTreeSet<String>,
}

impl Twins {
    /// Where the file of an archive that is called `name` goes.
    pub(super) fn place(&mut self, name: &Path) -> PathBuf {
        let text = of_path(name).to_string();
        let Some((sysroot, header)) = text.split_once(HEADERS) else { return name.into() };
        let first = self.first_spellings.entry(text.to_lowercase()).or_insert(text.clone());
        if *first == text {
            return name.into();
        }
        let folder = format!("{sysroot}{SECOND_FOLDER}");
        let moved = PathBuf::from(format!("{folder}/linux/{header}"));
        self.headers.extend([PathBuf::from(&first), moved.clone()]);
        self.folders.insert(folder);
        moved
    }
}
