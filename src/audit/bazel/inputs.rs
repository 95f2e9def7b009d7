//! Which files differ between two builds, and so which actions have read something else.
//!
//! Listing each action's inputs would take quadratic time, since a header at the bottom is an input of all that lies
//! above. So each question is answered once for each set, from the answers for the sets in it.

use xxhash_rust::xxh3::xxh3_64;

use super::log::{Action, Content, Log, Logs, Word};
use crate::base::par;

/// It holds the time, and Bazel gives it to each stamped action. Bazel itself never counts it as changed, and nor does
/// held: an action that writes it out is a root.
pub const VOLATILE_STATUS: &str = "bazel-out/volatile-status.txt";
/// Sums of hashes are taken modulo this prime, since a file may count a power of two times.
const MODULUS: u64 = (1 << 61) - 1;

pub struct Inputs<'l> {
    logs: &'l Logs,
    /// For each word that is a path, what A and B have there.
    contents: Vec<[Option<Content>; 2]>,
    /// For each log and each of its sets.
    summaries: [Vec<Summary>; 2],
    pub has_other_volatile_status: bool,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    /// Whether it holds a file that differs, or that the other log lacks.
    differs: bool,
    has_volatile_status: bool,
    /// The sum of the hashes of the paths that both logs have. It does not depend on how they are grouped.
    paths: u64,
}

impl<'l> Inputs<'l> {
    pub fn new(logs: &'l Logs) -> Self {
        let mut contents = vec![[None; 2]; logs.words.count()];
        for (side, log) in logs.sides.iter().enumerate() {
            for file in &log.files {
                contents[file.path.0 as usize][side] = Some(file.content);
            }
        }
        // A JSON log has a runfile only under its path in the tree, and a compact log tells whose path that is.
        for (original, link) in logs.sides.iter().flat_map(|log| &log.links) {
            if logs.are_mixed && logs.words[*link].contains(".runfiles/") {
                let in_tree = contents[link.0 as usize];
                for (content, in_tree) in contents[original.0 as usize].iter_mut().zip(in_tree) {
                    *content = content.or(in_tree);
                }
            }
        }
        let mut has_other_volatile_status = false;
        let volatile_status = logs.words.find(VOLATILE_STATUS);
        if let Some(path) = volatile_status
            && let [Some(old), Some(new)] = &mut contents[path.0 as usize]
        {
            has_other_volatile_status = old != new;
            *new = *old;
        }
        let summarize = |side: usize| summarize(&logs.sides[side], &contents, volatile_status);
        let (old, new) = par::join(|| summarize(0), || summarize(1));
        Self { logs, contents, summaries: [old, new], has_other_volatile_status }
    }

    pub fn contents(&self, path: Word) -> [Option<Content>; 2] {
        self.contents[path.0 as usize]
    }

    pub fn differs(&self, path: Word) -> bool {
        let [old, new] = self.contents(path);
        old != new
    }

    pub fn set_differs(&self, side: usize, set: u32) -> bool {
        self.summaries[side][set as usize].differs
    }

    pub fn any_differs(&self, [old, new]: [&Action; 2]) -> bool {
        self.set_differs(0, old.inputs) || self.set_differs(1, new.inputs)
    }

    /// The action is one of A's.
    pub fn gets_volatile_status(&self, action: &Action) -> bool {
        self.summaries[0][action.inputs as usize].has_volatile_status
    }

    /// Of the files that both builds have, those that only A's action reads, and those that only B's does.
    pub fn unshared(&self, [old, new]: [&Action; 2]) -> Option<[Vec<Word>; 2]> {
        if self.summaries[0][old.inputs as usize].paths == self.summaries[1][new.inputs as usize].paths {
            return None;
        }
        let [old, new] = [(0, old), (1, new)].map(|(side, action)| {
            let files = self.logs.sides[side].flatten(action.inputs).into_iter();
            par::Set::from_iter(
                files.map(|file| file.path).filter(|&path| !self.contents(path).contains(&None)),
            )
        });
        let unshared =
            [old.difference(&new), new.difference(&old)].map(|paths| Vec::from_iter(paths.copied()));
        if unshared.iter().all(Vec::is_empty) { None } else { Some(unshared) }
    }
}

fn summarize(log: &Log, contents: &[[Option<Content>; 2]], volatile_status: Option<Word>) -> Vec<Summary> {
    let of_files = Vec::from_iter(log.files.iter().map(|file| {
        let [old, new] = contents[file.path.0 as usize];
        let is_shared = old.is_some() && new.is_some();
        Summary {
            differs: old != new,
            has_volatile_status: Some(file.path) == volatile_status,
            paths: if is_shared { xxh3_64(&file.path.0.to_le_bytes()) % MODULUS } else { 0 },
        }
    }));
    let mut of_sets: Vec<Summary> = Vec::with_capacity(log.sets.len());
    for set in &log.sets {
        let files = set.files.iter().map(|&file| of_files[file as usize]);
        let mut sum = Summary::default();
        for part in files.chain(set.sets.iter().map(|&set| of_sets[set as usize])) {
            sum.differs |= part.differs;
            sum.has_volatile_status |= part.has_volatile_status;
            sum.paths = (sum.paths + part.paths) % MODULUS;
        }
        of_sets.push(sum);
    }
    of_sets
}
