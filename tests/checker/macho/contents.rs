//! Holds the output's names, lists and layout against what the inputs ask for.

use std::collections::BTreeSet;

use foldhash::HashSet;
use object::macho::*;

use super::arguments::Linker;
use super::atoms::{Field, Referent, Way};
use super::image::PROGRAM;
use super::link::{Link, Meaning};
use super::placement::Placement;
use super::resolution::{self, State};
use crate::bytes::{Cursor, u32_at, u64_at};

/// Starts from the symbols, the exports and the entry point.
pub fn follow_names(placement: &mut Placement) {
    let link = placement.link;
    let image = &link.image;
    for symbol in image
        .symbols
        .iter()
        .filter(|symbol| (symbol.is(N_SECT) || symbol.is(N_ABS)) && symbol.kind & (N_EXT | N_PEXT) != 0)
    {
        let is_ours = link
            .resolution
            .names
            .get(symbol.name)
            .is_some_and(|entry| matches!(entry.state, State::Defined(..) | State::Common(..)));
        if is_ours {
            placement.follow(
                || format!("the symbol {}", symbol.name),
                |visit| visit.address(symbol.value, link.meaning(Referent::Name(symbol.name))),
            );
        }
    }
    let mut entries = Vec::new();
    if let Some(main) = image.command(LC_MAIN) {
        entries.push((link.arguments.value("e").unwrap_or("_main"), image.base + u64_at(main.bytes, 8)));
    }
    if let (Some(name), Linker::Held) = (link.arguments.value("init"), link.arguments.linker) {
        entries.push((name, u64_at(image.command(LC_ROUTINES_64).expect("-init is lost").bytes, 8)));
    }
    for (name, address) in entries {
        follow_function(placement, name, address, link.meaning(Referent::Name(name)));
    }
}

/// dyld may enter a weak definition directly.
fn follow_function(placement: &mut Placement, what: &str, address: u64, meaning: Meaning) {
    let image = &placement.link.image;
    let is_executable = image
        .section_at(address)
        .is_some_and(|section| image.segments[section.segment].protection & VM_PROT_EXECUTE != 0);
    require!(is_executable, "{what} is not in an executable segment");
    placement.follow(
        || what.into(),
        |visit| {
            if image.is_stub(address) {
                visit.call(address, meaning)
            } else {
                visit.address(address, meaning)
            }
        },
    );
}

/// They must run in the order of the objects.
pub fn follow_initializers(placement: &mut Placement) {
    let link = placement.link;
    let image = &link.image;
    let mut lists = Vec::from_iter(
        (0..link.atoms.len())
            .filter(|&atom| link.section(atom).kind() == S_MOD_INIT_FUNC_POINTERS && link.is_live[atom]),
    );
    if link.arguments.linker == Linker::Ld64 {
        lists.sort_by_key(|&atom| link.atoms[atom].object);
    }
    let mut expected = lists.iter().flat_map(|&atom| &link.atoms[atom].references);
    for section in &image.sections {
        let size = match section.kind() {
            S_MOD_INIT_FUNC_POINTERS => 8,
            S_INIT_FUNC_OFFSETS => 4,
            _ => continue,
        };
        for at in (0..section.size).step_by(size) {
            let Some(reference) = expected.next() else {
                return complain!("there are too many initialisers");
            };
            let meaning = link.meaning(reference.target);
            if size == 8 {
                placement.follow(
                    || "an initialiser".into(),
                    |visit| visit.pointer(section.address + at, meaning, reference.addend),
                );
            } else {
                let address = image.base + u64::from(u32_at(section.data, at as usize));
                follow_function(placement, "an initialiser", address - reference.addend, meaning);
            }
        }
    }
    require!(expected.next().is_none(), "an initialiser is missing");
}

