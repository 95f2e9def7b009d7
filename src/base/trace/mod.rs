//! `--time-trace`, `--log-json` and `--stats`. Without them no subscriber exists, and a span or an
//! event costs one load and one branch.
//!
//! | What | How it is emitted |
//! |---|---|
//! | a phase | `info_span!("gc")`, on the calling thread |
//! | a worker's job | `trace_span!("parse")` |
//! | a decision | `info!(event = "folded", ...)`, from serial code only, so that the log never varies |
//! | a phase's counts | `debug!(target: "stats", sections = n, saved_bytes = m)`, inside its span |

mod chrome;
mod recorder;
mod stats;

use tracing_subscriber::layer::SubscriberExt;

use super::diag::Result;
use super::sys;
use super::text::Text;
use recorder::{Recorder, Wanted};

const LOG_HEADER: &str =
    concat!(r#"{"event":"start","format":1,"held":""#, env!("CARGO_PKG_VERSION"), "\"}\n");

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options<'a> {
    pub time_trace: Option<Text<'a>>,
    pub log_json: Option<Text<'a>>,
    pub stats: bool,
}

/// The recording of one link. A process can make only one.
pub struct Session<'a> {
    options: Options<'a>,
    recorder: Option<Recorder>,
}

impl<'a> Session<'a> {
    pub fn start(options: Options<'a>) -> Self {
        if options == Options::default() {
            return Self { options, recorder: None };
        }
        let recorder = Recorder::new(Wanted {
            time_trace: options.time_trace.is_some(),
            log_json: options.log_json.is_some(),
            stats: options.stats,
        });
        let subscriber = tracing_subscriber::registry().with(recorder.clone());
        let is_first = tracing::subscriber::set_global_default(subscriber).is_ok();
        Self { options, recorder: if is_first { Some(recorder) } else { None } }
    }

    /// Gives the files that were asked for, by their paths. Spans that are still open are left out.
    pub fn finish(self) -> Result<Vec<(Text<'a>, String)>> {
        let Self { options, recorder: Some(Recorder { spans, log, .. }) } = self else {
            return Ok(Vec::new());
        };
        let mut spans = spans.take();
        spans.sort_by_key(|span| (span.start, span.depth));
        if options.stats {
            sys::print(stats::table(&spans))?;
        }
        let mut files = Vec::new();
        if let Some(path) = options.time_trace {
            files.push((path, chrome::trace(&spans)));
        }
        if let Some(path) = options.log_json {
            files.push((path, LOG_HEADER.to_owned() + &log.take().concat()));
        }
        Ok(files)
    }
}
