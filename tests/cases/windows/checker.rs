//! The checker rejects wrong images. Each is a right one that has been damaged, or that of a linker that lies.

use object::pe::*;
use object::read::pe::PeFile64;

use crate::common::{CHECKER, HELD, Outcome, Text, Windows, windows};

const REJECTED: i32 = 99;
const PROGRAM: &str = "-flavor link /entry:start /subsystem:console a.o";
const DLL: &str = "-flavor link /dll /noentry a.o";
const MINGW: &str = "-m i386pep -e start a.o";

/// A right image, to be damaged.
struct Damaged<'a> {
    t: &'a Windows,
    arguments: String,
    right: Vec<u8>,
    bytes: Vec<u8>,
}

impl<'a> Damaged<'a> {
    /// Assembles `a.o`, and links. The checker must pass the result.
    #[track_caller]
    fn link(t: &'a Windows, source: &str, arguments: &str) -> Self {
        assemble(t, "a", source);
        let outputs =
            if arguments.starts_with("-m") { "-o a.exe --Map=map" } else { "/out:a.exe /lldmap:map" };
        let arguments = format!("{arguments} {outputs}");
        t.sh(&format!("$LD {arguments}"));
        Self { t, arguments, right: t.read("a.exe"), bytes: t.read("a.exe") }
    }

    fn file(&self) -> PeFile64<'_> {
        PeFile64::parse(&*self.right).unwrap()
    }

    #[track_caller]
    fn address(&self, symbol: &str) -> u32 {
        self.t.address(symbol).unwrap()
    }

    fn directory(&self, index: usize) -> u32 {
        self.file().data_directory(index).unwrap().address_range().0
    }

    fn offset(&self, address: u32) -> usize {
        self.file().section_table().pe_file_range_at(address).unwrap().0 as usize
    }

    fn read(&self, address: u32) -> u32 {
        u32::from_le_bytes(self.right[self.offset(address)..][..4].try_into().unwrap())
    }

    fn write(&mut self, address: u32, value: u32) -> &mut Self {
        self.write_at_offset(self.offset(address), value)
    }

    fn write_at_offset(&mut self, offset: usize, value: u32) -> &mut Self {
        self.bytes[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
        self
    }

    fn swap(&mut self, first: u32, second: u32) -> &mut Self {
        let [a, b] = [first, second].map(|address| self.read(address));
        self.write(first, b).write(second, a)
    }

    /// Makes the field at `address` lead to another symbol.
    fn redirect(&mut self, address: u32, from: &str, to: &str) -> &mut Self {
        self.write(
            address,
            self.read(address).wrapping_add(self.address(to)).wrapping_sub(self.address(from)),
        )
    }

    fn optional_header(&self) -> usize {
        self.file().dos_header().nt_headers_offset() as usize + 24
    }

    /// Gives the complaints, and undoes the damage.
    #[track_caller]
    fn complaints(&mut self) -> String {
        self.t.write("wrong", std::mem::replace(&mut self.bytes, self.right.clone()));
        rejected(self.t, &format!("--no-peers --given=wrong {HELD} {}", self.arguments))
    }

    /// The complaints about a linker that is this shell script, for faults that show in the map too.
    #[track_caller]
    fn complaints_about(&self, script: &str) -> String {
        self.t.write("script", format!("#!/bin/bash\nheld={HELD}\n{script}\n"));
        self.t.sh("install script faulty");
        rejected(
            self.t,
            &format!(
                "./faulty {}",
                self.arguments.replace("a.exe", &self.t.path("a.exe").display().to_string())
            ),
        )
    }

    /// The complaints about a linker that takes `a.o` for this other object. `edit` has sed hide that in the map.
    #[track_caller]
    fn complaints_about_misreading(&self, source: &str, edit: &str) -> String {
        assemble(self.t, "other/a", source);
        self.complaints_about(&format!(
            r#"cd other && $held "$@" || exit
               for word; do case $word in /lldmap:*|-Map=*) sed -i '{edit}' "${{word#*[:=]}}";; esac; done"#
        ))
    }
}

