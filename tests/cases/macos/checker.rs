//! The checker itself: it passes the peers' outputs, and notices damage to each part of held's.

use object::{Object, ObjectSection};

use crate::common::{CHECKER, MacOs, Outcome, each_mac};

const PROGRAM: &str = r#"
    thread_local int depth = 1;
    template <class T> T count;
    struct Starter { Starter() { count<int>++; } } starter;
    const char *const words[] = {"one", "two"};
    int (*say)(const char *, ...) = printf;
    void fail() { __asm__(".cfi_escape 0x2e, 0"); throw depth; }
    int main(int n, char **) { try { fail(); } catch (int thrown) { say("%s %d\n", words[n], thrown + count<int>); } }"#;

fn check(t: &MacOs, linker: &[&str], arguments: &str) -> Outcome {
    let arguments = format!("{} main.o -lc++ -lSystem {arguments}", t.platform());
    Outcome::of(t.command(&*CHECKER).args(linker).args(arguments.split_whitespace()))
}

#[test]
fn the_peers_pass() {
    each_mac(|t| {
        t.clang("main.cc -g", PROGRAM);
        let search_path = std::env::var_os("PATH").unwrap();
        let ld64 =
            std::env::split_paths(&search_path).map(|folder| folder.join("ld64")).find(|path| path.exists());
        for linker in
            [&["ld.lld", "-flavor", "darwin"][..], &[ld64.expect("ld64 is not on PATH").to_str().unwrap()]]
        {
            check(t, linker, "-dead_strip -ignore_optimization_hints").succeeds();
            assert_eq!(t.run("a.out"), "two 2\n");
        }
    });
}

#[test]
fn damage_to_any_section_or_table_is_noticed() {
    each_mac(|t| {
        t.clang("main.cc -g", PROGRAM);
        // With a signature, any damage would be noticed for that alone.
        t.ld("main.o -lc++ -no_adhoc_codesign");
        let sound = t.read("a.out");
        let file = object::File::parse(&*sound).unwrap();
        let mut places = Vec::new();
        for section in file.sections() {
            let name = section.name().unwrap();
            match section.file_range() {
                // dyld overwrites these, whatever they hold.
                Some(_) if matches!(name, "__got" | "__data" | "__thread_vars") && t.pick(true, false) => {}
                Some((offset, size)) if name == "__eh_frame" => {
                    places.push((name.to_owned(), offset + size - 8))
                }
                Some((offset, 1..)) => places.push((name.to_owned(), offset)),
                _ => {}
            }
        }
        for line in t.objdump("--private-headers a.out").lines() {
            if let [
                name @ ("rebase_off" | "bind_off" | "weak_bind_off" | "lazy_bind_off" | "export_off"
                | "indirectsymoff"),
                offset,
            ] = Vec::from_iter(line.split_whitespace())[..]
            {
                places.push((name.to_owned(), offset.parse::<u64>().unwrap() + 2));
            }
        }
        assert!(places.len() > 10);
        for (name, offset) in places {
            let mut damaged = sound.clone();
            damaged[offset as usize] ^= 4;
            t.write("damaged", damaged);
            let outcome = check(t, &["--given=damaged", "held", "-flavor", "darwin"], "-no_adhoc_codesign");
            assert_eq!(outcome.code, Some(99), "damage to {name} is not noticed");
        }
    });
}
