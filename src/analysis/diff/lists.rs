//! Compares a list of A's with a list of B's, and words the difference.

use std::fmt::Display;
use std::hash::Hash;

use crate::analysis::wording;
use crate::base::par;

/// The items of `these` that `those` lacks, in order and once each.
pub fn lacking<T: Copy + Eq + Hash>(these: &[T], those: &[T]) -> Vec<T> {
    let mut seen: par::Set<T> = those.iter().copied().collect();
    these.iter().copied().filter(|item| seen.insert(*item)).collect()
}

/// Two items that both lists have, where the first comes first in `a` and last in `b`.
pub fn swapped<T: Copy + Eq + Hash>(a: &[T], b: &[T]) -> Option<(T, T)> {
    let in_a: par::Set<T> = a.iter().copied().collect();
    let in_b: par::Set<T> = b.iter().copied().collect();
    let in_order_of_a = in_a.iter().copied().filter(|item| in_b.contains(item));
    let in_order_of_b = in_b.iter().copied().filter(|item| in_a.contains(item));
    in_order_of_a.zip(in_order_of_b).find(|(of_a, of_b)| of_a != of_b)
}

/// Indices into a list of A's and a list of B's.
#[derive(Default)]
pub struct Pairing {
    /// In A's order.
    pub pairs: Vec<[usize; 2]>,
    pub only_a: Vec<usize>,
    pub only_b: Vec<usize>,
}

/// Pairs the items that are equal. Where several are, their order pairs them.
pub fn pair_by_key<T: Eq + Hash>(a: &[T], b: &[T]) -> Pairing {
    let mut waiting = par::Map::<&T, Vec<usize>>::default();
    for (index, key) in b.iter().enumerate().rev() {
        waiting.entry(key).or_default().push(index);
    }
    let mut pairing = Pairing::default();
    for (index, key) in a.iter().enumerate() {
        match waiting.get_mut(key).and_then(Vec::pop) {
            Some(partner) => pairing.pairs.push([index, partner]),
            None => pairing.only_a.push(index),
        }
    }
    pairing.only_b = waiting.into_values().flatten().collect();
    pairing.only_b.sort_unstable();
    pairing
}

/// If one is the start of the other, this is the shorter one's length.
pub fn first_difference<T: Eq>(a: &[T], b: &[T]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// How many items two lists share at their starts, and then at their ends.
pub fn shared_ends<T: Eq>(a: &[T], b: &[T]) -> (usize, usize) {
    let start = first_difference(a, b);
    let ends = a[start..].iter().rev().zip(b[start..].iter().rev());
    (start, ends.take_while(|(a, b)| a == b).count())
}

pub fn describe_swap(first: impl Display, second: impl Display) -> String {
    format!("{first} comes before {second} in A, and after it in B")
}

/// `A has x, B has y`, where either may have nothing.
pub fn contrast(a: &[impl AsRef<str>], b: &[impl AsRef<str>]) -> String {
    match (a, b) {
        (_, []) => format!("only A has {}", wording::list(a)),
        ([], _) => format!("only B has {}", wording::list(b)),
        _ => format!("A has {}, B has {}", wording::list(a), wording::list(b)),
    }
}
