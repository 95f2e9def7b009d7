//! Checks a PE image against the format, against the inputs of its link, and against the same link by its peers.

mod arguments;
mod coff;
mod def_file;
mod differences;
mod exports;
mod folding;
mod form;
mod guard;
mod image;
mod imports;
mod inputs;
mod layout;
mod library;
mod link;
mod linker_names;
mod map;
mod pdb;
mod peer;
mod placement;
mod relink;
mod relocations;
mod resolution;
mod resources;
mod startup;
mod unwind;

use std::ffi::OsStr;
use std::path::Path;

pub use arguments::Arguments;

use crate::Options;
use crate::bytes::read;
use crate::report::{self, Limit};
use arguments::Folding;
use image::Image;
use link::Link;
use placement::Placement;
use relink::{Relink, relink};

pub fn check(linker: &OsStr, arguments: &Arguments, options: &Options) {
    let has_inputs =
        arguments.flags.iter().any(|flag| flag.name.is_empty() || flag.is("l library wholearchive"));
    let only_prints = arguments.has("help ?") || arguments.value("version") == Some("");
    let path = options.given.clone().unwrap_or_else(|| relink::output(arguments));
    let Some(bytes) = read(&path).filter(|_| has_inputs && !only_prints && !arguments.has("lib")) else {
        return report::limit(Limit::NoOutput);
    };
    let words = arguments.flags.iter().filter(|flag| !flag.is("threads")).flat_map(|flag| &flag.words);
    let command = Vec::from_iter(words.copied()).join("\0");
    if options.seen.as_ref().is_some_and(|folder| crate::was_seen(folder, command.as_bytes(), bytes)) {
        return;
    }
    report::tally("a PE image is checked");
    report::part("form");
    let image = Image::read(bytes);
    form::check(&image);
    if arguments.reads_a_pipe {
        return report::limit(Limit::Pipe);
    }
    report::part("map");
    let scratch =
        tempfile::TempDir::with_prefix_in("held-checker-", "/tmp").expect("cannot make a scratch folder");
    let again = match relink(linker, arguments, &scratch.path().join("again")) {
        Ok(again) => again,
        Err(messages) => return complain!("the link fails when it is made again: {messages}"),
    };
    let is_random = arguments.value("build-id") == Some("uuid");
    require!(
        options.given.is_some() || is_random || again.image == bytes,
        "a link into another folder gives other bytes"
    );
    let link = Link::new(arguments, image, &again);
    if link.has_lto() {
        report::limit(Limit::Lto);
    }
    check_contents(&link, &again);
    check_with_peers(&link, &again, scratch.path(), options);
}

fn check_contents(link: &Link, again: &Relink) {
    report::part("contents");
    let mut placement = Placement::new(link);
    startup::follow(&mut placement);
    exports::follow(&mut placement);
    placement.complete();
    report::note(&format!(
        "{} sections of {} objects are followed",
        placement.addresses.len(),
        link.inputs.objects.len()
    ));
    report::part("layout");
    layout::check(&placement);
    report::part("folding");
    folding::check(&placement);
    report::part("tables");
    imports::check(&mut placement);
    startup::check(&placement);
    guard::check(&placement);
    linker_names::check(&placement);
    resources::check(link);
    exports::check_import_library(link, again);
}

fn check_with_peers(link: &Link, again: &Relink, scratch: &Path, options: &Options) {
    report::part("peer");
    let by_lld = if options.has_no_peers { None } else { peer::check(link, scratch) };
    let Some(ours) = again.pdb else { return };
    report::part("pdb");
    let keeps_all = !link.collects && link.folding == Folding::None;
    let theirs = by_lld.and_then(|peer| peer.pdb).filter(|_| keeps_all);
    if theirs.is_none() {
        report::limit(Limit::PdbAlone);
    }
    pdb::check(again.image, ours, theirs);
}
