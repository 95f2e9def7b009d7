//! Interface libraries.

use object::elf::{DT_DEPAUDIT, DT_NEEDED};

use crate::common::{Case, Text, each_target, x86_64};
use crate::driver::{held_cc, make_sysroot};

const LIBRARY: &str = r#"
    int counter = 1;
    extern int alias __attribute__((weak, alias("counter")));
    const long table[4] = {2};
    __thread int local = 3;
    int callback(void);
    int old(void) { return 0; }
    int new(void) { return callback() + alias; }
    __asm__(".symver old, get@V1; .symver new, get@@V2");
"#;
const VERSIONS: &str = "V1 { global: counter; alias; table; local; extra*; get; local: *; }; V2 {} V1;";

/// Links `source` as `libx.so`, and gives the bytes of its stub `libx.ifso`.
fn stub(t: &Case, source: &str) -> Vec<u8> {
    t.gcc("x.c -fPIC", source);
    t.write("versions", VERSIONS);
    held_cc(t, "x.o -shared -Wl,--version-script=versions -o libx.so --interface-library=libx.ifso");
    t.read("libx.ifso")
}

#[test]
fn a_program_linked_against_the_stub_runs_with_the_library() {
    each_target(|t| {
        make_sysroot(t);
        stub(t, LIBRARY);
        t.gcc(
            "main.c -fno-pie",
            r#"extern int counter; extern const long table[]; extern __thread int local; int get(void);
               int callback(void) { return 40; }
               int main() { counter++; printf("%d %ld %d\n", get(), table[0], local); }"#,
        );
        for linker in [t.clone(), t.lld()] {
            let program = linker.cc("main.o libx.ifso -no-pie");
            assert_eq!(program.run(), "42 2 3\n");
            assert!(program.readelf("--dyn-syms").contains("get@V2"));
        }
        t.tool("gcc main.o libx.ifso -no-pie");
        assert_eq!(t.run("a.out").succeeds(), "42 2 3\n");
    });
}

