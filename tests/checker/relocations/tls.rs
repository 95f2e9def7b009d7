//! The offsets and GOT slots through which code may reach a thread-local variable.

use crate::image::Word;
use crate::link::Link;
use crate::resolution::Target;

impl Link {
    /// The variable's offset in the output's own block.
    pub fn dtp_offset(&self, target: &Target, addend: u64) -> Option<u64> {
        if self.may_be_zero(target) {
            // No ABI gives an absent variable an offset. Linkers write zero.
            return Some(addend);
        }
        let location = *self.locations(target, addend).first()?;
        Some(location.wrapping_sub(self.image.tls_start))
    }

    /// Its offset from the thread pointer, which only an executable knows.
    pub fn tp_offset(&self, target: &Target, addend: u64) -> Option<u64> {
        if self.may_be_zero(target) {
            return Some(addend);
        }
        let location = *self.locations(target, addend).first().filter(|_| !self.is_shared)?;
        Some(location.wrapping_sub(self.image.thread_pointer))
    }

    /// The symbols and addends with which a dynamic relocation may name the variable.
    fn tls_operands(&self, target: &Target, addend: u64) -> Vec<(usize, u64)> {
        let mut operands = Vec::from_iter(target.dynamic.map(|index| (index, addend)));
        if !target.is_preemptible {
            operands.extend(self.dtp_offset(target, addend).map(|offset| (0, offset)));
        }
        operands
    }

    pub fn tp_offset_words(&self, target: &Target, addend: u64) -> Vec<Word> {
        let operands = self.tls_operands(target, addend).into_iter();
        let mut words: Vec<Word> = operands.map(|(symbol, addend)| Word::TpOffset(symbol, addend)).collect();
        words.extend(self.tp_offset(target, addend).map(Word::Constant));
        words
    }

    pub fn initial_exec_slots(&self, target: &Target, addend: u64) -> Vec<u64> {
        self.image.slots(&self.tp_offset_words(target, addend))
    }

    pub fn descriptor_slots(&self, target: &Target, addend: u64) -> Vec<u64> {
        let operands = self.tls_operands(target, addend).into_iter();
        let words: Vec<Word> = operands.map(|(symbol, addend)| Word::Descriptor(symbol, addend)).collect();
        self.image.slots(&words)
    }

    /// The pairs of slots that are the variable's `tls_index`.
    pub fn general_dynamic_slots(&self, target: &Target, addend: u64) -> Vec<u64> {
        let mut slots = Vec::new();
        for (symbol, offset) in self.tls_operands(target, addend) {
            slots.extend(self.pairs(symbol, Word::DtpOffset(symbol, offset)));
            if symbol == 0 {
                slots.extend(self.pairs(0, Word::Constant(offset)));
            }
        }
        slots
    }

    pub fn local_dynamic_slots(&self) -> Vec<u64> {
        self.pairs(0, Word::Constant(0))
    }

    fn pairs(&self, symbol: usize, second: Word) -> Vec<u64> {
        let mut modules = vec![Word::Module(symbol)];
        if symbol == 0 && !self.is_shared {
            // An executable is always the first module.
            modules.push(Word::Constant(1));
        }
        let mut slots = self.image.slots(&modules);
        slots.retain(|slot| self.image.got.get(&(slot + 8)) == Some(&second));
        slots
    }
}
