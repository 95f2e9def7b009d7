//! Gives each global name an id, hashing every mention once. After this, no phase compares names.
//!
//! `name@@VERSION` is the default version of `name`, and shares its id. `name@VERSION` does not.

use index_vec::IndexVec;
use object::elf;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::diag::Result;
use crate::base::glob::Glob;
use crate::base::ids::ParMap;
use crate::base::par::{Interner, KeyId, SharedBits};
use crate::base::sys::{self, Bytes};
use crate::elf::file::{File, FileList};
use crate::elf::model::format::LE;
use crate::elf::options::Config;
use crate::passes::graph::FileId;

/// Far enough ahead to hide a cache miss.
const LOOKAHEAD: usize = 8;

pub struct Names<'a> {
    table: Interner,
    /// The string table of each file, side by side for the cache's sake.
    strings: Vec<Bytes<'a>>,
    pub by_file: IndexVec<FileId, Mentions>,
    /// The names for which some file, linked or not, would extract a member.
    pub wanted: SharedBits,
    /// The names that some file, linked or not, needs to be defined in the output itself.
    pub wanted_locally: SharedBits,
    /// There is an `--undefined-glob`, so any name may be wanted.
    pub has_demands: bool,
}

#[derive(Default)]
pub struct Mentions {
    /// For each global symbol.
    pub key_ids: Vec<KeyId>,
    /// The undefined symbols that are not weak.
    pub wants: Vec<KeyId>,
    /// The definitions that `--undefined-glob` asks for.
    pub demanded: Vec<u32>,
    /// The symbols with an `@` in their names, by rising index.
    pub versioned: Vec<u32>,
}

/// The name without its version, and the version with whether it is the default.
pub fn split_version(name: &[u8]) -> (&[u8], Option<(&[u8], bool)>) {
    let Some(at) = memchr::memchr(b'@', name) else { return (name, None) };
    let version = &name[at + 1..];
    (&name[..at], Some(version.strip_prefix(b"@").map_or((version, false), |version| (version, true))))
}

impl<'a> Names<'a> {
    pub fn intern(config: &Config<'a>, files: &FileList<'a>) -> Result<Self> {
        let strings: Vec<Bytes> = files.iter().map(|file| file.symbol_names).collect();
        let mentions = files.iter().map(|file| file.globals().len()).sum();
        let longest = strings.iter().map(|table| table.len()).max().unwrap_or(0);
        let table = Interner::new(mentions, files.len(), longest);
        let [wanted, wanted_locally] = [(); 2].map(|()| SharedBits::new(table.id_count()));
        let globs: Vec<Glob> = config.symbols.undefined_globs.iter().map(Glob::new).collect();
        let by_file = IndexVec::default();
        let has_demands = !globs.is_empty();
        let mut names = Self { table, strings, by_file, wanted, wanted_locally, has_demands };
        names.by_file = files.try_par_map(|id, file| names.intern_file(id, file, &globs))?;
        Ok(names)
    }

    fn intern_file(&self, id: FileId, file: &File, globs: &[Glob]) -> Result<Mentions> {
        let _span = tracing::trace_span!("intern").entered();
        let mut mentions =
            Mentions { key_ids: Vec::with_capacity(file.globals().len()), ..Mentions::default() };
        let mut keys = Vec::with_capacity(file.globals().len());
        for index in file.globals() {
            file.prefetch_names_after(index);
            let start = file.symbols[index].st_name.get(LE) as usize;
            let (key, is_versioned) = (file.symbol_names.get(start..).and_then(key_at))
                .ok_or_else(|| file.damaged("a symbol's name lies outside the string table"))?;
            if is_versioned {
                mentions.versioned.push(index as u32);
            }
            keys.push((xxh3_64(key), key));
        }
        for &(hash, _) in keys.iter().take(2 * LOOKAHEAD) {
            self.table.prefetch(hash);
        }
        for (nth, index) in file.globals().enumerate() {
            self.prefetch(&keys[nth..]);
            let symbol = &file.symbols[index];
            let (hash, key) = keys[nth];
            let key_id =
                self.table.intern(hash, (id.0, symbol.st_name.get(LE)), |other| self.holds(other, key));
            mentions.key_ids.push(key_id);
            if symbol.st_shndx.get(LE) != elf::SHN_UNDEF {
                if !file.is_library() && globs.iter().any(|glob| glob.matches(key)) {
                    mentions.demanded.push(index as u32);
                }
                continue;
            }
            if symbol.st_visibility() != elf::STV_DEFAULT {
                self.wanted_locally.insert(key_id.index());
            }
            if symbol.st_bind() != elf::STB_WEAK
                && !file.library.as_ref().is_some_and(|library| library.asks_for_version(index))
            {
                mentions.wants.push(key_id);
                self.wanted.insert(key_id.index());
            }
        }
        Ok(mentions)
    }

    #[inline]
    fn prefetch(&self, coming: &[(u64, Bytes)]) {
        if let Some(&(hash, _)) = coming.get(2 * LOOKAHEAD) {
            self.table.prefetch(hash);
        }
        if let Some((file, offset)) = coming.get(LOOKAHEAD).and_then(|&(hash, _)| self.table.guess(hash)) {
            sys::prefetch_start(&self.strings[file as usize][offset as usize..], 2);
        }
    }

    #[inline]
    fn holds(&self, (file, offset): (u32, u32), key: &[u8]) -> bool {
        let rest = self.strings[file as usize][offset as usize..].strip_prefix(key);
        matches!(rest, Some([0, ..] | [b'@', b'@', ..]))
    }

    pub fn find(&self, name: &[u8]) -> Option<KeyId> {
        let key = match split_version(name) {
            (bare, Some((_, true))) => bare,
            _ => name,
        };
        self.table.find(xxh3_64(key), |other| self.holds(other, key))
    }

    pub fn spelling(&self, key_id: KeyId) -> Bytes<'a> {
        let (file, offset) = self.table.first(key_id);
        key_at(&self.strings[file as usize][offset as usize..]).map_or(b"", |(key, _)| key)
    }

    pub fn id_count(&self) -> usize {
        self.table.id_count()
    }
}

/// The part of the name at the start of `text` that picks its id, and whether it has a version.
#[inline]
fn key_at(text: &[u8]) -> Option<(&[u8], bool)> {
    let end = sys::find_either(text, 0, b'@')?;
    match text[end..] {
        [0, ..] => Some((&text[..end], false)),
        [b'@', b'@', ..] => Some((&text[..end], true)),
        _ => Some((&text[..memchr::memchr(0, text)?], true)),
    }
}
