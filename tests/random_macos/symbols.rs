//! Objects, archives and stubs that define and use a few names in every way.

use fastrand::Rng;

use crate::facts::tag;
use crate::link::{Link, Mention};

const NAMES: [&str; 4] = ["_alpha", "_beta", "_gamma", "_delta"];
const TARGETS: &str = "targets: [ arm64-macos, x86_64-macos ]";

/// How most files define a name. If each chose freely, nearly every link would be refused.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Habit {
    Strong,
    Weak,
    Common,
}

struct Generator<'a> {
    random: &'a mut Rng,
    link: Link,
    is_arm: bool,
    habits: [Habit; NAMES.len()],
    has_strong_definition: [bool; NAMES.len()],
}

pub fn generate(random: &mut Rng) -> Link {
    let habits = NAMES.map(|_| habit(random));
    let is_arm = random.bool();
    let mut generator = Generator {
        random,
        link: Link::default(),
        is_arm,
        habits,
        has_strong_definition: [false; NAMES.len()],
    };
    generator.add_platform();
    generator.add_object("main");
    generator.add_argument("main.o");
    for index in 0..generator.random.usize(1..4) {
        match generator.random.u8(..3) {
            0 => {
                generator.add_object(&format!("o{index}"));
                generator.add_argument(&format!("o{index}.o"));
            }
            1 => generator.add_archive(&format!("a{index}")),
            _ => generator.add_stub(&format!("d{index}"), 2),
        }
    }
    // This has most names, so that few links have an undefined one.
    generator.add_stub("last", 12);
    generator.add_flags();
    generator.link
}

fn habit(random: &mut Rng) -> Habit {
    random.choice([Habit::Strong, Habit::Strong, Habit::Weak, Habit::Weak, Habit::Common]).unwrap()
}

