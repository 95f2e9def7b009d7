//! Every kind of output, and what the loader needs of it.

use object::elf::*;

use crate::common::*;

const HELLO: &str = r#"int main() { puts("hello"); }"#;

const THROWER: &str = r#"
    #include <stdexcept>
    struct Guard { ~Guard() { printf("unwound "); } };
    void thrower() { Guard guard; throw std::runtime_error("caught"); }"#;

const CATCHER: &str = r#"
    #include <exception>
    void thrower();
    int main() { try { thrower(); } catch (std::exception &error) { puts(error.what()); } }"#;

#[test]
fn executables_of_every_kind_run() {
    each_target(|t| {
        t.gcc("main.c -fPIE", HELLO);
        for (flag, kind, interpreters) in [
            ("-pie", ET_DYN, 1),
            ("-no-pie", ET_EXEC, 1),
            ("-static", ET_EXEC, 0),
            ("-static-pie", ET_DYN, 0),
        ] {
            let program = t.cc(&format!("main.o {flag}"));
            assert_eq!(program.run(), "hello\n", "{flag}");
            assert_eq!(program.elf().elf_header().e_type.get(object::LittleEndian), kind, "{flag}");
            assert_eq!(program.segments(PT_INTERP).len(), interpreters, "{flag}");
            program.readelf("--all");
        }
    });
}

#[test]
fn musl_programs_run() {
    x86_64(|t| {
        t.write(
            "main.c",
            "int puts(const char *); _Thread_local char s[] = \"musl\"; int main() { puts(s); }",
        );
        t.sh("musl-gcc -fPIE -c main.c");
        assert_eq!(t.link("musl-gcc", "main.o").run(), "musl\n");
        assert_eq!(t.link("musl-gcc", "main.o -static").run(), "musl\n");
        let start = "/usr/lib/x86_64-linux-musl";
        let static_pie = format!("-static -pie --no-dynamic-linker {start}/rcrt1.o {start}/crti.o main.o");
        assert_eq!(t.ld(&format!("{static_pie} {start}/libc.a {start}/crtn.o")).run(), "musl\n");
    });
}

#[test]
fn exceptions_unwind_in_every_kind_of_output() {
    each_target(|t| {
        t.gcc("thrower.cc -fPIC", THROWER);
        t.clang("main.cc -fPIE", CATCHER);
        t.cxx("-shared thrower.o -o libthrower.so");
        for flags in [
            "-L. -lthrower",
            "thrower.o -no-pie",
            "thrower.o -static",
            "thrower.o -static-pie -Wl,--gc-sections",
        ] {
            assert_eq!(t.cxx(&format!("main.o {flags}")).run(), "unwound caught\n", "{flags}");
        }
    });
}

#[test]
fn clang_drives_the_link() {
    each_target(|t| {
        t.clang("main.c", HELLO);
        assert_eq!(t.link("clang", "main.o").run(), "hello\n");
    });
}

#[test]
fn no_segment_is_both_writable_and_executable() {
    each_target(|t| {
        t.gcc("main.c", HELLO);
        let program = t.cc("main.o");
        assert!(program.segments(PT_LOAD).iter().all(|load| load.flags & (PF_W | PF_X) != PF_W | PF_X));
        assert!(program.segments(PT_LOAD).iter().all(|load| load.align == t.pick(0x1000, 0x10000)));
        assert_eq!(program.segments(PT_GNU_STACK)[0].flags, PF_R | PF_W);
        assert_eq!(program.segments(PT_GNU_EH_FRAME)[0].address, program.section(".eh_frame_hdr").address);
    });
}

#[test]
fn relro_is_read_only_once_the_program_runs() {
    each_target(|t| {
        t.gcc("main.c -fPIE", "int x; int *const fixed = &x; int main() { *(int *volatile *)&fixed = 0; }");
        let program = t.cc("main.o -Wl,-z,relro,-z,now");
        assert!(program.segments(PT_GNU_RELRO)[0].holds(program.address("fixed")));
        assert!(program.segments(PT_GNU_RELRO)[0].holds(program.section(".got").address));
        assert_ne!(t.run("a.out").code, Some(0));
        t.cc("main.o -Wl,-z,norelro").run();
    });
}

#[test]
fn zeroes_take_no_room_and_alignment_holds() {
    each_target(|t| {
        t.gcc(
            "main.c",
            r#"char zeroes[1 << 26]; _Alignas(4096) char page[] = "x"; char *volatile where = page;
               int main() { return zeroes[(1 << 26) - 1] + (long)where % 4096; }"#,
        );
        let program = t.cc("main.o");
        program.run();
        assert!(program.bytes.len() < 1 << 20);
    });
}

