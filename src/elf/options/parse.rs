//! Applies each flag in turn, and checks the result as a whole.

use super::flags::FLAGS;
use super::{Config, KindFlags};
use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{Text, join};
use crate::cli::OutputKind;
use crate::cli::apply::{Word, apply_all};
use crate::cli::argument::Argument;
use crate::cli::value::Icf;
use crate::input::Files;

pub fn parse<'a>(args: &[Text<'a>], files: &mut Files<'a>) -> Result<Config<'a>> {
    let mut config = Config::default();
    let words = FLAGS.tokens(args).map(Word::from).collect();
    Error::any(apply_all(&mut config, words, files)?)?;
    files.check_earlier_reads()?;
    config.kind = output_kind(&config)?;
    check_prerequisites(&config)?;
    check_conflicts(&config)?;
    if config.output.separate_debug_file.is_some() {
        // The output loses its symbols and debug info anyway, and the debug file is there to keep them.
        config.output.strip_symbols = false;
        config.output.strip_debug = false;
    }
    if config.output.no_section_table {
        config.output.strip_symbols = true;
        config.output.strip_debug = true;
    }
    if config.symbols.default_version && config.dynamic.soname.is_none() {
        // Here alone the output's name bears on its bytes, so a manifest must have it.
        config.common.arguments.push(Argument::plain(join!("--output=", config.output_path())));
    }
    if files.is_hermetic() {
        check_hermetic(&config, files)?;
    }
    Ok(config)
}

fn output_kind(config: &Config) -> Result<OutputKind> {
    let KindFlags { shared, pie, relocatable } = config.kind_flags;
    if relocatable && (shared || pie) {
        let other = if shared { "-shared" } else { "-pie" };
        return Err(Error::Usage(format!("-r and {other} cannot be used together")));
    }
    Ok(if relocatable {
        OutputKind::Relocatable
    } else if shared {
        OutputKind::Shared
    } else if pie && config.dynamic.no_interpreter {
        OutputKind::StaticPie
    } else if pie {
        OutputKind::Pie
    } else if config.inputs.starts_static() && config.dynamic.interpreter.is_none() {
        OutputKind::Static
    } else {
        OutputKind::NoPie
    })
}

/// Refuses the flags that mean nothing without another.
fn check_prerequisites(config: &Config) -> Result<()> {
    let needs_shared = [("--auxiliary", &config.dynamic.auxiliaries), ("--filter", &config.dynamic.filters)];
    for (flag, names) in needs_shared {
        if !names.is_empty() && !config.kind.is_shared() {
            return Err(Error::Usage(format!("{flag} may not be used without -shared")));
        }
    }
    if let Some(path) = config.output.separate_debug_file
        && (path == "-" || (path.is_empty() && config.output_path() == paths::STANDARD_OUTPUT))
    {
        return Err(Error::Usage(
            "--separate-debug-file needs the name of a file, for the output records it".into(),
        ));
    }
    if config.reports.interface_library.is_some() && !config.kind.is_shared() {
        return Err(Error::Usage("--interface-library needs -shared".into()));
    }
    Ok(())
}

fn check_conflicts(config: &Config) -> Result<()> {
    let output = &config.output;
    let is_relocatable = config.kind.is_relocatable();
    let has_debug_file = output.separate_debug_file.is_some();
    let conflicts = [
        (is_relocatable && config.common.passes.icf() != Icf::None, "-r and --icf"),
        (is_relocatable && config.layout.is_stable, "-r and --stable-layout"),
        (is_relocatable && output.gdb_index, "-r and --gdb-index"),
        (config.duties().keeps_relocations && output.debug_names, "-r or --emit-relocs and --debug-names"),
        (is_relocatable && output.flat_binary, "-r and --oformat=binary"),
        (is_relocatable && has_debug_file, "-r and --separate-debug-file"),
        (output.no_section_table && has_debug_file, "-z nosectionheader and --separate-debug-file"),
        (
            config.duties().keeps_relocations && output.no_section_table,
            "-r or --emit-relocs and -z nosectionheader",
        ),
        (output.emit_relocations && output.flat_binary, "--emit-relocs and --oformat=binary"),
        (output.emit_relocations && output.strip_symbols, "--emit-relocs and --strip-all"),
        (
            config.layout.execute_only && config.layout.no_read_only_segment,
            "--execute-only and --no-rosegment",
        ),
        (
            config.common.passes.call_graph_file.is_some() && config.common.passes.order_file.is_some(),
            "--call-graph-ordering-file and --symbol-ordering-file",
        ),
    ];
    for (is_conflict, flags) in conflicts {
        if is_conflict {
            return Err(Error::Usage(format!("{flags} cannot be used together")));
        }
    }
    Ok(())
}

fn check_hermetic(config: &Config, files: &Files) -> Result<()> {
    if let Some(style) = &config.output.build_id {
        style.check_hermetic()?;
    }
    let dynamic = &config.dynamic;
    let run_paths = if dynamic.allow_absolute_run_paths { &[] } else { &dynamic.run_paths[..] };
    let texts = [
        ("the rpath", run_paths, "use $ORIGIN"),
        ("the soname", dynamic.soname.as_slice(), "give only the file's name"),
        (
            "the interpreter",
            dynamic.interpreter.as_slice(),
            "give its path on the machine that runs the program",
        ),
        ("--filter", &dynamic.filters, "give only the file's name"),
        ("--auxiliary", &dynamic.auxiliaries, "give only the file's name"),
        ("--audit", &dynamic.audit, "use $ORIGIN"),
        ("--depaudit", &dynamic.dependency_audit, "use $ORIGIN"),
    ];
    for (what, paths, cure) in texts {
        for path in paths {
            files.check_portable(what, path, cure)?;
        }
    }
    Ok(())
}
