//! Flags that speak to the dynamic loader.

use object::elf::*;

use super::{synonyms, undoes};
use crate::common::*;

const LIBRARY: &str = "-shared a.o";

fn library(t: &Case) {
    t.gcc("a.c -fPIC", r#"static int x; int *pointers[] = {&x, &x}; void f() { puts(""); }"#);
}

#[test]
fn keywords_set_their_own_bit_in_dt_flags_1() {
    each_target(|t| {
        library(t);
        for (keyword, bit) in [
            ("-z global", DF_1_GLOBAL),
            ("-z initfirst", DF_1_INITFIRST),
            ("-z interpose", DF_1_INTERPOSE),
            ("-z loadfltr", DF_1_LOADFLTR),
            ("-z nodefaultlib", DF_1_NODEFLIB),
            ("-z nodlopen", DF_1_NOOPEN),
            ("-z nodump", DF_1_NODUMP),
        ] {
            assert_eq!(t.ld(&format!("{LIBRARY} {keyword}")).dynamic(DT_FLAGS_1), [u64::from(bit)]);
        }
    });
}

#[test]
fn names_for_the_loader_get_their_tags() {
    x86_64(|t| {
        library(t);
        for (tag, spellings) in [
            (DT_SONAME, ["--soname=name", "-h name"]),
            (DT_RUNPATH, ["--rpath=name", "-R name"]),
            (DT_FILTER, ["--filter=name", "-F name"]),
            (DT_AUXILIARY, ["--auxiliary=name", "-f name"]),
            (DT_DEPAUDIT, ["--depaudit=name", "-P name"]),
        ] {
            for flag in spellings {
                assert_eq!(t.ld(&format!("{LIBRARY} {flag}")).dynamic_strings(tag), ["name"]);
            }
        }
        t.start(&[]);
        assert_eq!(t.ld("-pie start.o --dynamic-linker=/loader").section(".interp").bytes, b"/loader\0");
    });
}

#[test]
fn defaults_undo_the_loaders_flags() {
    each_target(|t| {
        library(t);
        undoes(t, LIBRARY, "-z now", "-z lazy");
        undoes(t, LIBRARY, "-z pack-relative-relocs", "-z nopack-relative-relocs");
        undoes(t, LIBRARY, "--pack-dyn-relocs=relr", "--pack-dyn-relocs=none");
        undoes(t, "-shared a.o -rpath lib", "--disable-new-dtags", "--enable-new-dtags");
        synonyms(t, LIBRARY, &["-z pack-relative-relocs", "--pack-dyn-relocs=relr"]);

        t.ld("-shared a.o -o liba.so");
        t.gcc("user.c -fno-pie", "extern int *pointers[]; int *_start() { return pointers[0]; }");
        undoes(t, "user.o liba.so --allow-shlib-undefined", "-z nocopyreloc", "-z copyreloc");
    });
}

#[test]
fn rodynamic_makes_the_dynamic_section_read_only() {
    each_target(|t| {
        library(t);
        assert_eq!(t.ld(LIBRARY).segments(PT_DYNAMIC)[0].flags, PF_R | PF_W);
        let library = t.ld("-shared a.o -z rodynamic");
        assert_eq!(library.segments(PT_DYNAMIC)[0].flags, PF_R);
        assert_eq!(library.section(".dynamic").flags, u64::from(SHF_ALLOC));
    });
}

#[test]
fn an_undefined_weak_symbol_is_left_to_the_loader_or_made_zero() {
    each_target(|t| {
        t.gcc(
            "main.c -fPIC",
            r#"extern int x __attribute__((weak)); int main() { puts(&x ? "yes" : "no"); }"#,
        );
        t.gcc("empty.c -fPIC", "");
        t.gcc("x.c -fPIC", "int x;");
        for (keyword, printed) in
            [("-z,dynamic-undefined-weak", "yes\n"), ("-z,nodynamic-undefined-weak", "no\n")]
        {
            t.cc("-shared empty.o -o libx.so");
            let program = t.cc(&format!("main.o -Wl,--no-as-needed,{keyword} libx.so"));
            t.cc("-shared x.o -o libx.so");
            assert_eq!(program.run(), printed);
        }
    });
}

#[test]
fn text_relocations_can_come_with_a_warning() {
    each_target(|t| {
        t.gcc("a.s", ".text; .balign 8; 1: .quad 1b");
        let library = t.ld("-shared a.o --warn-textrel");
        library.messages.says("warning").says("DT_TEXTREL");
        assert_eq!(library.dynamic(DT_FLAGS), [u64::from(DF_TEXTREL)]);
        synonyms(t, LIBRARY, &["--warn-textrel", "--warn-shared-textrel"]);
        synonyms(t, LIBRARY, &["-z notext", "-z textoff"]);
    });
}

#[test]
fn x86_keywords_claim_processor_features() {
    x86_64(|t| {
        t.gcc("a.s", &function("f", "call g@PLT"));
        for (keyword, property) in [
            ("-z ibt", "x86 feature: IBT"),
            ("-z shstk", "x86 feature: SHSTK"),
            ("-z x86-64-baseline", "x86 ISA needed: x86-64-baseline"),
            ("-z x86-64-v2", "x86 ISA needed: x86-64-v2"),
            ("-z x86-64-v3", "x86 ISA needed: x86-64-v3"),
            ("-z x86-64-v4", "x86 ISA needed: x86-64-v4"),
        ] {
            t.ld(&format!("{LIBRARY} {keyword}")).readelf("--notes").says(property);
        }
        t.ld(LIBRARY);
        t.tool("objdump -d a.out").omits("endbr64");
        t.ld("-shared a.o -z ibtplt").readelf("--notes").omits("IBT");
        t.tool("objdump -d a.out").says("endbr64");
    });
}

#[test]
fn bti_is_forced_or_its_absence_reported() {
    aarch64(|t| {
        t.gcc("a.s", &function("f", "bl g"));
        t.ld("-shared a.o -z force-bti").readelf("--notes").says("AArch64 feature: BTI");
        t.ld_fails("-shared a.o -z bti-report=error").says("a.o").says("BTI");
    });
}
