//! LLVM's bitcode.

use crate::common::{Text, each_mac, macos};

const COMPILER: &str = "--lto-compiler=/usr/bin/clang-19";

#[test]
fn bitcode_and_machine_code_link_together() {
    each_mac(|t| {
        let kind = t.pick("thin", "full");
        t.clang(
            &format!("main.cc -O2 -g -flto={kind}"),
            r#"int twice(int), native();
            inline int &count() { static int value; return value; }
            int back() { count()++; throw twice(21); }
            int main() { try { native(); } catch (int n) { printf("%d %d\n", n, count()); } }"#,
        );
        t.clang(
            &format!("twice.cc -O2 -g -flto={kind}"),
            "int twice(int n) { return 2 * n; } int unused() { return 1; }",
        );
        t.clang("native.cc", "inline int &count() { static int value; return value; } int back(); int native() { count()++; return back(); }");
        t.sh("llvm-ar-19 rcs libtwice.a twice.o");
        t.ld(&format!("main.o native.o libtwice.a -lc++ {COMPILER} -object_path_lto kept.o"));
        assert_eq!(t.run("a.out"), "42 2\n");
        t.names("a.out").omits("unused");
        t.sh("dsymutil-19 a.out 2>&1; llvm-dwarfdump-19 --name=main a.out.dSYM")
            .says("DW_TAG_subprogram")
            .omits("warning");
    });
}

#[test]
fn a_dylib_keeps_its_exports_and_bitcode_needs_its_compiler() {
    macos(|t| {
        t.clang("a.c -O2 -flto", "int offered(void) { return 1; } int withheld(void) { return 2; }");
        t.ld(&format!("-dylib a.o -exported_symbol _offered {COMPILER}"));
        assert_eq!(t.names("-U a.out"), "_offered");
        t.ld_fails("-dylib a.o").says("a.o: it is LLVM's bitcode; pass --lto-compiler");
    });
}

#[test]
fn a_member_that_only_the_compiled_code_asks_for_shares_the_programs_names() {
    macos(|t| {
        let default_hook = "__attribute__((weak)) int hook(void) { return 1; }";
        let members = [
            ("-fcommon", format!("{default_hook} int level; int part(void) {{ level++; return hook(); }}")),
            (
                "-flto=thin",
                "extern int level; int hook(void); int part(void) { level++; return hook(); }".into(),
            ),
        ];
        let hook = "int hook(void) { return 42; }";
        t.clang(
            "main.c -O2 -flto -Xclang --linker-option=-lpart",
            &format!(r#"{hook} int level = 7, part(void); int main() {{ printf("%d ", part()); printf("%d\n", level); }}"#),
        );
        for (flag, source) in members {
            t.clang(&format!("part.c -O1 {flag}"), &source);
            t.sh("llvm-ar-19 rcs libpart.a part.o");
            t.ld(&format!("main.o -L. {COMPILER}"));
            assert_eq!(t.run("a.out"), "42 8\n");
        }

        t.clang("divide.c -O1", &format!("{default_hook} __uint128_t __udivti3() {{ return hook(); }}"));
        t.clang(
            "main.c -O2 -flto",
            &format!(
                r#"{hook} volatile __uint128_t a = 9, b = 3; int main() {{ printf("%d\n", (int)(a / b)); }}"#
            ),
        );
        t.sh("llvm-ar-19 rcs libdivide.a divide.o");
        t.ld(&format!("main.o libdivide.a {COMPILER}"));
        assert_eq!(t.run("a.out"), "42\n");
    });
}

#[test]
fn a_name_that_another_module_spells_by_a_label_is_kept() {
    each_mac(|t| {
        let flags = t.pick("-O2 -flto=thin", "-O2 -flto");
        t.clang(&format!("part.c {flags}"), "int value = 1; int get(void) { return value; }");
        let main = r#"int fetch(void) __asm("_get"); extern int number __asm("_value");
            int main() { number++; printf("%d\n", fetch()); }"#;
        t.clang(&format!("main.c {flags}"), main);
        t.ld(&format!("main.o part.o {COMPILER}"));
        assert_eq!(t.run("a.out"), "2\n");
    });
}

#[test]
fn an_interposable_function_is_not_inlined_and_stays_strong() {
    macos(|t| {
        t.clang("hook.c -O2 -flto", "int hook(void) { return 1; }");
        t.clang("part.c -O2 -flto", "int hook(void); int part(void) { return hook(); }");
        t.clang(
            "main.c",
            r#"int part(void); int hook() { return 2; } int main() { printf("%d\n", part()); }"#,
        );
        for flag in ["-flat_namespace", "-interposable"] {
            t.ld(&format!("-dylib hook.o part.o {flag} -o ./part.dylib {COMPILER}"));
            t.objdump("--exports-trie --syms part.dylib").says("_hook").omits("weak").omits(" w ");
            t.ld("main.o part.dylib");
            assert_eq!(t.run("a.out"), "2\n");
        }
    });
}

#[test]
fn objective_c_with_reference_counting_links() {
    each_mac(|t| {
        let source = "__attribute__((objc_root_class)) @interface Thing + (id)make; - (void)go; @end
            void use(void) { Thing *thing = [Thing make]; [thing go]; }";
        t.clang(&format!("a.m -O2 -fobjc-arc {}", t.pick("-flto=thin", "-flto")), source);
        t.ld(&format!("-dylib a.o -undefined dynamic_lookup {COMPILER}"));
        t.names("-u a.out").says("_objc_retainAutoreleasedReturnValue").says("_objc_release");
    });
}

#[test]
fn a_link_that_fails_leaves_nothing_in_the_cache_for_the_next() {
    macos(|t| {
        t.clang("main.c -O2 -flto=thin", r#"int main() { __asm volatile("nop; \n bogus"); }"#);
        for _ in 0..2 {
            t.ld_fails(&format!("main.o -cache_path_lto cache {COMPILER}")).says("bogus");
        }
    });
}

#[test]
fn the_kept_objects_go_into_a_folder_that_both_processors_can_share() {
    each_mac(|t| {
        t.clang("main.c -O2 -g -flto=thin", "int part(void); int main() { return part(); }");
        t.clang(
            "part.c -O2 -g -flto=thin",
            "__attribute__((noinline)) int part(void) { return printf(\"a\"); }",
        );
        t.ld(&format!("main.o part.o -object_path_lto new/objects {COMPILER}"));
        let kept = format!("new/objects/1.{}.lto.o", t.cpu());
        t.names("-a a.out").says(&kept);
        assert!(t.path(kept).exists());

        t.write("file", "");
        t.ld_fails(&format!("main.o part.o -object_path_lto file {COMPILER}")).says("needs a folder");
        t.ld(&format!("-dylib part.o -object_path_lto file {COMPILER}"));
        t.names("file").says("_part");
    });
}
