//! An output, to run and to look into.

use object::elf::{Dyn64, ProgramHeader64};
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};

use super::Case;

pub struct Binary {
    case: Case,
    pub name: String,
    pub bytes: Vec<u8>,
    /// What the link printed, on both streams.
    pub messages: String,
}

impl Binary {
    #[track_caller]
    pub(super) fn new(case: &Case, name: &str, messages: String) -> Self {
        Self { case: case.clone(), name: name.to_owned(), bytes: case.read(name), messages }
    }

    /// What the program prints. It has to succeed, and so has a copy that strip has rewritten.
    #[track_caller]
    pub fn run(&self) -> String {
        let printed = self.case.run(self.file()).succeeds();
        if self.elf().sections().next().is_some() {
            self.run_stripped();
        }
        printed
    }

    /// The copy lies beside the program, where `$ORIGIN` is the same.
    #[track_caller]
    fn run_stripped(&self) {
        let copy = format!("{}.stripped", self.name);
        self.case.tool(&format!("strip {} -o {copy}", self.name));
        self.case.run(&copy).succeeds();
        std::fs::remove_file(self.case.path(copy)).unwrap();
    }

    /// What `readelf -W` prints. It may have no complaints.
    #[track_caller]
    pub fn readelf(&self, flags: &str) -> String {
        let triple = self.case.target.triple();
        self.case
            .sh(&format!("{triple}-readelf -W {flags} {} 2>.complaints; ! grep . .complaints", self.file()))
    }

    /// A function's instructions.
    #[track_caller]
    pub fn disassemble(&self, function: &str) -> String {
        self.case.tool(&format!("objdump --no-show-raw-insn --disassemble={function} {}", self.file()))
    }

    /// What gdb prints for these commands.
    #[track_caller]
    pub fn gdb(&self, commands: &[&str]) -> String {
        let mut gdb = self.case.command("gdb");
        gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off", self.file()]);
        super::Outcome::of(gdb.args(commands.iter().flat_map(|command| ["-ex", command]))).messages()
    }

    #[track_caller]
    fn file(&self) -> &str {
        assert!(self.case.read(&self.name) == self.bytes, "a later link has replaced {}", self.name);
        &self.name
    }

    pub fn elf(&self) -> ElfFile64<'_, LE> {
        ElfFile64::parse(&self.bytes[..]).unwrap()
    }

    /// Whether `.symtab` defines `name`.
    pub fn defines(&self, name: &str) -> bool {
        self.elf().symbols().any(|symbol| symbol.name() == Ok(name) && !symbol.is_undefined())
    }

    /// The names that `.dynsym` defines, sorted.
    pub fn exports(&self) -> Vec<String> {
        self.dynamic_names(|symbol| !symbol.is_undefined() && !symbol.is_local())
    }

    /// The names that `.dynsym` leaves undefined, sorted.
    pub fn imports(&self) -> Vec<String> {
        self.dynamic_names(|symbol| symbol.is_undefined())
    }

    fn dynamic_names(&self, wanted: impl Fn(&ElfSymbol64<LE>) -> bool) -> Vec<String> {
        let mut names: Vec<String> = self
            .elf()
            .dynamic_symbols()
            .filter(wanted)
            .map(|symbol| symbol.name().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }

    /// The value of a symbol in `.symtab`.
    #[track_caller]
    pub fn address(&self, name: &str) -> u64 {
        let elf = self.elf();
        let symbol = elf.symbols().find(|symbol| symbol.name() == Ok(name) && !symbol.is_undefined());
        let Some(symbol) = symbol else { panic!("{} does not define {name}", self.name) };
        symbol.address()
    }

    #[track_caller]
    pub fn same_address(&self, a: &str, b: &str) -> bool {
        self.address(a) == self.address(b)
    }

    /// `names`, from the lowest address up.
    pub fn by_address<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let mut names: Vec<&str> = names.into_iter().collect();
        names.sort_by_cached_key(|name| self.address(name));
        names
    }

    pub fn section_names(&self) -> Vec<String> {
        self.elf().sections().map(|section| section.name().unwrap().to_owned()).collect()
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.elf().section_by_name(name).is_some()
    }

    #[track_caller]
    pub fn section(&self, name: &str) -> Section {
        let elf = self.elf();
        let Some(section) = elf.section_by_name(name) else {
            panic!("no {name} among {:?}", self.section_names())
        };
        Section::new(&section)
    }

    /// The name of the section that holds a symbol.
    #[track_caller]
    pub fn section_of(&self, symbol: &str) -> String {
        let elf = self.elf();
        let index = elf.symbol_by_name(symbol).and_then(|symbol| symbol.section_index());
        let Some(index) = index else { panic!("{symbol} is in no section") };
        elf.section_by_index(index).unwrap().name().unwrap().to_owned()
    }

    /// The segments of a kind, such as `PT_LOAD`.
    pub fn segments(&self, kind: u32) -> Vec<Segment> {
        let elf = self.elf();
        elf.elf_program_headers()
            .iter()
            .filter(|header| header.p_type.get(LE) == kind)
            .map(Segment::new)
            .collect()
    }

    /// The values of a tag in `.dynamic`, such as `DT_FLAGS`.
    #[track_caller]
    pub fn dynamic(&self, tag: i64) -> Vec<u64> {
        let section = self.section(".dynamic");
        let entries: &[Dyn64<LE>] = object::pod::slice_from_all_bytes(&section.bytes).unwrap();
        entries.iter().filter(|entry| entry.d_tag.get(LE) == tag).map(|entry| entry.d_val.get(LE)).collect()
    }

    /// The strings that a tag such as `DT_NEEDED` names.
    #[track_caller]
    pub fn dynamic_strings(&self, tag: i64) -> Vec<String> {
        let strings = self.section(".dynstr").bytes;
        let string = |at: u64| std::ffi::CStr::from_bytes_until_nul(&strings[at as usize..]).unwrap();
        self.dynamic(tag).into_iter().map(|at| string(at).to_str().unwrap().to_owned()).collect()
    }

    /// How often `text` occurs in the file.
    pub fn count(&self, text: &str) -> usize {
        memchr::memmem::find_iter(&self.bytes, text).count()
    }
}

pub struct Section {
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub size: u64,
    pub bytes: Vec<u8>,
}

impl Section {
    fn new(section: &ElfSection64<LE>) -> Self {
        let header = section.elf_section_header();
        Self {
            kind: header.sh_type.get(LE),
            flags: header.sh_flags.get(LE),
            address: section.address(),
            size: section.size(),
            bytes: section.data().unwrap().to_vec(),
        }
    }
}

pub struct Segment {
    pub flags: u32,
    pub address: u64,
    pub load_address: u64,
    pub file_size: u64,
    pub size: u64,
    pub align: u64,
}

impl Segment {
    fn new(header: &ProgramHeader64<LE>) -> Self {
        Self {
            flags: header.p_flags.get(LE),
            address: header.p_vaddr.get(LE),
            load_address: header.p_paddr.get(LE),
            file_size: header.p_filesz.get(LE),
            size: header.p_memsz.get(LE),
            align: header.p_align.get(LE),
        }
    }

    pub fn holds(&self, address: u64) -> bool {
        (self.address..self.address + self.size).contains(&address)
    }
}
