//! Garbage collection, ordering and the tables of Control Flow Guard.

use crate::common::{Text, windows};

#[test]
fn dead_functions_go_with_their_unwind_data() {
    windows(|t| {
        let source = r#"
            extern "C" { void dead() { try { printf("dead"); throw 1; } catch (int) {} } }
            int main() { try { throw 2; } catch (int thrown) { printf("%d", thrown); } }"#;
        t.build_runtime();
        for compiler in ["gcc", "clang", "cl"] {
            t.compile(compiler, "main.cc -ffunction-sections", source);
            let counts = [false, true].map(|collects| {
                match (compiler, collects) {
                    ("cl", _) => t.link(if collects {
                        "main.o runtime.lib /lldmap:map"
                    } else {
                        "main.o runtime.lib /lldmap:map /opt:noref"
                    }),
                    (_, true) => t.cxx("main.o -Wl,--Map=map,--gc-sections"),
                    _ => t.cxx("main.o -Wl,--Map=map"),
                };
                assert_eq!(t.run("a.exe"), "2");
                assert_eq!(t.address("dead").is_none(), collects);
                t.readobj("--unwind a.exe").matches("RuntimeFunction").count()
            });
            assert!(counts[1] < counts[0], "{compiler}: {counts:?}");
        }
    });
}

#[test]
fn order_files_and_profiles_move_functions() {
    windows(|t| {
        t.build_runtime();
        let source = r#"int a() { return 1; } int b() { return 2; } int c() { return 3; } int main() { printf("%d", a() + b() + c()); }"#;
        let order = || {
            assert_eq!(t.run("a.exe"), "6");
            let mut names = ["a", "b", "c", "main"];
            names.sort_by_key(|name| t.address(name).unwrap());
            names.join(" ")
        };
        t.compile("cl", "main.c", source);
        t.write("order", "c\r\nb\r\ngone\r\n");
        t.link("main.o runtime.lib /lldmap:map /order:@order")
            .says("order is stale: 66% of its symbols matched (2 of 3), but not gone");
        assert_eq!(order(), "c b a main");
        t.compile("cl", "profile.s", ".cg_profile main, c, 100");
        for sort in ["c3", "cdsort"] {
            t.link(&format!("main.o profile.o runtime.lib /lldmap:map --call-graph-profile-sort={sort}"));
            assert!(["main c a b", "c main a b"].contains(&&*order()), "{sort}");
        }
        t.compile("gcc", "main.c -ffunction-sections", source);
        t.write("calls", "main b 9\n");
        t.cxx("main.o -Wl,--Map=map,--call-graph-ordering-file=calls");
        assert_eq!(order(), "main b a c");
    });
}

#[test]
fn the_guard_lists_the_functions_whose_addresses_are_taken() {
    windows(|t| {
        t.build_runtime();
        let config = ".section .rdata,\"dr\"\n.p2align 3\n.globl _load_config_used, __guard_dispatch_icall_fptr\n\
                      _load_config_used: .long 148\n.fill 124\n.quad __guard_fids_table, __guard_fids_count\n.long __guard_flags\n\
                      __guard_dispatch_icall_fptr: .quad dispatch\n.text\ndispatch: jmp *%rax";
        t.compile("cl", "config.s", config);
        let source = r#"volatile int sink; int taken() { return 1; }
            int called() { switch (sink) { case 0: sink = 1; case 1: sink = 7; case 2: sink = 3; case 3: sink = 9; case 4: sink = 2; } return 2; }
            int (*pointer)() = taken; int main() { printf("%d", pointer() + called()); }"#;
        for flags in ["-Xclang -cfguard", "-O0"] {
            t.compile("cl", &format!("main.c {flags}"), source);
            t.link("main.o config.o runtime.lib /guard:cf /lldmap:map");
            assert_eq!(t.run("a.exe"), "3");
            let address = |name| format!("{:#X}\n", 0x1_4000_0000 + u64::from(t.address(name).unwrap()));
            let tables = t.readobj("--coff-load-config a.exe");
            tables
                .says("CF_FUNCTION_TABLE_PRESENT")
                .says(&address("taken"))
                .says(&address("mainCRTStartup"))
                .omits(&address("called"));
            // A jump table's labels are no functions, and every function here is aligned.
            let listed = tables.split_once("GuardFidTable [").unwrap().1.split_once(']').unwrap().0;
            assert!(listed.split_whitespace().all(|address| address.ends_with('0')), "{listed}");
        }
    });
}
