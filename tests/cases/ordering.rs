//! The order of code: profiles, ordering files, and hot and cold sections.

use object::{Object, ObjectSymbol};

use crate::common::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn five_functions(t: &Case) {
    t.start(&[]);
    t.gcc("five.s", &NAMES.map(|name| function(name, "")).concat());
}

fn order(t: &Case, flags: &str) -> String {
    t.ld(&format!("start.o five.o {flags}")).by_address(NAMES).concat()
}

#[test]
fn a_symbol_ordering_file_comes_first() {
    each_target(|t| {
        five_functions(t);
        t.write("order", "d\nb\n");
        assert_eq!(order(t, "--symbol-ordering-file=order"), "dbace");
        t.write("order", "\u{feff}d\r\n\r\n# then\r\n  b  \r\n");
        assert_eq!(order(t, "--symbol-ordering-file=order"), "dbace");
    });
}

#[test]
fn a_call_graph_puts_callees_behind_callers() {
    each_target(|t| {
        five_functions(t);
        t.write("calls", "e b 100\nb d 90\n");
        assert_eq!(order(t, "--call-graph-ordering-file=calls --call-graph-profile-sort=hfsort"), "ebdac");
        assert_eq!(order(t, "--call-graph-ordering-file=calls --call-graph-profile-sort=cdsort"), "ebdac");
        assert_eq!(order(t, "--call-graph-ordering-file=calls --call-graph-profile-sort=none"), "abcde");
        t.write("calls", "\u{feff}e b 100\r\n\r\n# warm\r\n b  d\t90 \r\n");
        assert_eq!(order(t, "--call-graph-ordering-file=calls --call-graph-profile-sort=c3"), "ebdac");
        t.write("calls", "e b 100\nb d\n");
        t.ld_fails("start.o five.o --call-graph-ordering-file=calls").says("calls:2");
    });
}

#[test]
fn a_profile_in_an_object_applies_by_default() {
    each_target(|t| {
        five_functions(t);
        t.clang("profile.s", ".cg_profile e, b, 100; .cg_profile b, d, 90");
        assert_eq!(order(t, "profile.o --print-symbol-order=order"), "ebdac");
        assert_eq!(t.text("order"), "e\nb\nd\n");
        assert!(!t.open("a.out").has_section(".llvm.call-graph-profile"));
        t.write("calls", "c a 1\n");
        assert_eq!(order(t, "profile.o --call-graph-ordering-file=calls"), "cabde");
    });
}

#[test]
fn a_stale_profile_gets_one_warning() {
    each_target(|t| {
        five_functions(t);
        t.write("calls", "e b 75\ngone b 15\nb lost 10\n");
        let program = t.ld("start.o five.o --call-graph-ordering-file=calls");
        assert_eq!(program.by_address(NAMES).concat(), "ebacd");
        assert_eq!(program.messages.says("75").matches("warning").count(), 1);
    });
}

#[test]
fn calls_to_a_folded_function_count_for_its_survivor() {
    each_target(|t| {
        t.start(&[]);
        t.gcc(
            "a.s",
            &[
                function("kept", ""),
                function("other", "nop"),
                function("twin", ""),
                function("caller", "nop; nop"),
            ]
            .concat(),
        );
        t.write("calls", "caller twin 10");
        let program = t.ld("start.o a.o --icf=all --call-graph-ordering-file=calls");
        assert_eq!(program.by_address(["kept", "other", "caller"]), ["caller", "kept", "other"]);
    });
}

#[test]
fn cold_startup_and_exit_code_stay_out_of_the_hot_range() {
    each_target(|t| {
        t.start(&[]);
        let kinds = ["plain", "unlikely", "startup", "split", "exit", "hot"];
        let names: Vec<String> = (1..=2).flat_map(|i| kinds.map(|kind| format!("{kind}.f{i}"))).collect();
        t.gcc("a.s", &names.iter().map(|name| function(name, "")).collect::<String>());
        let kept = t.ld("start.o a.o -z keep-text-section-prefix");
        for kind in &kinds[1..] {
            assert_eq!(kept.section_of(&format!("{kind}.f1")), format!(".text.{kind}"));
        }
        let program = t.ld("start.o a.o");
        assert_eq!(program.section_of("unlikely.f1"), ".text");
        let mut runs = program.by_address(names.iter().map(|name| &name[..]));
        runs.dedup_by_key(|name| name.split('.').next().unwrap().replace("split", "unlikely"));
        assert_eq!(runs.len(), kinds.len() - 1, "{runs:?}");
    });
}

