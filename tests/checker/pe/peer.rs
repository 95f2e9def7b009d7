//! Holds an image against the same link by lld. For MinGW, GNU ld decides where lld refuses or differs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::{LittleEndian as LE, pe};

use super::arguments::Folding;
use super::differences;
use super::image::Image;
use super::link::Link;
use super::map::Map;
use super::relink::{GNU_LD, LLD, Relink, relink};
use super::resolution::Target;
use super::resources;
use crate::bytes::Name;
use crate::report::{self, Limit};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Aspect {
    Header,
    Directory,
    Export,
    Import,
    Resource,
    /// The file whose definition of a symbol has won.
    Source,
}

type Facts = BTreeMap<(Aspect, String), String>;
/// The files under which a map lists each symbol, without their folders and archives.
type Sources = BTreeMap<Name, BTreeSet<Name>>;

pub struct Difference<'a> {
    pub link: &'a Link<'a>,
    pub aspect: Aspect,
    pub name: &'a str,
    pub ours: Option<&'a str>,
    pub theirs: Option<&'a str>,
    pub is_from_gnu_ld: bool,
}

/// Gives lld's link.
pub fn check(link: &Link, scratch: &Path) -> Option<Relink> {
    let our_sources = our_sources(link);
    let ours = facts(&link.image, &our_sources, &our_sources);
    let by_lld = relink(LLD.as_ref(), link.arguments, &scratch.join("lld"));
    let mut complaints = BTreeMap::new();
    match &by_lld {
        Ok(peer) => {
            let theirs = facts(&Image::read(peer.image), &our_sources, &sources_of_lld(peer.map));
            complaints = compare(link, &ours, &theirs, false);
            if complaints.is_empty() {
                return by_lld.ok();
            }
        }
        Err(messages) => {
            report::note(&format!("lld refuses: {}", messages.lines().next().unwrap_or_default()))
        }
    }
    let by_gnu_ld = (!link.arguments.has_link_syntax)
        .then(|| relink(GNU_LD.as_ref(), link.arguments, &scratch.join("gnu")));
    if let Some(Ok(peer)) = by_gnu_ld {
        let theirs = facts(&Image::read(peer.image), &our_sources, &sources_of_gnu_ld(peer.map));
        if by_lld.is_ok() {
            complaints.retain(|key, _| ours.get(key) != theirs.get(key));
        } else {
            report::limit(Limit::OnlyGnuLd);
            complaints = compare(link, &ours, &theirs, true);
        }
    } else if by_lld.is_err() {
        report::limit(if link.arguments.has_link_syntax { Limit::NoLldLink } else { Limit::NoPeer });
    }
    for complaint in complaints.into_values() {
        report::add(complaint);
    }
    by_lld.ok()
}

fn compare(link: &Link, ours: &Facts, theirs: &Facts, is_from_gnu_ld: bool) -> Facts {
    let mut complaints = Facts::new();
    let mut reasons = BTreeSet::new();
    for key in BTreeSet::from_iter(ours.keys().chain(theirs.keys())) {
        let [ours, theirs] = [ours, theirs].map(|facts| facts.get(key).map(String::as_str));
        if ours == theirs {
            continue;
        }
        let (aspect, name) = (key.0, key.1.as_str());
        if let Some(reason) =
            differences::reason(&Difference { link, aspect, name, ours, theirs, is_from_gnu_ld })
        {
            reasons.insert(reason);
            continue;
        }
        let peer = if is_from_gnu_ld { "GNU ld" } else { "lld" };
        let [ours, theirs] = [ours, theirs].map(|fact| fact.unwrap_or("absent"));
        complaints.insert(key.clone(), format!("{aspect:?} {name} is {ours}, and {theirs} with {peer}"));
    }
    for reason in reasons {
        report::tally(&format!("differs on purpose: {reason}"));
    }
    complaints
}

