//! Objects and archives that define and use a few names in every way, with `$` groups and directives.

use fastrand::Rng;
use object::pe::*;

use crate::link::{Flavor, Link, Role};
use crate::object_file::{CODE, READ_ONLY, WRITABLE};
use crate::source::{Source, tag};
use crate::{libraries, one_in, pick};

const NAMES: [&str; 4] = ["alpha", "beta", "gamma", "delta"];
const SUFFIXES: [&str; 6] = ["", "$", "$a", "$B", "$m", "$mz"];
const SELECTIONS: [u8; 7] = [
    IMAGE_COMDAT_SELECT_ANY,
    IMAGE_COMDAT_SELECT_ANY,
    IMAGE_COMDAT_SELECT_ANY,
    IMAGE_COMDAT_SELECT_NODUPLICATES,
    IMAGE_COMDAT_SELECT_SAME_SIZE,
    IMAGE_COMDAT_SELECT_EXACT_MATCH,
    IMAGE_COMDAT_SELECT_LARGEST,
];

/// How most files define a name. If each chose freely, nearly every link would be refused.
#[derive(Clone, Copy)]
enum Habit {
    Plain,
    Comdat(u8),
    Common,
    Weak,
}

struct Generator<'a> {
    random: &'a mut Rng,
    link: Link,
    habits: [Habit; NAMES.len()],
    has_plain_definition: [bool; NAMES.len()],
}

pub fn generate(random: &mut Rng, flavor: Flavor) -> Link {
    let habits = NAMES.map(|_| habit(random));
    let mut generator =
        Generator { random, link: Link::new(flavor), habits, has_plain_definition: [false; NAMES.len()] };
    let mut main = Source::main(&mut generator.link);
    generator.fill(&mut main, false);
    generator.link.add_object(main);
    let mut odds = 2;
    for index in 0..generator.random.usize(1..4) {
        if one_in(generator.random, odds) {
            let mut source = Source::new(&format!("o{index}"));
            generator.fill(&mut source, false);
            generator.link.add_object(source);
        } else {
            generator.add_archive(&format!("lib{index}"));
            // Few builds name an object after an archive.
            odds = 6;
        }
    }
    generator.add_last_resort();
    generator.add_flags();
    generator.link
}

fn habit(random: &mut Rng) -> Habit {
    let comdat = Habit::Comdat(pick(random, &SELECTIONS));
    pick(random, &[Habit::Plain, Habit::Plain, comdat, comdat, comdat, Habit::Common, Habit::Weak])
}