#[track_caller]
fn rejected(t: &Windows, arguments: &str) -> String {
    let outcome = Outcome::of(t.command(&*CHECKER).args(arguments.split(' ')));
    assert_eq!(outcome.code, Some(REJECTED), "{}", outcome.stderr);
    outcome.stderr
}

fn assemble(t: &Windows, stem: &str, source: &str) {
    t.compile("cl", &format!("{stem}.s"), &source.replace("; ", "\n"));
}

fn function_in(section: &str, name: &str, body: &str) -> String {
    format!(
        ".section {section},\"xr\",discard,{name}; .def {name}; .scl 2; .type 32; .endef; .globl {name}; {name}: {body}; ret; "
    )
}

fn function(name: &str, body: &str) -> String {
    function_in(".text", name, body)
}

/// `start` calls `f` and `g`, which have one size and differ.
fn two_calls() -> String {
    function("start", "call f; call g") + &function("f", "movl $1, %eax") + &function("g", "movl $2, %eax")
}

/// Writes `NAME.lib`, for `NAME.dll`.
fn import_library(t: &Windows, name: &str, exports: &str) {
    t.write("imports.def", format!("LIBRARY {name}.dll\nEXPORTS\n{exports}\n"));
    t.sh(&format!("llvm-dlltool-19 -m i386:x86-64 -d imports.def -l {name}.lib"));
}

#[test]
fn a_call_to_another_function_of_the_same_size() {
    windows(|t| {
        let mut image = Damaged::link(t, &two_calls(), PROGRAM);
        image.redirect(image.address("start") + 1, "f", "g").complaints().says("does not lead to f");
    });
}

#[test]
fn a_section_of_another_size() {
    windows(|t| {
        let image = Damaged::link(t, &function("start", "nop"), PROGRAM);
        image
            .complaints_about_misreading(&function("start", "nop; nop"), "")
            .says("3 bytes is no section of an input");
    });
}

#[test]
fn another_entry_point() {
    windows(|t| {
        let mut image = Damaged::link(t, &two_calls(), PROGRAM);
        image.write_at_offset(image.optional_header() + 16, image.address("f"));
        image.complaints().says("the entry point is not start");
    });
}

#[test]
fn exports_with_swapped_addresses_or_ordinals_or_another_forwarder() {
    windows(|t| {
        let mut image =
            Damaged::link(t, &two_calls(), &format!("{DLL} /export:f,@1 /export:g,@2 /export:h=far.away"));
        let directory = image.directory(IMAGE_DIRECTORY_ENTRY_EXPORT);
        let addresses = image.read(directory + 28);
        image.swap(addresses, addresses + 4).complaints().says("the export f is wrong");
        image.write(directory + 16, 5).complaints().says("it has the ordinal 5");
        let forwarder = image.read(addresses + 8);
        image.write(addresses + 8, forwarder + 1).complaints().says("it is forwarded to ar.away");
    });
}

#[test]
fn an_import_library_that_does_not_fit_its_dll() {
    windows(|t| {
        let mut image = Damaged::link(t, &two_calls(), &format!("{DLL} /export:f /export:g"));
        t.write("imports.def", "LIBRARY a.exe\nEXPORTS\nf @2 NONAME\n");
        t.sh("llvm-dlltool-19 -m i386:x86-64 -d imports.def -l a.lib");
        image
            .complaints()
            .says("the import library has f as a.exe Ordinal(2)")
            .says("the import library lacks");
    });
}

#[test]
fn dlls_in_another_order_or_under_each_others_names() {
    windows(|t| {
        import_library(t, "first", "f");
        import_library(t, "second", "g");
        let source = function("start", "call f; call *__imp_g(%rip)");
        let mut image = Damaged::link(t, &source, &format!("{PROGRAM} first.lib second.lib"));
        let descriptors = image.directory(IMAGE_DIRECTORY_ENTRY_IMPORT);
        for field in [0, 12, 16] {
            image.swap(descriptors + field, descriptors + 20 + field);
        }
        image.complaints().says("first.dll is imported after second.dll");
        image
            .swap(descriptors + 12, descriptors + 32)
            .complaints()
            .says("the slot gets second.dll Name(\"f\")");
        image.write(descriptors + 32, 0).complaints().says("no descriptor has the slot");
    });
}

