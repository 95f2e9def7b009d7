//! Dylibs and bundles, and the names that pass between images.

use crate::common::{MacOs, Text, each_mac, macos};

fn dylib(t: &MacOs, name: &str, source: &str, flags: &str) {
    t.clang(&format!("{name}.c"), source);
    t.ld(&format!("-dylib {name}.o -install_name @rpath/lib{name}.dylib -o lib{name}.dylib -L. {flags}"));
}

#[test]
fn each_import_comes_from_its_own_dylib_unless_the_namespace_is_flat() {
    each_mac(|t| {
        dylib(t, "one", "int which(void) { return 1; }", "");
        dylib(t, "two", "int which(void) { return 2; }", "");
        t.clang("main.c", r#"int which(void), ask(void); int main() { printf("%d %d\n", which(), ask()); }"#);
        for (flags, printed) in [("", "1 2\n"), ("-flat_namespace", "1 1\n")] {
            dylib(t, "user", "int which(void); int ask(void) { return which(); }", &format!("-ltwo {flags}"));
            t.ld("main.o -L. -lone -luser -rpath @executable_path");
            assert_eq!(t.run("a.out"), printed);
        }
    });
}

#[test]
fn an_umbrella_answers_for_what_it_reexports() {
    each_mac(|t| {
        dylib(t, "inner", "int inner = 4, listed = 5;", "");
        dylib(t, "umbrella", "int outer;", "-reexport-linner");
        t.write("list", "_listed\n_get*\n");
        dylib(
            t,
            "picky",
            "int getpid(); int picky() { return getpid(); }",
            "-linner -reexported_symbols_list list",
        );
        t.objdump("--exports-trie libpicky.dylib").says("_getpid").omits("_getenv");
        t.clang("main.c", r#"extern int inner, listed; int main() { printf("%d %d\n", inner, listed); }"#);
        t.ld("main.o -L. -lpicky -lumbrella -rpath @loader_path");
        assert_eq!(t.run("a.out"), "4 5\n");
        t.objdump("--dylibs-used a.out").omits("libinner");
    });
}

#[test]
fn a_weak_definition_is_one_thing_in_all_images_and_a_strong_one_wins() {
    each_mac(|t| {
        let weak = "__attribute__((weak)) int count; __attribute__((weak)) int hook(void) { return 1; }";
        dylib(t, "part", &format!("{weak} int step(void) {{ count++; return hook(); }}"), "");
        t.clang(
            "main.c",
            r#"__attribute__((weak)) int count; int step(void); int hook(void) { return 2; }
            int main() { int hooked = step(); printf("%d %d\n", hooked, count); }"#,
        );
        t.ld("main.o libpart.dylib -rpath @loader_path -dead_strip");
        assert_eq!(t.run("a.out"), "2 1\n");
    });
}

#[test]
fn what_a_dylib_takes_from_the_program_is_kept_and_stays_apart() {
    each_mac(|t| {
        let uses = r#"int one(void), two(void); __attribute__((weak)) int weak(void) { return 0; }
            int (*volatile first)(void) = one, (*volatile second)(void) = two;
            void show(void) { printf("%d %d %d\n", one(), first != second, weak()); }"#;
        dylib(t, "part", uses, "-undefined dynamic_lookup");
        let supply =
            "int one() { return 1; } int two() { return 1; } __attribute__((weak)) int weak() { return 3; }";
        t.clang("main.c", "void show(void); int main() { show(); }");
        t.clang("supply.c -O1", &format!("{supply} int unused() {{ return 4; }}"));
        t.clang("bitcode.c -O1 -flto", supply);
        let main = "main.o libpart.dylib -rpath @loader_path";
        for inputs in ["bitcode.o --lto-compiler=/usr/bin/clang-19", "supply.o -dead_strip --icf=safe"] {
            t.ld(&format!("{main} {inputs}"));
            assert_eq!(t.run("a.out"), "1 1 3\n");
        }
        t.names("a.out").omits("_unused");

        // In a flat namespace the program also overrides a dylib's strong definition, and extracts members for it.
        dylib(
            t,
            "part",
            &uses.replace("__attribute__((weak))", ""),
            "-flat_namespace -undefined dynamic_lookup",
        );
        t.sh("llvm-ar-19 rcs libsupply.a supply.o");
        t.ld(&format!("{main} libsupply.a -flat_namespace -dead_strip"));
        assert_eq!(t.run("a.out"), "1 1 3\n");

        // The checker does not read these parts of a stub.
        for version in [4, 5] {
            t.sh(&format!(
                "llvm-readtapi-19 -stubify --filetype=tbd-v{version} libpart.dylib -o libpart.tbd"
            ));
            let link =
                format!("$HELD -flavor darwin {} main.o libpart.tbd libsupply.a -lSystem", t.platform());
            t.sh(&format!(
                "{link} -rpath @loader_path -flat_namespace -dead_strip -o by-stub; cmp a.out by-stub"
            ));
        }
    });
}

#[test]
fn a_branch_past_a_functions_start_takes_no_stub() {
    each_mac(|t| {
        let (jump, code) = t.pick(("jmp", "ud2\nud2\nmov $2, %eax"), ("b", "brk 0\nmov w0, 2"));
        t.clang("skip.s", &format!(".p2align 2\n.globl _skip\n_skip: {jump} _two + 4\n{jump} _two"));
        t.clang("main.c", r#"int skip(void); int main() { printf("%d\n", skip()); }"#);
        for (directive, flag) in
            [(".weak_definition _two", ""), ("", "-flat_namespace"), ("", "-interposable")]
        {
            t.clang("two.s", &format!(".p2align 2\n.globl _two\n{directive}\n_two: {code}\nret"));
            t.ld(&format!(
                "-dylib skip.o two.o -o libtwo.dylib -install_name @loader_path/libtwo.dylib {flag}"
            ));
            t.ld("main.o libtwo.dylib");
            assert_eq!(t.run("a.out"), "2\n");
        }
        t.ld_fails("main.o skip.o libtwo.dylib").says("_two").says("call it with no offset");
    });
}

#[test]
fn weak_imports_may_be_missing() {
    each_mac(|t| {
        dylib(t, "gone", "int gone;", "");
        dylib(t, "old", "int old, recent;", "");
        t.clang(
            "main.c",
            r#"extern int old; __attribute__((weak_import)) extern int gone, recent;
            int main() { printf("%d %d %d\n", old, &gone != 0, &recent != 0); }"#,
        );
        t.ld("main.o -L. -lgone -lold -rpath @loader_path");
        t.ld_fails("main.o -L. -lgone -lold -no_weak_imports")
            .says("main.o: -no_weak_imports: it imports _gone weakly");
        t.sh("rm libgone.dylib");
        dylib(t, "old", "int old;", "");
        assert_eq!(t.run("a.out"), "0 0 0\n");
    });
}

#[test]
fn a_bundle_uses_its_program_and_may_lack_what_it_never_calls() {
    each_mac(|t| {
        t.clang("main.c", r#"#include <dlfcn.h>
            int host(void) { return 20; }
            int main(int count, char **words) { printf("%d\n", ((int (*)(int))dlsym(dlopen(words[1], RTLD_LAZY), "run"))(0)); }"#);
        t.ld("main.o -dead_strip -export_dynamic");
        t.clang("plugin.c", "int host(void); int run(int unused) { return host() + 1; }");
        t.ld("-bundle plugin.o -bundle_loader a.out -o plugin.so");
        assert_eq!(t.run("a.out ./plugin.so"), "21\n");
        t.clang(
            "loose.c",
            "int host(void), absent(void); int run(int which) { return which ? absent() : host() + 2; }",
        );
        t.ld("-bundle loose.o -undefined dynamic_lookup -o loose.so");
        assert_eq!(t.run("a.out ./loose.so"), "22\n");

        dylib(t, "core", "int host(void) { return 30; }", "");
        t.ld("-bundle plugin.o -bundle_loader libcore.dylib -rpath @loader_path -o plugin.so");
        assert_eq!(t.run("a.out ./plugin.so"), "31\n");
    });
}

#[test]
fn an_umbrella_reexports_its_part_which_may_then_be_linked_against_it() {
    macos(|t| {
        let part = "int up(void); int part(void) { return up() + 1; }";
        dylib(t, "part", part, "-U _up -umbrella libwhole.dylib");
        dylib(t, "whole", "int up(void) { return 1; }", "libpart.dylib -rpath @loader_path");
        // The checker does not read this part of a stub.
        for version in [4, 5] {
            t.sh(&format!(
                "llvm-readtapi-19 -stubify --filetype=tbd-v{version} libpart.dylib -o part.tbd
                $HELD -flavor darwin {} -dylib whole.o part.tbd -o by-stub -install_name /libwhole.dylib",
                t.platform()
            ));
            t.objdump("--dylibs-used by-stub").says("reexport");
        }
        dylib(t, "part", part, "-upward_library libwhole.dylib -umbrella libwhole.dylib");
        t.clang("main.c", r#"int part(void); int main() { printf("%d\n", part()); }"#);
        t.ld("main.o libwhole.dylib -rpath @loader_path");
        assert_eq!(t.run("a.out"), "2\n");
    });
}

#[test]
fn lto_leaves_a_weak_variable_for_dylibs_that_the_link_does_not_see() {
    macos(|t| {
        let count = "__attribute__((weak)) int count;";
        dylib(t, "far", &format!("{count} int far(void) {{ return ++count; }}"), "");
        dylib(t, "near", "int far(void); int near(void) { return far(); }", "libfar.dylib");
        t.clang(
            "main.c -O2 -flto",
            &format!(r#"{count} int near(void); int main() {{ count += 10; printf("%d\n", near()); }}"#),
        );
        t.ld("main.o libnear.dylib -rpath @loader_path --lto-compiler=/usr/bin/clang-19");
        assert_eq!(t.run("a.out"), "11\n");
    });
}

#[test]
fn lists_choose_the_exports() {
    macos(|t| {
        t.clang(
            "a.c",
            r#"int api_one, api_two, other; __attribute__((visibility("hidden"))) int api_hidden;"#,
        );
        t.write("list", "\u{feff}# The interface\r\n\r\n  _api_*  \r\n");
        t.write("aliases", "_other _renamed # a comment\r\n");
        for (flags, exports) in [
            ("", "_api_one _api_two _other"),
            ("-exported_symbols_list list", "_api_one _api_two"),
            ("-unexported_symbols_list list", "_other"),
            ("-exported_symbol _other -dead_strip", "_other"),
            ("-no_exported_symbols", ""),
            (
                "-alias_list aliases -alias _api_one _first -unexported_symbol _api_*",
                "_first _other _renamed",
            ),
        ] {
            t.ld(&format!("-dylib a.o {flags}"));
            assert_eq!(t.names("-gU a.out"), exports, "{flags}");
        }
        t.ld("-dylib a.o -exported_symbol _api_hidden").says("cannot export _api_hidden, which a.o hides");
        t.ld_fails("-dylib a.o -exported_symbol _absent").says("undefined symbol: _absent");
    });
}

#[test]
fn flags_say_how_each_dylib_is_loaded() {
    macos(|t| {
        for name in ["plain", "needed", "weak", "upward", "unused"] {
            t.stub(
                &format!("lib{name}.tbd"),
                &format!("/opt/lib{name}.dylib"),
                &[&format!("symbols: _{name}")],
            );
        }
        t.clang("a.c", "extern int plain, weak, upward; int *all[] = {&plain, &weak, &upward};");
        t.ld(
            "-dylib a.o -L. -lplain -needed-lneeded -weak-lweak -upward-lupward -lunused -dead_strip_dylibs \
              -install_name /opt/a.dylib -current_version 2.3.4 -compatibility_version 2",
        );
        let dylibs = t.objdump("--dylibs-used a.out");
        dylibs
            .says("/opt/a.dylib (compatibility version 2.0.0, current version 2.3.4)")
            .says("libneeded")
            .omits("libunused");
        dylibs
            .says("libweak.dylib (compatibility version 1.0.0, current version 1.0.0, weak)")
            .says("1.0.0, upward)");
    });
}

#[test]
fn a_dylib_may_list_its_clients() {
    macos(|t| {
        dylib(t, "private", "int secret;", "-allowable_client Friend -umbrella Whole");
        t.clang("a.c", "extern int secret; int *pointer = &secret;");
        t.ld("-dylib a.o libprivate.dylib -client_name Friend");
        t.ld_fails("-dylib a.o libprivate.dylib").says("is not among the clients that may link against it");
    });
}

#[test]
fn what_a_weak_umbrella_reexports_is_weak_unless_a_flag_names_it() {
    macos(|t| {
        t.clang("inner.c", "int inner;");
        t.ld("-dylib inner.o -install_name /usr/lib/libinner.dylib -o libinner.dylib");
        dylib(t, "outer", "int outer;", "-reexport-linner");
        t.clang("main.c", r#"extern int inner; int *volatile pointer = &inner; int main() { printf("%d\n", pointer != 0); }"#);
        t.ld("main.o -L. -weak-louter");
        assert_eq!(t.run("a.out"), "0\n");
        t.ld("main.o -L. -linner -weak-louter");
        t.attempt("a.out").stderr.says("libinner");
        t.sh("mv libinner.dylib moved");
        t.ld("main.o libouter.dylib -dylib_file /usr/lib/libinner.dylib:moved");
    });
}
