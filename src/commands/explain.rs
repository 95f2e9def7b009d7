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
    let limit = if *limit == 0 { usize::MAX } else { *limit };
    let mut progress = Progress::new(3);
    let (symbols, matches) = replay::ask(&replay.open()?, &mut progress, |link, _, progress| {
        progress.step("searching");
        link.stories(symbol, limit)
    })?;
    drop(progress);
    output::print(&Explanation { pattern: symbol, matches, symbols }, *json)?;
    Ok(super::answer(matches > 0))
}

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.matches == 0 {
            return writeln!(f, "no symbol matches {0}; try '*{0}*'", self.pattern);
        }
        for (index, story) in self.symbols.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            write_story(f, story)?;
        }
        let more = self.matches - self.symbols.len();
        if more > 0 {
            writeln!(f, "\nand {more} more; --limit=0 shows them all")?;
        }
        Ok(())
    }
}

fn write_story(f: &mut Formatter, story: &Story) -> fmt::Result {
    writeln!(f, "{}", story.name)?;
    if story.mangled != story.name {
        write_topic(f, "mangled", [&story.mangled])?;
    }
    write_topic(f, "defined", definition(story))?;
    write_topic(f, "kept", liveness(story))?;
    if let Some(outcome) = &story.folding {
        write_topic(f, "folding", folding(outcome))?;
    }
    if let Some(place) = &story.position {
        write_topic(f, "placed", position(place))?;
    }
    match &story.landing_pads {
        Some(pads) => write_topic(f, "pads", pads.iter().map(pad)),
        None => write_topic(f, "pads", ["its exception table cannot be read"]),
    }
}

/// The topic heads its first line only.
fn write_topic(f: &mut Formatter, topic: &str, lines: impl IntoIterator<Item: fmt::Display>) -> fmt::Result {
    let mut heading = topic;
    for line in lines {
        writeln!(f, "  {heading:9}{line}")?;
        heading = "";
    }
    Ok(())
}

fn definition(Story { fate, file, section, source, size, extractions, .. }: &Story) -> Vec<String> {
    let mut place = match fate {
        Fate::Undefined => format!("nowhere; {file} mentions it"),
        Fate::Sectionless => format!("in no section, by {file}"),
        _ => format!("in {file}, {}", wording::count(size, "byte")),
    };
    if let Some(section) = section {
        place += &format!(" of {section}");
    }
    if let Some(source) = source {
        place += &format!(", at {source}");
    }
    let mut lines = vec![place];
    let (shown, omitted) = extractions.split_at(extractions.len().min(MOST_EXTRACTIONS));
    for step in shown {
        lines.push(format!("{} was extracted for {}, by {}", step.member, step.symbol, step.by));
    }
    if let Some(last) = omitted.last() {
        lines.push(format!("and so on back to {}, as --json lists", last.by));
    }
    lines
}

fn liveness(story: &Story) -> Vec<String> {
    let why_not = match (story.fate, &story.kept) {
        (Fate::Collected, _) => "no: collected, since no root reaches it",
        (Fate::Discarded, _) => "no: discarded with its COMDAT group, or by a script",
        (Fate::Unwanted, _) => "no: no linked object asks for it",
        (_, Some(Chain { steps, root })) => {
            let mut lines: Vec<String> = steps.iter().map(ToString::to_string).collect();
            lines.push(format!("which is a root: {root}"));
            return lines;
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
            let twins: Vec<String> = twins.iter().map(ToString::to_string).collect();
            vec![format!("stands in for {}", wording::list(&twins))]
        }
        FoldOutcome::Apart { nearest, reasons } => {
            let mut lines = vec![format!("not folded with its nearest twin, {nearest}:")];
            lines.extend_from_slice(reasons);
            lines
        }
        FoldOutcome::Unique => vec!["no other section is like it".into()],
    }
}

fn position(Position { output_section, address, ordered_by, rank, after, before }: &Position) -> Vec<String> {
    let order = match (ordered_by, rank) {
        (Some(by), Some((rank, count))) => format!("number {rank} of the {count} ordered by {by}"),
        _ => "not moved by ordering".into(),
    };
    let mut lines = vec![format!("at {address:#x} in {output_section}, {order}")];
    if let Some(neighbour) = after {
        lines.push(format!("after {neighbour}"));
    }
    if let Some(neighbour) = before {
        lines.push(format!("before {neighbour}"));
    }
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
