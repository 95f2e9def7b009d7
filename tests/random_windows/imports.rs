//! Objects that use functions and variables of DLLs, through every kind of import library.

use fastrand::Rng;

use crate::libraries::{self, Export};
use crate::link::{Flavor, Link, Role};
use crate::object_file::{CODE, ObjectFile, WRITABLE};
use crate::source::{Source, tag};
use crate::{one_in, pick};

/// Each with whether it is a variable.
const NAMES: [(&str, bool); 5] =
    [("open", false), ("read", false), ("close", false), ("count", true), ("table", true)];
const DLLS: [&str; 4] = ["one.dll", "Two.dll", "three.pyd", "four.dll"];

pub fn generate(random: &mut Rng, flavor: Flavor) -> Link {
    let mut link = Link::new(flavor);
    let mut main = Source::main(&mut link);
    add_uses(random, &mut link, &mut main);
    if one_in(random, 6) {
        let (name, is_data) = pick(random, &NAMES);
        link.mention("main", Role::Defines, name);
        define(&mut main.object, name, is_data, "main");
    }
    if one_in(random, 3) {
        main.refer_to("helper");
    }
    link.add_object(main);
    let mut helper = Source::new("helper");
    define(&mut helper.object, "helper", false, "helper");
    add_uses(random, &mut link, &mut helper);
    link.add_file("helper.lib", libraries::archive(vec![("helper.o".into(), helper.finish())]));
    link.add_argument("helper.lib");

    let count = random.usize(1..4);
    for index in 0..count {
        let mut exports = Vec::new();
        for (ordinal, (name, is_data)) in (1..).zip(NAMES) {
            // The last library has every name, so that few links have an undefined one.
            if index + 1 == count || one_in(random, 3) {
                exports.push(Export { name, is_data, ordinal: one_in(random, 5).then_some(ordinal) });
            }
        }
        if !exports.is_empty() {
            add_library(random, &mut link, &format!("i{index}"), &exports);
        }
    }
    if one_in(random, 3) {
        link.add_flag("--gc-sections", "/opt:noref");
    }
    // Without GNU ld, nothing would show that lld alone exports no name that a library has too.
    if one_in(random, 6) && !link.arguments.contains("--delayload") {
        link.add_flag("--shared", "/dll");
    }
    link
}

fn define(object: &mut ObjectFile, name: &str, is_data: bool, owner: &str) {
    let (stem, characteristics) = if is_data { (".data", WRITABLE) } else { (".text", CODE) };
    let section = object.section(stem, characteristics, 8, &tag(&format!("{name} of {owner}")));
    object.define(name, section, 0);
}

fn add_uses(random: &mut Rng, link: &mut Link, source: &mut Source) {
    for (name, is_data) in NAMES {
        // Only MinGW imports a variable that is not declared so.
        let odds = if is_data && !link.is_mingw() { 30 } else { 3 };
        for (name, odds) in [(name.to_owned(), odds), (format!("__imp_{name}"), 3)] {
            if one_in(random, odds) {
                link.mention(&source.name, Role::Uses, &name);
                source.refer_to(&name);
            }
        }
    }
}

fn add_library(random: &mut Rng, link: &mut Link, stem: &str, exports: &[Export]) {
    let dll = pick(random, &DLLS);
    let file = format!("{stem}.lib");
    let kind = pick(
        random,
        if link.is_mingw() {
            &["short", "short", "long", "long", "DLL"]
        } else {
            &["short", "short", "long"]
        },
    );
    for export in exports {
        link.mention(&format!("{stem}({kind}, {dll})"), Role::Imports, export.name);
    }
    match kind {
        "short" => link.add_file(&file, libraries::short_imports(dll, exports, link.is_mingw())),
        "long" => link.add_file(&file, libraries::long_imports(stem, dll, exports)),
        _ => {
            let mut object = ObjectFile::default();
            for export in exports {
                define(&mut object, export.name, export.is_data, stem);
            }
            return link.add_dll(stem, object);
        }
    }
    // The peers refuse a later library that is whole, for the names that an earlier one has too.
    if stem == "i0" && one_in(random, 5) {
        return link.add_flag(
            &format!("--whole-archive {file} --no-whole-archive"),
            &format!("/wholearchive:{file}"),
        );
    }
    if one_in(random, 8) {
        link.add_flag(&file, &format!("/defaultlib:{stem}"));
    } else {
        link.add_argument(&file);
    }
    if kind == "short"
        && !link.arguments.contains("whole")
        && one_in(random, if link.is_mingw() { 10 } else { 4 })
    {
        link.add_flag(&format!("--delayload={dll}"), &format!("/delayload:{}", dll.to_uppercase()));
    }
}
