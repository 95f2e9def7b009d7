//! `--hermetic`: every way out of the working directory is refused, and none is opened.
//!
//! Links run in `work/`. Beside it lies `outside/`.

use crate::common::{Case, HELD, Outcome, Text, x86_64};

const START: &str = ".globl _start\n_start: call used";

fn prepare(t: &Case) {
    t.gcc("work/start.s", START);
    t.gcc("outside/used.s", ".globl used\n.type used, @function\nused: ret");
    t.sh("cp outside/used.o work/; cd outside; ar rcs libused.a used.o; $LD -shared used.o -o libshared.so");
    t.sh("cd work; ar rcsT thin.a ../outside/used.o");
    for (name, text) in [
        ("outside/args", "used.o"),
        ("outside/script.ld", "INPUT(used.o)"),
        ("outside/order", "used"),
        ("outside/calls", "_start used 1"),
        ("outside/list", "{ used; };"),
        ("outside/held.toml", "flags = ['used.o']"),
        ("work/nested", "@../outside/args"),
        ("work/names-input", "../outside/used.o"),
        ("work/input.ld", "INPUT(../outside/used.o)"),
        ("work/include.ld", "INCLUDE ../outside/script.ld"),
        ("work/search.ld", "SEARCH_DIR(../outside) GROUP(-lused)"),
    ] {
        t.write(name, text);
    }
}

/// Links in `work/`. Also gives the paths that were opened for reading.
fn link(t: &Case, arguments: &str) -> (Outcome, Vec<String>) {
    let mut strace = t.command("strace");
    strace.current_dir(t.path("work")).args([
        "-fqq",
        "-e",
        "trace=open,openat,openat2",
        "-o",
        "../calls",
        HELD,
    ]);
    let outcome = Outcome::of(strace.arg("start.o").args(arguments.split_whitespace()));
    let calls = t.text("calls");
    let reads =
        calls.lines().filter(|line| line.contains("O_RDONLY")).filter_map(|line| line.split('"').nth(1));
    let is_system = |path: &&str| {
        path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with('/') && is_runtime(path)
    };
    (outcome, reads.filter(|path| !is_system(path)).map(String::from).collect())
}

/// What the loader opens for a held that is not static.
fn is_runtime(path: &str) -> bool {
    ["/ld.so.cache", "/libc.so.6", "/libm.so.6", "/libgcc_s.so.1"].iter().any(|name| path.ends_with(name))
}

#[test]
fn each_way_out_is_refused_unopened_and_its_cure_works() {
    x86_64(|t| {
        prepare(t);
        for (arguments, file, asked_by) in [
            ("../outside/used.o", "used.o", "the command line"),
            ("./../work/../outside/libshared.so", "libshared.so", "the command line"),
            ("used.o -b binary ../outside/order", "order", "the command line"),
            ("@../outside/args", "args", "the command line"),
            ("@nested", "args", "nested"),
            ("@names-input", "used.o", "the command line"),
            ("-L../outside -lused", "libused.a", "-lused"),
            ("-L../outside -l:libshared.so", "libshared.so", "-l:libshared.so"),
            ("thin.a", "used.o", "thin.a"),
            ("input.ld", "used.o", "input.ld"),
            ("-T include.ld", "script.ld", "include.ld"),
            ("search.ld", "libused.a", ""),
            ("-T ../outside/script.ld", "script.ld", ""),
            ("used.o --symbol-ordering-file=../outside/order", "order", "--symbol-ordering-file"),
            ("used.o --call-graph-ordering-file=../outside/calls", "calls", "--call-graph-ordering-file"),
            ("used.o --retain-symbols-file=../outside/order", "order", "--retain-symbols-file"),
            ("used.o -shared --version-script=../outside/list", "list", "--version-script"),
            ("used.o -pie --dynamic-list=../outside/list", "list", "--dynamic-list"),
            (
                "used.o -pie --export-dynamic-symbol-list=../outside/list",
                "list",
                "--export-dynamic-symbol-list",
            ),
        ] {
            let (outcome, opened) = link(t, &format!("--hermetic -o refused {arguments}"));
            let message = outcome.fails();
            message.says(&format!("outside/{file}, asked for by {asked_by}"));
            assert!(!opened.iter().any(|path| path.contains("outside")), "{arguments} opened {opened:?}");
            assert!(!t.path("work/refused").exists());
            let cure =
                message.split_whitespace().find(|word| word.starts_with("--allow-root=")).expect("a cure");
            link(t, &format!("--hermetic {cure} {arguments}")).0.succeeds();
        }
        link(t, "--hermetic --config=../outside/held.toml")
            .0
            .fails()
            .says("outside/held.toml, asked for by --config");
    });
}

