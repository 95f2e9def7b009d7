//! Warnings, refusals, and the places that messages name.

use crate::common::*;

#[test]
fn a_library_can_warn_of_its_functions() {
    each_target(|t| {
        t.gcc("old.s", &(function("old", "") + ".section .gnu.warning.old; .asciz \"use new\""));
        t.gcc("user.s", &function("user", &t.call("old")));
        t.gcc("whole.s", ".section .gnu.warning; .asciz \"do not link me\"");
        t.ld("-shared old.o -o libold.so").messages.omits("use new");
        for library in ["old.o", "libold.so"] {
            t.ld(&format!("-e user user.o {library}")).messages.says("user.o:(user): use new");
            t.start(&[]);
            t.ld(&format!("start.o user.o {library} --gc-sections")).messages.omits("use new");
        }
        t.ld("start.o whole.o").messages.says("whole.o: do not link me");
    });
}

#[test]
fn executable_stacks_and_writable_code_can_be_errors() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("echo '.section .note.GNU-stack,\"x\"' | as -o stack.o");
        let fatal = "start.o stack.o -z execstack-if-needed --error-execstack";
        t.ld_fails(fatal).says("stack.o: makes the stack executable");
        t.ld(&format!("{fatal} --no-error-execstack --warn-execstack-objects")).messages.says("warning");
        t.gcc("writable.s", ".section .writable,\"awx\"; ret");
        t.ld("start.o writable.o --warn-rwx-segments").messages.says("both writable and executable");
        t.ld_fails("start.o writable.o --error-rwx-segments").says("both writable and executable");
        assert_eq!(t.ld("start.o writable.o --error-rwx-segments --no-error-rwx-segments").messages, "");
    });
}

#[test]
fn split_stacks_are_refused_by_name() {
    x86_64(|t| {
        t.gcc("a.c -fsplit-stack", "int main() { puts(\"\"); }");
        t.cc_fails("a.o").says("a.o: split stacks are not supported");
        assert!(t.ld("-r a.o").has_section(".note.GNU-split-stack"));
    });
}

#[test]
fn a_duplicate_variable_has_its_lines() {
    each_target(|t| {
        for compiler in ["gcc", "clang"] {
            t.compile(
                compiler,
                "a.cc -g -fPIC",
                "namespace n { extern int v;\nint v = 1; }\n__thread int w;",
            );
            t.compile(compiler, "b.cc -g -fPIC", "__thread int w;\n\nnamespace n { int v = 2; }");
            t.ld_fails("-shared a.o b.o").says("a.cc:2").says("b.cc:3").says("a.cc:3").says("b.cc:1");
        }
    });
}

#[test]
fn thousands_of_warnings_each_name_their_own_function_and_line() {
    x86_64(|t| {
        let source: String =
            (0..3000).map(|n| function(&format!("f{n}"), &format!("call absent{n}"))).collect();
        t.gcc("many.s -g", &source);
        let messages = t.ld("many.o -e f0 --warn-unresolved-symbols").messages;
        assert_eq!(messages.matches("undefined symbol").count(), 3000);
        messages.says("absent2999\n>>> referenced by many.o:(f2999) at many.s:20998");
    });
}
