//! Identical code folding, with each kind of exception handler.

use object::{LittleEndian as LE, pe};

use crate::common::{Text, Windows, windows};
use crate::generated::seeds;

const PRELUDE: &str = r#"
    struct A {}; struct B {}; struct Derived : A {};
    template <int N> struct Guard { ~Guard(); };
    void act(int);
    int filter(int);"#;

const DRIVER: &str = r#"
    template <int N> Guard<N>::~Guard() { printf("~%d", N); }
    template struct Guard<0>;
    template struct Guard<1>;
    int filter(int verdict) { return verdict; }
    void act(int what) {
      if (what == 1) throw A();
      if (what == 2) throw B();
      if (what == 3) throw Derived();
      if (what == 4) throw 4;
    }"#;

/// Few choices, so that many functions are twins, and many more differ only in their tables.
fn body(random: &mut fastrand::Rng, has_seh: bool) -> String {
    let caught = |random: &mut fastrand::Rng| random.choice(["A &", "B &", "int"]).unwrap();
    match random.u8(..if has_seh { 5 } else { 4 }) {
        0 => format!("try {{ act(what); }} catch ({}) {{ return 1; }}", caught(random)),
        1 => format!("Guard<{}> guard; act(what);", random.u8(..2)),
        // Two catch blocks with the same code.
        2 => format!(
            "try {{ act(what); }} catch ({}) {{ act(0); }} catch (...) {{ act(0); return {}; }}",
            caught(random),
            random.u8(..2)
        ),
        3 => format!(
            "try {{ Guard<0> guard; try {{ act(what); }} catch (A &) {{ throw B(); }} }} catch ({}) {{ return 3; }}",
            caught(random)
        ),
        _ => format!("__try {{ act(what); }} __except (filter({})) {{ return 4; }}", random.u8(..2)),
    }
}

/// Function `fN` has body N. They lie in two files, whose tables reach their types by different ways.
fn compile_twins(t: &Windows, compiler: &str, level: u8, bodies: &[String]) {
    let mut files = [PRELUDE.to_owned(), PRELUDE.to_owned()];
    let mut calls = String::new();
    for (index, body) in bodies.iter().enumerate() {
        files[index % 2] += &format!("\nextern \"C\" int f{index}(int what) {{ {body} return 0; }}");
        calls += &format!("{{ int f{index}(int) asm(\"f{index}\"); check(f{index}); }}\n");
    }
    let check = r#"
        void check(int (*function)(int)) {
          for (int what = 0; what < 5; what++) try { printf("%d ", function(what)); } catch (...) { printf("! "); }
          printf("\n");
        }"#;
    let main = format!("{PRELUDE}{DRIVER}{check}\nint main() {{ {calls} }}");
    for (name, source) in [("even", &files[0]), ("odd", &files[1]), ("main", &main)] {
        t.compile(
            compiler,
            &format!(
                "{name}.cc -O{level} -ffunction-sections {}",
                if compiler == "gcc" { "-fno-ipa-icf -fno-reorder-blocks-and-partition" } else { "" }
            ),
            source,
        );
    }
}

fn link(t: &Windows, compiler: &str, mode: &str) -> String {
    if compiler == "cl" {
        t.link(&format!("main.o even.o odd.o runtime.lib /lldmap:map /opt:{mode}"));
    } else {
        t.cxx(&format!(
            "main.o even.o odd.o -s -Wl,--Map=map,--gc-sections,--icf={}",
            if mode == "icf" { "all" } else { "none" }
        ));
    }
    t.run("a.exe")
}

#[test]
fn generated_twins_fold_exactly_when_their_handlers_are_equal() {
    windows(|t| {
        t.build_runtime();
        for (seed, compiler) in
            seeds(2).flat_map(|seed| ["gcc", "clang", "cl"].map(|compiler| (seed, compiler)))
        {
            let mut random = fastrand::Rng::with_seed(seed);
            let bodies = Vec::from_iter((0..24).map(|_| body(&mut random, compiler == "cl")));
            compile_twins(t, compiler, (seed % 3) as u8, &bodies);
            let expected = link(t, compiler, "noicf");
            assert_eq!(link(t, compiler, "icf"), expected, "seed {seed}, {compiler}");
            let addresses =
                Vec::from_iter((0..bodies.len()).map(|index| t.address(&format!("f{index}")).unwrap()));
            for (a, b) in (0..bodies.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                assert_eq!(
                    addresses[a] == addresses[b],
                    bodies[a] == bodies[b],
                    "seed {seed}, {compiler}: f{a} and f{b}"
                );
            }
        }
    });
}

/// lld folds these two when their tables are not associative.
#[test]
fn handlers_count_even_where_nothing_associates_them_with_their_code() {
    windows(|t| {
        t.build_runtime();
        let catches = |caught| format!("try {{ act(what); }} catch ({caught} &) {{ return 1; }}");
        compile_twins(t, "cl", 1, &[catches("A"), catches("B"), catches("B"), catches("A")]);
        let expected = link(t, "cl", "noicf");
        for name in ["even.o", "odd.o"] {
            let mut object = t.read(name);
            let (header, rest) = object::from_bytes_mut::<pe::ImageFileHeader>(&mut object).unwrap();
            let (sections, _) = object::slice_from_bytes_mut::<pe::ImageSectionHeader>(
                rest,
                header.number_of_sections.get(LE).into(),
            )
            .unwrap();
            for section in
                sections.iter_mut().filter(|section| matches!(section.raw_name(), b".xdata" | b".pdata"))
            {
                section.characteristics.set(LE, section.characteristics.get(LE) & !pe::IMAGE_SCN_LNK_COMDAT);
            }
            t.write(name, object);
        }
        // The checker would hold the result against lld's wrong one.
        t.sh("$HELD -flavor link main.o even.o odd.o runtime.lib /lldmap:map /out:a.exe");
        assert_eq!(t.run("a.exe"), expected);
        assert_eq!(t.address("f0"), t.address("f3"));
        assert_ne!(t.address("f0"), t.address("f1"));
    });
}

#[test]
fn safe_folding_keeps_the_addresses_that_a_program_compares() {
    windows(|t| {
        let twin = |name| format!("__attribute__((noinline)) int {name}(int x) {{ return x * 77 + 5; }}\n");
        let main = r#"int (*volatile p)(int) = taken1, (*volatile q)(int) = taken2;
                      int main(int n) { printf("%d %d", p == q, called1(n) + called2(n + 1)); }"#;
        let source = ["taken1", "taken2", "called1", "called2"].map(twin).concat() + main;
        for (compiler, flags) in [("gcc", "-fno-ipa-icf"), ("clang", "-faddrsig")] {
            t.compile(compiler, &format!("main.c -O1 -ffunction-sections {flags}"), &source);
            t.cxx("main.o -Wl,--Map=map,--icf=safe,--print-icf-sections")
                .says("removing identical section main.o:(.text$called2)");
            assert_eq!(t.run("a.exe"), "0 241");
            assert_eq!(t.address("called1"), t.address("called2"));
            t.cxx("main.o -Wl,--icf=all");
            assert_eq!(t.run("a.exe"), "1 241");
        }
    });
}
