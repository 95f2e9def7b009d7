//! The sections whose bytes the linker makes. They are the first sections of its own object, so
//! scripts and layout treat them like any others.

use object::elf;

use super::elf_class::ElfClass;
use super::format::{SHT_GNU_SFRAME, SectionFields};
use crate::passes::graph::SectionId;

macro_rules! synthetic_sections {
    ($class:ident; $($(#[$doc:meta])* $synthetic:ident: $name:expr, $kind:expr, $flags:expr, $alignment:expr, $entry_size:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum SyntheticSection {
            $($(#[$doc])* $synthetic),*
        }

        impl SyntheticSection {
            pub const ALL: [Self; [$(Self::$synthetic),*].len()] = [$(Self::$synthetic),*];

            pub fn usual_header(self, $class: ElfClass) -> (&'static str, SectionFields) {
                let (name, kind, flags, alignment, entry_size): (_, _, u32, _, _) = match self {
                    $(Self::$synthetic => ($name, $kind, $flags, $alignment, $entry_size)),*
                };
                (name, SectionFields { kind, flags: flags.into(), alignment, entry_size, ..Default::default() })
            }
        }
    };
}

const READ: u32 = elf::SHF_ALLOC;
const WRITE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
const EXECUTE: u32 = elf::SHF_ALLOC | elf::SHF_EXECINSTR;

// Name, type, flags, alignment and entry size.
synthetic_sections! {
    class;
    Interpreter: ".interp", elf::SHT_PROGBITS, READ, 1, 0;
    Properties: ".note.gnu.property", elf::SHT_NOTE, READ, class.word_size(), 0;
    BuildId: ".note.gnu.build-id", elf::SHT_NOTE, READ, 4, 0;
    Package: ".note.package", elf::SHT_NOTE, READ, 4, 0;
    DynamicSymbols: ".dynsym", elf::SHT_DYNSYM, READ, class.word_size(), class.symbol_size();
    SymbolVersions: ".gnu.version", elf::SHT_GNU_VERSYM, READ, 2, 2;
    DefinedVersions: ".gnu.version_d", elf::SHT_GNU_VERDEF, READ, 4, 0;
    NeededVersions: ".gnu.version_r", elf::SHT_GNU_VERNEED, READ, 4, 0;
    GnuHash: ".gnu.hash", elf::SHT_GNU_HASH, READ, class.word_size(), 0;
    SysvHash: ".hash", elf::SHT_HASH, READ, 4, 4;
    DynamicStrings: ".dynstr", elf::SHT_STRTAB, READ, 1, 0;
    Relocations: class.relocation_form().dynamic_name, class.relocation_form().section_kind, READ,
        class.word_size(), class.relocation_size();
    PackedRelocations: ".relr.dyn", elf::SHT_RELR, READ, class.word_size(), class.word_size();
    PltRelocations: class.relocation_form().plt_name, class.relocation_form().section_kind, READ,
        class.word_size(), class.relocation_size();
    EhFrameHdr: ".eh_frame_hdr", elf::SHT_PROGBITS, READ, 4, 0;
    SFrame: ".sframe", SHT_GNU_SFRAME, READ, class.word_size(), 0;
    Plt: ".plt", elf::SHT_PROGBITS, EXECUTE, 16, 0;
    PltSec: ".plt.sec", elf::SHT_PROGBITS, EXECUTE, 16, 0;
    Dynamic: ".dynamic", elf::SHT_DYNAMIC, WRITE, class.word_size(), class.dynamic_entry_size();
    Got: ".got", elf::SHT_PROGBITS, WRITE, class.word_size(), 0;
    GotPlt: ".got.plt", elf::SHT_PROGBITS, WRITE, class.word_size(), 0;
    /// Room for libraries' variables, which the loader fills through copy relocations.
    Copies: ".dynbss", elf::SHT_NOBITS, WRITE, 1, 0;
    ReadOnlyCopies: ".bss.rel.ro", elf::SHT_NOBITS, WRITE, 1, 0;
    /// Fills the last page of RELRO, since the loader protects only whole pages.
    RelroPadding: ".relro_padding", elf::SHT_NOBITS, WRITE, 1, 0;
    Symbols: ".symtab", elf::SHT_SYMTAB, 0, class.word_size(), class.symbol_size();
    SymbolSections: ".symtab_shndx", elf::SHT_SYMTAB_SHNDX, 0, 4, 4;
    Strings: ".strtab", elf::SHT_STRTAB, 0, 1, 0;
    SectionNames: ".shstrtab", elf::SHT_STRTAB, 0, 1, 0;
}

impl SyntheticSection {
    pub fn name(self, class: ElfClass) -> &'static str {
        self.usual_header(class).0
    }

    #[inline]
    pub fn section(self) -> SectionId {
        SectionId(self as u32)
    }

    #[inline]
    pub fn of(section: SectionId) -> Option<Self> {
        Self::ALL.get(section.index()).copied()
    }

    /// Whether `-r` makes it too.
    pub fn is_in_objects(self) -> bool {
        matches!(self, Self::Properties | Self::BuildId | Self::Package | Self::SFrame)
    }

    /// Not even `/DISCARD/ : { *(*) }` takes these.
    pub fn is_beyond_scripts(self) -> bool {
        matches!(
            self,
            Self::RelroPadding | Self::Symbols | Self::SymbolSections | Self::Strings | Self::SectionNames
        )
    }

    /// The synthetic section that this one's `sh_link` names.
    pub fn link(self) -> Option<Self> {
        use SyntheticSection::*;
        match self {
            DynamicSymbols | DefinedVersions | NeededVersions | Dynamic => Some(DynamicStrings),
            SymbolVersions | GnuHash | SysvHash | Relocations | PltRelocations => Some(DynamicSymbols),
            Symbols => Some(Strings),
            SymbolSections => Some(Symbols),
            _ => None,
        }
    }
}
