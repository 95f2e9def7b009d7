//! Typed ids, and what a link needs of the vectors that they index.

use std::marker::PhantomData;
use std::ops::Range;

use index_vec::{Idx, IndexVec};

use super::diag::{Error, Result};
use super::par;

macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, bytemuck::Zeroable)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl index_vec::Idx for $name {
            #[inline]
            fn from_usize(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                Self::index(self)
            }
        }
    };
}
pub(crate) use define_id;

/// A vector of zeros, which costs nothing until it is written to.
pub fn zeroed<I: Idx, T: bytemuck::Zeroable>(len: usize) -> IndexVec<I, T> {
    bytemuck::zeroed_vec(len).into()
}

pub trait ParMap<I: Idx, T: Sync> {
    /// `work` on every entry, in parallel.
    fn par_map<'a, R: Send>(&'a self, work: impl Fn(I, &'a T) -> R + Sync) -> IndexVec<I, R>
    where
        T: 'a;

    /// As [`Self::par_map`], failing with the error of the lowest id that has one.
    fn try_par_map<'a, R: Send>(
        &'a self,
        work: impl Fn(I, &'a T) -> Result<R> + Sync,
    ) -> Result<IndexVec<I, R>>
    where
        T: 'a,
    {
        self.par_map(work).into_iter().collect()
    }
}

impl<I: Idx, T: Sync> ParMap<I, T> for IndexVec<I, T> {
    fn par_map<'a, R: Send>(&'a self, work: impl Fn(I, &'a T) -> R + Sync) -> IndexVec<I, R>
    where
        T: 'a,
    {
        let entries = &self.raw;
        par::map_range(0..entries.len(), |index| work(I::from_usize(index), &entries[index])).into()
    }
}

/// Deals out consecutive runs of `Item` ids, one run to each `Owner`.
pub struct Spans<Owner, Item>(Vec<u32>, PhantomData<fn(Owner, Item)>);

impl<Owner: Idx, Item: Idx> Spans<Owner, Item> {
    /// Leaves the highest ids free, for use as markers.
    const MOST: usize = 1 << 31;

    pub fn new(what: &str, lengths: impl Iterator<Item = usize>) -> Result<Self> {
        let mut starts = vec![0];
        let mut total = 0;
        for length in lengths {
            total += length;
            if total > Self::MOST {
                return Err(Error::Unlinkable(format!("the inputs have more than {} {what}", Self::MOST)));
            }
            starts.push(total as u32);
        }
        Ok(Self(starts, PhantomData))
    }

    pub fn starts(&self) -> &[u32] {
        &self.0
    }

    pub fn total(&self) -> usize {
        self.0[self.0.len() - 1] as usize
    }

    #[inline]
    pub fn range(&self, owner: Owner) -> Range<usize> {
        self.0[owner.index()] as usize..self.0[owner.index() + 1] as usize
    }

    pub fn ids(&self, owner: Owner) -> impl DoubleEndedIterator<Item = Item> + use<Owner, Item> {
        self.range(owner).map(Item::from_usize)
    }

    /// The id at `index` in the run of `owner`.
    #[inline]
    pub fn id(&self, owner: Owner, index: usize) -> Item {
        Item::from_usize(self.0[owner.index()] as usize + index)
    }

    /// The owner of `item`, and which of its ids that is.
    pub fn locate(&self, item: Item) -> (Owner, usize) {
        let owner = self.0.partition_point(|&start| start as usize <= item.index()) - 1;
        (Owner::from_usize(owner), item.index() - self.0[owner] as usize)
    }
}
