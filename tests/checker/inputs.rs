//! The objects and shared libraries that a link says it took.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use object::elf::*;

use crate::arguments::Arguments;
use crate::bytes::{Bytes, Name, read, u32_at};
use crate::elf::{Elf, Section, Symbol};
use crate::map::Map;
use crate::rela::{self, Rela};
use crate::relink::Relink;

#[derive(Default)]
pub struct Inputs {
    pub objects: Vec<Object>,
    pub libraries: Vec<Library>,
    pub has_lto: bool,
}

pub struct Object {
    pub name: Name,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    /// For each section, by rising offset.
    pub relocations: Vec<Vec<Rela>>,
    pub groups: Vec<Group>,
    /// It came from `-b binary`.
    pub is_data: bool,
}

pub struct Group {
    pub signature: Name,
    pub is_comdat: bool,
    pub members: Vec<usize>,
}

pub struct Library {
    pub path: Name,
    pub elf: Elf,
}

impl Library {
    /// Whether a `DT_NEEDED` entry stands for this library.
    pub fn is_called(&self, needed: &str) -> bool {
        match self.elf.tag_strings(DT_SONAME).first() {
            Some(&soname) => soname == needed,
            None => Path::new(self.path).file_name() == Path::new(needed).file_name(),
        }
    }
}

impl Object {
    pub fn label(&self, section: usize) -> String {
        format!("{}:({})", self.name, self.sections[section].name)
    }

    pub fn is_member(&self) -> bool {
        self.name.ends_with(')')
    }

    fn new(name: Name, elf: Elf) -> Self {
        let mut relocations = vec![Vec::new(); elf.sections.len()];
        for table in elf.sections.iter().filter(|section| rela::is_table(section)) {
            relocations[table.info].extend(rela::read(&elf, table));
            relocations[table.info].sort_by_key(|rela| rela.offset);
        }
        let groups = groups(&elf);
        Self { name, sections: elf.sections, symbols: elf.symbols, relocations, groups, is_data: false }
    }

    fn of_data(name: Name, data: Bytes) -> Self {
        let flags = u64::from(SHF_ALLOC | SHF_WRITE);
        let size = data.len() as u64;
        let section = Section { name: ".data", kind: SHT_PROGBITS, flags, size, data, ..Section::default() };
        let sections = vec![Section::default(), section];
        Self {
            name,
            sections,
            symbols: Vec::new(),
            relocations: vec![Vec::new(); 2],
            groups: Vec::new(),
            is_data: true,
        }
    }
}

pub fn groups(elf: &Elf) -> Vec<Group> {
    let mut groups = Vec::new();
    for section in elf.sections.iter().filter(|section| section.kind == SHT_GROUP) {
        let symbol = elf.symbols[section.info];
        let signature = match symbol.section {
            Some(index) if symbol.kind == STT_SECTION => elf.sections[index].name,
            _ => symbol.name,
        };
        let members = section.data[4..].chunks(4).map(|word| u32_at(word, 0) as usize).collect();
        groups.push(Group { signature, is_comdat: u32_at(section.data, 0) & GRP_COMDAT != 0, members });
    }
    groups
}

impl Inputs {
    pub fn read(link: &Relink, arguments: &Arguments) -> Self {
        let mut files = Files::new(link, arguments);
        let data = data_files(arguments);
        let symbols_only = arguments.values("just-symbols R");
        let has_lto = link.map.files.iter().any(|name| name.starts_with("<lto"));
        let mut inputs = Self { has_lto, ..Self::default() };
        for &name in &link.map.files {
            if name.starts_with("<lto") || symbols_only.contains(&name) {
                continue;
            }
            let Some(bytes) = files.find(name, &link.map) else {
                // A plugin may add libraries of its own, and remove them.
                require!(has_lto, "cannot read {name}, which --trace lists");
                continue;
            };
            match Elf::parse(bytes) {
                _ if data.contains(name) => inputs.objects.push(Object::of_data(name, bytes)),
                Some(elf) if elf.kind == ET_DYN => inputs.libraries.push(Library { path: name, elf }),
                Some(elf) if was_compiled_by_plugin(name, &elf, &link.map) => inputs.has_lto = true,
                Some(elf) => inputs.objects.push(Object::new(name, elf)),
                None if bytes.starts_with(b"BC\xc0\xde") => inputs.has_lto = true,
                None => inputs.objects.push(Object::of_data(name, bytes)),
            }
        }
        inputs
    }
}

fn was_compiled_by_plugin(name: Name, elf: &Elf, map: &Map) -> bool {
    let has_code = |section: &Section| section.name.starts_with(".gnu.lto_") || section.name == ".llvm.lto";
    let prefix = format!("{name}:(");
    elf.sections.iter().any(has_code) && !map.inputs.iter().any(|row| row.label.starts_with(&prefix))
}

fn data_files(arguments: &Arguments) -> HashSet<&str> {
    let mut files = HashSet::default();
    let mut is_binary = false;
    for argument in arguments.iter() {
        if argument.is("b format") {
            is_binary = argument.text() == "binary";
        } else if is_binary && argument.name.is_empty() {
            files.insert(argument.text());
        }
    }
    files
}

/// Finds files and archive members by the names that a linker prints.
struct Files {
    /// A name in a message has lost the bytes that are not UTF-8.
    paths: HashMap<String, PathBuf>,
    root: String,
    /// The members of each name that have not been taken yet.
    archives: HashMap<Name, HashMap<Name, Vec<Bytes>>>,
}

impl Files {
    fn new(link: &Relink, arguments: &Arguments) -> Self {
        let paths = link.dependencies.iter().map(|path| (path.to_string_lossy().into_owned(), path.clone()));
        let root = arguments.value("chroot").unwrap_or_default().to_owned();
        Self { paths: paths.collect(), root, archives: HashMap::default() }
    }

    fn path(&self, name: &str) -> PathBuf {
        let rooted = format!("{}{name}", self.root);
        self.paths.get(&rooted).or(self.paths.get(name)).cloned().unwrap_or(name.into())
    }

    fn find(&mut self, name: Name, map: &Map) -> Option<Bytes> {
        if let Some(bytes) = read(&self.path(name)) {
            return Some(bytes);
        }
        let inner = name.strip_suffix(')')?;
        let (open, _) = inner.match_indices('(').find(|&(at, _)| self.path(&inner[..at]).is_file())?;
        let archive = &inner[..open];
        if !self.archives.contains_key(archive) {
            self.archives.insert(archive, crate::archive::members(&self.path(archive))?);
        }
        let namesakes = self.archives.get_mut(archive)?.get_mut(&inner[open + 1..])?;
        if namesakes.len() == 1 {
            return Some(namesakes[0]);
        }
        let best = (0..namesakes.len()).rev().max_by_key(|&at| is_in_map(name, namesakes[at], map))?;
        Some(namesakes.remove(best))
    }
}

/// Whether the map gives a file of this name one of the member's global symbols.
fn is_in_map(name: Name, member: Bytes, map: &Map) -> bool {
    let Some(elf) = Elf::parse(member) else { return false };
    let is_global = |symbol: &&Symbol| symbol.is_defined() && symbol.binding == STB_GLOBAL;
    let mut rows = map.inputs.iter().filter(|row| row.label.starts_with(name));
    rows.any(|row| elf.symbols.iter().filter(is_global).any(|symbol| row.lists(symbol.name)))
}
