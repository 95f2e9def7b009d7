//! Why two linked files differ: each kind of cause, from the most to the least telling.

use super::symbols::Symbols;
use super::{Cause, Findings, contrast, lacking, strings, swapped};
use crate::base::par;
use crate::base::text::ByteSlice;
use crate::commands::show;
use crate::inspect::image::{Image, Role, Section};

/// The files' bytes are known to differ.
pub fn compare(a: &Image, b: &Image) -> Findings {
    if (a.architecture, a.kind) != (b.architecture, b.kind) {
        let [old, new] = [a, b].map(|image| format!("type {:?} for {:?}", image.kind, image.architecture));
        let cause = Cause::new("header", contrast(&[old], &[new]))
            .cure("link both for one target, with or without -pie");
        return Findings { causes: vec![cause], effects: Vec::new() };
    }
    let ((texts, explained), symbols) = par::join(|| strings::compare(a, b), || Symbols::pair(a, b));
    let (plain_texts, mut causes): (Vec<_>, Vec<_>) =
        texts.into_iter().partition(|cause| cause.kind == "string");
    causes.extend(symbols.order());
    causes.extend(loader(a, b));
    causes.extend(lone_sections(a, b));
    causes.extend(plain_texts);
    // Against a stripped file, every symbol would seem to have gone.
    if a.has_symbol_table() == b.has_symbol_table() {
        causes.extend(symbols.changes(&explained));
    }
    let mut changed = changed_sections(a, b);
    if causes.is_empty() && differ_in_timestamps(a, b, &changed) {
        let cure = "link with held, with /Brepro or with --no-insert-timestamp";
        causes.push(Cause::new("timestamp", "only the time stamps in the headers differ".into()).cure(cure));
    }
    if causes.is_empty() {
        causes.push(last_resort(a, b, &mut changed));
    }
    Findings { causes, effects: effects(&symbols, &changed) }
}

/// Whether the sections are the same but for copies of the headers' time stamps.
fn differ_in_timestamps(a: &Image, b: &Image, changed: &[[&Section; 2]]) -> bool {
    let Some((old_stamp, new_stamp)) = a.timestamp.zip(b.timestamp) else { return false };
    let restamped = |old: &Section| old.data.replace(old_stamp.to_le_bytes(), new_stamp.to_le_bytes());
    old_stamp != new_stamp && changed.iter().all(|[old, new]| restamped(old) == *new.data)
}

/// What the dynamic loader is told.
fn loader(a: &Image, b: &Image) -> Vec<Cause> {
    let [old, new] = [a, b].map(|image| Vec::from_iter(image.loader_settings.iter().map(String::as_str)));
    let only_old = lacking(&old, &new);
    let only_new = lacking(&new, &old);
    if only_old.is_empty() && only_new.is_empty() {
        let order = |(first, second)| format!("{first} comes before {second} in A, and after it in B");
        return Vec::from_iter(swapped(&old, &new).map(|pair| Cause::new("dynamic", order(pair))));
    }
    let cause = Cause::new("dynamic", contrast(&only_old, &only_new));
    let has_folder = only_old.iter().chain(&only_new).any(|setting| setting.contains("PATH "));
    vec![if has_folder { cause.cure("make -rpath relative to $ORIGIN") } else { cause }]
}

fn lone_sections(a: &Image, b: &Image) -> Option<Cause> {
    let [old, new] = [a, b].map(|image| Vec::from_iter(image.sections.iter().map(|section| &*section.name)));
    let only_old = lacking(&old, &new);
    let only_new = lacking(&new, &old);
    let cause = Cause::new("section", contrast(&only_old, &only_new));
    let by_strip = only_old.iter().chain(&only_new).any(|name| [".symtab", ".debug_info"].contains(name));
    let cause = if by_strip { cause.cure("build both with the same -g and -s") } else { cause };
    (!only_old.is_empty() || !only_new.is_empty()).then_some(cause)
}

fn changed_sections<'a>(a: &'a Image<'a>, b: &'a Image<'a>) -> Vec<[&'a Section<'a>; 2]> {
    // Sections may share a name, and then their order pairs them.
    let mut waiting = par::Map::<&str, Vec<&Section>>::default();
    for section in b.sections.iter().rev() {
        waiting.entry(&section.name).or_default().push(section);
    }
    let pairs = a.sections.iter().filter_map(|old| Some([old, waiting.get_mut(&*old.name)?.pop()?]));
    pairs.filter(|[old, new]| old.size != new.size || old.data != new.data).collect()
}

/// With nothing better to say, blames the section that is least likely to be a mere effect.
fn last_resort<'a>(a: &Image<'a>, b: &Image<'a>, changed: &mut Vec<[&Section<'a>; 2]>) -> Cause {
    let rank = |[old, new]: &[&Section; 2]| {
        (old.role == Role::BuildId, old.is_derived(), old.is_debug(), old.size == new.size)
    };
    let Some(index) = (0..changed.len()).min_by_key(|&index| rank(&changed[index])) else {
        let at = first_difference(a.bytes, b.bytes);
        let message = format!(
            "the sections hold the same bytes; headers, padding or compression differ at offset {at:#x}"
        );
        return Cause::new("layout", message).cure("link both with the same linker and flags");
    };
    let [old, new] = changed.remove(index);
    let name = &old.name;
    let how = if old.size == new.size {
        format!("{name} differs at offset {:#x}", first_difference(&old.data, &new.data))
    } else {
        format!("{name} has {} in A and {} in B", show::count(old.size, "byte"), new.size)
    };
    if old.role == Role::BuildId {
        Cause::new("build-id", "only the build ID differs".into()).cure(
            "replace --build-id=uuid with --build-id=sha1; if these are stripped, compare them unstripped",
        )
    } else if old.role == Role::DebugLink {
        Cause::new("debug-info", how).cure("compare the separate debug files")
    } else if old.is_debug() {
        Cause::new("debug-info", format!("the code is the same, but {how}"))
            .cure("look for edited comments, names or blank lines")
    } else if !a.has_symbol_table() {
        Cause::new("section", how).cure("compare them unstripped, to learn the function")
    } else {
        Cause::new("section", how)
    }
}

fn first_difference(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn effects(symbols: &Symbols, changed: &[[&Section; 2]]) -> Vec<String> {
    let moved = symbols.moved();
    let (build_id, others): (Vec<_>, Vec<_>) =
        changed.iter().map(|[old, _]| *old).partition(|old| old.role == Role::BuildId);
    let others = Vec::from_iter(others.iter().map(|section| &section.name));
    let effects = [
        (moved > 0).then(|| format!("{} moved", show::count(moved, "symbol"))),
        symbols.largest_move(),
        (!others.is_empty()).then(|| format!("bytes changed in {}", show::list(&others))),
        (!build_id.is_empty()).then(|| "the build ID changed".into()),
    ];
    effects.into_iter().flatten().collect()
}
