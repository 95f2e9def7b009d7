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