#[test]
fn outlined_handlers_stay_out_of_the_hot_range() {
    x86_64(|t| {
        let catcher = |name| {
            format!(r#"extern "C" void {name}() {{ try {{ puts("x"); }} catch (...) {{ puts("y"); }} }}"#)
        };
        t.gcc(
            "main.cc -O2 -fno-ipa-icf -ffunction-sections",
            &(catcher("a") + &catcher("b") + "int main() {}"),
        );
        let order = t.cxx("main.o").by_address(["a", "a.cold", "b", "b.cold"]).join(" ");
        order.says("a b").says("a.cold b.cold");
    });
}

/// Functions `f0`... with sizes, and calls between them.
struct Profile {
    sizes: Vec<u64>,
    calls: Vec<(usize, usize, u64)>,
}

impl Profile {
    /// Even seeds draw from few sizes and weights, which makes ties.
    fn random(seed: u64, count: usize, largest: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let amount = |random: &mut fastrand::Rng, most: u64| match seed % 2 {
            0 => random.u64(1..4),
            _ => 1 + (random.u64(..most) >> random.u32(..12)),
        };
        let sizes = (0..count).map(|_| amount(&mut random, largest)).collect();
        let call = |_| {
            let popular = random.usize(1..=count);
            (random.usize(..count), random.usize(..popular), amount(&mut random, 1 << 20))
        };
        Self { sizes, calls: (0..count * (1 + seed as usize % 3)).map(call).collect() }
    }

    fn write(&self, t: &Case) {
        let function = |(i, size)| function(&format!("f{i}"), &format!(".fill {size} - 1"));
        t.gcc("a.s", &self.sizes.iter().enumerate().map(function).collect::<String>());
        t.write(
            "calls",
            self.calls
                .iter()
                .map(|(from, to, weight)| format!("f{from} f{to} {weight}\n"))
                .collect::<String>(),
        );
    }

    /// Where each function starts, counting from the first.
    fn offsets(&self, t: &Case, sort: &str) -> Vec<u64> {
        let program =
            t.ld(&format!("a.o -e f0 --call-graph-ordering-file=calls --call-graph-profile-sort={sort}"));
        let mut addresses = vec![0; self.sizes.len()];
        for symbol in program.elf().symbols() {
            if let Some(Ok(index)) = symbol.name().unwrap().strip_prefix('f').map(str::parse::<usize>) {
                addresses[index] = symbol.address();
            }
        }
        let first = *addresses.iter().min().unwrap();
        addresses.iter().map(|address| address - first).collect()
    }
}

#[test]
fn c3_gives_the_order_of_llds_hfsort() {
    x86_64(|t| {
        for seed in 0..24 {
            let profile = Profile::random(seed, 80, 600_000);
            profile.write(t);
            assert_eq!(profile.offsets(t, "hfsort"), profile.offsets(&t.lld(), "hfsort"), "seed {seed}");
        }
    });
}

#[test]
fn cdsort_keeps_calls_as_short_as_llds() {
    x86_64(|t| {
        for seed in 0..6 {
            let profile = Profile::random(seed, 1000, 8000);
            profile.write(t);
            let [ours, llds] = [t, &t.lld()].map(|linker| {
                let at = profile.offsets(linker, "cdsort");
                let near = profile.calls.iter().filter(|&&(from, to, _)| at[from].abs_diff(at[to]) < 4096);
                near.map(|&(_, _, weight)| weight).sum::<u64>()
            });
            assert!(ours * 100 >= llds * 99, "seed {seed}: {ours} calls within a page, against {llds}");
        }
    });
}
