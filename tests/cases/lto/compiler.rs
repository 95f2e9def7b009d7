//! `--lto-compiler`: LTO with no plugin, and with no compiler as the driver.

use crate::common::*;

const CLANG: &str = "/usr/bin/clang-19";

/// Each compiler with its flag for LTO, and its path.
fn compilers(t: &Case) -> [(&'static str, &'static str, String); 3] {
    let gcc = format!("/usr/bin/{}-gcc", t.target.triple());
    [("gcc", "-flto", gcc), ("clang", "-flto", CLANG.into()), ("clang", "-flto=thin", CLANG.into())]
}

/// GCC only names the start files and libraries.
fn flags(compiler: &str) -> String {
    format!("-fno-use-linker-plugin -fno-lto -Wl,--lto-compiler={compiler},--lto-compiler-flag=-O2")
}

#[test]
fn it_optimises_across_objects_and_members_and_keeps_what_others_see() {
    each_target(|t| {
        t.gcc(
            "plain.c",
            "int kept(void); int plain(void) { return kept() + 1; } int wrapped(void) { return 0; }",
        );
        for (compiler, flag, path) in compilers(t) {
            let library = r#"int inlined(int x) { return x + 1; } int kept(void) { return 38; }
                             __attribute__((section("table"), used)) int entry = 1; int shared_common;"#;
            t.compile(compiler, &format!("lib.c -O2 -fcommon {flag}"), library);
            t.compile(
                compiler,
                &format!("idle.c -O2 {flag}"),
                "void absent(void); void idle(void) { absent(); }",
            );
            let main = r#"int inlined(int), plain(void), wrapped(void), __real_wrapped(void), shared_common;
                          extern int __start_table[]; int __wrap_wrapped(void) { return __real_wrapped() + 1; }
                          int main() { printf("%d", inlined(plain()) + wrapped() + *__start_table + shared_common); }"#;
            t.compile(compiler, &format!("main.c -O2 -fcommon {flag}"), main);
            t.sh("rm -f lib.a; ar rcS lib.a lib.o idle.o");
            let program =
                t.cc(&format!("{} main.o plain.o lib.a -Wl,--wrap=wrapped,--gc-sections", flags(&path)));
            assert_eq!(
                (program.run().as_str(), program.defines("inlined")),
                ("42", false),
                "{compiler} {flag}"
            );
        }
    });
}

