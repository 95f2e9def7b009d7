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
