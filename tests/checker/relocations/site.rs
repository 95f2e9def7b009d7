//! One piece of an input beside its copy, and the checks that both targets share.

use std::borrow::Cow;
use std::ops::Range;

use object::elf::*;

use super::Relocations;
use crate::bytes::{sign_extend, unsigned_at};
use crate::image::Word;
use crate::link::Link;
use crate::placement::{Fate, SectionId};
use crate::rela::Rela;
use crate::resolution::{Definition, Target};

pub type Checked = Result<(), String>;

/// Which values fit in a field.
#[derive(Clone, Copy)]
pub enum Extension {
    Zero,
    Sign,
    Either,
}

/// What has become of one instruction of a TLS sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TlsForm {
    Kept,
    Nop,
    /// On x86-64, the whole offset; on AArch64, its page or high half and then the rest.
    Offset,
    Page,
    Load,
    High,
    Low,
}

pub struct Site<'a, 'b> {
    pub link: &'a Link,
    pub all: &'b mut Relocations<'a>,
    pub id: SectionId,
    pub input: &'b [u8],
    pub output: Cow<'b, [u8]>,
    /// The input, with the bytes that a relocation accounts for taken from the output.
    pub expected: Cow<'b, [u8]>,
    pub address: u64,
    pub is_loaded: bool,
    pub relocations: &'b [Rela],
    /// Relocations before this offset belong to a sequence that has been checked as a whole.
    pub rewritten_to: usize,
    /// The symbol, the relocation type and the form.
    pub tls_forms: Vec<(usize, u32, TlsForm)>,
}

/// Passes if `found` is among `right`.
pub fn among(found: u64, right: &[u64]) -> Checked {
    if right.contains(&found) { Ok(()) } else { Err(mismatch(found, right)) }
}

pub fn mismatch(found: u64, right: &[u64]) -> String {
    match right.first() {
        Some(first) => format!("it gives {found:#x}, not {first:#x}"),
        None => format!("it gives {found:#x}, and the output has no address, slot or entry that would do"),
    }
}

pub fn ensure(condition: bool, fault: &str) -> Checked {
    if condition { Ok(()) } else { Err(fault.to_owned()) }
}

impl Site<'_, '_> {
    pub fn place(&self, at: usize) -> u64 {
        self.address.wrapping_add(at as u64)
    }

    /// Says that a check has accounted for these bytes.
    pub fn claim(&mut self, range: Range<usize>) {
        self.expected.to_mut()[range.clone()].copy_from_slice(&self.output[range]);
    }

    /// The field holds one of `values`, less `origin`.
    pub fn field(
        &mut self,
        at: usize,
        width: usize,
        extension: Extension,
        origin: u64,
        values: &[u64],
    ) -> Checked {
        self.claim(at..at + width);
        let unsigned = unsigned_at(&self.output, at, width);
        let signed = sign_extend(unsigned, 8 * width as u32);
        let check = |found: u64| among(found.wrapping_add(origin), values);
        match extension {
            Extension::Zero => check(unsigned),
            Extension::Sign => check(signed),
            Extension::Either => check(signed).or_else(|_| check(unsigned)),
        }
    }

    /// Once loaded, the word holds one of `words`.
    pub fn word(&mut self, at: usize, words: &[Word]) -> Checked {
        self.claim(at..at + 8);
        self.all.explained.insert(self.place(at));
        let in_file = Word::Constant(unsigned_at(&self.output, at, 8));
        let found = self.link.image.relocated.get(&self.place(at)).copied().unwrap_or(in_file);
        if words.contains(&found) {
            Ok(())
        } else {
            Err(format!("it gives {found:x?}, not one of {words:x?}"))
        }
    }

    /// Whether the relocation has been handed to the loader as it is.
    pub fn is_left_to_loader(&mut self, rela: &Rela, width: usize, target: &Target) -> bool {
        let at = rela.offset as usize;
        let word = target.dynamic.map(|index| Word::Other(rela.kind, index, rela.addend));
        if !self.is_loaded
            || word.is_none()
            || self.link.image.relocated.get(&self.place(at)) != word.as_ref()
        {
            return false;
        }
        self.claim(at..at + width);
        self.all.explained.insert(self.place(at));
        true
    }

    /// S + A.
    pub fn absolute(&mut self, rela: &Rela, width: usize, extension: Extension, target: &Target) -> Checked {
        let at = rela.offset as usize;
        if !self.is_loaded {
            // A thread-local variable has no address, and a debugger takes the value for its offset.
            let values = if target.symbol.kind == STT_TLS {
                Vec::from_iter(self.link.dtp_offset(target, rela.addend))
            } else {
                self.link.locations(target, rela.addend)
            };
            let values = self.for_tools(target, rela.addend, values);
            return self.field(at, width, Extension::Either, 0, &values);
        }
        if width == 8 {
            return self.word(at, &self.link.pointers(target, rela.addend));
        }
        if self.is_left_to_loader(rela, width, target) {
            return Ok(());
        }
        self.field(at, width, extension, 0, &self.link.addresses(target, rela.addend))?;
        ensure(!self.link.moves(target), "a fixed address in an output that can be loaded anywhere")
    }