pub fn check_layout(placement: &Placement) {
    let link = placement.link;
    let image = &link.image;
    let mut extents = Vec::new();
    for (atom, address) in placement.all().filter(|&(atom, _)| link.atoms[atom].size > 0) {
        let Some(output) = image.section_at(address).filter(|output| output.name != "__objc_methlist") else {
            continue;
        };
        let input = link.section(atom);
        let what = || link.describe(atom);
        let alignment = link.alignment(atom);
        require!(address % alignment == 0, "{} is not aligned to {alignment}", what());
        require!(link.is_live[atom] || !link.is_held(), "nothing needs {}", what());
        let is_renamed = link.arguments.has("rename_section rename_segment")
            || link.atoms[atom].is_literal
            || input.name == "__StaticInit";
        let has_its_name = output.name == input.name && output.segment_name.starts_with(input.segment_name);
        require!(
            has_its_name || is_renamed || link.arguments.linker == Linker::Ld64,
            "{} is in {},{}",
            what(),
            output.segment_name,
            output.name
        );
        require!(
            output.is_thread_data() == input.is_thread_data(),
            "{} is thread-local in only one file",
            what()
        );
        extents.push((address, link.atoms[atom].size, Some(atom)));
    }
    for (&name, &address) in &placement.commons {
        let State::Common(object, index) = link.resolution.names[name].state else { continue };
        let symbol = link.inputs.objects[object].file.symbols[index];
        let is_in_zeros = image
            .section_at(address)
            .is_some_and(|section| section.is_zeros() && section.holds(address + symbol.value - 1));
        require!(
            is_in_zeros && address % (1 << (symbol.description >> 8 & 0xf)) == 0,
            "the common symbol {name} is misplaced"
        );
        extents.push((address, symbol.value, None));
    }
    extents.sort_unstable();
    let taken = addresses_taken(placement);
    for pair in extents.windows(2).filter(|pair| pair[0].0 + pair[0].1 > pair[1].0) {
        let (Some(first), Some(second)) = (pair[0].2, pair[1].2) else {
            return complain!("a common symbol at {:#x} overlaps something", pair[1].0);
        };
        let may_share = |atom: usize| {
            let section = link.section(atom);
            let is_constant = section.segment_name == "__TEXT" || section.name == "__const";
            let is_foldable = match link.arguments.folds() {
                "none" => false,
                "safe" if link.is_held() => !taken.contains(&atom),
                _ => true,
            };
            link.atoms[atom].is_literal || ((is_constant || !link.is_held()) && is_foldable)
        };
        require!(
            may_share(first) && may_share(second),
            "{} and {} share their bytes",
            link.describe(first),
            link.describe(second)
        );
    }
}

/// The functions whose addresses a program could compare.
fn addresses_taken(placement: &Placement) -> HashSet<usize> {
    let link = placement.link;
    let mut taken = HashSet::default();
    for (atom, _) in placement.all() {
        let is_vtable = link
            .symbols(atom)
            .any(|(symbol, _)| symbol.name.starts_with("__ZTV") || symbol.name.starts_with("__ZTC"));
        for reference in
            link.atoms[atom].references.iter().filter(|reference| reference.way != Way::Call && !is_vtable)
        {
            if let Meaning::At(target, ..) = link.meaning(reference.target)
                && link.section(target).is_code()
            {
                taken.insert(target);
            }
        }
    }
    taken.extend(
        link.definitions
            .iter()
            .filter(|&(name, _)| {
                (link.offers_exports() || link.serves_a_dylib(name)) && link.is_exported(name)
            })
            .map(|(_, place)| place.0),
    );
    taken
}

/// dyld must change no byte of an atom but its pointers.
pub fn check_fixups(placement: &Placement) {
    let link = placement.link;
    for (atom, address) in placement.all().filter(|&(_, address)| {
        link.image.section_at(address).is_some_and(|section| section.name != "__objc_methlist")
    }) {
        let references = &link.atoms[atom].references;
        for (&place, _) in link.image.fixups.by_address.range(address..address + link.atoms[atom].size) {
            let found = references.binary_search_by_key(&(place - address), |reference| reference.offset);
            require!(
                found.is_ok_and(|index| references[index].field == Field::Absolute(8)),
                "a stray fixup lies in {}",
                link.describe(atom)
            );
        }
    }
}

pub fn check_function_starts(placement: &Placement) {
    let link = placement.link;
    let image = &link.image;
    let Some(command) = image.command(LC_FUNCTION_STARTS) else {
        return require!(link.arguments.has("no_function_starts"), "no function starts");
    };
    let mut table = Cursor { bytes: image.table(command, 0), at: 0 };
    let mut starts = HashSet::default();
    let mut address = image.base;
    while let distance @ 1.. = table.uleb() {
        address += distance;
        require!(
            image.section_at(address).is_some() || !link.is_held(),
            "a function starts at {address:#x}, in no section"
        );
        starts.insert(address);
    }
    require!(
        table.bytes[table.at..].iter().all(|&byte| byte == 0),
        "the function starts go on after their end"
    );
    for (atom, address) in placement.all().filter(|&(atom, _)| link.section(atom).name == "__text") {
        for (symbol, offset) in link
            .symbols(atom)
            .filter(|&(symbol, offset)| symbol.name.starts_with('_') && offset < link.atoms[atom].size)
        {
            let is_lost = symbol.is_external() && link.definitions.get(symbol.name) != Some(&(atom, offset));
            require!(
                is_lost || starts.contains(&(address + offset)) || !link.is_held(),
                "{} is not among the function starts",
                symbol.name
            );
        }
    }
}

