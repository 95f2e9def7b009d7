//! Keeps spans and events in memory until the link ends.

use std::fmt::Debug;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use serde::{Serialize, Serializer};
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::base::par::Journal;

const STATS: &str = "stats";

#[derive(Clone)]
pub struct Recorder {
    wanted: Wanted,
    pub spans: Journal<Span>,
    /// Lines of JSON.
    pub log: Journal<String>,
    origin: Instant,
}

#[derive(Clone, Copy)]
pub struct Wanted {
    pub time_trace: bool,
    pub log_json: bool,
    pub stats: bool,
}

pub struct Span {
    pub name: &'static str,
    /// A phase, and not a worker's job.
    pub is_phase: bool,
    pub depth: usize,
    pub thread: ThreadId,
    pub start: Duration,
    pub length: Duration,
    /// Its own fields, then the counts that were reported inside it.
    pub fields: Fields,
}

/// Named values, in the order that the code gives them.
#[derive(Default)]
pub struct Fields(pub Vec<(&'static str, Value)>);

impl Recorder {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, spans: Journal::default(), log: Journal::default(), origin: Instant::now() }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        let Wanted { time_trace, log_json, stats } = self.wanted;
        let is_info = *metadata.level() == Level::INFO;
        if metadata.target() == STATS || (metadata.is_span() && is_info) {
            stats || time_trace
        } else if metadata.is_span() {
            time_trace
        } else {
            is_info && log_json
        }
    }

    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        let record = Span {
            name: span.name(),
            is_phase: *span.metadata().level() == Level::INFO,
            depth: span.scope().skip(1).count(),
            thread: thread::current().id(),
            start: self.origin.elapsed(),
            length: Duration::ZERO,
            fields,
        };
        span.extensions_mut().insert(record);
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        if event.metadata().target() != STATS {
            let mut fields = Fields::default();
            event.record(&mut fields);
            self.log.push(serde_json::to_string(&fields).expect("the keys are strings") + "\n");
        } else if let Some(span) = context.event_span(event)
            && let Some(record) = span.extensions_mut().get_mut::<Span>()
        {
            event.record(&mut record.fields);
        }
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        if let Some(span) = context.span(&id).and_then(|span| span.extensions_mut().remove::<Span>()) {
            self.spans.push(Span { length: self.origin.elapsed() - span.start, ..span });
        }
    }
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.push((field.name(), value.into()));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.push((field.name(), value.into()));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.push((field.name(), value.into()));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.push((field.name(), value.into()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.push((field.name(), format!("{value:?}").into()));
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}
