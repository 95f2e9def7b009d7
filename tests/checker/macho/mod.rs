//! Checks a Mach-O file against what dyld accepts, against the inputs of its link, and against the same link by lld.
//!
//! It uses no map. It starts from the names that the file gives, and learns where each piece of an object has gone by
//! following the references to it. So it can check lld's and ld64's outputs too, which is how it is itself tested.

mod arguments;
mod atoms;
mod contents;
mod debug_map;
mod dylibs;
mod exports;
mod file;
mod fixups;
mod form;
mod image;
mod inputs;
mod link;
mod objc;
mod peer;
mod placement;
mod references;
mod resolution;
mod signature;
mod unwind;

use std::ffi::OsStr;

pub use arguments::Arguments;

use crate::Options;
use crate::bytes::read;
use crate::report::{self, Limit};
use arguments::Linker;
use image::Image;
use link::Link;
use placement::Placement;

pub fn check(linker: &OsStr, arguments: &Arguments, options: &Options) {
    let path = options.given.clone().unwrap_or_else(|| arguments.output().into());
    let has_inputs =
        arguments.flags.iter().any(|flag| flag.name.is_empty() || flag.is("filelist l force_load"));
    let Some(bytes) = read(&path).filter(|_| has_inputs && !arguments.has("help -help version -version"))
    else {
        return report::limit(Limit::NoOutput);
    };
    let command = arguments.words_without("-threads").join("\0");
    if options.seen.as_ref().is_some_and(|folder| crate::was_seen(folder, command.as_bytes(), bytes)) {
        return;
    }
    report::tally("a Mach-O file is checked");
    report::part("form");
    let image = Image::read(bytes);
    form::check(&image, arguments);
    signature::check(&image, arguments);
    if arguments.linker == Linker::Held && options.given.is_none() {
        let scratch =
            tempfile::TempDir::with_prefix_in("held-checker-", "/tmp").expect("cannot make a scratch folder");
        report::part("again");
        peer::check_repeatable(linker, arguments, &image, scratch.path());
        report::part("peer");
        if !options.has_no_peers {
            peer::compare_with_lld(arguments, &image, scratch.path());
        }
    }
    report::part("inputs");
    let link = match Link::new(arguments, image) {
        Ok(link) => link,
        Err(limit) => return report::limit(limit),
    };
    report::part("contents");
    let mut placement = Placement::new(&link);
    contents::follow_names(&mut placement);
    contents::follow_initializers(&mut placement);
    placement.complete();
    report::note(&format!(
        "{} atoms of {} objects are followed",
        placement.count(),
        link.resolution.order.len()
    ));
    report::part("layout");
    contents::check_layout(&placement);
    contents::check_fixups(&placement);
    contents::check_function_starts(&placement);
    report::part("tables");
    contents::check_exports(&link);
    contents::check_dylibs(&link);
    debug_map::check(&placement);
}
