//! `held cc` on the command lines that Buck2's prelude builds, as `held.bzl` sets it up.

use crate::common::{Case, Outcome, Text, x86_64};
use crate::driver::make_sysroot;

const TOOLCHAIN: &str = "--config=root/held.toml --driver-mode=g++ --declared-inputs=buck-out/sysroot.txt";

/// The prelude passes the linker one argument: a file of all the others, quoted as for a shell.
fn link(t: &Case, arguments: &str) -> Outcome {
    t.write(
        "buck-out/x.cxx_link_argsfile",
        arguments.split_whitespace().map(|word| format!("'{word}'\n")).collect::<String>(),
    );
    t.held(&format!("cc {TOOLCHAIN} -Wl,--build-system=buck2 @buck-out/x.cxx_link_argsfile"))
}

fn prepare(t: &Case) {
    make_sysroot(t);
    t.gcc("buck-out/main.cc -fPIC", r#"int answer(); int main() { printf("%d\n", answer()); }"#);
    t.gcc("buck-out/answer.cc -fPIC", "int answer() { try { throw 42; } catch (int n) { return n; } }");
    t.sh("find root -type f >buck-out/sysroot.txt; cd buck-out; ar rcs libanswer.a answer.o; mkdir tree");
}

#[test]
fn links_each_style() {
    x86_64(|t| {
        prepare(t);
        t.write("buck-out/versions", "{ global: *answer*; local: *; };");
        let shared = "-o buck-out/tree/libanswer.so -shared -Wl,-soname,libanswer.so -Wl,--version-script=buck-out/versions";
        link(t, &format!("{shared} buck-out/answer.o")).succeeds();
        t.write("buck-out/installed/libscript.a", "INPUT(libanswer.a)");
        t.sh("cp buck-out/libanswer.a buck-out/installed");
        for library in [
            "buck-out/libanswer.a",
            "-Wl,--whole-archive buck-out/libanswer.a -Wl,--no-whole-archive",
            "-Wl,--start-lib buck-out/answer.o -Wl,--end-lib -Xlinker -Map -Xlinker buck-out/main.map",
            "-Wl,-rpath,$ORIGIN/tree -Wl,--push-state -Wl,--no-as-needed buck-out/tree/libanswer.so -Wl,--pop-state",
            "-Wl,-rpath,$ORIGIN/tree -Lbuck-out/tree -lanswer",
            "-Lbuck-out/installed -Lbuck-out/tree -lanswer",
            "-l:libscript.a -Wl,-L,buck-out/installed/",
        ] {
            link(t, &format!("-o buck-out/main buck-out/main.o {library}")).succeeds();
            assert_eq!(t.run("buck-out/main").succeeds(), "42\n", "{library}");
        }
    });
}

#[test]
fn refuses_what_is_not_declared() {
    x86_64(|t| {
        prepare(t);
        t.write("buck-out/script", "INPUT(buck-out/answer.o)");
        let absolute = t.path("buck-out/answer.o");
        for stray in
            ["-L. -L buck-out/.. -l:buck-out/libanswer.a", "buck-out/script", absolute.to_str().unwrap()]
        {
            link(t, &format!("-o buck-out/main buck-out/main.o {stray}"))
                .fails()
                .says("forbids")
                .says("answer");
        }
    });
}

#[test]
fn a_file_that_a_flag_names_has_to_be_a_built_one() {
    x86_64(|t| {
        prepare(t);
        for (name, text) in [
            ("list", "{ main; };"),
            ("script", "EXTERN(main)"),
            ("names", "main"),
            ("calls", ""),
            ("flags", "-s"),
        ] {
            t.write(&format!("t/{name}"), text);
        }
        t.gcc("t/other.c -fPIC", "int other;");
        t.sh("cd t; ar rcs libother.a other.o; cp -r . ../buck-out/t");
        for flags in [
            "-Wl,--version-script=t/list",
            "-Wl,-version-script,t/list",
            "-Wl,--version-script t/list",
            "-Xlinker --version-script -Xlinker t/list",
            "--for-linker=--dynamic-list=t/list",
            "-Wl,--export-dynamic-symbol-list=t/list",
            "-Wl,--symbol-ordering-file=t/names",
            "-Wl,--call-graph-ordering-file=t/calls",
            "-Wl,--retain-symbols-file=t/names",
            "-T t/script",
            "-Tt/script",
            "-Wl,-Tt/script",
            "-Wl,--script=t/script",
            "-Wl,--default-script=t/script",
            "t/script",
            "@t/flags",
            "-Wl,@t/flags",
            "t/other.o",
            "t/libother.a",
            "-Wl,--whole-archive,t/libother.a,--no-whole-archive",
        ] {
            let arguments =
                |flags: &str| format!("-o buck-out/main {flags} buck-out/main.o buck-out/libanswer.a");
            let message = link(t, &arguments(flags)).fails();
            message.says("forbids reading t/").says("export_file(name = ").says("$(location :");
            link(t, &arguments(&flags.replace("t/", "buck-out/../t/"))).fails().says("forbids reading");
            link(t, &arguments(&flags.replace("t/", "buck-out/t/"))).succeeds();
        }
    });
}

#[test]
fn another_build_system_declares_a_source_by_naming_it() {
    x86_64(|t| {
        prepare(t);
        t.write("list", "{ main; };");
        t.held(&format!("cc {TOOLCHAIN} -Wl,--dynamic-list=list buck-out/main.o buck-out/answer.o"))
            .succeeds();
    });
}

#[test]
fn a_prebuilt_library_may_be_a_source() {
    x86_64(|t| {
        prepare(t);
        t.sh("mkdir t; cp buck-out/libanswer.a t; cp buck-out/answer.o t");
        link(t, "-o t/libanswer.so -shared buck-out/answer.o").succeeds();
        for library in ["t/libanswer.a", "t/libanswer.so", "-Lt -lanswer"] {
            link(t, &format!("-o buck-out/main buck-out/main.o {library}")).succeeds();
            link(t, &format!("-o buck-out/main {library} buck-out/main.o")).fails().says("forbids");
            let shared = "-o buck-out/libmain.so -shared buck-out/main.o";
            link(t, &format!("{shared} --buck2-dependencies-follow {library}")).succeeds();
            link(t, &format!("{shared} {library} --buck2-dependencies-follow")).fails().says("forbids");
        }
        for stray in ["t/answer.o", "-Wl,t/libanswer.a", "-Xlinker t/libanswer.a"] {
            link(t, &format!("-o buck-out/main buck-out/main.o {stray}")).fails().says("forbids");
        }
    });
}

#[test]
fn programs_and_libraries_find_the_runtime() {
    x86_64(|t| {
        prepare(t);
        let tree = "__main__shared_libs_symlink_tree";
        t.sh(&format!("mkdir -p buck-out/{tree} buck-out/a/b; cp -r root/runtime buck-out/{tree}"));
        let runtime = "--buck2-runtime=root/runtime";
        link(t, &format!("{runtime} -o buck-out/a/b/libanswer.so -shared buck-out/answer.o")).succeeds();
        t.sh("ldd buck-out/a/b/libanswer.so").says("a/b/../../../root/runtime/libstdc++.so.6");
        let inputs = "buck-out/main.o buck-out/answer.o";
        link(t, &format!("{runtime} -o buck-out/main -Wl,-rpath,$ORIGIN/{tree} {inputs}")).succeeds();
        t.sh("ldd buck-out/main").says(&format!("{tree}/runtime/libstdc++.so.6"));
        // Only the library needs the C++ library here, and its own search would end at the machine's.
        link(t, "-o buck-out/libprebuilt.so -shared buck-out/answer.o").succeeds();
        t.gcc("empty.c", "int main() {}");
        t.sh("mv empty.o buck-out");
        let prebuilt = "buck-out/empty.o -Wl,--no-as-needed buck-out/libprebuilt.so -Wl,--as-needed";
        link(t, &format!("{runtime} -o buck-out/main -Wl,-rpath,$ORIGIN/{tree} {prebuilt}")).succeeds();
        t.sh("ldd buck-out/main").says(&format!("{tree}/runtime/libstdc++.so.6"));
        link(t, &format!("{runtime} -o buck-out/main -static-pie -Wl,-rpath,$ORIGIN/{tree} {inputs}"))
            .succeeds();
        assert_eq!(t.run("buck-out/main").succeeds(), "42\n");
    });
}

#[test]
fn rustc_may_name_its_own_files_and_gets_the_cxx_library() {
    x86_64(|t| {
        prepare(t);
        t.sh("mkdir -p rust/lib/rustlib/x/lib; cp buck-out/main.o buck-out/main.rcgu.o");
        let crates = ["buck-out/libcrate.rlib", "rust/lib/rustlib/x/lib/libstd.rlib", "rust/libstray.rlib"];
        let [built, standard, stray] = crates.map(|name| {
            t.sh(&format!("cp buck-out/libanswer.a {name}"));
            format!("-o buck-out/main buck-out/main.rcgu.o {} -lc -nodefaultlibs", t.path(name).display())
        });
        for arguments in [built.replace("-lc", "-static-pie -Wl,-Bdynamic"), built, standard] {
            link(t, &arguments).succeeds();
            assert_eq!(t.run("buck-out/main").succeeds(), "42\n");
        }
        link(t, &stray).fails().says("forbids reading").says("libstray.rlib");

        t.sh("cp buck-out/libanswer.a prebuilt.lo; echo prebuilt.lo >buck-out/__main_linker_args.txt");
        link(t, "-o buck-out/main buck-out/main.rcgu.o @buck-out/__main_linker_args.txt").succeeds();
        link(t, "-o buck-out/main buck-out/main.rcgu.o prebuilt.lo")
            .fails()
            .says("forbids reading prebuilt.lo");
    });
}
