//! Compiles a generated program once, and links and runs it many times.

use fastrand::Rng;
use object::{Object, ObjectSymbol};

use super::program::Program;
use crate::common::*;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Lto {
    None,
    Plugin,
    /// By `--lto-compiler`.
    Compiler,
}

pub struct Build<'a> {
    t: &'a Case,
    is_gcc: bool,
    /// `-flto` or `-flto=thin`.
    lto_flag: &'static str,
    flags: String,
    library_flags: String,
}

impl<'a> Build<'a> {
    /// Machine code goes to the folder `plain`. The folder `lto` has the same objects, most of them for LTO.
    pub fn compile(t: &'a Case, compiler: &str, program: &Program, random: &mut Rng) -> Self {
        let is_gcc = compiler == "gcc";
        let lto_flag = if is_gcc || random.bool() { "-flto" } else { "-flto=thin" };
        let is_pie = random.bool();
        let mut flags = format!("{} {}", if is_pie { "-pie" } else { "-no-pie" }, program.flags);
        if !program.script.is_empty() {
            t.write("script", format!("SECTIONS {{ {} }} INSERT AFTER .text;", program.script));
            flags += " -Wl,-T,script";
        }
        let mut library_flags = String::new();
        if !program.versioned.is_empty() && random.bool() {
            t.write("versions", format!("V1 {{ global: {}; local: *; }};", program.versioned.join("; ")));
            library_flags += "-Wl,--version-script=versions";
        }
        let build = Self { t, is_gcc, lto_flag, flags, library_flags };

        let main = format!("{} int main(void) {{ {} }}", program.declarations, program.main);
        let groups = [
            ("main", "c", &[main][..], true),
            ("unit", "c", &program.units, true),
            ("cpp", "cc", &program.cpp, true),
            ("library", "c", &program.library, true),
            ("native", "c", &program.native, false),
            ("assembly", "s", &program.assembly, false),
        ];
        let driver = build.driver();
        let mut script = "mkdir plain lto\n".to_owned();
        for (stem, language, sources, may_optimize) in groups {
            for (index, source) in sources.iter().enumerate() {
                let name = format!("{stem}{index}");
                t.write(&format!("{name}.{language}"), source);
                let level = ["-O0", "-O1", "-O2", "-Os"][random.usize(..4)];
                let sections = ["", "-ffunction-sections -fdata-sections"][usize::from(random.u8(..5) > 0)];
                let model = if is_pie || stem == "library" { "-fPIC" } else { "-fno-pic" };
                let compile =
                    format!("{driver} -w -c {level} {sections} {model} -Wa,--noexecstack {name}.{language}");
                script += &format!("{compile} -o plain/{name}.o\n");
                if may_optimize && random.u8(..5) > 0 {
                    script += &format!("{compile} {lto_flag} -o lto/{name}.o\n");
                } else {
                    script += &format!("cp plain/{name}.o lto\n");
                }
            }
        }
        let archiver = if is_gcc { format!("{}-gcc-ar", t.target.triple()) } else { "llvm-ar-19".into() };
        script += &format!("for d in plain lto; do {archiver} rcs $d/units.a $d/unit[23].o; done\n");
        // The checker has cases of its own, and would take most of the time here.
        script += "mkdir bin; ln -s $HELD bin/ld";
        t.sh(&script);
        build
    }

    fn driver(&self) -> String {
        let triple = self.t.target.triple();
        if self.is_gcc { format!("{triple}-gcc") } else { format!("clang-19 --target={triple}") }
    }

    /// The start of a command that links.
    fn linker(&self, lto: Lto) -> String {
        let triple = self.t.target.triple();
        let without_plugin = format!("{triple}-gcc -Bbin -fno-use-linker-plugin -fno-lto");
        let named = format!("{without_plugin} -Wl,--lto-compiler-flag=-O2,--lto-compiler=/usr/bin");
        match lto {
            Lto::None => without_plugin,
            Lto::Plugin if self.is_gcc => format!("{} -Bbin -w -O2 -flto", self.driver()),
            Lto::Plugin => format!("{} --ld-path=bin/ld -O2 {}", self.driver(), self.lto_flag),
            Lto::Compiler if self.is_gcc => format!("{named}/{triple}-gcc,--lto-compiler-flag=-w"),
            Lto::Compiler => format!("{named}/clang-19,--lto-compiler-flag=--target={triple}"),
        }
    }

    /// Links both outputs. Gives the lines that the program prints, and one for each export.
    pub fn observe(&self, lto: Lto, transformations: &str) -> Vec<String> {
        let Self { t, flags, library_flags, .. } = self;
        let link = format!("{} {transformations}", self.linker(lto));
        let folder = if lto == Lto::None { "plain" } else { "lto" };
        let objects = format!("{folder}/{{main0,unit[01],native?,assembly?,cpp?}}.o {folder}/units.a");
        t.sh(&format!(
            "{link} -shared {folder}/library?.o {library_flags} -o lib.so
             {link} {objects} lib.so -lstdc++ {flags} -o program"
        ));
        let outcome = t.run("program");
        let mut lines = Vec::from_iter(outcome.stdout.lines().map(String::from));
        assert!(outcome.code == Some(0), "{link} gives a program that fails: {outcome:?}");
        for name in ["lib.so", "program"] {
            lines.extend(exports(&t.open(name)));
        }
        lines
    }
}

/// With the kind and the binding of each, and the size of a variable.
fn exports(binary: &Binary) -> Vec<String> {
    let elf = binary.elf();
    let mut lines = Vec::new();
    for symbol in elf.dynamic_symbols().filter(|symbol| !symbol.is_undefined() && !symbol.is_local()) {
        let binding = if symbol.is_weak() { "WEAK" } else { "GLOBAL" };
        let size = if symbol.kind() == object::SymbolKind::Text { 0 } else { symbol.size() };
        lines.push(format!(
            "{} exports {} {:?} {binding} {size}",
            binary.name,
            symbol.name().unwrap(),
            symbol.kind()
        ));
    }
    lines
}
