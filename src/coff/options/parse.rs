//! Applies each flag in turn, and fills in the defaults that depend on others.

use object::pe;

use super::config::{Coff, Config, Flavor, ManifestPlace, SymbolOptions};
use super::{gnu_flags, lib_flags, link_flags, sdk};
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::sys::paths::{self, as_path, of_path};
use crate::base::text::{BString, ByteSlice, Text, join};
use crate::cli::apply::{Word, apply_all};
use crate::cli::argument::Argument;
use crate::cli::flag::Token;
use crate::cli::value::{Icf, Purpose};
use crate::cli::{self, gnu, microsoft};
use crate::input::{self, Files};

pub const MINGW_FLAGS: gnu::Table<Coff> = gnu::Table { topics: gnu_flags::TOPICS, keywords: &[] };

pub const MSVC_FLAGS: microsoft::Table<Coff> = microsoft::Table {
    topics: link_flags::TOPICS,
    own: gnu::Table { topics: &[("MinGW and link.exe", gnu_flags::WINDOWS)], keywords: &[] },
};

pub const LIB_FLAGS: microsoft::Table<Coff> = microsoft::Table { topics: lib_flags::TOPICS, ..MSVC_FLAGS };

pub fn help(flavor: Flavor) -> String {
    match flavor {
        // libtool builds DLLs only if it finds the word `auto-import`, which is among the flags.
        Flavor::MinGw => {
            format!("Usage: held -m i386pep [options] file...\n{}", cli::flag::help(&MINGW_FLAGS.manual()))
        }
        Flavor::Msvc => format!(
            "Usage: held -flavor link [options] file...\n\nFlags start with / or -, in any letter case.\n{}{}",
            cli::flag::help(&MSVC_FLAGS.manual()),
            cli::flag::help(&MSVC_FLAGS.manual_of_own()),
        ),
    }
}

pub fn librarian_help() -> String {
    format!("Usage: held -flavor link /lib [options] file...\n{}", cli::flag::help(&LIB_FLAGS.manual()))
}

/// `args` are those after `/lib`.
pub fn parse_for_librarian<'a>(args: &[Text<'a>], files: &mut Files<'a>) -> Result<Config<'a>> {
    let mut config = defaults(Flavor::Msvc);
    config.common.arguments.push(Argument::plain("/lib".into()));
    apply(&mut config, microsoft_words(&LIB_FLAGS, args, files), files)?;
    let first = config.inputs.def_files.first().copied().or(config.inputs.list.first().map(|spec| spec.name));
    if let (None, Some(first)) = (config.common.output_path, first) {
        let name = as_path(paths::file_name(first)).with_extension("lib");
        config.common.output_path = Some(files.arena.text(of_path(&name).to_vec()));
    }
    if config.common.purpose == Purpose::Link && config.common.output_path.is_none() {
        return Err(Error::Usage("no input files".into()));
    }
    if config.librarian.makes_import_library {
        // The DLL may be named after the output, so a manifest must have that name.
        config
            .common
            .arguments
            .push(Argument::plain(join!("--output=", paths::file_name(config.output_path()))));
    }
    Ok(config)
}

/// `-Xlink` stands for the flag that it passes, so that the flag's paths are spelled and recorded as any other's.
fn mingw_word<'a>(token: Token<'a, Coff>, files: &Files<'a>) -> Word<'a, Coff> {
    if let Token::Flag(flag, passed) = token
        && flag.name() == "Xlink"
        && let Some(token) = microsoft::find(link_flags::TOPICS.iter().flat_map(|&(_, flags)| flags), passed)
    {
        return Word { token, as_written: Some(files.arena.text(gnu::spell(flag, passed))) };
    }
    token.into()
}

fn microsoft_words<'a>(
    table: &microsoft::Table<Coff>,
    args: &[Text<'a>],
    files: &Files,
) -> Vec<Word<'a, Coff>> {
    let mut words = Vec::new();
    for &arg in args {
        let mut token = table.token(arg);
        if matches!(token, Token::Input(_)) && looks_like_a_flag(arg) && !input::is_file(files, arg) {
            token = Token::Mistake(table.unknown(arg));
        }
        words.push(Word { token, as_written: Some(arg) });
    }
    words
}

fn apply<'a>(config: &mut Config<'a>, mut words: Vec<Word<'a, Coff>>, files: &mut Files<'a>) -> Result<()> {
    // A build passes an empty argument where a variable is not set.
    words.retain(|word| !matches!(word.token, Token::Input(path) if path.is_empty()));
    let mistakes = apply_all(config, words, files)?;
    // Meson asks for the version along with the flags of a compiler.
    if config.common.purpose != Purpose::Version {
        Error::any(mistakes)?;
    }
    files.check_earlier_reads()
}

