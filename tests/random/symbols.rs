//! Links of objects, archives and libraries that define and use a few names in every way.

use fastrand::Rng;
use object::elf::*;
use object::write::{SectionId, SymbolId, SymbolSection};

use crate::link::{Link, Mention};
use crate::object_file::{self, Access, Attributes, Machine, ObjectFile};
use crate::{one_in, pick};

pub const NAMES: [&str; 3] = ["name_a", "name_b", "name_c"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Defines,
    DefinesInGroup,
    Common,
    Absolute,
    Uses,
    /// It is in the symbol table, and no relocation names it.
    Declares,
}

/// What to write into a symbol table.
pub struct Entry {
    pub name: String,
    pub role: Role,
    pub attributes: Attributes,
}

/// Chooses the symbols of a file. The second argument says whether that is a library.
pub type Chooser = fn(&mut Builder, bool) -> Vec<Entry>;

pub struct Builder<'a> {
    pub random: &'a mut Rng,
    pub link: Link,
    /// The type of each of [`NAMES`], on which most files agree.
    pub kinds: [u8; 3],
    choose: Chooser,
    files: usize,
    definitions: u8,
    libraries: Vec<String>,
}

pub fn generate(random: &mut Rng) -> Link {
    let mut builder = Builder::new(random, choose_entries);
    builder.kinds =
        NAMES.map(|_| pick(builder.random, &[STT_OBJECT, STT_OBJECT, STT_FUNC, STT_FUNC, STT_TLS]));
    builder.add_output_kind(&["", "-pie", "-shared"]);
    builder.add_flags();
    builder.add_inputs(|_| String::new());
    builder.link
}

fn choose_entries(builder: &mut Builder, is_library: bool) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, mut kind) in NAMES.into_iter().zip(builder.kinds) {
        let random = &mut *builder.random;
        if random.bool() {
            continue;
        }
        if one_in(random, 30) {
            kind = pick(random, &[STT_OBJECT, STT_FUNC, STT_TLS, STT_NOTYPE]);
        }
        let mut role = pick(random, &[Role::Defines, Role::Uses]);
        if one_in(random, 4) {
            role = pick(
                random,
                &[Role::Common, Role::Common, Role::DefinesInGroup, Role::Absolute, Role::Declares],
            );
        }
        if matches!(role, Role::Common | Role::Absolute) && kind != STT_OBJECT {
            role = Role::Defines;
        }
        let is_weak = role != Role::Common && one_in(random, 3);
        let mut visibility = STV_DEFAULT;
        if one_in(random, 6) && (!is_library || role == Role::Defines) {
            visibility = pick(random, &[STV_HIDDEN, STV_HIDDEN, STV_PROTECTED]);
        }
        let mut name = name.to_owned();
        if builder.link.has(&format!("--wrap={name}")) && random.bool() {
            name = format!("{}{name}", if role == Role::Uses { "__real_" } else { "__wrap_" });
        }
        let mut binding = if is_weak { STB_WEAK } else { STB_GLOBAL };
        if role == Role::DefinesInGroup && kind != STT_FUNC && one_in(random, 4) {
            binding = STB_GNU_UNIQUE;
        }
        entries.push(Entry { name, role, attributes: Attributes { binding, kind, visibility } });
    }
    builder.random.shuffle(&mut entries);
    entries
}

impl<'a> Builder<'a> {
    pub fn new(random: &'a mut Rng, choose: Chooser) -> Self {
        let link = Link::new(pick(random, &[Machine::X86_64, Machine::X86_64, Machine::Aarch64]));
        Self { random, link, kinds: [STT_FUNC; 3], choose, files: 0, definitions: 0, libraries: Vec::new() }
    }

    pub fn add_output_kind(&mut self, kinds: &[&str]) {
        self.link.add_argument(pick(self.random, kinds));
        // GNU ld looks for the libraries that others need.
        self.link.add_argument("-rpath-link .");
    }

    pub fn sometimes(&mut self, rarity: u32, argument: &str) {
        if one_in(self.random, rarity) {
            self.link.add_argument(argument);
        }
    }

