//! Which definition a name gets.

mod versions;

use crate::common::*;

#[test]
fn strong_beats_common_which_beats_weak() {
    each_target(|t| {
        t.gcc("main.c", r#"extern int x; int main() { printf("%d", x); }"#);
        t.gcc("weak.c", "__attribute__((weak)) int x = 1;");
        t.gcc("weak2.c", "__attribute__((weak)) int x = 2;");
        t.gcc("common.c -fcommon", "int x;");
        t.gcc("strong.c", "int x = 3;");
        assert_eq!(t.cc("main.o weak2.o weak.o").run(), "2");
        assert_eq!(t.cc("main.o weak.o common.o").run(), "0");
        assert_eq!(t.cc("main.o weak.o common.o strong.o weak2.o").run(), "3");
    });
}

#[test]
fn commons_take_the_largest_size_and_alignment() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s", ".comm pad,1,1; .comm x,4,256");
        t.gcc("b.s", ".comm x,1000,4");
        let program = t.ld("start.o a.o b.o --warn-common");
        assert_eq!(program.address("x") % 256, 0);
        assert!(program.section(".bss").size >= 1000);
        program.messages.says("common");
    });
}

#[test]
fn one_copy_of_a_comdat_group_survives() {
    each_target(|t| {
        let counter = "inline int next() { static int count; return ++count; }";
        t.gcc("a.cc -g", &format!("{counter} int a() {{ return next(); }}"));
        t.clang("main.cc -g", &format!(r#"{counter} int a(); int main() {{ a(); printf("%d", next()); }}"#));
        for inputs in ["a.o main.o", "main.o a.o"] {
            let program = t.cxx(inputs);
            assert_eq!(program.run(), "2");
            assert_eq!(program.readelf("--symbols").matches(" _Z4nextv").count(), 1);
        }
    });
}

#[test]
fn the_strictest_visibility_holds() {
    each_target(|t| {
        t.gcc("a.c -fPIC", r#"int open, secret; __attribute__((visibility("protected"))) int guarded;"#);
        t.gcc(
            "b.c -fPIC",
            r#"__attribute__((visibility("hidden"))) extern int secret; int peek() { return secret; }"#,
        );
        assert_eq!(t.cc("-shared a.o b.o").exports(), ["guarded", "open", "peek"]);
        t.cc_fails("-shared b.o").says("secret");
    });
}

#[test]
fn wrap_redirects_references() {
    each_target(|t| {
        t.gcc("main.c", r#"int f(); int main() { printf("%d", f()); }"#);
        t.gcc("f.c", "int f() { return 4; }");
        t.gcc("wrap.c", "int __real_f(); int __wrap_f() { return 10 * __real_f(); }");
        t.tool("ar rcs lib.a f.o wrap.o");
        assert_eq!(t.cc("main.o f.o wrap.o -Wl,--wrap=f").run(), "40");
        assert_eq!(t.cc("main.o lib.a -Wl,--wrap=f,--gc-sections").run(), "40");
    });
}

#[test]
fn defsym_gives_numbers_and_aliases() {
    each_target(|t| {
        t.gcc(
            "main.c -ffunction-sections",
            r#"void alias(); void real() { puts("real"); } int main() { alias(); }"#,
        );
        let program =
            t.cc("main.o -Wl,--gc-sections,--defsym=alias=real,--defsym=n=0x10+2*3,--defsym=past=main+4");
        assert_eq!(program.run(), "real\n");
        assert_eq!((program.address("n"), program.address("past")), (22, program.address("main") + 4));
    });
}

#[test]
fn the_entry_may_be_any_symbol() {
    each_target(|t| {
        t.gcc("a.s", &(function("_start", "") + &function("other", "")));
        let program = t.ld("a.o -e other --gc-sections");
        assert_eq!(object::Object::entry(&program.elf()), program.address("other"));
    });
}

#[test]
fn unresolved_symbols_can_be_let_through() {
    each_target(|t| {
        t.gcc("main.c -fPIC", "void absent(); int main(int count) { if (count > 1) absent(); }");
        assert_eq!(t.cc("main.o -Wl,--unresolved-symbols=ignore-all").messages, "");
        t.cc("main.o -Wl,--warn-unresolved-symbols").messages.says("warning").says("absent");
        t.cc_fails("main.o -Wl,--warn-unresolved-symbols,--fatal-warnings").says("absent");
        assert!(t.cc("-shared main.o").imports().contains(&"absent".to_owned()));
        t.cc_fails("-shared main.o -Wl,--no-undefined").says("absent");
        t.cc_fails("-shared main.o -Wl,-z,defs").says("absent");
    });
}

#[test]
fn the_first_of_multiple_definitions_wins_if_they_are_allowed() {
    each_target(|t| {
        t.gcc("main.c", r#"int x = 1; int main() { printf("%d", x); }"#);
        t.gcc("other.c", "int x = 2;");
        assert_eq!(t.cc("other.o main.o -Wl,--allow-multiple-definition").run(), "2");
    });
}

#[test]
fn ifuncs_resolve_and_have_one_address() {
    each_target(|t| {
        let chooser = r#"static int fast() { return 7; } static void *choose() { return fast; }
                         int f() __attribute__((ifunc("choose"))); int (*from_data)() = f;"#;
        let main = r#"int f(); extern int (*from_data)();
                      int main() { printf("%d %d %d", f(), from_data(), from_data == f); }"#;
        for (code, kinds) in [("-fPIC", ["-pie", "-static-pie"]), ("-fno-PIC", ["-no-pie", "-static"])] {
            t.gcc(&format!("f.c {code}"), chooser);
            t.gcc(&format!("main.c {code}"), main);
            for kind in kinds {
                assert_eq!(t.cc(&format!("main.o f.o {kind}")).run(), "7 7 1", "{kind}");
            }
        }
        t.gcc("f.c -fPIC", chooser);
        t.gcc("main.c -fPIC", main);
        t.cc("-shared f.o -o libf.so");
        assert_eq!(t.cc("main.o libf.so").run(), "7 7 1");
    });
}

#[test]
fn a_common_is_as_large_as_the_librarys_variable_that_it_preempts() {
    each_target(|t| {
        t.gcc("lib.c -fPIC", "long row[40]; void fill() { for (int i = 0; i < 40; i++) row[i] = 7; }");
        t.cc("-shared lib.o -o lib.so");
        t.gcc(
            "main.c -fcommon",
            r#"long row[2]; void fill(); int main() { fill(); printf("%ld", row[1]); }"#,
        );
        for inputs in ["main.o lib.so", "-Wl,--no-as-needed lib.so main.o"] {
            let program = t.cc(inputs);
            assert_eq!(program.run(), "7");
            program.readelf("--dyn-syms").says(" 320 OBJECT");
        }
    });
}

#[test]
fn a_unique_symbol_stays_one_under_bsymbolic() {
    each_target(|t| {
        let counter = "inline int &count() { static int n; return n; }";
        t.gcc("a.cc -fPIC", &format!("{counter} void bump() {{ count()++; }}"));
        t.gcc("b.cc -fPIC", &format!("{counter} int peek() {{ return count(); }}"));
        t.gcc("main.cc", r#"void bump(); int peek(); int main() { bump(); printf("%d", peek()); }"#);
        for (flags, count) in [("-Bsymbolic", "1"), ("-Bsymbolic,--no-gnu-unique", "0")] {
            t.cc(&format!("-shared a.o -Wl,{flags} -o liba.so"));
            t.cc(&format!("-shared b.o -Wl,{flags} -o libb.so"));
            assert_eq!(t.cc("main.o liba.so libb.so").run(), count);
        }
    });
}

#[test]
fn a_static_program_cannot_import() {
    each_target(|t| {
        t.gcc("lib.c -fPIC", "void f() {}");
        t.cc("-shared lib.o -o lib.so");
        t.gcc("main.c", "void f(); int main() { f(); }");
        for kind in ["-static", "-static-pie"] {
            let errors = t.cc_fails(&format!("{kind} main.o -Wl,-Bdynamic lib.so -Wl,-Bstatic"));
            errors.says("lib.so: a shared library that defines f").says("-static");
        }
        t.cc("main.o -Wl,-Bstatic,-Bdynamic lib.so").run();
    });
}

#[test]
fn just_symbols_gives_addresses_and_no_contents() {
    each_target(|t| {
        t.gcc("rom.s", &(function("service", "") + ".data; .globl state; state: .quad 0"));
        let rom = t.ld("rom.o -e service -Ttext=0x500000 -o rom");
        t.gcc("user.s", ".data; .quad service, state");
        t.start(&[]);
        for flag in ["--just-symbols=rom", "-R rom"] {
            let program = t.ld(&format!("start.o user.o {flag} --manifest=manifest"));
            let expected = t.lld().ld("start.o user.o --just-symbols=rom -o expected");
            for name in ["service", "state"] {
                assert_eq!([program.address(name), expected.address(name)], [rom.address(name); 2]);
            }
            assert_eq!(program.section(".data").size, 16);
            t.text("manifest").says("--just-symbols=rom");
        }
        t.sh("mkdir folder");
        assert_eq!(t.ld("-shared start.o -R folder").dynamic_strings(object::elf::DT_RUNPATH), ["folder"]);
        t.ld("-s rom.o -e service -o stripped");
        t.ld_fails("start.o -R stripped").says("stripped: --just-symbols finds no symbol table");
        t.tool("ar rcs lib.a rom.o");
        t.ld_fails("start.o -R lib.a").says("lib.a(rom.o): --just-symbols takes an ELF file");
    });
}
