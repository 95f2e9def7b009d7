//! Dead stripping, folding, merged literals and ordering.

use crate::common::{Text, each_mac, macos};

#[test]
fn dead_stripping_keeps_what_is_reached_or_marked() {
    macos(|t| {
        t.clang(
            "main.c",
            r#"int absent(void); int reached(void) { return 0; } int dead(void) { return absent(); }
            __attribute__((used)) static int marked; int asked; int main() { return reached(); }"#,
        );
        t.clang("whole.s", ".globl _entry\n_entry: nop\n_neighbour: ret");
        t.clang(
            "support.s",
            ".section __DATA,__support,regular,live_support\n.p2align 3\n\
            _of_live: .quad _reached\n_of_dead: .quad _dead\n.subsections_via_symbols",
        );
        t.ld("main.o whole.o support.o -dead_strip -u _asked -u _entry");
        assert_eq!(
            t.names("-U a.out"),
            "__mh_execute_header _asked _entry _main _marked _neighbour _of_live _reached"
        );
    });
}

#[test]
fn safe_folding_spares_the_addresses_that_a_program_can_compare() {
    each_mac(|t| {
        t.clang(
            "main.c -O1 -fno-inline",
            r#"
            volatile int input = 1;
            int called_a(void) { return input + 1; } int called_b(void) { return input + 1; }
            int taken_a(void) { return input + 2; } int taken_b(void) { return input + 2; }
            int (*volatile pointers[])(void) = {taken_a, taken_b};
            int main() { printf("%d %d\n", called_a() + called_b(), pointers[0] == pointers[1]); }"#,
        );
        for (mode, folds_calls, printed) in
            [("none", false, "4 0\n"), ("safe", true, "4 0\n"), ("all", true, "4 1\n")]
        {
            t.ld(&format!("main.o --icf={mode}"));
            assert_eq!(t.run("a.out"), printed);
            assert_eq!(t.address("_called_a") == t.address("_called_b"), folds_calls, "{mode}");
        }
    });
}

#[test]
fn code_that_runs_on_is_not_folded() {
    each_mac(|t| {
        let (set, add) = t.pick(("mov $1, %eax", "add $N, %eax"), ("mov w0, #1", "add w0, w0, #N"));
        let pair = |name: &str, number: &str| {
            format!(".globl _{name}\n_{name}: {set}\n_rest_of_{name}: {}\nret\n", add.replace('N', number))
        };
        t.clang(
            "pairs.s",
            &format!("{}{}{}.subsections_via_symbols", pair("a", "10"), pair("b", "20"), pair("c", "10")),
        );
        t.clang(
            "main.c",
            r#"int a(void), b(void), c(void); int main() { printf("%d %d %d\n", a(), b(), c()); }"#,
        );
        t.ld("main.o pairs.o --icf=all");
        assert_eq!(t.run("a.out"), "11 21 11\n");
    });
}

#[test]
fn functions_fold_only_if_their_handlers_mean_the_same() {
    each_mac(|t| {
        t.clang("main.cc -O1 -fno-inline", r#"
            void fail() { throw 1; }
            #define CATCHER(name, type) extern "C" int name() { try { fail(); } catch (type) { return 1; } return 0; }
            CATCHER(int_a, int) CATCHER(int_b, int) CATCHER(of_long, long)
            int main() { try { printf("%d\n", int_a() + int_b()); of_long(); } catch (int) { printf("passed\n"); } }"#);
        t.ld("main.o -lc++ --icf=all");
        assert_eq!(t.run("a.out"), "2\npassed\n");
        assert_eq!(t.address("_int_a"), t.address("_int_b"));
    });
}

#[test]
fn equal_literals_become_one() {
    each_mac(|t| {
        t.clang("a.c", r#"const char *a(void) { return "the same words"; }"#);
        t.clang("main.c", r#"const char *a(void); int main() { printf("%d\n", a() == "the same words"); }"#);
        for (flags, printed) in [("", "1\n"), ("--no-deduplicate-strings", "0\n")] {
            t.ld(&format!("main.o a.o {flags}"));
            assert_eq!(t.run("a.out"), printed);
        }
    });
}

#[test]
fn files_and_profiles_order_the_functions() {
    macos(|t| {
        t.clang("a.c", "void one(void) {} void two(void) {} static void own(void) {} void (*pointer)(void) = own; int main() {}");
        let order = |flags: &str| {
            t.ld(&format!("a.o {flags}"));
            t.names("-n -s __TEXT __text a.out").replace("__mh_execute_header ", "")
        };
        t.write(
            "order",
            "\u{feff}# hot\r\nx86_64:_one\r\narm64:a.o:_own\r\nb.o:_one\r\n_absent\r\n _main \r\n",
        );
        assert_eq!(order("-order_file order"), "_own _main _one _two");
        t.ld("a.o -order_file order -order_file_statistics").says("order is stale");
        t.ld_fails("a.o -order_file absent").says("-order_file");
        t.write("calls", "_main _two 100\n");
        for (sort, start) in [("c3", "_main _two _one"), ("cdsort", "_two _main _one")] {
            order(&format!("--call-graph-ordering-file=calls --call-graph-profile-sort={sort}")).says(start);
        }
        t.clang("profile.s", ".cg_profile _two, _one, 9");
        order("profile.o").says("_two _one _own");
    });
}