    fn add_flags(&mut self) {
        let mut names = NAMES;
        let mut two_names = |random: &mut Rng| {
            random.shuffle(&mut names);
            (names[0], names[1])
        };
        for flag in ["--undefined", "--wrap", "--export-dynamic-symbol"] {
            let name = two_names(self.random).0;
            self.sometimes(8, &format!("{flag}={name}"));
        }
        let (name, other) = two_names(self.random);
        let value = pick(self.random, &[other, other, "0x40"]);
        self.sometimes(10, &format!("--defsym={name}={value}"));
        if one_in(self.random, 12) {
            let (name, other) = two_names(self.random);
            let keyword = pick(self.random, &["PROVIDE", "PROVIDE", "PROVIDE_HIDDEN", "HIDDEN"]);
            let value = pick(self.random, &[other, "_start", "0x44"]);
            self.link.add_file("assign.ld", format!("{keyword}({name} = {value});\n"));
            self.link.add_argument("assign.ld");
        }
        if one_in(self.random, 15) {
            self.link.add_file("list", format!("{{ {}; }};\n", two_names(self.random).0));
            self.link.add_argument("--dynamic-list=list");
        }
        self.sometimes(5, "--gc-sections");
        self.sometimes(6, "--export-dynamic");
        for flag in
            ["-Bsymbolic", "-Bsymbolic-functions", "--exclude-libs=ALL", "--allow-multiple-definition"]
        {
            self.sometimes(15, flag);
        }
        for flag in ["--no-undefined", "--allow-shlib-undefined", "--no-allow-shlib-undefined"] {
            self.sometimes(15, flag);
        }
    }

    /// `library_flags` gives further flags for the link that makes a library.
    pub fn add_inputs(&mut self, library_flags: fn(&mut Builder) -> String) {
        self.add_object();
        let is_grouped = one_in(self.random, 4);
        if is_grouped {
            self.link.add_argument("--start-group");
        }
        for _ in 0..self.random.usize(1..=4) {
            match self.random.u32(..3) {
                0 => self.add_object(),
                1 => self.add_archive(),
                _ => {
                    let flags = library_flags(self);
                    self.add_library(&flags);
                }
            }
        }
        if is_grouped {
            self.link.add_argument("--end-group");
        }
    }

    fn add_object(&mut self) {
        let (name, bytes) = self.object("object");
        self.link.add_file(&name, bytes);
        self.link.add_argument(&name);
    }

    fn add_archive(&mut self) {
        let name = format!("lib{}.a", self.files);
        let members = (0..self.random.usize(1..=3)).map(|_| self.object("member")).collect();
        self.link.add_file(&name, object_file::archive(members));
        if one_in(self.random, 12) {
            self.link.add_argument(&format!("--whole-archive {name} --no-whole-archive"));
        } else {
            self.link.add_argument(&name);
        }
    }

    fn add_library(&mut self, flags: &str) {
        let name = format!("lib{}.so", self.files);
        let (object, bytes) = self.object("library");
        self.link.add_file(&object, bytes);
        let mut line = format!("-shared -soname {name} {object} {flags}");
        if !self.libraries.is_empty() && self.random.bool() {
            let dependency = &self.libraries[self.random.usize(..self.libraries.len())];
            line += &format!(" {dependency}");
        }
        self.link.libraries.push((name.clone(), line));
        self.link.add_argument(pick(self.random, &["--as-needed", "--no-as-needed"]));
        self.link.add_argument(&name);
        self.libraries.push(name);
    }

