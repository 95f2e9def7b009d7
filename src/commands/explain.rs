//! `held explain`: what became of a symbol, and why.

use std::fmt::{self, Formatter};
use std::process::ExitCode;

use serde::Serialize;

use super::progress::Progress;
use super::{output, replay};
use crate::analysis::wording;
use crate::base::diag::Result;
use crate::inspect::story::{Chain, Fate, FoldOutcome, Handler, Pad, Position, Story};

/// Members are extracted depth first, so their chains are long and say little.
const MOST_EXTRACTIONS: usize = 3;

/// Say where a symbol came from, what keeps it, what it was folded with and where it went
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Exit status: 0 if a symbol matches, 1 if none does, 2 on trouble.")]
pub struct Arguments {
    #[command(flatten)]
    replay: replay::Arguments,
    /// A name, mangled or not, or a glob; parameters may be left out
    symbol: String,
    /// Explain at most N symbols, or all for 0
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Explanation<'a> {
    pattern: &'a str,
    matches: usize,
    symbols: Vec<Story>,
}

pub fn run(Arguments { replay, symbol, limit, json }: &Arguments) -> Result<ExitCode> {
    let mut progress = Progress::new(3);
    let (symbols, matches) = replay::ask(&replay.open()?, &mut progress, |link, _, progress| {
        progress.step("searching");
        link.stories(symbol, if *limit == 0 { usize::MAX } else { *limit })
    })?;
    drop(progress);
    output::print(&Explanation { pattern: symbol, matches, symbols }, *json)?;
    Ok(super::answer(matches > 0))
}

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (nth, story) in self.symbols.iter().enumerate() {
            f.write_str(if nth == 0 { "" } else { "\n" })?;
            tell(f, story)?;
        }
        match self.matches - self.symbols.len() {
            _ if self.matches == 0 => writeln!(f, "no symbol matches {0}; try '*{0}*'", self.pattern),
            0 => Ok(()),
            more => writeln!(f, "\nand {more} more; --limit=0 shows them all"),
        }
    }
}

fn tell(f: &mut Formatter, story: &Story) -> fmt::Result {
    writeln!(f, "{}", story.name)?;
    let topics = [
        ("mangled", Vec::from_iter((story.mangled != story.name).then(|| story.mangled.clone()))),
        ("defined", definition(story)),
        ("kept", liveness(story)),
        ("folding", story.folding.iter().flat_map(folding).collect()),
        ("placed", story.position.iter().flat_map(position).collect()),
        (
            "pads",
            match &story.landing_pads {
                Some(pads) => pads.iter().map(pad).collect(),
                None => vec!["its exception table cannot be read".into()],
            },
        ),
    ];
    for (topic, lines) in topics {
        let mut headings = std::iter::once(topic);
        for line in lines.iter() {
            writeln!(f, "  {:9}{line}", headings.next().unwrap_or(""))?;
        }
    }
    Ok(())
}

fn definition(Story { fate, file, section, source, size, extractions, .. }: &Story) -> Vec<String> {
    let mut place = match fate {
        Fate::Undefined => format!("nowhere; {file} mentions it"),
        Fate::Sectionless => format!("in no section, by {file}"),
        _ => format!("in {file}, {}", wording::count(size, "byte")),
    };
    place.extend(section.iter().map(|section| format!(" of {section}")));
    place.extend(source.iter().map(|source| format!(", at {source}")));
    let (near, far) = extractions.split_at(extractions.len().min(MOST_EXTRACTIONS));
    let extractions = near.iter().map(|extraction| {
        format!("{} was extracted for {}, by {}", extraction.member, extraction.symbol, extraction.by)
    });
    let rest = far.last().map(|last| format!("and so on back to {}, as --json lists", last.by));
    [place].into_iter().chain(extractions).chain(rest).collect()
}

fn liveness(story: &Story) -> Vec<String> {
    let why_not = match (story.fate, &story.kept) {
        (Fate::Collected, _) => "no: collected, since no root reaches it",
        (Fate::Discarded, _) => "no: discarded with its COMDAT group, or by a script",
        (Fate::Unwanted, _) => "no: no linked object asks for it",
        (_, Some(Chain { steps, root })) => {
            return steps
                .iter()
                .map(ToString::to_string)
                .chain([format!("which is a root: {root}")])
                .collect();
        }
        (Fate::Sectionless, None) => return Vec::new(),
        (_, None) => "no: nothing live refers to it",
    };
    vec![why_not.into()]
}

fn folding(folding: &FoldOutcome) -> Vec<String> {
    match folding {
        FoldOutcome::Folded { into } => vec![format!("folded into {into}")],
        FoldOutcome::Survivor { twins } => {
            vec![format!(
                "stands in for {}",
                wording::list(&Vec::from_iter(twins.iter().map(ToString::to_string)))
            )]
        }
        FoldOutcome::Apart { nearest, reasons } => {
            [vec![format!("not folded with its nearest twin, {nearest}:")], reasons.clone()].concat()
        }
        FoldOutcome::Unique => vec!["no other section is like it".into()],
    }
}

fn position(Position { output_section, address, ordered_by, rank, after, before }: &Position) -> Vec<String> {
    let order = match ordered_by.zip(*rank) {
        Some((by, (rank, count))) => format!("number {rank} of the {count} ordered by {by}"),
        None => "not moved by ordering".into(),
    };
    let mut lines = vec![format!("at {address:#x} in {output_section}, {order}")];
    lines.extend(after.iter().map(|spot| format!("after {spot}")));
    lines.extend(before.iter().map(|spot| format!("before {spot}")));
    lines
}

fn pad(Pad { offset, call_sites, handlers }: &Pad) -> String {
    let sites: Vec<_> =
        call_sites.iter().map(|site| format!("+{:#x}..{:#x}", site.start, site.end)).collect();
    let describe = |handler: &Handler| match handler {
        Handler::Cleanup => "cleanup".into(),
        Handler::Catch { r#type } => format!("catch ({type})"),
        Handler::Allow { types } => format!("throw ({})", types.join(", ")),
        Handler::Except { filter } => format!("__except ({filter})"),
    };
    let handlers: Vec<String> = handlers.iter().map(describe).collect();
    let place = if *offset == 0 { "funclets".into() } else { format!("+{offset:#x}") };
    format!("{place}, for {}: {}", wording::list(&sites), handlers.join(", "))
}
