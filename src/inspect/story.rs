//! All that became of one symbol. These structures are the JSON of `held explain`.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use crate::base::par::Map;
use crate::passes::handlers::{Action, HandlerMap};

#[derive(Default, Serialize)]
pub struct Story {
    pub name: String,
    pub mangled: String,
    pub fate: Fate,
    /// The file that defines the symbol, or if it is undefined, the first to mention it.
    pub file: String,
    pub section: Option<String>,
    pub source: Option<String>,
    pub size: u64,
    /// From its own file back to one that the command line names.
    pub extractions: Vec<ExtractedMember>,
    pub kept: Option<Chain>,
    pub folding: Option<FoldOutcome>,
    pub position: Option<Position>,
    /// `None` if its exception table cannot be read.
    pub landing_pads: Option<Vec<Pad>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Live,
    Collected,
    /// With its COMDAT group, or by a script.
    Discarded,
    /// A shared library defines it.
    Imported,
    /// An absolute symbol, or one that the linker or a script defines.
    Sectionless,
    Undefined,
    /// A library or an archive offers it, and nothing asks for it.
    #[default]
    Unwanted,
}

/// Why an archive member was extracted.
#[derive(Serialize)]
pub struct ExtractedMember {
    pub member: String,
    pub symbol: String,
    pub by: String,
}

#[derive(Serialize)]
pub struct Position {
    pub output_section: String,
    pub address: u64,
    /// The flag or profile that moved it forward, if any did.
    pub ordered_by: Option<&'static str>,
    /// Its place among the sections so moved, from 1, and their number.
    pub rank: Option<(usize, usize)>,
    pub after: Option<Spot>,
    pub before: Option<Spot>,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum FoldOutcome {
    Folded { into: Spot },
    Survivor { twins: Vec<Spot> },
    Apart { nearest: Spot, reasons: Vec<String> },
    Unique,
}

/// Offsets count from the start of the function.
#[derive(PartialEq, Serialize)]
pub struct Pad {
    /// 0 where the handlers are funclets.
    pub offset: u64,
    /// The code whose exceptions land here.
    pub call_sites: Vec<Range<u64>>,
    /// In the order in which they are tried.
    pub handlers: Vec<Handler>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Handler {
    Cleanup,
    Catch {
        r#type: String,
    },
    /// An exception specification.
    Allow {
        types: Vec<String>,
    },
    /// An `__except` block.
    Except {
        filter: String,
    },
}

impl Pad {
    /// The pads of one function. `name` gives that of a caught type.
    pub fn all<T>(map: &HandlerMap<T>, name: impl Fn(&T) -> String) -> Vec<Self> {
        let mut sites_by_pad = Map::<_, Vec<_>>::default();
        for (site, pad, actions) in map.landings() {
            let handlers = Vec::from_iter(actions.into_iter().map(|action| Handler::new(action, &name)));
            sites_by_pad.entry((pad, handlers)).or_default().push(site);
        }
        sites_by_pad
            .into_iter()
            .map(|((offset, handlers), call_sites)| Self { offset, call_sites, handlers })
            .collect()
    }
}

impl Handler {
    pub fn new<T>(action: Action<T>, name: impl Fn(T) -> String) -> Self {
        match action {
            Action::Cleanup => Self::Cleanup,
            Action::Catch(caught) => Self::Catch { r#type: name(caught) },
            Action::Allow(types) => Self::Allow { types: types.into_iter().map(name).collect() },
            Action::Except(filter) => Self::Except { filter: name(filter) },
        }
    }
}

/// From a symbol back to a root.
#[derive(Serialize)]
pub struct Chain {
    pub steps: Vec<Step>,
    /// Why the last step, or else the symbol itself, is kept.
    pub root: &'static str,
}

#[derive(Serialize)]
pub struct Step {
    pub relation: &'static str,
    #[serde(flatten)]
    pub spot: Spot,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.relation, self.spot)
    }
}

/// A symbol, or a section where no symbol will do.
#[derive(Serialize)]
pub struct Spot {
    pub file: String,
    pub name: String,
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:({})", self.file, self.name)
    }
}
