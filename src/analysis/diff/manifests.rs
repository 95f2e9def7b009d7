//! Why two manifests differ: held's version, an argument or an input.

use super::findings::{Cause, Findings, SORT_INPUTS};
use super::lists::{contrast, describe_swap, lacking, swapped};
use crate::analysis::wording;
use crate::base::par;
use crate::provenance::{InputDigest, Manifest};

pub fn compare(a: &Manifest, b: &Manifest) -> Findings {
    if a == b {
        return Findings::default();
    }
    let mut causes = Vec::new();
    if a.held != b.held {
        let message = format!("A was linked by held {}, B by held {}", a.held, b.held);
        causes.push(Cause::new("toolchain", message).cure("pin one version of held"));
    } else if let (Some(a), Some(b)) = (&a.held_build, &b.held_build)
        && a != b
    {
        let message = format!("A was linked by the build {a} of held, B by the build {b}");
        causes.push(
            Cause::new("toolchain", message).cure("share one executable of held, as a release archive has"),
        );
    }
    causes.extend(compilers(a, b));
    causes.extend(arguments(a, b));
    causes.extend(inputs(a, b));
    if a.output.path != b.output.path {
        causes.push(Cause::new("output", format!("A wrote {}, B wrote {}", a.output.path, b.output.path)));
    }
    if causes.is_empty() && a.format != b.format && a.output.agrees_with(&b.output) {
        return Findings::default();
    }
    if causes.is_empty() {
        causes.push(unexplained(a, b));
    }
    Findings { causes, effects: vec![outputs(a, b)], untraced: Vec::new() }
}

/// One cause for each change of compiler, however many inputs it has touched.
fn compilers(a: &Manifest, b: &Manifest) -> Vec<Cause> {
    let in_b = by_path(b);
    let mut paths_by_change = par::Map::<_, Vec<&str>>::default();
    for old in &a.inputs {
        if let Some(new) = in_b.get(&*old.path) {
            paths_by_change.entry((&old.compilers, &new.compilers)).or_default().push(&old.path);
        }
    }
    paths_by_change.entry((&a.lto_compilers, &b.lto_compilers)).or_default().push("LTO's code");

    let mut causes = Vec::new();
    for ((old, new), paths) in paths_by_change {
        if old == new || old.is_empty() || new.is_empty() {
            continue;
        }
        let message = format!(
            "B used another compiler for {}: A has {}, B has {}",
            wording::list(&paths),
            wording::list(old),
            wording::list(new)
        );
        causes.push(Cause::new("toolchain", message).cure("pin the compiler with `held lock`"));
    }
    causes
}

fn by_path(manifest: &Manifest) -> par::Map<&str, &InputDigest> {
    manifest.inputs.iter().map(|input| (&*input.path, input)).collect()
}

fn arguments(a: &Manifest, b: &Manifest) -> Vec<Cause> {
    if a.arguments == b.arguments {
        return Vec::new();
    }
    // An input that only one link has is reported as an input.
    let paths: par::Set<&str> = a.inputs.iter().chain(&b.inputs).map(|input| input.path.as_str()).collect();
    let a: Vec<&str> = a.arguments.iter().map(String::as_str).collect();
    let b: Vec<&str> = b.arguments.iter().map(String::as_str).collect();
    let mut only_a = lacking(&a, &b);
    let mut only_b = lacking(&b, &a);
    let have_same_words = only_a.is_empty() && only_b.is_empty();
    only_a.retain(|argument| !paths.contains(argument));
    only_b.retain(|argument| !paths.contains(argument));
    let mut causes = Vec::new();
    if !only_a.is_empty() || !only_b.is_empty() {
        causes.push(Cause::new("flag", contrast(&only_a, &only_b)));
    }
    causes.extend(swapped_arguments(&a, &b, &paths));
    if causes.is_empty() && have_same_words {
        // The two differ only in where a word is repeated.
        let at = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
        let of_a = a.get(at..=at).unwrap_or_default();
        let of_b = b.get(at..=at).unwrap_or_default();
        causes.push(Cause::new("flag", format!("as argument {}, {}", at + 1, contrast(of_a, of_b))));
    }
    causes
}

