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

use self::recorder::Recorder;
use super::diag::Result;
use super::sys;
use super::text::Text;

const LOG_HEADER: &str =
    concat!(r#"{"event":"start","format":1,"held":""#, env!("CARGO_PKG_VERSION"), "\"}\n");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub time_trace: Option<Text>,
    pub log_json: Option<Text>,
    pub stats: bool,
}

/// The recording of one link. A process can make only one.
pub struct Session(Option<Recorder>);

impl Session {
    pub fn start(options: &Options) -> Self {
        if *options == Options::default() {
            return Self(None);
        }
        let recorder = Recorder::new(options.clone());
        let subscriber = tracing_subscriber::registry().with(recorder.clone());
        Self(tracing::subscriber::set_global_default(subscriber).ok().map(|()| recorder))
    }

    /// Gives the files that were asked for, by their paths. Spans that are still open are left out.
    pub fn finish(self) -> Result<Vec<(Text, String)>> {
        let Some(Recorder { options, spans, log, .. }) = self.0 else { return Ok(Vec::new()) };
        let mut spans = spans.take();
        spans.sort_by_key(|span| (span.start, span.depth));
        if options.stats {
            sys::print(stats::table(&spans))?;
        }
        let trace = options.time_trace.map(|path| (path, chrome::trace(&spans)));
        let log = options.log_json.map(|path| (path, LOG_HEADER.to_owned() + &log.take().concat()));
        Ok(trace.into_iter().chain(log).collect())
    }
}