#[test]
fn a_link_opens_just_what_its_manifest_lists() {
    x86_64(|t| {
        prepare(t);
        t.write("work/args", "--allow-root=../outside search.ld --symbol-ordering-file=../outside/order");
        let (outcome, mut opened) = link(t, "--hermetic @args --manifest=m.toml");
        outcome.succeeds();
        let manifest: toml::Table = t.text("work/m.toml").parse().unwrap();
        let inputs = manifest["input"].as_array().unwrap();
        let mut listed: Vec<_> = inputs.iter().map(|input| input["path"].as_str().unwrap()).collect();
        listed.sort();
        opened.sort();
        assert_eq!(listed, ["../outside/libused.a", "../outside/order", "args", "search.ld", "start.o"]);
        assert_eq!(opened, listed);
    });
}

#[test]
fn a_search_folder_outside_never_changes_a_link_that_succeeds() {
    x86_64(|t| {
        prepare(t);
        t.sh("cd work; ar rcs libused.a used.o");
        link(t, "--hermetic -L../outside -L. -lused -o before").0.succeeds();
        t.sh("cd outside; mv libshared.so libused.so; echo damaged >libused.a");
        link(t, "--hermetic -L../outside -L. -lused -o after").0.succeeds();
        assert!(t.read("work/before") == t.read("work/after"));
    });
}

#[test]
fn a_librarys_own_dependencies_are_never_opened() {
    x86_64(|t| {
        prepare(t);
        t.sh("cd work; $LD -shared used.o ../outside/libshared.so -rpath ../outside -o libmiddle.so");
        let (outcome, opened) = link(t, "--hermetic libmiddle.so -rpath-link ../outside");
        outcome.succeeds();
        assert!(!opened.iter().any(|path| path.contains("outside")), "{opened:?}");
    });
}

#[test]
fn paths_are_judged_as_written() {
    x86_64(|t| {
        prepare(t);
        t.sh("ln -s ../outside/used.o work/link.o; mkdir work-too; cp work/used.o work-too/");
        link(t, "--hermetic link.o").0.succeeds();
        link(t, "--hermetic ../outside/../work/used.o").0.succeeds();
        link(t, "--hermetic ../work-too/used.o").0.fails().says("--allow-root=../work-too");
        link(t, "--hermetic --sysroot=../outside -L=/ -lused").0.succeeds();
        t.write("work/held.toml", "allow-roots = ['../outside']\nflags = ['--hermetic']");
        link(t, "--config=held.toml ../outside/used.o").0.succeeds();
        link(t, "--config=held.toml ../work-too/used.o").0.fails().says("--hermetic forbids");
        // No file is looked for implicitly.
        link(t, "../work-too/used.o").0.succeeds();
    });
}

#[test]
fn declared_inputs_leave_only_the_files_listed() {
    x86_64(|t| {
        prepare(t);
        t.write("work/declared", "\u{feff}start.o\r\n\r\n./../outside/used.o \r\n");
        link(t, "--declared-inputs=declared ../outside/used.o").0.succeeds();
        let (outcome, opened) = link(t, "--declared-inputs=declared used.o");
        outcome.fails().says("forbids reading used.o").says("--declared-inputs=declared");
        assert!(!opened.contains(&"used.o".into()));
    });
}

#[test]
fn what_would_tie_the_output_to_this_run_is_refused() {
    x86_64(|t| {
        prepare(t);
        let work = t.path("work").canonicalize().unwrap().display().to_string();
        t.sh("cp outside/libshared.so work/");
        link(t, "--hermetic used.o --build-id=uuid").0.fails().says("--build-id=uuid");
        link(t, &format!("--hermetic used.o -rpath /lib:{work}/lib")).0.fails().says("rpath").says("$ORIGIN");
        link(t, &format!("--hermetic {work}/libshared.so")).0.fails().says("absolute path");
        link(t, "--hermetic libshared.so -rpath $ORIGIN/lib").0.succeeds();
    });
}

#[test]
fn the_environment_changes_nothing() {
    x86_64(|t| {
        prepare(t);
        let environment = "LD_RUN_PATH=/x LD_LIBRARY_PATH=../outside LIBRARY_PATH=../outside LDEMULATION=aarch64linux \
                           GNUTARGET=binary SOURCE_DATE_EPOCH=1 TZ=Asia/Tokyo RAYON_NUM_THREADS=5 TMPDIR=/none";
        let arguments = "start.o ../outside/libshared.so --build-id";
        t.sh(&format!(
            "cd work; env -i $LD {arguments} -o a; env {environment} $LD {arguments} -o b; cmp a b"
        ));
        t.sh(&format!("cd work; ! env {environment} $LD start.o -lused 2>errors"));
        t.text("work/errors").says("-lused");
    });
}

#[test]
fn a_sandboxs_links_and_the_temporary_folder_can_be_allowed() {
    x86_64(|t| {
        prepare(t);
        let [object, archive] =
            ["used.o", "libused.a"].map(|name| t.path("outside").join(name).display().to_string());
        let through_links = |file: &str| link(t, &format!("--hermetic --allow-symlink-targets {file}")).0;
        through_links(&object).fails().says("forbids reading");
        t.sh("mkdir -p work/a/b; ln -s ../../../outside/used.o work/a/b/declared");
        through_links(&object).succeeds();
        through_links(&archive).fails().says("forbids reading");
        link(t, &format!("--hermetic {object}")).0.fails().says("forbids reading");
        t.sh("ln -s ../outside work/repository");
        through_links(&archive).succeeds();

        let command = format!("$HELD --hermetic --allow-temp-dir start.o {archive}");
        t.sh(&format!("cd work; TMPDIR=../outside {command}; ! TMPDIR=/elsewhere {command} 2>&1"))
            .says("forbids");
    });
}

