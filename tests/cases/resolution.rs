//! What a name means when archives, libraries, versions and flags all have a say. `tests/random` searches more widely.

use object::elf::DT_NEEDED;

use crate::common::*;

#[test]
fn only_a_linked_hidden_reference_passes_over_a_library() {
    x86_64(|t| {
        t.gcc("shared.c -fPIC", "int origin(void) { return 1; }");
        t.cc("-shared shared.o -o libshared.so");
        t.gcc("own.c", "int origin(void) { return 2; }");
        t.gcc(
            "inner.c",
            r#"__attribute__((visibility("hidden"))) int origin(void); int inner(void) { return origin(); }"#,
        );
        t.tool("ar rcs own.a inner.o own.o");
        t.gcc("main.c", r#"int origin(void); int main() { printf("%d", origin()); }"#);
        assert_eq!(t.cc("main.o libshared.so own.a").run(), "1");
        assert_eq!(t.cc("main.o inner.o libshared.so own.a").run(), "2");
    });
}

#[test]
fn a_demand_is_no_import() {
    x86_64(|t| {
        t.gcc("other.c -fPIC", "void elsewhere(void) {}");
        t.cc("-shared other.o -o libother.so");
        t.gcc("a.c -fPIC", "void own(void) {}");
        t.write("more.ld", "EXTERN(listed) depth = DEFINED(asked) ? asked : 3;");
        let library = t.ld("-shared a.o -u absent -u elsewhere more.ld --as-needed libother.so");
        assert_eq!((library.imports(), library.dynamic_strings(DT_NEEDED)), (vec![], vec![]));
        t.ld("-r a.o -u absent -o joined.o").readelf("-s").says("UND absent");
    });
}

#[test]
fn only_the_libraries_that_are_loaded_must_be_complete() {
    x86_64(|t| {
        t.gcc("needy.c -fPIC", "void lacking(void); void offered(void) { lacking(); }");
        t.ld("-shared needy.o -o libneedy.so");
        t.start(&[]);
        t.gnu_ld().ld("start.o --as-needed libneedy.so");
        t.ld("start.o --as-needed libneedy.so");
        t.ld_fails("start.o libneedy.so").says("undefined symbol: lacking");

        t.gcc("giver.c -fPIC", "void lacking(void) {}");
        let give = |version: &str| {
            t.write("versions", format!("{version} {{ lacking; }};"));
            t.ld("-shared giver.o --version-script=versions -soname libgiver.so -o libgiver.so");
        };
        give("NEW");
        t.ld("-shared needy.o libgiver.so -o libneedy.so");
        give("OLD");
        t.ld_fails("start.o libneedy.so libgiver.so").says("undefined symbol: lacking@NEW");
    });
}

#[test]
fn a_name_is_thread_local_everywhere_or_nowhere() {
    each_target(|t| {
        t.gcc("own.c -fPIC", "__thread int level = 1; __thread int error;");
        t.cc("-shared own.o -o libown.so");
        for plain in ["int level;", "extern int level;", "__attribute__((weak)) int level = 2;"] {
            t.gcc("main.c -fcommon", &format!("{plain} int main() {{ return level; }}"));
            t.cc_fails("main.o own.o").says("level is thread-local in one file").says("own.o").says("main.o");
        }
        // The C library has a function of the name `error`.
        t.gcc("main.c", "extern __thread int error; int main() { return error; }");
        t.cc("main.o own.o").run();

        t.gcc("a.s", r#".section mixed,"awT",@progbits; .long 1"#);
        t.gcc("b.s", r#".section mixed,"aw",@progbits; .long 2"#);
        t.ld_fails("-e 0 a.o b.o").says("thread-local a.o:(mixed) and the plain b.o:(mixed)");
    });
}

#[test]
fn a_copy_has_a_size_and_takes_every_alias_along() {
    x86_64(|t| {
        t.gcc(
            "data.s",
            ".data; .globl count, label, bare; .type count, @object; .size count, 4
             count: label: .long 5
             bare: .long 6",
        );
        t.gcc("peek.c -fPIC", "extern int label; int peek(void) { return label; }");
        t.cc("-shared data.o peek.o -o libdata.so");
        t.gcc("main.c", r#"extern int count; int peek(void); int main() { count++; printf("%d", peek()); }"#);
        assert_eq!(t.cc("main.o libdata.so").run(), "6");
        t.gcc("main.c", "extern int bare; int main() { return bare; }");
        t.cc_fails("main.o libdata.so").says("libdata.so: bare has no size");
    });
}

#[test]
fn an_old_version_gives_up_its_plain_name() {
    x86_64(|t| {
        t.write("versions", "OLD { global: get; from_old; local: *; }; NEW { global: get; } OLD;");
        t.gcc("old.c -fPIC", r#"int get(void) { return 1; } asm(".symver get, get@OLD"); int from_old(void) { return get(); }"#);
        t.gcc("new.c -fPIC", r#"int newer(void) { return 2; } asm(".symver newer, get@@NEW");"#);
        t.gcc(
            "main.c",
            r#"int get(void), from_old(void); int main() { printf("%d%d", get(), from_old()); }"#,
        );
        // The peers, and so the checker, take the two only in one order.
        t.sh("$HELD -shared new.o old.o --version-script=versions -o libget.so");
        assert_eq!(t.cc("main.o libget.so").run(), "21");
        t.cc("-shared old.o new.o -Wl,--version-script=versions -o libget.so");
        assert_eq!(t.cc("main.o libget.so").run(), "21");

        t.write("own", "OLD {};");
        t.gcc("own.c", r#"int own(void) { return 7; } asm(".symver own, get@OLD");"#);
        assert_eq!(t.cc("main.o own.o libget.so -Wl,--version-script=own").run(), "27");
    });
}

#[test]
fn an_assignment_reads_wrapped_names_as_code_does() {
    x86_64(|t| {
        t.gcc("real.c", "int get(void) { return 4; }");
        t.gcc("main.c", r#"int get(void); int main() { printf("%d", get()); }"#);
        assert_eq!(t.cc("main.o real.o -Wl,--wrap=get,--defsym=__wrap_get=__real_get").run(), "4");
    });
}

#[test]
fn the_end_lies_past_large_data() {
    x86_64(|t| {
        t.gcc(
            "main.c -mcmodel=medium",
            "extern char _end[]; char big[1 << 20], *volatile end_of_all = _end; int main() {}",
        );
        let program = t.cc("main.o");
        assert!(program.address("_end") >= program.address("big") + (1 << 20));
    });
}

#[test]
fn a_name_too_long_to_spell_is_matched_by_its_start_or_refused() {
    x86_64(|t| {
        t.gcc(
            "a.cc -fPIC",
            "template <class, class> struct two {};
             template <int depth> struct tree { using half = typename tree<depth - 1>::type; using type = two<half, half>; };
             template <> struct tree<0> { using type = char; };
             namespace api { void take(tree<18>::type) {} }",
        );
        let script = |pattern: &str| {
            t.write("exports", format!(r#"{{ global: extern "C++" {{ {pattern}; }}; local: *; }};"#))
        };
        let link = "-shared a.o --version-script=exports";
        script("api::*");
        assert_eq!(t.ld(link).exports().len(), 1);
        script("other::*");
        assert!(t.ld(link).exports().is_empty());
        script("*char*x");
        t.ld_fails(link).says("a.o: cannot tell whether").says("_ZN3api4take");
    });
}

#[test]
fn a_listed_name_of_a_symbolic_library_can_be_preempted() {
    x86_64(|t| {
        t.gcc(
            "lib.c -fPIC",
            "int a(void) { return 1; } int b(void) { return 1; } int both(void) { return 10 * a() + b(); }",
        );
        t.cc("-shared lib.o -Wl,-Bsymbolic,--export-dynamic-symbol=a -o libboth.so");
        t.gcc("main.c", r#"int a(void) { return 2; } int b(void) { return 2; } int both(void); int main() { printf("%d", both()); }"#);
        assert_eq!(t.cc("main.o libboth.so").run(), "21");
    });
}

#[test]
fn a_library_sees_the_end_of_the_program() {
    x86_64(|t| {
        t.gcc("lib.c -fPIC", "extern char _end[]; char *end_of_program(void) { return _end; }");
        t.cc("-shared lib.o -o libend.so");
        t.gcc("main.c", "char *end_of_program(void); int main() { return !end_of_program(); }");
        assert!(t.cc("main.o libend.so").exports().contains(&"_end".to_owned()));
    });
}

#[test]
fn an_assignment_replaces_a_definition_also_for_earlier_lines() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("a.s", ".globl replaced, raised; replaced = 1; raised = 1");
        t.write("more.ld", "early = replaced; replaced = 4; raised = raised + 1;");
        let program = t.ld("start.o a.o more.ld");
        assert_eq!(["early", "raised"].map(|name| program.address(name)), [4, 2]);
    });
}

#[test]
fn a_provide_that_takes_effect_extracts_what_it_reads() {
    x86_64(|t| {
        t.start(&["handler"]);
        t.gcc("usual.s", &function("usual", ""));
        t.gcc("spare.s", &function("spare", ""));
        t.tool("ar rcs lib.a usual.o spare.o");
        t.write("more.ld", "PROVIDE(handler = usual); PROVIDE(idle = spare);");
        let program = t.ld("start.o more.ld lib.a");
        assert!(program.same_address("handler", "usual") && !program.defines("spare"));
    });
}

#[test]
fn an_empty_name_is_none() {
    x86_64(|t| {
        t.gcc("lib.c -fPIC", r#"int get(void) { return 0; } asm(".symver get, get@");"#);
        // The checker asks for a map of its own.
        t.sh("$HELD -shared lib.o -soname= -Map= -o libget.so");
        assert_eq!(t.open("libget.so").exports(), ["get"]);
        t.gcc("main.c", "int get(void); int main() { return get(); }");
        assert_eq!(t.cc("main.o -L. -lget").dynamic_strings(DT_NEEDED)[0], "libget.so");
    });
}
