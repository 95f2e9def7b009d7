//! `held.toml`: the roots, sysroot and default flags of a link. `docs/driver.md` is its reference.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::compiler::Compiler;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, join};

const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ConfigFile {
    format: Option<u32>,
    sysroot: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow_roots: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<String>,
    pub cc: Option<Compiler>,
}

/// Read first and alone, since a newer format's keys would otherwise be reported as mistakes.
#[derive(Deserialize)]
struct Version {
    format: Option<u32>,
}

impl ConfigFile {
    pub fn parse(path: &BStr, text: &str) -> Result<Self> {
        match from_toml::<Version>(path, text)?.format.unwrap_or(FORMAT) {
            FORMAT => from_toml(path, text),
            other => Err(Error::bad_file(
                path,
                format!("has format {other}, but held {} reads format {FORMAT}", env!("CARGO_PKG_VERSION")),
            )),
        }
    }

    /// The text of the file that lies at the top of a sysroot.
    pub fn for_sysroot(cc: Compiler) -> String {
        let file = Self { format: Some(FORMAT), sysroot: Some(".".into()), cc: Some(cc), ..Self::default() };
        toml::to_string(&file).expect("TOML can hold any string")
    }

    /// The sysroot that the file at `path` names.
    pub fn sysroot(&self, path: &BStr) -> Option<BString> {
        self.sysroot.as_ref().map(|sysroot| beside(path, sysroot))
    }

    /// The linker flags that the file at `path` stands for.
    pub fn link_flags(&self, path: &BStr) -> Vec<BString> {
        let mut flags = Vec::new();
        if let Some(sysroot) = self.sysroot(path) {
            flags.push(join!("--sysroot=", sysroot));
        }
        for root in &self.allow_roots {
            flags.push(join!("--allow-root=", beside(path, root)));
        }
        flags.extend(self.flags.iter().map(|flag| BString::from(flag.as_str())));
        flags
    }
}

fn from_toml<T: DeserializeOwned>(path: &BStr, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| match error.span() {
        Some(span) => {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            Error::bad_line(path, line, error.message())
        }
        None => Error::bad_file(path, error.message()),
    })
}

/// Where `written` leads from the folder of the file at `path`. Only text is joined, because in a
/// sandbox the file is a symlink to somewhere else.
fn beside(path: &BStr, written: &str) -> BString {
    let written = paths::portable(written.as_bytes());
    match paths::folder(paths::portable(path)) {
        Some(folder) if written == "." && !folder.is_empty() => folder.into(),
        Some(folder) if !paths::is_absolute(written) => paths::in_folder(folder, written),
        _ => written.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(path: &str, text: &str) -> Vec<BString> {
        ConfigFile::parse(path.into(), text).unwrap().link_flags(path.into())
    }

    fn error(text: &str) -> String {
        ConfigFile::parse("held.toml".into(), text).unwrap_err().to_string()
    }

    #[test]
    fn paths_start_from_the_files_folder() {
        let text = "sysroot = '.'\r\nallow-roots = ['../lib', '/opt']\r\nflags = ['-z', 'now']\r\n";
        assert_eq!(
            flags("a/b/held.toml", text),
            ["--sysroot=a/b", "--allow-root=a/b/../lib", "--allow-root=/opt", "-z", "now"]
        );
        assert_eq!(flags("held.toml", text)[..2], ["--sysroot=.", "--allow-root=../lib"]);
        assert_eq!(flags("/held.toml", text)[..2], ["--sysroot=/.", "--allow-root=/../lib"]);
        assert!(flags("held.toml", "").is_empty());
    }

    #[test]
    fn mistakes_name_their_line() {
        assert!(error("format = 1\n\nsysrot = 'x'").starts_with("held.toml:3: unknown field `sysrot`"));
        assert!(error("\nflags = '-s'").starts_with("held.toml:2: invalid type"));
    }

    #[test]
    fn a_newer_format_is_named_before_its_keys() {
        assert!(error("novelty = true\nformat = 2").starts_with("held.toml: has format 2, but held"));
    }
}