#[test]
fn constructors_run_by_priority_with_ctors_among_them() {
    each_target(|t| {
        t.gcc(
            "main.c",
            r#"#define SAY(name, section_name) \
                   static void name(void) { printf(#name " "); } \
                   __attribute__((used, section(section_name))) static void (*name##_entry)(void) = name;
               SAY(plain, ".init_array") SAY(p300, ".init_array.00300") SAY(p1000, ".init_array.1000")
               SAY(ctor200, ".ctors.65335") SAY(p101, ".init_array.00101") SAY(pre, ".preinit_array")
               SAY(last, ".fini_array.00101") SAY(fini, ".fini_array") SAY(dtor200, ".dtors.65335")
               int main() { printf("main "); }"#,
        );
        assert_eq!(t.cc("main.o").run(), "pre p101 ctor200 p300 p1000 plain main fini dtor200 last ");
    });
}

#[test]
fn the_entries_of_one_ctors_section_run_backwards() {
    each_target(|t| {
        t.gcc(
            "main.c",
            r#"static void a(void) { printf("a"); } static void b(void) { printf("b"); }
               __attribute__((used, section(".ctors"), aligned(8))) static void (*list[])(void) = {a, b};
               int main() {}"#,
        );
        assert_eq!(t.cc("main.o").run(), "ba");
    });
}

#[test]
fn equal_strings_and_constants_are_stored_once() {
    each_target(|t| {
        let source = |name| {
            format!(
                r#"const char *{name}() {{ return "one of a kind" + 4; }}
                   double {name}_scale(double x) {{ return x * 1.2345678912345; }}"#
            )
        };
        t.gcc("a.c -O2", &source("a"));
        t.clang("b.c -O2", &source("b"));
        t.clang("c.c -O2", &source("c"));
        t.gcc(
            "main.c",
            r#"const char *a(), *b(), *c(); double a_scale(double), b_scale(double);
               int main() { printf("%s %d %g %g", a(), b() == c(), a_scale(2), b_scale(4)); }"#,
        );
        let program = t.cc("main.o a.o b.o c.o");
        assert_eq!(program.run(), "of a kind 1 2.46914 4.93827");
        let constant = 1.2345678912345_f64.to_le_bytes();
        assert_eq!(memchr::memmem::find_iter(&program.bytes, &constant).count(), 1);
    });
}

#[test]
fn the_linker_defines_the_usual_bounds() {
    each_target(|t| {
        t.gcc(
            "main.c",
            r#"extern char __ehdr_start[], __executable_start[], etext[], edata[], end[], __bss_start[];
               extern int __start_list[], __stop_list[];
               __attribute__((section("list"))) int first = 1, second = 2;
               char data = 1, zero;
               int main() {
                   printf("%.3s %d ", __ehdr_start + 1, (int)(__stop_list - __start_list));
                   printf("%d%d%d", __executable_start < (char *)main && (char *)main < etext,
                          &data < edata, __bss_start <= &zero && &zero < end);
               }"#,
        );
        assert_eq!(t.cc("main.o").run(), "ELF 2 111");
        assert_eq!(t.cc("main.o -static").run(), "ELF 2 111");
    });
}

#[test]
fn stripping_drops_debug_info_and_then_symbols() {
    each_target(|t| {
        t.gcc("main.c -g", HELLO);
        for (flag, debug_info, symbols) in [("", true, true), ("-Wl,-S", false, true), ("-s", false, false)] {
            let program = t.cc(&format!("main.o {flag}"));
            assert_eq!(
                (program.has_section(".debug_info"), program.has_section(".symtab")),
                (debug_info, symbols)
            );
            assert_eq!(program.run(), "hello\n");
        }
    });
}

#[test]
fn build_ids_have_their_style_and_follow_the_contents() {
    each_target(|t| {
        t.gcc("a.c", "int main() { return 0; }");
        let id = |flags: &str| {
            t.cc(&format!("a.o -Wl,{flags}")).section(".note.gnu.build-id").bytes[16..].to_vec()
        };
        assert_eq!(id("--build-id=0xc0ffee00"), [0xc0, 0xff, 0xee, 0]);
        for (style, size) in [("md5", 16), ("sha1", 20), ("sha256", 32)] {
            assert_eq!(id(&format!("--build-id={style}")).len(), size);
        }
        assert!(!t.cc("a.o -Wl,--build-id=none").has_section(".note.gnu.build-id"));
        let before = id("--build-id");
        t.gcc("a.c", "int main() { return 1; }");
        assert_ne!(id("--build-id"), before);
    });
}

#[test]
fn held_signs_its_work() {
    each_target(|t| {
        let version = format!("held {}", env!("CARGO_PKG_VERSION"));
        let banner = t.sh("ln -s $HELD ld.held; ./ld.held --version");
        banner.says(&version.replace(' ', " v")).says("compatible with GNU ld");
        // libtool takes these for a GNU ld that is too old for version scripts.
        banner.omits(" 0.").omits(" 1.").omits(" 2.1");
        t.gcc("main.c", HELLO);
        t.cc("main.o").readelf("-p .comment").says(&version).says("GCC");
    });
}

#[test]
fn the_map_places_files_and_symbols() {
    each_target(|t| {
        t.gcc("main.c", HELLO);
        let address = format!("{:x}", t.cc("main.o -Wl,-Map=map").address("main"));
        let map = t.text("map");
        map.says(".text").says("main.o");
        assert!(map.lines().any(|line| line.ends_with(" main") && line.contains(&address)), "{map}");
    });
}

#[test]
#[ignore = "writes more than 4 GiB"]
fn an_output_may_pass_four_gib() {
    x86_64(|t| {
        t.gcc("main.c -mcmodel=large", r#"extern char last[]; int main() { puts(last); }"#);
        let padding = ".huge : { BYTE(1) . += 4100M; last = .; LONG(0x6b6f) }";
        t.write("huge.ld", format!("SECTIONS {{ {padding} }} INSERT AFTER .bss;"));
        t.sh("gcc -B$(dirname $LD) main.o -Wl,-T,huge.ld; test $(stat -c %s a.out) -gt $((4 << 30))");
        assert_eq!(t.run("a.out").succeeds(), "ok\n");
    });
}

/// rustc's links offer one after `-Bdynamic`.
#[test]
fn a_static_program_that_is_offered_a_shared_library_runs() {
    each_target(|t| {
        t.gcc("main.c -fPIE", r#"int main() { puts("hi"); }"#);
        for kind in ["-static", "-static-pie"] {
            let program = t.cc(&format!("{kind} main.o -Wl,-Bdynamic,--as-needed -lm -Wl,-Bstatic"));
            assert_eq!(program.run(), "hi\n");
        }
    });
}
