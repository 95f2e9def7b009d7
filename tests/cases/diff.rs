//! `held diff` on builds that are irreproducible in one planted way each.

mod containers;
mod origins;
mod text;

use serde_json::Value;

use crate::common::{Case, Text, each_target, x86_64};

const PROGRAM: &str = r#"
    #include <map>
    #include <stdexcept>
    #include <string>
    static int total;
    thread_local int calls;
    int table[4] = {1, 2, 3, LAST};
    [[gnu::noinline]] int work(int n) {
        for (int i = 0; i < n; i++) total += printf("step %d", i) * FACTOR;
        MORE;
        return total;
    }
    [[gnu::noinline]] int choose(int n) {
        switch (n) {
            case 0: return puts("zero"); case 1: return work(4); case 2: return calls++;
            case 3: return table[total]; case 4: return total = 7; default: return puts(TEXT);
        }
    }
    int main(int count, char **words) {
        std::map<std::string, int> seen;
        try {
            if (seen[words[0]] = choose(count)) throw std::runtime_error("trouble");
        } catch (std::exception &error) { puts(error.what()); }
    }"#;

/// Builds `PROGRAM` with some of its macros changed.
fn build(t: &Case, compiler: &str, output: &str, macros: &str, link_flags: &str) {
    let defaults = "#define LAST 4\n#define FACTOR 1000\n#define MORE\n#define TEXT \"some text\"";
    t.compile(compiler, "p.cc -O2 -g -w", &format!("{defaults}\n{macros}\n#line 1\n{PROGRAM}"));
    t.cxx(&format!("p.o -Wl,--build-id -o {output} {link_flags}"));
}

