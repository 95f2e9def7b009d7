//! What a failed link says.

use crate::common::*;

#[test]
fn an_undefined_symbol_names_its_user_and_line() {
    each_target(|t| {
        let source = "namespace ns { void absent(int); }\nvoid user() {\nns::absent(1);\n}";
        t.gcc("main.cc", "void user(); int main() { user(); }");
        for (compiler, flags) in
            [("gcc", "-gdwarf-4"), ("gcc", "-g -gz -ffunction-sections"), ("clang", "-g")]
        {
            t.compile(compiler, &format!("src/user.cc {flags}"), source);
            t.tool("ar rcs lib.a src/user.o");
            let errors = t.cc_fails("main.o lib.a");
            errors
                .says("undefined symbol: ns::absent(int)")
                .says("lib.a(user.o)")
                .says("user()")
                .says("src/user.cc:3");
        }
    });
}

#[test]
fn a_near_miss_is_suggested() {
    each_target(|t| {
        t.gcc("lib.cc", r#"extern "C" void initialize() {} void mangled() {}"#);
        t.gcc("main.c", "void initialise(); int main() { initialise(); }");
        t.cc_fails("main.o lib.o").says("did you mean").says("initialize");
        t.gcc("main.c", "void mangled(); int main() { mangled(); }");
        t.cc_fails("main.o lib.o").says("extern \"C\"");
    });
}

#[test]
fn a_duplicate_names_both_definitions() {
    each_target(|t| {
        t.gcc("a.cc -g", "void twice(int) {}\nint main() {}");
        t.gcc("b.cc -g", "\nvoid twice(int) {}");
        t.cc_fails("a.o b.o").says("duplicate symbol: twice(int)").says("a.cc:1").says("b.cc:2");
    });
}

#[test]
fn an_overflow_names_the_symbol_and_the_function() {
    each_target(|t| {
        t.gcc("a.c -g -fno-PIC", "extern char far[];\nchar _start() { return far[0]; }");
        t.ld_fails("a.o --defsym=far=0x7000000000")
            .says("out of range")
            .says("far")
            .says("_start")
            .says("a.c:2");
    });
}

#[test]
fn an_overflow_at_two_gib_names_the_cause_and_the_way_out() {
    x86_64(|t| {
        t.gcc("huge.c", "char huge[3L << 30];");
        t.gcc("a.c", "char after; char _start() { return after; }");
        t.ld_fails("huge.o a.o").says("huge.o").says("-mcmodel");
    });
}

#[test]
fn code_that_is_not_position_independent_gets_the_flag() {
    each_target(|t| {
        t.gcc("a.c -fno-PIC", "int x; int *f() { return &x; }");
        t.cc_fails("-shared a.o").says("a.o").says("-fPIC");
    });
}

#[test]
fn missing_files_are_named() {
    each_target(|t| {
        t.start(&[]);
        t.ld_fails("start.o absent.o").says("absent.o");
        t.ld_fails("start.o -labsent").says("-labsent");
        t.ld_fails("start.o -o absent/out").says("absent/out");
        t.ld_fails("").says("no input");
    });
}

#[test]
fn colour_is_for_terminals_or_on_request() {
    x86_64(|t| {
        t.ld_fails("absent.o").omits("\x1b[");
        t.ld_fails("absent.o --color-diagnostics=always").says("\x1b[");
        t.sh("TERM=xterm script -qc \"$LD absent.o\" /dev/null </dev/null").says("\x1b[");
    });
}

#[test]
fn a_script_that_names_itself_is_an_error() {
    x86_64(|t| {
        t.write("libloop.so", "INPUT(-lloop)");
        t.ld_fails("-L. -lloop").says("libloop.so");
        t.write("loop.ld", "INCLUDE loop.ld");
        t.ld_fails("-T loop.ld").says("loop.ld");
    });
}

/// Sets a few bytes to extremes, or cuts the file short.
fn damage(sound: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    if random.u8(..10) == 0 {
        bytes.truncate(random.usize(1..sound.len()));
        return bytes;
    }
    for _ in 0..random.usize(1..4) {
        // Most bytes of an ELF file are zero, and the fields that matter are next to those that are not.
        let near = std::iter::repeat_with(|| random.usize(..sound.len())).find(|&at| sound[at] != 0).unwrap();
        bytes[(near + random.usize(..8) * random.usize(..2)) % sound.len()] =
            [0, 1, 0x7f, 0xff, random.u8(..)][random.usize(..5)];
    }
    bytes
}

#[test]
fn damaged_inputs_never_crash_the_link() {
    each_target(|t| {
        t.start(&["part"]);
        t.gcc(
            "part.cc -g -O1 -fPIC -ffunction-sections -fno-inline",
            r#"thread_local int x; void other(const char *); inline int twice(int n) { return 2 * n; }
               extern "C" void part() { try { other("text"); } catch (int) { x = twice(x); } }"#,
        );
        t.tool("ar rcsD part.a part.o");
        t.ld("-shared part.o -soname part.so -z max-page-size=4096 -S -o part.so");
        let mut random = fastrand::Rng::with_seed(1);
        for (file, rounds) in [("part.o", 200), ("part.a", 50), ("part.so", 100)] {
            for round in 0..rounds {
                t.write("damaged", damage(&t.read(file), &mut random));
                let flags = "-shared --gc-sections --icf=all --eh-frame-hdr start.o damaged";
                // Undefined symbols make held read the debug info too.
                let undefined = if round % 2 == 0 { "-zundefs" } else { "-zdefs" };
                let outcome = Outcome::of(t.command(HELD).args(flags.split(' ')).arg(undefined));
                if outcome.code != Some(0) {
                    outcome.fails().says("error");
                }
            }
        }
        t.write("short.o", &t.read("part.o")[..100]);
        t.ld_fails("start.o short.o").says("short.o");
    });
}
