//! `held cc` and `held sysroot`, held against the compilers that they stand in for.

use object::elf;

use crate::common::{Case, HELD, Outcome, Text, each_target, x86_64};

const HELLO: &str = r#"int main() { puts("hi"); }"#;
const THROWS: &str = r#"int main() { try { throw 7; } catch (int n) { printf("%d\n", n); } }"#;

/// Makes the sysroot `root` from the target's GCC.
pub fn make_sysroot(t: &Case) {
    t.held(&format!("sysroot --cc={}-gcc root", t.target.triple())).succeeds();
}

/// Links with `root` alone, on two thread counts.
#[track_caller]
pub fn held_cc(t: &Case, arguments: &str) {
    let output = arguments.split(' ').skip_while(|&word| word != "-o").nth(1).unwrap_or("a.out");
    let [first, second] = [1, 3].map(|threads| {
        t.held(&format!("cc --config=root/held.toml -Wl,--hermetic,--threads={threads} {arguments}"))
            .succeeds();
        t.read(output)
    });
    assert!(first == second, "the thread count changes the output of: held cc {arguments}");
}

/// A link command without what only says where files lie.
#[derive(Debug, PartialEq)]
struct Expansion {
    /// Objects and libraries by their base names, and the flags that act on those after them, in order.
    inputs: Vec<String>,
    /// Sorted.
    flags: Vec<String>,
}

impl Expansion {
    fn of(printed: &Outcome) -> Self {
        const POSITIONAL: &[&str] =
            &["-l", "-B", "--start-", "--end-", "--push-", "--pop-", "as-needed", "whole-"];
        let line = printed.stderr.lines().rfind(|line| line.contains("main.o"));
        let mut words = shell_words::split(line.expect(&printed.stderr)).unwrap().into_iter().skip(1);
        let (mut inputs, mut flags) = (Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            let name = word.rsplit('/').next().unwrap().to_owned();
            if word == "-o" || word == "-plugin" {
                words.next();
            } else if ["-L", "-plugin-opt", "--sysroot"].iter().any(|start| word.starts_with(start)) {
                continue;
            } else if [".o", ".a", ".so"].iter().any(|end| word.ends_with(end))
                || POSITIONAL.iter().any(|part| word.starts_with(part) || word.contains(&format!("-{part}")))
            {
                inputs.push(name);
            } else {
                flags.push(name);
            }
        }
        flags.sort();
        flags.dedup();
        Self { inputs, flags }
    }
}

const BOTH_COMPILERS: &[&str] = &[
    "",
    "-pie",
    "-no-pie",
    "-shared",
    "-static",
    "-static-pie",
    "-r",
    "-pthread -rdynamic -s",
    "-static -pthread",
    "-nostdlib",
    "-nostartfiles",
    "-nodefaultlibs",
    "-static-libgcc",
    "-static-libstdc++ -static-libgcc",
    "-Wl,-z,now,--gc-sections -lz -Xlinker --as-needed -L lib -lfoo -u start -e start",
    "-O2 -g -Wall -fPIC -DX=1 -I include -std=c++17 -fno-exceptions",
    "-ffast-math",
    "--coverage",
    "--coverage -shared",
    "-fsanitize=address",
    "-fsanitize=address -shared",
    "-fsanitize=address,undefined",
    "-fsanitize=thread",
    "-fsanitize=undefined -no-pie",
    "--force-link start -iwithprefix folder -x none --pedantic -H",
];

/// held puts what these add in one place among the default libraries, where each compiler has its own.
const PLACED_ELSEWHERE: &[&str] =
    &["--coverage", "-fcreate-profile", "-ffast-math", "-ffp-model", "-fopenmp", "-fprofile-instr-generate"];