/// `paths` are those of the files that either link read.
fn swapped_arguments(a: &[&str], b: &[&str], paths: &par::Set<&str>) -> Vec<Cause> {
    let is_input =
        |word: &&str| paths.contains(word) || word.starts_with("-l") || word.starts_with("--library=");
    let (inputs_a, flags_a): (Vec<_>, Vec<_>) = a.iter().copied().partition(is_input);
    let (inputs_b, flags_b): (Vec<_>, Vec<_>) = b.iter().copied().partition(is_input);
    let mut causes = Vec::new();
    let mut swapped_flags = swapped(&flags_a, &flags_b);
    if let Some((first, second)) = swapped(&inputs_a, &inputs_b) {
        causes.push(Cause::new("order", describe_swap(first, second)).cure(SORT_INPUTS));
    } else if swapped_flags.is_none() {
        // A flag such as `--whole-archive` may have moved past an input.
        swapped_flags = swapped(a, b);
    }
    if let Some((first, second)) = swapped_flags {
        causes.push(Cause::new("flag", describe_swap(first, second)));
    }
    causes
}

fn inputs(a: &Manifest, b: &Manifest) -> Vec<Cause> {
    let in_a = by_path(a);
    let in_b = by_path(b);
    // The inputs whose paths only B has, by their digests.
    let mut unmatched = par::Map::<&str, Vec<&InputDigest>>::default();
    for input in b.inputs.iter().rev() {
        if !in_a.contains_key(&*input.path) {
            unmatched.entry(&input.sha256).or_default().push(input);
        }
    }

    let mut changed = Vec::new();
    let mut moved = Vec::new();
    let mut lone = Vec::new();
    let only = |side, input: &InputDigest| {
        Cause::new("input", format!("only {side} read {}, asked for by {}", input.path, input.asked_by))
    };
    for old in &a.inputs {
        if let Some(new) = in_b.get(old.path.as_str()) {
            if old.sha256 != new.sha256 {
                let message = format!("{} changed ({} bytes in A, {} in B)", old.path, old.size, new.size);
                changed.push(Cause::new("input", message).cure("`held diff` on the two binaries says how"));
            }
        } else if let Some(new) = unmatched.get_mut(old.sha256.as_str()).and_then(Vec::pop) {
            let message = format!("the same file is {} in A and {} in B", old.path, new.path);
            moved.push(Cause::new("input-path", message).cure("name inputs by stable, relative paths"));
        } else {
            lone.push(only("A", old));
        }
    }
    lone.extend(unmatched.values().flatten().map(|input| only("B", input)));
    changed.into_iter().chain(lone).chain(moved).collect()
}

fn unexplained(a: &Manifest, b: &Manifest) -> Cause {
    if (&a.output, &a.debug_file) == (&b.output, &b.debug_file) {
        return Cause::new("order", "the same inputs were read in another order or for other reasons".into());
    }
    if a.arguments.iter().any(|argument| argument == "--build-id=uuid") {
        return Cause::new("build-id", "--build-id=uuid is random".into()).cure("use --build-id=sha1");
    }
    Cause::new("output", "the same arguments and inputs gave another output".into())
        .cure("unless a plugin ran, this is a fault in held: please report it with the tar from --repro")
}

fn outputs(a: &Manifest, b: &Manifest) -> String {
    if a.output.sha256 == b.output.sha256 {
        return "nothing, for the outputs are the same".into();
    }
    match &a.output.sections_unlike(&b.output)[..] {
        [] => "the outputs differ outside their sections".into(),
        names => format!("the outputs differ in {}", wording::list(names)),
    }
}