    fn object(&mut self, what: &str) -> (String, Vec<u8>) {
        let number = self.files;
        self.files += 1;
        let mut file = ObjectFile::new(self.link.machine);
        // What the first object uses is live. The uses of most others are retained, so that GC leaves them too.
        let retain = if number == 0 || one_in(self.random, 4) { 0 } else { SHF_GNU_RETAIN };
        let text = file.section(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR | retain, &[0; 4], 4);
        if number == 0 {
            file.label("_start", Attributes::GLOBAL, text);
        }
        file.mark_as_gnu();
        file.symbol(&format!("file_{number}"), Attributes::LOCAL, SymbolSection::Absolute, 0, 0);
        let is_library = what == "library";
        for entry in (self.choose)(self, is_library) {
            let how = self.add_entry(&mut file, text, &entry, is_library);
            let Attributes { binding, kind, visibility } = entry.attributes;
            let binding = match binding {
                STB_WEAK => "weak",
                STB_GLOBAL => "strong",
                _ => "unique",
            };
            let visibility = ["default", "internal", "hidden", "protected"][usize::from(visibility)];
            let Entry { name, role, .. } = entry;
            let line = format!("{what} {number} {role:?} {name} {binding} {visibility} type {kind} {how}");
            self.link.mentions.push(Mention {
                file: number,
                is_in_library: is_library,
                is_in_member: what == "member",
                name,
                defines: !matches!(role, Role::Uses | Role::Declares),
                is_absolute: role == Role::Absolute,
                is_weak: entry.attributes.binding == STB_WEAK,
                line,
            });
        }
        (format!("{number}.o"), file.finish())
    }

    /// Gives the details, for the list of mentions.
    fn add_entry(
        &mut self,
        file: &mut ObjectFile,
        text: SectionId,
        entry: &Entry,
        is_library: bool,
    ) -> String {
        let Entry { ref name, role, attributes } = *entry;
        if matches!(role, Role::Uses | Role::Declares) {
            // As from a compiler, only a thread-local reference has a type.
            let kind = if attributes.kind == STT_TLS { STT_TLS } else { STT_NOTYPE };
            let symbol = file.symbol(name, Attributes { kind, ..attributes }, SymbolSection::Undefined, 0, 0);
            if role == Role::Declares {
                return String::new();
            }
            return self.add_use(file, text, entry, symbol, is_library);
        }
        self.definitions += 1;
        let tag = self.definitions;
        let mut size = 8 * self.random.u64(1..=4);
        let symbol = match role {
            Role::Common => file.symbol(name, attributes, SymbolSection::Common, 8, size),
            Role::Absolute => file.symbol(name, attributes, SymbolSection::Absolute, 4 * u64::from(tag), 0),
            _ => {
                let (prefix, flags) = match attributes.kind {
                    STT_FUNC => (".text", SHF_EXECINSTR),
                    STT_TLS => (".tdata", SHF_WRITE | SHF_TLS),
                    _ => (".data", SHF_WRITE),
                };
                let bytes = vec![tag; size as usize];
                let section =
                    file.section(&format!("{prefix}.{name}"), SHT_PROGBITS, SHF_ALLOC | flags, &bytes, 8);
                if one_in(self.random, 30) {
                    size = 0;
                }
                let symbol = file.symbol(name, attributes, SymbolSection::Section(section), 0, size);
                if role == Role::DefinesInGroup {
                    file.group(symbol, section);
                }
                symbol
            }
        };
        let mut how = format!("#{tag} size {size} ");
        if one_in(self.random, 4) && role != Role::Absolute {
            how += &self.add_use(file, text, entry, symbol, is_library);
        }
        how
    }

    fn add_use(
        &mut self,
        file: &mut ObjectFile,
        text: SectionId,
        entry: &Entry,
        symbol: SymbolId,
        is_library: bool,
    ) -> String {
        let may_be_direct = !is_library && !self.link.has("-shared") && entry.attributes.binding != STB_WEAK;
        let access = match entry.attributes.kind {
            STT_TLS => Access::ThreadLocal,
            _ if self.random.bool() => {
                let label = format!("word_{}_{}", self.files - 1, entry.name.replace('@', "."));
                let section =
                    file.section(&format!(".data.{label}"), SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, &[0; 8], 8);
                let word = file.label(&label, Attributes::LOCAL, section);
                file.point(section, 0, symbol);
                file.access(text, Access::Direct, word);
                return "by a pointer".to_owned();
            }
            _ if may_be_direct && one_in(self.random, 3) => Access::Direct,
            STT_FUNC if self.random.bool() => Access::Call,
            _ => Access::ThroughGot,
        };
        file.access(text, access, symbol);
        format!("by {access:?}")
    }
}
