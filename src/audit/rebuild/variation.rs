//! What differs between held's two builds, and must not matter.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::git;
use crate::analysis::wording;
use crate::base::sys::{self, ClockShift};

const ZONE_FILES: &str = "/usr/share/zoneinfo";

/// This changes every part of a date and a time: the quarter and the day of the week too. A test is spared, since
/// nothing that it writes is compared, and many compare the clock with a file's time.
pub const CLOCK_SHIFT: ClockShift =
    ClockShift { seconds: ((493 * 24 + 13) * 60 + 29) * 60 + 23, sparing_variable: "TEST_SRCDIR" };

pub struct Variation {
    /// The name of the build's folder. The two differ in length and in depth.
    pub folder: &'static str,
    /// What the name of the project's folder gets added.
    pub name_suffix: &'static str,
    /// In seconds. No source may lie in the future of a clock that is set back.
    pub age_of_sources: i64,
    pub fills_backwards: bool,
    pub zone: String,
    /// It is missing on a machine that has no time zones installed.
    pub zone_file: Option<PathBuf>,
    pub locale: String,
    pub umask: u32,
    pub cores: usize,
    pub has_other_jobs: bool,
}

/// The zones are 26 hours apart, so it is never the same day in both, even by the real clock.
pub fn choose() -> [Variation; 2] {
    let cores = sys::core_count();
    let [(west, west_file), (east, east_file)] = ["GMT+12", "GMT-14"].map(zone);
    let first = Variation {
        folder: "first",
        name_suffix: "",
        age_of_sources: 0,
        fills_backwards: false,
        zone: west,
        zone_file: west_file,
        locale: "C".into(),
        umask: 0o022,
        cores,
        has_other_jobs: false,
    };
    let second = Variation {
        folder: "second/build",
        name_suffix: "-again",
        age_of_sources: CLOCK_SHIFT.seconds,
        fills_backwards: true,
        zone: east,
        zone_file: east_file,
        locale: other_locale(),
        umask: 0o002,
        cores: (cores - 1).max(1),
        has_other_jobs: true,
    };
    [first, second]
}

/// The C library also takes a bare offset, but Go and Java need the name of a file.
fn zone(offset: &str) -> (String, Option<PathBuf>) {
    let name = format!("Etc/{offset}");
    let file = Path::new(ZONE_FILES).join(&name);
    if sys::is_file(&file) { (name, Some(file)) } else { (offset.into(), None) }
}

impl Variation {
    /// `LANG` is the weakest way to set a locale, so that a build's own choice wins.
    pub fn variables(&self) -> [(&'static str, &str); 2] {
        [("TZ", &self.zone), ("LANG", &self.locale)]
    }

    pub fn environment(
        &self,
        inherited: impl Iterator<Item = (OsString, OsString)>,
    ) -> Vec<(OsString, OsString)> {
        let overrides_lang =
            |name: &OsString| name.as_encoded_bytes().starts_with(b"LC_") || name == "LANGUAGE";
        let mut variables = Vec::from_iter(inherited.filter(|(name, _)| !overrides_lang(name)));
        variables.retain(|(name, _)| !git::VARIABLES.iter().any(|of_git| name == of_git));
        variables.extend(self.variables().map(|(name, value)| (name.into(), value.into())));
        variables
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
