//! Where complaints go, and the one list of what cannot be checked.

use std::cell::RefCell;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

/// One fault often shows at thousands of places.
const COMPLAINTS_SHOWN_PER_PART: usize = 12;

/// A kind of link that only some parts apply to. Nothing else escapes a check.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    NoOutput,
    Pipe,
    Lto,
    Stripped,
    FlatBinary,
    Huge,
    Overlap,
    NoPeer,
    NoLldLink,
    OnlyGnuLd,
    PdbAlone,
    NoLd64Lld,
    MachOLto,
    Unmodelled,
}

impl Limit {
    fn reason(self) -> &'static str {
        match self {
            Self::NoOutput => "the command links nothing",
            Self::Pipe => {
                "a pipe cannot be read again, so there is no map and no peer: only the form is checked"
            }
            Self::Lto => "LTO's objects are gone when the link ends: only the other objects are followed",
            Self::Stripped => {
                "the output lacks symbols, sections or debug info: a link that keeps them is checked, and compared with it"
            }
            Self::FlatBinary => {
                "a flat binary has no form: the link is checked as ELF if a flag can ask for that, and the \
                 sections are compared if they lie at the same addresses and name no ELF header"
            }
            Self::Huge => "strip, objcopy and the peers would each write gigabytes",
            Self::Overlap => {
                "strip and objcopy cannot rewrite the overlapping sections that --no-check-sections allows"
            }
            Self::NoPeer => "neither lld nor GNU ld takes these flags, scripts or relocations",
            Self::NoLldLink => "lld-link refuses the link, so the image is held only against its inputs",
            Self::OnlyGnuLd => "lld refuses the link, so the only peer is GNU ld",
            Self::NoLd64Lld => {
                "ld64.lld refuses the link or reads a flag otherwise, so the file is held only against its inputs"
            }
            Self::MachOLto => {
                "LTO's objects are gone when the link ends: only the form of a Mach-O file is checked"
            }
            Self::Unmodelled => {
                "the checker does not read thin archives, `$ld$` names, lists of aliases or old stubs: only the form is checked"
            }
            Self::PdbAlone => "after GC or folding, or without lld's PDB, a PDB is read but not compared",
        }
    }
}

#[derive(Default)]
struct Report {
    file: Option<PathBuf>,
    is_verbose: bool,
    command: String,
    part: &'static str,
    in_part: usize,
    total: usize,
}

thread_local! {
    static REPORT: RefCell<Report> = RefCell::default();
}

pub fn start(file: Option<PathBuf>, is_verbose: bool, command: String) {
    REPORT.set(Report { file, is_verbose, command, part: "link", ..Report::default() });
    // The readers index freely, so a malformed file ends here.
    std::panic::set_hook(Box::new(|panic| {
        REPORT.with_borrow_mut(|report| report.in_part = 0);
        add(format!("cannot go on: {panic}"));
    }));
}

/// Names the part that the next complaints belong to.
pub fn part(name: &'static str) {
    REPORT.with_borrow_mut(|report| {
        report.part = name;
        report.in_part = 0;
    });
}

pub fn add(complaint: String) {
    REPORT.with_borrow_mut(|report| {
        report.in_part += 1;
        report.total += 1;
        if report.in_part > COMPLAINTS_SHOWN_PER_PART {
            return;
        }
        let line = format!("checker: {}: {complaint}\n", report.part);
        let Some(path) = &report.file else {
            eprint!("{line}");
            return;
        };
        let heading = if report.total == 1 { report.command.as_str() } else { "" };
        let file = OpenOptions::new().create(true).append(true).open(path);
        if file.and_then(|mut file| file.write_all(format!("{heading}{line}").as_bytes())).is_err() {
            eprint!("{line}");
            std::process::exit(crate::REJECTED);
        }
    });
}

pub fn note(text: &str) {
    if REPORT.with_borrow(|report| report.is_verbose) {
        eprintln!("checker: note: {text}");
    }
}

pub fn limit(limit: Limit) {
    tally(&format!("dropped: {}", limit.reason()));
}

/// Notes something that is worth counting over a run of the tests.
pub fn tally(text: &str) {
    note(text);
    if let Some(path) = std::env::var_os("HELD_TEST_TALLY") {
        let file = OpenOptions::new().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(format!("{text}\n").as_bytes()))
            .expect("cannot write the tally");
    }
}

pub fn count() -> usize {
    REPORT.with_borrow(|report| report.total)
}

macro_rules! complain {
    ($($text:tt)*) => { $crate::report::add(format!($($text)*)) };
}

macro_rules! require {
    ($condition:expr, $($text:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            complain!($($text)*);
        }
    }};
}
