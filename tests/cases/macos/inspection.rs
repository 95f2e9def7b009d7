//! Hermetic links, manifests, listings and the subcommands.

use crate::common::{Text, each_mac, macos};

const MAIN: &str = r#"int part(void), twin(void); const char *names[] = {"one", "two"}; int (*call)(void) = twin;
    int main() { printf("%s %d\n", names[part()], call()); }"#;
const PART: &str = "int part(void) { return 1; } int twin(void) { return 1; } int dead(void) { return 3; }";

#[test]
fn a_hermetic_link_reads_only_its_roots_and_its_manifest_replays() {
    macos(|t| {
        t.clang("main.c -g", MAIN);
        t.clang("part.c -g", PART);
        t.ld("-dylib main.o part.o --hermetic --manifest=m.toml --repro=repro.tar --dependency-file=deps -o libfirst.dylib");
        t.held("verify m.toml").succeeds();
        t.text("deps").says("libSystem.tbd");
        t.sh("tar xf repro.tar; HELD=$HELD repro/link.sh -o $PWD/again; cmp again libfirst.dylib");
        t.held("attest m.toml").succeeds().says("libfirst.dylib");
        t.sh("mkdir inner; cd inner; ! $MAC --hermetic ../main.o 2>&1").says("../main.o");
        t.sh("! $MAC --hermetic -dylib part.o -o $PWD/a.dylib 2>&1")
            .says("--hermetic refuses the install name");
        t.clang("part.c", PART);
        assert_eq!(t.held("verify m.toml").code, Some(1));
    });
}

#[test]
fn listings_and_subcommands_tell_what_became_of_a_symbol() {
    macos(|t| {
        t.clang("main.c", MAIN);
        t.clang("part.c", PART);
        t.sh("llvm-ar-19 rcs libpart.a part.o");
        let listed = t.ld("main.o libpart.a -dead_strip --icf=all -map map -why_load -why_live _part --manifest=m.toml --log-json=log");
        listed.says("_part forced load of libpart.a(part.o)").says("_main");
        t.text("map").says("[  2] libpart.a(part.o)").says("literal string: one").says("<<dead>>");
        t.text("log").says("_dead");
        t.held("explain m.toml twin").succeeds().says("folded").says("_call");
        t.held("report m.toml").succeeds().says("libpart.a").says("unwind tables");
        t.sh("$MAC main.o part.o --time-trace=trace; cat trace").says("\"atoms\"");
    });
}

#[test]
fn diff_names_the_cause_and_not_what_has_moved() {
    each_mac(|t| {
        t.clang("main.c -g", MAIN);
        t.clang("part.c -g", PART);
        t.ld("part.o main.o -o first");
        t.sh("mkdir elsewhere; cp part.o elsewhere");
        t.ld("elsewhere/part.o main.o -o moved");
        t.held("diff first moved").stdout.says("elsewhere/part.o").says("-oso_prefix");
        t.clang("part.c -g", &PART.replacen("return 1;", "volatile int n = 1; return n + 7 * n - 7;", 1));
        t.ld("part.o main.o -o second");
        t.held("diff first second").stdout.says("_part grew").omits("_main").omits("_call").omits("_names");
        t.sh("for name in one two; do ld.lld -flavor darwin ${MAC#*darwin} -adhoc_codesign part.o main.o -o $name; done");
        t.held("diff one two").stdout.says("the identifier in the signature is one in A and two in B");
    });
}
