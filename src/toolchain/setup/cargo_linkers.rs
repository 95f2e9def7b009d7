//! The linkers that cargo's settings already name for this machine, and that held's setting would replace.

use std::path::{Path, PathBuf};

use toml_edit::DocumentMut;

use crate::base::sys;

/// The machine, as rustc describes it.
pub struct Host<'a> {
    pub tuple: &'a str,
    /// What `rustc --print cfg` gives.
    pub cfg: &'a str,
}

impl Host<'_> {
    /// Each key under `target` that applies and has a linker, with that linker.
    pub fn linkers<'d>(&self, config: &'d DocumentMut) -> Vec<(&'d str, &'d str)> {
        let mut linkers = Vec::new();
        let Some(targets) = config.get("target").and_then(|item| item.as_table_like()) else {
            return linkers;
        };
        for (key, settings) in targets.iter() {
            if let Some(linker) = settings.get("linker").and_then(|item| item.as_str())
                && self.is_meant_by(key)
            {
                linkers.push((key, linker));
            }
        }
        linkers
    }

    fn is_meant_by(&self, key: &str) -> bool {
        key == self.tuple || (key.starts_with("cfg(") && self.satisfies(&key.replace(' ', "")))
    }

    /// Evaluates a predicate such as `all(unix,not(windows))`, which has no spaces.
    fn satisfies(&self, predicate: &str) -> bool {
        let Some((operator, list)) = predicate.strip_suffix(')').and_then(|call| call.split_once('(')) else {
            return predicate == "true" || self.cfg.lines().any(|line| line == predicate);
        };
        let mut depth = 0;
        let ends_operand = |letter| {
            match letter {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            letter == ',' && depth == 0
        };
        let mut operands = list.split(ends_operand).filter(|operand| !operand.is_empty());
        match operator {
            "any" => operands.any(|operand| self.satisfies(operand)),
            "not" => !operands.any(|operand| self.satisfies(operand)),
            _ => operands.all(|operand| self.satisfies(operand)),
        }
    }
}

/// The settings that cargo reads besides those of the working directory.
pub fn outer_configs() -> Vec<PathBuf> {
    let here = sys::working_directory().unwrap_or_default();
    let mut folders = Vec::from_iter(here.ancestors().map(|folder| folder.join(".cargo")));
    if let Some(home) = sys::cargo_home()
        && !folders.contains(&home)
    {
        folders.push(home);
    }
    folders.iter().skip(1).filter_map(|folder| config_in(folder)).collect()
}

fn config_in(folder: &Path) -> Option<PathBuf> {
    ["config", "config.toml"].iter().map(|name| folder.join(name)).find(|path| sys::is_file(path))
}
