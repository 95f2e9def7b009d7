//! Flags that shape the output file.

use super::Flag;
use crate::base::text::{ByteSlice, Text};
use crate::cli::value::{Outcome, address, choose, number};
use crate::elf::options::{Compression, Config, Discard, Orphans, Paging, Severity, SortSections};
use crate::output::BuildId;

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::switch(&["shared", "Bshareable"], "Make a shared library",
        |c| c.kind_flags.shared = true),
    Flag::switch(&["pie", "pic-executable"], "Make a position-independent executable",
        |c| c.kind_flags.pie = true),
    Flag::switch(&["no-pie", "no-pic-executable"], "Make an executable with a fixed address (default)",
        |c| c.kind_flags.pie = false),
    Flag::switch(&["relocatable", "r", "i"], "Make an object that can be linked again",
        |c| c.kind_flags.relocatable = true),
    Flag::switch(&["define-common", "d", "dc", "dp"], "Give common symbols space even with -r",
        |c| c.output.define_commons = true),
    Flag::switch(&["force-group-allocation"], "With -r, place the members of groups as a final link would",
        |c| c.output.dissolve_groups = true),
    Flag::switch(&["relocatable-merge-sections"], "With -r, join .text.* into .text, and so on",
        |c| c.output.join_by_prefix = true),
    Flag::checked(&["oformat"], "FORMAT", "Write elf, or a flat binary",
        |c, format| choose(&mut c.output.flat_binary, format, &[
            ("binary", true), ("elf", false), ("elf64-x86-64", false), ("elf64-littleaarch64", false),
        ])),
    Flag::switch(&["emit-relocs", "q"], "Keep relocations in the output, for tools such as BOLT",
        |c| c.output.emit_relocations = true),
    Flag::checked(&["build-id"], "STYLE", "Add a build ID: xxh3 (default), md5, sha1, sha256, uuid, 0xHEX or none",
        set_build_id).optional(),
    Flag::switch(&["no-build-id"], "Add no build ID (default)",
        |c| c.output.build_id = None),
    Flag::switch(&["eh-frame-hdr"], "Add the index of .eh_frame that unwinders search",
        |c| c.output.eh_frame_header = true),
    Flag::switch(&["no-eh-frame-hdr"], "Add no such index (default)",
        |c| c.output.eh_frame_header = false),
    Flag::checked(&["package-metadata"], "JSON", "Add a .note.package; %XX stands for a byte",
        set_package_metadata),
    Flag::switch(&["strip-all", "s"], "Leave out the symbol table and debug info",
        |c| {
            c.output.strip_symbols = true;
            c.output.strip_debug = true;
        }),
    Flag::switch(&["strip-debug", "S"], "Leave out debug info",
        |c| {
            c.output.strip_symbols = false;
            c.output.strip_debug = true;
        }),
    Flag::switch(&["discard-all", "x"], "Leave out all local symbols",
        |c| c.output.discard = Discard::All),
    Flag::switch(&["discard-locals", "X"], "Leave out the local symbols that start with .L",
        |c| c.output.discard = Discard::Labels),
    Flag::switch(&["discard-none"], "Keep all local symbols",
        |c| c.output.discard = Discard::None),
    Flag::value(&["retain-symbols-file"], "FILE", "Keep only the symbols that FILE lists in the symbol table",
        |c, path| c.output.retained_symbols_file = Some(path)),
    Flag::switch(&["debug-names"], "Merge the objects' .debug_names into one index",
        |c| c.output.debug_names = true),
    Flag::switch(&["no-debug-names"], "Leave them apart (default)",
        |c| c.output.debug_names = false),
    Flag::switch(&["gdb-index"], "Add a .gdb_index",
        |c| c.output.gdb_index = true),
    Flag::switch(&["no-gdb-index"], "Add no .gdb_index (default)",
        |c| c.output.gdb_index = false),
    Flag::checked(&["compress-debug-sections"], "HOW", "Compress debug info: zlib, zstd, zlib:LEVEL, zstd:LEVEL or none",
        set_compression),
    Flag::value(&["separate-debug-file"], "FILE", "Move debug info to FILE (default: the output's name and .dbg)",
        |c, path| c.output.separate_debug_file = Some(path)).optional().names_second_output(),
    Flag::checked(&["image-base"], "ADDRESS", "Load the output at ADDRESS",
        |c, base| {
            c.layout.image_base = Some(number(base)?);
            Ok(())
        }),
    Flag::checked(&["Ttext-segment"], "HEX", "As --image-base, but always in hexadecimal",
        |c, base| {
            c.layout.image_base = Some(address(base)?);
            Ok(())
        }),
    Flag::checked(&["section-start"], "NAME=HEX", "Put an output section at an address",
        |c, pair| {
            let (name, at) = pair.rsplit_once_str("=").ok_or("expected NAME=HEX")?;
            start(c, name, at)
        }),
    Flag::checked(&["Ttext"], "HEX", "Put .text at an address",
        |c, at| start(c, ".text", at)),
    Flag::checked(&["Tdata"], "HEX", "Put .data at an address",
        |c, at| start(c, ".data", at)),
    Flag::checked(&["Tbss"], "HEX", "Put .bss at an address",
        |c, at| start(c, ".bss", at)),
    Flag::switch(&["check-sections"], "Refuse sections that overlap (default)",
        |c| c.layout.no_check_sections = false),
    Flag::switch(&["no-check-sections"], "Let their addresses and load addresses overlap",
        |c| c.layout.no_check_sections = true),
    Flag::switch(&["nmagic", "n"], "Do not align segments to pages; implies -Bstatic",
        |c| {
            c.layout.paging = Paging::None;
            c.inputs.state.static_only = true;
        }),
    Flag::switch(&["omagic", "N"], "As --nmagic, and make text writable",
        |c| {
            c.layout.paging = Paging::NoneAndWritable;
            c.inputs.state.static_only = true;
        }),
    Flag::switch(&["no-omagic", "no-nmagic"], "Align segments to pages (default)",
        |c| c.layout.paging = Paging::Demand),
    Flag::switch(&["rosegment"], "Keep read-only data out of the executable segment (default)",
        |c| c.layout.no_read_only_segment = false),
    Flag::switch(&["stable-layout"], "Leave slack, so that a small edit changes few of the output's bytes",
        |c| c.layout.is_stable = true),
    Flag::switch(&["no-stable-layout"], "Leave none (default)",
        |c| c.layout.is_stable = false),
    Flag::switch(&["no-rosegment"], "Put read-only data in the executable segment",
        |c| c.layout.no_read_only_segment = true),
    Flag::switch(&["execute-only"], "Make the executable segment unreadable",
        |c| c.layout.execute_only = true),
    Flag::value(&["unique"], "GLOB", "Give matching sections, or all orphans, output sections of their own names",
        |c, glob| c.layout.unique_patterns.push(if glob.is_empty() { "*".into() } else { glob })).optional(),
    Flag::checked(&["orphan-handling"], "MODE", "For sections that a script leaves out: place, discard, warn or error",
        |c, mode| choose(&mut c.layout.orphans, mode, &[
            ("place", Orphans::Place),
            ("discard", Orphans::Discard),
            ("warn", Orphans::Report(Severity::Warning)),
            ("error", Orphans::Report(Severity::Error)),
        ])),
    Flag::checked(&["sort-section"], "KEY", "Sort what a script's patterns match by name or by alignment",
        |c, key| choose(&mut c.layout.sort_sections, key, &[
            ("name", Some(SortSections::Name)), ("alignment", Some(SortSections::Alignment)),
        ])),
];

