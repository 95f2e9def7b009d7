//! What can be wrong with the choice of files and definitions, before anything is known to be live.

use super::{place, thread_locals};
use crate::base::diag::{Error, Result};
use crate::base::glob::Glob;
use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::base::sys;
use crate::base::sys::paths;
use crate::base::text::ByteSlice;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::listing::{decisions, symbols};
use crate::elf::options::{Config, Stack};
use crate::elf::program::Program;
use crate::elf::resolve::{Resolution, split_version};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::inspect::listings;
use crate::passes::extract::depth_first::Extraction;
use crate::passes::graph::FileId;

/// How many of the definitions that lost to another a message shows.
const LOSERS_SHOWN: usize = 3;

pub fn check_resolution(program: &Program, reporter: &Reporter) -> Result<()> {
    let config = program.config;
    let reports = &program.config.reports;
    // These help to find the cause of an error, so they do not wait for success.
    listings::log_extractions(|| decisions::extractions(program.config, &program.files, &program.resolution));
    if config.common.reports.loaded_files || !reports.traced_symbols.is_empty() {
        sys::print(symbols::trace(program.config, &program.files, &program.resolution))?;
    }
    if reports.warn_common {
        warn_of_commons(program, reporter);
    }
    if reports.warn_backrefs {
        warn_of_backward_references(program.config, &program.files, &program.resolution, reporter);
    }
    if config.duties().obeys_directives {
        check_stack(program, reporter)?;
    }
    if !config.symbols.allow_duplicates {
        check_duplicates(program)?;
    }
    check_required(program, reporter)?;
    check_static(program)?;
    check_exports(program)?;
    thread_locals::check_names(program)
}

