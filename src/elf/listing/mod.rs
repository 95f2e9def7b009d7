//! The lists that flags ask for, such as the map.

pub mod decisions;
pub mod map;
pub mod symbols;

use super::linked::Linked;
use crate::base::sys;
use crate::base::text::{self, BStr, BString, ByteSlice, Text, as_path, join};

const STANDARD_OUTPUT: &str = "-";

/// Texts, each with the path that it goes to. `-` is standard output.
pub fn listings(linked: Linked) -> Vec<(BString, BString)> {
    let Linked { program, selection, .. } = linked;
    let options = &program.config.reports;
    decisions::log(program, selection);
    let printed = |is_wanted: bool| is_wanted.then_some(STANDARD_OUTPUT.into());
    let cross_references = || symbols::cross_references(program);
    let map =
        || map::map(linked) + &if options.cross_references { cross_references() } else { String::new() };
    let map_path = options.map.map(|path| map_path(path, linked.output_path()));
    let all: [(Option<Text>, &dyn Fn() -> BString); 8] = [
        (printed(options.collected), &|| decisions::collected(program, selection).into()),
        (printed(options.folded), &|| decisions::folded(program, selection).into()),
        (printed(!options.why_live.is_empty()), &|| super::inspect::why_live(linked).into()),
        (options.symbol_order, &|| decisions::symbol_order(&program.files, &program.symbols, selection)),
        (options.why_extract, &|| decisions::extracted(program).into()),
        (map_path.as_ref().map(BStr::new), &|| map().into()),
        (printed(options.cross_references && options.map.is_none()), &|| cross_references().into()),
        (printed(options.memory_usage), &|| map::memory_usage(&linked.layout.regions).into()),
    ];
    all.into_iter().filter_map(|(path, text)| Some((path?.into(), text()))).collect()
}

/// As in GNU ld, the map's path may be a folder, and a `%` in it stands for the output's.
fn map_path(path: Text, output: Text) -> BString {
    match path.split_once_str("%") {
        Some((before, b"")) => join!(before, output, ".map"),
        Some((before, after)) => join!(before, output, after),
        None if path != STANDARD_OUTPUT && sys::is_folder(as_path(path)) => {
            join!(path, "/", text::file_name(output), ".map")
        }
        None => path.into(),
    }
}