fn start<'a>(config: &mut Config<'a>, section: impl Into<Text<'a>>, at: &[u8]) -> Outcome {
    config.layout.section_starts.push((section.into(), address(at)?));
    Ok(())
}

fn set_build_id<'a>(config: &mut Config<'a>, style: Text<'a>) -> Outcome {
    config.output.build_id = BuildId::parse(style)?;
    Ok(())
}

fn set_compression<'a>(config: &mut Config<'a>, how: Text<'a>) -> Outcome {
    let Some((format, level)) = how.split_once_str(":") else {
        let formats = [
            ("none", None),
            ("zlib", Some(Compression::ZLIB)),
            ("zlib-gabi", Some(Compression::ZLIB)),
            ("zstd", Some(Compression::ZSTD)),
        ];
        return choose(&mut config.output.compress_debug, how, &formats);
    };
    config.output.compress_debug = Some(match (format, number(level)) {
        (b"zlib", Ok(level @ 0..=9)) => Compression::Zlib(level as u8),
        (b"zstd", Ok(level @ 1..=22)) => Compression::Zstd(level as u8),
        _ => return Err("expected zlib:0 to zlib:9, or zstd:1 to zstd:22".into()),
    });
    Ok(())
}

/// GNU ld also has names for the characters that a compiler driver or a shell would take for its own.
fn set_package_metadata<'a>(config: &mut Config<'a>, json: Text<'a>) -> Outcome {
    let named = [("comma", "2C"), ("lbrace", "7B"), ("quot", "22"), ("rbrace", "7D"), ("space", "20")];
    let mut escaped = json.to_vec();
    for (name, code) in named {
        escaped = escaped.replace(format!("%[{name}]"), format!("%{code}"));
    }
    let json: Vec<u8> = percent_encoding::percent_decode(&escaped).collect();
    if json.contains(&0) {
        return Err("it holds a zero byte, at which readers would stop".into());
    }
    config.output.package_metadata = if json.is_empty() { None } else { Some(json) };
    Ok(())
}
