//! The same link again: by held into another file, and by lld.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use object::macho::LC_ID_DYLIB;

use super::arguments::Arguments;
use super::image::Image;
use super::inputs::Inputs;
use crate::bytes::{Bytes, read};
use crate::relink::tool;
use crate::report::{self, Limit};

/// These write something beside the output, or forbid a scratch folder.
const REPORTS: &str = "o map dependency_info why_live why_load t v fatal_warnings -manifest -dependency-file -repro -reproduce -Map \
    -print-map -cref -trace -print-gc-sections -print-icf-sections -print-symbol-order -why-live -why-extract -time-trace -log-json \
    -stats -threads -hermetic -allow-root -allow-file -allow-temp-dir -build-system";

/// With these, lld is known to give other names or dylibs. It passes over some, and has rules of its own for the others.
const UNLIKE_LLD: &str = "init reexported_symbols_list alias_list upward-l upward_library upward_framework -lto-compiler \
    dead_strip_dylibs force_load";

fn link_again(
    linker: &OsStr,
    flavor: &[&str],
    arguments: &Arguments,
    image: &Image,
    output: &Path,
) -> Option<Bytes> {
    let mut command = tool(linker);
    command.args(flavor).args(arguments.words_without(REPORTS)).arg("-o").arg(output);
    if let Some(id) = image.command(LC_ID_DYLIB) {
        command.args(["-install_name", id.text()]);
    }
    let ended = command.output().unwrap_or_else(|error| panic!("cannot run {}: {error}", linker.display()));
    if ended.status.success() { read(output) } else { None }
}

pub fn check_repeatable(linker: &OsStr, arguments: &Arguments, image: &Image, folder: &Path) {
    let again = link_again(linker, &arguments.flavor, arguments, image, &folder.join("another-name"));
    require!(
        again == Some(image.bytes) || arguments.has("client_name"),
        "a link into another file fails, or gives other bytes"
    );
}

/// What other images can see of one.
fn interface(image: &Image) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for (name, export) in
        image.exports.iter().filter(|(name, export)| !name.starts_with("__mh_") && !export.is_reexport())
    {
        // lld's `-dead_strip` removes a number that nothing uses.
        if export.kind() == object::macho::EXPORT_SYMBOL_FLAGS_KIND_ABSOLUTE {
            continue;
        }
        facts.insert(format!("exports {name} with the flags {:#x}", export.flags));
    }
    for bind in image
        .fixups
        .by_address
        .values()
        .filter(|fixup| fixup.coalesced.is_none())
        .filter_map(|fixup| fixup.bind)
    {
        if bind.name != "dyld_stub_binder" {
            facts.insert(format!(
                "imports {} from {}, weakly: {}",
                bind.name,
                image.dylib_name(bind.ordinal),
                bind.is_weak_import
            ));
        }
    }
    facts
}

pub fn compare_with_lld(arguments: &Arguments, image: &Image, folder: &Path) {
    let theirs =
        link_again("ld.lld".as_ref(), &["-flavor", "darwin"], arguments, image, &folder.join("by-lld"));
    let Some(theirs) = theirs.filter(|_| !arguments.has(UNLIKE_LLD)) else {
        return report::limit(Limit::NoLd64Lld);
    };
    let (ours, theirs) = (interface(image), interface(&Image::read(theirs)));
    for fact in theirs.difference(&ours) {
        complain!("only lld's output {fact}");
    }
    if !ours.is_subset(&theirs) && !may_keep_more(arguments, image) {
        for fact in ours.difference(&theirs) {
            complain!("only held's output {fact}");
        }
    }
}

/// Unlike lld, held keeps and extracts what dyld may give to a dylib. The check against the inputs covers that.
fn may_keep_more(arguments: &Arguments, image: &Image) -> bool {
    let overrides = arguments.has("dead_strip") && image.flags & object::macho::MH_WEAK_DEFINES != 0;
    let has_lookups = |inputs: Inputs| !inputs.lookups.is_empty() || !inputs.flat_exports.is_empty();
    overrides
        || (arguments.has("dead_strip flat_namespace") && Inputs::read(arguments).is_ok_and(has_lookups))
}
