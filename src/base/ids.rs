//! Typed ids, and the columns that they index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

use super::diag::{Error, Result};

pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, bytemuck::Zeroable)]
        pub struct $name(pub u32);

        impl $crate::base::ids::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use define_id;

/// One `T` for each id.
#[derive(Clone)]
pub struct Column<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: Id, T> Column<I, T> {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.0.iter().enumerate().map(|(index, value)| (I::new(index), value))
    }

    pub fn push(&mut self, value: T) -> I {
        self.0.push(value);
        I::new(self.0.len() - 1)
    }

    /// Costs nothing until it is written to.
    pub fn zeroed(len: usize) -> Self
    where
        T: bytemuck::Zeroable,
    {
        bytemuck::zeroed_vec(len).into()
    }

    /// `work` on every entry, in parallel.
    pub fn par_map<'a, R: Send>(&'a self, work: impl Fn(I, &'a T) -> R + Sync) -> Column<I, R>
    where
        T: Sync,
    {
        crate::base::par::map_range(0..self.0.len(), |index| work(I::new(index), &self.0[index])).into()
    }

    /// As [`Self::par_map`], failing with the error of the lowest id that has one.
    pub fn try_par_map<'a, R: Send>(
        &'a self,
        work: impl Fn(I, &'a T) -> Result<R> + Sync,
    ) -> Result<Column<I, R>>
    where
        T: Sync,
    {
        self.par_map(work).into_iter().collect()
    }
}

impl<I, T> Default for Column<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for Column<I, T> {
    fn from(values: Vec<T>) -> Self {
        Self(values, PhantomData)
    }
}

impl<I, T> FromIterator<T> for Column<I, T> {
    fn from_iter<Values: IntoIterator<Item = T>>(values: Values) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<I, T> IntoIterator for Column<I, T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<I, T> Deref for Column<I, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for Column<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for Column<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Column<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// Deals out consecutive runs of `Item` ids, one run to each `Owner`.
pub struct Spans<Owner, Item>(Vec<u32>, PhantomData<fn(Owner, Item)>);

impl<Owner: Id, Item: Id> Spans<Owner, Item> {
    /// Leaves the highest ids free, for use as markers.
    const MOST: usize = 1 << 31;

    pub fn new(what: &str, lengths: impl Iterator<Item = usize>) -> Result<Self> {
        let (mut starts, mut total) = (vec![0], 0);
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
        self.range(owner).map(Item::new)
    }

    /// The `nth` id of `owner`.
    #[inline]
    pub fn id(&self, owner: Owner, nth: usize) -> Item {
        Item::new(self.0[owner.index()] as usize + nth)
    }

    /// The owner of `item`, and which of its ids that is.
    pub fn locate(&self, item: Item) -> (Owner, usize) {
        let owner = self.0.partition_point(|&start| start as usize <= item.index()) - 1;
        (Owner::new(owner), item.index() - self.0[owner] as usize)
    }
}
