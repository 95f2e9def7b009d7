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
        let (saved, counts): (Vec<_>, Vec<_>) = span.fields.0.iter().partition(|(name, _)| *name == SAVED);
        let counts: Vec<_> =
            counts.iter().map(|(name, n)| format!("{n} {}", name.replace('_', " "))).collect();
        table += &row(
            &("  ".repeat(span.depth) + span.name),
            &format!("{:.1}", span.length.as_secs_f64() * 1000.0),
            &saved.first().map(|(_, bytes)| bytes.to_string()).unwrap_or_default(),
            &counts.join(", "),
        );
    }
    table
}
