//! The sections whose bytes the linker makes. They are the first sections of its own object, so
//! scripts and layout treat them like any others.

use object::elf;

use super::format::{SHT_GNU_SFRAME, SectionFields};
use crate::passes::graph::SectionId;

macro_rules! synthetic_sections {
    ($($(#[$doc:meta])* $synthetic:ident: $name:literal, $kind:expr, $flags:expr, $alignment:literal, $entry_size:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum SyntheticSection {
            $($(#[$doc])* $synthetic),*
        }

        impl SyntheticSection {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$synthetic),*];

            pub fn usual_header(self) -> (&'static str, SectionFields) {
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
    Interpreter: ".interp", elf::SHT_PROGBITS, READ, 1, 0;
    Properties: ".note.gnu.property", elf::SHT_NOTE, READ, 8, 0;
    BuildId: ".note.gnu.build-id", elf::SHT_NOTE, READ, 4, 0;
    Package: ".note.package", elf::SHT_NOTE, READ, 4, 0;
    DynamicSymbols: ".dynsym", elf::SHT_DYNSYM, READ, 8, 24;
    SymbolVersions: ".gnu.version", elf::SHT_GNU_VERSYM, READ, 2, 2;
    DefinedVersions: ".gnu.version_d", elf::SHT_GNU_VERDEF, READ, 4, 0;
    NeededVersions: ".gnu.version_r", elf::SHT_GNU_VERNEED, READ, 4, 0;
    GnuHash: ".gnu.hash", elf::SHT_GNU_HASH, READ, 8, 0;
    SysvHash: ".hash", elf::SHT_HASH, READ, 4, 4;
    DynamicStrings: ".dynstr", elf::SHT_STRTAB, READ, 1, 0;
    Relocations: ".rela.dyn", elf::SHT_RELA, READ, 8, 24;
    PackedRelocations: ".relr.dyn", elf::SHT_RELR, READ, 8, 8;
    PltRelocations: ".rela.plt", elf::SHT_RELA, READ, 8, 24;
    EhFrameHdr: ".eh_frame_hdr", elf::SHT_PROGBITS, READ, 4, 0;
    SFrame: ".sframe", SHT_GNU_SFRAME, READ, 8, 0;
    Plt: ".plt", elf::SHT_PROGBITS, EXECUTE, 16, 0;
    PltSec: ".plt.sec", elf::SHT_PROGBITS, EXECUTE, 16, 0;
    Dynamic: ".dynamic", elf::SHT_DYNAMIC, WRITE, 8, 16;
    Got: ".got", elf::SHT_PROGBITS, WRITE, 8, 0;
    GotPlt: ".got.plt", elf::SHT_PROGBITS, WRITE, 8, 0;
    /// Of libraries' data, which the loader fills.
    Copies: ".dynbss", elf::SHT_NOBITS, WRITE, 1, 0;
    ReadOnlyCopies: ".bss.rel.ro", elf::SHT_NOBITS, WRITE, 1, 0;
    /// The loader protects only whole pages.
    RelroPadding: ".relro_padding", elf::SHT_NOBITS, WRITE, 1, 0;
    Symbols: ".symtab", elf::SHT_SYMTAB, 0, 8, 24;
    SymbolSections: ".symtab_shndx", elf::SHT_SYMTAB_SHNDX, 0, 4, 4;
    Strings: ".strtab", elf::SHT_STRTAB, 0, 1, 0;
    SectionNames: ".shstrtab", elf::SHT_STRTAB, 0, 1, 0;
}

impl SyntheticSection {
    pub fn name(self) -> &'static str {
        self.usual_header().0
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
