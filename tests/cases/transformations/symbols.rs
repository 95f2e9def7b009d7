//! Observations of which definition a name means, and of what is exported: what LTO and collection could disturb.

use super::program::{Program, UNITS};

pub const OBSERVATIONS: &[fn(&mut Program)] = &[
    weak,
    common,
    thread_local,
    alias,
    indirect_function,
    wrapped,
    redefined,
    library_function,
    library_variable,
    callback,
    export,
    exceptions,
    inline_definitions,
];

/// Two different units. A member of the archive may well stay out of the link.
fn two_units(program: &mut Program) -> [usize; 2] {
    let first = program.random.usize(..UNITS);
    [first, (first + program.random.usize(1..UNITS)) % UNITS]
}

fn visibility(program: &mut Program) -> String {
    let visibility = program.pick(&["default", "default", "hidden", "protected"]);
    format!(r#"__attribute__((visibility("{visibility}")))"#)
}

fn weak(program: &mut Program) {
    let [first, second] = two_units(program);
    let weak = "__attribute__((weak))";
    if program.random.u8(..4) > 0 {
        program.define_in(first, &format!("{weak} int w#(void) {{ return 1; }}"));
    }
    let other = format!("{} int w#(void) {{ return 2; }}", program.pick(&["", weak]));
    match program.random.u8(..3) {
        0 => program.define_in(second, &other),
        1 => program.define_native(0, &other),
        _ => {}
    }
    program.observe(&format!("{weak} int w#(void);"), "w# ? w#() : 0");
}

/// The neighbour shows whether the largest size has won.
fn common(program: &mut Program) {
    let [small, large] = two_units(program);
    let common = "__attribute__((common))";
    let tiny = format!(
        "{common} int c#[2]; {common} int neighbour#; KEPT int peek#(void) {{ return c#[1] + neighbour#; }}"
    );
    let wide = format!(
        "{common} int c#[300]; KEPT int fill#(void) {{ int *p = (int *)OPAQUE(c#); for (int i = 0; i < 300; i++) p[i] = 7; return 0; }}"
    );
    for (file, (unit, text)) in [(small, tiny), (large, wide)].into_iter().enumerate() {
        if program.random.u8(..3) == 0 {
            program.define_native(file, &text);
        } else {
            program.define_in(unit, &text);
        }
    }
    program.observe("int peek#(void), fill#(void);", "(fill#(), peek#())");
}

fn thread_local(program: &mut Program) {
    let start = program.pick(&["", "= 4"]);
    let definition = format!("__thread int t# {start}, u# {start}; KEPT int bump#(void) {{ return ++t#; }}");
    if program.random.bool() {
        program.define(&definition);
    } else {
        program.define_in_library(&definition);
        program.export_from_library(&["t#", "u#", "bump#"]);
    }
    program.observe("extern __thread int t#, u#; int bump#(void);", "(bump#(), t# * 10 + u#)");
}

fn alias(program: &mut Program) {
    let kind = program.pick(&["", "weak,"]);
    let visibility = visibility(program);
    program.define(&format!(
        r#"int real#(int x) {{ return x * 7 + 1; }} {visibility} int other#(int) __attribute__(({kind} alias("real#")));"#
    ));
    program.observe("int real#(int), other#(int);", "other#(1) + (OPAQUE(real#) == OPAQUE(other#))");
}

fn indirect_function(program: &mut Program) {
    let file = program.random.usize(..3);
    program.define("int chosen#(int x) { return x * 7 + 1; }");
    program.define_native(
        file,
        r#"int chosen#(int); static void *choose#(void) { return chosen#; } int indirect#(int) __attribute__((ifunc("choose#")));"#,
    );
    program.observe("int indirect#(int);", "indirect#(2)");
}

fn wrapped(program: &mut Program) {
    let [first, second] = two_units(program);
    program.define_in(first, "int inner#(void) { return 1; }");
    // An archive gives no member for a wrapper that only the flag asks for.
    let unit = if second < UNITS - 2 { second } else { usize::from(first == 0) };
    program
        .define_in(unit, "int __real_inner#(void); int __wrap_inner#(void) { return __real_inner#() + 10; }");
    program.add_flag("--wrap=inner#");
    program.observe("int inner#(void);", "inner#()");
}

fn redefined(program: &mut Program) {
    if program.random.bool() {
        program.define("int old#(void) { return 1; }");
    }
    program.define("int new#(void) { return 2; }");
    if program.random.bool() {
        program.add_flag("--defsym=old#=new#");
    } else {
        program.script += &program.number("old# = new#;");
    }
    program.observe("int old#(void), new#(void);", "old#() * 10 + new#()");
}

impl Program {
    fn export_from_library(&mut self, names: &[&str]) {
        for name in names {
            self.versioned.push(self.number(name));
        }
    }
}

/// Two twins are exported and compared, and a third is exported only if there is no version script.
fn library_function(program: &mut Program) {
    let visibility = visibility(program);
    program.define_in_library(&format!("{visibility} int spare#(int x) {{ return x * 7 + 1; }}"));
    for name in ["l#", "m#"] {
        program.define_in_library(&format!("int {name}(int x) {{ return x * 7 + 1; }}"));
    }
    program.export_from_library(&["l#", "m#"]);
    program.observe("int l#(int), m#(int);", "l#(1) + (OPAQUE(l#) == OPAQUE(m#))");
}

fn library_variable(program: &mut Program) {
    program.define_in_library(
        "int v# = 3; const int k#[] = {1, 2}, j#[] = {1, 2}; int read#(void) { return v#; }",
    );
    program.export_from_library(&["v#", "k#", "j#", "read#"]);
    program.observe(
        "extern int v#; extern const int k#[], j#[]; int read#(void);",
        "(v#++, read#() + (OPAQUE(k#) == OPAQUE(j#)))",
    );
}

/// Only the library uses the program's definition, which may take the place of its own.
fn callback(program: &mut Program) {
    let own = program.pick(&["int hook#(void);", "__attribute__((weak)) int hook#(void) { return 1; }"]);
    program.define_in_library(&format!("{own} int call#(void) {{ return hook#(); }}"));
    program.export_from_library(&["call#"]);
    if own.contains("weak") {
        program.export_from_library(&["hook#"]);
    }
    let unit = program.random.usize(..UNITS - 2);
    program.define_in(unit, "int hook#(void) { return 2; }");
    program.observe("int call#(void);", "call#()");
}

/// Nothing uses these, but flags export them.
fn export(program: &mut Program) {
    let visibility = visibility(program);
    program.define(&format!("{visibility} int e#_a(int x) {{ return x * 7 + 1; }} int e#_b = 5;"));
    let flag = program.pick(&[
        "--export-dynamic-symbol=e#_a",
        "--export-dynamic-symbol=e#_*",
        "--export-dynamic-symbol=e#_b,-u,e#_b",
        "--export-dynamic",
    ]);
    program.add_flag(flag);
}

fn exceptions(program: &mut Program) {
    let kinds = ["int", "long", "Error#"];
    let thrown = program.pick(&kinds);
    program.define_in_cpp(
        0,
        &format!("struct Error# {{}}; typedef {thrown} Thrown#; KEPT void raise#() {{ throw Thrown#(); }}"),
    );
    program.define_in_cpp(1, "struct Error# {}; void raise#();");
    for name in ["catch#_a", "catch#_b"] {
        let caught = program.pick(&kinds);
        let body = format!(
            "try {{ raise#(); }} catch ({caught}) {{ return 1; }} catch (...) {{ return 2; }} return 0;"
        );
        let file = program.random.usize(..2);
        program.define_in_cpp(file, &format!(r#"extern "C" KEPT int {name}() {{ {body} }}"#));
        program.observe(&format!("int {name}(void);"), &format!("{name}()"));
    }
}

/// Both files have a copy of each, and must agree on one.
fn inline_definitions(program: &mut Program) {
    let template = program.pick(&["named", "twin"]);
    if template == "named" {
        program.add_flag("--export-dynamic-symbol=_Z*named#I*");
    }
    let shared = "template <class T> KEPT int TEMPLATE#(int x) { return x * 7 + 1; }
                  inline int count#() { static int calls; return ++calls; }
                  struct Base# { virtual int f() { return 1; } virtual int g() { return 1; } };";
    for (file, kind) in ["int", "long"].into_iter().enumerate() {
        program.define_in_cpp(
            file,
            &format!(
                r#"{shared}
                   extern "C" const void *pick#_{file}(int same) {{ return (void *)(same ? TEMPLATE#<char> : TEMPLATE#<{kind}>); }}
                   extern "C" int use#_{file}() {{ Base# b, *volatile p = &b; return count#() + p->g() + TEMPLATE#<short>(1); }}"#
            ).replace("TEMPLATE", template),
        );
    }
    let declarations = "const void *pick#_0(int), *pick#_1(int); int use#_0(void), use#_1(void);";
    program.observe(
        declarations,
        "(OPAQUE(pick#_0(1)) == OPAQUE(pick#_1(1))) + 2 * (OPAQUE(pick#_0(0)) == OPAQUE(pick#_1(0)))",
    );
    program.observe("", "(use#_0(), use#_1())");
}
