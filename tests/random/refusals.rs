//! Why a linker refused. Peers that refuse one link for two different causes do not agree on either.

const OUTSIDE: &[&str] = &["not within region", "below its region"];
const OVERFLOW: &[&str] = &["not fit in region", "overflow"];
const OVERLAP: &[&str] = &["overlaps"];
const DUPLICATE: &[&str] = &["multiple definition", "duplicate symbol"];

/// For each cause, the words by which any of the linkers names it.
const CAUSES: [&[&str]; 15] = [
    OUTSIDE,
    OVERFLOW,
    OVERLAP,
    DUPLICATE,
    &["version node not found", "undefined version"],
    &["undefined", "isn't defined", "symbol not found", "no symbol version section", "referenced by DSO"],
    &["TLS"],
    &["-fPIC", "absolute symbol", "cannot preempt", "copy relocation", "protected symbol"],
    &["no memory region specified"],
    &["backward"],
    &["cross reference"],
    &["not contiguous with other relro"],
    &["must be absolute"],
    &["corrupt input file"],
    &["can't be allocated in segment", "not enough room for program headers"],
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

/// Whether the refusal follows from which members are linked, or from where the sections lie.
pub fn follows_from_a_choice(messages: &str) -> bool {
    [OUTSIDE, OVERFLOW, OVERLAP, DUPLICATE].iter().any(|cause| names(messages, cause))
}
