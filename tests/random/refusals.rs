//! Why a linker refused. Peers that refuse one link for two different causes do not agree on either.

const NO_ROOM: &[&str] =
    &["not fit in region", "not within region", "overflow", "overlaps", "below its region"];

/// For each cause, the words by which any of the linkers names it.
const CAUSES: [&[&str]; 9] = [
    NO_ROOM,
    &["undefined", "isn't defined", "symbol not found", "no symbol version section", "referenced by DSO"],
    &["multiple definition", "duplicate symbol"],
    &["TLS"],
    &["-fPIC", "absolute symbol", "cannot preempt", "copy relocation", "protected symbol"],
    &["version node not found", "undefined version"],
    &["no memory region specified"],
    &["backward"],
    &["cross reference"],
];

fn names(messages: &str, cause: &[&str]) -> bool {
    cause.iter().any(|words| messages.contains(words))
}

/// Later errors often follow from the first.
fn first_cause(messages: &str) -> Option<usize> {
    let mut errors = messages.lines().filter(|line| !line.contains("warning: "));
    errors.find_map(|line| CAUSES.iter().position(|cause| names(line, cause)))
}

/// A refusal whose cause is not listed counts as one for any cause.
pub fn have_one_cause(first: &str, second: &str) -> bool {
    first_cause(first).zip(first_cause(second)).is_none_or(|(first, second)| first == second)
}

pub fn is_for_room(messages: &str) -> bool {
    names(messages, NO_ROOM)
}
