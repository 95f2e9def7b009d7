//! Expands response files and `held.toml`, then applies each flag in turn.

use super::flags::{self, Bearing, Flag};
use super::tokens::{Token, tokens};
use super::{Config, Source};
use crate::base::diag::{Error, Result};
use crate::base::text::{self, BString, ByteSlice, Text, join};
use crate::cli::config_file::ConfigFile;
use crate::cli::response::split_response;
use crate::input::{self, Files};
use crate::output::BuildId;

const DEEPEST_NESTING: usize = 64;
/// Files that name each other twice over would otherwise expand without bound.
const MOST_FILES: usize = 100_000;
const MOST_ARGUMENTS: usize = 10_000_000;

pub fn parse(args: &[BString], files: &mut Files) -> Result<Config> {
    let mut expansion =
        Expansion { files, defaults: Vec::new(), open: Vec::new(), files_read: 0, arguments: 0 };
    let mut expanded = Vec::new();
    expansion.expand(args.to_vec(), &mut expanded)?;
    let args = [expansion.defaults, expanded].concat();

    let mut config = Config::default();
    files.forget_rules();
    let mut mistakes = Vec::new();
    for token in tokens(&args) {
        if let Token::Flag(flag, value) = token {
            files.apply_rule(flag.name(), value)?;
        }
        let token = disambiguate(token, files);
        mistakes.extend(apply(&mut config, token).err().map(Error::Usage));
    }
    Error::any(mistakes)?;
    files.check_earlier_reads()?;
    check_conflicts(&config)?;
    config.output.strip_symbols |= config.output.no_section_table;
    config.output.strip_debug |= config.output.no_section_table;
    if config.symbols.default_version && config.dynamic.soname.is_none() {
        // Here alone the output's name bears on its bytes, so a manifest must have it.
        config.arguments.push(join!("--output=", config.output_path()));
    }
    if files.is_hermetic() {
        check_hermetic(&config, files)?;
    }
    Ok(config)
}

struct Expansion<'a> {
    files: &'a mut Files,
    /// From `--config`. They go first, so that the command line overrides them.
    defaults: Vec<Text>,
    open: Vec<Text>,
    files_read: usize,
    arguments: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, args: Vec<BString>, out: &mut Vec<Text>) -> Result<()> {
        self.arguments += args.len();
        if self.arguments > MOST_ARGUMENTS {
            return Err(Error::Usage(format!("more than {MOST_ARGUMENTS} arguments")));
        }
        let args: Vec<Text> = args.into_iter().map(text::leak).collect();
        // The rules come into force first, so that a forbidden response file is never opened.
        for token in tokens(&args) {
            match token {
                Token::Flag(flag, path) if flag.name() == "config" => self.read_config(path)?,
                Token::Flag(flag, value) => self.files.apply_rule(flag.name(), value)?,
                _ => {}
            }
        }
        for arg in args {
            match arg.strip_prefix(b"@") {
                Some(path) => self.read_response(path.into(), out)?,
                None => out.push(arg),
            }
        }
        Ok(())
    }

    fn read_response(&mut self, path: Text, out: &mut Vec<Text>) -> Result<()> {
        let asked_by = self.enter(path)?;
        let bytes = match asked_by {
            Some(parent) => self.files.read(path, parent)?,
            None => self.files.read_command_line(path)?,
        };
        self.expand(split_response(path, input::text(path, bytes)?)?, out)?;
        self.open.pop();
        Ok(())
    }

    fn read_config(&mut self, path: Text) -> Result<()> {
        self.enter(path)?;
        let text = input::utf8(path, self.files.read_rules(path, "--config")?)?;
        let mut defaults = Vec::new();
        self.expand(ConfigFile::parse(path, text)?.link_flags(path), &mut defaults)?;
        self.defaults.extend(defaults);
        self.open.pop();
        Ok(())
    }

    /// Gives the file that names `path`, if the command line does not.
    fn enter(&mut self, path: Text) -> Result<Option<Text>> {
        self.files_read += 1;
        let cause = if self.open.contains(&path) {
            format!("it includes itself: {} -> {path}", bstr::join(" -> ", &self.open).as_bstr())
        } else if self.open.len() >= DEEPEST_NESTING {
            format!("response files are nested more than {DEEPEST_NESTING} deep")
        } else if self.files_read > MOST_FILES {
            format!("more than {MOST_FILES} response files")
        } else {
            let parent = self.open.last().copied();
            self.open.push(path);
            return Ok(parent);
        };
        Err(Error::bad_file(path, cause))
    }
}