/// The causes, each as `kind: message`.
#[track_caller]
fn causes(t: &Case, files: &str) -> Vec<String> {
    let outcome = t.held(&format!("diff --json {files}"));
    assert_eq!(outcome.code, Some(1), "{}", outcome.messages());
    let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let line =
        |cause: &Value| [&cause["kind"], &cause["message"]].map(|text| text.as_str().unwrap()).join(": ");
    answer["causes"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn only_cause(t: &Case, files: &str) -> String {
    let [cause] = causes(t, files).try_into().expect("one cause");
    cause
}

#[test]
fn one_function_that_grew_is_one_finding_with_any_linker() {
    each_target(|t| {
        for (t, compiler, flags) in [(t, "gcc", ""), (t, "gcc", "-static"), (&t.lld(), "clang", "-no-pie")] {
            build(t, compiler, "a", "", flags);
            build(
                t,
                compiler,
                "b",
                "#define MORE while (n--) total ^= printf(\"step %d\", n) * fflush(0)",
                flags,
            );
            only_cause(t, "a b").says("function: work(int) grew by");
            let text = t.held("diff a b").stdout;
            text.says("symbols moved").says("the build ID changed");
            assert_eq!(text.lines().count(), 5, "{text}");
        }
    });
}

#[test]
fn a_jump_table_is_no_part_of_the_text_before_it() {
    x86_64(|t| {
        // The table's first bytes read `AA` in one file and `BB` in the other.
        for (output, size) in [("a", 0x4141), ("b", 0x4242)] {
            t.gcc(
                "t.s",
                &format!(
                    r#".globl _start; .type _start,@function; _start: .fill {size}; .size _start,.-_start; 1: ret
                       .section .rodata; .ascii "0123456789abcdef"; 2: .long 1b - 2b, 1b - 2b"#
                ),
            );
            t.ld(&format!("t.o --section-start=.rodata=0x300000 --section-start=.text=0x400010 -o {output}"));
        }
        only_cause(t, "a b").says("_start grew");
    });
}

#[test]
fn a_constant_in_code_or_data_names_its_symbol() {
    each_target(|t| {
        build(t, "gcc", "a", "", "");
        build(t, "gcc", "b", "#define FACTOR 1001\n#define LAST 5", "");
        let found = causes(t, "a b");
        found[0].says("function: work(int) differs at byte");
        assert_eq!(found[1..], ["data: table differs at byte 12, from p.cc"]);
    });
}

#[test]
fn dates_and_stamps() {
    x86_64(|t| {
        t.write("d.c", "const char *volatile built = \"built \" __DATE__ \" \" __TIME__; int main() {}");
        t.write("s.c", "const char stamp[] = USER; int main() {}");
        for (name, epoch, user) in
            [("a", 1_000_000_000, "alice@laptop"), ("b", 1_700_000_000, "ci@builder-17")]
        {
            t.sh(&format!("SOURCE_DATE_EPOCH={epoch} gcc -c d.c; gcc -c s.c -DUSER='\"{user}\"'"));
            t.cc(&format!("d.o -o date-{name}"));
            t.cc(&format!("s.o -o stamp-{name}"));
        }
        only_cause(t, "date-a date-b").says("date: ").says("Sep  9 2001").says("Nov 14 2023");
        t.held("diff date-a date-b").stdout.says("SOURCE_DATE_EPOCH");
        assert_eq!(
            only_cause(t, "stamp-a stamp-b"),
            r#"string: in stamp, A has "alice@laptop", B has "ci@builder-17", from s.c"#
        );
    });
}

#[test]
fn the_build_folder_in_debug_info_and_in_file_macros() {
    x86_64(|t| {
        let builds = [
            ("gcc -g -c m.c", "debug-path: "),
            ("clang-19 -gdwarf-4 -c m.c", "debug-path: "),
            ("gcc -c $PWD/m.c", "path: "),
        ];
        for (compile, kind) in builds {
            for folder in ["here", "elsewhere"] {
                t.write(&format!("{folder}/m.c"), "int puts(const char *); int main() { puts(__FILE__); }");
                t.sh(&format!("cd {folder}; {compile}"));
                t.cc(&format!("{folder}/m.o -o {folder}/out"));
            }
            t.sh(
                "objcopy --compress-debug-sections here/out; objcopy --compress-debug-sections elsewhere/out",
            );
            let cause = only_cause(t, "here/out elsewhere/out");
            assert!(cause.says("/here").says("/elsewhere").starts_with(kind), "{cause}");
        }
    });
}

fn two_objects(t: &Case) {
    t.gcc("one.c -O1", "int two(); int main() { return two(); }");
    t.gcc("two.c -O1", "int two() { return puts(\"two\") < 0; }");
}

#[test]
fn causes_on_the_link_line() {
    x86_64(|t| {
        two_objects(t);
        let differ = |a: &str, b: &str| {
            t.cc(&format!("{a} -o a"));
            t.cc(&format!("{b} -o b"));
            only_cause(t, "a b")
        };
        assert_eq!(
            differ("one.o two.o", "two.o one.o"),
            "order: one.c comes before two.c in A, and after it in B"
        );
        differ("one.o two.o -Wl,-rpath,/a/lib", "one.o two.o -Wl,-rpath,/bb/lib")
            .says("A has RUNPATH /a/lib");
        differ("one.o two.o", "one.o two.o -Wl,--no-as-needed -lm").says("only B has NEEDED libm.so.6");
        differ("one.o two.o", "one.o two.o -s").says("section: only A has").says(".symtab");
        differ("one.o two.o", "one.o two.o -no-pie").says("header: ");
        t.sh("for name in a b; do gcc one.o two.o -Wl,--build-id=uuid -o $name; done");
        only_cause(t, "a b").says("build-id: ");
    });
}

#[test]
fn causes_on_the_compile_line() {
    x86_64(|t| {
        let differ = |builds: [(&str, &str, &str); 2]| {
            for (output, (compiler, flags, source)) in ["a", "b"].into_iter().zip(builds) {
                t.compile(compiler, &format!("m.c {flags}"), &format!("{source} int main() {{ return 0; }}"));
                t.cc(&format!("m.o -o {output}"));
            }
            causes(t, "a b").swap_remove(0)
        };
        differ([("gcc", "", ""), ("clang", "", "")]).says("toolchain: ").says("clang version");
        differ([("gcc", "-g", ""), ("gcc", "-g -fwrapv", "")]).says("compiler-flags: ").says("-fwrapv");
        differ([("gcc", "-g", ""), ("gcc", "-g", "\n\n")]).says("debug-info: the code is the same");
        differ([("gcc", "", "int id_4f2;"), ("gcc", "", "int id_9c1;")])
            .says("name: id_4f2 in A is id_9c1 in B");
        differ([("gcc", "", ""), ("gcc", "", "void extra() {}")]).says("function: extra is only in B");
    });
}

#[test]
fn manifests_name_the_input_or_the_flag() {
    x86_64(|t| {
        two_objects(t);
        t.sh("cp two.o copy.o");
        t.cc("one.o two.o -Wl,--manifest=a.toml");
        let differ = |arguments: &str| {
            t.cc(&format!("{arguments} -Wl,--manifest=b.toml"));
            only_cause(t, "a.toml b.toml")
        };
        assert_eq!(differ("one.o two.o -Wl,--gc-sections"), "flag: only B has --gc-sections");
        differ("two.o one.o").says("order: one.o comes before two.o");
        assert_eq!(differ("one.o copy.o"), "input-path: the same file is two.o in A and copy.o in B");
        t.gcc("two.c -O1", "int two() { return puts(\"TWO\") < 0; }");
        differ("one.o two.o").says("input: two.o changed");
        t.held("diff a.toml b.toml").stdout.says("the outputs differ in").says(".rodata").omits(".text");
    });
}

#[test]
fn exit_codes_are_those_of_diff() {
    x86_64(|t| {
        two_objects(t);
        let program = t.cc("one.o two.o -Wl,--manifest=m.toml");
        t.write("saved.toml", format!("\u{feff}{}", t.text("m.toml").replace('\n', "\r\n")));
        t.write("cut", &program.bytes[..200]);
        t.held("diff a.out a.out").succeeds().says("are the same");
        t.held("diff m.toml saved.toml").succeeds();
        for (files, message) in
            [("a.out none", "none"), ("a.out m.toml", "m.toml: not an ELF"), ("cut a.out", "cut: ")]
        {
            let outcome = t.held(&format!("diff {files}"));
            assert_eq!(outcome.code, Some(2));
            outcome.stderr.says(message);
        }
    });
}

#[test]
fn damaged_binaries_never_crash_it() {
    x86_64(|t| {
        two_objects(t);
        let sound = t.cc("one.o two.o").bytes;
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..150 {
            let mut bytes = sound.clone();
            // The symbol table and the section headers are at the end.
            for _ in 0..12 {
                bytes[random.usize(sound.len() - 3500..sound.len())] =
                    [0, 0xff, random.u8(..)][random.usize(..3)];
            }
            t.write("damaged", bytes);
            t.held(if random.bool() { "diff a.out damaged" } else { "diff damaged a.out" }).fails();
        }
    });
}

#[test]
fn a_symbol_without_a_size_has_neither_shrunk_nor_gone() {
    each_target(|t| {
        let link = |output: &str, instruction: &str, directives: &str| {
            let code = format!(".globl _start; _start: {instruction}; ret; {directives}");
            t.gcc("a.s", &format!(".data; x: .quad 1; .text; {code}"));
            t.ld(&format!("a.o -o {output}"));
        };
        let typed = ".type _start,@function";
        link("sized", "nop", &format!("{typed}; .size _start,.-_start; .size x,8"));
        link("typed", "nop", typed);
        link("bare", "nop", "");
        link("edited", "ret", typed);
        for (files, side) in [("sized typed", "A"), ("typed sized", "B"), ("sized bare", "A")] {
            let expected =
                ["function: _start", "data: x"].map(|symbol| format!("{symbol} has a size only in {side}"));
            assert_eq!(causes(t, files), expected);
        }
        assert_eq!(causes(t, "typed bare"), ["function: _start has a type only in A"]);
        causes(t, "sized edited")[0].says("_start differs at byte 0");
    });
}

#[test]
fn a_flag_that_moves_things_is_named_and_no_section_is_blamed() {
    x86_64(|t| {
        t.gcc("m.c -g", "int table[9] = {1}; int main(int count) { return puts(\"hello\") + table[count]; }");
        t.cc("m.o -no-pie -Wl,--build-id -o a");
        for (flag, cause) in [
            ("-z,execstack", "header: the stack is not executable in A and executable in B"),
            ("-z,stack-size=65536", "header: the stack size is 0 in A and 65536 in B"),
            ("-e,main", "header: the entry point is _start in A and main in B"),
            ("-z,max-page-size=65536", "header: the page size is 0x1000 in A and 0x10000 in B"),
            ("--image-base=0x800000", "header: the image base is"),
            ("--compress-debug-sections=zstd", "header: the compression of debug info is none in A and zstd"),
            ("--export-dynamic-symbol=table", "dynamic: among the exports, only B has table"),
            ("--build-id=0x1234", "build-id: .note.gnu.build-id has"),
        ] {
            t.cc(&format!("m.o -no-pie -Wl,--build-id,{flag} -o b"));
            only_cause(t, "a b").says(cause);
        }
        t.cc("m.o -no-pie -Wl,--build-id,-x -o b");
        causes(t, "a b").join("\n").says("has a name only in A").omits("is only in");
        t.cc("m.o -s -o a");
        t.cc("m.o -s -Wl,--export-dynamic-symbol=table -o b");
        only_cause(t, "a b").says("table is exported only by B");
        let mut padded = t.cc("m.o -no-pie -Wl,--build-id=0x1234 -o b").bytes;
        padded[15] = 1;
        t.write("padded", padded);
        t.cc("m.o -no-pie -Wl,--build-id=0x5678 -o b");
        only_cause(t, "b padded").says("layout: ").says("offset 0xf");
    });
}

#[test]
fn a_reference_that_leads_elsewhere_is_named_beside_another_cause() {
    each_target(|t| {
        let edits = [
            (
                "static int p() { return 1; } static int q() { return 2; } void *all[] = {p, q}, *v = ONE;",
                "data: v ",
            ),
            ("int p(), q(); void *v = ONE; int f() { return p() + q(); }", "data: v "),
            ("int p(), q(); int f() { int n = ONE(); return n - TWO(); }", "function: f "),
            (
                "#define p \"allowed\"\n#define q \"refused\"\nchar *f() { return ONE; } char *g() { return TWO; }",
                "function: g ",
            ),
        ];
        for (source, expected) in edits {
            for (output, macros) in [("a", "-DONE=p -DTWO=q -DZ=1"), ("b", "-DONE=q -DTWO=p -DZ=2")] {
                t.gcc(&format!("x.c -O1 -fPIC {macros}"), &format!("int z = Z;\n{source}"));
                t.held(&format!("-shared x.o -o {output}")).succeeds();
            }
            causes(t, "a b").join("\n").says("data: z ").says(expected);
        }
    });
}

#[test]
fn a_changed_export_or_order_of_flags_is_named_and_no_result_is_claimed() {
    x86_64(|t| {
        let sources = [
            ("a", "int z = 1; int f() { return 0; } int g() { return 0; }"),
            (
                "b",
                "int z = 2; __attribute__((weak)) int f() { return 0; } __attribute__((visibility(\"hidden\"))) int g() { return 0; }",
            ),
        ];
        for (output, source) in sources {
            t.gcc("x.c -O1 -fPIC", source);
            t.held(&format!("-shared x.o -o {output}")).succeeds();
        }
        let text = t.held("diff a b").stdout;
        text.says("the export f is global code in A, and weak code in B").says("exports, only A has g");
        text.says("as a result or not: bytes changed in");

        t.held("-shared x.o -z now -z lazy --manifest=a.toml").succeeds();
        t.held("-shared x.o -z lazy -z now --manifest=b.toml").succeeds();
        only_cause(t, "a.toml b.toml").says("flag: ");
    });
}
