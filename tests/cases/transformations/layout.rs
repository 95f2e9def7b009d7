//! Observations of addresses and of order: what folding, collection and slack could disturb.

use super::program::{Program, UNITS};
use crate::common::Target;

pub const OBSERVATIONS: &[fn(&mut Program)] = &[
    compared_functions,
    compared_constants,
    addresses_in_assembly,
    bounded_table,
    scripted_table,
    adjacent_table,
    assembled_table,
    code_that_runs_on,
    patch_sites,
    constructors,
];

/// Few bodies, so that most functions have twins in other observations too.
fn body(program: &mut Program) -> &'static str {
    program.pick(&[
        "{ return x * 7 + 1; }",
        "{ return x > 3 ? printf(\"\") : x; }",
        "{ static int calls; return calls += x; }",
        "{ switch (x) { case 0: return printf(\"\"); case 1: return 9; case 2: return printf(\"%s\", \"\") + 4;
           case 3: return 2; case 4: return printf(\"%.0d\", 0) - 1; } return 5; }",
    ])
}

fn compared_functions(program: &mut Program) {
    let body = body(program);
    for name in ["f#", "g#", "called#"] {
        program.define(&format!("KEPT int {name}(int x) {body}"));
    }
    let declarations = "int f#(int), g#(int), called#(int);";
    let taker = program.pick(&[
        "const void *take#(int n) { return n ? f# : g#; }",
        "static int (*const both#[])(int) = {g#, f#}; const void *take#(int n) { return both#[n]; }",
        "int (*both#[])(int) = {g#, f#}; const void *take#(int n) { return both#[n]; }",
    ]);
    program.define(&format!("{declarations} KEPT {taker}"));
    program.observe("const void *take#(int);", "OPAQUE(take#(0)) == OPAQUE(take#(1))");
    program.observe(declarations, "f#(2) + 10 * g#(1) + 100 * called#(4)");
}

fn compared_constants(program: &mut Program) {
    let (kind, value) =
        program.pick(&[("int", "{1, 2, 3}"), ("char", "\"text\""), ("char *const", "{\"a\", \"b\"}")]);
    let storage = program.pick(&["", "static"]);
    for name in ["x#", "y#"] {
        program.define(&format!(
            "{storage} const {kind} {name}[] = {value}; const void *at_{name}(void) {{ return {name}; }}"
        ));
    }
    program.observe("const void *at_x#(void), *at_y#(void);", "OPAQUE(at_x#()) == OPAQUE(at_y#())");
}

/// No compiler knows of these references.
fn addresses_in_assembly(program: &mut Program) {
    let definition =
        program.pick(&["int NAME(int x) { return x * 7 + 1; }", "const int NAME[] = {1, 2, 3};"]);
    for name in ["p#", "q#"] {
        program.define(&definition.replace("NAME", name));
    }
    let file = program.random.usize(..3);
    program.define_native(
        file,
        r#"asm(".pushsection .data.rel.ro, \"aw\"; .balign 8; .globl pair#; pair#: .quad p#, q#; .size pair#, 16; .popsection");"#,
    );
    program.observe("extern void *pair#[2];", "pair#[0] == pair#[1]");
}

const SUM: &str = "({ int sum = 0; for (const int *p = OPAQUE(first#); p < (const int *)OPAQUE(last#); p++) sum += 100 + *p; sum; })";

/// Most rows are equal.
fn row_value(program: &mut Program) -> u32 {
    program.pick(&[1, 1, 1, 2])
}

