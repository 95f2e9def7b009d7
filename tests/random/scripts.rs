//! Links of a few sections under a script: plain, with `MEMORY`, or with `PHDRS`.

use fastrand::Rng;
use object::elf::*;
use object::write::SymbolSection;

use crate::link::Link;
use crate::object_file::{Access, Attributes, Machine, ObjectFile};
use crate::script_expressions::{Known, expression};
use crate::{one_in, pick};

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    kind: u32,
    flags: u32,
    /// One link in so many has such a section.
    rarity: u32,
}

const fn shape(name: &'static str, kind: u32, flags: u32, rarity: u32) -> Shape {
    Shape { name, kind, flags: flags | SHF_ALLOC, rarity }
}

/// In the order in which scripts usually list them.
const SHAPES: [Shape; 13] = [
    shape(".text", SHT_PROGBITS, SHF_EXECINSTR, 1),
    shape(".code", SHT_PROGBITS, SHF_EXECINSTR, 4),
    shape(".rodata", SHT_PROGBITS, 0, 2),
    shape(".table", SHT_PROGBITS, 0, 4),
    shape(".note.x", SHT_NOTE, 0, 12),
    shape(".tdata", SHT_PROGBITS, SHF_WRITE | SHF_TLS, 8),
    shape(".tbss", SHT_NOBITS, SHF_WRITE | SHF_TLS, 8),
    shape(".init_array", SHT_INIT_ARRAY, SHF_WRITE, 6),
    shape(".data.rel.ro", SHT_PROGBITS, SHF_WRITE, 6),
    shape(".data", SHT_PROGBITS, SHF_WRITE, 1),
    shape(".state", SHT_PROGBITS, SHF_WRITE, 4),
    shape(".bss", SHT_NOBITS, SHF_WRITE, 2),
    shape(".heap", SHT_NOBITS, SHF_WRITE, 5),
];

/// The linkers' own sections differ in size, so they go last, where they move nothing else.
const DYNAMIC_SECTIONS: &str = "  . = 0x900000;
  .dynsym : AT(0x900000) { *(.dynsym) } .dynstr : { *(.dynstr) } .gnu.hash : { *(.gnu.hash) } .hash : { *(.hash) }
  .rela.dyn : { *(.rela.*) } . = ALIGN(64K); .dynamic : { *(.dynamic) } .got : { *(.got) } .got.plt : { *(.got.plt) }
  . = 0xa00000; .words : { *(.words) }\n";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Memory,
    Phdrs,
}

struct Writer<'a> {
    random: &'a mut Rng,
    style: Style,
    text: String,
    known: Known,
    /// Counts the addresses that the script has made up, so that each lies above those before.
    addresses: u64,
    has_data_segment: bool,
}

pub fn generate(random: &mut Rng) -> Link {
    let mut link = Link::new(pick(random, &[Machine::X86_64, Machine::X86_64, Machine::Aarch64]));
    let style = pick(random, &[Style::Plain, Style::Plain, Style::Memory, Style::Memory, Style::Phdrs]);
    let is_dynamic = style == Style::Plain && one_in(random, 3);
    let mut shapes: Vec<Shape> = SHAPES.into_iter().filter(|shape| one_in(random, shape.rarity)).collect();
    let mut file = object(random, link.machine, &shapes);
    let names: Vec<&str> = shapes.iter().map(|shape| shape.name).collect();

    let has_orphans = random.bool();
    shapes.retain(|shape| !has_orphans || shape.name == ".text" || !one_in(random, 3));
    if one_in(random, 6) {
        let (a, b) = (random.usize(..shapes.len()), random.usize(..shapes.len()));
        shapes.swap(a, b);
    }
    let mut writer = Writer {
        random,
        style,
        text: String::new(),
        known: Known::default(),
        addresses: 0,
        has_data_segment: false,
    };
    if writer.one_in(15) {
        let keyword = pick(writer.random, &["NOCROSSREFS", "NOCROSSREFS_TO"]);
        let (first, second) = (pick(writer.random, &names), pick(writer.random, &names));
        if first != second {
            writer.text += &format!("{keyword}({first} {second})\n");
        }
    }
    if style == Style::Plain && writer.one_in(20) {
        let name = pick(writer.random, &names);
        link.add_argument(&format!("--section-start={name}=0x600000"));
    }
    writer.sections(&shapes);
    if is_dynamic {
        writer.text += DYNAMIC_SECTIONS;
        add_pointers(&mut file, &writer.known.symbols);
        link.add_argument(pick(writer.random, &["-pie --no-dynamic-linker", "-shared"]));
    }
    writer.text += "}\n";
    link.add_file("script.ld", writer.text);
    link.add_file("a.o", file.finish());
    link.add_argument("a.o -T script.ld");
    link
}

