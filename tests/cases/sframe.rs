//! `.sframe`: the inputs' tables become one.

use crate::common::*;

const PT_GNU_SFRAME: u32 = 0x6474_e554;
const SHT_GNU_SFRAME: u32 = 0x6fff_fff4;

fn compile(t: &Case) {
    let shared = "inline int shared(int n) { volatile char frame[300]; return frame[n] = n; }";
    let flags = "-Wa,--gsframe -ffunction-sections";
    t.gcc(&format!("a.cc {flags}"), &format!("{shared} int a() {{ return shared(1); }} void unused() {{}}"));
    t.gcc(
        &format!("main.cc {flags}"),
        &format!("{shared} int a(); int main() {{ return a() - shared(1); }}"),
    );
}

/// Each function's address, with its rows by their offsets from there.
fn functions(binary: &Binary) -> Vec<(u64, Vec<(u64, String)>)> {
    let number = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let mut functions: Vec<(u64, Vec<_>)> = Vec::new();
    for line in binary.readelf("--sframe").lines() {
        if let Some((_, rest)) = line.split_once("pc = ") {
            functions.push((number(rest.split(',').next().unwrap()).unwrap(), Vec::new()));
        } else if let Some((address, rule)) = line.trim().split_once(' ')
            && let Some(address) = number(address)
            && let Some((start, rows)) = functions.last_mut()
        {
            rows.push((address - *start, rule.to_owned()));
        }
    }
    functions
}

#[test]
fn each_function_in_the_output_has_the_rows_that_gnu_ld_gives_it() {
    each_target(|t| {
        compile(t);
        let names = ["_Z1av", "main", "_Z6sharedi"];
        let rows_of = |program: Binary| {
            let all = functions(&program);
            names.map(|name| all.iter().find(|(start, _)| *start == program.address(name)).unwrap().1.clone())
        };
        let expected = rows_of(t.gnu_ld().cxx("a.o main.o"));
        let program = t.cxx("a.o main.o -Wl,--gc-sections");
        let starts: Vec<u64> = functions(&program).into_iter().map(|(start, _)| start).collect();
        assert!(starts.len() == names.len() && starts.is_sorted());
        assert_eq!(program.segments(PT_GNU_SFRAME)[0].address, program.section(".sframe").address);
        assert_eq!(program.section(".sframe").kind, SHT_GNU_SFRAME);
        assert_eq!(rows_of(program), expected);
    });
}

#[test]
fn a_partial_link_changes_no_table() {
    each_target(|t| {
        compile(t);
        let direct = functions(&t.cxx("a.o main.o"));
        let both = t.ld("-r a.o main.o -o both.o");
        assert_eq!(both.section_names().iter().filter(|name| *name == ".sframe").count(), 1);
        assert_eq!(both.section(".sframe").kind, SHT_GNU_SFRAME);
        // The second copy of the inline function has no FDE.
        assert_eq!(functions(&both).len(), direct.len());
        let collected = t.ld("-r a.o main.o --gc-sections -u main -o less.o");
        assert_eq!(functions(&collected).len(), direct.len() - 1);
        let by_gnu_ld = t.gnu_ld().cxx("both.o -o by-gnu-ld");
        assert!(functions(&by_gnu_ld).iter().any(|(start, _)| *start == by_gnu_ld.address("_Z1av")));
        let program = t.cxx("both.o");
        assert_eq!(functions(&program), direct);
        program.run();
    });
}

#[test]
fn a_damaged_table_is_named_and_an_unknown_one_is_dropped_with_a_warning() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("short.s", ".section .sframe,\"a\"; .byte 0xe2, 0xde, 2, 0, 3, 0, 0, 0");
        t.ld_fails("start.o short.o").says("short.o: damaged: its .sframe");
        t.gcc("future.s", ".section .sframe,\"a\"; .byte 0xe2, 0xde, 99, 0, 3, 0, 0, 0");
        let program = t.ld("start.o future.o");
        program.messages.says("future.o: its .sframe has an unknown version");
        assert!(!program.has_section(".sframe"));
    });
}
