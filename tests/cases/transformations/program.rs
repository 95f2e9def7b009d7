//! A generated program: its sources, and the flags and scripts of its links.

use fastrand::Rng;

use super::{layout, symbols};
use crate::common::Target;

/// The C files of the executable. The last two are members of an archive.
pub const UNITS: usize = 4;

const HEADER: &str = r#"
    int printf(const char *, ...);
    #define KEPT __attribute__((noinline))
    // The optimiser cannot see through this, so a comparison is made when the program runs.
    #define OPAQUE(pointer) ({ const void *volatile opaque = (const void *)(pointer); opaque; })
"#;

pub struct Program {
    pub random: Rng,
    pub target: Target,
    /// C that may go through LTO.
    pub units: [String; UNITS],
    /// C that never does, since it counts on the order of its sections or holds assembly. These are linked in order.
    pub native: [String; 3],
    /// Linked in order too.
    pub assembly: [String; 2],
    pub cpp: [String; 2],
    pub library: [String; 2],
    /// What comes before `main`, and its body.
    pub declarations: String,
    pub main: String,
    /// Output sections that a script adds.
    pub script: String,
    pub flags: String,
    /// What the library's version script makes global, if it has one.
    pub versioned: Vec<String>,
    /// Tells the names of the current observation from those of the others.
    number: usize,
}

impl Program {
    pub fn generate(random: Rng, target: Target) -> Self {
        let header = || HEADER.to_owned();
        let mut program = Self {
            random,
            target,
            units: std::array::from_fn(|_| header()),
            native: std::array::from_fn(|_| header()),
            assembly: Default::default(),
            cpp: std::array::from_fn(|_| format!("extern \"C\" {HEADER}")),
            library: std::array::from_fn(|_| header()),
            declarations: header(),
            main: String::new(),
            script: String::new(),
            flags: String::new(),
            versioned: Vec::new(),
            number: 0,
        };
        // Slack is a share of the output's size.
        program.units[0] += "const char ballast[1 << 20] = {1};\n";
        program.observe("extern const char ballast[];", "*(const char *)OPAQUE(ballast)");
        for observation in layout::OBSERVATIONS.iter().chain(symbols::OBSERVATIONS) {
            for _ in 0..program.random.usize(..3) {
                program.number += 1;
                observation(&mut program);
            }
        }
        program
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// In all text that an observation adds, `#` stands for its number.
    pub fn number(&self, text: &str) -> String {
        text.replace('#', &self.number.to_string()) + "\n"
    }

    /// Adds C to any unit.
    pub fn define(&mut self, text: &str) {
        let unit = self.random.usize(..UNITS);
        self.define_in(unit, text);
    }

    pub fn define_in(&mut self, unit: usize, text: &str) {
        let text = self.number(text);
        self.units[unit] += &text;
    }

    pub fn define_native(&mut self, file: usize, text: &str) {
        let text = self.number(text);
        self.native[file] += &text;
    }

    pub fn define_in_assembly(&mut self, file: usize, text: &str) {
        let text = self.number(text);
        self.assembly[file] += &text;
    }

    pub fn define_in_cpp(&mut self, file: usize, text: &str) {
        let text = self.number(text);
        self.cpp[file] += &text;
    }

    pub fn define_in_library(&mut self, text: &str) {
        let text = self.number(text);
        self.library[self.random.usize(..2)] += &text;
    }

    pub fn add_flag(&mut self, flag: &str) {
        self.flags += &format!(" -Wl,{}", self.number(flag).trim());
    }

    /// Has `main` print an expression of type `int`.
    pub fn observe(&mut self, declarations: &str, expression: &str) {
        self.declarations += &self.number(declarations);
        let label = self.number(expression).trim().replace(['"', '%', '\\', '\n'], "");
        self.main += &self.number(&format!(r#"printf("{label} is %d\n", (int)({expression}));"#));
    }
}
