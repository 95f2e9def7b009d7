//! Random programs behave the same under garbage collection, safe folding and ordering.
//!
//! Their functions are drawn from few shapes and constants, so many are twins or nearly so, and they
//! call each other in cycles. Each takes a depth, which bounds the recursion.

use fastrand::Rng;

use super::{pick, seeds};
use crate::common::*;

const FUNCTIONS: usize = 60;
const FILES: usize = 3;

const CPP_HEADER: &str = r#"
    struct Base { unsigned code; };
    struct Derived : Base {};
    struct Guard { unsigned n; ~Guard() { trace = trace * 31 + n; } };
    template <class T> T scale(T x) { return x * 3 + 1; }
    template <class T> unsigned guarded(Function *f, unsigned n) {
        try { return f(n); } catch (T) { return 77; }
    }
    struct Shape { virtual unsigned area(unsigned n) = 0; };
    template <int K> struct Square : Shape { unsigned area(unsigned n) override { return n * (K % 2 + 2); } };
    template <int K> Shape *shape() { static Square<K> one; return &one; }
    #define TRY(call) try { sum = call; } \
        catch (int) { sum = 1; } catch (long) { sum = 2; } catch (Base &) { sum = 3; }
"#;

struct Generator {
    random: Rng,
    is_cpp: bool,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        pick(&mut self.random, choices)
    }

    /// In a body, `@` stands for the function's own name.
    fn callee(&mut self) -> String {
        if self.random.u8(..4) == 0 {
            "@".to_owned()
        } else {
            format!("f{}", self.random.usize(..FUNCTIONS / 4))
        }
    }

    fn body(&mut self) -> String {
        let (f, g, k) = (self.callee(), self.callee(), self.random.u8(1..3));
        let caught = self.pick(&["int", "long", "Base &", "Derived &"]);
        match self.random.u8(..if self.is_cpp { 14 } else { 7 }) {
            0 => format!("return n * {k} + 5;"),
            1 => format!("return n ? {f}(n - 1) + {k} : 1;"),
            2 => format!("return n ? {f}(n - 1) * 3 ^ {g}(n / 2) : {k};"),
            3 => format!(r#"return "{}"[n % 4];"#, self.pick(&["left", "lift"])),
            4 => "static unsigned calls; return calls += n;".to_owned(),
            5 => format!("Function *volatile p = {f}, *volatile q = {g}; return p == q;"),
            6 => format!(
                "switch (n) {{ case 1: return {f}(0); case 2: trace++; case 3: return {k};
                 case 4: trace ^= 9; case 5: return {g}(1); }} return 0;"
            ),
            7 => {
                format!("if (n % 2) throw {}; return n;", self.pick(&["1", "1L", "Base{4}", "Derived{{5}}"]))
            }
            8 | 9 => format!("try {{ return n ? {f}(n - 1) : 0; }} catch ({caught}) {{ return {k}; }}"),
            10 => format!("Guard guard{{{k}}}; return n ? {f}(n - 1) : 0;"),
            11 => format!("return n ? guarded<{caught}>({f}, n - 1) : 0;"),
            12 => format!("return scale<{}>(n);", self.pick(&["int", "unsigned", "long"])),
            _ => format!("return shape<{}>()->area(n);", self.random.u8(..4)),
        }
    }

    /// The sources, with `main` last.
    fn program(&mut self) -> Vec<String> {
        let mut header = "typedef unsigned Function(unsigned); extern unsigned trace;\n".to_owned();
        header += if self.is_cpp { CPP_HEADER } else { "#define TRY(call) sum = call;\n" };
        header.extend((0..FUNCTIONS).map(|i| format!("unsigned f{i}(unsigned) asm(\"f{i}\");\n")));

        let mut files = vec![header.clone(); FILES];
        let mut bodies: Vec<String> = Vec::new();
        let mut main =
            header + "unsigned trace; int main() { unsigned sum; for (unsigned n = 0; n < 6; n++) {\n";
        for i in 0..FUNCTIONS {
            let is_twin = i > 4 && self.random.bool();
            bodies.push(if is_twin { bodies[self.random.usize(..i)].clone() } else { self.body() });
            let body = bodies[i].replace('@', &format!("f{i}"));
            files[self.random.usize(..FILES)] += &format!("unsigned f{i}(unsigned n) {{ {body} }}\n");
            if self.random.u8(..4) > 0 {
                main += &format!("TRY(f{i}(n)) printf(\"f{i} %u %u\\n\", sum, trace);\n");
            }
        }
        files.push(main + "} }");
        files
    }

    fn profile(&mut self) -> String {
        let mut any = || self.random.usize(..FUNCTIONS);
        (0..FUNCTIONS).map(|_| format!("f{} f{} {}\n", any(), any(), any() + 1)).collect()
    }
}

fn check(t: &Case, compiler: &str, seed: u64) {
    let mut generator = Generator { random: Rng::with_seed(seed), is_cpp: !seed.is_multiple_of(3) };
    let (extension, level) =
        (if generator.is_cpp { "cc" } else { "c" }, generator.pick(&["-O0", "-O1", "-O2", "-Os"]));
    let mut objects = String::new();
    for (i, source) in generator.program().iter().enumerate() {
        t.compile(
            compiler,
            &format!("{i}.{extension} {level} -w -fno-inline -ffunction-sections -fdata-sections"),
            source,
        );
        objects += &format!("{i}.o ");
    }
    t.write("calls", generator.profile());

    let expected = t.lld().cxx(&objects).run();
    let sort = generator.pick(&["hfsort", "cdsort"]);
    let ordering = format!("--call-graph-ordering-file=calls,--call-graph-profile-sort={sort}");
    let program = t.cxx(&format!("{objects} -Wl,--gc-sections,--icf=safe,--print-icf-sections,{ordering}"));
    assert!(program.run() == expected, "seed {seed} with {compiler} behaves differently");
    program.messages.says("removing identical section");
}

#[test]
fn programs_from_gcc_keep_their_behaviour() {
    each_target(|t| {
        for seed in seeds(2) {
            check(t, "gcc", seed);
        }
    });
}

#[test]
fn programs_from_clang_keep_their_behaviour() {
    each_target(|t| {
        for seed in seeds(2) {
            check(t, "clang", seed);
        }
    });
}
