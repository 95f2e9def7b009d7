//! `--time-trace`: spans in Chrome's Trace Event Format.

use std::time::Duration;

use serde_json::json;

use super::recorder::Span;
use crate::base::par;

/// `spans` come in the order in which they started.
pub fn trace(spans: &[Span]) -> String {
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1000.0;
    let mut threads = par::Set::default();
    let mut events = Vec::new();
    for span in spans {
        let (thread, is_new) = threads.insert_full(span.thread);
        if is_new {
            let name = if thread == 0 { "main".into() } else { format!("worker {thread}") };
            events.push(json!({"ph": "M", "pid": 1, "tid": thread + 1, "name": "thread_name", "args": {"name": name}}));
        }
        events.push(json!({
            "ph": "X",
            "pid": 1,
            "tid": thread + 1,
            "cat": if span.is_phase { "phase" } else { "job" },
            "name": span.name,
            "ts": microseconds(span.start),
            "dur": microseconds(span.length),
            "args": span.fields,
        }));
    }
    format!("{}\n", json!({"traceEvents": events}))
}
