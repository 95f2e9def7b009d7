use super::Call;
use super::c3::c3;
use super::cdsort::cdsort;
use super::files::{NamedCall, parse_call_graph, parse_symbol_order};
use crate::base::par::Set;

fn calls(triples: &[(u32, u32, u64)]) -> Vec<Call> {
    triples.iter().map(|&(from, to, weight)| Call { from, to, weight }).collect()
}

fn c3_of(triples: &[(u32, u32, u64)], size: impl Fn(u32) -> u64) -> Vec<u32> {
    c3(&calls(triples), size, |_, _| {})
}

#[test]
fn c3_puts_callees_behind_their_best_caller() {
    let mut merges = Vec::new();
    let profile = calls(&[(70, 30, 10), (50, 30, 40), (30, 90, 100)]);
    assert_eq!(c3(&profile, |_| 16, |from, into| merges.push((from, into))), [50, 30, 90, 70]);
    assert_eq!(merges, [(90, 30), (30, 50)]);
}

#[test]
fn c3_adds_up_repeats_and_gives_ties_to_the_first_caller() {
    assert_eq!(c3_of(&[(1, 3, 5), (2, 3, 5)], |_| 1), [1, 3, 2]);
    assert_eq!(c3_of(&[(1, 3, 5), (2, 3, 3), (2, 3, 3)], |_| 1), [2, 3, 1]);
}

#[test]
fn c3_keeps_to_its_thresholds() {
    assert_eq!(c3_of(&[(1, 2, 10), (2, 2, 89)], |_| 1), [1, 2]);
    assert_eq!(c3_of(&[(1, 2, 10), (2, 2, 90)], |_| 1), [2, 1], "an unlikely caller");
    assert_eq!(c3_of(&[(1, 2, 1)], |_| 1 << 19), [1, 2]);
    assert_eq!(c3_of(&[(1, 2, 1)], |_| (1 << 19) + 1), [2, 1], "too large");
    let profile = [(1, 1, 100), (1, 2, 100), (3, 3, 10)];
    assert_eq!(c3_of(&profile, |node| if node == 2 { 15 } else { 1 }), [1, 2, 3]);
    assert_eq!(c3_of(&profile, |node| if node == 2 { 16 } else { 1 }), [1, 3, 2], "too thin");
}

#[test]
fn cdsort_keeps_unrelated_groups_apart_and_the_hotter_first() {
    let profile = calls(&[(1, 2, 10), (7, 8, 1000), (2, 3, 10), (8, 9, 1000), (4, 5, 0)]);
    assert_eq!(cdsort(&profile, |_| 64, |_, _| {}), [7, 8, 9, 1, 2, 3]);
}

#[test]
fn any_profile_gives_each_section_once() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut amount = || (random.u64(..) >> random.u32(..64)).max(1);
        let sizes: Vec<u64> = (0..30).map(|_| amount()).collect();
        let call = |_| Call { from: (amount() % 30) as u32, to: (amount() % 30) as u32, weight: amount() };
        let profile: Vec<Call> = (0..seed % 90).map(call).collect();
        let named: Set<u32> = profile.iter().flat_map(|call| [call.from, call.to]).collect();
        let size = |node: u32| sizes[node as usize];
        for order in [c3(&profile, size, |_, _| {}), cdsort(&profile, size, |_, _| {})] {
            assert_eq!(order.len(), named.len(), "seed {seed}");
            assert_eq!(Set::from_iter(order), named, "seed {seed}");
        }
    }
}

#[test]
fn long_paths_and_wide_stars_are_ordered_whole() {
    let path = |to| Call { from: to - 1, to, weight: 100 };
    let star = |to| Call { from: 0, to, weight: u64::from(to % 1000 + 1) };
    for shape in [path, star] {
        let profile: Vec<Call> = (1..20_000).map(shape).collect();
        assert_eq!(c3(&profile, |_| 16, |_, _| {}).len(), 20_000);
        assert_eq!(cdsort(&profile, |_| 16, |_, _| {}).len(), 20_000);
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let graph = parse_call_graph("p".into(), "# hot\r\n\r\n  main\tf#1   12 # why\r\n".into()).unwrap();
    assert_eq!(graph, [NamedCall { from: "main".into(), to: "f#1".into(), weight: 12 }]);
    assert_eq!(parse_symbol_order("#top\r\n a \r\n\r\nb # why\nc".into()), ["a", "b", "c"]);
}

#[test]
fn a_bad_call_names_its_line() {
    let error = |text: &str| parse_call_graph("p".into(), text.into()).unwrap_err().to_string();
    assert_eq!(error("\na b\n"), "p:2: expected a caller, a callee and a count");
    assert_eq!(error("a b 1 2"), "p:1: expected a caller, a callee and a count");
    assert_eq!(error("a b -1"), "p:1: `-1` is not a 64-bit count");
}
