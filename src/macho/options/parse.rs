//! Turns arguments into a [`Config`], and refuses those that contradict each other.

use super::config::{Config, FileType, InputMode};
use super::flags::FLAGS;
use super::patterns;
use crate::base::diag::{Error, Result};
use crate::base::text::{ByteSlice, Text, join};
use crate::cli::apply::apply_all;
use crate::cli::argument::Argument;
use crate::cli::darwin::FLAVOR;
use crate::cli::value::Purpose;
use crate::input::Files;
use crate::macho::model::version::Version;

pub fn parse<'a>(arguments: &[Text<'a>], files: &mut Files<'a>) -> Result<Config<'a>> {
    let mut config = Config::default();
    config.common.arguments.extend(FLAVOR.map(|word| Argument::plain(word.into())));
    // An order file for ld64 often names symbols of other builds, and ld64 says nothing of those.
    config.common.reports.quiet_ordering = true;
    let words = FLAGS.words(arguments, files.arena);
    let mistakes = apply_all(&mut config, words, files)?;
    match config.common.purpose {
        Purpose::Help | Purpose::Version => return Ok(config),
        Purpose::VersionAndLink if config.inputs.list.is_empty() => return Ok(config),
        _ => Error::any(mistakes)?,
    }
    files.check_earlier_reads()?;
    check_conflicts(&config)?;
    settle(&mut config);
    if !config.dyld.allow_absolute_run_paths {
        check_paths_for_dyld(&config, files)?;
    }
    read_lists(&mut config, files)?;
    Ok(config)
}

fn check_paths_for_dyld(config: &Config, files: &Files) -> Result<()> {
    for run_path in &config.dyld.run_paths {
        files.check_portable("-rpath", run_path, "start it with @loader_path")?;
    }
    for (_, paths) in config.dyld.variables.iter().filter_map(|assignment| assignment.split_once_str("=")) {
        files.check_portable("-dyld_env", paths.into(), "start it with @executable_path")?;
    }
    if let Some(name) = config.dyld.install_name {
        files.check_portable(
            "the install name",
            name,
            "pass -install_name, with a name that starts with @rpath",
        )?;
    }
    Ok(())
}

fn check_conflicts(config: &Config) -> Result<()> {
    let Config { symbols, dyld, debug, layout, .. } = config;
    let is_dylib = config.file_type == FileType::Dylib;
    let has_bundle_loader =
        config.inputs.list.iter().any(|(_, mode)| mode.contains(InputMode::BUNDLE_LOADER));
    let has_version = dyld.current_version.max(dyld.compatibility_version) != Version::default();
    let page_size = config.cpu.info().page_size;
    let conflicts = [
        (config.inputs.list.is_empty(), "no input files"),
        (!config.has_cpu, "-arch is missing: pass -arch arm64 or -arch x86_64"),
        (
            config.minimum_os == Version::default(),
            "-platform_version is missing: pass -platform_version macos MINIMUM SDK",
        ),
        (has_bundle_loader && config.file_type != FileType::Bundle, "-bundle_loader needs -bundle"),
        (has_version && !is_dylib, "-current_version and -compatibility_version need -dylib"),
        (symbols.initializer.is_some() && config.is_executable(), "-init is not for a program"),
        (
            layout.segment_alignment.is_some_and(|size| size != page_size),
            "-segalign must be the page size: 4000 for arm64, 1000 for x86_64",
        ),
        (!dyld.variables.is_empty() && !config.is_executable(), "-dyld_env is only for a program"),
        (dyld.stack_size != 0 && !config.is_executable(), "-stack_size is only for a program"),
        (!dyld.stack_size.is_multiple_of(page_size), "-stack_size must be a multiple of the page size"),
        (layout.page_zero_size.is_some() && !config.is_executable(), "-pagezero_size is only for a program"),
        (
            layout.base.is_some_and(|base| !base.is_multiple_of(page_size)),
            "-image_base must be a multiple of the page size",
        ),
        (
            dyld.fixup_chains == Some(true) && !config.is_position_independent(),
            "-fixup_chains and -no_pie cannot be used together",
        ),
        (
            symbols.exported.is_given && symbols.unexported.is_given,
            "lists of exported and of unexported symbols cannot be used together",
        ),
        (
            debug.kept_locals.is_given && debug.stripped_locals.is_given,
            "-non_global_symbols_strip_list and -non_global_symbols_no_strip_list cannot be used together",
        ),
        (
            config.common.passes.order_file.is_some() && config.common.passes.call_graph_file.is_some(),
            "an order file and a call graph cannot be used together",
        ),
    ];
    for (is_conflict, cause) in conflicts {
        if is_conflict {
            return Err(Error::Usage(cause.into()));
        }
    }
    Ok(())
}

/// Fills in the defaults that depend on other flags.
fn settle(config: &mut Config) {
    if config.file_type != FileType::Dylib {
        config.dyld.install_name = None;
    } else if config.dyld.install_name.is_none() {
        // The output's path now bears on its bytes, so a manifest has to record it.
        let name = config.dyld.final_output.unwrap_or(config.output_path());
        config.dyld.install_name = Some(name);
        config.common.arguments.push(Argument::plain(join!("-install_name=", name)));
    }
    config.inputs.roots.extend(config.common.sysroot);
    if config.inputs.roots.last().is_some_and(|&root| root == "/") {
        config.inputs.roots.clear();
    }
}

fn read_lists<'a>(config: &mut Config<'a>, files: &mut Files<'a>) -> Result<()> {
    let Config { symbols, debug, .. } = config;
    symbols.exported.read_files(files, "-exported_symbols_list")?;
    symbols.exported.respell_classes(files.arena);
    symbols.unexported.read_files(files, "-unexported_symbols_list")?;
    symbols.reexported.read_files(files, "-reexported_symbols_list")?;
    debug.stripped_locals.read_files(files, "-non_global_symbols_strip_list")?;
    debug.kept_locals.read_files(files, "-non_global_symbols_no_strip_list")?;
    for &path in &symbols.alias_lists {
        for (number, line) in patterns::lines(files.read_text(path, "-alias_list")?) {
            let [symbol, alias] = Vec::from_iter(line.fields_with(char::is_whitespace))[..] else {
                return Err(Error::bad_line(path, number, "expected a symbol and its alias"));
            };
            symbols.aliases.insert(alias.into(), symbol.into());
        }
    }
    Ok(())
}