fn object(random: &mut Rng, machine: Machine, shapes: &[Shape]) -> ObjectFile {
    let mut file = ObjectFile::new(machine);
    let mut tag = 0;
    let mut start = None;
    for shape in shapes {
        for part in 0..pick(random, &[1, 1, 2]) {
            tag += 1;
            let mut size = pick(random, &[1, 3, 4, 8, 12, 20, 40, 100, 5000]);
            let mut alignment = pick(random, &[1, 1, 4, 4, 8, 8, 16, 64, 256, 0x2000]);
            if shape.kind == SHT_INIT_ARRAY {
                (size, alignment) = (8, 8);
            }
            let mut bytes = vec![tag; size];
            if shape.kind == SHT_NOTE {
                (bytes, alignment) = (vec![0; 12], 4);
            }
            let section = file.section(shape.name, shape.kind, shape.flags, &bytes, alignment);
            let kind = if shape.flags & SHF_TLS != 0 { STT_TLS } else { STT_NOTYPE };
            file.label(
                &format!("at_{}_{part}", &shape.name[1..]),
                Attributes { kind, ..Attributes::LOCAL },
                section,
            );
            if tag == 1 {
                start = Some(file.label(
                    "_start",
                    Attributes { visibility: STV_HIDDEN, ..Attributes::GLOBAL },
                    section,
                ));
            } else if shape.name == ".code"
                && let Some(start) = start
                && machine == Machine::X86_64
            {
                file.access(section, Access::Call, start);
            }
        }
    }
    file
}

/// Whether the loader adds the base to a pointer shows whether its target is a number or an address.
fn add_pointers(file: &mut ObjectFile, targets: &[String]) {
    let words =
        file.section(".words", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, &vec![0; 8 * targets.len() + 8], 8);
    for (offset, target) in (0..).step_by(8).zip(targets) {
        file.symbol(&format!("word_{target}"), Attributes::LOCAL, SymbolSection::Section(words), offset, 0);
        let symbol = file.symbol(target, Attributes::GLOBAL, SymbolSection::Undefined, 0, 0);
        file.point(words, offset, symbol);
    }
}

