//! Flags that require, export and bind symbols.

use super::{synonyms, undoes};
use crate::common::*;

#[test]
fn members_are_extracted_by_name_or_by_pattern() {
    each_target(|t| {
        t.start(&[]);
        let names = ["get_a", "get_b", "put_a"];
        for name in names {
            t.gcc(&format!("{name}.s"), &function(name, ""));
        }
        t.tool("ar rc lib.a get_a.o get_b.o put_a.o");
        let extracted = |flag: &str| {
            let program = t.ld(&format!("start.o lib.a --gc-sections {flag}"));
            names.map(|name| program.defines(name))
        };
        assert_eq!(extracted("--undefined=put_a --undefined=absent"), [false, false, true]);
        assert_eq!(extracted("--undefined-glob=get_*"), [true, true, false]);
        assert_eq!(extracted("--require-defined=get_b"), [false, true, false]);
        t.ld_fails("start.o lib.a --require-defined=absent").says("absent");
    });
}

#[test]
fn errors_of_resolution_are_lifted_and_restored() {
    x86_64(|t| {
        t.start(&["f"]);
        t.gcc("f.s", &function("f", ""));
        synonyms(t, "start.o f.o f.o", &["--allow-multiple-definition", "-z muldefs"]);
        undoes(t, "start.o f.o f.o", "-z muldefs", "--no-allow-multiple-definition");
        synonyms(t, "start.o", &["--warn-unresolved-symbols", "--noinhibit-exec"]);
        undoes(t, "start.o", "--warn-unresolved-symbols", "--error-unresolved-symbols");
        undoes(t, "-shared start.o", "-z defs", "-z undefs");

        t.write("versions", "V1 { f; absent; };");
        let library = "-shared f.o --version-script=versions";
        t.ld(&format!("{library} --undefined-version")).readelf("--dyn-syms").says("f@@V1");
        undoes(t, library, "--undefined-version", "--no-undefined-version");
    });
}

#[test]
fn an_executable_exports_all_or_only_its_data() {
    each_target(|t| {
        t.gcc("a.c -fPIE", "int variable; void _start() {}");
        let exported = |flag: &str| {
            let exports = t.ld(&format!("-pie a.o {flag}")).exports();
            ["_start", "variable"].map(|name| exports.iter().any(|export| export == name))
        };
        assert_eq!(exported("--export-dynamic"), [true, true]);
        assert_eq!(exported("--dynamic-list-data"), [false, true]);
        assert_eq!(exported("-E --no-export-dynamic"), [false, false]);
    });
}

#[test]
fn the_built_in_lists_for_cxx_leave_only_their_own_names_to_the_loader() {
    each_target(|t| {
        let definitions = ["_Znwm", "_ZdaPv", "_ZTI5Shape", "_ZTS5Shape", "_Z5otherv"];
        let functions = definitions.map(|name| format!("void {name}() {{}}")).concat();
        t.gcc(
            "a.c -fPIC",
            &format!("{functions} void _start() {{}} void *all[] = {{{}}};", definitions.join(",")),
        );
        for (flag, listed) in [
            ("--dynamic-list-cpp-new", [true, true, false, false, false]),
            ("--dynamic-list-cpp-typeinfo", [false, false, true, true, false]),
        ] {
            let exports = t.ld(&format!("-pie a.o {flag}")).exports();
            assert_eq!(definitions.map(|name| exports.iter().any(|export| export == name)), listed);
            t.ld(&format!("-shared a.o {flag} -o ours.so"));
            t.sh(&format!("{}-ld -shared a.o {flag} -o gnu.so", t.target.triple()));
            for library in ["ours.so", "gnu.so"] {
                let relocations = t.sh(&format!("readelf --relocs --wide {library}"));
                assert_eq!(definitions.map(|name| relocations.contains(name)), listed, "{library}");
            }
        }
    });
}

#[test]
fn each_kind_of_symbolic_binding_leaves_the_rest_to_the_loader() {
    each_target(|t| {
        let source = "int strong_data; __attribute__((weak)) int weak_data;
                      void strong_code() {} __attribute__((weak)) void weak_code() {}
                      void *all[] = {&strong_data, &weak_data, strong_code, weak_code};";
        t.gcc("a.c -fPIC", source);
        let preemptible = |flags: &str| {
            let relocations = t.ld(&format!("-shared a.o {flags}")).readelf("--relocs");
            ["strong_data", "weak_data", "strong_code", "weak_code"].map(|name| relocations.contains(name))
        };
        assert_eq!(preemptible("-Bsymbolic-non-weak"), [false, true, false, true]);
        assert_eq!(preemptible("-Bsymbolic-non-weak-functions"), [true, true, false, true]);
        assert_eq!(preemptible("-Bsymbolic -Bno-symbolic"), [true; 4]);
    });
}

#[test]
fn unique_symbols_can_become_global() {
    each_target(|t| {
        t.gcc("a.s", ".data; .globl x; .type x,@gnu_unique_object; x: .byte 1");
        t.ld("-shared a.o").readelf("--dyn-syms").says("UNIQUE");
        t.ld("-shared a.o --no-gnu-unique").readelf("--dyn-syms").omits("UNIQUE").says("OBJECT  GLOBAL");
        undoes(t, "-shared a.o", "--no-gnu-unique", "--gnu-unique");
    });
}

#[test]
fn start_and_stop_symbols_get_the_visibility_asked_for() {
    each_target(|t| {
        t.gcc("a.s", ".section items,\"aw\"; .balign 8; .quad __start_items");
        let entry = |how: &str| {
            let table = t.ld(&format!("-shared a.o -z start-stop-visibility={how}")).readelf("--dyn-syms");
            table.lines().find(|line| line.ends_with("__start_items")).map(str::to_owned)
        };
        entry("default").unwrap().says("DEFAULT");
        entry("protected").unwrap().says("PROTECTED");
        assert_eq!(entry("hidden"), None);
    });
}