impl Generator<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<'t>(&mut self, choices: &[&'t str]) -> &'t str {
        choices[self.random.usize(..choices.len())]
    }

    fn add_argument(&mut self, argument: &str) {
        self.link.arguments += &format!("{argument} ");
    }

    fn mention(&mut self, line: String) {
        self.link.mentions.push(Mention { line });
    }

    fn add_platform(&mut self) {
        let cpu = if self.is_arm { "arm64" } else { "x86_64" };
        let version = self.pick(&["11.0", "14.0"]);
        self.link.triple = format!("{cpu}-apple-macos{version}");
        self.write_stub("System", "/usr/lib/libSystem.B.dylib", "    symbols: [ dyld_stub_binder ]\n");
        self.add_argument(&format!(
            "-arch {cpu} -platform_version macos {version} {version} -Z -L. -lSystem"
        ));
    }

    fn write_stub(&mut self, stem: &str, install_name: &str, lists: &str) {
        let text = format!(
            "--- !tapi-tbd\ntbd-version: 4\n{TARGETS}\ninstall-name: '{install_name}'\nexports:\n  - {TARGETS}\n{lists}...\n"
        );
        self.link.files.push((format!("lib{stem}.tbd"), text));
    }

    /// It lacks one name in `odds`.
    fn add_stub(&mut self, stem: &str, odds: u32) {
        let (mut strong, mut weak) = (vec!["_filler"], vec!["_weak_filler"]);
        for (name, habit) in NAMES.into_iter().zip(self.habits) {
            if !self.one_in(odds) {
                let is_weak = habit == Habit::Weak && !self.one_in(3);
                if is_weak {
                    weak.push(name)
                } else {
                    strong.push(name)
                }
                self.mention(format!("{stem} exports {name} weakly: {is_weak}"));
            }
        }
        let lists =
            format!("    symbols: [ {} ]\n    weak-symbols: [ {} ]\n", strong.join(", "), weak.join(", "));
        self.write_stub(stem, &format!("/opt/lib{stem}.dylib"), &lists);
        let flag = self.pick(&["-l", "-l", "-l", "-l", "-weak-l", "-needed-l"]);
        self.add_argument(&format!("{flag}{stem}"));
    }

    fn add_archive(&mut self, stem: &str) {
        let mut members = Vec::new();
        for index in 0..self.random.usize(1..3) {
            self.add_object(&format!("{stem}m{index}"));
            members.push(format!("{stem}m{index}.o"));
        }
        self.link.archives.push((format!("lib{stem}.a"), members));
        let flag = self.pick(&["", "", "", "", "-force_load", "-load_hidden"]);
        self.add_argument(&format!("{flag} lib{stem}.a"));
    }

    /// Its function is always kept, and so shows that the object is linked.
    fn add_object(&mut self, stem: &str) {
        let mut code = format!(".text\n.p2align 2\n.globl _{stem}\n.no_dead_strip _{stem}\n_{stem}:\n");
        let mut rest = String::new();
        for (index, name) in NAMES.into_iter().enumerate() {
            let habit = if self.one_in(6) { habit(self.random) } else { self.habits[index] };
            let is_taken = habit == Habit::Strong && self.has_strong_definition[index];
            let is_defined = self.one_in(if is_taken { 12 } else { 2 });
            if is_defined {
                self.has_strong_definition[index] |= habit == Habit::Strong;
                rest += &self.definition(stem, name, habit);
            }
            if self.one_in(2) {
                let is_weak = !is_defined && self.one_in(4);
                self.mention(format!("{stem} uses {name} weakly: {is_weak}"));
                if is_weak {
                    code += &format!(".weak_reference {name}\n");
                }
                code += &self.reference(name, &mut rest);
            }
        }
        let subsections = if self.one_in(5) { "" } else { ".subsections_via_symbols" };
        self.mention(format!("{stem} has subsections: {}", !subsections.is_empty()));
        let text = format!("{code}ret\n{}{rest}{subsections}\n", tag(&format!("file {stem}")));
        self.link.files.push((format!("{stem}.s"), text));
    }

    fn reference(&mut self, name: &str, rest: &mut String) -> String {
        match (self.random.u8(..3), self.is_arm) {
            (0, true) => format!("bl {name}\n"),
            (0, false) => format!("callq {name}\n"),
            (1, true) => format!("adrp x0, {name}@GOTPAGE\nldr x0, [x0, {name}@GOTPAGEOFF]\n"),
            (1, false) => format!("movq {name}@GOTPCREL(%rip), %rax\n"),
            _ => {
                let addend = self.pick(&["0", "0", "8", "4096", "-8"]);
                *rest += &format!(
                    ".data\n.p2align 3\n.no_dead_strip _to{name}\n_to{name}: .quad {name} + {addend}\n"
                );
                String::new()
            }
        }
    }

    fn definition(&mut self, stem: &str, name: &str, habit: Habit) -> String {
        let mut text = String::new();
        let is_hidden = self.one_in(5);
        if is_hidden {
            text += &format!(".private_extern {name}\n");
        }
        let weakness = if habit == Habit::Weak {
            self.pick(&[".weak_definition", ".weak_definition", ".weak_def_can_be_hidden"])
        } else {
            ""
        };
        self.mention(format!("{stem} defines {name} {habit:?} {weakness} hidden: {is_hidden}"));
        if habit == Habit::Common {
            return text + &format!(".comm {name}, {}, 3\n", self.pick(&["8", "16", "64"]));
        }
        if !weakness.is_empty() {
            text += &format!("{weakness} {name}\n");
        }
        let section = self.pick(&[".text", ".data", ".const"]);
        text + &format!(
            "{section}\n.p2align 3\n.globl {name}\n{name}:\n{}",
            tag(&format!("{name} of {stem}"))
        )
    }

    fn add_flags(&mut self) {
        let kind = self.pick(&["-execute", "-dylib -install_name @rpath/a.dylib", "-bundle"]);
        self.add_argument(kind);
        for flag in ["-dead_strip", "-dead_strip", "-dead_strip_dylibs"] {
            if self.one_in(4) {
                self.add_argument(flag);
            }
        }
        let name = self.pick(&NAMES);
        let flags = [
            format!("-u {name}"),
            format!("-U {name}"),
            format!("-exported_symbol _main -exported_symbol {name}*"),
            format!("-unexported_symbol {name}"),
            "-undefined dynamic_lookup".into(),
            "-flat_namespace".into(),
            "-all_load".into(),
        ];
        if let Some(flag) = flags.get(self.random.usize(..2 * flags.len())) {
            self.add_argument(flag);
        }
    }
}
