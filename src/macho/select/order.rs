//! Shows a Mach-O program to ordering.

use std::cell::OnceCell;
use std::fmt::Arguments;

use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::base::sys::paths;
use crate::base::text::{BStr, ByteSlice, Text, join};
use crate::input::{Files, InputId};
use crate::macho::model::symbol::Location;
use crate::macho::program::Program;
use crate::macho::symbol_map::{self, SymbolMap};
use crate::passes::graph::{SectionId, SectionSet};
use crate::passes::icf::Survivors;
use crate::passes::order::{self, Call, Match, Orderable};

/// The processors by which a line of an order file may be qualified.
const CPU_NAMES: [&[u8]; 7] = [b"arm", b"arm64", b"arm64e", b"i386", b"ppc", b"ppc64", b"x86_64"];

pub fn order(
    program: &Program,
    live: &SectionSet,
    survivors: &Survivors,
    files: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<SectionId>> {
    let movable =
        Movable { atoms: Atoms { program, live, survivors }, reporter, symbol_map: OnceCell::new() };
    order::order(&movable, &program.config.common, files)
}

#[derive(Clone, Copy)]
struct Atoms<'p, 'a> {
    program: &'p Program<'a>,
    live: &'p SectionSet,
    survivors: &'p Survivors,
}

impl Atoms<'_, '_> {
    fn at(&self, location: Location) -> Option<SectionId> {
        if self.live.contains(location.atom) { Some(self.survivors.of(location.atom)) } else { None }
    }
}

struct Movable<'p, 'a> {
    atoms: Atoms<'p, 'a>,
    reporter: &'p Reporter,
    /// Only a log needs it.
    symbol_map: OnceCell<SymbolMap<'p, 'a>>,
}

/// Takes `CPU:OBJECT:SYMBOL` apart, of which the first two may be missing. Gives `None` if it is for another processor.
fn parse_line<'l>(cpu: &str, mut line: &'l [u8]) -> Option<(Option<&'l [u8]>, Text<'l>)> {
    if let Some((name, rest)) = line.split_once_str(":")
        && CPU_NAMES.contains(&name)
    {
        if name != cpu.as_bytes() {
            return None;
        }
        line = rest.trim_ascii_start();
    }
    // The name of a method of Objective-C has colons too.
    match line.split_once_str(":") {
        Some((object, symbol)) if object.ends_with(b".o") || object.ends_with(b".o)") => {
            Some((Some(object), symbol.trim_ascii_start().into()))
        }
        _ => Some((None, line.into())),
    }
}

fn is_named(id: InputId, name: &[u8]) -> bool {
    match id.member {
        Some(member) => {
            let with_archive = join!(id.file_name(), "(", paths::file_name(member), ")");
            name == member || name == with_archive
        }
        None => id.file_name() == name,
    }
}

impl Orderable for Movable<'_, '_> {
    const ORDER_FILE_FLAG: &'static str = "-order_file";

    fn find(&self, lines: &Set<&BStr>) -> Vec<Match> {
        let atoms = self.atoms;
        let program = atoms.program;
        let mut matches = Vec::new();
        let mut by_symbol = Map::<Text, Vec<_>>::default();
        for (index, line) in lines.iter().enumerate() {
            match parse_line(program.config.cpu.info().name, line) {
                Some((object, symbol)) => by_symbol.entry(symbol).or_default().push((index, object)),
                None => matches.push(Match { name: index, section: None }),
            }
        }
        let found = program.files.par_map(|id, file| {
            let mut found = Vec::new();
            for symbol in
                symbol_map::locals(program, id, file).chain(symbol_map::externals(program, id, file))
            {
                for &(name, object) in by_symbol.get(symbol.name).into_iter().flatten() {
                    if object.is_none_or(|object| is_named(file.object.id, object)) {
                        found.push((symbol.is_external, Match { name, section: atoms.at(symbol.location) }));
                    }
                }
            }
            found
        });
        let mut found = Vec::from_iter(found.into_iter().flatten());
        found.sort_by_key(|&(is_external, _)| is_external);
        matches.extend(found.into_iter().map(|(_, found)| found));
        matches
    }

    fn calls_in_objects(&self) -> Result<Vec<Call>> {
        let atoms = self.atoms;
        let calls = atoms.program.files.par_map(|_, file| {
            let atom_at = |index| atoms.at(atoms.program.location(*file.targets.get(index as usize)?)?);
            order::calls_in_profile(
                file.object.contents("__LLVM", "__cg_profile").unwrap_or_default(),
                atom_at,
            )
        });
        Ok(calls.raw.concat())
    }

    fn may_be_neighbours(&self, caller: SectionId, callee: SectionId) -> bool {
        let program = self.atoms.program;
        program.output_name(program.section_of(caller).name)
            == program.output_name(program.section_of(callee).name)
    }

    fn size(&self, atom: SectionId) -> u64 {
        self.atoms.program.atoms[atom].size.into()
    }

    fn label(&self, atom: SectionId) -> String {
        self.symbol_map.get_or_init(|| SymbolMap::new(self.atoms.program)).whole(atom).to_string()
    }

    fn warn_stale(&self, message: Arguments) {
        self.reporter.warn(message);
    }
}