#[test]
fn a_shared_library_keeps_its_exports_preemptible_and_throws() {
    let library =
        "int hook() { return 1; } inline int helper() { return 2; } void fail() { throw hook() + helper(); }";
    x86_64(|t| {
        t.gcc("main.cc", r#"int hook() { return 40; } void fail(); int main() { try { fail(); } catch (int n) { printf("%d", n); } }"#);
        for (compiler, flag, path) in compilers(t) {
            t.compile(compiler, &format!("lib.cc -O2 -fPIC -fsemantic-interposition {flag}"), library);
            t.cxx(&format!("{} -shared lib.o -o lib.so", flags(&path)));
            assert_eq!(t.cxx("main.o lib.so").run(), "42", "{compiler} {flag}");
        }
    });
}

#[test]
fn the_link_is_the_same_anywhere_and_with_any_jobs_and_can_be_replayed() {
    x86_64(|t| {
        for (compiler, flag, path) in compilers(t) {
            let options = format!("-O2 -g -ffile-prefix-map={}=. {flag}", t.path("").display());
            t.compile(
                compiler,
                &format!("one.c {options}"),
                "__attribute__((noinline)) int one(int n) { return n * 3; }",
            );
            t.compile(
                compiler,
                &format!("main.c {options}"),
                "int one(int); int main(int n, char **v) { return one(n) - 3; }",
            );
            let link = format!("{} main.o one.o -Wl,--manifest=m.toml,--gc-sections", flags(&path));
            let program = t.cc(&format!("{link},--thinlto-jobs=1"));
            program.gdb(&["break one", "run", "print n"]).says("$1 = 1");
            assert!(t.cc(&format!("{link},--thinlto-jobs=3")).bytes == program.bytes, "{compiler} {flag}");
            t.text("m.toml").says("lto_compilers = [").says(&format!("path = \"{path}\""));

            t.held("verify m.toml").fails().says("--allow-plugin");
            t.held("verify m.toml --allow-plugin")
                .succeeds()
                .says("on 1 thread: same")
                .says("a.out reproduces");
            t.held("explain m.toml --allow-plugin main").succeeds().says("<lto.");
            t.held("report m.toml --allow-plugin").succeeds().says("<lto.");
        }
    });
}

#[test]
fn held_cc_takes_flto_with_a_compiler_that_the_rules_allow() {
    x86_64(|t| {
        t.held("sysroot --cc gcc root").succeeds();
        t.clang("main.c -O2 -flto=thin", "int main() {}");
        let link = "cc --config=root/held.toml -flto=thin -O2 main.o -Wl,--hermetic";
        t.held(link).fails().says("cannot do -flto without -Wl,--lto-compiler=");
        let link = format!("{link},--lto-compiler={CLANG}");
        t.held(&link).fails().says("forbids reading /usr/bin/clang-19, asked for by --lto-compiler");
        t.held(&format!("{link},--allow-file={CLANG}")).succeeds();
        t.open("a.out").run();
        t.held(&format!("{link},--allow-file={CLANG},--lto-partitions=2"))
            .fails()
            .says("option lto-partitions=2");
    });
}

#[test]
fn held_cc_lets_werror_make_a_warning_of_lto_fatal() {
    x86_64(|t| {
        t.held("sysroot --cc gcc root").succeeds();
        t.gcc("main.c -O2 -flto", "extern int number; int main() { return number; }");
        t.gcc("number.c -O2 -flto", "double number;");
        let link = "cc --config=root/held.toml -flto main.o number.o -Wl,--lto-compiler=/usr/bin/gcc";
        assert!(t.held(link).stderr.contains("[-Wlto-type-mismatch]"));
        assert_eq!(t.held(&format!("{link} -w")).stderr, "");
        for flag in ["-Werror", "-Werror=lto-type-mismatch"] {
            t.held(&format!("{link} {flag}")).fails().says("[-Werror=lto-type-mismatch]");
        }
    });
}

#[test]
fn errors_name_the_real_files_and_leave_nothing_behind() {
    x86_64(|t| {
        t.clang("main.c -flto", "int main() {}");
        let mut damaged = t.read("main.o");
        damaged[64..200].fill(0xff);
        t.write("damaged.o", damaged);
        let link =
            format!("mkdir tmp; ! TMPDIR=tmp $HELD --lto-compiler={CLANG} damaged.o -e main 2>&1; ls -A tmp");
        t.sh(&link).says("llvm-lto2: it failed").omits("module-").omits("\nheld");
        t.ld_fails("--lto-compiler=absent main.o").says("absent, asked for by --lto-compiler");
        t.ld_fails("--lto-compiler=/usr/bin/gcc main.o").says("LLVM's LTO code");
    });
}

#[test]
fn it_writes_indices_for_a_distributed_build() {
    x86_64(|t| {
        t.clang("old/one.c -O2 -flto=thin -fthin-link-bitcode=old/one.min", "int one(void) { return 1; }");
        t.clang("old/idle.c -O2 -flto=thin -fthin-link-bitcode=old/idle.min", "void idle(void) {}");
        t.clang(
            "old/main.c -O2 -flto=thin -fthin-link-bitcode=old/main.min",
            "int one(void); int main() { return one() - 1; }",
        );
        t.sh(&format!(
            "$HELD --lto-compiler={CLANG} -pie -e main old/main.min --start-lib old/one.min old/idle.min --end-lib \
                 --thinlto-index-only=list --thinlto-emit-imports-files '--thinlto-prefix-replace=old;new' \
                 '--thinlto-object-suffix-replace=.min;.o'
             for name in main one idle; do clang-19 -O2 -c -xir old/$name.o -fthinlto-index=new/$name.o.thinlto.bc -o new/$name.o; done"
        ));
        assert!(!t.path("a.out").exists());
        assert_eq!(t.text("list"), "new/main.o\nnew/one.o\n");
        assert_eq!([t.text("new/main.o.imports"), t.text("new/idle.o.imports")], ["old/one.o\n", ""]);
        let program = t.cc("new/main.o new/one.o");
        program.run();
        program.disassemble("main").omits("call");
    });
}
