//! What the output asks of the loader, and tells it.

use object::elf;

use crate::common::*;

#[test]
fn an_as_needed_library_stays_for_a_library_that_forgot_to_name_it() {
    each_target(|t| {
        t.gcc("third.c -fPIC", "int c(void) { return 3; }");
        t.gcc("b.c -fPIC", "int c(void); int b(void) { return c(); }");
        t.gcc("a.c -fPIC", "int b(void); int a(void) { return b(); }");
        t.gcc("main.c", r#"int a(void); int main() { printf("%d\n", a()); }"#);
        for name in ["third", "b", "a"] {
            t.cc(&format!("-shared {name}.o -o lib{name}.so"));
        }
        let link = || t.cc("main.o -L. -Wl,--as-needed -la -lb -lthird");
        assert_eq!(link().run(), "3\n");
        t.cc("-shared b.o -L. -lthird -o libb.so");
        assert_eq!(link().dynamic_strings(elf::DT_NEEDED), ["liba.so", "libb.so", "libc.so.6"]);
    });
}

#[test]
fn a_resolver_runs_after_the_relocations_that_it_needs() {
    each_target(|t| {
        t.gcc("user.c -fPIC", "int f(void); int (*pointer)(void) = f; int call(void) { int (*volatile p)(void) = f; return p() + f() + pointer(); }");
        t.gcc(
            "f.c -fPIC",
            r#"extern int level; static int one(void) { return 1; }
               static void *choose(void) { return level ? one : 0; } int f(void) __attribute__((ifunc("choose")));"#,
        );
        t.gcc("level.c -fPIC", "int level = 1;");
        t.gcc("main.c", r#"int call(void); int main() { printf("%d\n", call()); }"#);
        t.cc("-shared user.o f.o level.o -o libf.so -Wl,-z,now");
        assert_eq!(t.cc("main.o -L. -lf").run(), "3\n");
    });
}

#[test]
fn the_loader_gives_the_size_of_a_symbol_that_it_binds() {
    x86_64(|t| {
        t.gcc("size.s", ".data; .globl size; size: .quad table@SIZE + 1");
        t.gcc("main.c", r#"char table[40]; long get(void); int main() { printf("%ld\n", get()); }"#);
        t.gcc("get.c -fPIC", "extern long size; long get(void) { return size; }");
        t.cc("-shared size.o get.o -o libsize.so");
        assert_eq!(t.cc("main.o -L. -lsize").run(), "41\n");
        t.gcc("constant.s", ".section .rodata; .quad table@SIZE");
        t.ld_fails("-shared constant.o").says("read-only");
    });
}

#[test]
fn notext_allows_relocations_in_sections_that_are_kept_by_name() {
    each_target(|t| {
        for section in [".init,\"ax\"", ".rodata.kept,\"aR\"", "table,\"a\""] {
            t.gcc("a.s", &format!(".section {section}; .p2align 3; .quad v; .data; v: .byte 0"));
            t.ld_fails("-shared a.o").says("-z notext");
            t.ld("-shared -z notext a.o").readelf("-dr").says("TEXTREL").says("RELATIVE");
        }
    });
}

#[test]
fn any_object_may_mark_an_import_as_variant_pcs() {
    aarch64(|t| {
        t.gcc("plain.s", "b f");
        t.gcc("marked.s", ".variant_pcs f; b f");
        t.ld("-shared plain.o marked.o")
            .readelf("-d --dyn-syms")
            .says("AARCH64_VARIANT_PCS")
            .says("[VARIANT_PCS]");
    });
}

#[test]
fn generic_properties_reach_the_output() {
    x86_64(|t| {
        t.gcc("indirect.c -fPIC -mno-direct-extern-access", "int a;");
        t.gcc("plain.c -fPIC", "int b;");
        t.ld("-shared plain.o indirect.o").readelf("-n").says("indirect external access");
    });
}

#[test]
fn a_keyword_of_the_other_machine_claims_nothing() {
    each_target(|t| {
        t.start(&[]);
        for keyword in t.pick(["pac-plt", "force-bti"], ["shstk", "ibt"]) {
            let program = t.ld(&format!("start.o -z {keyword}"));
            program.messages.says(&format!("-z {keyword} is not for"));
            assert!(!program.has_section(".note.gnu.property"));
        }
    });
}

const POINTERS: &str =
    ".data; .p2align 3; own: .rept 40; .quad own + 8; .endr; .quad import + 5, own, import";

#[test]
fn addends_can_be_left_out_of_the_file() {
    each_target(|t| {
        t.gcc("a.s", POINTERS);
        let is_zero = |flags: &str| {
            t.ld(&format!("-shared a.o {flags}")).section(".data").bytes.iter().all(|&byte| byte == 0)
        };
        assert!(is_zero("--no-apply-dynamic-relocs"));
        assert!(!is_zero("--no-apply-dynamic-relocs --apply-dynamic-relocs"));
        assert!(!is_zero("--no-apply-dynamic-relocs -z pack-relative-relocs"));
    });
}

#[test]
fn android_packing_holds_the_same_relocations_in_less_room() {
    each_target(|t| {
        t.gcc("a.s", POINTERS);
        let describe = |flags: &str| {
            let library = t.ld(&format!("-shared a.o {flags}"));
            let base = library.section(".data").address;
            let listing = t.sh("llvm-readelf-19 -r a.out");
            let rows = listing.lines().filter(|line| line.contains(" R_")).map(|line| {
                let words: Vec<&str> = line.split_whitespace().collect();
                let number = |word| u64::from_str_radix(word, 16).unwrap();
                let addend =
                    number(words[words.len() - 1]) - if words[2].ends_with("RELATIVE") { base } else { 0 };
                (number(words[0]) - base, words[1].to_owned(), addend)
            });
            (rows.collect::<Vec<_>>(), library.section(".rela.dyn").size)
        };
        let (plain, plain_size) = describe("");
        let (packed, packed_size) = describe("--pack-dyn-relocs=android");
        assert!(plain.len() == 43 && packed == plain && packed_size < plain_size / 8);
        t.ld("-shared a.o --pack-dyn-relocs=android+relr --use-android-relr-tags");
        t.sh("llvm-readelf-19 -d a.out").says("(ANDROID_RELA)").says("(ANDROID_RELR)");
        t.ld("-shared a.o --pack-dyn-relocs=relr --use-android-relr-tags --no-use-android-relr-tags")
            .readelf("-d")
            .says("(RELR)");
    });
}

#[test]
fn a_shared_library_starts_at_its_start_symbol_if_it_has_one() {
    each_target(|t| {
        t.gcc("start.s", &(function("_start", "") + ".hidden _start"));
        t.gcc("other.s", &function("f", ""));
        let library = t.ld("-shared other.o start.o --gc-sections");
        assert_eq!(object::Object::entry(&library.elf()), library.address("_start"));
        t.write("script", "ENTRY(_start)");
        assert!(t.ld("-shared other.o script --fatal-warnings").imports().is_empty());
    });
}