fn assert_expands_as(t: &Case, c: &str, cxx: &str, more: &[&str]) {
    t.write("main.o", "");
    t.held(&format!("sysroot --cc={c} root")).succeeds();
    let mut differences = String::new();
    for (compiler, mode) in [(c, "gcc"), (cxx, "g++")] {
        for flags in BOTH_COMPILERS.iter().chain(more) {
            let line = format!("-### main.o {flags}");
            let mut theirs = Expansion::of(&Outcome::of(t.command(compiler).args(line.split_whitespace())));
            let mut ours =
                Expansion::of(&t.held(&format!("cc --config=root/held.toml --driver-mode={mode} {line}")));
            if PLACED_ELSEWHERE.iter().any(|flag| flags.contains(flag)) {
                theirs.inputs.sort();
                ours.inputs.sort();
            }
            if ours != theirs {
                differences += &format!("{compiler} {flags}\n  {theirs:?}\n  {ours:?}\n");
            }
        }
    }
    assert!(differences.is_empty(), "the compiler's, then held's:\n{differences}");
}

#[test]
fn expands_as_gcc_does() {
    each_target(|t| {
        let triple = t.target.triple();
        let more = [
            "-shared-libgcc",
            "-fsanitize=address -static-libasan",
            "-fsanitize=pointer-compare",
            "-fsanitize=undefined -fsanitize-undefined-trap-on-error",
            "-fopenmp",
            "--static-pie",
        ];
        assert_expands_as(t, &format!("{triple}-gcc"), &format!("{triple}-g++"), &more);
    });
}

#[test]
fn expands_as_clang_does() {
    let more = [
        "-fprofile-instr-generate",
        "-fcreate-profile",
        "-nostdlib++",
        "-ffp-model=fast",
        "-ffast-math -ffp-model=precise",
        "-ffast-math -mno-daz-ftz",
        "-fsanitize=undefined -fsanitize-link-c++-runtime",
        "-rpath /opt/lib --no-undefined -pthread -no-pthread -Rpass=inline -undef",
    ];
    x86_64(|t| assert_expands_as(t, "clang-19", "clang++-19", &more));
}

#[test]
fn the_cxx_library_of_clang_for_mingw_is_one_name() {
    x86_64(|t| {
        t.held("sysroot --cc=clang-19 --cc-flag=--target=x86_64-w64-mingw32 root").succeeds();
        t.sh("cat root/held.toml").says("cxx-libraries = [\"-lstdc++\"]\n");
    });
}

#[test]
fn a_flag_for_a_cxx_library_that_is_named_instead_draws_a_warning() {
    x86_64(|t| {
        make_sysroot(t);
        let link = "cc --config=root/held.toml --driver-mode=g++ -### main.o -static-libstdc++";
        for flags in ["", "-l:libstdc++.a -nostdlib++"] {
            assert!(!t.held(&format!("{link} {flags}")).stderr.contains("warning"));
        }
        let named = t.held(&format!("{link} -lstdc++ -nostdlib++")).stderr;
        assert!(named.contains("-static-libstdc++ has no effect"), "{named}");
    });
}

/// Clang 19 takes this flag for its opposite, so it is no measure of it.
const NO_CXX_SANITIZER: &str = "-fno-sanitize-link-c++-runtime";

#[test]
fn a_sanitizers_cxx_library_can_be_left_out() {
    x86_64(|t| {
        t.held("sysroot --cc=clang-19 root").succeeds();
        let link = "cc --config=root/held.toml --driver-mode=g++ -### main.o -fsanitize=address";
        assert!(t.held(link).stderr.contains("asan_cxx"));
        let without = t.held(&format!("{link} {NO_CXX_SANITIZER}")).stderr;
        assert!(without.contains("rt.asan-") && !without.contains("asan_cxx"), "{without}");
    });
}

/// Parts of the flags that change a compiler's command and no byte of the output. They choose a linker or its plugin,
/// or have the linker print something.
const WITHOUT_EFFECT: &[&str] = &["-fno-lto", "-fno-use-linker-plugin", "-fuse-ld", "help", "version"];