    /// The values that a section which is not loaded may hold: debuggers want the definition itself, and a
    /// tombstone for code that is gone.
    pub fn for_tools(&self, target: &Target, addend: u64, mut values: Vec<u64>) -> Vec<u64> {
        let is_gone = match target.definition {
            Definition::Section((object, index), _) => {
                let is_dead_piece = values.is_empty() && self.link.section((object, index)).has(SHF_ALLOC);
                is_dead_piece || !matches!(self.link.placement.fates[object][index], Fate::Placed(_))
            }
            Definition::Library(..) | Definition::Undefined => true,
            Definition::Absolute(_) | Definition::Output(_) => false,
        };
        if is_gone {
            // Zero would end these two kinds of list.
            let is_list = matches!(self.link.section(self.id).name, ".debug_ranges" | ".debug_loc");
            values.extend(if is_list { [1, u64::MAX - 1, 1] } else { [0, u64::MAX, addend] });
            values.extend(self.link.addresses(target, addend));
            values.extend(self.in_kept_copy(target, addend));
        }
        values
    }

    /// As in GNU ld, a reference into a losing group's `.debug_macro` may go to the copy that is kept.
    fn in_kept_copy(&self, target: &Target, addend: u64) -> Option<u64> {
        let Definition::Section((object, index), offset) = target.definition else { return None };
        let objects = &self.link.inputs.objects;
        let section = self.link.section((object, index));
        if section.has(SHF_ALLOC) {
            return None;
        }
        let lost = objects[object].groups.iter().find(|group| group.members.contains(&index))?;
        for (other, file) in objects.iter().enumerate() {
            for group in file.groups.iter().filter(|group| group.signature == lost.signature) {
                let namesake =
                    group.members.iter().find(|&&member| file.sections[member].name == section.name);
                if let Some(row) = namesake.and_then(|&member| self.link.row((other, member))) {
                    return Some(row.address.wrapping_add(offset).wrapping_add(addend));
                }
            }
        }
        None
    }

    /// S + A, for a field that is relative to its own place.
    pub fn relative_addresses(&self, target: &Target, addend: u64) -> Vec<u64> {
        if self.is_loaded { self.link.addresses(target, addend) } else { self.link.locations(target, addend) }
    }

    /// A rewritten instruction may compute the symbol's address from its own only if the two move together.
    pub fn ensure_same_base(&self, target: &Target) -> Checked {
        let moves_alike = self.link.moves(target) == self.link.is_position_independent();
        ensure(moves_alike, "an absolute symbol is reached relative to code that can be loaded anywhere")
    }

    /// Local-dynamic code adds offsets to a base, which a linker may move to the thread pointer.
    /// All of an object's code has to mean the same base.
    pub fn agree_on_module_base(&mut self, base: u64) -> Checked {
        let agreed = *self.all.module_bases.entry(self.id.0).or_insert(base);
        ensure(agreed == base, "local-dynamic code and its offsets disagree on the base")
    }

    /// The instructions of a TLS sequence need not be adjacent, so all that name a symbol have to be rewritten
    /// alike, and together they have to compute its offset.
    pub fn check_tls_forms(&mut self) -> Checked {
        use TlsForm::*;
        self.tls_forms.sort_by_key(|&(symbol, kind, _)| (symbol, kind));
        self.tls_forms.dedup();
        let is_initial_exec = |kind| {
            matches!(kind, R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC)
        };
        for sequence in
            self.tls_forms.chunk_by(|a, b| a.0 == b.0 && is_initial_exec(a.1) == is_initial_exec(b.1))
        {
            let forms: Vec<TlsForm> = sequence.iter().map(|entry| entry.2).collect();
            let working: Vec<TlsForm> = forms.iter().copied().filter(|&form| form != Nop).collect();
            let is_kept = forms.iter().all(|&form| form == Kept);
            let is_whole = matches!(working[..], [High, Low] | [Page, Load])
                || working.iter().all(|&form| form == Offset);
            // A compiler may move part of a sequence into a cold section.
            let is_partial = forms.len() == 1;
            if !is_kept && !is_whole && !is_partial {
                let name = self.link.inputs.objects[self.id.0].symbols[sequence[0].0].name;
                return Err(format!("the TLS sequence for {name} has become {forms:?}"));
            }
        }
        Ok(())
    }
}
