//! The image has each resource of its `.res` files and objects.

use std::collections::BTreeMap;

use object::pe;

use super::image::Image;
use super::link::Link;
use crate::bytes::{Bytes, u16_at, u32_at};

const STRING_TABLE: &str = "6/";
const MANIFEST: &str = "24/";
/// A `.res` file starts with an empty resource.
const RES_FILE: [u8; 16] = [0, 0, 0, 0, 32, 0, 0, 0, 0xff, 0xff, 0, 0, 0xff, 0xff, 0, 0];

/// The path of each is `TYPE/NAME/LANGUAGE/`.
type Resources = Vec<(String, Bytes)>;

pub fn check(link: &Link) {
    let mut expected: BTreeMap<String, Vec<Bytes>> = BTreeMap::new();
    for (path, data) in of_inputs(link) {
        expected.entry(path).or_default().push(data);
    }
    let actual = BTreeMap::from_iter(of_image(&link.image));
    // The linker makes and merges manifests, and drops MinGW's default one.
    let has_manifest = actual.keys().any(|path| path.starts_with(MANIFEST));
    for (path, copies) in &expected {
        let is_right = match actual.get(path) {
            Some(data) if path.starts_with(STRING_TABLE) && !link.arguments.has("force") => {
                copies.iter().all(|copy| has_strings(data, copy))
            }
            Some(data) => {
                copies.contains(data) || (path.starts_with(MANIFEST) && link.arguments.has("manifest"))
            }
            None => path.starts_with(MANIFEST) && has_manifest,
        };
        require!(is_right, "the resource {path} is missing, or is not the input's");
    }
    // The trace does not name a `.res` file that is a member of an archive.
    if !link.arguments.has("wholearchive whole-archive") {
        for path in actual.keys().filter(|path| !path.starts_with(MANIFEST)) {
            require!(expected.contains_key(path), "no input has the resource {path}");
        }
    }
}

/// A block has 16 strings, each after its length. An empty one leaves its place to other inputs.
fn has_strings(mut merged: &[u8], mut block: &[u8]) -> bool {
    while block.len() >= 2 && merged.len() >= 2 {
        let (ours, theirs);
        (ours, merged) = merged.split_at(2 + 2 * usize::from(u16_at(merged, 0)));
        (theirs, block) = block.split_at(2 + 2 * usize::from(u16_at(block, 0)));
        if theirs.len() > 2 && ours != theirs {
            return false;
        }
    }
    block.iter().all(|&byte| byte == 0)
}

pub fn of_image(image: &Image) -> Resources {
    let tree = image.directory(pe::IMAGE_DIRECTORY_ENTRY_RESOURCE);
    let mut resources = Vec::new();
    for (path, entry) in leaves(tree, 0, "") {
        resources.push((path, &image.bytes_at(u32_at(tree, entry))[..u32_at(tree, entry + 4) as usize]));
    }
    resources
}

fn of_inputs(link: &Link) -> Resources {
    let mut resources = Vec::new();
    for file in link.inputs.files.iter().filter(|file| file.bytes.starts_with(&RES_FILE)) {
        read_res_file(file.bytes, &mut resources);
    }
    for object in &link.inputs.objects {
        let Some(tree) = object.section_named(".rsrc$01").or(object.section_named(".rsrc")) else { continue };
        for (path, entry) in leaves(tree.data, 0, "") {
            let symbol =
                &object.symbols[tree.relocation_at(entry as u32).expect("a resource has no data").symbol];
            let section = &object.sections[symbol.section().expect("a resource has no data")];
            let start = (symbol.value + u32_at(tree.data, entry)) as usize;
            resources.push((path, &section.data[start..][..u32_at(tree.data, entry + 4) as usize]));
        }
    }
    resources
}

/// The path and the offset of each data entry below a directory table.
fn leaves(tree: Bytes, table: usize, path: &str) -> Vec<(String, usize)> {
    const HIGH_BIT: u32 = 1 << 31;
    let mut found = Vec::new();
    if tree.is_empty() {
        return found;
    }
    let count = usize::from(u16_at(tree, table + 12) + u16_at(tree, table + 14));
    let mut numbers = Vec::new();
    for entry in tree[table + 16..].chunks(8).take(count) {
        let [name, target] = [u32_at(entry, 0), u32_at(entry, 4)];
        let path = if name & HIGH_BIT == 0 {
            numbers.push(name);
            format!("{path}{name}/")
        } else {
            let at = (name - HIGH_BIT) as usize;
            format!("{path}{}/", wide_text(&tree[at + 2..][..2 * usize::from(u16_at(tree, at))]))
        };
        if target & HIGH_BIT == 0 {
            found.push((path, target as usize));
        } else {
            found.extend(leaves(tree, (target - HIGH_BIT) as usize, &path));
        }
    }
    require!(numbers.is_sorted(), "the resources under {path}/ are not sorted, so the loader misses some");
    found
}

fn read_res_file(bytes: Bytes, resources: &mut Resources) {
    let mut start = 32;
    while start < bytes.len() {
        let [size, header_size] = [0, 4].map(|at| u32_at(bytes, start + at) as usize);
        let mut path = String::new();
        let mut at = start + 8;
        for _type_then_name in 0..2 {
            if u16_at(bytes, at) == 0xffff {
                path += &format!("{}/", u16_at(bytes, at + 2));
                at += 4;
            } else {
                let length = 2 * bytes[at..].chunks(2).take_while(|unit| unit != &[0, 0]).count();
                path += &format!("{}/", wide_text(&bytes[at..at + length]));
                at += length + 2;
            }
        }
        let language = u16_at(bytes, at.next_multiple_of(4) + 6);
        if path != "0/0/" {
            resources.push((format!("{path}{language}/"), &bytes[start + header_size..][..size]));
        }
        start = (start + header_size + size).next_multiple_of(4);
    }
}

/// The loader ignores the case of a resource's name.
fn wide_text(bytes: &[u8]) -> String {
    String::from_utf16_lossy(&Vec::from_iter(bytes.chunks(2).map(|unit| u16_at(unit, 0)))).to_uppercase()
}
