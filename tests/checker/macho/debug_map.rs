//! The local symbols and the debug map: each names the place where its atom has gone.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use object::macho::*;

use super::placement::Placement;
use crate::bytes::Name;

pub fn check(placement: &Placement) {
    let link = placement.link;
    let image = &link.image;
    let named = HashSet::from_iter(
        image.symbols.iter().filter(|symbol| symbol.is(N_SECT)).map(|symbol| (symbol.name, symbol.value)),
    );
    let stabs = read(placement);
    if !link.is_held()
        || link.arguments.has("x s non_global_symbols_strip_list non_global_symbols_no_strip_list")
    {
        return;
    }
    for (atom, address) in
        placement.all().filter(|&(atom, _)| !link.atoms[atom].is_literal && !link.losers.contains_key(&atom))
    {
        let object = link.atoms[atom].object;
        let has_debug_info =
            link.inputs.objects[object].file.section("__debug_info").is_some() && !link.arguments.has("S");
        for (symbol, offset) in link.symbols(atom) {
            let is_listed = if symbol.is_external() {
                link.definitions.get(symbol.name) == Some(&(atom, offset))
            } else {
                !symbol.name.starts_with(['l', 'L'])
            };
            // A folded function has its twin's table.
            if !is_listed
                || (link.section(atom).name == "__gcc_except_tab" && link.arguments.folds() != "none")
            {
                continue;
            }
            require!(
                named.contains(&(symbol.name, address + offset)),
                "the symbols lack {} at {:#x}",
                symbol.name,
                address + offset
            );
            let stab = stabs.get(&(object, symbol.name));
            // A folded function is left out, and the search cannot tell equal statics apart.
            let is_exempt = link.arguments.folds() != "none" || link.arguments.has("oso_prefix");
            let is_right = stab.is_some_and(|&(value, size)| {
                named.contains(&(symbol.name, value)) && size <= link.atoms[atom].size - offset
            });
            require!(
                is_right == has_debug_info || is_exempt,
                "the debug map has {} as {stab:x?}",
                symbol.name
            );
        }
    }
}

/// The address and the size of each object's symbols.
fn read(placement: &Placement) -> HashMap<(usize, Name), (u64, u64)> {
    let link = placement.link;
    let mut objects = HashMap::<_, Vec<usize>>::default();
    for &index in &link.resolution.order {
        let object = &link.inputs.objects[index];
        objects.entry((object.path.canonicalize().ok(), object.member)).or_default().push(index);
    }
    let mut stabs = HashMap::default();
    let mut current: &[usize] = &[];
    let mut all = link.image.symbols.iter().filter(|symbol| symbol.is_stab());
    while let Some(stab) = all.next() {
        // Only an archive's member may have a serial number in the place of a time.
        let is_a_member = stab.kind == N_OSO && stab.name.ends_with(')');
        let greatest_value = if is_a_member { u16::MAX.into() } else { 0 };
        match stab.kind {
            N_SO | N_OSO | N_AST
                if link.is_held() && (stab.name.starts_with('/') || stab.value > greatest_value) =>
            {
                complain!("the debug map has an absolute path or a time: {}", stab.name);
            }
            N_OSO => {
                let (path, member) = stab
                    .name
                    .strip_suffix(')')
                    .and_then(|name| name.rsplit_once('('))
                    .map_or((stab.name, None), |(path, member)| (path, Some(member)));
                current =
                    objects.get(&(Path::new(path).canonicalize().ok(), member)).map_or(&[], Vec::as_slice);
                require!(
                    !current.is_empty() || link.arguments.has("oso_prefix"),
                    "the debug map names {}, which is not linked",
                    stab.name
                );
            }
            N_FUN | N_GSYM | N_STSYM => {
                let size =
                    if stab.kind == N_FUN { all.next().expect("a function has no end").value } else { 0 };
                stabs.extend(current.iter().map(|&object| ((object, stab.name), (stab.value, size))));
            }
            _ => {}
        }
    }
    stabs
}
