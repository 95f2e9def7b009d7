//! Gives each global name an id, and notes which names each file wants.
//!
//! `name@@VERSION` is the default version of `name`, and shares its id. `name@VERSION` does not.

use index_vec::IndexVec;
use object::elf;

use crate::base::diag::Result;
use crate::base::glob::Glob;
use crate::base::ids::ParMap;
use crate::base::par::{Interner, KeyId, Location, SharedBits};
use crate::base::sys::{self, Bytes};
use crate::elf::file::{File, FileList};
use crate::elf::model::record::SymbolRecord;
use crate::elf::options::Config;
use crate::passes::graph::FileId;
use crate::passes::names::{self, Mention, Spellings};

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
    /// The id of each global symbol's name.
    pub key_ids: Vec<KeyId>,
    /// The undefined symbols that are not weak.
    pub wants: Vec<KeyId>,
    /// The definitions that `--undefined-glob` asks for.
    pub demanded: Vec<u32>,
    /// The symbols with an `@` in their names, by rising index.
    pub versioned: Vec<u32>,
}

/// The version that a symbol's name spells.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub name: &'a [u8],
    /// It follows `@@`, and not `@`.
    pub is_default: bool,
}

/// The name without its version, and the version.
pub fn split_version(name: &[u8]) -> (&[u8], Option<Version<'_>>) {
    let Some(at) = memchr::memchr(b'@', name) else { return (name, None) };
    let version = match &name[at + 1..] {
        [b'@', version @ ..] => Version { name: version, is_default: true },
        version => Version { name: version, is_default: false },
    };
    (&name[..at], Some(version))
}

/// The part of a name that picks its id.
pub fn without_default_version(name: &[u8]) -> &[u8] {
    match split_version(name) {
        (bare, Some(version)) if version.is_default => bare,
        _ => name,
    }
}

impl<'a> Names<'a> {
    pub fn intern(config: &Config<'a>, files: &FileList<'a>) -> Result<Self> {
        let strings: Vec<Bytes> = files.iter().map(|file| file.symbol_names).collect();
        let mentions = files.iter().map(|file| file.globals().len()).sum();
        let longest = strings.iter().map(|table| table.len()).max().unwrap_or(0);
        let table = Interner::new(mentions, files.len(), longest);
        let wanted = SharedBits::new(table.id_count());
        let wanted_locally = SharedBits::new(table.id_count());
        let globs: Vec<Glob> = config.symbols.undefined_globs.iter().map(Glob::new).collect();
        let by_file = IndexVec::default();
        let has_demands = !globs.is_empty();
        let mut names = Self { table, strings, by_file, wanted, wanted_locally, has_demands };
        names.by_file = files.try_par_map(|id, file| names.intern_file(id, file, &globs))?;
        Ok(names)
    }

    fn intern_file(&self, id: FileId, file: &File, globs: &[Glob]) -> Result<Mentions> {
        let _span = tracing::trace_span!("intern").entered();
        let mut mentions = Mentions::default();
        let mut keys = Vec::with_capacity(file.globals().len());
        for index in file.globals() {
            file.prefetch_names_after(index);
            let start = file.symbols[index].name_offset() as usize;
            let Some((key, is_versioned)) = file.symbol_names.get(start..).and_then(key_at) else {
                return Err(file.damaged("a symbol's name lies outside the string table"));
            };
            if is_versioned {
                mentions.versioned.push(index as u32);
            }
            keys.push(Mention::new(key, start as u32));
        }
        mentions.key_ids = names::enter(&self.table, self, id.0, &keys);
        for (position, index) in file.globals().enumerate() {
            let symbol = &file.symbols[index];
            let key_id = mentions.key_ids[position];
            if symbol.section_index() != elf::SHN_UNDEF {
                if !file.is_library() && globs.iter().any(|glob| glob.matches(keys[position].name())) {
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

    pub fn find(&self, name: &[u8]) -> Option<KeyId> {
        names::find(&self.table, self, without_default_version(name))
    }

    pub fn spelling(&self, key_id: KeyId) -> Bytes<'a> {
        let (file, offset) = self.table.first(key_id);
        key_at(&self.strings[file as usize][offset as usize..]).map_or(b"", |(key, _)| key)
    }

    pub fn id_count(&self) -> usize {
        self.table.id_count()
    }
}

impl Spellings for Names<'_> {
    #[inline]
    fn text_at(&self, (file, offset): Location) -> &[u8] {
        &self.strings[file as usize][offset as usize..]
    }

    #[inline]
    fn holds(&self, location: Location, key: &[u8]) -> bool {
        matches!(self.text_at(location).strip_prefix(key), Some([0, ..] | [b'@', b'@', ..]))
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
