//! The lists that flags ask for, such as the map.

pub mod decisions;
pub mod map;
pub mod symbols;

use super::Linked;
use crate::base::text::{BString, Text};

const STANDARD_OUTPUT: &str = "-";

/// Texts, each with the path that it goes to. `-` is standard output.
pub fn listings(linked: Linked) -> Vec<(Text, BString)> {
    let (program, options) = (linked.program, &linked.program.config.reports);
    decisions::log(linked);
    let printed = |is_wanted: bool| is_wanted.then_some(STANDARD_OUTPUT.into());
    let cross_references = || symbols::cross_references(program);
    let map =
        || map::map(linked) + &if options.cross_references { cross_references() } else { String::new() };
    let all: [(Option<Text>, &dyn Fn() -> BString); 8] = [
        (printed(options.collected), &|| decisions::collected(linked).into()),
        (printed(options.folded), &|| decisions::folded(linked).into()),
        (printed(!options.why_live.is_empty()), &|| super::inspect::why_live(linked).into()),
        (options.symbol_order, &|| decisions::symbol_order(linked)),
        (options.why_extract, &|| decisions::extracted(program).into()),
        (options.map, &|| map().into()),
        (printed(options.cross_references && options.map.is_none()), &|| cross_references().into()),
        (printed(options.memory_usage), &|| map::memory_usage(linked).into()),
    ];
    all.into_iter().filter_map(|(path, text)| Some((path?, text()))).collect()
}
