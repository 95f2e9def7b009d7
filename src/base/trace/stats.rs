//! `--stats`: a row for each phase.

use super::recorder::Span;

const SAVED: &str = "saved_bytes";

/// `spans` come in the order in which they started.
pub fn table(spans: &[Span]) -> String {
    let row = |phase: &str, time: &str, saved: &str, counts: &str| {
        format!("{phase:<20} {time:>9} {saved:>12}  {counts}").trim_end().to_owned() + "\n"
    };
    let mut table = row("phase", "ms", "bytes saved", "counts");
    for span in spans.iter().filter(|span| span.is_phase) {
        let mut saved = None;
        let mut counts = Vec::new();
        for (name, value) in &span.fields.0 {
            if *name != SAVED {
                counts.push(format!("{value} {}", name.replace('_', " ")));
            } else if saved.is_none() {
                saved = Some(value.to_string());
            }
        }
        let phase = "  ".repeat(span.depth) + span.name;
        let milliseconds = format!("{:.1}", span.length.as_secs_f64() * 1000.0);
        table += &row(&phase, &milliseconds, &saved.unwrap_or_default(), &counts.join(", "));
    }
    table
}
