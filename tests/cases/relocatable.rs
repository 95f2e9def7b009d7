//! `-r` and `--emit-relocs`.

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::common::*;

#[test]
fn partial_links_nest_and_keep_all_that_the_final_link_needs() {
    each_target(|t| {
        let shared = "inline int next() { static int count; return ++count; } extern thread_local int local;";
        t.gcc(
            "a.cc -g -O1 -ffunction-sections",
            &format!(
                r#"{shared} thread_local int local = 5;
                   void dead() {{}} void a() {{ next(); throw "thrown"; }}"#
            ),
        );
        t.clang(
            "b.cc -g -fPIC",
            &format!(r#"{shared} static int first = next(); void a(); void b() {{ a(); }}"#),
        );
        t.gcc("c.c -fcommon", "int common; __attribute__((visibility(\"hidden\"))) int hidden = 1;");
        t.gcc(
            "main.cc",
            &format!(
                r#"{shared} void b(); extern int common, hidden;
                   int main() {{
                       try {{ b(); }} catch (const char *s) {{ printf("%s ", s); }}
                       printf("%d %d %d", next(), local, common + hidden);
                   }}"#
            ),
        );
        t.ld("-r a.o b.o -o ab.o").readelf("--all");
        t.ld("-r c.o ab.o -o all.o");
        for linker in [t, &t.lld()] {
            let program = linker.cxx("main.o all.o -Wl,--gc-sections,--icf=safe");
            assert_eq!((program.run().as_str(), program.defines("_Z4deadv")), ("thrown 3 5 1", false));
            t.tool(&format!("addr2line {:x}", program.address("_Z1bv"))).says("b.cc:1");
        }
    });
}

#[test]
fn a_partial_link_does_not_make_safe_folding_unsafe() {
    each_target(|t| {
        t.clang("a.c -O1 -ffunction-sections", "int unrelated(void) { return 2; }");
        t.clang(
            "main.c -O1 -ffunction-sections",
            "void p(void) {} void q(void) {} void *volatile seen[] = {p, q};
             int main() { return seen[0] == seen[1]; }",
        );
        t.ld("-r a.o main.o -o all.o");
        t.cc("all.o -Wl,--icf=safe").run();
    });
}

#[test]
fn emitted_relocations_describe_the_output() {
    each_target(|t| {
        t.gcc(
            "main.c -g -ffunction-sections",
            r#"static int a[4]; void f() {} void dead() {} void *table[] = {a + 2, f, "text" + 1};
               int main() { f(); return !table[0]; }"#,
        );
        let program = t.cc("main.o -no-pie -Wl,--emit-relocs,--gc-sections");
        program.run();
        program.readelf("--relocs").says(".rela.text").says(".rela.eh_frame").says(".rela.debug_info");

        let (elf, data) = (program.elf(), program.section(".data"));
        let relocations: Vec<_> = elf.section_by_name(".data").unwrap().relocations().collect();
        assert_eq!(relocations.len(), 3);
        for (address, relocation) in relocations {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("no symbol") };
            let value =
                elf.symbol_by_index(symbol).unwrap().address().wrapping_add_signed(relocation.addend());
            assert_eq!(data.bytes[(address - data.address) as usize..][..8], value.to_le_bytes());
        }
    });
}

