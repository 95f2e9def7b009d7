//! Holds the crate's modules to their layers, as docs/architecture.md draws them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// A module may import only those after it.
const LAYERS: [&str; 20] = [
    "commands",
    "audit",
    "analysis",
    "toolchain",
    "link",
    "macho",
    "coff",
    "pdb",
    "elf",
    "lto",
    "inspect",
    "provenance",
    "output",
    "passes",
    "isa",
    "script",
    "cli",
    "input",
    "demangle",
    "base",
];

/// The words that start a path which is spelled out, and which a rule below is about.
const PATH_STARTS: [&str; 6] = ["crate", "super", "std", "libc", "rustix", "windows_sys"];

/// Each of these modules, with the only others that may name it. What those offer in turn is open to all.
const PRIVATE_MODULES: [(&str, &[&str]); 10] = [
    ("elf", &["link::elf"]),
    ("coff", &["link::coff", "link::librarian"]),
    ("macho", &["link::macho"]),
    ("macho::arch::arm64", &["macho::arch"]),
    ("macho::arch::x86_64", &["macho::arch"]),
    ("pdb", &["coff", "link::coff"]),
    ("elf::arch::x86_64", &["elf::arch"]),
    ("elf::arch::aarch64", &["elf::arch"]),
    ("coff::arch::x86_64", &["coff::arch"]),
    ("toolchain", &["commands"]),
];

/// Each way to reach the operating system, with the only module that may take it.
const SYSTEM_INTERFACES: [(&str, &str); 9] = [
    ("libc", "base::sys::unix"),
    ("rustix", "base::sys::unix"),
    ("std::os::fd", "base::sys::unix"),
    ("std::os::unix", "base::sys::unix"),
    ("std::os::windows", "base::sys::windows"),
    ("windows_sys", "base::sys::windows"),
    ("std::fs", "base::sys"),
    ("std::env", "base::sys"),
    ("std::process::Command", "base::sys"),
];

type ModulePath = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path that it imports or spells out, from the crate's root.
    paths: Vec<ModulePath>,
    /// What each imported name stands for, so that a re-export hides no import.
    names: BTreeMap<String, ModulePath>,
}

#[derive(Default)]
struct Crate(BTreeMap<ModulePath, Module>);

impl Crate {
    fn read(folder: &Path) -> Self {
        let mut modules = Self::default();
        modules.add_file(folder, &[], &folder.join("lib.rs"));
        modules
    }

    fn add_file(&mut self, root: &Path, module: &[String], file: &Path) {
        let source = std::fs::read_to_string(file).unwrap();
        self.add(root, module, source.parse().unwrap());
    }

    fn add(&mut self, root: &Path, module: &[String], tokens: TokenStream) {
        self.0.entry(module.to_vec()).or_default();
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let Some((first, after)) = rest.split_first() {
            match (first, after) {
                (TokenTree::Ident(word), [TokenTree::Ident(name), body, tail @ ..]) if word == "mod" => {
                    self.add_child(root, &[module, &[name.to_string()]].concat(), body);
                    rest = tail;
                }
                (TokenTree::Ident(word), _) if word == "use" => {
                    rest = after;
                    self.add_paths(module, module.to_vec(), &mut rest, true);
                }
                (TokenTree::Ident(word), [TokenTree::Punct(colon), ..])
                    if colon.as_char() == ':' && PATH_STARTS.iter().any(|start| word == start) =>
                {
                    self.add_paths(module, module.to_vec(), &mut rest, false);
                }
                (TokenTree::Group(group), _) => {
                    self.add(root, module, group.stream());
                    rest = after;
                }
                _ => rest = after,
            }
        }
    }

    fn add_child(&mut self, root: &Path, child: &[String], body: &TokenTree) {
        if let TokenTree::Group(inline) = body {
            return self.add(root, child, inline.stream());
        }
        let stem = root.join(child.join("/"));
        let file = if stem.is_dir() { stem.join("mod.rs") } else { stem.with_extension("rs") };
        self.add_file(root, child, &file);
    }

    /// Takes a path, or a tree of them, off the front of `tokens`.
    fn add_paths(
        &mut self,
        module: &[String],
        mut path: ModulePath,
        tokens: &mut &[TokenTree],
        is_import: bool,
    ) {
        loop {
            match tokens.split_off_first() {
                Some(TokenTree::Ident(name)) if name == "crate" => path.clear(),
                Some(TokenTree::Ident(name)) if name == "super" => _ = path.pop(),
                Some(TokenTree::Ident(name)) if name != "self" => path.push(name.to_string()),
                Some(TokenTree::Group(list)) => {
                    let list: Vec<TokenTree> = list.stream().into_iter().collect();
                    for mut item in list.split(|token| token.to_string() == ",") {
                        self.add_paths(module, path.clone(), &mut item, is_import);
                    }
                    return;
                }
                None => return,
                _ => {}
            }
            match *tokens {
                [TokenTree::Punct(colon), _, after @ ..] if colon.as_char() == ':' => *tokens = after,
                _ => break,
            }
        }
        let importer = self.0.get_mut(module).unwrap();
        if is_import
            && path.split_last().is_some_and(|(_, parent)| parent != module)
            && let Some(name) = path.last()
        {
            importer.names.entry(name.clone()).or_insert(path.clone());
        }
        importer.paths.push(path);
    }

