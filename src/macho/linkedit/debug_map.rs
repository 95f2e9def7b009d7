//! The debug map. On macOS, DWARF stays in the objects. The output only lists each object's path, and the addresses that
//! its symbols have got, as *stabs* in the symbol table. From those, `dsymutil` or the debugger links the DWARF itself.
//!
//! Other linkers write absolute paths and the objects' times here. held writes paths from the working directory, and
//! a time of zero, which readers take for "do not check". Only members that share a name get their serial numbers there.

use index_vec::IndexVec;
use object::macho::*;

use super::nlist::Entry;
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys::{self, paths};
use crate::base::text::{BStr, BString, Text, join};
use crate::input::Files;
use crate::macho::file::Object;
use crate::macho::layout::Placed;
use crate::macho::options::Config;
use crate::macho::program::{AtomFlags, File, Program};
use crate::macho::symbol_map;
use crate::passes::graph::FileId;

#[derive(Default)]
pub struct DebugPaths<'a> {
    /// It is `None` for a file that has no debug info, or that a debugger cannot find.
    objects: IndexVec<FileId, Option<Text<'a>>>,
    swift_modules: Vec<Text<'a>>,
}

impl<'a> DebugPaths<'a> {
    pub fn new(program: &Program<'a>, files: &Files) -> Result<Self> {
        let config = program.config;
        let mut paths = Self::default();
        if config.debug.no_debug_map {
            return Ok(paths);
        }
        let mut known = Map::<Text, BString>::default();
        for file in &program.files {
            let Some((path, member)) = place_of(file) else {
                paths.objects.push(None);
                continue;
            };
            if !known.contains_key(path) {
                known.insert(path, relative(config, files, path)?);
            }
            paths.objects.push(Some(program.arena.text(match member {
                Some(member) => join!(known[path], "(", member, ")"),
                None => known[path].clone(),
            })));
        }
        for &path in &config.debug.swift_modules {
            paths.swift_modules.push(program.arena.text(relative(config, files, path)?));
        }
        Ok(paths)
    }
}

/// The file that holds an object with debug info, and the name of its member.
fn place_of<'a>(file: &File<'a>) -> Option<(Text<'a>, Option<&'a [u8]>)> {
    if !file.sections.iter().any(|section| section.name.is("__DWARF", "__debug_info")) {
        return None;
    }
    match file.own_path {
        Some(path) => Some((path, None)),
        None if file.is_compiled => None,
        None => Some((file.object.id.path, file.object.id.member)),
    }
}

fn relative(config: &Config, files: &Files, path: &BStr) -> Result<BString> {
    let resolved = resolve_parents(files, path);
    for prefix in &config.debug.object_prefixes {
        if let Ok(rest) = files.absolute(resolved.as_ref()).strip_prefix(files.absolute(prefix)) {
            return Ok(paths::of_path(rest).into());
        }
    }
    if !paths::is_absolute(path) {
        return Ok(bstr::join("/", paths::steps(path)).into());
    }
    let relative = files.relative(resolved.as_ref());
    if files.is_hermetic() && (relative.starts_with("..") || relative.is_absolute()) {
        let cause = "the debug map would name it by a path that depends on where the build lies";
        return Err(Error::bad_file(
            path,
            format_args!("--hermetic: {cause}; pass -oso_prefix with a folder above it, or -S"),
        ));
    }
    Ok(paths::of_path(&relative).into())
}

/// Paths are shortened as text, but after a symbolic link `..` leads elsewhere than the text says.
fn resolve_parents(files: &Files, path: &BStr) -> BString {
    if paths::steps(path).any(|step| step == b"..")
        && !sys::is_same_file(paths::as_path(path), &files.absolute(path))
        && let Some(real) = sys::real_path(paths::as_path(path))
    {
        return paths::of_path(&real).into();
    }
    path.into()
}

pub fn swift_modules<'a>(paths: &DebugPaths<'a>) -> Vec<Entry<'a>> {
    paths.swift_modules.iter().map(|name| Entry { name, kind: N_AST, ..Entry::default() }).collect()
}

pub fn add_object<'a>(
    placed: &Placed<'_, 'a>,
    id: FileId,
    paths: &DebugPaths<'a>,
    entries: &mut Vec<Entry<'a>>,
) {
    let Placed { program, selection, layout, .. } = placed;
    let Some(&Some(path)) = paths.objects.get(id) else { return };
    let config = program.config;
    let file = &program.files[id];
    let mut symbols =
        Vec::from_iter(symbol_map::locals(program, id, file).chain(symbol_map::externals(program, id, file)));
    symbols.retain(|symbol| {
        let atom = symbol.location.atom;
        // A debugger would find two functions at one address. Merged literals have no debug info to confuse.
        let is_shown =
            config.debug.keeps_folded || !program.atoms[atom].has(AtomFlags::CODE) || selection.has(atom);
        selection.live.contains(atom)
            && program.atoms[atom].file == id
            && is_shown
            && (symbol.is_exported || config.keeps_local(symbol.name))
    });
    if symbols.is_empty() {
        return;
    }
    symbols.sort_by_key(|symbol| symbol.location);
    let source = source_name(&file.object).unwrap_or(paths::file_name(path));
    entries.push(Entry { name: source, kind: N_SO, ..Entry::default() });
    entries.push(Entry {
        name: path,
        kind: N_OSO,
        section: config.cpu.info().subkind as u8,
        description: 1,
        value: file.object.serial_number.into(),
    });
    for (index, symbol) in symbols.iter().enumerate() {
        let location = symbol.location;
        let atom = &program.atoms[location.atom];
        if !atom.has(AtomFlags::CODE) {
            entries.push(Entry::at(
                layout,
                symbol.name,
                if symbol.is_external { N_GSYM } else { N_STSYM },
                location,
            ));
            continue;
        }
        let next = symbols[index..].iter().map(|next| next.location).find(|&next| next != location);
        let end = next.filter(|next| next.atom == location.atom).map_or(atom.size, |next| next.offset);
        entries.push(Entry::at(layout, symbol.name, N_FUN, location));
        entries.push(Entry {
            kind: N_FUN,
            value: end.saturating_sub(location.offset).into(),
            ..Entry::default()
        });
    }
    entries.push(Entry { kind: N_SO, section: 1, ..Entry::default() });
}

/// The name of the object's first source file, without any folder of the machine that compiled it.
fn source_name<'a>(object: &Object<'a>) -> Option<Text<'a>> {
    let name = object.unit_attribute(gimli::DW_AT_name)?;
    let name = if paths::under_root(name).is_some() { paths::file_name(name) } else { name };
    if name.is_empty() { None } else { Some(name) }
}
