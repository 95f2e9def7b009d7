//! `held cc` on the command lines that Buck2's prelude builds, as `held.bzl` sets it up.

use crate::common::{Case, Outcome, Text, x86_64};
use crate::driver::make_sysroot;

/// The prelude passes the linker one argument: a file of all the others, quoted as for a shell.
fn link(t: &Case, arguments: &str) -> Outcome {
    t.write(
        "buck-out/x.cxx_link_argsfile",
        arguments.split_whitespace().map(|word| format!("'{word}'\n")).collect::<String>(),
    );
    t.held("cc --config=root/held.toml --driver-mode=g++ --declared-inputs=buck-out/sysroot.txt @buck-out/x.cxx_link_argsfile")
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
        t.write("versions", "{ global: *answer*; local: *; };");
        let shared =
            "-o buck-out/tree/libanswer.so -shared -Wl,-soname,libanswer.so -Wl,--version-script=versions";
        link(t, &format!("{shared} buck-out/answer.o")).succeeds();
        for library in [
            "buck-out/libanswer.a",
            "-Wl,--whole-archive buck-out/libanswer.a -Wl,--no-whole-archive",
            "-Wl,--start-lib buck-out/answer.o -Wl,--end-lib -Xlinker -Map -Xlinker buck-out/main.map",
            "-Wl,-rpath,$ORIGIN/tree -Wl,--push-state -Wl,--no-as-needed buck-out/tree/libanswer.so -Wl,--pop-state",
            "-Wl,-rpath,$ORIGIN/tree -Lbuck-out/tree -lanswer",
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
        for stray in ["-Lbuck-out -lanswer", "buck-out/script", absolute.to_str().unwrap()] {
            link(t, &format!("-o buck-out/main buck-out/main.o {stray}"))
                .fails()
                .says("forbids")
                .says("answer");
        }
    });
}