pub fn check_exports(link: &Link) {
    let image = &link.image;
    let mut expected = BTreeSet::new();
    for (&name, entry) in &link.resolution.names {
        let (is_needed, kind) = match link.meaning(Referent::Name(name)) {
            Meaning::At(atom, ..) if link.section(atom).kind() == S_THREAD_LOCAL_VARIABLES => {
                (link.is_live[atom], EXPORT_SYMBOL_FLAGS_KIND_THREAD_LOCAL)
            }
            Meaning::At(atom, ..) => (link.is_live[atom], EXPORT_SYMBOL_FLAGS_KIND_REGULAR),
            // Linkers differ on whether those that nothing uses are kept.
            Meaning::Number(_) => {
                (image.exports.contains_key(name) || link.offers_exports(), EXPORT_SYMBOL_FLAGS_KIND_ABSOLUTE)
            }
            _ if matches!(entry.state, State::Common(..)) => {
                (image.exports.contains_key(name) || link.offers_exports(), EXPORT_SYMBOL_FLAGS_KIND_REGULAR)
            }
            _ => continue,
        };
        if !is_needed || !link.is_exported(name) {
            continue;
        }
        expected.insert(name);
        let export = image.exports.get(name);
        // ld64 strips each name of a function by itself.
        if export.is_none() && link.arguments.linker == Linker::Ld64 && !link.offers_exports() {
            continue;
        }
        require!(
            export.is_some_and(|export| export.kind() == kind
                && export.is_weak() == (entry.is_weak && kind != EXPORT_SYMBOL_FLAGS_KIND_ABSOLUTE)),
            "{name} is exported as {export:?}"
        );
        if entry.is_weak_in_a_dylib && !entry.is_weak && link.is_held() {
            let is_announced =
                image.fixups.overrides.contains(&name) || image.command(LC_DYLD_CHAINED_FIXUPS).is_some();
            require!(
                is_announced && image.flags & MH_WEAK_DEFINES != 0,
                "{name} would not override a dylib's weak definition"
            );
        }
    }
    for (&name, export) in image.exports.iter().filter(|(name, _)| !name.starts_with("__mh_")) {
        if export.is_reexport() {
            let meaning = Meaning::Import(name, image.dylib_name(export.value as i64));
            require!(
                link.meaning(Referent::Name(name)) == meaning,
                "{name} is re-exported from the wrong dylib"
            );
        } else {
            require!(
                expected.contains(name) || (!link.is_held() && link.is_exported(name)),
                "{name} is exported"
            );
        }
    }
}

pub fn check_dylibs(link: &Link) {
    let image = &link.image;
    let mut names = HashSet::from_iter(resolution::roots(link.arguments));
    for atom in (0..link.atoms.len()).filter(|&atom| link.is_live[atom]) {
        names.extend(
            link.referents(atom)
                .into_iter()
                .filter_map(|referent| if let Referent::Name(name) = referent { Some(name) } else { None }),
        );
    }
    names.extend(image.fixups.by_address.values().filter_map(|fixup| Some(fixup.bind?.name)));
    for (index, dylib) in
        link.inputs.dylibs.iter().enumerate().filter(|(_, dylib)| dylib.install_name != PROGRAM)
    {
        let name = dylib.install_name;
        let has = |word| dylib.flags.iter().any(|flag| flag.starts_with(word));
        let is_of_it = |name: &&str| {
            link.resolution
                .names
                .get(name)
                .is_some_and(|entry| matches!(entry.state, State::Imported(other, _) if other == index))
        };
        let used = Vec::from_iter(names.iter().copied().filter(is_of_it));
        let is_strippable =
            dylib.flags.is_empty() || dylib.is_dead_strippable || link.arguments.has("dead_strip_dylibs");
        let is_needed = !used.is_empty() || has("needed") || has("reexport") || !is_strippable;
        let found = image.dylibs.iter().find(|command| command.text() == name).map(|command| command.kind);
        if !link.is_held() || name == "/usr/lib/libSystem.B.dylib" {
            require!(
                found.is_some() || used.is_empty() || link.arguments.linker == Linker::Ld64,
                "{name} is not loaded"
            );
            continue;
        }
        let kind = if has("reexport") {
            LC_REEXPORT_DYLIB
        } else if link.inputs.is_weak(index)
            || (!used.is_empty() && used.iter().all(|name| link.is_weak_import(name)))
        {
            LC_LOAD_WEAK_DYLIB
        } else if has("upward") {
            LC_LOAD_UPWARD_DYLIB
        } else {
            LC_LOAD_DYLIB
        };
        require!(found == if is_needed { Some(kind) } else { None }, "{name} is loaded by {found:x?}");
    }
}
