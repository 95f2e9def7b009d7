//! Options that place sections or add notes.

use object::elf::*;

use crate::common::*;

#[test]
fn sections_start_where_they_are_told() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s", r#".data; .byte 1; .section .mine,"aw"; .byte 2"#);
        let program = t.ld("start.o a.o -Ttext=0x800000 -Tdata=0xa00000 --section-start=.mine=0xc00000");
        assert_eq!(
            [".text", ".data", ".mine"].map(|name| program.section(name).address),
            [0x800000, 0xa00000, 0xc00000]
        );
        program.run();
        assert_eq!(t.ld("start.o --image-base=0x5000000").segments(PT_LOAD)[0].address, 0x5000000);
    });
}

#[test]
fn z_keywords_shape_the_segments() {
    each_target(|t| {
        t.gcc("main.c", "int main() {}");
        let program = t.cc("main.o -Wl,-z,execstack,-z,stack-size=0x900000,-z,max-page-size=0x200000");
        let stack = &program.segments(PT_GNU_STACK)[0];
        assert_eq!((stack.flags, stack.size), (PF_R | PF_W | PF_X, 0x900000));
        assert!(program.segments(PT_LOAD).iter().all(|load| load.align == 0x200000));
        program.run();
        let program = t.cc("main.o -Wl,-z,separate-code");
        assert!(
            program
                .segments(PT_LOAD)
                .iter()
                .any(|load| load.flags & PF_X != 0 && load.address % load.align == 0)
        );
        program.run();
    });
}

#[test]
fn package_metadata_is_a_note() {
    each_target(|t| {
        t.start(&[]);
        t.write("args", r#"'--package-metadata={"name":"x"}'"#);
        t.ld("start.o @args").readelf("--notes").says("FDO").says(r#"{"name":"x"}"#);
    });
}

#[test]
fn local_symbols_can_be_discarded() {
    each_target(|t| {
        t.gcc("main.c", "static void helper() {} int main() { helper(); }");
        assert!(t.cc("main.o").defines("helper"));
        let program = t.cc("main.o -Wl,--discard-all");
        assert!(!program.defines("helper") && program.defines("main"));
    });
}

#[test]
fn help_says_what_libtool_looks_for() {
    x86_64(|t| {
        t.sh("$LD --help").says("--gc-sections").says("supported targets: elf").says("auto-import");
        t.sh("ln -s $HELD x86_64-w64-mingw32-ld; ./x86_64-w64-mingw32-ld --help").says("--out-implib");
        t.sh("$LD -v").says("GNU");
    });
}

#[test]
fn the_stack_is_executable_only_on_request() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("a.s", r#".section .note.GNU-stack,"x""#);
        let is_executable = |flags: &str| t.ld(flags).segments(PT_GNU_STACK)[0].flags & PF_X != 0;
        assert!(is_executable("start.o a.o -z execstack-if-needed"));
        assert!(!is_executable("start.o -z execstack-if-needed"));
        assert!(!is_executable("start.o a.o -z noexecstack"));
        for flags in ["", "-shared", "--no-warn-execstack --no-error-execstack"] {
            t.ld_fails(&format!("start.o a.o {flags}")).says("a.o: requires an executable stack");
        }
    });
}

#[test]
fn a_dash_sends_the_output_to_standard_output() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("$LD start.o -o - | cat > piped && $LD start.o -o named && cmp piped named");
        assert!(!t.path("-").exists());
    });
}

#[test]
fn a_version_script_is_searched_for_and_may_escape_a_bracket() {
    x86_64(|t| {
        t.gcc("a.c -fPIC", "int aX, ab, bX;");
        t.sh("mkdir lib");
        t.write("lib/a.ver", r"{ global: a[^\]a-z]; local: *; };");
        assert_eq!(t.ld("-shared a.o -Llib --version-script=a.ver").exports(), ["aX"]);
    });
}

#[test]
fn the_default_version_is_the_soname_or_else_the_files_name() {
    x86_64(|t| {
        t.gcc("a.c -fPIC", "int x;");
        t.ld("-shared a.o --default-symver -soname libx.so.1").readelf("--dyn-syms").says("x@@libx.so.1");
        t.sh("$LD -shared a.o --default-symver -o ./liby.so");
        t.open("liby.so").readelf("--dyn-syms").says("x@@liby.so");
    });
}

#[test]
fn auditors_pass_to_the_executable_and_filters_need_a_library() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("a.c -fPIC", "int x;");
        t.sh("$LD -shared a.o --audit=watch.so -o liba.so");
        assert_eq!(
            t.ld("start.o liba.so --depaudit=own.so").dynamic_strings(DT_DEPAUDIT),
            ["own.so:watch.so"]
        );
        t.ld_fails("start.o --filter=liba.so").says("without -shared");
    });
}

#[test]
fn no_text_joins_a_binary_on_standard_output() {
    x86_64(|t| {
        t.start(&[]);
        for flags in ["-M", "-Map=/dev/stdout", "--stats", "-t", "-v", "--cref", "--manifest=-", "--repro=-"]
        {
            let outcome = t.held(&format!("start.o -o - {flags}"));
            assert_eq!(outcome.stdout, "");
            outcome.fails().says("also the output");
        }
        t.held("start.o --repro=- -M").fails().says("also the file of --repro");
        t.held("start.o -o - --time-trace").fails().says("needs the name of a file");
        t.sh("$HELD start.o -o /dev/null -M >/dev/null; $HELD start.o -o - -Map=map >piped");
    });
}

#[test]
fn a_trace_is_named_after_the_output_that_a_script_names() {
    x86_64(|t| {
        t.start(&[]);
        t.write("name.ld", "OUTPUT(named)");
        t.held("name.ld start.o --time-trace").succeeds();
        assert!(t.path("named.time-trace").exists() && !t.path("a.out.time-trace").exists());
    });
}
