//! The checker rejects wrong outputs. Most are those of held 0.1.0, made again by damaging a right one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use object::elf;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};

use crate::common::*;

const REJECTED: i32 = 99;

/// A right output, to be damaged.
struct Damaged<'a> {
    t: &'a Case,
    arguments: &'a str,
    right: Binary,
    bytes: Vec<u8>,
}

impl<'a> Damaged<'a> {
    #[track_caller]
    fn link(t: &'a Case, arguments: &'a str) -> Self {
        let right = t.ld(arguments);
        Self { t, arguments, bytes: right.bytes.clone(), right }
    }

    fn offset(&self, section: &str) -> usize {
        self.right.elf().section_by_name(section).unwrap().file_range().unwrap().0 as usize
    }

    fn write(&mut self, section: &str, offset: usize, bytes: &[u8]) {
        let start = self.offset(section) + offset;
        self.bytes[start..start + bytes.len()].copy_from_slice(bytes);
    }

    fn header(&mut self, section: &str) -> &mut elf::SectionHeader64<LE> {
        let elf = self.right.elf();
        let index = elf.section_by_name(section).unwrap().index().0;
        let start = elf.elf_header().e_shoff.get(LE) as usize + 64 * index;
        object::pod::from_bytes_mut(&mut self.bytes[start..]).unwrap().0
    }

    /// Removes the last entry with this tag from `.dynamic`.
    fn remove_tag(&mut self, tag: i64) {
        let mut entries = self.right.section(".dynamic").bytes;
        let index = entries.chunks(16).rposition(|entry| entry[..8] == tag.to_le_bytes()).unwrap();
        entries.drain(16 * index..16 * (index + 1));
        self.write(".dynamic", 0, &entries);
    }

    #[track_caller]
    fn complaints(&self) -> String {
        self.t.write("wrong", &self.bytes);
        rejected(self.t, &format!("--given=wrong {HELD} {}", self.arguments))
    }
}

#[track_caller]
fn rejected(t: &Case, arguments: &str) -> String {
    let outcome = Outcome::of(t.command(&*CHECKER).args(arguments.split(' ')));
    assert_eq!(outcome.code, Some(REJECTED), "{}", outcome.stderr);
    outcome.stderr
}

/// The complaints about a linker that is this shell script, for faults that show in the map too.
#[track_caller]
fn complaints_about(t: &Case, script: &str, arguments: &str) -> String {
    t.write("script", format!("#!/bin/sh\nheld={HELD}\n{script}\n"));
    t.sh("install script faulty");
    rejected(t, &format!("./faulty {arguments} -o {}", t.path("wrong").display()))
}

