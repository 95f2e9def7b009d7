//! Why two linked files, or two ELF objects, differ: each kind of cause, from the most to the least telling.

mod aarch64;
mod dynamic_symbols;
mod headers;
mod moves;
mod origins;
mod references;
mod strings;
mod symbols;

use self::origins::Origins;
use self::symbols::Symbols;
use crate::analysis::diff::findings::{Cause, Findings};
use crate::analysis::diff::lists::{
    contrast, describe_swap, first_difference, lacking, pair_by_key, swapped,
};
use crate::analysis::diff::{opaque, renames};
use crate::analysis::wording;
use crate::base::par;
use crate::base::text::ByteSlice;
use crate::inspect::image::{DEBUG_MAP, Image, Role, Section};

const SAME_FLAGS: &str = "link both with the same linker and flags";

/// The files' bytes are known to differ.
pub fn compare(a: &Image, b: &Image) -> Findings {
    if (a.architecture, a.kind) != (b.architecture, b.kind) {
        let [old, new] = [a, b].map(|image| format!("type {:?} for {:?}", image.kind, image.architecture));
        let cause = Cause::new("header", contrast(&[old], &[new]))
            .cure("link both for one target, with or without -pie");
        return Findings::of(vec![cause]);
    }
    let origins = [a, b].map(Origins::new);
    let ((string_causes, explained), symbols) =
        par::join(|| strings::compare(a, b, &origins), || Symbols::pair(a, b));
    let (plain_strings, mut causes): (Vec<_>, Vec<_>) =
        string_causes.into_iter().partition(|cause| cause.kind == "string");
    causes.extend(symbols.order());
    causes.extend(loader_settings(a, b));
    causes.extend(lone_sections(a, b));
    causes.extend(renamed_source(a, b));
    causes.extend(plain_strings);
    // Against a stripped file, every symbol would seem to have gone.
    let are_symbols_compared = a.has_symbol_table() == b.has_symbol_table();
    let changes = if are_symbols_compared { symbols.changes(&explained, &origins) } else { Vec::new() };
    let dynamic = |message| Cause::new("dynamic", message);
    causes.extend(dynamic_symbols::lone_exports(a, b, are_symbols_compared).map(dynamic));
    causes.extend(dynamic_symbols::changed("export", &a.exports, &b.exports));
    causes.extend(dynamic_symbols::changed("import", &a.imports, &b.imports));
    let mut untraced = Vec::new();
    // A function that changes may well bring its imports along.
    if changes.iter().any(|cause| cause.kind == "function") {
        untraced.extend(dynamic_symbols::lone_imports(a, b));
    } else {
        causes.extend(dynamic_symbols::lone_imports(a, b).map(dynamic));
    }
    causes.extend(changes);

    let pairs = paired_sections(a, b);
    let mut changed = pairs.clone();
    changed.retain(|[old, new]| old.size != new.size || old.data != new.data);
    let has_code_changed = changed.iter().any(|[old, _]| old.is_code);
    causes.extend(headers::entry(a, b, has_code_changed));
    causes.extend(headers::fields(a, b));
    if causes.is_empty() && differ_in_timestamps(a, b, &changed) {
        let cure = "link with held, with /Brepro or with --no-insert-timestamp";
        causes.push(Cause::new("timestamp", "only the time stamps in the headers differ".into()).cure(cure));
    }
    if causes.is_empty() {
        causes.extend(first_move(&pairs, &mut changed));
    }
    if causes.is_empty() {
        causes.push(last_resort(a, b, &mut changed));
    }

    let sections = changed.iter().filter(|[old, _]| old.role != Role::BuildId);
    let names = Vec::from_iter(sections.map(|[old, _]| &old.name));
    if !names.is_empty() {
        untraced.push(format!("bytes changed in {}", wording::list(&names)));
    }
    Findings { causes, effects: effects(&symbols, &changed), untraced }
}

