//! Exports that start with `$ld$` speak to the linker. With them, one SDK says how a dylib looked on older systems.
//!
//! | Export | For the versions that it names |
//! |---|---|
//! | `$ld$hide$osVERSION$NAME` | the dylib lacks `NAME` |
//! | `$ld$add$osVERSION$NAME` | it has `NAME` |
//! | `$ld$install_name$osVERSION$PATH` | it lies at `PATH` |
//! | `$ld$previous$PATH$COMPATIBILITY$PLATFORM$FIRST$END$NAME$` | `NAME` is in the dylib at `PATH`; without a name, all are |

use object::macho::PLATFORM_MACOS;

use super::dylib::Dylib;
use crate::base::par::Set;
use crate::base::text::{ByteSlice, Text};
use crate::macho::file::{Export, Interface};
use crate::macho::model::symbol::SymbolFlags;
use crate::macho::model::version::Version;
use crate::macho::options::InputMode;

const PREFIX: &[u8] = b"$ld$";

/// What an umbrella hides stays hidden in the dylibs that it re-exports.
#[derive(Default)]
pub struct Directives<'a> {
    hidden: Set<Text<'a>>,
    added: Vec<Export<'a>>,
}

impl<'a> Directives<'a> {
    /// Gives the dylib as it is on `system`, and the exports that other dylibs have there.
    pub fn apply(
        &mut self,
        system: Version,
        interface: &Interface<'a>,
        path: Text<'a>,
    ) -> (Dylib<'a>, Vec<(Dylib<'a>, Export<'a>)>) {
        let mut dylib = Dylib {
            install_name: interface.install_name,
            current_version: interface.current_version,
            compatibility_version: interface.compatibility_version,
            path,
            mode: InputMode::AUTOMATIC,
            is_dead_strippable: interface.is_dead_strippable,
            predecessor_of: None,
        };
        let mut moved = Vec::new();
        let plain = |name| Export { name, flags: SymbolFlags::empty() };
        for export in &interface.exports {
            let Some((action, rest)) =
                export.name.strip_prefix(PREFIX).and_then(|rest| rest.split_once_str("$"))
            else {
                continue;
            };
            match action {
                b"hide" => self.hidden.extend(subject(system, rest)),
                b"add" => self.added.extend(subject(system, rest).map(plain)),
                b"install_name" => dylib.install_name = subject(system, rest).unwrap_or(dylib.install_name),
                b"previous" => match previous(system, rest, dylib) {
                    Some((old, name)) if name.is_empty() => {
                        dylib = Dylib { current_version: dylib.current_version, ..old }
                    }
                    Some((old, name)) => moved.push((old, plain(name))),
                    None => {}
                },
                _ => {}
            }
        }
        (dylib, moved)
    }

    /// What is left of the exports of the dylib that [`Self::apply`] has just seen.
    pub fn visible(&mut self, exports: &[Export<'a>]) -> Vec<Export<'a>> {
        let is_visible =
            |export: &&Export| !export.name.starts_with(PREFIX) && !self.hidden.contains(export.name);
        let mut visible = Vec::from_iter(exports.iter().filter(is_visible).copied());
        visible.append(&mut self.added);
        visible
    }
}

/// What follows `osVERSION$`, if that is the version of `system`. Without a version it is for all.
fn subject(system: Version, text: &[u8]) -> Option<Text<'_>> {
    let Some(rest) = text.strip_prefix(b"os") else { return Some(text.into()) };
    let (version, subject) = rest.split_once_str("$")?;
    if Version::parse(version) == Ok(system) { Some(subject.into()) } else { None }
}

fn previous<'a>(system: Version, text: &'a [u8], dylib: Dylib<'a>) -> Option<(Dylib<'a>, Text<'a>)> {
    let [path, compatibility, platform, first, end, name] = Vec::from_iter(text.splitn_str(6, "$"))[..]
    else {
        return None;
    };
    let versions = Version::parse(first).ok()?..Version::parse(end).ok()?;
    if platform != PLATFORM_MACOS.to_string().as_bytes() || !versions.contains(&system) {
        return None;
    }
    let mut old = Dylib { install_name: path.into(), ..dylib };
    if !compatibility.is_empty() {
        old.compatibility_version = Version::parse(compatibility).ok()?;
        old.current_version = old.compatibility_version;
    }
    Some((old, name.strip_suffix(b"$").unwrap_or(name).into()))
}