#[test]
fn a_delayed_slot_that_leads_to_the_stub_of_another() {
    windows(|t| {
        import_library(t, "late", "f\ng");
        let source = function("start", "call f; call g") + &function("__delayLoadHelper2", "nop");
        let mut image = Damaged::link(t, &source, &format!("{PROGRAM} late.lib /delayload:late.dll"));
        image
            .swap(image.address("__imp_f"), image.address("__imp_g"))
            .complaints()
            .says("does not lead to its own stub");
    });
}

#[test]
fn folded_functions_whose_callees_differ() {
    windows(|t| {
        let callers =
            |second| two_calls() + &function("a", "call f") + &function("b", &format!("call {second}"));
        let image = Damaged::link(t, &callers("g"), &format!("{PROGRAM} /include:a /include:b"));
        image.complaints_about_misreading(&callers("f"), "").says("b+0x1 does not lead to g");
    });
}

#[test]
fn folded_functions_whose_handlers_tables_differ() {
    windows(|t| {
        let guarded = |name: &str, table: u32| {
            let unwind = format!(
                ".seh_handler handler, @except; .seh_endprologue; nop; .seh_handlerdata; .long {table}"
            );
            function(name, &format!(".seh_proc {name}; {unwind}; .section .text,\"xr\",discard,{name}"))
                + ".seh_endproc; "
        };
        let source = |table| {
            function("start", "call f; call g")
                + &function("handler", "int3")
                + &guarded("f", 1)
                + &guarded("g", table)
        };
        let image = Damaged::link(t, &source(2), PROGRAM);
        image.complaints_about_misreading(&source(1), "").says("g+0x0 does not unwind as in its object");
    });
}

#[test]
fn the_two_ends_of_a_range_that_are_folded() {
    windows(|t| {
        let source = |end| {
            function("start", "call f; call g")
                + &function_in(".span$a", "f", "nop")
                + &function_in(end, "g", "nop")
        };
        let image = Damaged::link(t, &source(".span$z"), PROGRAM);
        image
            .complaints_about_misreading(&source(".span$a"), "")
            .says("their names ask for different places");
    });
}

#[test]
fn folding_that_is_not_safe_or_not_asked_for() {
    windows(|t| {
        let source = function("start", "leaq f(%rip), %rax; leaq g(%rip), %rcx")
            + &function("f", "nop")
            + &function("g", "nop");
        for (mode, complaint) in [("safeicf", "both addresses are taken"), ("noicf", "folding is off")] {
            let image = Damaged::link(t, &source, &format!("{PROGRAM} /opt:{mode}"));
            image.complaints_about(r#"$held "$@" /opt:icf"#).says(complaint);
        }
    });
}

#[test]
fn groups_that_are_not_sorted() {
    windows(|t| {
        let source = |[first, last]: [&str; 2]| {
            function("start", "nop")
                + &format!(".section .list${first},\"dr\"; .long 1; .section .list${last},\"dr\"; .long 2")
        };
        let image = Damaged::link(t, &source(["a", "z"]), PROGRAM);
        image
            .complaints_about_misreading(&source(["y", "b"]), "s/$y/$a/; s/$b/$z/")
            .says("a.o:(.list$a) comes after .list$z");
    });
}

#[test]
fn initializers_in_another_order_than_their_objects() {
    windows(|t| {
        let entry = |name| function(name, "nop") + &format!(".section .CRT$XCU,\"dr\"; .quad {name}");
        assemble(t, "b", &entry("other"));
        let image = Damaged::link(t, &entry("start"), &format!("{PROGRAM} b.o"));
        let script = r#"$held -flavor link b.o "${@:3}" || exit
            for word; do case $word in --dependency-file=*) sed -i '/^[ab].o:$/y/ab/ba/' "${word#*=}";; esac; done"#;
        image.complaints_about(script).says("a.o:(.CRT$XCU) comes after that of a later file");
    });
}

