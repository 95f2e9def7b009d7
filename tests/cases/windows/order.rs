//! Where the order of inputs or of sections is part of a program's meaning.

use crate::common::{Text, Windows, windows};

fn by_address(t: &Windows, names: &str) -> String {
    let mut names = Vec::from_iter(names.split(' '));
    names.sort_by_key(|name| t.address(name).unwrap());
    names.join(" ")
}

#[test]
fn a_librarys_constructors_run_before_those_of_its_users() {
    windows(|t| {
        for (name, uses) in [("main", "top() + base()"), ("top", "inner()"), ("inner", "0"), ("base", "0")] {
            let constructor =
                format!(r#"__attribute__((constructor)) static void init() {{ printf("{name} "); }}"#);
            let function = format!("int top(), inner(), base(); int {name}() {{ return {uses}; }}");
            t.compile("gcc", &format!("{name}.c"), &format!("{constructor} {function}"));
        }
        t.sh("llvm-ar-19 rc libtop.a inner.o top.o; llvm-ar-19 rc libbase.a base.o");
        for libraries in ["-ltop -lbase", "-lbase -ltop -lbase"] {
            t.sh(&format!("x86_64-w64-mingw32-gcc-posix main.o -L. {libraries} -o gnu.exe"));
            t.cxx(&format!("main.o -L. {libraries}"));
            assert_eq!(t.run("a.exe"), t.run("gnu.exe"), "{libraries}");
        }
    });
}

#[test]
fn an_archive_is_searched_before_a_later_weak_definition_counts() {
    windows(|t| {
        t.compile("clang", "main.c", "int hook(); int start() { return hook(); }");
        t.compile("clang", "strong.c", "int hook() { return 0; }");
        t.compile("clang", "weak.c", "__attribute__((weak)) int hook() { return 1; }");
        t.sh("llvm-ar-19 rc strong.lib strong.o");
        t.gnu("main.o strong.lib weak.o -e start");
        t.run("a.exe");
        t.link("main.o strong.lib weak.o /entry:start /subsystem:console");
        t.run("a.exe");
    });
}

#[test]
fn chosen_suffixes_keep_their_order_under_gc_and_folding() {
    windows(|t| {
        let placed = |section: &str, name: &str| {
            format!(r#"extern "C" __attribute__((section("{section}"))) INLINE int {name}() {{ return 0; }}"#)
        };
        let source = [
            placed(".text$span_z", "last"),
            placed(".text$span_a", "first"),
            placed(".text$span_m", "middle"),
            "int (*volatile all[])() = {last, middle, first}; extern \"C\" int start() { return all[0](); }"
                .into(),
        ];
        for (compiler, inline) in [("gcc", ""), ("clang", "inline"), ("cl", "inline")] {
            t.compile(compiler, &format!("main.cc -DINLINE={inline}"), &source.join("\n"));
            if compiler == "cl" {
                t.link("main.o /entry:start /subsystem:console /lldmap:map");
            } else {
                t.gnu("main.o -e start --gc-sections --icf=all --Map=map");
            }
            assert_eq!(by_address(t, "last middle first"), "first middle last", "{compiler}");
        }
    });
}

#[test]
fn gc_keeps_the_initialiser_of_a_variable_that_nothing_reads() {
    windows(|t| {
        let source = r#"inline int registered = printf("registered"); int main() {}"#;
        t.compile("clang", "main.cc -std=c++17 -ffunction-sections -fno-threadsafe-statics", source);
        t.cxx("main.o -Wl,--gc-sections");
        assert_eq!(t.run("a.exe"), "registered");
    });
}

#[test]
fn safe_folding_spares_code_whose_address_may_be_known() {
    windows(|t| {
        let twins = |body: &str| {
            let function = |name| format!("__attribute__((noinline, noipa)) void *{name}() {{ {body} }}");
            format!("{} {} int start() {{ return one() == two(); }}", function("one"), function("two"))
        };
        let folds = |compiler, source: &str| {
            t.compile(compiler, "main.c -O1 -ffunction-sections", source);
            t.gnu("main.o -e start --icf=safe --Map=map");
            t.address("one") == t.address("two")
        };
        let plain = twins(r#"asm volatile("nop"); return 0;"#);
        assert!(folds("gcc", &plain) && folds("clang", &plain));
        assert!(!folds("gcc", &twins(r#"asm("nop"); here: asm("nop"); return &&here;"#)));
        // Clang's table knows nothing of assembly.
        assert!(!folds("clang", &format!(r#"{plain} asm(".data; .quad one, two");"#)));
    });
}

#[test]
fn a_flag_or_a_directive_wins_as_in_lld() {
    windows(|t| {
        let main = r#"
            #pragma comment(linker, "/entry:from_directive /stack:65536 /nodefaultlib:OLD")
            #pragma comment(lib, "new")
            int which();
            int from_flag() { return which(); }
            int from_directive() { return 1; }"#;
        t.compile("cl", "main.c", main);
        for (name, value) in [("old", 1), ("new", 0)] {
            t.compile("cl", &format!("{name}.c"), &format!("int which() {{ return {value}; }}"));
            t.sh(&format!("llvm-lib-19 /out:{name}.lib {name}.o"));
        }
        t.link("main.o ./main.o /defaultlib:old /entry:from_flag /stack:131072 /subsystem:console");
        t.run("a.exe");
        t.readobj("--file-headers a.exe").says("SizeOfStackReserve: 65536");
    });
}

#[test]
fn long_chains_of_names_reach_their_ends() {
    windows(|t| {
        const LINKS: usize = 20_000;
        t.compile(
            "cl",
            "main.s",
            ".globl start\nstart: jmp name0\n.section .s0,\"xr\"\n.globl end\nend: xor %eax, %eax\nret",
        );
        let mut flags = format!("/alternatename:name{LINKS}=end /merge:.s{LINKS}=.text\n");
        for link in (0..LINKS).rev() {
            let next = link + 1;
            flags += &format!(
                "/alternatename:name{link}=name{next} /merge:.s{link}=.s{next} /nodefaultlib:l{link} /defaultlib:l{link}\n"
            );
        }
        t.write("flags", flags);
        // lld takes minutes for these, so the checker is not asked.
        t.sh("$HELD -flavor link main.o @flags /entry:start /subsystem:console /out:a.exe");
        t.run("a.exe");
        assert_eq!(t.fields("--sections a.exe", "Name"), ".text");
    });
}
