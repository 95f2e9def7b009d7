//! Archive extraction: decides which members are linked.
//!
//! A member *offers* the names that it defines, for the rest of the link, and a linked file *wants* those that it
//! refers to. A member is *due* as soon as a name is both wanted and on offer, and has no definition yet. [`Demands`]
//! keeps that account for every format. It is serial by nature.
//!
//! Linkers differ in when a member that is due joins, which decides ties. lld for ELF takes it at once, as
//! [`depth_first`] does. link.exe finishes the files that are waiting first, so COFF's loader keeps a queue.

pub mod depth_first;

use std::marker::PhantomData;

use index_vec::Idx;

use super::graph::FileId;

/// Who wants and who offers each name. A name is an index, and an `Offer` is however a format knows a member.
pub struct Demands<Offer> {
    names: Vec<Demand>,
    offers: PhantomData<Offer>,
}

/// Each field is an id plus one, or zero. A table of zeros costs nothing until it is written to.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
struct Demand {
    wanted_by: u32,
    offer: u32,
}

/// A member to extract, and the file that wants it.
#[derive(Clone, Copy)]
pub struct Due<Offer> {
    pub offer: Offer,
    pub by: FileId,
}

impl<Offer: Idx> Demands<Offer> {
    pub fn new(name_count: usize) -> Self {
        Self { names: bytemuck::zeroed_vec(name_count), offers: PhantomData }
    }

    /// For a format that learns of further names as it goes.
    pub fn grow_to(&mut self, name_count: usize) {
        self.names.resize(name_count, Demand::default());
    }

    /// Only the first file that wants a name counts. Gives whether `file` is that one.
    #[inline]
    pub fn want(&mut self, name: usize, file: FileId) -> bool {
        set_once(&mut self.names[name].wanted_by, file.index())
    }

    /// Only the first member that offers a name counts. Gives whether `offer` is that one.
    #[inline]
    pub fn offer(&mut self, name: usize, offer: Offer) -> bool {
        set_once(&mut self.names[name].offer, offer.index())
    }

    /// For when LTO has replaced the code that wanted the name.
    pub fn forget_want(&mut self, name: usize) {
        self.names[name].wanted_by = 0;
    }

    #[inline]
    pub fn wanted_by(&self, name: usize) -> Option<FileId> {
        self.names[name].wanted_by.checked_sub(1).map(FileId)
    }

    #[inline]
    pub fn offer_of(&self, name: usize) -> Option<Offer> {
        let index = self.names[name].offer.checked_sub(1)?;
        Some(Offer::from_usize(index as usize))
    }

    /// What to extract for a name that has no definition.
    #[inline]
    pub fn due(&self, name: usize) -> Option<Due<Offer>> {
        Some(Due { offer: self.offer_of(name)?, by: self.wanted_by(name)? })
    }
}

#[inline]
fn set_once(field: &mut u32, id: usize) -> bool {
    let is_first = *field == 0;
    if is_first {
        *field = id as u32 + 1;
    }
    is_first
}