impl Generator<'_> {
    fn add_archive(&mut self, stem: &str) {
        let mut members = Vec::new();
        for index in 0..self.random.usize(1..3) {
            let mut source = Source::new(&format!("{stem}m{index}"));
            self.fill(&mut source, true);
            members.push((format!("{}.o", source.name), source.finish()));
        }
        let name = format!("{stem}.lib");
        self.link.add_file(&name, libraries::archive(members));
        match self.random.u8(..8) {
            0 => self.link.add_flag(
                &format!("--whole-archive {name} --no-whole-archive"),
                &format!("/wholearchive:{name}"),
            ),
            1 => self.link.add_flag(&name, &format!("/defaultlib:{stem}")),
            _ => self.link.add_argument(&name),
        }
    }

    /// An archive that has most names, so that few links have an undefined one. A directive may be all that names it.
    fn add_last_resort(&mut self) {
        let mut members = Vec::new();
        for name in NAMES {
            if !one_in(self.random, 8) {
                let mut source = Source::new(&format!("last{}", &name[..1]));
                self.define(&mut source, name, Habit::Plain);
                members.push((format!("{}.o", source.name), source.finish()));
            }
        }
        self.link.add_file("last.lib", libraries::archive(members));
        if self.link.is_mingw() || one_in(self.random, 2) {
            return self.link.add_argument("last.lib");
        }
        let mut source = Source::new("asks");
        source.add_directive(&mut self.link, "/DEFAULTLIB:\"last\"");
        self.link.add_object(source);
    }

    fn fill(&mut self, source: &mut Source, is_member: bool) {
        for (index, name) in NAMES.into_iter().enumerate() {
            let habit = if one_in(self.random, 6) { habit(self.random) } else { self.habits[index] };
            let is_single = matches!(habit, Habit::Plain | Habit::Comdat(IMAGE_COMDAT_SELECT_NODUPLICATES));
            // lld-link refuses a second weak external too.
            let is_single = is_single || (matches!(habit, Habit::Weak) && !self.link.is_mingw());
            let is_taken = is_single && self.has_plain_definition[index];
            if one_in(self.random, if is_taken { 12 } else { 2 }) {
                self.has_plain_definition[index] |= is_single && !(is_member && one_in(self.random, 2));
                self.define(source, name, habit);
            }
            if one_in(self.random, 2) {
                self.link.mention(&source.name, Role::Uses, name);
                source.refer_to(name);
            }
        }
        for index in 0..self.random.usize(..3) {
            source.add_entry(pick(self.random, &SUFFIXES), &index.to_string());
        }
        if one_in(self.random, 4) {
            let directive = self.directive();
            source.add_directive(&mut self.link, &directive);
        }
    }

    fn define(&mut self, source: &mut Source, name: &str, habit: Habit) {
        let own_tag = tag(&format!("{name} of {}", source.name));
        let (stem, characteristics) =
            pick(self.random, &[(".text", CODE), (".rdata", READ_ONLY), (".data", WRITABLE)]);
        let alignment = pick(self.random, &[1, 8, 64]);
        let role = match habit {
            Habit::Plain => {
                let section = source.object.section(stem, characteristics, alignment, &own_tag);
                source.object.define(name, section, 0);
                Role::Defines
            }
            Habit::Comdat(selection) => self.define_comdat(source, name, selection),
            Habit::Common => {
                source.object.define(name, 0, pick(self.random, &[4, 16, 100]));
                Role::Common
            }
            Habit::Weak => {
                let default = format!(".weak.{name}.{}", source.name);
                let is_null = one_in(self.random, 3);
                let section = if is_null {
                    u16::MAX
                } else {
                    source.object.section(stem, characteristics, alignment, &own_tag)
                };
                source.object.define(&default, section, 0);
                // GCC asks for no search of libraries, and Clang for an alias, which archivers put in the index.
                let search =
                    pick(self.random, &[IMAGE_WEAK_EXTERN_SEARCH_NOLIBRARY, IMAGE_WEAK_EXTERN_SEARCH_ALIAS]);
                source.object.define_weakly(name, &default, search);
                if search == IMAGE_WEAK_EXTERN_SEARCH_ALIAS && !is_null {
                    source.object.offered.push(name.into());
                }
                Role::Weak { search, is_null }
            }
        };
        self.link.mention(&source.name, role, name);
    }

    fn define_comdat(&mut self, source: &mut Source, name: &str, selection: u8) -> Role {
        let is_alike = selection == IMAGE_COMDAT_SELECT_EXACT_MATCH && !one_in(self.random, 6);
        let mut data = tag(&format!("{name} of {}", if is_alike { "all" } else { &source.name }));
        let may_grow = selection == IMAGE_COMDAT_SELECT_LARGEST || one_in(self.random, 6);
        if may_grow {
            data.resize(data.len() + pick(self.random, &[0, 8, 16]), 0);
        }
        // GNU ld knows a COMDAT's copies by their section's name too.
        let suffix = if self.link.is_mingw() { format!("${name}") } else { String::new() };
        let section = source.object.section(&format!(".rdata{suffix}"), READ_ONLY, 8, &data);
        source.object.make_comdat(section, selection, 0);
        source.object.define(name, section, 0);
        let mut parent = section;
        while one_in(self.random, 3) {
            let child =
                source.add_entry(pick(self.random, &SUFFIXES[2..]), &format!("{}{parent}", &name[..1]));
            source.object.make_comdat(child, IMAGE_COMDAT_SELECT_ASSOCIATIVE, parent);
            parent = child;
        }
        Role::Comdat { selection, size: data.len() }
    }

    fn directive(&mut self) -> String {
        let name = pick(self.random, &NAMES);
        let other = pick(self.random, &NAMES);
        if self.link.is_mingw() {
            return if one_in(self.random, 2) {
                format!("-export:{name},data")
            } else {
                format!("-aligncomm:\"{name}\",6")
            };
        }
        match self.random.u8(..8) {
            0 | 1 => format!("/alternatename:{name}={other}"),
            2 | 3 => format!("/include:{name}"),
            4 => format!("/export:{name},DATA"),
            5 => format!("/EXPORT:other_{name}={name},@{}", name.as_bytes()[0] % 16),
            6 => format!("/merge:.list={}", pick(self.random, &[".data", ".other"])),
            _ => format!("/nodefaultlib:{}", pick(self.random, &["lib0", "lib1.lib", "LIB2"])),
        }
    }

    fn add_flags(&mut self) {
        let name = pick(self.random, &NAMES);
        if one_in(self.random, 2) {
            self.link.add_flag("", "/opt:noref");
        } else if one_in(self.random, 3) {
            self.link.add_flag("--gc-sections", "/opt:ref,noicf");
        }
        if one_in(self.random, 4) {
            self.link.add_flag("--shared", "/dll");
        }
        if one_in(self.random, 5) {
            self.link.add_flag(&format!("-u {name}"), &format!("/include:{name}"));
        }
        if one_in(self.random, 8) {
            self.link.add_flag("--allow-multiple-definition", "/force:multiple");
        }
        if one_in(self.random, 8) {
            let directive = self.directive();
            self.link.add_flag("", &directive.replace('"', ""));
        }
    }
}
