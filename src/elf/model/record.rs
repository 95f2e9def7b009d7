//! Accessors for the records that are read in place, so that their readers need not name a byte order.
//!
//! The records are those of ELF64. An ELF32 file's are widened to them first: see [`super::widen`].

use super::format::{LE, Rela, SectionHeader, Sym};

/// Declares a trait of getters, and implements each by reading one field.
macro_rules! accessors {
    ($(#[$doc:meta])* $name:ident for $record:ty { $($getter:ident: $field:ident -> $value:ty;)* }) => {
        $(#[$doc])*
        pub trait $name {
            $(fn $getter(&self) -> $value;)*
        }

        impl $name for $record {
            $(
                #[inline(always)]
                fn $getter(&self) -> $value {
                    self.$field.get(LE)
                }
            )*
        }
    };
}

accessors! {
    /// The fields of a section header.
    SectionRecord for SectionHeader {
        name_offset: sh_name -> u32;
        kind: sh_type -> u32;
        flags: sh_flags -> u64;
        address: sh_addr -> u64;
        offset: sh_offset -> u64;
        size: sh_size -> u64;
        linked_index: sh_link -> u32;
        info: sh_info -> u32;
        alignment: sh_addralign -> u64;
        entry_size: sh_entsize -> u64;
    }
}

accessors! {
    /// The fields of a symbol table entry that are wider than a byte.
    SymbolRecord for Sym {
        name_offset: st_name -> u32;
        section_index: st_shndx -> u16;
        value: st_value -> u64;
        size: st_size -> u64;
    }
}

accessors! {
    /// For a search among relocations. [`super::format::Relocation`] has all the fields.
    RelocationRecord for Rela {
        offset: r_offset -> u64;
    }
}
