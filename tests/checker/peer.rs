//! The same link by lld or GNU ld has to look the same from outside. GNU ld is asked where lld disagrees.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use object::elf::*;

use crate::bytes::read;
use crate::differences;
use crate::elf::{Elf, Symbol};
use crate::link::Link;
use crate::relink::{self, REPORTS, THREADS};
use crate::report::{self, Limit};

/// Flags that change nothing that is compared, and that a peer may not know.
const NOT_FOR_PEERS: &str = "o output config hermetic allow-root allow-file declared-inputs build-id no-build-id \
    gdb-index debug-names compress-debug-sections package-metadata fatal-warnings error-limit color-diagnostics \
    call-graph-ordering-file call-graph-profile-sort no-call-graph-profile-sort symbol-ordering-file \
    warn-symbol-ordering no-warn-symbol-ordering warn-backrefs warn-backrefs-exclude icf no-icf keep-unique \
    ignore-data-address-equality fuse-ld no-fork no-quick-exit no-detach hash-size";

/// The messages with which a peer refuses a link for the sake of its symbols.
const REFUSALS: [&str; 5] = [
    "undefined symbol",
    "undefined reference",
    "duplicate symbol",
    "multiple definition",
    "no symbol version section",
];

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Aspect {
    Export,
    Import,
    Version,
    Needed,
    Tag,
    Size,
    Permissions,
    Stack,
}

type Facts = BTreeMap<(Aspect, String), String>;

/// Something on which the output disagrees with every peer that could link it.
pub struct Difference<'a> {
    pub link: &'a Link,
    pub aspect: Aspect,
    pub name: &'a str,
    pub ours: Option<&'a str>,
    /// That of the first peer that has it.
    pub theirs: Option<&'a str>,
    /// lld could not make the link.
    pub is_from_gnu_ld: bool,
}

pub fn check(link: &Link, scratch: &Path) {
    let ours = facts(&link.output);
    let mut peers: Vec<(String, Facts)> = Vec::new();
    let mut refusals = Vec::new();
    // lld loads no plugin.
    let programs = [(!link.inputs.has_lto).then(|| "ld.lld".to_owned()), Some(link.output.tool("ld.bfd"))];
    for program in programs.into_iter().flatten() {
        match link_with(&program, link, &scratch.join(&program)) {
            Ok(elf) => peers.push((program, facts(&elf))),
            Err(messages) => refusals.push(messages),
        }
        if !peers.is_empty() && unexplained(link, &ours, &peers).is_empty() {
            return;
        }
    }
    if peers.is_empty() {
        let is_about_symbols = |messages: &String| REFUSALS.iter().any(|refusal| messages.contains(refusal));
        let is_refused = refusals.len() == 2 && refusals.iter().all(is_about_symbols);
        require!(
            !is_refused || differences::excuses_refusal(link, &refusals[0]),
            "both peers refuse this link:\n{}",
            refusals.concat()
        );
        return report::limit(Limit::NoPeer);
    }
    for complaint in unexplained(link, &ours, &peers) {
        report::add(complaint);
    }
}

fn link_with(program: &str, link: &Link, folder: &Path) -> Result<Elf, String> {
    let mut arguments = link.arguments.clone();
    arguments.list = arguments.iter().cloned().collect();
    let output = relink::scratch_output(&arguments, folder);
    let mut words: Vec<OsString> = differences::flags_for(program).map(OsString::from).collect();
    if program.ends_with("bfd") {
        // That is its default, for which 2.40 has no flag.
        arguments = arguments.without("undefined-version");
    }
    words.extend(
        arguments.without(REPORTS).without("manifest").without(THREADS).without(NOT_FOR_PEERS).words(),
    );
    words.push(relink::flag("--output=", &output));
    let ended = relink::run(program.as_ref(), &words, folder);
    let messages = String::from_utf8_lossy(&ended.stderr).into_owned();
    // A peer that ignores a keyword has made another link.
    let ignores = messages.contains("unknown -z value")
        || messages.lines().any(|line| line.contains("-z ") && line.ends_with("ignored"));
    read(&output).filter(|_| ended.status.success() && !ignores).and_then(Elf::parse).ok_or(messages)
}

