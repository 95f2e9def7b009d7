//! Gives each name its definition, and settles whether it is exported, and whether dyld decides its address.

use index_vec::IndexVec;

use super::{made, objc};
use crate::base::diag::{Error, Result};
use crate::base::ids::ParMap;
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::base::text::{ByteSlice, Text};
use crate::macho::model::names::{self, SectionName};
use crate::macho::model::symbol::{Definition, Location, Symbol, SymbolFlags, SymbolId, Target};
use crate::macho::options::{Config, Undefined};
use crate::macho::program::{File, Marker, Program};
use crate::macho::resolve::{Claim, SELECTOR_STUB_PREFIX, Table};

/// Leaves the names that the linker defines undefined.
pub fn of_objects(table: &Table, files: &[File]) -> IndexVec<SymbolId, Symbol> {
    table.entries.par_map(|_, entry| {
        let definition = match entry.claim {
            Claim::Object | Claim::Common => match files[entry.file.index()].targets[entry.index as usize] {
                Target::Place(location) => Definition::Place(location),
                Target::Absolute(value) => Definition::Absolute(value),
                Target::Name(_) | Target::Dropped => Definition::Undefined,
            },
            Claim::Dylib(dylib) => Definition::Import(dylib),
            Claim::None | Claim::Alias(_) | Claim::Header => Definition::Undefined,
        };
        Symbol { definition, flags: entry.flags, file: entry.file, index: entry.index }
    })
}

pub fn complete(program: &mut Program, table: &Table, reporter: &Reporter) -> Result<()> {
    let header = made::add_marker(program, Marker::Header);
    let mut aliases = Vec::new();
    for (id, entry) in table.entries.iter_enumerated() {
        match entry.claim {
            Claim::Header => program.symbols[id].definition = Definition::Place(Location::start_of(header)),
            Claim::Alias(_) => aliases.push(id),
            _ => {}
        }
    }
    let mut selector_stubs = Vec::new();
    for id in table.missing() {
        if program.names.texts[id].starts_with(SELECTOR_STUB_PREFIX) {
            selector_stubs.push(id);
        } else {
            define_missing(program, id)?;
        }
    }
    for id in aliases {
        define_alias(program, table, id)?;
    }
    let Program { config, names, symbols, .. } = program;
    const RUN: usize = 4096;
    let mut runs = Vec::from_iter(symbols.raw.chunks_mut(RUN).zip(names.texts.raw.chunks(RUN)));
    par::map_mut(&mut runs, |_, (symbols, names)| {
        for (symbol, name) in symbols.iter_mut().zip(*names) {
            apply_policy(config, name, symbol);
        }
    });
    objc::add_selector_stubs(program, &selector_stubs);
    warn_of_hidden_exports(program, reporter);
    Ok(())
}

fn define_missing(program: &mut Program, id: SymbolId) -> Result<()> {
    let name = program.names.texts[id];
    let options = &program.config.symbols;
    if let Some(marker) = marker_named(name).map_err(|cause| Error::Unlinkable(format!("{name}: {cause}")))? {
        let atom = made::add_marker(program, marker);
        made::define_hidden(program, id, atom);
    } else if options.undefined != Undefined::Error || options.may_be_undefined.contains(name) {
        program.symbols[id].definition = Definition::Lookup;
    }
    Ok(())
}

/// Code finds the ends of a section by names such as `section$start$__DATA$__list`.
fn marker_named(name: Text<'_>) -> Result<Option<Marker<'_>>, String> {
    let section = |segment, section| SectionName::checked(Text::from(segment), Text::from(section));
    Ok(Some(match Vec::from_iter(name.splitn_str(4, "$"))[..] {
        [b"section", b"start", segment, name] => Marker::SectionStart(section(segment, name)?),
        [b"section", b"end", segment, name] => Marker::SectionEnd(section(segment, name)?),
        [b"segment", b"start", segment] => Marker::SegmentStart(names::checked(segment.into())?),
        [b"segment", b"end", segment] => Marker::SegmentEnd(names::checked(segment.into())?),
        _ => return Ok(None),
    }))
}

fn define_alias(program: &mut Program, table: &Table, id: SymbolId) -> Result<()> {
    const LONGEST_CHAIN: usize = 64;
    let next =
        |&id: &SymbolId| if let Claim::Alias(name) = table.entries[id].claim { Some(name) } else { None };
    let base = std::iter::successors(Some(id), next).take(LONGEST_CHAIN).last().unwrap_or(id);
    let symbol = program.symbols[base];
    if !matches!(symbol.definition, Definition::Place(_) | Definition::Absolute(_)) {
        let (alias, base) = (program.spell(id), program.spell(base));
        return Err(Error::Unlinkable(format!("{alias} is an alias of {base}, which no object defines")));
    }
    program.symbols[id].definition = symbol.definition;
    program.symbols[id].flags |= symbol.flags & SymbolFlags::WEAK;
    Ok(())
}

fn apply_policy(config: &Config, name: Text, symbol: &mut Symbol) {
    let options = &config.symbols;
    match symbol.definition {
        Definition::Undefined => {}
        Definition::Import(_) | Definition::Lookup => {
            symbol.flags |= SymbolFlags::BOUND;
            // As in ld64, a pattern passes on only what the link uses, and not all that libSystem has.
            let is_wanted =
                symbol.flags.intersects(SymbolFlags::STRONGLY_WANTED | SymbolFlags::WEAKLY_WANTED);
            let is_listed = (is_wanted && options.reexported.matches(name))
                || (options.exported.is_given && options.exported.names.contains(name));
            if is_listed && symbol.definition != Definition::Lookup {
                symbol.flags |= SymbolFlags::EXPORTED;
            }
        }
        Definition::Place(_) | Definition::Absolute(_) if config.exports(name, symbol.flags) => {
            symbol.flags |= SymbolFlags::EXPORTED;
            if symbol.location().is_some() && (symbol.has(SymbolFlags::WEAK) || config.is_interposable()) {
                symbol.flags |= SymbolFlags::BOUND;
            }
        }
        Definition::Place(_) | Definition::Absolute(_) => {}
    }
}

fn warn_of_hidden_exports(program: &Program, reporter: &Reporter) {
    for name in &program.config.symbols.exported.names {
        let Some(id) = program.names.find(name) else { continue };
        let symbol = &program.symbols[id];
        if symbol.location().is_some() && !symbol.has(SymbolFlags::EXPORTED) {
            let file = program.files[symbol.file].object.id;
            reporter.warn(format_args!("cannot export {}, which {file} hides", program.spell(id)));
        }
    }
}
