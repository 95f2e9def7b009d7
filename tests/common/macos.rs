//! A case that links for macOS, and runs its programs under `tests/macos`.

use std::ops::Deref;
use std::process::Command;
use std::sync::LazyLock;

use super::{Case, Outcome, aarch64, each_target};

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/macos");

pub static SDK: LazyLock<String> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/macos-sdk");
    Outcome::of(&mut Command::new(script)).succeeds().trim().into()
});

pub struct MacOs(Case);

/// For arm64 and macOS 14, which has chained fixups.
pub fn macos(case: impl FnOnce(&MacOs)) {
    aarch64(|t| case(&MacOs(t.clone())));
}

/// The same, and for x86-64 and macOS 11, which has opcodes and lazy binding.
pub fn each_mac(case: impl Fn(&MacOs)) {
    each_target(|t| case(&MacOs(t.clone())));
}

impl Deref for MacOs {
    type Target = Case;

    fn deref(&self) -> &Case {
        &self.0
    }
}

impl MacOs {
    /// The same folder, but lld does the links.
    pub fn lld(&self) -> Self {
        Self(self.0.lld())
    }

    pub fn cpu(&self) -> &'static str {
        self.pick("x86_64", "arm64")
    }

    pub fn triple(&self) -> &'static str {
        self.pick("x86_64-apple-macos11", "arm64-apple-macos14")
    }

    /// What each link starts with, after `-flavor darwin`.
    pub fn platform(&self) -> String {
        format!(
            "-arch {} -platform_version macos {}.0 15.0 -syslibroot {}",
            self.cpu(),
            self.pick(11, 14),
            *SDK
        )
    }

    /// Writes a source and compiles it: `t.clang("a.cc -O2", source)` makes `a.o`.
    #[track_caller]
    pub fn clang(&self, line: &str, source: &str) {
        let name = line.split(' ').next().unwrap();
        let (stem, language) = name.rsplit_once('.').unwrap();
        let prelude = match language {
            "c" | "m" => "int printf(const char *, ...);\n",
            "cc" => "extern \"C\" int printf(const char *, ...);\n",
            _ => "",
        };
        self.write(name, format!("{prelude}{source}\n"));
        let arguments = format!("--target={} -isysroot {} -w -c -o {stem}.o {line}", self.triple(), *SDK);
        self.execute("clang-19", &arguments).succeeds();
    }

    /// Writes a stub of version 4. Each of `lists` is a key, a colon and the names.
    pub fn stub(&self, path: &str, install_name: &str, lists: &[&str]) {
        let targets = "targets: [ arm64-macos, x86_64-macos ]";
        let mut text = format!(
            "--- !tapi-tbd\ntbd-version: 4\n{targets}\ninstall-name: '{install_name}'\nexports:\n  - {targets}\n"
        );
        for (key, names) in lists.iter().map(|list| list.split_once(": ").unwrap()) {
            text += &format!("    {key}: [ {names} ]\n");
        }
        self.write(path, text + "...\n");
    }

    /// Links against libSystem, and gives the messages. The output is `a.out`, unless there is a `-o`.
    #[track_caller]
    pub fn ld(&self, arguments: &str) -> String {
        let output = arguments.split(' ').skip_while(|&word| word != "-o").nth(1).unwrap_or("a.out");
        self.twice(output, |threads| self.link_directly(&format!("--threads={threads} {arguments}")))
    }

    #[track_caller]
    pub fn ld_fails(&self, arguments: &str) -> String {
        let messages = self.link_directly(&format!("-o failed {arguments}")).fails();
        assert!(!self.path("failed").exists());
        messages
    }

    fn link_directly(&self, arguments: &str) -> Outcome {
        self.execute(self.linker(), &format!("-flavor darwin {} {arguments} -lSystem", self.platform()))
    }

    /// As [`Case::sh`], where `$MAC` links against libSystem, and `$CC` is Clang for this Mac.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let (platform, triple, sdk) = (self.platform(), self.triple(), &*SDK);
        self.0.sh(&format!(
            "SDK={sdk} MAC=\"$LD -flavor darwin {platform} -lSystem\" CC='clang-19 --target={triple} -isysroot {sdk}'\n{script}"
        ))
    }

    pub fn attempt(&self, program: &str) -> Outcome {
        self.execute("env", &format!("HELD_TEST_SDK={} {STAND_IN} {program}", *SDK))
    }

    /// What a program that has to succeed prints.
    #[track_caller]
    pub fn run(&self, program: &str) -> String {
        self.attempt(program).succeeds()
    }

    #[track_caller]
    pub fn objdump(&self, arguments: &str) -> String {
        self.execute("llvm-objdump-19", &format!("--macho {arguments}")).succeeds()
    }

    /// The names of the symbols that `llvm-nm` lists, between spaces.
    #[track_caller]
    pub fn names(&self, arguments: &str) -> String {
        self.execute("llvm-nm-19", &format!("-j {arguments}")).succeeds().trim().replace('\n', " ")
    }

    /// `None` if `a.out` does not define the symbol.
    pub fn address(&self, symbol: &str) -> Option<u64> {
        let table = self.execute("llvm-nm-19", "--defined-only a.out").succeeds();
        let row = table.lines().find(|row| row[19..] == *symbol)?;
        u64::from_str_radix(&row[..16], 16).ok()
    }
}