fn unexplained(link: &Link, ours: &Facts, peers: &[(String, Facts)]) -> Vec<String> {
    let keys: BTreeSet<&(Aspect, String)> =
        ours.keys().chain(peers.iter().flat_map(|peer| peer.1.keys())).collect();
    let mut complaints = Vec::new();
    for key in keys {
        let (aspect, name) = key;
        let own = ours.get(key);
        // Linkers need not keep the same symbols in .symtab.
        let needs_both = matches!(aspect, Aspect::Size | Aspect::Permissions);
        let agrees =
            |theirs: Option<&String>| theirs == own || (needs_both && (theirs.is_none() || own.is_none()));
        if peers.iter().any(|peer| agrees(peer.1.get(key))) {
            continue;
        }
        let is_from_gnu_ld = peers.iter().all(|peer| peer.0.ends_with("bfd"));
        let theirs = peers.iter().find_map(|peer| peer.1.get(key)).map(String::as_str);
        let difference =
            Difference { link, aspect: *aspect, name, ours: own.map(String::as_str), theirs, is_from_gnu_ld };
        if let Some(reason) = differences::reason(&difference) {
            report::note(&format!("{aspect:?} {name} differs on purpose: {reason}"));
            continue;
        }
        let show = |fact: Option<&String>| fact.map_or("absent".to_owned(), |fact| format!("[{fact}]"));
        let theirs: Vec<String> =
            peers.iter().map(|peer| format!("{} with {}", show(peer.1.get(key)), peer.0)).collect();
        complaints.push(format!("{aspect:?} {name} is {}, but {}", show(own), theirs.join(" and ")));
    }
    complaints
}

fn facts(elf: &Elf) -> Facts {
    let mut facts = Facts::new();
    let mut add = |aspect, name: &str, fact: String| facts.insert((aspect, name.to_owned()), fact);
    for (index, symbol) in
        elf.dynamic_symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != STB_LOCAL)
    {
        // GNU ld adds a symbol for each version.
        if symbol.index == SHN_ABS && elf.versions.name_of(index) == Some(symbol.name) {
            continue;
        }
        let mut name = symbol.name.to_owned();
        if let Some(version) = elf.versions.of(index) {
            let is_default = version.file.is_none() && !elf.versions.is_hidden(index);
            name += &format!("{}{}", if is_default { "@@" } else { "@" }, version.name);
        }
        if symbol.is_defined() {
            add(Aspect::Export, &name, format!("{}, {} bytes", attributes(symbol), symbol.size));
        } else {
            add(Aspect::Import, &name, format!("binding {}", symbol.binding));
        }
    }
    for version in elf.versions.list.iter().filter(|version| version.index > VER_NDX_GLOBAL) {
        let name = format!("{} of {}", version.name, version.file.unwrap_or("the output"));
        add(Aspect::Version, &name, version.parents.join(" "));
    }
    let needed = elf.tag_strings(DT_NEEDED);
    for (position, name) in needed.iter().enumerate() {
        add(Aspect::Needed, name, String::new());
        for later in &needed[position + 1..] {
            add(Aspect::Needed, &format!("{name} before {later}"), String::new());
        }
    }
    for (name, tag) in [
        ("DT_SONAME", DT_SONAME),
        ("DT_RUNPATH", DT_RUNPATH),
        ("DT_RPATH", DT_RPATH),
        ("DT_FILTER", DT_FILTER),
    ] {
        add(Aspect::Tag, name, elf.tag_strings(tag).join(":"));
    }
    for symbol in elf.symbols.iter().filter(|symbol| symbol.binding != STB_LOCAL) {
        if elf.kind == ET_REL {
            let aspect = if symbol.is_defined() { Aspect::Export } else { Aspect::Import };
            add(aspect, symbol.name, format!("{}, {} bytes", attributes(symbol), symbol.size));
        }
        if let Some(section) = symbol.section.filter(|_| symbol.size != 0 && symbol.kind != STT_TLS) {
            add(Aspect::Size, symbol.name, symbol.size.to_string());
            add(Aspect::Permissions, symbol.name, permissions(elf, section, symbol.value));
        }
    }
    if elf.kind != ET_REL {
        let is_executable = elf.segment(PT_GNU_STACK).is_some_and(|stack| stack.flags & PF_X != 0);
        add(Aspect::Stack, "executable", is_executable.to_string());
    }
    facts
}

fn attributes(symbol: &Symbol) -> String {
    format!("type {}, binding {}, visibility {}", symbol.kind, symbol.binding, symbol.visibility())
}

/// What a program may do with an address, once it is running.
fn permissions(elf: &Elf, section: usize, address: u64) -> String {
    let section = &elf.sections[section];
    let (is_writable, is_executable) = match elf.load_of(address, 1) {
        Some(load) if section.has(SHF_ALLOC) => (load.flags & PF_W != 0, load.flags & PF_X != 0),
        _ => (section.has(SHF_WRITE), section.has(SHF_EXECINSTR)),
    };
    let is_relro = elf.segment(PT_GNU_RELRO).is_some_and(|relro| relro.holds(address, 1));
    format!("r{}{}", if is_writable && !is_relro { "w" } else { "" }, if is_executable { "x" } else { "" })
}
