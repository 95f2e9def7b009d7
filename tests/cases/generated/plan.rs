//! A random choice among the ways to build one program.

use fastrand::Rng;

use super::pick;
use crate::common::Case;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pie,
    NoPie,
    Static,
    StaticPie,
    /// `main` is in a shared library, and the executable has only the start files.
    Shared,
}

impl Kind {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Pie => "-pie",
            Self::NoPie => "-no-pie",
            Self::Static => "-static",
            Self::StaticPie => "-static-pie",
            Self::Shared => "-shared",
        }
    }

    pub fn is_static(self) -> bool {
        matches!(self, Self::Static | Self::StaticPie)
    }
}

/// How the library's part of the program reaches the link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    Objects,
    Archive,
    ThinArchive,
    Shared,
    Stub,
}

impl Library {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::Stub)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Script {
    None,
    /// What `ld --verbose` prints.
    GnuDefault,
    Insert,
}

#[derive(Debug)]
pub struct Plan {
    pub kind: Kind,
    pub compiler: &'static str,
    pub library: Library,
    pub script: Script,
    /// The compiler's flag for LTO, which most files get.
    pub lto: Option<&'static str>,
    pub has_versions: bool,
    /// How often objects go through `-r`.
    pub partial_links: usize,
    pub linker_flags: Vec<&'static str>,
}

/// Each with its chance, in percent.
const LINKER_FLAGS: &[(u8, &str)] = &[
    (60, "--gc-sections"),
    (60, "--icf=safe"),
    (25, "-z,now"),
    (25, "-z,pack-relative-relocs"),
    (20, "-z,separate-code"),
    (20, "--no-relax"),
    (20, "--symbol-ordering-file=order,--no-warn-symbol-ordering"),
    (15, "--emit-relocs"),
    (15, "--export-dynamic"),
    (15, "--hash-style=sysv"),
    (10, "--no-rosegment"),
    (10, "-z,norelro"),
    (10, "-z,keep-text-section-prefix"),
    (10, "-z,max-page-size=0x200000"),
    (10, "--sort-section=alignment"),
    (10, "--compress-debug-sections=zlib"),
    (10, "--gdb-index"),
];

impl Plan {
    /// Any five seeds in a row have every kind, and any ten have each with both compilers.
    pub fn new(seed: u64, random: &mut Rng) -> Self {
        let kinds = [Kind::Pie, Kind::NoPie, Kind::Static, Kind::StaticPie, Kind::Shared];
        let kind = kinds[seed as usize % kinds.len()];
        let compiler = if seed.is_multiple_of(2) { "gcc" } else { "clang" };
        let mut libraries = vec![Library::Objects, Library::Archive, Library::ThinArchive];
        if !kind.is_static() {
            libraries.extend([Library::Shared, Library::Stub].repeat(2));
        }
        let library = pick(random, &libraries);
        let lto = if compiler == "gcc" { "-flto" } else { pick(random, &["-flto", "-flto=thin"]) };
        let mut linker_flags = Vec::new();
        for &(chance, flag) in LINKER_FLAGS {
            if random.u8(..100) < chance {
                linker_flags.push(flag);
            }
        }
        Self {
            kind,
            compiler,
            library,
            script: pick(random, &[Script::None, Script::None, Script::GnuDefault, Script::Insert]),
            lto: pick(random, &[None, None, Some(lto)]),
            has_versions: random.u8(..3) > 0,
            partial_links: random.usize(..3),
            linker_flags,
        }
    }

    pub fn driver(&self) -> &'static str {
        if self.compiler == "gcc" { "g++" } else { "clang++" }
    }

    /// The flags for one file, which is bound for an output of this `kind`.
    pub fn compiler_flags(&self, t: &Case, kind: Kind, random: &mut Rng) -> String {
        let code = match kind {
            Kind::Shared => "-fPIC",
            Kind::Pie | Kind::StaticPie => pick(random, &["-fPIC", "-fPIE", "-fPIE"]),
            Kind::NoPie | Kind::Static => pick(random, &["-fPIC", "-fPIE", "-fno-pie", "-fno-pie"]),
        };
        let level = pick(random, &["-O0", "-O1", "-O2", "-O2", "-Os"]);
        let mut flags = format!("-w -fexceptions {code} {level}");
        let mut choices = vec![
            (70, "-ffunction-sections -fdata-sections"),
            (50, "-fno-inline"),
            (25, "-g"),
            (20, "-fno-plt"),
            (20, t.pick("-fcf-protection", "-mbranch-protection=standard")),
        ];
        if self.compiler == "gcc" {
            choices.push((30, t.pick("-mtls-dialect=gnu2", "-mtls-dialect=trad")));
        }
        for (chance, flag) in choices {
            if random.u8(..100) < chance {
                flags += &format!(" {flag}");
            }
        }
        flags
    }
}