impl Writer<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        one_in(self.random, count)
    }

    fn alignment(&mut self) -> u64 {
        pick(self.random, &[4, 8, 16, 64, 0x1000, 0x10000])
    }

    fn next_address(&mut self) -> u64 {
        self.addresses += 1;
        self.addresses * 0x40000 + pick(self.random, &[0, 0, 0, 0x100, 0x24])
    }

    fn sections(&mut self, shapes: &[Shape]) {
        if self.style == Style::Memory {
            let (rom, ram) =
                pick(self.random, &[("(rx)", "(rw)"), ("(rx)", "(rwx)"), ("(rx)", "(w!x)"), ("", "")]);
            let length = pick(self.random, &["1M", "1M", "1M", "8K"]);
            self.text += &format!("MEMORY {{ ROM {rom} : ORIGIN = 0x8000000, LENGTH = {length}\n");
            self.text += &format!("  RAM {ram} : ORIGIN = 0x20000000, LENGTH = 1M }}\n");
        }
        let mut start = format!("{:#x}", self.next_address());
        if self.style == Style::Phdrs {
            let headers = pick(self.random, &["", "FILEHDR PHDRS"]);
            let code = pick(self.random, &["", "", "FLAGS(5)"]);
            let data = pick(self.random, &["", "", "FLAGS(6)", "AT(0x7000000)"]);
            self.text +=
                &format!("PHDRS {{ code PT_LOAD {headers} {code}; data PT_LOAD {data}; tls PT_TLS; }}\n");
            if !headers.is_empty() {
                start = "0x40000 + SIZEOF_HEADERS".to_owned();
            }
        }
        self.text += "SECTIONS {\n";
        if self.style != Style::Memory {
            self.text += &format!("  . = {start};\n");
        }
        let mut rest = shapes;
        while let [shape, others @ ..] = rest {
            self.between_sections(*shape);
            let is_plain = |shape: &Shape| shape.flags & SHF_TLS == 0 && shape.kind != SHT_NOTE;
            let partner = others.first().filter(|next| is_plain(shape) && is_plain(next));
            rest = match partner {
                Some(next) if self.one_in(20) => {
                    self.section(&[*shape, *next]);
                    &others[1..]
                }
                Some(next) if shape.name != ".text" && self.style == Style::Plain && self.one_in(25) => {
                    self.overlay(&[*shape, *next]);
                    &others[1..]
                }
                _ => {
                    self.section(&[*shape]);
                    others
                }
            };
        }
        if self.random.bool() {
            self.assignment();
        }
    }

    fn between_sections(&mut self, next: Shape) {
        if self.one_in(4) {
            self.assignment();
        }
        let starts_data = next.flags & SHF_WRITE != 0 && !self.has_data_segment;
        if self.one_in(8) || (starts_data && self.style != Style::Memory && !self.one_in(4)) {
            let value = match self.random.u32(..4) {
                0 if self.style != Style::Memory => format!("{:#x}", self.next_address()),
                1 => format!(". + {:#x}", self.alignment()),
                _ if starts_data => "ALIGN(CONSTANT(MAXPAGESIZE))".to_owned(),
                _ => format!("ALIGN({:#x})", self.alignment()),
            };
            self.text += &format!("  . = {value};\n");
        }
        if self.one_in(12) {
            let contents = pick(
                self.random,
                &["*(.absent)", ". += 0x20;", ". = ALIGN(16);", "LONG(7)", ". = ALIGN(8); *(.absent)"],
            );
            let head =
                pick(self.random, &[":", ":", ": ALIGN(32)", "(NOLOAD) :", "ALIGN(64) :", ": AT(0x6000000)"]);
            let region =
                if self.style == Style::Memory { pick(self.random, &["> RAM", "> ROM"]) } else { "" };
            self.text += &format!("  .before{} {head} {{ {contents} }} {region}\n", next.name);
        }
    }

    fn assignment(&mut self) {
        let name = format!("set_{}", self.known.symbols.len());
        let value = expression(self.random, &self.known);
        self.text += &format!(" {name} = {value}; ");
        self.known.symbols.push(name);
    }

    fn overlay(&mut self, shapes: &[Shape]) {
        let address = self.next_address();
        self.text += &format!("  OVERLAY {address:#x} : AT({:#x}) {{", 0x5000000 + address);
        for Shape { name, .. } in shapes {
            self.text += &format!(" {name} {{ *({name}) }}");
        }
        self.text += " }\n";
    }

    /// The section has the name of the first of `shapes`.
    fn section(&mut self, shapes: &[Shape]) {
        let shape = shapes[0];
        let has_load_address = self.head(shape);
        self.text += " { ";
        self.statement(shape);
        for &shape in shapes {
            let name = shape.name;
            self.text += &match self.random.u32(..20) {
                0 => format!("*(SORT_BY_ALIGNMENT({name})) "),
                1 => format!("KEEP(*({name} {name}.none)) "),
                _ => format!("*({name}) "),
            };
            self.statement(shape);
        }
        self.text += "}";
        self.tail(shape, has_load_address);
        self.text += "\n";
        self.known.sections.push(shape.name.to_owned());
    }

    /// Gives whether the head has an `AT`.
    fn head(&mut self, shape: Shape) -> bool {
        self.text += &format!("  {}", shape.name);
        if self.one_in(7) {
            let address = match self.random.u32(..3) {
                0 if self.style == Style::Memory => {
                    let region = if shape.flags & SHF_WRITE == 0 { "ROM" } else { "RAM" };
                    format!("ORIGIN({region}) + {:#x}", self.next_address() / 4)
                }
                0 => format!("{:#x}", self.next_address()),
                _ => format!("ALIGN({:#x})", self.alignment()),
            };
            self.text += &format!(" {address}");
        }
        if shape.flags & SHF_WRITE != 0 && self.one_in(15) {
            self.text += " (NOLOAD)";
        }
        self.text += " :";
        let has_load_address = self.one_in(8);
        if has_load_address {
            let address = match self.known.sections.last() {
                Some(last) if self.random.bool() => format!("LOADADDR({last}) + SIZEOF({last})"),
                _ => format!("{:#x}", 0x4000000 + 0x40000 * self.known.sections.len()),
            };
            self.text += &format!(" AT({address})");
        }
        for (keyword, rarity) in [("ALIGN", 7), ("SUBALIGN", 20)] {
            if self.one_in(rarity) {
                let alignment = self.alignment();
                self.text += &format!(" {keyword}({alignment:#x})");
            }
        }
        has_load_address
    }

    fn statement(&mut self, shape: Shape) {
        let statement = match self.random.u32(..24) {
            0..=2 => return self.assignment(),
            3 | 4 => format!(". = ALIGN({}); ", pick(self.random, &[4, 16, 64])),
            5 if self.one_in(4) => ". = 0x5000; ".to_owned(),
            5 => format!(". += {}; ", self.random.u32(1..20)),
            6 if shape.kind == SHT_PROGBITS || self.one_in(4) => {
                format!("{}(0x5a) ", pick(self.random, &["BYTE", "SHORT", "LONG", "QUAD"]))
            }
            7 => format!("FILL({}); ", self.fill()),
            _ => return,
        };
        self.text += &statement;
    }

    fn fill(&mut self) -> &'static str {
        pick(self.random, &["0", "0xffffffff", "0xa1b2c3d4", "0xa1b2c3d4", "0x90", "144"])
    }

    fn tail(&mut self, shape: Shape, has_load_address: bool) {
        let is_writable = shape.flags & SHF_WRITE != 0;
        if self.style == Style::Memory {
            if !self.one_in(10) {
                let is_in_ram = is_writable != self.one_in(10);
                self.text += if is_in_ram { " > RAM" } else { " > ROM" };
            }
            if is_writable && !has_load_address && self.random.bool() {
                self.text += " AT> ROM";
            }
        }
        if self.style == Style::Phdrs {
            let is_first = self.known.sections.is_empty() || (is_writable && !self.has_data_segment);
            if shape.flags & SHF_TLS != 0 {
                self.text += " :data :tls";
            } else if is_first || self.text.contains(":tls") || self.random.bool() {
                self.text += if is_writable || self.has_data_segment { " :data" } else { " :code" };
            }
        }
        self.has_data_segment |= is_writable;
        if self.one_in(8) {
            let fill = self.fill();
            self.text += &format!(" ={fill}");
        }
    }
}