/// Names each `-f` and `-m` flag that changes the link of `compiler` after `context`, and that held cc passes over.
fn ignored_flags(t: &Case, compiler: &str, list: &str, context: &str) -> Vec<String> {
    let expand = |program: &str, flag: &str| {
        let line = format!("{program} -### main.o {context} {flag}");
        let words = Vec::from_iter(line.split_whitespace());
        let printed = Outcome::of(t.command(words[0]).args(&words[1..]));
        let links = printed.stderr.contains("main.o") && printed.stderr.contains("-lc");
        (links && !printed.stderr.contains("error:")).then(|| Expansion::of(&printed))
    };
    let held = format!("{HELD} cc --config={compiler}/held.toml");
    let (theirs, ours) = (expand(compiler, "").unwrap(), expand(&held, "").unwrap());
    let mut ignored = Vec::new();
    for flag in list.lines().filter_map(|line| line.split_whitespace().next()) {
        let is_a_candidate = flag.starts_with("-f") || flag.starts_with("-m");
        if is_a_candidate
            && flag != NO_CXX_SANITIZER
            && !WITHOUT_EFFECT.iter().any(|part| flag.contains(part))
            && expand(compiler, flag).is_some_and(|changed| changed != theirs)
            && expand(&held, flag).is_some_and(|same| same == ours)
        {
            ignored.push(format!("{compiler} {context} {flag}"));
        }
    }
    ignored
}

#[test]
#[ignore = "asks each compiler about thousands of flags"]
fn no_flag_that_changes_a_compilers_link_is_ignored() {
    x86_64(|t| {
        t.write("main.o", "");
        let mut ignored = Vec::new();
        for (compiler, question) in [("gcc", "--completion=-"), ("clang-19", "--autocomplete=-")] {
            t.held(&format!("sysroot --cc={compiler} {compiler}")).succeeds();
            let list = t.sh(&format!("{compiler} {question}"));
            for context in ["", "-ffast-math -fsanitize=undefined --coverage"] {
                ignored.extend(ignored_flags(t, compiler, &list, context));
            }
        }
        assert_eq!(ignored, [""; 0]);
    });
}

#[test]
fn a_moved_sysroot_links_the_compilers_bytes() {
    each_target(|t| {
        t.gcc("main.cc -fPIC", THROWS);
        make_sysroot(t);
        t.sh("mv root moved && ln -s moved root");
        for kind in ["-pie", "-no-pie", "-static", "-static-pie", "-static-libstdc++"] {
            let through_gcc = t.cxx(&format!("main.o {kind}"));
            held_cc(t, &format!("--driver-mode=g++ main.o {kind}"));
            assert!(t.read("a.out") == through_gcc.bytes, "{kind}");
            assert_eq!(t.run("a.out").succeeds(), "7\n");
        }
    });
}

#[test]
fn a_sysroot_is_the_same_each_time_and_names_no_host_folder() {
    x86_64(|t| {
        make_sysroot(t);
        t.held("sysroot --cc=gcc other/place").succeeds();
        t.sh("diff -r root other/place");
        t.text("root/held.toml").omits("/usr/");
    });
}

#[test]
fn links_for_musl() {
    x86_64(|t| {
        t.write("main.c", "int puts(const char*); int main() { puts(\"hi\"); }");
        t.sh("musl-gcc -c main.c && $HELD sysroot --cc=musl-gcc root");
        held_cc(t, "main.o -static");
        assert_eq!(t.run("a.out").succeeds(), "hi\n");
    });
}

#[test]
fn as_held_cc_it_reads_parameter_files_and_needs_no_environment() {
    x86_64(|t| {
        t.gcc("main.c", HELLO);
        make_sysroot(t);
        t.write("outer", "\u{feff}--config=root/held.toml\r\n\r\n@inner\r\n");
        t.write("inner", "'with space.o' -o with\\ space");
        t.sh(&format!("mv main.o 'with space.o'; ln -s {HELD} held-cc; env -i ./held-cc @outer"));
        assert_eq!(t.sh("'./with space'"), "hi\n");
    });
}

