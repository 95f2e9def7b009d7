//! C++ names in version scripts, dynamic lists and messages, which are spelled as other linkers spell them.

use std::collections::BTreeSet;

use crate::common::*;

const CXX17: &str = r#"
    #include <functional>
    #include <map>
    #include <ostream>
    #include <string>
    struct P { int x; int m(int) const; int n(); };
    enum class E { a, b };
    int g;
    template <auto... V> void values() {}
    template <class T> void refer(const T &, T &&, T *) {}
    template <class T> void (*returns(T))(T) { return 0; }
    template <class T> auto computes(T t) -> decltype(t ? t + 1 : -t, static_cast<char>(t), sizeof(T) > 1) { return 0; }
    template <class... T> auto folds(T... t) -> decltype((t + ...)) { return 0; }
    template <class T> struct Box { template <class U> operator U *() const & { return 0; } };
    template <class T> bool operator<(Box<T>, T) { return 0; }
    void declarators(int (&)[2][3], int P::*, int (P::*)(int) const &, void (*const)() noexcept, std::ostream &) {}
    struct B { B(int) {} virtual B *copy() { return 0; } virtual ~B() {} };
    struct D : virtual B { using B::B; D *copy() override { return 0; } };
    struct DD : D { DD() : B(1), D(1) {} };
    thread_local std::string per_thread;
    inline int local(int y) { static int x = g; return [](auto a, auto &&...) { return a; }(x, y); }
    long operator""_k(unsigned long long) { return 0; }
    void use() {
        values<3u, -2L, 'c', true, E::b, (short)1, 4ull>(), values<&g, &P::x, &P::n>(), values<>();
        int a[3];
        refer<int[3]>(a, std::move(a), 0), refer<const int>(1, 1, 0), returns(1), computes(1), folds(1, 2L);
        Box<Box<int>> box;
        char *converted = box;
        Box<int>() < 1, DD(), local(1), per_thread.size();
        std::map<std::string, std::function<void(int)>>()["a"](1);
    }"#;

const CXX20: &str = r#"
    namespace api {
    template <class T> concept Small = sizeof(T) <= 4;
    struct Point { int x; float y; };
    template <class T> struct Box {
        void trailing() requires Small<T> {}
        void expression() requires requires(T t) { t + 1; { t * 2 } noexcept -> Small; typename Box<T>; } {}
        template <Small U> void constrained(U) {}
        template <class U> requires (sizeof(U) > 1 && !Small<T *>) void head(U) {}
        template <auto V> void value() {}
        template <Point V> void object() {}
        void abbreviated(Small auto, Small auto...) {}
        friend void befriended(Box) requires Small<T> {}
    };
    }
    void use() {
        api::Box<int> b;
        b.trailing(), b.expression(), b.constrained(1), b.head(1), b.value<'c'>(), b.object<{1, 2}>();
        b.abbreviated(1, 'c'), befriended(b);
    }"#;

/// The mangled names that `a.o` can export.
fn exportable(t: &Case) -> BTreeSet<String> {
    let names = exports(t.ld("-shared a.o"));
    names.into_iter().filter(|name| name.starts_with("_Z")).collect()
}

fn exports(library: Binary) -> BTreeSet<String> {
    library.exports().into_iter().collect()
}

/// An `extern "C++"` block that has each name as `filter` spells it.
fn exact_patterns(t: &Case, filter: &str, names: &BTreeSet<String>) -> String {
    t.write("names", Vec::from_iter(names.iter().cloned()).join("\n") + "\n");
    let mut block = String::from("extern \"C++\" {\n");
    for spelling in t.sh(&format!("{filter} <names")).lines() {
        // A script cannot quote the quotation marks of a literal operator.
        if spelling.contains('"') {
            block += &format!("{};\n", spelling.replace(['"', ' ', '(', ')'], "?"));
        } else {
            block += &format!("\"{spelling}\";\n");
        }
    }
    block + "};"
}

