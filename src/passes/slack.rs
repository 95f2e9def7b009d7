//! Where to leave room, so that a small edit moves little.
//!
//! When a function grows, all that follows it moves, and every reference across it changes. *Slack* after each object
//! takes the growth up. An incremental linker learns from its last output where the slack is. Here it must follow from
//! the inputs alone, so each object's share of a section starts at a multiple of a *spacing*.
//!
//! A share that outgrows its slack pushes the next ones along. To stop that, one object in eight starts at a multiple of
//! four spacings, one in 64 at a multiple of 16, and so on, like the marks on a ruler. A hash of the object's name picks
//! its mark, so a new object changes no other's.

/// A mark of the next level is `1 << RARITY` times as rare, and its spacing `1 << WIDENING` times as wide.
const RARITY: u32 = 3;
const WIDENING: u32 = 2;

pub struct Ruler {
    spacing: u64,
    highest_level: u32,
}

impl Ruler {
    /// For about `budget` bytes of slack in all, or down to half of that. The spacing is a power of two, so that it
    /// seldom changes: when it does, everything moves.
    pub fn new(budget: u64, share_count: usize) -> Self {
        let share_count = share_count.max(1) as u64;
        Self {
            spacing: power_of_two_below(budget / share_count),
            highest_level: share_count.ilog2() / RARITY,
        }
    }

    /// The share of the object with this hash starts at a multiple of the result.
    pub fn spacing_before(&self, hash: u64) -> u64 {
        let level = (hash.trailing_zeros() / RARITY).min(self.highest_level);
        self.spacing << (WIDENING * level)
    }
}

pub fn power_of_two_below(size: u64) -> u64 {
    1 << size.max(1).ilog2()
}

/// Spreads the entries of a table by their hashes, over two to four times as many places. One entry more or less
/// then moves at most its neighbours. The table ends with its last entry.
pub fn scatter<T: Ord + Copy>(mut entries: Vec<(u64, T)>) -> Vec<Option<T>> {
    entries.sort_unstable();
    let capacity = (2 * entries.len()).next_power_of_two();
    let mut table = Vec::with_capacity(capacity);
    for (hash, entry) in entries {
        let home = ((u128::from(hash) * capacity as u128) >> 64) as usize;
        table.resize(table.len().max(home), None);
        table.push(Some(entry));
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(ruler: &Ruler, shares: &[(u64, u64)]) -> Vec<u64> {
        let mut end = 0_u64;
        let start = |&(hash, size): &(u64, u64)| {
            end = end.next_multiple_of(ruler.spacing_before(hash)) + size;
            end - size
        };
        shares.iter().map(start).collect()
    }

    #[test]
    fn growth_moves_few_shares_within_the_budget() {
        let mut random = fastrand::Rng::with_seed(1);
        let shares = Vec::from_iter((0..2000).map(|_| (random.u64(..), random.u64(100..40_000))));
        let size: u64 = shares.iter().map(|&(_, size)| size).sum();
        let ruler = Ruler::new(size / 12, shares.len());
        let before = starts(&ruler, &shares);
        assert!(before[before.len() - 1] < size + size / 10);
        let mut moved = 0;
        for _ in 0..200 {
            let mut edited = shares.clone();
            edited[random.usize(..shares.len())].1 += random.u64(16..400);
            moved += starts(&ruler, &edited).iter().zip(&before).filter(|(new, old)| new != old).count();
        }
        // With no slack, an edit moves a thousand.
        assert!(moved / 200 < 25, "{moved}");
    }

    #[test]
    fn a_new_entry_moves_few_others_and_none_is_lost() {
        let mut random = fastrand::Rng::with_seed(2);
        let entries = Vec::from_iter((0..300).map(|entry| (random.u64(..), entry)));
        let before = scatter(entries.clone());
        let mut moved = 0;
        for _ in 0..100 {
            let after = scatter([&entries[..], &[(random.u64(..), 300)]].concat());
            assert_eq!(after.iter().flatten().count(), 301);
            moved += before.iter().zip(&after).filter(|(old, new)| old.is_some() && old != new).count();
        }
        assert!(moved < 100, "{moved}");
    }
}
