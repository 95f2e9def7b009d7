//! Inputs that make several jobs of every parallel pass, so that the thread count has a chance to matter.
//!
//! The longest jobs take 8,192 sections or symbols, 10,000 relocations, 256 KiB of a table or of the
//! output, 1 MiB to compress and 4 MiB to checksum. These inputs have more than twice as much of each.

use fastrand::Rng;
use object::elf;

use super::seeds;
use crate::common::*;

const FILES: usize = 12;
/// In each file. Every function comes with a variable, and each has a section of its own.
const FUNCTIONS: usize = 1000;
/// Only the first few of a file's functions have their addresses taken, so the rest may fold.
const ADDRESSED: usize = 50;
const STRINGS: usize = 9000;

const MAIN: &str = r#"
    struct node { unsigned (*function)(void); const char *text; };
    extern struct node *__start_nodes[], *__stop_nodes[];
    extern unsigned (*__start_callers[])(void), (*__stop_callers[])(void);
    int main() {
        unsigned long sum = 0;
        for (struct node **node = __start_nodes; node < __stop_nodes; node++) {
            sum = sum * 31 + (*node)->function();
            for (const char *text = (*node)->text; *text; text++) sum = sum * 31 + *text;
        }
        for (unsigned (**caller)(void) = __start_callers; caller < __stop_callers; caller++)
            sum = sum * 31 + (*caller)();
        printf("%lu\n", sum);
    }
"#;

/// A function that returns `constant` plus what its callees return.
fn summing(t: &Case, name: &str, constant: u32, callees: &[String]) -> String {
    let mut body = t.pick(
        format!("push %rbx; .cfi_def_cfa_offset 16; mov ${constant},%ebx\n"),
        format!("stp x19,x30,[sp,-16]!; .cfi_def_cfa_offset 16; mov w19,{constant}\n"),
    );
    for callee in callees {
        body += &t.call(callee);
        body += t.pick("add %eax,%ebx\n", "add w19,w19,w0\n");
    }
    body += t.pick("mov %ebx,%eax; pop %rbx", "mov w0,w19; ldp x19,x30,[sp],16");
    function(name, &format!(".cfi_startproc\n{body}\n.fill 8,4,{}", t.pick("0x90909090", "0xd503201f")))
        + ".cfi_endproc\n"
}

fn function_name(file: usize, number: usize) -> String {
    format!("function_{file}_{number}")
}

fn assembly(t: &Case, file: usize, random: &mut Rng) -> String {
    let mut text = String::new();
    let mut called = Vec::new();
    for number in 0..FUNCTIONS {
        // A callee has a lower number, so there is no cycle.
        let mut callees = Vec::new();
        if number > 0 && random.bool() {
            callees.push(function_name(random.usize(..FILES), random.usize(..number)));
        }
        let name = function_name(file, number);
        text += &summing(t, &name, random.u32(..2000), &callees);

        let node = format!("node_{file}_{number}");
        let addressed = function_name(random.usize(..FILES), random.usize(..ADDRESSED));
        let string = format!("a string that several files hold, number {}", random.usize(..STRINGS));
        text += &format!(
            ".section .rodata.str1.1,\"aMS\",@progbits,1\n1: .string \"{string}\"
             .section .data.{node},\"aw\"\n.balign 8\n.globl {node}\n{node}: .quad {addressed}, 1b
             .section .debug_str,\"MS\",@progbits,1\n2: .string \"{}\"
             .section .debug_str_offsets\n.long 2b\n",
            format!("{name} {string}").repeat(4)
        );
        if random.u8(..8) > 0 {
            text += &format!(".section nodes,\"aw\"\n.balign 8\n.quad {node}\n");
            called.push(name);
        }
    }
    text += &summing(t, &format!("caller_{file}"), 0, &called);
    text + &format!(".section callers,\"aw\"\n.balign 8\n.quad caller_{file}\n")
}

/// Writes the objects and the order files, and gives the objects' names.
fn inputs(t: &Case, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    t.gcc("main.c -g -fPIC", MAIN);
    let mut objects = "main.o".to_owned();
    for file in 0..FILES {
        t.gcc(&format!("part{file}.s -g"), &assembly(t, file, &mut random));
        objects += &format!(" part{file}.o");
    }
    t.gcc("filler.s", ".section .debug_loc\n.fill 0x120000,8,0x1234567");
    let mut any = || function_name(random.usize(..FILES), random.usize(..FUNCTIONS));
    t.write("order", (0..3000).map(|_| any() + "\n").collect::<String>());
    t.write("calls", (1..3000).map(|count| format!("{} {} {count}\n", any(), any())).collect::<String>());
    objects
}

fn collects_folds_and_orders(t: &Case, objects: &str, expected: &str) {
    let passes = "--gc-sections,--icf=safe,--print-gc-sections,--print-icf-sections";
    let order = "--call-graph-ordering-file=calls,--no-warn-symbol-ordering";
    let program = t.cc(&format!("{objects} -Wl,{passes},{order},-z,pack-relative-relocs,--build-id,-S,-M"));
    assert_eq!(program.run(), expected);
    assert!(program.messages.matches("removing unused section").count() > 1024);
    assert!(program.messages.matches("removing identical section").count() > 1024);
    assert!(program.has_section(".relr.dyn"));
}

fn exports_and_compresses(t: &Case, objects: &str, expected: &str) {
    let order = "--symbol-ordering-file=order,--no-warn-symbol-ordering";
    let debug = format!("--gdb-index,--compress-debug-sections={}", t.pick("zlib", "zstd"));
    let library = t.cc(&format!("{objects} -shared -Wl,{order},{debug},--hash-style=both -o liblarge.so"));
    assert!(library.section(".dynsym").size > 2 * (256 << 10));
    assert!(library.section(".rela.dyn").size > 2 * 10_000 * 24);
    assert_ne!(library.section(".debug_str").flags & u64::from(elf::SHF_COMPRESSED), 0);
    assert_eq!(t.cc("liblarge.so").run(), expected);
}

/// On AArch64, the calls to and from the script's section need thunks.
fn links_partially_then_by_a_script(t: &Case, objects: &str, expected: &str) {
    let partial = t.ld(&format!("-r {objects} -o all.o"));
    assert!(partial.section_names().len() > 2 * 8192);
    t.write("far", "SECTIONS { .far 0x20000000 : { *(.text.function_1*) } } INSERT AFTER .bss");
    let program = t.cc("all.o filler.o -no-pie -Wl,-T,far,--separate-debug-file=a.dbg,--build-id=sha1");
    assert_eq!(program.run(), expected);
    assert!(program.section(".far").size > 0);
    // The debug file's checksum is in the program, so it has been compared too.
    assert!(t.read("a.dbg").len() > 2 * (4 << 20));
}

#[test]
fn large_links_are_the_same_on_any_thread_count() {
    each_target(|t| {
        for seed in seeds(1) {
            println!("seed {seed} for {}", t.target.name());
            let objects = inputs(t, seed);
            let expected = t.lld().cc(&objects).run();
            collects_folds_and_orders(t, &objects, &expected);
            exports_and_compresses(t, &objects, &expected);
            links_partially_then_by_a_script(t, &objects, &expected);
        }
    });
}
