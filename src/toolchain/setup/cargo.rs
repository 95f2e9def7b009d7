//! Sets up cargo, by a script that runs the compiler with held's flag.
//!
//! The script becomes cargo's `linker`. A flag in `rustflags` would not do, since a `RUSTFLAGS` in the environment
//! replaces those in silence.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Table};

use super::cargo_linkers::{self, Host};
use super::trial::{Trial, check_is_by_held, execute};
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode};
use crate::input;
use crate::toolchain::edit;
use crate::toolchain::files::{peek, read};

const CARGO_CONFIG: &str = ".cargo/config.toml";
/// If this is there, cargo does not read the other.
const OLD_CARGO_CONFIG: &str = ".cargo/config";

pub fn set_up(trial: &mut Trial, compiler: &str, tell: fn(&str)) -> Result<String> {
    // cargo runs its linker in the folder of each package.
    let mut compiler = PathBuf::from(compiler);
    if compiler.components().count() > 1 {
        compiler = std::path::absolute(&compiler).map_err(Error::io("find", compiler.shown()))?;
    }
    // From the ending `-gcc`, rustc learns that it may not ask for its own lld.
    let script = trial.write_settings("cargo", "-gcc", Mode::Executable, |flag| {
        format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::join([&*compiler.shown(), flag]))
    })?;
    let tuple = execute("rustc", &["--print".into(), "host-tuple".into()])?;
    let tuple = tuple.trim();
    let variable = format!("CARGO_TARGET_{}_LINKER", tuple.to_uppercase().replace(['-', '.'], "_"));
    if sys::is_set(&variable) {
        return Err(Error::Usage(format!("${variable} would choose another linker; unset it")));
    }

    let path = if sys::is_file(OLD_CARGO_CONFIG) { OLD_CARGO_CONFIG } else { CARGO_CONFIG };
    let old = peek(path.as_ref())?;
    let old = old.as_deref().unwrap_or_default();
    let config = parse(path, old)?;
    let cfg = execute("rustc", &["--print".into(), "cfg".into()])?;
    let cargo = Cargo { trial, host: Host { tuple, cfg: &cfg }, compiler: &compiler };
    cargo.refuse_linker_under_cfg(path, &config)?;
    let warnings = cargo.warnings_for_outer_linkers()?;
    let new = cargo.with_linker(config, &script.real).map_err(|cause| Error::bad_file(path, cause))?;
    let new = edit::in_manner_of(old, &new);

    cargo.build_with(&script.for_trial)?;
    for warning in &warnings {
        tell(warning);
    }
    if new.as_bytes() != old {
        trial.transaction.create_folder(".cargo".as_ref())?;
        trial.transaction.write(path, new.as_bytes(), Mode::Settings)?;
    }
    Ok(format!("cargo now links with it under this folder, as {path} says."))
}

fn parse(path: &str, bytes: &[u8]) -> Result<DocumentMut> {
    input::utf8(path, bytes)?.parse().map_err(|error| Error::bad_file(path, error))
}

struct Cargo<'a> {
    trial: &'a Trial,
    host: Host<'a>,
    /// What the script runs.
    compiler: &'a Path,
}

impl Cargo<'_> {
    fn is_own_script(&self, linker: &str) -> bool {
        linker.starts_with(&format!("{}/cargo-", self.trial.folder))
    }

    /// Whether `linker` would no longer run once the script has taken its place.
    fn is_displaced(&self, linker: &str) -> bool {
        !self.is_own_script(linker) && self.compiler != Path::new(linker)
    }

    fn refuse_linker_under_cfg(&self, path: &str, config: &DocumentMut) -> Result<()> {
        for (key, linker) in self.host.linkers(config) {
            if key != self.host.tuple && self.is_displaced(linker) {
                let cause = format!("it sets the linker to {linker} for {key}; name that compiler with --cc");
                return Err(Error::bad_file(path, cause));
            }
        }
        Ok(())
    }

    /// A linker that is set outside the project only gets a warning.
    fn warnings_for_outer_linkers(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for path in cargo_linkers::outer_configs() {
            let name = path.shown();
            let config = parse(&name, &read(&path)?)?;
            for (_, linker) in self.host.linkers(&config) {
                if self.is_displaced(linker) {
                    warnings.push(format!(
                        "warning: the linker {linker}, which {name} sets, no longer applies here; \
                         to link through it, name it with --cc"
                    ));
                }
            }
        }
        Ok(warnings)
    }

    /// cargo reads the user's settings too, so the trial is for whichever target they name.
    fn build_with(&self, linker: &str) -> Result<()> {
        let trial = self.trial;
        let tuple = self.host.tuple;
        let config = self.with_linker(DocumentMut::new(), linker).expect("it was empty");
        trial.project.write("config.toml", config.as_bytes(), Mode::Data)?;
        let build = trial.in_project("build");
        let mut args: Vec<OsString> = vec!["build".into(), "--offline".into()];
        args.extend(["--config".into(), trial.in_project("config.toml").into()]);
        args.extend(["--manifest-path".into(), trial.in_project("Cargo.toml").into()]);
        args.extend(["--target-dir".into(), (&build).into()]);
        execute("cargo", &args)?;
        for folder in [&build, &build.join(tuple)] {
            let program = folder.join("debug/trial");
            if sys::is_file(&program) {
                return check_is_by_held("cargo", &program);
            }
        }
        Err(Error::Usage(format!(
            "cargo's `build.target` is not {tuple}, the only target that `held setup` sets up"
        )))
    }

    /// The text of `config`, with `linker` set for the host.
    fn with_linker(&self, mut config: DocumentMut, linker: &str) -> Result<String, String> {
        let mut item = config.as_item_mut();
        for key in ["target", self.host.tuple] {
            let mut empty = Table::new();
            empty.set_implicit(true);
            item = item.as_table_like_mut().expect("it was checked").entry(key).or_insert(Item::Table(empty));
            if !item.is_table_like() {
                return Err(format!("`{key}` is not a table"));
            }
        }
        let mut new = toml_edit::Value::from(linker);
        if let Some(old) = item.get("linker") {
            if !old.as_str().is_some_and(|path| self.is_own_script(path)) {
                // The old value prints with the space before it.
                return Err(format!(
                    "it sets the linker to{old}; remove that line, and name the compiler with --cc"
                ));
            }
            // A value's decor holds the comment after it.
            *new.decor_mut() = old.as_value().expect("it is a string").decor().clone();
        }
        item["linker"] = Item::Value(new);
        Ok(config.to_string())
    }
}
