//! Objective-C. No runtime is at hand, so the metadata is held against lld's, as `llvm-objdump` reads it.

use crate::common::{MacOs, Text, each_mac, macos};

const CLASS: &str = r#"
    @protocol Named - (id)name; @end
    __attribute__((objc_root_class)) @interface Thing <Named> { int size; } @property int weight; + (id)make; @end
    @implementation Thing - (id)name { return @"thing"; } + (id)make { return 0; } @end
    id use(void) { return [[Thing make] name]; }"#;
const CATEGORY: &str = r#"
    @interface Thing - (id)name; @end
    @implementation Thing (More) - (id)more { [self name]; return @"thing"; } @end"#;

fn runtime(t: &MacOs) {
    t.stub(
        "libobjc.tbd",
        "/usr/lib/libobjc.A.dylib",
        &["symbols: _objc_msgSend, __objc_empty_cache, ___CFConstantStringClassReference"],
    );
}

/// The metadata without its addresses and offsets.
fn metadata(t: &MacOs) -> Vec<String> {
    let is_a_number =
        |word: &str| word.trim_start_matches('(').starts_with("0x") || word.starts_with("00000");
    let text = t.objdump("--objc-meta-data a.out");
    let mut lines = Vec::from_iter(
        text.lines()
            .map(|line| Vec::from_iter(line.split_whitespace().filter(|word| !is_a_number(word))).join(" ")),
    );
    lines.sort();
    lines
}

#[test]
fn a_list_of_exports_may_name_a_class_in_the_old_way() {
    macos(|t| {
        runtime(t);
        t.clang("class.m", CLASS);
        t.write("list", ".objc_class_name_Thing\n.objc_category_name_Thing_More\n");
        t.ld("-dylib class.o libobjc.tbd -exported_symbols_list list");
        assert_eq!(t.names("-gU a.out"), "_OBJC_CLASS_$_Thing _OBJC_METACLASS_$_Thing");
    });
}

#[test]
fn the_metadata_is_llds() {
    each_mac(|t| {
        runtime(t);
        t.clang("class.m", CLASS);
        t.clang("category.m", CATEGORY);
        for lists in ["-objc_relative_method_lists", "-no_objc_relative_method_lists"] {
            let arguments =
                format!("-dylib class.o category.o libobjc.tbd -no_fixup_chains -dead_strip {lists}");
            t.lld().ld(&arguments);
            let theirs = metadata(t);
            t.ld(&arguments);
            assert_eq!(metadata(t), theirs, "{lists}");
            theirs.join("\n").says("-[Thing(More) more]");
        }
    });
}

#[test]
fn a_selectors_stub_passes_the_selector_on() {
    each_mac(|t| {
        t.clang(
            "send.c",
            r#"void objc_msgSend(void *self, const char *selector) { printf("%s\n", selector); }"#,
        );
        t.ld("-dylib send.o -install_name @loader_path/libsend.dylib -o libsend.dylib");
        t.clang("main.c", r#"void send(void *) __asm("_objc_msgSend$add:to:"); int main() { send(0); }"#);
        for size in ["fast", "small"] {
            t.ld(&format!("main.o libsend.dylib -objc_stubs_{size} -dead_strip"));
            assert_eq!(t.run("a.out"), "add:to:\n");
        }
    });
}

#[test]
fn a_flag_links_the_members_that_only_the_runtime_finds() {
    macos(|t| {
        runtime(t);
        t.clang("plain.c", "int shared = 1, plain;");
        t.clang("class.m", &format!("{CLASS} int shared = 2;"));
        t.clang("category.m", CATEGORY);
        t.clang(
            "swift.c -flto",
            r#"__attribute__((used, section("__TEXT,__swift5_types"))) const int swift = 1;"#,
        );
        t.clang("user.c", "extern int shared; int *pointer = &shared;");
        t.sh("llvm-ar-19 rcs all.a plain.o class.o category.o swift.o");
        t.ld("-dylib user.o all.a libobjc.tbd -ObjC --lto-compiler=/usr/bin/clang-19");
        t.names("a.out")
            .says("_OBJC_CLASS_$_Thing")
            .says("-[Thing(More) more]")
            .says("_swift")
            .omits("_plain");
    });
}

#[test]
fn equal_constant_strings_and_selectors_become_one() {
    each_mac(|t| {
        t.clang(
            "a.m",
            r#"void *text(void) { return @"same"; } SEL selector(void) { return @selector(same); }"#,
        );
        t.clang("main.m", r#"int __CFConstantStringClassReference[4]; void *text(void); SEL selector(void);
            int main() { printf("%d %d %d\n", text() == @"diff", text() == @"same", selector() == @selector(same)); }"#);
        t.ld("a.o main.o");
        assert_eq!(t.run("a.out"), "0 1 1\n");
        t.objdump("--section-headers a.out").says("__objc_selrefs   00000008");
    });
}
