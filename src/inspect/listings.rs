//! The lists that every format's flags can ask for, and the same decisions as events of the log.

use tracing::{Level, enabled, info};

use super::pattern::Pattern;
use super::story::{Chain, ExtractedMember, Spot};
use crate::base::sys::{self, paths};
use crate::base::text::{BString, ByteSlice, Text, join};
use crate::cli::common::ReportOptions;
use crate::passes::graph::SectionId;
use crate::passes::icf::Folded;

/// As the path of a listing.
pub const STANDARD_OUTPUT: &str = "-";

/// A text, after the path that it goes to.
pub type Listing = (BString, BString);

/// What a link has decided.
pub trait Decisions {
    /// In the order in which the members were extracted.
    fn extractions(&self) -> Vec<ExtractedMember>;

    /// The sections that garbage collection has removed.
    fn collected(&self) -> Vec<SectionId>;

    /// Sorted by survivor.
    fn folded(&self) -> &[Folded];

    fn section_label(&self, section: SectionId) -> String;

    /// As in its input. Merging and folding may leave less of it in the output.
    fn section_size(&self, section: SectionId) -> u64;

    /// The live symbols that match, each with what keeps it.
    fn live_symbols(&self, pattern: &Pattern) -> Vec<(Spot, Chain)>;

    /// The symbols of the sections that ordering has put first.
    fn ordered_symbols(&self) -> Vec<&[u8]>;

    fn map(&self) -> String;

    fn cross_references(&self) -> String;
}

pub fn listings(link: &impl Decisions, options: &ReportOptions, output: Text) -> Vec<Listing> {
    let mut listings = Vec::new();
    if options.collected {
        listings.push(printed(collected(link)));
    }
    if options.folded {
        listings.push(printed(folded(link)));
    }
    if !options.why_live.is_empty() {
        listings.push(printed(why_live(link, &Pattern::new(&options.why_live))));
    }
    if let Some(path) = options.symbol_order {
        listings.push((path.into(), symbol_order(link)));
    }
    if let Some(path) = options.why_extract {
        listings.push((path.into(), why_extract(link).into()));
    }
    if let Some(path) = options.map {
        let mut map = link.map();
        if options.cross_references {
            map += &link.cross_references();
        }
        listings.push((map_path(path, output), map.into()));
    } else if options.cross_references {
        listings.push(printed(link.cross_references()));
    }
    listings
}

pub fn printed(text: String) -> Listing {
    (STANDARD_OUTPUT.into(), text.into())
}

/// As in GNU ld, the path may be a folder, and a `%` in it stands for the output's. As in link.exe, it may be left out.
pub fn map_path(path: Text, output: Text) -> BString {
    if path.is_empty() {
        return paths::of_path(&paths::as_path(output).with_extension("map")).into();
    }
    match path.split_once_str("%") {
        Some((before, b"")) => join!(before, output, ".map"),
        Some((before, after)) => join!(before, output, after),
        None if path != STANDARD_OUTPUT && sys::is_folder(paths::as_path(path)) => {
            paths::in_folder(path, join!(paths::file_name(output), ".map"))
        }
        None => path.into(),
    }
}

fn collected(link: &impl Decisions) -> String {
    let mut text = String::new();
    for section in link.collected() {
        text += &format!("removing unused section {}\n", link.section_label(section));
    }
    text
}

fn folded(link: &impl Decisions) -> String {
    let mut text = String::new();
    for class in link.folded().chunk_by(|a, b| a.survivor == b.survivor) {
        text += &format!("selected section {}\n", link.section_label(class[0].survivor));
        for fold in class {
            text += &format!("  removing identical section {}\n", link.section_label(fold.section));
        }
    }
    text
}

/// In lld's form.
fn why_live(link: &impl Decisions, pattern: &Pattern) -> String {
    let mut text = String::new();
    for (symbol, chain) in link.live_symbols(pattern) {
        text += &format!("live symbol: {symbol}");
        for step in chain.steps {
            text += &format!("\n>>> {step}");
        }
        text += &format!(" ({})\n", chain.root);
    }
    text
}

/// In the form that `--symbol-ordering-file` reads.
fn symbol_order(link: &impl Decisions) -> BString {
    let mut text = BString::default();
    for name in link.ordered_symbols() {
        text.extend_from_slice(name);
        text.push(b'\n');
    }
    text
}

/// In lld's columns.
fn why_extract(link: &impl Decisions) -> String {
    let mut text = "reference\textracted\tsymbol\n".to_owned();
    for ExtractedMember { member, symbol, by } in link.extractions() {
        text += &format!("{by}\t{member}\t{symbol}\n");
    }
    text
}

fn has_log() -> bool {
    enabled!(kind: tracing::metadata::Kind::EVENT, Level::INFO)
}

/// These help to find the cause of an error, so a format logs them as soon as it has resolved its symbols.
pub fn log_extractions(extractions: impl FnOnce() -> Vec<ExtractedMember>) {
    if !has_log() {
        return;
    }
    for ExtractedMember { member, symbol, by } in extractions() {
        info!(event = "extracted", member, symbol, by);
    }
}

pub fn log_removals(link: &impl Decisions) {
    if !has_log() {
        return;
    }
    for section in link.collected() {
        info!(event = "collected", section = link.section_label(section), size = link.section_size(section));
    }
    for fold in link.folded() {
        let section = link.section_label(fold.section);
        let into = link.section_label(fold.survivor);
        info!(event = "folded", section, into, size = link.section_size(fold.section));
    }
}
