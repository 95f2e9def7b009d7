//! Finds the originals of the inputs that are only links, as a tool's runfiles and a program's libraries are, or that Bazel
//! has expanded from a template.

use super::inputs::Inputs;
use super::log::{Content, Logs, Word, Words};
use super::templates::Templates;
use crate::base::par::{Map, Set};

/// Of files with the same bytes, this many are taken as the possible originals of a link.
const MOST_ORIGINALS: usize = 8;

#[derive(Default)]
pub struct Links {
    /// Each original, with a link to it.
    pub edges: Vec<(Word, Word)>,
    /// The files that were taken for links or expansions only because of their bytes.
    pub guessed: Vec<Word>,
    /// Those that may resemble their originals by chance, each with one of those.
    pub doubtful: Vec<(Word, Word)>,
    /// The files that are no links.
    pub others: Vec<Word>,
}

/// `made` has the outputs that differ, and `unexplained` the other inputs that do.
pub fn follow(
    logs: &Logs,
    inputs: &Inputs,
    templates: &Templates,
    made: &Set<Word>,
    mut unexplained: Set<Word>,
) -> Links {
    let logged = logs.sides.iter().flat_map(|log| &log.links);
    let originals = Map::from_iter(logged.map(|&(original, link)| (link, original)));
    let mut links = Links::default();
    let mut unlinked = Vec::new();
    let mut next = 0;
    while let Some(&path) = unexplained.get_index(next) {
        next += 1;
        match logged_original(path, &originals, inputs) {
            Some(original) => {
                links.edges.push((original, path));
                if !made.contains(&original) {
                    unexplained.insert(original);
                }
            }
            None => unlinked.push(path),
        }
    }
    guess(logs, inputs, made, unlinked, &mut links);
    links.others.retain(|&path| {
        let originals = if is_output(&logs.words[path]) { templates.of_path(path) } else { Vec::new() };
        links.edges.extend(originals.iter().map(|&original| (original, path)));
        if let Some(&original) = originals.first() {
            links.doubtful.push((path, original));
            links.guessed.push(path);
        }
        originals.is_empty()
    });
    links
}

/// The file at the end of the chain of links that starts at `link`, if the logs have it and it differs.
fn logged_original(link: Word, originals: &Map<Word, Word>, inputs: &Inputs) -> Option<Word> {
    const LONGEST_CHAIN: usize = 40;
    let mut path = *originals.get(&link)?;
    for _ in 0..LONGEST_CHAIN {
        match originals.get(&path) {
            Some(&original) => path = original,
            None if inputs.differs(path) => return Some(path),
            None => break,
        }
    }
    None
}

/// A JSON log does not tell of links. There, a link is known by differing just as another file does.
fn guess(logs: &Logs, inputs: &Inputs, made: &Set<Word>, mut paths: Vec<Word>, links: &mut Links) {
    let words = &logs.words;
    let is_runfile = |path: Word| words[path].contains(".runfiles/");
    let may_be_link = |path: Word| is_runfile(path) || (!logs.tell_of_links && is_output(&words[path]));
    paths.sort_by_key(|&path| (is_output(&words[path]), is_runfile(path), &words[path]));

    let mut by_contents = Map::<_, Vec<Word>>::default();
    for &path in made {
        by_contents.entry(inputs.contents(path)).or_default().push(path);
    }
    let mut first_runfiles = Map::default();
    for path in paths {
        // The same name with the same bytes in two trees of runfiles is one file.
        if let Some((_, in_tree)) = words[path].split_once(".runfiles/") {
            let first = *first_runfiles.entry((in_tree, inputs.contents(path))).or_insert(path);
            if first != path {
                links.edges.push((first, path));
                continue;
            }
        }
        let alike = by_contents.entry(inputs.contents(path)).or_default();
        let originals = if may_be_link(path) { likeliest_originals(words, path, alike) } else { Vec::new() };
        if originals.is_empty() {
            alike.push(path);
            links.others.push(path);
        } else {
            if !has_same_name(words, path, originals[0]) && is_short(inputs, path) {
                links.doubtful.push((path, originals[0]));
            }
            links.edges.extend(originals.into_iter().map(|original| (original, path)));
            links.guessed.push(path);
        }
    }
}

fn has_same_name(words: &Words, one: Word, other: Word) -> bool {
    words[one].rsplit('/').next() == words[other].rsplit('/').next()
}

/// A date or a version is all that two such files need to share. A shared library is longer.
fn is_short(inputs: &Inputs, path: Word) -> bool {
    const LONGEST: u64 = 1024;
    !inputs
        .contents(path)
        .iter()
        .any(|content| matches!(content, Some(Content::Digest { size, .. }) if *size > LONGEST))
}

/// `alike` has the files that differ just as `link` does, with the outputs of actions first.
fn likeliest_originals(words: &Words, link: Word, alike: &[Word]) -> Vec<Word> {
    let mut candidates = alike[..alike.len().min(MOST_ORIGINALS)].to_vec();
    let mut ending = words[link].rsplit('/').next().unwrap_or_default();
    let mut may_have_other_name = true;
    if let Some((_, in_tree)) = words[link].split_once(".runfiles/") {
        // A runfile keeps its whole path, after the name of its repository.
        ending = in_tree.split_once('/').map_or(in_tree, |(_, in_repository)| in_repository);
        // Two sources may well have had the same edit, as two files with a version do.
        may_have_other_name = alike
            .last()
            .is_some_and(|&other| is_output(&words[other]) && !words[other].contains(".runfiles/"));
    }
    let is_namesake = |other: &Word| {
        let rest = words[*other].strip_suffix(ending);
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    if !may_have_other_name || candidates.iter().any(is_namesake) {
        candidates.retain(is_namesake);
    }
    candidates
}

/// The workspace status, which lies directly in `bazel-out`, is none.
fn is_output(path: &str) -> bool {
    path.strip_prefix("bazel-out/").is_some_and(|rest| rest.contains('/'))
}