pub fn parse<'a>(flavor: Flavor, args: &[Text<'a>], files: &mut Files<'a>) -> Result<Config<'a>> {
    let mut config = defaults(flavor);
    let words = match flavor {
        Flavor::MinGw => MINGW_FLAGS.tokens(args).map(|token| mingw_word(token, files)).collect(),
        Flavor::Msvc => microsoft_words(&MSVC_FLAGS, args, files),
    };
    apply(&mut config, words, files)?;
    if config.common.purpose == Purpose::Link && config.inputs.list.is_empty() {
        return Err(Error::Usage("no input files".into()));
    }
    check_conflicts(&config)?;
    settle(&mut config, files);
    for folder in sdk::library_folders(&config.sdk, config.machine, files) {
        config.inputs.folders.push(files.arena.text(folder));
    }
    if let Some(style) = &config.debug.build_id
        && files.is_hermetic()
    {
        style.check_hermetic()?;
    }
    if let Some(path) = config.debug.pdb_alternate_path {
        files.check_portable("/pdbaltpath", path, "use %_PDB%")?;
    }
    if let Some(folder) = config.debug.pdb.source_folder {
        files.check_portable("/pdbsourcepath", folder, "give a folder that is the same on every machine")?;
    }
    Ok(config)
}

fn defaults<'a>(flavor: Flavor) -> Config<'a> {
    let mut config = Config { flavor, ..Config::default() };
    if flavor == Flavor::Msvc {
        config.common.arguments.extend(microsoft::FLAVOR.map(|word| Argument::plain(word.into())));
        return config;
    }
    config.common.passes.gc = Some(false);
    config.common.passes.icf = Some(Icf::None);
    config.symbols.auto_import = true;
    config.symbols.pseudo_relocations = true;
    config.debug.keeps_dwarf = true;
    config.debug.has_symbol_table = true;
    // GNU ld's size, on which programs for MinGW may count.
    config.image.stack.reserve = 2 << 20;
    config
}

/// A path can start with `/` too, but then has another `/` or a `.` before any colon.
fn looks_like_a_flag(arg: Text) -> bool {
    let Some(rest) = arg.strip_prefix(b"/") else { return false };
    !rest.iter().take_while(|&&byte| byte != b':').any(|byte| b"/.".contains(byte))
}

fn check_conflicts(config: &Config) -> Result<()> {
    let Config { image, manifest, symbols, .. } = config;
    let passes = &config.common.passes;
    let conflicts = [
        (symbols.no_entry && !image.is_dll, "only a DLL can have no entry point"),
        (
            passes.order_file.is_some() && passes.call_graph_file.is_some(),
            "an order file and a call graph cannot be used together",
        ),
        (
            !manifest.inputs.is_empty() && manifest.place != Some(ManifestPlace::Embedded),
            "/manifestinput needs /manifest:embed",
        ),
        (image.file_alignment > 1 << 16, "the file alignment may be at most 64 KiB"),
    ];
    for (is_conflict, cause) in conflicts {
        if is_conflict {
            return Err(Error::Usage(cause.into()));
        }
    }
    Ok(())
}

/// Fills in the defaults that depend on other flags.
fn settle<'a>(config: &mut Config<'a>, files: &Files<'a>) {
    let passes = &mut config.common.passes;
    let collects = *passes.gc.get_or_insert(config.is_for_profiler || !config.debug.is_debug_build);
    passes.icf.get_or_insert(if collects && !config.is_for_profiler { Icf::All } else { Icf::None });
    // As in lld, a PDB takes the place of MinGW's symbol table.
    if config.is_mingw() && config.debug.has_pdb {
        config.debug.has_symbol_table = false;
    }
    wrap_assignments(&mut config.symbols, files);
    let image = &mut config.image;
    image.file_alignment = image.file_alignment.min(image.section_alignment);
    if image.is_fixed {
        image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE, false);
    }
    if config.common.output_path.is_none()
        && let Some(name) = early_output_name(config)
    {
        config.common.output_path = Some(files.arena.text(name));
    }
    // The image holds its own name, or its PDB's, so a manifest must have it.
    if (config.image.is_dll || config.debug.has_pdb)
        && let Some(path) = config.common.output_path
    {
        config.common.arguments.push(Argument::plain(join!("--output=", paths::file_name(path))));
    }
}

/// The output's default name, as far as the flags alone decide it.
fn early_output_name(config: &Config) -> Option<BString> {
    match config.flavor {
        Flavor::MinGw if config.image.is_dll => Some("a.dll".into()),
        Flavor::MinGw => Some("a.exe".into()),
        // A `.def` file may name the output, once it is read.
        Flavor::Msvc if !config.inputs.def_files.is_empty() => None,
        Flavor::Msvc => default_output_name(config),
    }
}

/// `--wrap` also applies to what an assignment reads, as in `--defsym=__wrap_open=__real_open`.
fn wrap_assignments<'a>(symbols: &mut SymbolOptions<'a>, files: &Files<'a>) {
    let wrapped = Set::from_iter(symbols.wrapped.iter().map(|name| name.as_bytes()));
    for base in symbols.assignments.values_mut().filter_map(|value| value.base.as_mut()) {
        if wrapped.contains(base.as_bytes()) {
            *base = files.arena.text(join!("__wrap_", base));
        } else if let Some(real) = base.strip_prefix(b"__real_").filter(|real| wrapped.contains(real)) {
            *base = real.into();
        }
    }
}

/// link.exe names the output after its first input.
pub fn default_output_name(config: &Config) -> Option<BString> {
    let first = as_path(paths::file_name(config.inputs.list.first()?.name));
    Some(of_path(&first.with_extension(if config.image.is_dll { "dll" } else { "exe" })).into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_flag_parses_back_from_its_spelling() {
        super::MINGW_FLAGS.assert_each_flag_is_found();
    }
}