#[test]
fn the_stub_changes_with_the_interface_and_with_nothing_else() {
    x86_64(|t| {
        make_sysroot(t);
        let original = stub(t, LIBRARY);
        for (old, new, changes) in [
            ("return 0;", "static char pad[999]; return pad[callback()]++ * callback();", false),
            ("return 0;", r#"return puts("");"#, true),
            ("counter = 1", "counter = 5", false),
            ("counter = 1", "counter __attribute__((aligned(256))) = 1", true),
            ("table[4]", "table[5]", true),
            ("const long", "long", true),
            ("int counter", "int extra, counter", true),
            ("get@V1; .symver new, get@@V2", "get@@V1; .symver new, get@V2", true),
            ("callback", "other_callback", true),
        ] {
            assert_eq!(stub(t, &LIBRARY.replace(old, new)) != original, changes, "{new}");
        }
    });
}

/// Links against `libx.so` and against `libx.ifso`, with held, lld and GNU ld.
#[track_caller]
fn assert_same_links(t: &Case, arguments: &str) {
    for (name, linker) in [("lld", t.lld()), ("GNU ld", t.gnu_ld()), ("held", t.clone())] {
        assert_same_link(&linker, name, arguments);
    }
}

#[track_caller]
fn assert_same_link(t: &Case, linker: &str, arguments: &str) {
    let real = t.cc(&format!("{} -Wl,-rpath-link,. -o real", arguments.replace("LIBRARY", "libx.so")));
    let stub = t.cc(&format!("{} -Wl,-rpath-link,.", arguments.replace("LIBRARY", "libx.ifso")));
    assert!(real.bytes == stub.bytes, "the stub changes {linker}'s output for: {arguments}");
    assert_eq!(real.messages, stub.messages.replace("libx.ifso", "libx.so"));
}

fn link_library(t: &Case, arguments: &str) {
    held_cc(t, &format!("{arguments} -shared -Wl,-soname,libx.so -o libx.so --interface-library=libx.ifso"));
}

#[test]
fn the_stub_keeps_imports_with_versions_and_the_libraries_that_have_them() {
    each_target(|t| {
        make_sysroot(t);
        t.gcc("base.c -fPIC", "int hook() { return 1; } int plain() { return 2; }");
        t.write("versions", "BASE { hook; };");
        t.cc("-shared base.o -Wl,-soname,libbase.so,--version-script=versions -o libbase.so");
        t.gcc(
            "x.c -fPIC",
            "int hook(), plain(), spare() __attribute__((weak)), member();
             int get() { return hook() + plain() + (spare ? spare() : 0) + member(); }",
        );
        link_library(t, "x.o libbase.so -Wl,--audit=watch.so");
        assert!(t.open("libx.ifso").dynamic_strings(DT_NEEDED).contains(&"libbase.so".to_owned()));

        t.gcc("member.c -fPIC", "int member() { return 300; }");
        t.tool("ar rc member.a member.o");
        t.gcc(
            "main.c -fPIC",
            r#"int get(); int hook() { return 10; } int spare() { return 4000; }
               int main() { printf("%d", get()); }"#,
        );
        assert_same_links(t, "main.o LIBRARY member.a -Wl,--gc-sections");
        let program = t.open("a.out");
        assert_eq!(program.dynamic_strings(DT_DEPAUDIT), ["watch.so"]);
        assert_eq!(program.run(), "4312");
        assert_same_links(t, "main.o -Wl,--as-needed LIBRARY libbase.so member.a -shared");
    });
}

#[test]
fn copies_from_the_stub_have_the_same_sizes_alignments_aliases_and_protection() {
    each_target(|t| {
        make_sysroot(t);
        t.gcc(
            "x.c -fPIC",
            r#"char first = 1, second = 2;
               __attribute__((aligned(512))) char aligned[3] = {3};
               int strong = 4;
               extern int weak __attribute__((weak, alias("strong")));
               const short constant[5] = {5};
               int *const relocated = &strong;
               long zeroed[100];
               __thread int local = 6;
               int get() { return weak; }"#,
        );
        link_library(t, "x.o");
        t.gcc(
            "main.c -fno-pie",
            r#"extern char first, second, aligned[]; extern int strong, *const relocated;
               extern const short constant[]; extern long zeroed[]; extern __thread int local;
               int get(), (*volatile address)();
               int main() {
                   strong++, address = get;
                   printf("%d%d%d%d%d%d%ld%d", first, second, *aligned, address(), *constant, *relocated, *zeroed, local);
               }"#,
        );
        assert_same_links(t, "main.o LIBRARY -no-pie");
        assert_eq!(t.open("a.out").run(), "12355506");
    });
}

#[test]
fn the_stub_keeps_each_symbols_type_and_visibility() {
    each_target(|t| {
        make_sysroot(t);
        let convention = t.pick("", ".variant_pcs vector");
        t.gcc(
            "x.s",
            &format!(
                ".globl label, vector, indirect, number, guarded
                 label: ret
                 .type vector,@function; {convention}; vector: ret
                 .type indirect,@gnu_indirect_function; indirect: ret
                 number = 0x1234; .size number,8
                 .data; .protected guarded; .type guarded,@object; .size guarded,4; guarded: .long 0"
            ),
        );
        link_library(t, "x.o");
        t.gcc(
            "main.c -fPIC",
            "void label(), vector(), indirect(); extern int number, guarded;
             int main() { label(); vector(); indirect(); return guarded + (long)&number; }",
        );
        assert_same_links(t, "main.o LIBRARY");

        // A copy of the label's code could not be run.
        t.gcc("main.c -fno-pie", "void label(), (*volatile p)(); int main() { p = label; p(); }");
        assert_same_link(t, "held", "main.o LIBRARY -no-pie");
        t.open("a.out").run();

        t.gcc("main.c -fno-pie", "extern int guarded; int main() { return guarded; }");
        let refusal = t.cc_fails("main.o libx.ifso -no-pie");
        assert_eq!(refusal.replace("libx.ifso", "libx.so"), t.cc_fails("main.o libx.so -no-pie"));
    });
}

#[test]
fn the_stub_keeps_properties_and_warnings() {
    x86_64(|t| {
        make_sysroot(t);
        let source = r#"void risky() {} __asm__(".section .gnu.warning.risky; .string \"think twice\"");"#;
        t.gcc("x.c -fPIC", source);
        link_library(t, "x.o -Wl,-z,x86-64-v2");
        t.open("libx.ifso").readelf("--notes").says("x86-64-v2");
        t.gcc("main.c", "void risky(); int main() { risky(); }");
        assert_same_links(t, "main.o LIBRARY");
        t.gnu_ld().cc("main.o libx.ifso").messages.says("think twice");
    });
}

#[test]
fn a_new_library_never_stands_beside_an_old_stub() {
    x86_64(|t| {
        make_sysroot(t);
        t.gcc("x.c -fPIC", "int old;");
        link_library(t, "x.o");
        let library = t.read("libx.so");
        t.gcc("x.c -fPIC", "int new;");
        let link =
            |flags: &str| t.held(&format!("cc --config=root/held.toml -shared x.o -o libx.so {flags}"));

        link("--interface-library=absent/libx.ifso").fails().says("absent/libx.ifso");
        link("--interface-library=./libx.so").fails().says("also the output");
        link("--interface-library=x.o").fails().says("it is the input x.o");
        link("--interface-library=libx.ifso -Wl,-z,nosectionheader").fails().says("section table");
        assert!(t.read("libx.so") == library);

        link("--interface-library=libx.ifso -Wl,-o,other.so").succeeds();
        assert_eq!(t.open("libx.ifso").exports(), ["new"]);
    });
}