fn assert_patterns_match(t: &Case, filter: &str) {
    let names = exportable(t);
    assert!(names.len() >= 8);
    let patterns = exact_patterns(t, filter, &names);
    t.write("v.map", format!("{{ global: {patterns} local: *; }};"));
    t.write("dynamic.list", format!("{{ {patterns} }};"));
    t.gcc("handle.c", r#"__attribute__((visibility("hidden"))) void *__dso_handle;"#);
    for arguments in [
        "-shared --undefined-version --version-script v.map",
        "-pie -e0 --unresolved-symbols=ignore-all --dynamic-list dynamic.list",
    ] {
        let exported = exports(t.ld(&format!("a.o handle.o {arguments}")));
        let missed = Vec::from_iter(names.difference(&exported));
        assert!(missed.is_empty(), "no pattern from {filter} matches {missed:?} with {arguments}");
    }
}

#[test]
fn patterns_may_be_spelled_as_gnu_ld_spells_them() {
    x86_64(|t| {
        t.gcc("a.cc -std=c++17 -fPIC -w", CXX17);
        assert_patterns_match(t, "c++filt --no-verbose");
    });
}

#[test]
fn patterns_may_be_spelled_as_lld_spells_them() {
    x86_64(|t| {
        t.clang("a.cc -std=c++17 -fPIC -w", CXX17);
        assert_patterns_match(t, "llvm-cxxfilt-19");
        t.clang("a.cc -std=c++20 -fPIC -w", CXX20);
        assert_patterns_match(t, "llvm-cxxfilt-19");
    });
}

#[test]
fn a_glob_matches_names_with_constraints() {
    x86_64(|t| {
        t.clang("a.cc -std=c++20 -fPIC -w", CXX20);
        // The spelling of a function template starts with its result.
        t.write("v.map", r#"{ global: extern "C++" { api::*; void?api::*; }; local: *; };"#);
        let mut expected = exportable(t);
        assert!(expected.remove("_Z3usev"));
        assert_eq!(expected.len(), 8);
        assert_eq!(exports(t.ld("-shared a.o --version-script v.map")), expected);
    });
}

#[test]
fn messages_spell_names_as_the_source_does() {
    x86_64(|t| {
        let source = "template <unsigned N, class... T> struct C { C(T &&...); virtual void f(); };
                      struct V { virtual void f(); };
                      int main() { C<3> c; V v; }";
        t.gcc("a.cc", source);
        t.cc_fails("a.o").says("C<3u>::C()").says("vtable for V");
    });
}

/// Defines `names`, and writes a version script that exports what the C++ pattern `glob` matches.
fn define(t: &Case, glob: &str, names: &BTreeSet<String>) {
    let mut source = String::new();
    for name in names {
        source += &format!(".globl \"{name}\"\n\"{name}\":\n");
    }
    t.gcc("names.s", &(source + "nop"));
    t.write("v.map", format!("{{ global: extern \"C++\" {{ {glob}; }}; local: *; }};"));
}

fn matched_by(t: &Case, glob: &str, names: &BTreeSet<String>) -> BTreeSet<String> {
    define(t, glob, names);
    // No peer can judge these names, which are damaged on purpose.
    t.sh("$HELD -shared names.o --version-script v.map");
    exports(t.open("a.out"))
}

#[test]
fn a_name_too_deep_or_too_long_to_spell_decides_no_export() {
    const DIGITS: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let mut names = BTreeSet::new();
    for (start, level) in [
        ("1f", "P"),
        ("1f", "1AI"),
        ("1f", "PF"),
        ("1fI", "J"),
        ("1fIX", "ng"),
        ("1fI", "L_Z1fI"),
        ("1fI", "Tt"),
        ("1fI", "Tk1AI"),
        ("N", "UlN"),
        ("N", "cvN"),
        ("", "Z"),
        ("", "Th0_"),
    ] {
        names.insert(format!("_Z{start}{}i", level.repeat(20_000)));
    }
    names.insert(format!("_ZN{}E", "1a".repeat(20_000)));
    // Each parameter holds the one before it twice.
    let mut doubling = String::from("_Z1f1AIiE");
    for digit in DIGITS.chars() {
        doubling += &format!("S_IS{digit}_S{digit}_E");
    }
    names.insert(doubling);
    x86_64(|t| {
        define(t, "*x", &names);
        let errors = t.sh("! $HELD -shared names.o --version-script v.map 2>&1");
        assert_eq!(errors.matches("cannot tell whether").count(), names.len());

        let deep = BTreeSet::from([format!("_Z1f{}i{}", "1AI".repeat(1000), "E".repeat(1000))]);
        assert!(matched_by(t, "f*int*", &deep) == deep);
        // The argument of a template parameter is that parameter.
        let endless = BTreeSet::from(["_Z1fIT_EvT_".to_owned(), "_ZN1AcvT_IS0_EEv".to_owned()]);
        assert!(matched_by(t, "_Z*", &endless) == endless);
    });
}

#[test]
fn a_damaged_name_is_spelled_or_left_alone() {
    x86_64(|t| {
        t.gcc("a.cc -std=c++17 -fPIC -w", CXX17);
        let mut sound = Vec::from_iter(exportable(t));
        t.clang("a.cc -std=c++20 -fPIC -w", CXX20);
        sound.extend(exportable(t));

        let mut random = fastrand::Rng::with_seed(1);
        let mut names = BTreeSet::new();
        while names.len() < 10_000 {
            let mut name = random.choice(&sound).unwrap().clone();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(2..=name.len());
                let end = name.len().min(start + random.usize(..4));
                let donor = random.choice(&sound).unwrap();
                let from = random.usize(..donor.len());
                let to = donor.len().min(from + random.usize(..8));
                name.replace_range(start..end, &donor[from..to]);
            }
            names.insert(name);
        }
        let unspelled = matched_by(t, "_Z*", &names);
        assert!((1_000..9_500).contains(&unspelled.len()), "{} names stay mangled", unspelled.len());

        // One that stays mangled stays whole.
        let sample = BTreeSet::from_iter(unspelled.iter().step_by(10).cloned());
        let patterns = Vec::from_iter(sample.iter().map(|name| format!("\"{name}\""))).join(";");
        assert_eq!(matched_by(t, &patterns, &sample), sample);
    });
}
