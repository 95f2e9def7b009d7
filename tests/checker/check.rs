//! Decides which parts apply to a link, and runs them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use object::elf::*;

use crate::arguments::Arguments;
use crate::bytes::{Bytes, read};
use crate::elf::Elf;
use crate::link::Link;
use crate::relink::{Relink, relink};
use crate::report::{self, Limit};
use crate::script::Scripts;
use crate::{contents, form, peer};

pub const HUGE: usize = 1 << 30;

/// Flags that leave out what the checks read.
const HIDING: &str =
    "s strip-all x discard-all retain-symbols-file separate-debug-file z:nosectionheader oformat";

pub struct Request<'a> {
    pub linker: &'a OsStr,
    pub arguments: Arguments,
    pub scratch: &'a Path,
    pub is_given: bool,
}

impl Request<'_> {
    pub fn check(&self, written: Option<PathBuf>) {
        let arguments = &self.arguments;
        if arguments.reads_a_pipe() {
            report::limit(Limit::Pipe);
            if let Some(path) = written {
                self.check_form(&path, &Scripts::default());
            }
            return;
        }
        let Some(again) = relink(self.linker, arguments, &self.scratch.join("again")) else {
            return report::limit(Limit::NoOutput);
        };
        // GCC gives the sections of LTO code that it writes random names, which the map has to match.
        let writes_lto_code = again.map.outputs.iter().any(|row| row.name.starts_with(".gnu.lto_"));
        let path = written.filter(|_| !writes_lto_code).unwrap_or_else(|| again.output.clone());
        let bytes = read(&path).expect("cannot read the output");
        let is_random = arguments.value("build-id") == Some("uuid");
        if !self.is_given && !is_random && bytes.len() < HUGE {
            require!(read(&again.output) == Some(bytes), "asking for a map changes the output");
        }
        let scripts = Scripts::read(&again.dependencies, arguments);
        let output = self.check_form(&path, &scripts);
        let hides =
            arguments.iter().any(|argument| argument.is(HIDING) && !argument.text().starts_with("elf"));
        match output {
            Some(output) if !hides => self.check_link(arguments.clone(), scripts, again, output),
            _ => self.check_through_twin(bytes, output, &again, scripts),
        }
    }

    fn check_form(&self, path: &Path, scripts: &Scripts) -> Option<Elf> {
        report::part("form");
        let output = Elf::parse(read(path)?)?;
        form::check(&output, &self.arguments, scripts);
        if output.bytes.len() >= HUGE {
            report::limit(Limit::Huge);
        } else if self.arguments.is_on("no-check-sections", "check-sections") {
            report::limit(Limit::Overlap);
        } else {
            form::tools::check(&output, path, self.scratch);
        }
        Some(output)
    }

    fn check_link(&self, arguments: Arguments, scripts: Scripts, relink: Relink, output: Elf) {
        report::part("map");
        let Some(link) = Link::new(arguments, scripts, relink, output) else { return };
        if link.inputs.has_lto {
            report::limit(Limit::Lto);
        }
        contents::check(&link);
        if link.output.bytes.len() < HUGE {
            report::part("peer");
            peer::check(&link, self.scratch);
        }
    }

    /// Checks the link that hides nothing, and holds the output against that.
    fn check_through_twin(&self, bytes: Bytes, output: Option<Elf>, again: &Relink, scripts: Scripts) {
        report::limit(if output.is_some() { Limit::Stripped } else { Limit::FlatBinary });
        let mut arguments = self.arguments.without(HIDING);
        if self.arguments.has("s strip-all") {
            arguments = arguments.with("--strip-debug");
        }
        if output.is_none() {
            let is_asked = self.arguments.value("oformat") == Some("binary") || scripts.has("binary");
            require!(is_asked, "the output is not an ELF file");
            check_flat_layout(bytes, again);
        }
        let Some(twin) = relink(self.linker, &arguments, &self.scratch.join("twin")) else { return };
        let Some(whole) = self.check_form(&twin.output, &scripts) else { return };
        report::part("contents");
        match output {
            Some(output) => compare_images(&output, &whole),
            None => compare_flat(bytes, again, &twin, &whole),
        }
        self.check_link(arguments, scripts, twin, whole);
    }
}

fn compare_images(output: &Elf, whole: &Elf) {
    require!(output.entry == whole.entry, "the entry differs from that of the link that keeps everything");
    for section in whole.sections.iter().filter(|section| section.name != ".note.gnu.build-id") {
        let is_same = if section.has(SHF_ALLOC) && output.sections.is_empty() {
            output.loaded(section.address).starts_with(section.data)
        } else if section.has(SHF_ALLOC) {
            let mut namesakes = output.sections.iter().filter(|other| other.name == section.name);
            // Symbols have section indices, and those of sections that are not loaded may shift.
            namesakes.any(|other| other.address == section.address && other.data == section.data)
        } else {
            true
        };
        require!(is_same, "{} differs from that of the link that keeps everything", section.name);
    }
}

/// The file offset of a flat binary's byte is its load address, less the lowest one.
fn check_flat_layout(bytes: Bytes, link: &Relink) {
    let rows = link.map.outputs.iter().filter(|row| row.size != 0);
    let end = rows.map(|row| row.load_address + row.size).max().unwrap_or(0);
    require!(bytes.len() as u64 <= end, "the flat binary goes on past its last section");
}

fn compare_flat(bytes: Bytes, again: &Relink, twin: &Relink, whole: &Elf) {
    // Only one of the two has a header for such code to refer to.
    if whole.symbols.iter().any(|symbol| symbol.name == "__ehdr_start") {
        return;
    }
    let mut loaded = Vec::new();
    for row in &twin.map.outputs {
        let Some(section) = whole.section(row.name).filter(|section| section.has(SHF_ALLOC)) else {
            continue;
        };
        if !again.map.outputs.contains(row) {
            return;
        }
        if !section.data.is_empty() {
            loaded.push((row.load_address, section));
        }
    }
    let lowest = loaded.iter().map(|entry| entry.0).min().unwrap_or(0);
    for (address, section) in loaded.into_iter().filter(|entry| entry.1.name != ".note.gnu.build-id") {
        let rest = bytes.get((address - lowest) as usize..).unwrap_or_default();
        require!(
            rest.starts_with(section.data),
            "{} is not in the flat binary as it is in ELF",
            section.name
        );
    }
}
