//! Flags that ask for reports, and that shape warnings and errors.

use super::{synonyms, undoes};
use crate::common::*;

#[test]
fn reports_are_printed_on_request() {
    x86_64(|t| {
        t.start(&["f", "g"]);
        t.gcc("a.s", &[function("f", ""), function("g", ""), function("unused", "nop")].concat());
        t.ld("start.o a.o --print-map").messages.says("a.o:(.text.unused)");
        synonyms(t, "start.o a.o", &["--print-map", "-M", "-Map=-"]);
        t.ld("start.o a.o --trace-symbol=f")
            .messages
            .says("start.o: reference to f")
            .says("a.o: definition of f");
        undoes(t, "start.o a.o --gc-sections", "--print-gc-sections", "--no-print-gc-sections");
        undoes(t, "start.o a.o --icf=all", "--print-icf-sections", "--no-print-icf-sections");

        t.ld("start.o a.o --reproduce=inputs.tar --time-trace-file=trace.json");
        t.sh("tar tf inputs.tar").says("start.o");
        t.text("trace.json").says("traceEvents");
    });
}

#[test]
fn memory_usage_is_given_for_each_region() {
    each_target(|t| {
        t.gcc("a.s", ".globl _start; _start: .skip 256; .data; .skip 1024");
        let memory = "MEMORY { rom : ORIGIN = 0x10000, LENGTH = 1K  ram : ORIGIN = 0x20000, LENGTH = 2K }";
        t.write(
            "script",
            format!("{memory} SECTIONS {{ .text : {{ *(.text) }} >rom .data : {{ *(.data) }} >ram }}"),
        );
        let table = t.ld("a.o -T script --print-memory-usage").messages;
        let row = |region: &str| table.lines().find(|line| line.contains(region)).unwrap();
        row("rom:").says("256 B").says("25.00%");
        row("ram:").says("1 KB").says("50.00%");
    });
}

#[test]
fn each_warning_can_be_turned_on_and_off() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("common.s", ".comm x,4");
        undoes(t, "start.o common.o common.o", "--warn-common", "--no-warn-common");

        t.write("order", "absent\n");
        let stale = "start.o --symbol-ordering-file=order";
        t.ld(stale).messages.says("absent");
        undoes(t, stale, "--no-warn-symbol-ordering", "--warn-symbol-ordering");

        t.gcc("stack.s", r#".section .note.GNU-stack,"x""#);
        let granted = "start.o stack.o -z execstack-if-needed";
        assert_eq!(t.ld(granted).messages, "");
        undoes(t, granted, "--warn-execstack", "--no-warn-execstack");

        assert_eq!(t.ld(&format!("{stale} --no-warnings")).messages, "");
        undoes(t, stale, "--fatal-warnings", "--no-fatal-warnings");
    });
}

#[test]
fn an_archive_can_be_excused_from_backward_references() {
    x86_64(|t| {
        t.start(&["f"]);
        t.gcc("f.s", &function("f", ""));
        t.tool("ar rc libf.a f.o");
        undoes(t, "libf.a start.o", "--warn-backrefs", "--no-warn-backrefs");
        undoes(t, "libf.a start.o", "--warn-backrefs", "--warn-backrefs-exclude=*f.a");
        t.ld("libf.a start.o --warn-backrefs --warn-backrefs-exclude=*g.a").messages.says("libf.a");
    });
}

#[test]
fn errors_are_counted_coloured_and_demangled_as_asked() {
    x86_64(|t| {
        let names: Vec<String> = (10..40).map(|number| format!("_Z3f{number}v")).collect();
        t.start(&names.iter().map(String::as_str).collect::<Vec<_>>());
        let reported =
            |flag: &str| t.ld_fails(&format!("start.o {flag}")).matches("undefined symbol").count();
        assert_eq!(["", "--error-limit=3", "--error-limit=0"].map(reported), [20, 3, 30]);

        t.ld_fails("start.o --no-demangle").says("_Z3f10v").omits("f10()");
        undoes(t, "start.o", "--no-demangle", "--demangle");
        undoes(t, "start.o", "--color-diagnostics", "--no-color-diagnostics");
    });
}
