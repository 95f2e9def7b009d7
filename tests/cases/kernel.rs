//! A small kernel, linked by a script to run high but load low, boots under QEMU.

use crate::common::*;

const SCRIPT: &str = r#"
    OUTPUT_FORMAT("elf64-x86-64") OUTPUT_ARCH(i386:x86-64) ENTRY(boot)
    HIGH = 0xffffffff80000000;
    PHDRS { low PT_LOAD; text PT_LOAD; data PT_LOAD; note PT_NOTE; }
    SECTIONS {
        . = 1M;
        .note : { KEEP(*(.note.pvh)) } :low :note
        .boot : { *(.boot) } :low
        . = ALIGN(4K) + HIGH;
        .text : AT(ADDR(.text) - HIGH) { *(.text .text.*) *(.rodata .rodata.*) } :text
        . = ALIGN(4K);
        .data : AT(ADDR(.data) - HIGH) {
            steps = .; KEEP(*(SORT(.step.*))) steps_end = .;
            *(.data .data.*)
        } :data
        .bss : AT(ADDR(.bss) - HIGH) { *(.bss .bss.*) . = ALIGN(16); . += 8K; stack_top = .; }
        /DISCARD/ : { *(.eh_frame .note.*) }
    }
    ASSERT(stack_top - HIGH < 2M, "only 2 MiB are mapped")
"#;

/// Starts in 32-bit mode by the PVH protocol, and maps the first 2 MiB both low and high.
const BOOT: &str = r#"
    .section .note.pvh,"a",@note
    .balign 4; .long 4, 8, 18; .asciz "Xen"; .quad boot

    .section .boot,"awx"
    .code32
    .globl boot
    boot:
        mov $level4, %eax; mov %eax, %cr3
        mov $0x20, %eax; mov %eax, %cr4
        mov $0xc0000080, %ecx; rdmsr; or $0x100, %eax; wrmsr
        mov $0x80000001, %eax; mov %eax, %cr0
        lgdt gdt_pointer
        ljmp $8, $long_mode
    .code64
    long_mode:
        mov $stack_top, %rsp
        movabs $kernel, %rax; call *%rax

    gdt: .quad 0, 0x00209a0000000000
    gdt_pointer: .word 15; .long gdt
    .balign 4096
    level4: .quad level3 + 3; .fill 510, 8; .quad level3 + 3
    level3: .quad level2 + 3; .fill 509, 8; .quad level2 + 3, 0
    level2: .quad 0x83; .fill 511, 8
"#;

const KERNEL: &str = r#"
    static void out(short port, char byte) { asm volatile("outb %0, %1" :: "a"(byte), "d"(port)); }
    static void say(const char *text) { while (*text) out(0xe9, *text++); }
    int zeroed; char word[] = "booted ";
    static void second(void) { say((long)&zeroed < 0 && !zeroed ? "high" : "low"); }
    static void first(void) { say(word); }
    __attribute__((section(".step.2"))) void (*step2)(void) = second;
    __attribute__((section(".step.1"))) void (*step1)(void) = first;
    extern void (*steps[])(void), (*steps_end[])(void);
    void kernel(void) {
        for (void (**step)(void) = steps; step < steps_end; step++) (*step)();
        out(0xf4, 21);
    }
"#;

#[test]
fn a_kernel_boots() {
    x86_64(|t| {
        t.write("kernel.ld", SCRIPT);
        t.gcc("boot.s", BOOT);
        t.gcc(
            "kernel.c -O1 -g -ffreestanding -fno-PIC -mcmodel=kernel -mgeneral-regs-only -ffunction-sections",
            KERNEL,
        );
        t.ld("-T kernel.ld boot.o kernel.o --gc-sections --icf=safe -o kernel");
        let machine =
            "-nodefaults -display none -no-reboot -debugcon stdio -device isa-debug-exit,iobase=0xf4";
        let boot =
            Outcome::of(t.command("qemu-system-x86_64").args(machine.split(' ')).args(["-kernel", "kernel"]));
        assert_eq!((boot.messages().as_str(), boot.code), ("booted high", Some(21 * 2 + 1)));
    });
}