/// Whether the sections are the same but for copies of the headers' time stamps.
fn differ_in_timestamps(a: &Image, b: &Image, changed: &[[&Section; 2]]) -> bool {
    let (Some(old_stamp), Some(new_stamp)) = (a.timestamp, b.timestamp) else { return false };
    let restamped = |old: &Section| old.data.replace(old_stamp.to_le_bytes(), new_stamp.to_le_bytes());
    old_stamp != new_stamp && changed.iter().all(|[old, new]| restamped(old) == *new.data)
}

/// A difference in what the dynamic loader is told.
fn loader_settings(a: &Image, b: &Image) -> Option<Cause> {
    let old: Vec<&str> = a.loader_settings.iter().map(String::as_str).collect();
    let new: Vec<&str> = b.loader_settings.iter().map(String::as_str).collect();
    let only_old = lacking(&old, &new);
    let only_new = lacking(&new, &old);
    if only_old.is_empty() && only_new.is_empty() {
        let (first, second) = swapped(&old, &new)?;
        return Some(Cause::new("dynamic", describe_swap(first, second)));
    }
    let cause = Cause::new("dynamic", contrast(&only_old, &only_new));
    let has_run_path = only_old.iter().chain(&only_new).any(|setting| setting.contains("PATH "));
    Some(if has_run_path { cause.cure("make -rpath relative to $ORIGIN") } else { cause })
}

/// The sections that only one of the files has.
fn lone_sections(a: &Image, b: &Image) -> Option<Cause> {
    let old: Vec<&str> = a.sections.iter().map(|section| &*section.name).collect();
    let new: Vec<&str> = b.sections.iter().map(|section| &*section.name).collect();
    let only_old = lacking(&old, &new);
    let only_new = lacking(&new, &old);
    if only_old.is_empty() && only_new.is_empty() {
        return None;
    }
    if only_old.len() == only_new.len() && only_old.iter().all(|name| name.starts_with(".gnu.lto_")) {
        let message =
            format!("GCC's sections for LTO have random names: {}", contrast(&only_old[..1], &only_new[..1]));
        return Some(Cause::new("random", message).cure("compile with -frandom-seed=NAME"));
    }
    let cause = Cause::new("section", contrast(&only_old, &only_new));
    let is_one_stripped =
        only_old.iter().chain(&only_new).any(|name| [".symtab", ".debug_info", DEBUG_MAP].contains(name));
    Some(if is_one_stripped { cause.cure("build both with the same -g and -s") } else { cause })
}

/// The symbol table names each object's source, or a temporary file if the object has no other name.
fn renamed_source(a: &Image, b: &Image) -> Option<Cause> {
    let [old, new] =
        [a, b].map(|image| Vec::from_iter(image.sources.iter().filter_map(|name| name.to_str().ok())));
    let renamed = renames::pair(&lacking(&old, &new), &lacking(&new, &old)).0.into_iter().next()?;
    Some(renamed.cause.within("in the symbol table"))
}

fn paired_sections<'a>(a: &'a Image<'a>, b: &'a Image<'a>) -> Vec<[&'a Section<'a>; 2]> {
    let [old, new] = [a, b].map(|image| Vec::from_iter(image.sections.iter().map(|section| &section.name)));
    let pairs = pair_by_key(&old, &new).pairs;
    pairs.into_iter().map(|[old, new]| [&a.sections[old], &b.sections[new]]).collect()
}

/// Once a section has moved, any section that holds an address changes. So none is blamed for its bytes alone.
/// A section that is blamed leaves `changed`, here and in the functions below.
fn first_move(pairs: &[[&Section; 2]], changed: &mut Vec<[&Section; 2]>) -> Option<Cause> {
    let is_resized = |[old, new]: &[&Section; 2]| old.is_loaded && old.size != new.size;
    if changed.iter().any(|pair| is_resized(pair) && pair[0].role == Role::Contents) {
        return None;
    }
    let moved = pairs.iter().filter(|[old, new]| old.is_loaded && old.address != new.address);
    let [old, new] = moved.min_by_key(|[old, _]| old.address)?;
    if let Some(index) = changed.iter().position(|pair| is_resized(pair) && pair[0].address < old.address) {
        let [old, new] = changed.remove(index);
        let kind = if old.role == Role::BuildId { "build-id" } else { "section" };
        return Some(Cause::new(kind, how_they_differ(old, new)));
    }
    let message = format!("{} is at {:#x} in A and at {:#x} in B", old.name, old.address, new.address);
    Some(Cause::new("layout", message).cure(SAME_FLAGS))
}

