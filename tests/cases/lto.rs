//! Link-time optimisation through the compilers' plugins.

use crate::common::*;

/// `inlined` vanishes if the optimiser sees both files. A plain object needs `kept`.
fn check(t: &Case, compiler: &str, flag: &str) {
    t.compile(
        compiler,
        &format!("lib.c -O2 {flag}"),
        "int inlined(int x) { return x + 1; } int kept(void) { return 40; }",
    );
    t.compile(
        compiler,
        &format!("main.c -O2 {flag}"),
        r#"int inlined(int), plain(void); int main() { printf("%d", inlined(plain())); }"#,
    );
    t.gcc("plain.c", "int kept(void); int plain(void) { return kept() + 1; }");
    t.sh(&format!(
        "rm -f lib.a; {} rcs lib.a lib.o",
        if compiler == "gcc" { "gcc-ar" } else { "llvm-ar-19" }
    ));
    for inputs in ["lib.o", "lib.a"] {
        let program = t.link(compiler, &format!("-O2 {flag} main.o plain.o {inputs} -Wl,--gc-sections"));
        assert_eq!((program.run().as_str(), program.defines("inlined")), ("42", false), "{inputs}");
    }
}

#[test]
fn gcc_optimises_across_files() {
    each_target(|t| check(t, "gcc", "-flto"));
}

#[test]
fn clang_optimises_across_files() {
    each_target(|t| ["-flto", "-flto=thin"].into_iter().for_each(|flag| check(t, "clang", flag)));
}

#[test]
fn thin_lto_can_stop_at_the_index() {
    x86_64(|t| {
        t.clang("main.c -O2 -flto=thin", "int main() {}");
        t.sh("clang-19 --ld-path=$LD -flto=thin main.o -Wl,-plugin-opt,thinlto-index-only=objects");
        assert!(!t.path("a.out").exists());
        assert_eq!(t.text("objects"), "main.o\n");
        assert!(t.path("main.o.thinlto.bc").exists());
    });
}