#[test]
fn further_libraries_are_copied_by_name() {
    x86_64(|t| {
        t.gcc("answer.c -fPIC", "int answer() { return 42; }");
        t.gcc("main.c", r#"int answer(); int main() { printf("%d\n", answer()); }"#);
        t.sh("mkdir host");
        t.cc("answer.o -shared -Wl,-soname,libanswer.so.1 -o host/libanswer.so.1");
        t.write("host/libanswer.so", "/* a script */ INPUT(libanswer.so.1)");
        t.held("sysroot --cc=gcc --cc-flag=-Lhost -l answer root").succeeds();
        t.sh("mv host/libanswer.so.1 . && rm -r host");
        let only_shared =
            t.held("cc --config=root/held.toml main.o -Wl,-Bstatic -lanswer -Wl,-Bdynamic").fails();
        only_shared.says("asks for libanswer.a, and there is only root/lib/libanswer.so");
        held_cc(t, "main.o -lanswer");
        assert!(t.open("a.out").dynamic_strings(elf::DT_NEEDED).contains(&"libanswer.so.1".into()));
        assert_eq!(t.run("a.out").succeeds(), "42\n");
    });
}

#[test]
fn a_sysroot_has_each_library_of_glibc_and_gcc() {
    x86_64(|t| {
        make_sysroot(t);
        let listing = t.sh("dpkg-query --listfiles libc6-dev libgcc-12-dev libstdc++-12-dev");
        let mut missing = Vec::new();
        for name in listing.lines().filter_map(|path| path.rsplit('/').next()) {
            // Only the loader and glibc itself load these.
            let is_a_plugin = name.starts_with("libnss_") || name == "libc_malloc_debug.so";
            let is_a_library = name.starts_with("lib") && (name.ends_with(".a") || name.ends_with(".so"));
            if is_a_library && !is_a_plugin && !t.path(format!("root/lib/{name}")).exists() {
                missing.push(name);
            }
        }
        assert_eq!(missing, [""; 0]);
    });
}

#[test]
fn mistakes_are_named() {
    x86_64(|t| {
        t.gcc("main.c", HELLO);
        make_sysroot(t);
        t.write("loop", "@loop");
        t.write("bare.toml", "");
        for (arguments, message) in [
            ("main.c", "main.c: held cc only links"),
            ("main.o -flto", "cannot do -flto"),
            ("main.o -m32", "cannot do -m32"),
            ("main.o --gc-sections", "goes after -Wl,"),
            ("main.o -fsanitize=memory", "-fsanitize=memory"),
            ("main.o -o", "-o needs a value"),
            ("main.o --config=bare.toml", "bare.toml: has no [cc] table"),
            ("@loop", "loop: it includes itself"),
            ("-pie", "no input files"),
        ] {
            t.held(&format!("cc --config=root/held.toml {arguments}")).fails().says(message);
        }
        t.held("cc main.o").fails().says("needs --config");
        t.held("sysroot --cc=gcc root").fails().says("cannot create root");
        t.held("sysroot --cc=true new").fails().says("is it GCC or Clang?");
        t.held("sysroot --cc=gcc -l absent new").fails().says("cannot find -labsent");
        assert_eq!(t.sh("ls -A | grep -c '^new\\|^.held\\|^a.out' || true"), "0\n");
        t.held("cc --help").succeeds().says("--driver-mode=g++");
    });
}

#[test]
fn a_sysroot_leaves_out_the_compilers_run_paths_unless_they_are_asked_for() {
    x86_64(|t| {
        t.write("specs", "*link:\n+ -rpath /one/lib --rpath=/two/lib -R/three/lib -rpath $ORIGIN/lib\n\n");
        t.gcc("main.c", HELLO);
        let made = t.held("sysroot --cc=gcc --cc-flag=-specs=specs --cc-flag=-Wl,-rpath,/two/lib root");
        made.stderr.says("warning").says("-rpath /one/lib").says("-rpath /three/lib").omits("/two/lib");
        made.succeeds();
        held_cc(t, "main.o");
        let run_paths = t.open("a.out").dynamic_strings(elf::DT_RUNPATH).concat();
        run_paths.says("/two/lib").says("$ORIGIN/lib").omits("/one/lib").omits("/three/lib");
    });
}

#[test]
fn flags_that_gcc_and_clang_read_differently_are_refused() {
    x86_64(|t| {
        for flags in ["-shared -pie", "-static-pie -no-pie", "-ffast-math -fno-unsafe-math-optimizations"] {
            t.held(&format!("cc a.o {flags}")).fails().says("GCC and Clang link differently");
        }
        t.held("cc a.o -shared -pie -shared").fails().says("needs --config");
    });
}