fn how_they_differ(old: &Section, new: &Section) -> String {
    let name = &old.name;
    if old.size == new.size {
        format!("{name} differs at offset {:#x}", first_difference(&old.data, &new.data))
    } else {
        format!("{name} has {} in A and {} in B", wording::count(old.size, "byte"), new.size)
    }
}

/// With nothing better to say, blames the section that is least likely to be a mere effect.
fn last_resort<'a>(a: &Image<'a>, b: &Image<'a>, changed: &mut Vec<[&Section<'a>; 2]>) -> Cause {
    let rank = |[old, new]: &[&Section; 2]| (old.is_derived(), old.is_debug(), old.size == new.size);
    // A build ID follows from all else, and the table of the sections' names from their order.
    let suspects = (0..changed.len()).filter(|&index| {
        let [old, _] = changed[index];
        old.role != Role::BuildId && old.name != ".shstrtab"
    });
    let Some(index) = suspects.min_by_key(|&index| rank(&changed[index])) else {
        return outside_the_sections(a, b, changed);
    };
    let [old, new] = changed.remove(index);
    let how = how_they_differ(old, new);
    if old.role == Role::DebugLink {
        Cause::new("debug-info", how).cure("compare the separate debug files")
    } else if old.is_debug() {
        Cause::new("debug-info", format!("the code is the same, but {how}"))
            .cure("look for edited comments, names or blank lines")
    } else if !old.is_loaded
        && !old.is_derived()
        && let Some(cause) = opaque::strings(&old.data, &new.data).into_iter().next()
    {
        cause.within(&old.name)
    } else if !a.has_symbol_table() {
        Cause::new("section", how).cure("compare them unstripped, to learn the function")
    } else {
        Cause::new("section", how)
    }
}

/// Explains two files whose sections are the same, except perhaps for the build ID.
fn outside_the_sections(a: &Image, b: &Image, changed: &mut Vec<[&Section; 2]>) -> Cause {
    let mut with_new_id = a.bytes.to_vec();
    if let Some(index) = changed.iter().position(|[old, _]| old.role == Role::BuildId) {
        let [old, new] = changed[index];
        if old.size != new.size {
            changed.remove(index);
            return Cause::new("build-id", how_they_differ(old, new)).cure(SAME_FLAGS);
        }
        with_new_id = a.bytes.replace(&old.data, &new.data);
        if let (Some(old), Some(new)) = (a.timestamp, b.timestamp) {
            with_new_id = with_new_id.replace(old.to_le_bytes(), new.to_le_bytes());
        }
        if with_new_id == b.bytes {
            changed.remove(index);
            return Cause::new("build-id", "only the build ID differs".into()).cure(
                "replace --build-id=uuid with --build-id=sha1; if these are stripped, compare them unstripped",
            );
        }
    }
    // A program may have a payload after its last section.
    if let Some(cause) = opaque::strings(&with_new_id, b.bytes).into_iter().next() {
        return cause.within("outside the sections");
    }
    let at = first_difference(&with_new_id, b.bytes);
    let what = "headers, padding, compression or appended bytes";
    Cause::new("layout", format!("the code and data are the same; {what} differ at offset {at:#x}"))
        .cure(SAME_FLAGS)
}

fn effects(symbols: &Symbols, changed: &[[&Section; 2]]) -> Vec<String> {
    let mut effects = Vec::new();
    let moved = symbols.count_moved();
    if moved > 0 {
        effects.push(format!("{} moved", wording::count(moved, "symbol")));
    }
    effects.extend(symbols.largest_move());
    if changed.iter().any(|[old, _]| old.role == Role::BuildId) {
        effects.push("the build ID changed".into());
    }
    effects
}
