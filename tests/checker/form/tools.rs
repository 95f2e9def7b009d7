//! What eu-elflint, strip and objcopy make of a file.

use std::path::Path;
use std::process::{Child, Stdio};

use foldhash::HashSet;
use object::elf::*;

use crate::bytes::read;
use crate::differences;
use crate::elf::Elf;
use crate::relink::tool;

pub fn check(elf: &Elf, path: &Path, scratch: &Path) {
    // The tools work on sections.
    if elf.sections.is_empty() {
        return;
    }
    let path = Path::new(".").join(path);
    let folder = tempfile::TempDir::new_in(scratch).expect("cannot make a scratch folder");
    let stripped = folder.path().join("stripped");
    let copied = folder.path().join("copied");
    let how = if elf.kind == ET_REL { "--strip-unneeded" } else { "--strip-all" };
    let lint = start("eu-elflint", &["--gnu-ld".as_ref(), "--quiet".as_ref(), &path]);
    let strip = start(&elf.tool("strip"), &[how.as_ref(), &path, "-o".as_ref(), &stripped]);
    let objcopy = start(&elf.tool("objcopy"), &[&path, &copied]);
    for (name, child, copy) in [("strip", strip, stripped), ("objcopy", objcopy, copied)] {
        let (succeeded, said) = finish(child);
        require!(succeeded && said.is_empty(), "{name} says: {}", said.trim_end());
        if let Some(copy) = read(&copy).and_then(Elf::parse) {
            compare(name, elf, &copy);
        }
    }
    for line in finish(lint).1.lines() {
        require!(differences::excuses_elflint(line), "eu-elflint says: {line}");
    }
}

fn start(program: &str, arguments: &[&Path]) -> Child {
    let child = tool(program).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    child.unwrap_or_else(|error| panic!("cannot run {program}: {error}"))
}

fn finish(child: Child) -> (bool, String) {
    let output = child.wait_with_output().expect("cannot wait for a tool");
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// The copy has to load the same bytes at the same addresses, with the same permissions.
fn compare(name: &str, elf: &Elf, copy: &Elf) {
    require!(copy.entry == elf.entry, "{name} changes the entry");
    let copied: HashSet<_> =
        copy.sections.iter().map(|section| (section.name, section.address, section.data)).collect();
    for section in elf.sections.iter().filter(|section| section.has(SHF_ALLOC) && section.size != 0) {
        let permissions = |elf: &Elf| elf.load_of(section.address, section.size).map(|load| load.flags);
        let is_loaded = |elf: &Elf| elf.loaded(section.address).starts_with(section.data);
        let is_kept = if elf.kind == ET_REL {
            copied.contains(&(section.name, section.address, section.data))
        } else {
            section.is_tbss() || !is_loaded(elf) || (is_loaded(copy) && permissions(copy) == permissions(elf))
        };
        require!(is_kept, "{} does not survive {name}", section.name);
    }
    for kind in [PT_INTERP, PT_DYNAMIC, PT_TLS, PT_GNU_EH_FRAME] {
        let extent = |elf: &Elf| {
            elf.segment(kind)
                .filter(|segment| segment.size != 0)
                .map(|segment| (segment.address, segment.file_size))
        };
        require!(extent(copy) == extent(elf), "the segment of type {kind:#x} does not survive {name}");
    }
}
