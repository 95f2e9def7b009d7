//! Archives, library scripts, response files and the other ways to name an input.

use object::elf::*;

use crate::common::*;

/// `main.o` needs `a.o`, which needs `b.o`. Nothing needs `spare.o`.
fn chain(t: &Case) {
    t.gcc("main.c", r#"int a(); int main() { printf("%d", a()); }"#);
    t.gcc("a.c -fPIC", "int b(); int a() { return b() + 1; }");
    t.gcc("b.c -fPIC", "int b() { return 41; }");
    t.gcc("spare.c -fPIC", "int spare() { return 0; }");
}

#[test]
fn archives_give_what_is_needed_whatever_their_order() {
    each_target(|t| {
        chain(t);
        t.tool("ar rcs liba.a a.o spare.o");
        t.tool("ar rcs libb.a b.o");
        t.tool("ar rcS libunindexed.a a.o b.o spare.o");
        for inputs in [
            "main.o liba.a libb.a",
            "libb.a liba.a main.o",
            "main.o -L. -Wl,--start-group -lb -l:liba.a -Wl,--end-group",
            "main.o libunindexed.a",
            "-Wl,--start-lib b.o spare.o a.o -Wl,--end-lib main.o",
        ] {
            let program = t.cc(inputs);
            assert_eq!((program.run().as_str(), program.defines("spare")), ("42", false), "{inputs}");
        }
        assert!(t.cc("main.o -Wl,--whole-archive liba.a -Wl,--no-whole-archive libb.a").defines("spare"));
    });
}

#[test]
fn thin_archives_find_members_beside_themselves() {
    each_target(|t| {
        chain(t);
        t.sh("mkdir -p lib/objects; mv a.o lib/objects/a_member_with_a_long_name.o");
        t.tool("ar rcsT lib/thin.a lib/objects/a_member_with_a_long_name.o b.o");
        assert_eq!(t.cc("main.o lib/thin.a").run(), "42");
    });
}

#[test]
fn the_first_library_that_defines_a_name_wins() {
    each_target(|t| {
        chain(t);
        t.gcc("other.c -fPIC", "int b() { return 6; }");
        t.tool("ar rcs libb.a b.o");
        t.tool("ar rcs libother.a other.o");
        t.cc("-shared other.o -o libb.so");
        assert_eq!(t.cc("main.o a.o libb.a libother.a").run(), "42");
        assert_eq!(t.cc("libother.a main.o a.o libb.a").run(), "7");
        assert_eq!(t.cc("main.o a.o libb.a libb.so").run(), "42");
        assert_eq!(t.cc("main.o a.o libb.so libb.a").run(), "7");
        assert_eq!(t.cc("main.o a.o -L. -lb").run(), "7");
        assert_eq!(t.cc("main.o a.o -L. -Wl,--push-state,-Bstatic -lb -Wl,--pop-state").run(), "42");
    });
}

#[test]
fn only_strong_references_and_u_extract_members() {
    each_target(|t| {
        t.gcc("main.c", r#"__attribute__((weak)) int b(); int main() { printf("%d", b ? b() : 0); }"#);
        t.gcc("b.c", "int b() { return 41; }");
        t.tool("ar rcs libb.a b.o");
        assert_eq!(t.cc("main.o libb.a").run(), "0");
        assert_eq!(t.cc("main.o libb.a -static").run(), "0");
        assert_eq!(t.cc("main.o libb.a -Wl,-u,b").run(), "41");
    });
}

#[test]
fn a_library_may_be_a_script() {
    each_target(|t| {
        chain(t);
        t.tool("ar rcs liba.a a.o");
        t.cc("-shared b.o -o libb.so");
        t.cc("-shared spare.o -o libspare.so");
        t.write("liball.so", "\u{feff}/* a script */\r\nGROUP ( liba.a -lb AS_NEEDED ( libspare.so ) )\r\n");
        let program = t.cc("main.o -L. -Wl,--no-as-needed -lall");
        assert_eq!(program.run(), "42");
        assert_eq!(program.dynamic_strings(DT_NEEDED), ["libb.so", "libc.so.6"]);
    });
}

#[test]
fn a_script_in_a_sysroot_of_symlinks_stays_in_it() {
    each_target(|t| {
        t.start(&["inside"]);
        t.gcc("store/inside.s", &function("inside", ""));
        t.write("store/script", "INPUT(/lib/inside.o)");
        t.sh("mkdir -p root/lib; cd root/lib; ln -s ../../store/inside.o; ln -s ../../store/script libx.so");
        assert!(t.ld("start.o --sysroot=root -L=/lib -lx").defines("inside"));
    });
}

#[test]
fn response_files_nest_and_quote() {
    each_target(|t| {
        t.start(&[]);
        t.sh("mv start.o 'my start.o'");
        t.write("outer", "\u{feff}--gc-sections\r\n\r\n@inner\r\n");
        for inner in [r#""my start.o""#, "'my start.o'", r"my\ start.o", r#"--entry="_start" my" "start.o"#] {
            t.write("inner", inner);
            t.ld("@outer").run();
        }
        t.write("inner", "@outer");
        t.ld_fails("@outer").says("outer");
    });
}

#[test]
fn response_files_may_be_quoted_as_on_windows() {
    each_target(|t| {
        t.start(&[]);
        let expected = t.ld(r#"start.o -soname it's"a" -rpath a\b\ -shared"#).bytes;
        t.write("quoted", r#"-soname "it's\"a\"" -rpath a\b\ -shared"#);
        t.write("outer", "--rsp-quoting windows @quoted");
        for arguments in ["@quoted --rsp-quoting=posix --rsp-quoting=windows", "@outer"] {
            // The checker reads only GNU's quoting, and has seen these bytes above.
            t.sh(&format!("{HELD} start.o {arguments} -o a.so"));
            assert!(t.read("a.so") == expected);
        }
        t.ld_fails("start.o --rsp-quoting=dos").says("--rsp-quoting=dos: expected one of windows, posix");
    });
}

#[test]
fn long_options_take_one_dash_or_two() {
    each_target(|t| {
        t.start(&[]);
        let plain = t.ld("start.o --shared --soname=x --gc-sections").bytes;
        assert!(plain == t.ld("start.o -shared -soname x -gc-sections").bytes);
        t.ld_fails("start.o --gc-sectons").says("--gc-sectons").says("--gc-sections");
    });
}

#[test]
fn raw_files_become_data() {
    each_target(|t| {
        t.write("dir/a-b.txt", "payload");
        t.gcc(
            "main.c",
            r#"extern char _binary_dir_a_b_txt_start[], _binary_dir_a_b_txt_end[];
               int main() {
                   for (char *c = _binary_dir_a_b_txt_start; c < _binary_dir_a_b_txt_end; c++) putchar(*c);
               }"#,
        );
        let program = t.cc("main.o -Wl,-z,noexecstack,-b,binary,dir/a-b.txt,-b,default");
        assert_eq!((program.run().as_str(), program.address("_binary_dir_a_b_txt_size")), ("payload", 7));
    });
}

#[test]
fn compact_relocations_link_as_plain_ones_do() {
    each_target(|t| {
        let source = r#"const char *words[] = {"a", "b"};
                        int main() { try { throw 1; } catch (int i) { puts(words[i]); } }"#;
        t.clang("main.cc -g -ffunction-sections -Wa,--crel,--allow-experimental-crel", source);
        assert_eq!(t.cxx("main.o -Wl,--gc-sections,--icf=all").run(), "b\n");
    });
}

#[test]
fn an_object_may_have_more_sections_than_sixteen_bits_count() {
    x86_64(|t| {
        t.start(&["f65999"]);
        let section = |i| format!(".section s{i},\"ax\"\n.globl f{i}\nf{i}: ret\n");
        t.gcc("many.s", &(0..66_000).map(section).collect::<String>());
        t.ld("start.o many.o --gc-sections").run();
        assert_eq!(t.ld("-r many.o -o all.o").section_of("f65999"), "s65999");
    });
}

#[test]
fn inputs_for_two_targets_do_not_mix() {
    aarch64(|t| {
        t.start(&[]);
        t.sh("echo nop | x86_64-linux-gnu-as -o foreign.o");
        t.ld_fails("start.o foreign.o").says("foreign.o");
        t.ld_fails("-m elf_x86_64 start.o").says("start.o");
    });
}

#[test]
fn tracing_tells_where_files_and_symbols_come_from() {
    each_target(|t| {
        chain(t);
        t.tool("ar rcs lib.a a.o b.o spare.o");
        t.cc("main.o lib.a -Wl,--trace").messages.says("main.o").says("lib.a(b.o)").omits("spare.o");
        t.cc("main.o lib.a -Wl,-y,b")
            .messages
            .says("lib.a(a.o): reference to b")
            .says("lib.a(b.o): definition of b");
        t.cc("main.o lib.a -Wl,--cref").messages.says("Cross Reference Table").says("lib.a(b.o)");
        t.cc("lib.a main.o -Wl,--warn-backrefs").messages.says("backward reference").says("lib.a(a.o)");
        assert_eq!(t.cc("main.o lib.a -Wl,--warn-backrefs").messages, "");
    });
}

#[test]
fn a_thin_archive_may_name_the_members_of_another() {
    each_target(|t| {
        t.start(&["second", "loose"]);
        for name in ["first", "second", "loose"] {
            t.gcc(&format!("{name}.s"), &function(name, ""));
        }
        t.sh("mkdir lib");
        t.tool("ar rcs lib/inner.a first.o second.o");
        t.tool("ar rcsT lib/outer.a lib/inner.a loose.o");
        let program = t.ld("start.o lib/outer.a");
        program.run();
        assert!(!program.defines("first"));
        assert!(t.ld("start.o --whole-archive lib/outer.a").defines("first"));

        t.tool("ar d lib/inner.a first.o");
        t.ld_fails("start.o lib/outer.a").says("lib/outer.a").says("inner.a has no member at offset");
    });
}