/// GCC's nested functions run code on the stack. To deny that would crash them, and to grant it would weaken the whole
/// process, so the user has to choose.
fn check_stack(program: &Program, reporter: &Reporter) -> Result<()> {
    let reports = &program.config.reports;
    for id in program.objects().filter(|&id| program.sections.by_file[id].wants_executable_stack) {
        let file = &program.files[id];
        match program.config.layout.stack {
            Stack::Unspecified => {
                return Err(file.error(
                    "requires an executable stack; pass -z execstack, or -z noexecstack if it runs no code there",
                ));
            }
            Stack::AsObjectsAsk if reports.executable_stack_is_error => {
                return Err(file.error("makes the stack executable"));
            }
            Stack::AsObjectsAsk if reports.warn_executable_stack => {
                reporter.warn(file.error("makes the stack executable"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_exports(program: &Program) -> Result<()> {
    if !program.policy.has_cpp_patterns() {
        return Ok(());
    }
    let mut undecided: Vec<SymbolId> = program.symbols.exports.iter().map(|&(id, _)| id).collect();
    undecided.retain(|&id| program.symbols[id].has_any(SymbolFlags::UNDECIDED_EXPORT));
    program.config.common.reports.style.fail_on(&undecided, |&id| {
        program.files[program.file_of(id)].error(format_args!(
            "cannot tell whether an extern \"C++\" pattern matches {}, whose spelling is past the limit of 1 MiB or \
             8192 levels; list this mangled name in the same script",
            program.symbols.name(&program.files, id).escape_ascii()
        ))
    })
}

fn is_defined(program: &Program, name: &[u8]) -> bool {
    program.find(name).is_some_and(|id| !program.symbols[id].has_any(SymbolFlags::UNDEFINED))
}

pub fn check_duplicates(program: &Program) -> Result<()> {
    let mut losers: Map<SymbolId, Vec<SymbolId>> = Map::default();
    for &loser in &program.duplicates {
        losers.entry(program.symbols[loser].definition).or_default().push(loser);
    }
    let mut places = place::Places::new(program);
    program.config.common.reports.style.fail_on(&Vec::from_iter(losers), |(winner, losers)| {
        let mut definitions = vec![places.of_symbol(*winner)];
        for &loser in losers.iter().take(LOSERS_SHOWN) {
            definitions.push(places.of_symbol(loser));
        }
        Error::Duplicate { symbol: program.spell(*winner), definitions }
    })
}

/// Checks the names that `--require-defined` and version scripts insist on.
fn check_required(program: &Program, reporter: &Reporter) -> Result<()> {
    let options = &program.config.symbols;
    let mut errors = Vec::new();
    for name in &options.required {
        if is_defined(program, name.as_bytes()) {
            continue;
        }
        let error = Error::Unlinkable(format!("--require-defined: undefined symbol: {name}"));
        if options.undefined_is_warning {
            reporter.warn(error);
        } else {
            errors.push(error);
        }
    }
    if !options.allow_undefined_version
        && let Some(matcher) = &program.policy.matcher
    {
        let versioned = names_with_versions(program);
        for (name, _) in matcher.exact_globals() {
            if is_defined(program, name) || versioned.contains(name) {
                continue;
            }
            let name = program.config.spell(name);
            errors.push(Error::Unlinkable(format!(
                "a version script names {name}, which is not defined; --undefined-version allows that"
            )));
        }
    }
    Error::any(errors)
}

/// The bare names of the symbols for which an object spells a version.
fn names_with_versions<'a>(program: &Program<'a>) -> Set<&'a [u8]> {
    let mut names = Set::default();
    for id in program.objects() {
        for &index in &program.resolution.names.by_file[id].versioned {
            let (bare, _) = split_version(program.files[id].symbol_name(index as usize));
            names.insert(bare);
        }
    }
    names
}

/// A link that starts as `-static` names no interpreter, so nothing would load a library after `-Bdynamic`.
fn check_static(program: &Program) -> Result<()> {
    let Program { config, files, symbols, .. } = program;
    if !config.inputs.starts_static() || config.kind.is_shared() || config.dynamic.interpreter.is_some() {
        return Ok(());
    }
    for &id in &symbols.externals {
        if symbols[id].has_any(SymbolFlags::SHARED) && symbols[id].has_any(SymbolFlags::REQUIRED) {
            return Err(files[program.file_of(id)].error(format_args!(
                "a shared library that defines {}, but -static leaves the program without a --dynamic-linker to load it",
                program.spell(id)
            )));
        }
    }
    Ok(())
}

fn warn_of_commons(program: &Program, reporter: &Reporter) {
    for id in program.objects() {
        let file = &program.files[id];
        for index in file.globals().filter(|&index| file.symbol_place(index) == SymbolPlace::Common) {
            let winner = program.symbols.of(id)[index].definition;
            let (winning_file, winning_index) = program.symbols.spans.locate(winner);
            if winning_file == id && winning_index == index {
                continue;
            }
            let name = program.spell(winner);
            let other = &program.files[winning_file];
            let input_id = other.input.id;
            let cause = if other.symbol_place(winning_index) == SymbolPlace::Common {
                format!("multiple common symbols {name}: another is in {input_id}")
            } else {
                format!("the common symbol {name} is overridden by {input_id}")
            };
            reporter.warn(file.error(cause));
        }
    }
}

fn warn_of_backward_references(
    config: &Config,
    files: &FileList,
    resolution: &Resolution,
    reporter: &Reporter,
) {
    let excluded: Vec<Glob> =
        config.reports.backrefs_excluded.iter().map(|pattern| Glob::new(paths::portable(pattern))).collect();
    for &Extraction { member, by, name } in &resolution.loaded.extractions {
        let member = &files[member].input;
        let user = &files[by].input;
        let is_excluded = excluded.iter().any(|glob| {
            glob.matches(member.id.path.as_bytes()) || glob.matches(member.id.to_string().as_bytes())
        });
        if by != FileId::INTERNAL && member.last_group < user.state.group && !is_excluded {
            let name = config.spell(resolution.names.spelling(name));
            reporter.warn(format_args!("backward reference: {name} in {} refers to {}", user.id, member.id));
        }
    }
}