#[test]
fn groups_and_their_followers_stay_apart_until_the_final_link() {
    each_target(|t| {
        let shared = "inline int count; template <int N> struct S { S() { n = ++count; } int n; };";
        for name in ["a", "b", "c"] {
            let line = format!("{name}.cc -g3 -gdwarf-4 -fpatchable-function-entry=2 -ffunction-sections");
            t.clang(&line, &format!("{shared} int {name}() {{ return S<1>().n; }}"));
        }
        t.gcc("d.cc -g3", &format!("{shared} int d() {{ return S<1>().n; }}"));
        t.gcc("main.cc", r#"int a(), b(), c(), d(); int main() { a(), b(), d(); printf("%d", c()); }"#);
        let partial = t.ld("-r a.o b.o -o ab.o");
        assert_eq!(partial.readelf("--section-groups").matches("[_ZN1SILi1EEC2Ev] contains 4").count(), 1);
        t.ld("-r d.o -o e.o --compress-debug-sections=zlib").readelf("--section-groups").says("C5Ev");
        for linker in [t, &t.lld()] {
            assert_eq!(linker.cxx("main.o c.o ab.o e.o -Wl,--gc-sections").run(), "4");
        }
        t.tool("g++ main.o c.o ab.o e.o");
        assert_eq!(t.run("a.out").succeeds(), "4");
        t.ld("-r a.o b.o --force-group-allocation").readelf("--section-groups").says("no section groups");
    });
}

#[test]
fn symbols_are_left_for_the_final_link_to_settle() {
    each_target(|t| {
        t.gcc(
            "a.c -fcommon -fPIC",
            r#"int common[2]; extern char __start_set[], _end[]; extern int absent __attribute__((weak));
               extern int secret __attribute__((visibility("hidden")));
               __attribute__((section("set"))) int member; void f() {} asm(".symver f, f@@V1");
               long use() { return __start_set - _end + absent + secret; }"#,
        );
        t.gcc("b.c -fcommon", "_Alignas(64) int common[8];");
        let listing = |flags: &str| {
            let symbols = t.ld(&format!("-r a.o b.o {flags}")).readelf("--syms");
            symbols.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        listing("")
            .says("40 32 OBJECT GLOBAL DEFAULT COM common")
            .says("GLOBAL DEFAULT UND __start_set")
            .says("GLOBAL DEFAULT UND _end")
            .says("WEAK DEFAULT UND absent")
            .says("GLOBAL HIDDEN UND secret")
            .says(" f ")
            .says(" f@@V1");
        listing("-d").omits("COM");
        listing("-s").says(" use").omits("a.c");
        listing("--gc-sections -u member").says(" member").omits(" use");
    });
}

#[test]
fn a_script_arranges_a_module() {
    each_target(|t| {
        t.gcc(
            "a.c -ffunction-sections -fdata-sections",
            r#"#define IN(name) __attribute__((section(name), used)) static const int
               IN("table.b") two = 2; IN("table.a") one = 1; IN(".discard") unwanted = 3;
               extern const int first[], last[]; int alias(void); int f(void) { return 7; }
               int main() { printf("%d %d %d", first[0], (int)(last - first), alias()); }"#,
        );
        t.write(
            "module.lds",
            "SECTIONS { /DISCARD/ : { *(.discard) } .pad 0 : { BYTE(0) } .text 0 : { *(.text .text.*) }
                        table 0 : ALIGN(8) { first = .; *(SORT(table.*)) last = .; } } alias = f;",
        );
        let module = t.ld("-r -T module.lds --build-id a.o -o module.o");
        module.readelf("--sections").says(".rela.text").says(".pad").omits(".text.f").omits(".discard");
        for linker in [t, &t.lld()] {
            assert_eq!(linker.cc("module.o").run(), "1 2 7");
        }
    });
}

#[test]
fn properties_and_the_stack_note_are_handed_on() {
    each_target(|t| {
        let protection = t.pick("-fcf-protection", "-mbranch-protection=bti");
        t.gcc(&format!("a.c {protection}"), "void a() {}");
        t.gcc(&format!("b.c {protection} -Wa,--execstack"), "void b() {}");
        t.gcc("c.c", "void c() {}");
        let stack_is_executable = |arguments: &str| {
            let sections = t.ld(arguments).readelf("--sections");
            sections.lines().find(|line| line.contains(".note.GNU-stack")).unwrap().contains(" X ")
        };
        let cases = ["-r a.o c.o", "-r a.o b.o", "-r a.o b.o -z noexecstack", "-r a.o -z execstack"];
        assert_eq!(cases.map(stack_is_executable), [false, true, false, true]);
        t.ld("-r a.o b.o").readelf("--notes").says(t.pick("IBT", "BTI"));
        t.ld("-r a.o c.o").readelf("--notes").omits(t.pick("IBT", "BTI"));
    });
}

#[test]
fn the_build_id_of_a_partial_link_covers_its_relocations() {
    x86_64(|t| {
        let [first, second] = ["a", "b"].map(|callee| {
            t.gcc("a.s", &format!(".globl a, b\n.quad {callee}"));
            t.ld("-r --build-id a.o").section(".note.gnu.build-id").bytes.to_vec()
        });
        assert_ne!(first, second);
    });
}

#[test]
fn start_up_code_in_a_partial_link_still_finds_the_unwind_records() {
    each_target(|t| {
        t.gcc("main.cc", r#"int main() { try { throw 7; } catch (int n) { printf("%d", n); } }"#);
        let [front, back] =
            [&["crt1.o", "crti.o", "crtbeginT.o"][..], &["crtend.o", "crtn.o"]].map(|names| {
                String::from_iter(names.iter().map(|name| t.tool(&format!("gcc -print-file-name={name}"))))
            });
        t.ld(&format!("-r {front} main.o -o all.o"));
        t.tool(&format!("ld -r {front} main.o -o gnu.o"));
        for partial in ["all.o", "gnu.o"] {
            assert_eq!(t.cxx(&format!("-static -nostartfiles {partial} {back}")).run(), "7");
        }
    });
}

#[test]
fn every_usual_kind_of_section_survives_two_partial_links() {
    each_target(|t| {
        t.gcc(
            "a.c -fcommon",
            r#"static int zero; int global_zero = 0, common, data = 2; const int constant = 3;
               __thread int thread_zero, thread_data = 4; int *const pointer = &zero;
               __attribute__((constructor)) static void start(void) { zero = 1; }
               int main() { printf("%d\n", *pointer + global_zero + common + data + constant + thread_zero + thread_data); }"#,
        );
        t.ld("-r a.o -o once.o");
        assert_eq!(t.ld("-r once.o -o twice.o").section_of("global_zero"), ".bss");
        assert_eq!(t.gnu_ld().cc("twice.o").run(), "10\n");
        assert_eq!(t.cc("twice.o").run(), "10\n");
    });
}

#[test]
fn no_local_symbol_falls_to_the_file_of_another() {
    each_target(|t| {
        t.gcc("a.c -fPIC", r#"__attribute__((visibility("hidden"))) int hidden_of_a;"#);
        t.gcc("b.c -fPIC", "static int local_of_b; int *b(void) { return &local_of_b; }");
        t.gcc("c.s", ".data; local_of_c: .byte 0");
        t.ld("-r a.o b.o -o ab.o");
        t.ld("-r ab.o c.o -o abc.o");
        for inputs in ["ab.o c.o", "abc.o", "ab.o c.o --emit-relocs"] {
            let table = t.ld(&format!("-shared {inputs}")).readelf("-s");
            let owner = |name: &str| {
                let before = table.split(name).next().unwrap();
                before
                    .lines()
                    .rfind(|line| line.contains("FILE"))
                    .unwrap()
                    .split("ABS")
                    .nth(1)
                    .unwrap()
                    .trim()
            };
            assert_eq!(["local_of_b", "hidden_of_a", "local_of_c"].map(owner), ["b.c", "", ""], "{inputs}");
        }
    });
}

#[test]
fn a_partial_link_keeps_internal_visibility() {
    each_target(|t| {
        t.gcc(
            "a.s",
            ".globl defined, undefined; .internal defined, undefined; .data; defined: .quad undefined",
        );
        assert_eq!(t.ld("-r a.o").readelf("-s").matches("INTERNAL").count(), 2);
    });
}