#[test]
fn cures_are_in_the_build_systems_terms() {
    x86_64(|t| {
        prepare(t);
        for (arguments, cure) in [
            ("bazel -lz", r#"add `libraries = ["z"]` to held.toolchain()"#),
            ("bazel -L../outside -lused", r#"`libraries = ["used"]`"#),
            ("bazel -l:libz.so.1", r#"`libraries = [":libz.so.1"]`"#),
            ("bazel -T ../outside/script.ld", "additional_linker_inputs"),
            ("buck2 ../outside/libshared.so", "`held sysroot -l shared`"),
            ("buck2 -lz", "`held lock --package PACKAGE`"),
            ("buck2 ../outside/used.o", "$(location :used.o)"),
            ("make", "--build-system takes bazel or buck2, not make"),
        ] {
            let message = link(t, &format!("--hermetic --build-system {arguments}")).0.fails();
            assert!(!message.says(cure).contains("--allow-root"), "{message}");
        }
    });
}

#[test]
fn a_final_slash_declares_a_whole_folder() {
    x86_64(|t| {
        prepare(t);
        t.write("work/list", "start.o\n../outside\n../out/\n");
        link(t, "--declared-inputs=list ../outside/used.o").0.fails().says("forbids reading");
        t.write("work/list", "start.o\r\n../outside/ \r\n");
        link(t, "--declared-inputs=list ../outside/used.o").0.succeeds();
        link(t, "--declared-inputs=list used.o").0.fails().says("forbids reading");
    });
}

#[test]
fn an_rpath_that_the_build_rewrites_can_be_allowed() {
    x86_64(|t| {
        prepare(t);
        let arguments = format!("--hermetic -pie used.o -rpath {}", t.path("work/lib").display());
        link(t, &arguments).0.fails().says("refuses the rpath");
        link(t, &format!("{arguments} --allow-absolute-rpath")).0.succeeds();
        t.tool("readelf -d work/a.out").says("work/lib");
    });
}

#[test]
fn a_sysroot_that_holds_the_build_allows_nothing() {
    x86_64(|t| {
        prepare(t);
        t.sh("ln -s / work/root; ln -s / top; ln -s .. outside/up; ln -s outside elsewhere");
        let outside = t.path("outside").display().to_string();
        for (sysroot, folder) in [
            ("/", &*outside),
            ("//.", &outside),
            ("/usr/..", &outside),
            ("/proc/self/root", &outside),
            ("root", &outside),
            ("../top", &outside),
            ("..", "/outside"),
            ("../outside/up", "/outside"),
        ] {
            let flags = format!("--hermetic --sysroot={sysroot} -L={folder} -lused");
            let (outcome, opened) = link(t, &flags);
            outcome.fails().says("--hermetic forbids reading");
            assert_eq!(opened, ["start.o"], "{sysroot}");
            link(t, &format!("{flags} --allow-root={outside}")).0.succeeds();
            t.sh(&format!(
                "cd work; ! $HELD -m i386pep --hermetic --sysroot={sysroot} {sysroot}{folder}/used.o 2>&1"
            ))
            .says("--hermetic forbids reading");
        }
        for sysroot in ["../outside", "../elsewhere"] {
            link(t, &format!("--hermetic --sysroot={sysroot} -L=/ -lused")).0.succeeds();
        }
    });
}

#[test]
fn the_working_directory_is_known_by_any_name_and_stays_out_of_the_output() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("mkdir real; ln -s real alias; cp start.o real; echo data >real/data");
        let held = |line: &str| t.sh(&format!("cd alias; {line} 2>&1 && echo linked || true"));
        held("$HELD --hermetic $PWD/start.o").says("linked");
        held("echo $PWD/start.o >list; $HELD --declared-inputs=list start.o").says("linked");
        held("echo start.o >list; $HELD --declared-inputs=list $PWD/start.o").says("linked");
        held("$HELD --hermetic $PWD/../start.o").says("forbids");
        held("$HELD --hermetic start.o -b binary data").says("linked");
        for flags in ["-rpath $PWD/lib", "-b binary $PWD/data", "-b binary $(pwd -P)/data"] {
            held(&format!("$HELD --hermetic start.o {flags}")).says("the working directory's absolute path");
        }
    });
}

#[test]
fn the_cure_under_chroot_names_the_real_folder() {
    x86_64(|t| {
        prepare(t);
        let link = "$HELD --hermetic --chroot=.. start.o /outside/used.o";
        t.sh(&format!("cd work; ! {link} 2>&1")).says("pass --allow-root=../outside");
        t.sh(&format!("cd work; {link} --allow-root=../outside"));
    });
}
