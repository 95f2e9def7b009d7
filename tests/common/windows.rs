//! A case that links for Windows, and runs its programs under Wine.

use std::ops::Deref;

use super::{Case, Outcome, x86_64};

const WINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wine");
const MINGW: &str = "x86_64-w64-mingw32";

/// What these cases need of Microsoft's C runtime, whose other parts are in Wine's DLLs.
const RUNTIME: &str = include_str!("windows_runtime.cc");
const IMPORTS: [(&str, &str); 3] = [
    ("msvcrt", "printf putchar exit _initterm memcpy memset"),
    ("vcruntime140", "_CxxThrowException __CxxFrameHandler3 __C_specific_handler __std_terminate"),
    ("kernel32", "LoadLibraryA GetModuleHandleA GetProcAddress RaiseException FindResourceA LoadResource"),
];

pub struct Windows(Case);

pub fn windows(case: impl FnOnce(&Windows)) {
    x86_64(|t| case(&Windows(t.clone())));
}

impl Deref for Windows {
    type Target = Case;

    fn deref(&self) -> &Case {
        &self.0
    }
}

impl Windows {
    /// The same folder, but lld does the links.
    pub fn lld(&self) -> Self {
        Self(self.0.lld())
    }

    /// Writes a source and compiles it to a `.o`, with `gcc` or `clang` for MinGW, or with `cl`: Clang for Microsoft's ABI.
    #[track_caller]
    pub fn compile(&self, compiler: &str, line: &str, source: &str) {
        let name = line.split(' ').next().unwrap();
        let (stem, language) = name.rsplit_once('.').unwrap();
        let linkage = if language == "cc" { "extern \"C\"" } else { "" };
        let prelude = if language == "s" {
            String::new()
        } else {
            format!("{linkage} int printf(const char *, ...);\n")
        };
        self.write(name, format!("{prelude}{source}\n"));
        let (program, target) = match compiler {
            "gcc" => (format!("{MINGW}-gcc-posix"), String::new()),
            "clang" => ("clang-19".into(), format!("--target={MINGW} -femulated-tls")),
            "cl" => (
                "clang-19".into(),
                "--target=x86_64-pc-windows-msvc -ffunction-sections -fdata-sections".into(),
            ),
            _ => panic!("no compiler is named {compiler}"),
        };
        self.execute(program, &format!("{target} -w -c -o {stem}.o {line}")).succeeds();
    }

    /// Makes `runtime.lib`.
    pub fn build_runtime(&self) {
        self.compile("cl", "runtime.cc -O1 -fno-exceptions", RUNTIME);
        for (dll, names) in IMPORTS {
            self.write("imports.def", format!("LIBRARY {dll}.dll\nEXPORTS\n{}\n", names.replace(' ', "\n")));
            self.sh(&format!("llvm-dlltool-19 -m i386:x86-64 -d imports.def -l {dll}.imports"));
        }
        self.sh("llvm-lib-19 /out:runtime.lib runtime.o *.imports");
    }

    /// Links through MinGW's `g++`, and gives the messages. The output is `a.exe`, unless there is a `-o`.
    #[track_caller]
    pub fn cxx(&self, arguments: &str) -> String {
        let output = arguments.split(' ').skip_while(|&word| word != "-o").nth(1).unwrap_or("a.exe");
        self.twice(output, |threads| self.through_gcc(&format!("-Wl,--threads={threads} {arguments}")))
    }

    #[track_caller]
    pub fn cxx_fails(&self, arguments: &str) -> String {
        self.through_gcc(arguments).fails()
    }

    /// Debian's MinGW GCC has the path of its `ld` built in, but takes `collect2` from a `-B`. GNU ld would refuse
    /// `--threads`, so a link that succeeds was not its.
    fn through_gcc(&self, arguments: &str) -> Outcome {
        let collect2 = self.linker().with_file_name("collect2");
        if !collect2.exists() {
            self.sh(
                r#"printf '#!/bin/sh\nexec %s "$@"\n' $LD >${LD%/ld}/collect2; chmod +x ${LD%/ld}/collect2"#,
            );
        }
        let folder = collect2.parent().unwrap().display();
        self.execute(
            format!("{MINGW}-g++-posix"),
            &format!("-B{folder} -fno-use-linker-plugin -static {arguments}"),
        )
    }

    /// Links with GNU ld's flags and no runtime, and gives the messages. The output is `a.exe`, unless there is a `-o`.
    #[track_caller]
    pub fn gnu(&self, arguments: &str) -> String {
        let output = arguments.split(' ').skip_while(|&word| word != "-o").nth(1).unwrap_or("a.exe");
        self.twice(output, |threads| {
            self.execute(self.linker(), &format!("-m i386pep --threads={threads} {arguments}"))
        })
    }

    #[track_caller]
    pub fn gnu_fails(&self, arguments: &str) -> String {
        self.execute(self.linker(), &format!("-m i386pep -o failed.exe {arguments}")).fails()
    }

    /// Links with link.exe's flags, and gives the messages. The output is `a.exe`, unless there is a `/out:`.
    #[track_caller]
    pub fn link(&self, arguments: &str) -> String {
        let output = arguments.split(' ').find_map(|word| word.strip_prefix("/out:")).unwrap_or("a.exe");
        self.twice(output, |threads| {
            self.execute(
                self.linker(),
                &format!("-flavor link /out:a.exe /brepro /threads:{threads} {arguments}"),
            )
        })
    }

    #[track_caller]
    pub fn link_fails(&self, arguments: &str) -> String {
        let messages =
            self.execute(self.linker(), &format!("-flavor link /out:failed.exe {arguments}")).fails();
        assert!(!self.path("failed.exe").exists());
        messages
    }

    /// What a program that has to succeed prints.
    #[track_caller]
    pub fn run(&self, program: &str) -> String {
        self.execute(WINE, program).succeeds().replace('\r', "")
    }

    #[track_caller]
    pub fn readobj(&self, arguments: &str) -> String {
        self.execute("llvm-readobj-19", arguments).succeeds()
    }

    /// The values of one field in what `llvm-readobj` prints, such as the `Name` of each export.
    #[track_caller]
    pub fn fields(&self, arguments: &str, field: &str) -> String {
        let text = self.readobj(arguments);
        let values = text.lines().filter_map(|line| line.trim().strip_prefix(field)?.strip_prefix(": "));
        Vec::from_iter(values.filter_map(|value| value.split(' ').next())).join(" ")
    }

    /// From a map that `--Map=map` or `/lldmap:map` wrote. `None` if the image does not have the symbol.
    pub fn address(&self, symbol: &str) -> Option<u32> {
        let map = self.text("map");
        let row = map.lines().find(|row| row.get(40..).is_some_and(|name| name == symbol))?;
        u32::from_str_radix(&row[..8], 16).ok()
    }
}