/// `-R` has two meanings, and a manifest records the one that held.
fn disambiguate(token: Token, files: &Files) -> Token {
    match token {
        Token::Flag(flag, path) if flag.name() == "R" => {
            let name = if input::is_file(files, path) { "just-symbols" } else { "rpath" };
            Token::Flag(flags::options().find(|flag| flag.name() == name).unwrap_or(flag), path)
        }
        _ => token,
    }
}

fn apply(config: &mut Config, token: Token) -> Result<(), String> {
    match token {
        Token::Flag(flag, value) => {
            flag.apply(config, value).map_err(|cause| format!("{}: {cause}", flag.spell(value)))?;
            config.arguments.extend(bears_on_output(flag, value).then(|| flag.spell(value)));
        }
        Token::Input(path) => {
            config.inputs.add(Source::Path(path));
            config.arguments.push(path.into());
        }
        Token::UnknownKeyword(keyword) => {
            config.warnings.push(format!("unknown keyword, not applied: -z {keyword}"))
        }
        Token::Mistake(message) => return Err(message),
    }
    Ok(())
}

fn bears_on_output(flag: &Flag, value: Text) -> bool {
    // gcc names a new temporary file on every run. The others only make ThinLTO faster.
    let incidental: [&[u8]; 4] = [b"-fresolution=", b"jobs=", b"cache-dir=", b"cache-policy="];
    let is_incidental =
        flag.name() == "plugin-opt" && incidental.iter().any(|start| value.starts_with(start));
    flag.bearing == Bearing::Output && !is_incidental
}

fn check_conflicts(config: &Config) -> Result<()> {
    let (output, is_relocatable) = (&config.output, config.output.relocatable);
    let conflicts = [
        (is_relocatable && output.shared, "-r and -shared"),
        (is_relocatable && output.pie, "-r and -pie"),
        (is_relocatable && config.passes.icf != super::Icf::None, "-r and --icf"),
        (is_relocatable && output.gdb_index, "-r and --gdb-index"),
        (is_relocatable && output.flat_binary, "-r and --oformat=binary"),
        (is_relocatable && output.separate_debug_file.is_some(), "-r and --separate-debug-file"),
        (config.keeps_relocations() && output.no_section_table, "-r or --emit-relocs and -z nosectionheader"),
        (output.emit_relocations && output.flat_binary, "--emit-relocs and --oformat=binary"),
        (output.emit_relocations && output.strip_symbols, "--emit-relocs and --strip-all"),
        (
            config.layout.execute_only && config.layout.no_read_only_segment,
            "--execute-only and --no-rosegment",
        ),
        (
            config.passes.call_graph_file.is_some() && config.passes.symbol_order_file.is_some(),
            "--call-graph-ordering-file and --symbol-ordering-file",
        ),
    ];
    for (flag, names) in [("--auxiliary", &config.dynamic.auxiliaries), ("--filter", &config.dynamic.filters)]
    {
        if !names.is_empty() && !output.shared {
            return Err(Error::Usage(format!("{flag} may not be used without -shared")));
        }
    }
    match conflicts.into_iter().find(|&(is_conflict, _)| is_conflict) {
        Some((_, flags)) => Err(Error::Usage(format!("{flags} cannot be used together"))),
        None => Ok(()),
    }
}

fn check_hermetic(config: &Config, files: &Files) -> Result<()> {
    if config.output.build_id == Some(BuildId::Uuid) {
        return Err(Error::Usage(
            "--hermetic refuses --build-id=uuid, which is random; use --build-id".into(),
        ));
    }
    let dynamic = &config.dynamic;
    let texts = [
        ("the rpath", &dynamic.run_paths[..], "use $ORIGIN"),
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