fn bounded_table(program: &mut Program) {
    for row in 0..3 {
        let value = row_value(program);
        let unit = program.random.usize(..UNITS - 2);
        program.define_in(
            unit,
            &format!(r#"__attribute__((used, section("rows#"))) static const int row#_{row} = {value};"#),
        );
    }
    let sum = SUM.replace("first#", "__start_rows#").replace("last#", "__stop_rows#");
    program.observe("extern const int __start_rows#[], __stop_rows#[];", &sum);
}

fn scripted_table(program: &mut Program) {
    let prefix = program.pick(&[".rows#.", ".rodata.", ".rodata.rows."]);
    for row in 0..3 {
        let value = row_value(program);
        let place = format!(r#"__attribute__((used, section("{prefix}row#_{row}")))"#);
        let unit = program.random.usize(..UNITS - 2);
        program.define_in(unit, &format!("{place} static const int row#_{row} = {value};"));
    }
    let names = program.pick(&["NAMES", "SORT(NAMES)"]).replace("NAMES", &format!("{prefix}row#_*"));
    program.script +=
        &program.number(&format!(".table# : ALIGN(4) {{ first# = .; KEEP(*({names})) last# = .; }}"));
    program.observe("extern const int first#[], last#[];", SUM);
}

/// Neighbouring objects each give a row. `main` reads the inner one too, or collection would rightly take it.
fn adjacent_table(program: &mut Program) {
    if program.native[0].contains("first") {
        return;
    }
    let (section, qualifier) = program.pick(&[(".rodata", "const"), (".data", "")]);
    let inner = program.pick(&["inner#", "table#"]);
    for (file, name) in ["first#", inner, "last#"].into_iter().enumerate() {
        let value = row_value(program);
        let place = format!(r#"__attribute__((section("{section}.table#"), aligned(4)))"#);
        program.define_native(file, &format!("{place} {qualifier} int {name}[1] = {{{value}}};"));
    }
    let declarations = format!("extern {qualifier} int first#[], {inner}[], last#[];");
    program.observe(&declarations, &format!("*{inner} + {SUM}"));
}

/// The last section of one object and the first of the next make one table.
fn assembled_table(program: &mut Program) {
    if program.assembly[1].contains("last") {
        return;
    }
    let section = program.pick(&[r#".data.rel.ro, "aw""#, r#".rodata, "a""#, r#".rodata.table, "a""#]);
    let rows = [".globl first#; first#: .long 1, 1", ".long 1, 1; .globl last#; last#:"];
    for (file, row) in rows.into_iter().enumerate() {
        program.define_in_assembly(file, &format!(".section {section}; .balign 4; {row}"));
    }
    program.observe("extern const int first#[], last#[];", SUM);
}

/// `main` calls both halves, or collection would rightly take the second.
fn code_that_runs_on(program: &mut Program) {
    let step = program.pick(&[1, 2]);
    let (head, rest) = match program.target {
        Target::X86_64 => ("mov $5, %edi", format!("lea {step}(%rdi), %eax; ret")),
        Target::Aarch64 => ("mov w0, 5", format!("add w0, w0, {step}; ret")),
    };
    let function = |name: &str, code: &str| {
        format!(
            r#".section .text.{name}, "ax"; .globl {name}; .type {name}, %function; {name}: {code}; .size {name}, . - {name}"#
        )
    };
    let file = program.random.usize(..2);
    program.define_in_assembly(file, &function("head#", head));
    program.define_in_assembly(file, &function("rest#", &rest));
    program.observe("int head#(void), rest#(int);", "head#() * 10 + rest#(0)");
}

/// A table names a place in each of two equal functions.
fn patch_sites(program: &mut Program) {
    let mark = r#"asm volatile("1: nop; .pushsection sites#, \"aw\"; .balign 8; .quad 1b; .popsection");"#;
    for name in ["a#", "b#"] {
        let file = program.random.usize(..3);
        program.define_native(file, &format!("KEPT int {name}(void) {{ {mark} return 3; }}"));
    }
    let declarations = "int a#(void), b#(void); extern void *__start_sites#[];";
    program.observe(declarations, "a#() + b#() + (__start_sites#[0] == __start_sites#[1])");
}

/// Each has a priority of its own, since compilers choose the order of the others under LTO. The variable
/// is volatile, or LLVM would run some constructors as it compiles, ahead of those in machine code.
fn constructors(program: &mut Program) {
    let mut priorities = [1, 2, 3];
    program.random.shuffle(&mut priorities);
    for priority in priorities {
        let unit = program.random.usize(..UNITS - 2);
        let attribute = format!("__attribute__((constructor(20#{priority})))");
        let digit = row_value(program) + priority / 3;
        program.define_in(unit, &format!("extern volatile int trace#; {attribute} static void start#_{priority}(void) {{ trace# = trace# * 10 + {digit}; }}"));
    }
    program.observe("volatile int trace#;", "trace#");
}
