//! What differs between held's two builds, and must not matter.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::analysis::wording;
use crate::base::sys::{self, Launch};

const ZONE_FILES: &str = "/usr/share/zoneinfo";

pub struct Variation {
    /// The name of the build's folder. The two differ in length and in depth.
    pub folder: &'static str,
    pub zone: String,
    /// It is missing on a machine that has no time zones installed.
    pub zone_file: Option<PathBuf>,
    pub locale: String,
    pub umask: u32,
    pub cores: usize,
}

/// The zones are 26 hours apart, so it is never the same day in both.
pub fn choose() -> [Variation; 2] {
    let cores = sys::core_count();
    [
        Variation::new("first", "GMT+12", "C".into(), 0o022, cores),
        Variation::new("second/build", "GMT-14", other_locale(), 0o002, (cores - 1).max(1)),
    ]
}

impl Variation {
    fn new(folder: &'static str, offset: &str, locale: String, umask: u32, cores: usize) -> Self {
        // The C library also takes a bare offset, but Go and Java need the name of a file.
        let name = format!("Etc/{offset}");
        let zone_file = Some(Path::new(ZONE_FILES).join(&name)).filter(|file| sys::is_file(file));
        let zone = if zone_file.is_some() { name } else { offset.into() };
        Self { folder, zone, zone_file, locale, umask, cores }
    }

    /// `LANG` is the weakest way to set a locale, so that a build's own choice wins.
    pub fn variables(&self) -> [(&'static str, &str); 2] {
        [("TZ", &self.zone), ("LANG", &self.locale)]
    }

    pub fn launch<'a>(&'a self, command: &'a [OsString], folder: &'a Path) -> Launch<'a> {
        Launch {
            command,
            folder,
            variables: self.variables().into(),
            is_unset: |name| name.starts_with("LC_") || name == "LANGUAGE",
            umask: self.umask,
            cores: self.cores,
            keeps_messages: false,
        }
    }

    pub fn describe(&self) -> String {
        let Self { zone, locale, umask, cores, .. } = self;
        format!("TZ={zone}, LANG={locale}, umask {umask:03o}, {}", wording::count(cores, "core"))
    }
}

/// The installed locale that is least like C: one with another language, or else at least another order and encoding.
fn other_locale() -> String {
    let installed = sys::ask("locale", &["-a"]).map(|answer| answer.stdout).unwrap_or_default();
    let in_utf8 = installed.lines().filter(|name| name.to_lowercase().replace('-', "").ends_with(".utf8"));
    let least_like_c = in_utf8.min_by_key(|name| (name.starts_with("C."), name.starts_with("en_")));
    least_like_c.unwrap_or("C.UTF-8").into()
}