#[test]
fn a_plain_or_an_associative_section_that_is_lost() {
    windows(|t| {
        let source = function("start", "nop")
            + ".section .plain,\"dr\"; .long 1; .section .CRT$XCU,\"dr\",associative,start; .quad 0";
        Damaged::link(t, &source, PROGRAM)
            .complaints_about_misreading(&function("start", "nop"), "")
            .says("a.o:(.plain) is lost, though it is no COMDAT")
            .says("a.o:(.CRT$XCU) is lost, though the section that it is associated with stays");
    });
}

#[test]
fn a_section_that_is_misaligned_or_no_longer_writable() {
    windows(|t| {
        let source = |alignment| {
            function("start", "nop")
                + &format!(
                    ".section .own$a,\"dw\"; .byte 1; .section .own$b,\"dw\"; .p2align {alignment}; .byte 2"
                )
        };
        let image = Damaged::link(t, &source(5), PROGRAM);
        image.complaints_about(r#"$held "$@" '/section:.own,!w'"#).says("a.o:(.own$a) is no longer writable");
        image.complaints_about_misreading(&source(0), "").says("is not aligned to 32");
    });
}

#[test]
fn the_smaller_copy_of_a_comdat_that_asks_for_the_largest() {
    windows(|t| {
        let table = |size| format!(".section .rdata,\"dr\",largest,table; .globl table; table: .zero {size}");
        assemble(t, "b", &table(8));
        assemble(t, "other/b", "");
        let source = function("start", "leaq table(%rip), %rax") + &table(4);
        let image = Damaged::link(t, &source, &format!("{PROGRAM} b.o"));
        image.complaints_about_misreading(&source, "").says("does not lead to table");
    });
}

#[test]
fn a_base_relocation_too_few_or_too_many() {
    windows(|t| {
        let source = function("start", "nop") + ".data; .quad start, start, 7";
        let mut image = Damaged::link(t, &source, PROGRAM);
        let entries = image.directory(IMAGE_DIRECTORY_ENTRY_BASERELOC) + 8;
        image.write(entries, image.read(entries) & 0xffff).complaints().says("has no base relocation");
        image.write(entries, image.read(entries) + (8 << 16)).complaints().says("is for no address");
    });
}

#[test]
fn runtime_functions_that_are_swapped_cut_short_or_unsorted() {
    windows(|t| {
        let framed = |name: &str, size: u32| {
            let prologue =
                format!(".seh_proc {name}; subq ${size}, %rsp; .seh_stackalloc {size}; .seh_endprologue");
            function(name, &prologue) + ".seh_endproc; "
        };
        let source = function("start", "call f; call g") + &framed("f", 8) + &framed("g", 24);
        let mut image = Damaged::link(t, &source, PROGRAM);
        let table = image.directory(IMAGE_DIRECTORY_ENTRY_EXCEPTION);
        image.swap(table + 8, table + 20).complaints().says("is not the input's");
        image
            .write(table + 4, image.read(table + 4) - 1)
            .complaints()
            .says("its runtime function has another end");
        for field in [0, 4, 8] {
            image.swap(table + field, table + 12 + field);
        }
        image.complaints().says("out of order");
    });
}

#[test]
fn thread_local_storage_that_is_misplaced_or_misaligned() {
    windows(|t| {
        let source = function("start", "movl counter@SECREL32(%rax), %eax")
            + ".section .tls$,\"dw\"; .p2align 6; .long 0; counter: .long 1; \
               .section .rdata,\"dr\"; .globl _tls_used; _tls_used: .zero 40";
        let mut image = Damaged::link(t, &source, PROGRAM);
        image.write(image.address("start") + 2, 0).complaints().says("it gives 0x");
        image
            .write(image.address("_tls_used") + 36, 0)
            .complaints()
            .says("does not ask for an alignment of 64");
        let directory = image.optional_header() + 112 + 8 * IMAGE_DIRECTORY_ENTRY_TLS;
        image.write_at_offset(directory, 0).complaints().says("the TLS directory is not _tls_used");
    });
}

#[test]
fn a_guard_that_allows_a_label_in_place_of_a_function() {
    windows(|t| {
        let config = ".section .rdata,\"dr\"; .p2align 3; .globl _load_config_used; _load_config_used: .long 148; .fill 124; \
                      .quad __guard_fids_table, __guard_fids_count; .long __guard_flags";
        let source = function("start", "leaq f(%rip), %rax") + &function("f", "nop") + config;
        let mut image = Damaged::link(t, &source, &format!("{PROGRAM} /guard:cf"));
        let second = image.address("__guard_fids_table") + 4;
        image
            .write(second, image.read(second) + 1)
            .complaints()
            .says("which is no function")
            .says("does not allow a call");
    });
}

#[test]
fn a_pseudo_relocation_for_another_place_and_a_list_of_constructors_without_an_end() {
    windows(|t| {
        import_library(t, "other", "variable DATA");
        let lists = ".quad __RUNTIME_PSEUDO_RELOC_LIST__, __RUNTIME_PSEUDO_RELOC_LIST_END__, __CTOR_LIST__";
        let source = function("start", "nop") + &function("_pei386_runtime_relocator", "nop");
        let source = format!(
            "{source}.data; .quad variable; {lists}; .section .ctors,\"dw\"; .p2align 3; .quad start"
        );
        let mut image = Damaged::link(t, &source, &format!("{MINGW} other.lib"));
        let place = image.address("__RUNTIME_PSEUDO_RELOC_LIST__") + 16;
        image
            .write(place, image.read(place) + 8)
            .complaints()
            .says("has no pseudo-relocation")
            .says("is for no automatic import");
        image
            .write(image.address("__CTOR_LIST__") + 16, 1)
            .complaints()
            .says("__CTOR_LIST__ does not end with 0");
    });
}

#[test]
fn a_resource_with_other_bytes() {
    windows(|t| {
        t.write("a.rc", "7 RCDATA { \"seven\" }\n");
        t.sh("x86_64-w64-mingw32-windres --preprocessor=cat a.rc a.res");
        let mut image = Damaged::link(t, &function("start", "nop"), &format!("{PROGRAM} a.res"));
        let offset = image.right.windows(5).position(|bytes| bytes == b"seven").unwrap();
        image
            .write_at_offset(offset, 0)
            .complaints()
            .says("the resource 10/7/1033/ is missing, or is not the input's");
    });
}

#[test]
fn an_automatic_export_that_both_peers_have() {
    windows(|t| {
        let image = Damaged::link(t, &two_calls(), &format!("{MINGW} --shared"));
        image.complaints_about(r#"$held "$@" --exclude-symbols=start"#).says("peer: Export start is absent");
    });
}

#[test]
fn any_changed_byte_of_code_or_data() {
    windows(|t| {
        let source =
            two_calls() + ".data; .globl table; table: .quad f, g; .rva start; .long f - .; .ascii \"text\"";
        let mut image = Damaged::link(t, &source, PROGRAM);
        for (symbol, size) in [("start", 11), ("table", 28)] {
            for address in (image.address(symbol)..).take(size).step_by(3) {
                let offset = image.offset(address);
                image.bytes[offset] ^= 0x10;
                image.complaints();
            }
        }
    });
}

#[test]
fn a_link_without_a_name_is_checked_and_a_dropped_comparison_is_counted() {
    windows(|t| {
        assemble(t, "a", &function("start", "call f"));
        // Only held finds a library in another letter case.
        import_library(t, "other", "f");
        t.sh(&format!("HELD_TEST_TALLY=tally $LD {PROGRAM} OTHER.LIB; test -f a.exe"));
        t.text("tally").says("a PE image is checked").says("dropped: lld-link refuses the link");
    });
}
