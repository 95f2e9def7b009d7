//! Why a linker refused. Peers that refuse one link for two different causes do not agree on either.

const OUTSIDE: &[&str] = &["not within region", "below its region"];
const OVERFLOW: &[&str] = &["not fit in region", "overflow"];
const OVERLAP: &[&str] = &["overlaps"];
const DUPLICATE: &[&str] = &["multiple definition", "duplicate symbol"];

/// For each cause, the words by which any of the linkers names it.
const CAUSES: [&[&str]; 14] = [
    OUTSIDE,
    OVERFLOW,
    OVERLAP,
    DUPLICATE,
    &["version node not found", "undefined version"],
    &["undefined", "isn't defined", "symbol not found", "no symbol version section", "referenced by DSO"],
    &["TLS"],
    &["-fPIC", "-fPIE", "absolute symbol", "cannot preempt", "copy relocation", "protected symbol"],
    &["no memory region specified"],
    &["backward"],
    &["cross reference"],
    &["not contiguous with other relro"],
    &["must be absolute"],
    &["not enough room for program headers"],
];

fn names(messages: &str, cause: &[&str]) -> bool {
    cause.iter().any(|words| messages.contains(words))
}

/// With the name that it is about. Later errors often follow from the first.
fn first_cause(messages: &str) -> Option<(usize, Option<&str>)> {
    for line in messages.lines().filter(|line| !line.contains("warning: ")) {
        if let Some(cause) = CAUSES.iter().position(|cause| names(line, cause)) {
            return Some((
                cause,
                line.rfind("name_").and_then(|start| line.get(start..start + "name_a".len())),
            ));
        }
    }
    None
}

/// A refusal whose cause is not listed counts as one for any cause.
pub fn have_one_cause(first: &str, second: &str) -> bool {
    let (Some(first), Some(second)) = (first_cause(first), first_cause(second)) else { return true };
    first.0 == second.0 && first.1.zip(second.1).is_none_or(|(first, second)| first == second)
}

/// Whether the refusal follows from which members are linked, or from where the sections lie.
pub fn follows_from_a_choice(messages: &str) -> bool {
    [OUTSIDE, OVERFLOW, OVERLAP, DUPLICATE].iter().any(|cause| names(messages, cause))
}
