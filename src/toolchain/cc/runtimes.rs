//! The flags that bring a run-time library with them, reduced to the names under which held.toml
//! lists those libraries.

use std::collections::BTreeSet;

use crate::cli::compiler::Language;

/// Each of these has a library of its own. Every check that is in neither list belongs to `undefined`.
const SANITIZERS: &[&str] = &[
    "address",
    "dataflow",
    "fuzzer",
    "hwaddress",
    "leak",
    "memory",
    "numerical",
    "realtime",
    "safe-stack",
    "scudo",
    "thread",
    "type",
];
const CHECKS_WITHOUT_A_LIBRARY: &[&str] = &[
    "fuzzer-no-link",
    "kcfi",
    "kernel-address",
    "kernel-hwaddress",
    "kernel-memory",
    "pointer-compare",
    "pointer-subtract",
    "shadow-call-stack",
];
/// What Clang links for a coverage sanitizer when no other brings a library. GCC links nothing.
const SANITIZER_COVERAGE: &str = "-fsanitize-coverage=trace-pc";
/// A check without a library can still change a link: Debian's GCC passes `--as-needed` only if no sanitizer is named.
const ANY_CHECK_WITHOUT_A_LIBRARY: &str = "-fsanitize=kernel-address";
const STATIC_SANITIZERS: [(&str, &str); 4] = [
    ("address", "-static-libasan"),
    ("leak", "-static-liblsan"),
    ("thread", "-static-libtsan"),
    ("undefined", "-static-libubsan"),
];

#[derive(Default)]
pub struct Runtimes {
    checks: BTreeSet<String>,
    /// Checks that trap, and so call no library.
    traps: BTreeSet<String>,
    static_sanitizers: Vec<String>,
    shared_sanitizers: bool,
    no_sanitizer_library: bool,
    /// The language whose libraries the sanitizers get, if it is not the link's own.
    pub language: Option<Language>,
    sanitizer_coverage: bool,
    /// Unlike other checks, those of `cfi` trap unless they are told to report.
    cfi_reports: bool,
    coverage: bool,
    profile: bool,
    instrumented_profile: bool,
    /// The flag that chose OpenMP's library.
    openmp: Option<String>,
    /// A flag has asked for a profile that no later flag can take back.
    always_profiles: bool,
    profile_arcs: bool,
    fast_math: bool,
    unsafe_math: bool,
    /// What the last flag about fast or unsafe math said, which is all that Clang heeds.
    last_math: bool,
    /// The last `-O` is `-Ofast`.
    fastest: bool,
    keeps_denormals: bool,
}

impl Runtimes {
    /// Notes `flag` if it bears on a run-time library, and returns whether it does.
    pub fn take(&mut self, flag: &str) -> bool {
        let (name, value) = flag.split_once('=').unwrap_or((flag, "all"));
        let listed = value.split(',').map(String::from);
        let names_cfi = value.split(',').any(|group| group == "all" || group.starts_with("cfi"));
        match name {
            "-fsanitize" => self.checks.extend(listed),
            "-fno-sanitize" => {
                self.checks.retain(|check| !value.split(',').any(|group| covers(group, check)))
            }
            "-fsanitize-trap" | "-fsanitize-undefined-trap-on-error" => {
                if names_cfi {
                    self.cfi_reports = false;
                }
                self.traps.extend(listed);
            }
            "-fno-sanitize-trap" => {
                if names_cfi {
                    self.cfi_reports = true;
                }
                self.traps.clear();
            }
            "-fsanitize-coverage" => self.sanitizer_coverage = true,
            "-fsanitize-link-runtime" => self.no_sanitizer_library = false,
            "-fno-sanitize-link-runtime" => self.no_sanitizer_library = true,
            "-fsanitize-link-c++-runtime" => self.language = Some(Language::Cxx),
            "-fno-sanitize-link-c++-runtime" => self.language = Some(Language::C),
            "-shared-libsan" | "-shared-libasan" => self.shared_sanitizers = true,
            "-static-libsan" => self.shared_sanitizers = false,
            _ if STATIC_SANITIZERS.iter().any(|&(_, known)| known == flag) => {
                self.static_sanitizers.push(flag.into());
            }
            "--coverage" | "-coverage" => self.coverage = true,
            "-fprofile-arcs" => self.profile_arcs = true,
            "-fprofile-generate" | "-fcs-profile-generate" => self.profile = true,
            "-fprofile-instr-generate" => self.instrumented_profile = true,
            "-fno-profile-arcs" => self.profile_arcs = false,
            "-fno-profile-generate" => self.profile = false,
            "-fno-profile-instr-generate" => self.instrumented_profile = false,
            "-fcreate-profile" | "-forder-file-instrumentation" => self.always_profiles = true,
            "-fopenmp" => self.openmp = Some(flag.into()),
            "-fno-openmp" => self.openmp = None,
            "-mno-daz-ftz" => self.keeps_denormals = true,
            // Only Clang has it, so the earlier flags are no longer in dispute.
            "-ffp-model" => {
                self.last_math = value == "fast" || value == "aggressive";
                self.fast_math = false;
                self.unsafe_math = false;
            }
            "-ffast-math" | "-fno-fast-math" => {
                self.fast_math = name == "-ffast-math";
                self.last_math = self.fast_math;
            }
            "-funsafe-math-optimizations" | "-fno-unsafe-math-optimizations" => {
                self.unsafe_math = name == "-funsafe-math-optimizations";
                self.last_math = self.unsafe_math;
            }
            _ if flag.starts_with("-O") => self.fastest = flag == "-Ofast",
            _ => return false,
        }
        true
    }