fn facts(image: &Image, our_sources: &Sources, sources: &Sources) -> Facts {
    let mut facts = Facts::new();
    let header = image.header();
    let version = |major: object::U16<LE>, minor: object::U16<LE>| {
        u64::from(major.get(LE)) << 16 | u64::from(minor.get(LE))
    };
    for (name, value) in [
        ("Characteristics", image.file.nt_headers().file_header.characteristics.get(LE).into()),
        ("DllCharacteristics", header.dll_characteristics.get(LE).into()),
        ("Subsystem", header.subsystem.get(LE).into()),
        ("ImageBase", image.base),
        ("SectionAlignment", header.section_alignment.get(LE).into()),
        ("SizeOfStackReserve", header.size_of_stack_reserve.get(LE)),
        ("SizeOfStackCommit", header.size_of_stack_commit.get(LE)),
        ("SizeOfHeapReserve", header.size_of_heap_reserve.get(LE)),
        ("SizeOfHeapCommit", header.size_of_heap_commit.get(LE)),
        ("ImageVersion", version(header.major_image_version, header.minor_image_version)),
        ("SubsystemVersion", version(header.major_subsystem_version, header.minor_subsystem_version)),
    ] {
        facts.insert((Aspect::Header, name.into()), format!("{value:#x}"));
    }
    for (name, index) in [
        ("TLS", pe::IMAGE_DIRECTORY_ENTRY_TLS),
        ("load configuration", pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG),
    ] {
        facts.insert((Aspect::Directory, name.into()), format!("{} bytes", image.directory_range(index).1));
    }
    for export in image.exports() {
        let name = export.names.first().map_or(format!("@{}", export.ordinal), |&name| name.into());
        facts.insert(
            (Aspect::Export, name),
            format!("@{}{}", export.ordinal, export.forwarder.map_or(String::new(), |to| format!(" = {to}"))),
        );
    }
    for (&slot, &(dll, _)) in &image.slots {
        let when = if image.dlls[dll].module_handle.is_some() { "delayed" } else { "loaded at the start" };
        facts.insert((Aspect::Import, image.import_at(slot).unwrap_or_default()), when.into());
    }
    for (path, data) in resources::of_image(image) {
        // Each linker has its own way to lay out a manifest's XML.
        let hash = if path.starts_with("24/") { 0 } else { xxhash_rust::xxh3::xxh3_64(data) };
        facts.insert((Aspect::Resource, path), format!("data with the hash {hash:x}"));
    }
    for (name, ours) in our_sources {
        // A static symbol may have the same name.
        if let Some(files) = sources.get(name) {
            let file = files.intersection(ours).chain(files).next().copied().unwrap_or_default();
            facts.insert((Aspect::Source, (*name).into()), file.into());
        }
    }
    facts
}

fn short_name(file: Name) -> Name {
    file.trim_end_matches(')').rsplit(['/', '(']).next().unwrap_or(file)
}

/// A map has a folded symbol under its survivor's file, so with folding only variables are compared.
fn our_sources(link: &Link) -> Sources {
    let mut sources = Sources::new();
    for &name in link.resolution.definitions.keys().filter(|name| !link.map.listings(name).is_empty()) {
        if let Target::Section(id, _) = link.resolve(name)
            && (link.folding == Folding::None || link.section(id).has(pe::IMAGE_SCN_MEM_WRITE))
        {
            sources.insert(name, [short_name(link.object(id).label)].into());
        }
    }
    sources
}

fn sources_of_lld(map: Name) -> Sources {
    let mut sources = Sources::new();
    for row in Map::parse(map).rows {
        let file = short_name(row.file);
        for name in row.symbols {
            sources.entry(name).or_default().insert(file);
        }
    }
    sources
}

/// A section's line ends with its address, its size and its file. A symbol's has an address and a name.
fn sources_of_gnu_ld(map: Name) -> Sources {
    let mut sources = Sources::new();
    let mut file = "";
    for line in map.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            [.., size, path] if size.starts_with("0x") && line.matches(" 0x").count() == 2 => {
                file = short_name(path)
            }
            [address, name] if address.starts_with("0x") => _ = sources.entry(name).or_default().insert(file),
            _ => {}
        }
    }
    sources
}
