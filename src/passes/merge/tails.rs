//! Tail merging: a string that ends another needs no bytes of its own, as "bar" is in "foobar".

use crate::base::par;

/// The string `index` lies `offset` bytes into the string `host`, which is no tail itself.
#[derive(Debug, PartialEq)]
pub struct Tail {
    pub index: usize,
    pub host: usize,
    pub offset: u32,
}

/// `strings` are distinct, and include their terminators. A tail must start at a multiple of `alignment`.
pub fn find(strings: &[&[u8]], alignment: u32) -> Vec<Tail> {
    let mut backwards = Vec::from_iter(
        strings.iter().enumerate().map(|(index, &text)| (ending(text), Backwards(text), index)),
    );
    par::sort(&mut backwards);
    // Read backwards, a tail is a prefix, so it sorts just before the strings that it ends.
    let mut tails = Vec::new();
    let mut last_host: Option<(&[u8], usize)> = None;
    for &(_, Backwards(text), index) in backwards.iter().rev() {
        if let Some((longer, host)) = last_host
            && let Some(before_tail) = longer.strip_suffix(text)
        {
            let offset = before_tail.len() as u32;
            if offset.is_multiple_of(alignment) {
                tails.push(Tail { index, host, offset });
            }
        } else {
            last_host = Some((text, index));
        }
    }
    tails
}

/// The last 16 bytes as a number, which settles most comparisons without a look at the strings.
fn ending(text: &[u8]) -> u128 {
    let mut last = [0; 16];
    let count = text.len().min(16);
    last[16 - count..].copy_from_slice(&text[text.len() - count..]);
    u128::from_le_bytes(last)
}

#[derive(PartialEq, Eq)]
struct Backwards<'a>(&'a [u8]);

impl Ord for Backwards<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.iter().rev().cmp(other.0.iter().rev())
    }
}

impl PartialOrd for Backwards<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_that_ends_another_is_found_in_one_that_stays() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut string = |_| {
                Vec::from_iter(
                    (0..random.usize(..22)).map(|_| b'a' + u8::from(random.u8(..8) == 0)).chain([0]),
                )
            };
            let distinct = par::Set::from_iter((0..40).map(&mut string));
            let strings = Vec::from_iter(distinct.iter().map(Vec::as_slice));
            let tails = find(&strings, 1);
            for &Tail { index, host, offset } in &tails {
                assert_eq!(&strings[host][offset as usize..], strings[index]);
                assert!(tails.iter().all(|tail| tail.index != host));
            }
            let is_tail = |text: &&&[u8]| strings.iter().any(|other| other != *text && other.ends_with(text));
            assert_eq!(tails.len(), strings.iter().filter(is_tail).count());
        }
    }
}
