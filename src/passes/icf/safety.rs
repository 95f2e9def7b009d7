//! Which sections folding may touch.
//!
//! A fold gives two sections one address, and takes one of them from its place. A program can notice either. So this
//! module lists the kinds of section and of reference for which it cannot, and all else stays as it is. A format sorts
//! its sections and references into these kinds, and gives those that it does not know no kind that allows a fold.

use crate::base::par::SharedBits;
use crate::passes::graph::SectionId;

/// What a section that may be folded holds. It is read-only, and nothing finds it by its name or its place.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Contents {
    Code,
    Constants,
    /// Only the unwinder reads it, and keeps no pointer into it.
    ExceptionTable,
}

/// How a section is referred to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reference {
    /// A direct call or jump to a place within it.
    Branch,
    /// A function's slot in a vtable. A pointer to a virtual function is an offset, so C++ cannot compare the slot,
    /// and GCC and Clang merge such functions themselves.
    VirtualFunction,
    /// One that a compiler made, in an object whose table of significant addresses speaks for it.
    Vouched,
    /// The program gets the address, and may compare it.
    Address,
    /// Something needs this very section, as does a note that tells a tracer where to put a probe.
    Identity,
}

/// The addresses that the user promises never to compare.
#[derive(Clone, Copy)]
pub struct Promises {
    pub code: bool,
    pub constants: bool,
}

/// Why a section stays apart from its twins.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Objection {
    /// It has a [`Reference::Identity`].
    Identified,
    /// It has a [`Reference::Address`].
    AddressTaken,
    /// Any use of a constant takes its address. If no reference shows that, it is reached from a neighbour.
    NotVouchedFor,
}

/// What the references to each section allow. Workers may add them in any order.
pub struct Safety {
    promises: Promises,
    address_taken: SharedBits,
    identified: SharedBits,
}

impl Safety {
    pub fn new(section_count: usize, promises: Promises) -> Self {
        Self {
            promises,
            address_taken: SharedBits::new(section_count),
            identified: SharedBits::new(section_count),
        }
    }

    #[inline]
    pub fn add(&self, target: SectionId, reference: Reference) {
        match reference {
            Reference::Branch | Reference::VirtualFunction | Reference::Vouched => {}
            Reference::Address => {
                self.address_taken.insert(target.index());
            }
            Reference::Identity => {
                self.identified.insert(target.index());
            }
        }
    }

    /// Once an address is taken, a format need not look at a further reference that is at worst a [`Reference::Address`].
    #[inline]
    pub fn is_address_taken(&self, section: SectionId) -> bool {
        self.address_taken.contains(section.index())
    }

    /// `has_table` says that the section's object has a usable table of significant addresses.
    #[inline]
    pub fn objection(&self, section: SectionId, contents: Contents, has_table: bool) -> Option<Objection> {
        if self.identified.contains(section.index()) {
            return Some(Objection::Identified);
        }
        let is_promised = match contents {
            Contents::Code => self.promises.code,
            Contents::Constants | Contents::ExceptionTable => self.promises.constants,
        };
        if is_promised {
            None
        } else if self.is_address_taken(section) {
            Some(Objection::AddressTaken)
        } else if contents == Contents::Constants && !has_table {
            Some(Objection::NotVouchedFor)
        } else {
            None
        }
    }
}