    /// Two flags after which GCC links `crtfastmath.o` and Clang does not.
    pub fn disputed_flags(&self) -> Option<[&'static str; 2]> {
        if self.fastest || self.last_math {
            None
        } else if self.fast_math {
            Some(["-ffast-math", "-fno-unsafe-math-optimizations"])
        } else if self.unsafe_math {
            Some(["-funsafe-math-optimizations", "-fno-fast-math"])
        } else {
            None
        }
    }

    /// The `when` of each `[[cc.runtime]]` that the link needs.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.sanitizers());
        if self.coverage || self.profile_arcs {
            names.push("--coverage".into());
        }
        if self.profile {
            names.push("-fprofile-generate".into());
        }
        if self.instrumented_profile || self.always_profiles {
            names.push("-fprofile-instr-generate".into());
        }
        if (self.fastest || self.last_math) && !self.keeps_denormals {
            names.push("-ffast-math".into());
        }
        names.extend(self.openmp.clone());
        names
    }

    /// The `when` of each entry that the link takes if there is one, and can do without.
    pub fn optional_names(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        if self.no_sanitizer_library || self.sanitizers().is_some() {
            return names;
        }
        if self.sanitizer_coverage || self.checks.contains("fuzzer-no-link") {
            names.push(SANITIZER_COVERAGE);
        }
        if !self.checks.is_empty() {
            names.push(ANY_CHECK_WITHOUT_A_LIBRARY);
        }
        names
    }

    fn needs_library(&self, check: &str) -> bool {
        if CHECKS_WITHOUT_A_LIBRARY.contains(&check) {
            return false;
        }
        if check.starts_with("cfi") && !self.cfi_reports {
            return false;
        }
        // Only the checks of `undefined` can trap.
        let traps = library_of(check) == "undefined" && self.traps.iter().any(|group| covers(group, check));
        !traps
    }

    /// One name for all the sanitizers, because the library of one may hold another's.
    fn sanitizers(&self) -> Option<String> {
        let mut libraries = BTreeSet::new();
        for check in &self.checks {
            if self.needs_library(check) {
                libraries.insert(library_of(check));
            }
        }
        if libraries.contains("address") {
            libraries.remove("leak");
        }
        if libraries.is_empty() || self.no_sanitizer_library {
            return None;
        }
        let mut words = vec![format!("-fsanitize={}", Vec::from_iter(libraries.iter().copied()).join(","))];
        for (library, flag) in STATIC_SANITIZERS {
            if libraries.contains(library) && self.static_sanitizers.iter().any(|given| given == flag) {
                words.push(flag.into());
            }
        }
        if self.shared_sanitizers {
            words.push("-shared-libsan".into());
        }
        Some(words.join(" "))
    }
}

fn library_of(check: &str) -> &str {
    if SANITIZERS.contains(&check) { check } else { "undefined" }
}

fn covers(group: &str, check: &str) -> bool {
    group == "all" || group == check || group == library_of(check)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(flags: &str) -> Vec<String> {
        let mut runtimes = Runtimes::default();
        assert!(flags.split(' ').all(|flag| runtimes.take(flag)));
        runtimes.names()
    }

    #[test]
    fn spellings_of_one_runtime_share_a_name() {
        assert_eq!(names("-fsanitize=shift -fsanitize=leak,address"), ["-fsanitize=address,undefined"]);
        assert_eq!(
            names("-static-libtsan -static-libasan -fsanitize=address"),
            ["-fsanitize=address -static-libasan"]
        );
        assert_eq!(names("-Ofast -fprofile-arcs"), ["--coverage", "-ffast-math"]);
        assert_eq!(
            names("-Ofast -fno-fast-math --coverage -fno-profile-arcs"),
            ["--coverage", "-ffast-math"]
        );
    }

    #[test]
    fn cfi_needs_a_library_only_to_report() {
        assert!(names("-fsanitize=cfi").is_empty());
        assert_eq!(names("-fsanitize=cfi-icall -fno-sanitize-trap=cfi"), ["-fsanitize=undefined"]);
    }

    #[test]
    fn later_flags_take_a_runtime_back() {
        assert!(names("-fsanitize=address,shift -fno-sanitize=all -Ofast -O2").is_empty());
        assert!(names("-fsanitize=undefined -fsanitize-trap=undefined").is_empty());
        assert_eq!(names("-fsanitize=undefined -fno-sanitize=vptr"), ["-fsanitize=undefined"]);
        assert_eq!(names("-fsanitize=address,null -fsanitize-trap=all"), ["-fsanitize=address"]);
    }
}