    /// The module that defines what `path` names.
    fn definer(&self, path: &[String]) -> ModulePath {
        let length = (0..=path.len()).rfind(|&length| self.0.contains_key(&path[..length])).unwrap();
        let (module, rest) = path.split_at(length);
        match rest.first().and_then(|name| self.0[module].names.get(name)) {
            Some(original) if !path.starts_with(original) => self.definer(&[original, &rest[1..]].concat()),
            _ => module.to_vec(),
        }
    }

    /// For each two modules with one parent of which the first imports from the second, a place where it does.
    fn imports(&self) -> BTreeMap<(String, String), String> {
        let mut imports = BTreeMap::new();
        for (from, module) in &self.0 {
            for path in &module.paths {
                let to = self.definer(path);
                let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
                if shared < from.len().min(to.len()) {
                    let siblings = (from[..=shared].join("::"), to[..=shared].join("::"));
                    imports.insert(siblings, format!("{} imports {}", from.join("::"), path.join("::")));
                }
            }
        }
        imports
    }

    /// The imports that lie on a circle, or between two.
    fn circles(&self) -> Vec<String> {
        let mut imports = self.imports();
        loop {
            let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.keys().cloned().unzip();
            let count = imports.len();
            imports.retain(|(from, to), _| imported.contains(from) && importers.contains(to));
            if imports.len() == count {
                return imports.into_values().collect();
            }
        }
    }
}

fn is_within(path: &[String], module: &str) -> bool {
    path.starts_with(&Vec::from_iter(module.split("::").map(String::from)))
}

fn held() -> Crate {
    Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
}

#[test]
fn imports_run_down_the_layers() {
    let layer = |name: &str| LAYERS.iter().position(|&layer| layer == name).expect("each module has a layer");
    for ((from, to), place) in held().imports() {
        assert!(from.contains("::") || layer(&from) < layer(&to), "{place}");
    }
}

#[test]
fn modules_that_lie_side_by_side_form_no_circle() {
    let circles = held().circles();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn the_architecture_page_lists_the_same_layers_as_the_crate_has() {
    let (_, page) = include_str!("../docs/architecture.md").split_once("| Folder | Job |").unwrap();
    let (table, _) = page.split_once("\n\n").unwrap();
    let listed = Vec::from_iter(table.lines().filter_map(|row| row.split('`').nth(1)));
    assert_eq!(listed, LAYERS);
    let held = held();
    let folders = BTreeSet::from_iter(held.0.keys().filter_map(|module| module.first()).map(String::as_str));
    assert_eq!(folders, BTreeSet::from(LAYERS));
}

#[test]
fn each_format_and_each_machine_is_private() {
    let held = held();
    for (private, importers) in PRIVATE_MODULES {
        assert!(held.0.keys().any(|module| module.join("::") == private), "there is no {private}");
        for (from, module) in &held.0 {
            if is_within(from, private) || importers.iter().any(|importer| is_within(from, importer)) {
                continue;
            }
            for path in &module.paths {
                assert!(!is_within(path, private), "{} imports from {private}", from.join("::"));
            }
        }
    }
}

#[test]
fn only_sys_reaches_the_system_and_only_its_hosts_folder_knows_the_host() {
    let held = held();
    for (interface, owner) in SYSTEM_INTERFACES {
        let mut users = Vec::new();
        for (from, module) in &held.0 {
            // A path into another crate is recorded as if it were below the module that has it.
            let mut outside_paths = module.paths.iter().filter_map(|path| path.strip_prefix(&from[..]));
            if outside_paths.any(|path| is_within(path, interface)) {
                users.push(from);
            }
        }
        assert!(!users.is_empty(), "no use of {interface} was seen");
        for user in users {
            assert!(is_within(user, owner), "{} uses {interface}", user.join("::"));
        }
    }
}

#[test]
fn a_circle_is_found_through_re_exports_and_spelled_out_paths() {
    let circles = |body: &str| {
        let source = format!(
            "mod outer {{ pub use a::A; mod a {{ use super::{{b::B}}; }} mod b {{ fn f() {{ {body} }} }} }}"
        );
        let mut modules = Crate::default();
        modules.add(Path::new(""), &[], source.parse().unwrap());
        modules.circles().len()
    };
    assert_eq!(circles("other::A::new();"), 0);
    assert_eq!(circles("super::A::new();"), 2);
    assert_eq!(circles("use crate::outer::{self, a::A};"), 2);
}