#[test]
fn a_partial_link_that_drops_bss() {
    each_target(|t| {
        t.gcc("a.s", ".bss; .zero 4");
        t.sh("mkdir without");
        t.tool("objcopy --remove-section=.bss a.o without/a.o");
        t.ld("-r a.o");
        complaints_about(t, r#"cd without && $held "$@""#, "-r a.o")
            .says("a.o:(.bss) is lost, for no reason");
    });
}

#[test]
fn a_movrs_that_became_a_lea() {
    x86_64(|t| {
        t.gcc("a.s", ".globl _start; _start: .byte 0x0f, 0x38, 0x8b, 5; .reloc ., R_X86_64_GOTPCREL, v - 4; .long 0; .data; v: .quad 0");
        // Older assemblers cannot name R_X86_64_CODE_4_GOTPCRELX.
        let object = t.open("a.o");
        let table = object.elf().section_by_name(".rela.text").unwrap().file_range().unwrap().0;
        let mut bytes = object.bytes.clone();
        bytes[table as usize + 8] = 43;
        t.write("a.o", bytes);
        let mut output = Damaged::link(t, "a.o");
        let distance = output.right.address("v") - (output.right.address("_start") + 8);
        output.write(".text", 2, &[0x8d]);
        output.write(".text", 4, &(distance as u32).to_le_bytes());
        output.complaints().says("an instruction that cannot be relaxed has been changed");
    });
}

#[test]
fn a_table_without_an_entry_size() {
    each_target(|t| {
        t.start(&["elsewhere"]);
        let mut output = Damaged::link(t, "-shared start.o");
        output.header(".rela.plt").sh_entsize.set(LE, 0);
        output.complaints().says(".rela.plt has sh_entsize 0, not 24").says("strip says");
    });
}

#[test]
fn a_misaligned_eh_frame() {
    x86_64(|t| {
        t.gcc("a.s", ".globl _start; _start: .cfi_startproc; ret; .cfi_endproc; .section .rodata; .byte 1");
        t.write("x.ld", "SECTIONS { . = 0x400000; .text : { *(.text) } .rodata : { *(.rodata) } .eh_frame : ALIGN(4) { *(.eh_frame) } }");
        let mut output = Damaged::link(t, "a.o -T x.ld");
        let frame = output.right.section(".eh_frame");
        let offset = output.offset(".rodata") as u64 + 1;
        output.write(".rodata", 1, &frame.bytes);
        let header = output.header(".eh_frame");
        header.sh_addr.set(LE, 0x400002);
        header.sh_offset.set(LE, offset);
        header.sh_addralign.set(LE, 1);
        output.complaints().says(".eh_frame does not lie at a multiple of 4");
    });
}

#[test]
fn a_relaxed_pair_that_a_branch_splits() {
    aarch64(|t| {
        let pair = "adrp x3, :got:cell; 1: ldr x3, [x3, :got_lo12:cell]; ret; adrp x3, :got:cell; b 1b";
        t.gcc("a.s", &format!(".globl _start, cell; _start: {pair}; .data; .space 0x3000; cell: .quad 41"));
        let mut output = Damaged::link(t, "a.o --no-relax");
        let cell = output.right.address("cell") as u32;
        let pages = (cell >> 12) - (output.right.address("_start") as u32 >> 12);
        let adrp = 0x9000_0003 | (pages & 3) << 29 | (pages >> 2) << 5;
        let add = 0x9100_0063 | (cell & 0xfff) << 10;
        output.write(".text", 0, &[adrp.to_le_bytes(), add.to_le_bytes()].concat());
        output.complaints().says("a branch lands between the two relaxed instructions");
    });
}

#[test]
fn a_movk_that_became_a_movz() {
    aarch64(|t| {
        t.gcc("a.s", ".globl _start; _start: .reloc ., R_AARCH64_MOVW_PREL_G3, cell; movk x0, 0, lsl 48; .data; cell: .quad 0");
        let mut output = Damaged::link(t, "a.o");
        output.write(".text", 0, &0xd2e0_0000_u32.to_le_bytes());
        output.complaints().says("the instruction is 0xd2e00000, not 0xf2e00000");
    });
}

#[test]
fn the_size_of_an_import_that_is_fixed_at_zero() {
    x86_64(|t| {
        t.gcc("a.s", ".data; .quad elsewhere@SIZE");
        let mut output = Damaged::link(t, "-shared a.o");
        output.write(".rela.dyn", 0, &[0; 24]);
        output.complaints().says("only the loader knows the size");
    });
}

#[test]
fn a_common_symbol_that_is_smaller_than_a_librarys() {
    each_target(|t| {
        t.gcc("lib.c -fPIC", "int table[64] = {1};");
        t.gcc("a.c -fcommon", "int table[1];");
        t.start(&[]);
        t.ld("-shared lib.o -o lib.so");
        let mut output = Damaged::link(t, "start.o a.o lib.so");
        let index = output.right.elf().symbol_by_name("table").unwrap().index().0;
        output.write(".symtab", 24 * index + 16, &4_u64.to_le_bytes());
        output.complaints().says("the common symbol table has 4 bytes, where 256 are used");
    });
}

#[test]
fn a_version_that_is_defined_twice() {
    each_target(|t| {
        t.gcc("a.s", &(function("old", ".symver old, f@V1") + &function("new", ".symver new, f@@V2")));
        t.write("versions", "V1 {}; V2 {};");
        let mut output = Damaged::link(t, "-shared a.o --version-script=versions");
        let versions = output.right.section(".gnu.version").bytes;
        let hidden_v1 = versions.chunks(2).position(|entry| entry == [2, 0x80]).unwrap();
        output.write(".gnu.version", 2 * hidden_v1, &[3, 0x80]);
        output.complaints().says("f is in .dynsym twice with one version");
    });
}

#[test]
fn a_reference_that_lost_its_version() {
    each_target(|t| {
        t.gcc("a.s", &(t.call("f") + ".symver f, f@V1"));
        t.gcc("without/a.s", &t.call("f"));
        complaints_about(t, r#"cd without && $held "$@""#, "-shared a.o")
            .says("the reference to f@V1 has lost its version");
    });
}

#[test]
fn a_library_that_only_another_library_uses_is_dropped() {
    each_target(|t| {
        t.gcc("g.s", &function("g", ""));
        t.gcc("f.s", &function("f", &t.call("g")));
        t.start(&["f"]);
        t.ld("-shared g.o -o libg.so");
        t.ld("-shared f.o -o libf.so");
        let mut output = Damaged::link(t, "start.o --as-needed libf.so libg.so");
        output.remove_tag(elf::DT_NEEDED);
        output.complaints().says("libf.so uses g, but libg.so is not needed");
    });
}

#[test]
fn a_unique_symbol_that_is_bound_locally() {
    x86_64(|t| {
        t.gcc("a.s", ".data; .globl n; .type n, @gnu_unique_object; n: .quad n");
        let mut output = Damaged::link(t, "-shared -Bsymbolic a.o");
        let relative = [elf::R_X86_64_RELATIVE.into(), output.right.address("n")];
        output.write(".rela.dyn", 8, &relative.map(u64::to_le_bytes).concat());
        output.complaints().says("against preemptible n+0: it gives Relative");
    });
}

#[test]
fn safe_folding_of_functions_that_take_their_own_address() {
    each_target(|t| {
        let own_address = t.pick("0: lea 0b(%rip), %rax", "0: adr x0, 0b");
        t.gcc("a.s", &(function("f", own_address) + &function("g", own_address)));
        t.start(&["f", "g"]);
        t.ld("start.o a.o --icf=safe");
        complaints_about(t, r#"$held "$@" --icf=all"#, "start.o a.o --icf=safe")
            .says("were folded, though both addresses are taken");
    });
}

#[test]
fn a_shadow_stack_that_no_input_claims() {
    x86_64(|t| {
        t.start(&[]);
        complaints_about(t, r#"$held "$@" -z shstk"#, "start.o").says("the output claims the features 0x2");
    });
}

#[test]
fn a_variant_calling_convention_without_its_tag() {
    aarch64(|t| {
        const DT_AARCH64_VARIANT_PCS: i64 = 0x7000_0005;
        t.gcc("a.s", ".variant_pcs f; b f");
        let mut output = Damaged::link(t, "-shared a.o");
        output.remove_tag(DT_AARCH64_VARIANT_PCS);
        output.complaints().says("DT_AARCH64_VARIANT_PCS is missing");
    });
}

#[test]
fn an_export_that_the_peers_have() {
    each_target(|t| {
        t.gcc("a.s", &function("f", ""));
        t.write("hide", "{ local: f; };");
        complaints_about(t, r#"$held "$@" --version-script=hide"#, "-shared a.o")
            .says("peer: Export f is absent");
    });
}

#[test]
fn any_changed_byte_of_code_or_of_a_table() {
    each_target(|t| {
        let source = r#"extern __thread int far; static __thread int near; extern int data; int *pointer = &data;
                        int f() { return puts("text") + far + near++ + data; }"#;
        t.gcc("a.c -O1 -fPIC", source);
        let mut output = Damaged::link(t, "-shared a.o --eh-frame-hdr");
        for section in [".text", ".rodata", ".rela.dyn", ".rela.plt", ".eh_frame", ".eh_frame_hdr"] {
            let right = output.right.section(section).bytes;
            let mut random = fastrand::Rng::with_seed(1);
            for at in std::iter::repeat_with(|| random.usize(..right.len())).take(3) {
                output.write(section, at, &[right[at] ^ 0x10]);
                output.complaints();
                output.write(section, 0, &right);
            }
        }
    });
}

#[test]
fn a_link_under_the_checker_is_the_link_that_was_asked_for() {
    x86_64(|t| {
        t.start(&[]);
        let link =
            "../start.o -t -M -e absent --manifest=m.toml --dependency-file=d --why-extract=why >out 2>err";
        t.sh(&format!(
            "mkdir bare checked; (cd bare; $HELD {link}); (cd checked; $LD {link}); diff -r bare checked"
        ));
        t.sh("$LD absent.o || test $? = 1");
    });
}

#[test]
fn a_script_cannot_lose_a_complaint() {
    x86_64(|t| {
        t.start(&[]);
        t.write("faulty", format!("#!/bin/sh\n{HELD} \"$@\" -z shstk"));
        t.sh("rm .linkers/held/bare/ld; install faulty .linkers/held/bare/ld");
        let link = AssertUnwindSafe(|| t.sh("$LD start.o &>/dev/null || true"));
        assert!(catch_unwind(link).is_err());
        t.text(".linkers/complaints").says("the output claims the features");
        std::fs::remove_file(t.path(".linkers/complaints")).unwrap();
    });
}
