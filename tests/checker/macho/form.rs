//! All that dyld 1378 requires of a file before it runs it, as its `mach_o` library has that, and what tools require.
//! `fixups.rs`, `exports.rs` and `unwind.rs` hold the rules for their own tables.

use object::macho::*;

use super::arguments::{Arguments, Linker};
use super::file::Segment;
use super::image::{ADD, Image, branch_target};
use crate::bytes::{u32_at, u64_at};

const READ_WRITE: u32 = VM_PROT_READ | VM_PROT_WRITE;

pub fn check(image: &Image, arguments: &Arguments) {
    check_commands(image, arguments);
    check_segments(image, arguments);
    check_sections(image);
    check_link_edit(image);
    check_symbols(image);
    check_indirect_symbols(image);
    check_helpers(image);
    check_flags(image);
    // Only an older dyld minds, and lld does not sort them.
    require!(
        !image.fixups.has_unsorted_weak_binds || arguments.linker == Linker::Lld,
        "the weak binds are not sorted by name"
    );
    check_what_flags_ask(image, arguments);
}

fn check_commands(image: &Image, arguments: &Arguments) {
    for command in &image.commands {
        let size = match command.kind {
            LC_SYMTAB | LC_UUID | LC_MAIN => 24,
            LC_DYSYMTAB => 80,
            LC_DYLD_INFO_ONLY => 48,
            LC_ROUTINES_64 => 72,
            LC_BUILD_VERSION => 24 + 8 * command.word(3) as usize,
            LC_FUNCTION_STARTS
            | LC_DATA_IN_CODE
            | LC_CODE_SIGNATURE
            | LC_DYLD_EXPORTS_TRIE
            | LC_DYLD_CHAINED_FIXUPS => 16,
            LC_VERSION_MIN_MACOSX | LC_SOURCE_VERSION => 16,
            LC_SEGMENT_64 => continue,
            LC_ID_DYLIB | LC_RPATH | LC_LOAD_DYLINKER | LC_SUB_CLIENT | LC_SUB_FRAMEWORK
            | LC_DYLD_ENVIRONMENT => 0,
            _ if command.loads_dylib() => 0,
            kind => panic!("the load command {kind:#x} is unknown"),
        };
        if size == 0 {
            require!(
                command.bytes.len() % 8 == 0 && !command.text().is_empty(),
                "the command {:#x} is not aligned, or has no text",
                command.kind
            );
        } else {
            require!(command.bytes.len() == size, "the command {:#x} has the wrong size", command.kind);
            require!(
                image.commands.iter().filter(|other| other.kind == command.kind).count() == 1,
                "{:#x} comes twice",
                command.kind
            );
        }
    }
    let has = |kind| image.command(kind).is_some();
    let is_program = image.file_type == MH_EXECUTE;
    require!(is_program == arguments.is_executable(), "the file is of type {}", image.file_type);
    require!(
        has(LC_MAIN) == is_program && has(LC_LOAD_DYLINKER) == is_program,
        "a program, and nothing else, needs LC_MAIN and dyld"
    );
    require!(
        image.texts(LC_ID_DYLIB).len() == usize::from(image.file_type == MH_DYLIB),
        "a dylib, and nothing else, needs one name"
    );
    require!(has(LC_UUID) != arguments.has("no_uuid"), "the UUID is missing, or is unwanted");
    require!(has(LC_BUILD_VERSION) != has(LC_VERSION_MIN_MACOSX), "it does not name its platform once");
    require!(
        has(LC_DYLD_INFO_ONLY) != has(LC_DYLD_CHAINED_FIXUPS),
        "it does not have one encoding of fixups"
    );
    require!(!(has(LC_DYLD_INFO_ONLY) && has(LC_DYLD_EXPORTS_TRIE)), "it has two export tries");
    let dylibs = Vec::from_iter(image.dylibs.iter().map(|command| command.text()));
    for (names, what) in [(dylibs, "dylib"), (image.texts(LC_RPATH), "run path")] {
        for (index, name) in names.iter().enumerate() {
            require!(!names[..index].contains(name), "the {what} {name} comes twice");
        }
    }
}

fn check_segments(image: &Image, arguments: &Arguments) {
    let page_size = if image.is_arm { 0x4000 } else { 0x1000 };
    for (index, segment) in image.segments.iter().enumerate() {
        let Segment { name, address, size, offset, file_size, protection, .. } = *segment;
        require!(address % page_size == 0 && offset % page_size == 0, "{name} is not aligned to a page");
        require!(
            file_size <= size && offset + file_size <= image.bytes.len() as u64,
            "{name} is larger than its memory or than the file"
        );
        require!(
            protection & !segment.most_protection == 0 && protection < 8,
            "{name} has impossible permissions"
        );
        let usual = match name {
            "__PAGEZERO" => 0,
            "__TEXT" => VM_PROT_READ | VM_PROT_EXECUTE,
            "__LINKEDIT" => VM_PROT_READ,
            _ => READ_WRITE,
        };
        require!(
            protection == usual || arguments.values("segprot").contains(&name),
            "{name} has the permissions {protection}"
        );
        require!(
            (segment.flags & SG_READ_ONLY != 0) == (name == "__DATA_CONST"),
            "{name} has the flags {:#x}",
            segment.flags
        );
        for earlier in &image.segments[..index] {
            require!(
                earlier.name != name && earlier.address + earlier.size <= address,
                "{name} is out of order in memory, or comes twice"
            );
            require!(
                file_size == 0 || earlier.offset + earlier.file_size <= offset,
                "{name} is out of order in the file"
            );
        }
        if name == "__TEXT" {
            require!(offset == 0 && file_size == size, "__TEXT does not start the file, or is not all in it");
        }
    }
    let last = image.segments.last().unwrap();
    require!(
        last.name == "__LINKEDIT" && last.offset + last.file_size == image.bytes.len() as u64,
        "__LINKEDIT does not end the file"
    );
    // The kernel refuses an arm64 program that could map the first 4 GiB.
    if image.file_type == MH_EXECUTE && !arguments.has("pagezero_size") {
        require!(
            image.segments[0].name == "__PAGEZERO" && image.segments[0].size == 1 << 32,
            "there is no __PAGEZERO of 4 GiB"
        );
    }
}

fn check_sections(image: &Image) {
    let mut end = image.base + 32 + u64::from(u32_at(image.bytes, 20));
    for section in &image.sections {
        let (name, segment) = (section.name, &image.segments[section.segment]);
        require!(
            section.segment_name == segment.name && section.records.is_empty(),
            "{name} names another segment, or has relocations"
        );
        require!(section.address >= end.max(segment.address), "{name} overlaps what is before it");
        require!(section.address % (1 << section.alignment_log2) == 0, "{name} is not aligned");
        end = section.address + section.size;
        require!(end <= segment.address + segment.size, "{name} ends after its segment");
        let in_segment = section.address - segment.address;
        if !section.is_zeros() {
            require!(
                section.offset == segment.offset + in_segment
                    && in_segment + section.size <= segment.file_size,
                "{name} is not where dyld maps it"
            );
        } else if in_segment < segment.file_size {
            let stored = &image.bytes[(segment.offset + in_segment) as usize..]
                [..section.size.min(segment.file_size - in_segment) as usize];
            require!(stored.iter().all(|&byte| byte == 0), "{name} is not all zeros");
        }
        match section.kind() {
            S_MOD_INIT_FUNC_POINTERS | S_MOD_TERM_FUNC_POINTERS => {
                require!((section.address | section.size) % 8 == 0, "{name} is not of whole pointers")
            }
            S_INIT_FUNC_OFFSETS => {
                require!(
                    (section.address | section.size) % 4 == 0 && segment.protection & VM_PROT_WRITE == 0,
                    "{name} is not of read-only words"
                );
            }
            S_THREAD_LOCAL_VARIABLES => require!(
                section.size % 24 == 0 && section.address % 8 == 0,
                "{name} is not of whole descriptors"
            ),
            _ => {}
        }
    }
    // dyld copies the thread-local data as one block.
    let thread_data =
        Vec::from_iter((0..image.sections.len()).filter(|&index| image.sections[index].is_thread_data()));
    require!(
        thread_data.windows(2).all(|pair| pair[0] + 1 == pair[1]),
        "the thread-local data is not in one piece"
    );
}

fn check_link_edit(image: &Image) {
    let mut tables = Vec::new();
    for command in &image.commands {
        let mut add = |name, index, unit: u32, alignment| {
            tables.push((command.word(index), unit * command.word(index + 1), alignment, name))
        };
        match command.kind {
            LC_SYMTAB => {
                add("symbols", 0, 16, 8);
                add("strings", 2, 1, 1);
            }
            LC_DYSYMTAB => {
                add("indirect symbols", 12, 4, 4);
                require!(
                    [7, 9, 11, 15, 17].iter().all(|&index| command.word(index) == 0),
                    "it has tables that are obsolete"
                );
            }
            LC_DYLD_INFO_ONLY => {
                for index in 0..5 {
                    add("opcodes", 2 * index, 1, 8);
                }
            }
            LC_DYLD_CHAINED_FIXUPS | LC_DYLD_EXPORTS_TRIE | LC_FUNCTION_STARTS | LC_DATA_IN_CODE => {
                add("a table", 0, 1, 8)
            }
            LC_CODE_SIGNATURE => add("the signature", 0, 1, 16),
            _ => {}
        }
    }
    tables.retain(|&(_, size, ..)| size > 0);
    tables.sort_unstable();
    let mut end = image.segments.last().unwrap().offset as u32;
    for (offset, size, alignment, name) in tables {
        require!(
            offset >= end && offset % alignment == 0,
            "{name} at {offset:#x}: it overlaps another table, or is not aligned"
        );
        // `strip` and `codesign` refuse a file with gaps.
        require!(offset < end + alignment.max(8), "{name} at {offset:#x}: there is a gap before it");
        end = offset + size;
    }
    require!(end as usize == image.bytes.len(), "the tables do not end with the file");
}

fn check_symbols(image: &Image) {
    let table = image.command(LC_DYSYMTAB).expect("there is no LC_DYSYMTAB");
    let [first_local, locals, first_export, exports, first_import, imports] =
        std::array::from_fn(|index| table.word(index) as usize);
    let is_in_order = first_local == 0 && first_export == locals && first_import == locals + exports;
    require!(
        is_in_order && first_import + imports == image.symbols.len(),
        "the three kinds of symbol do not add up"
    );
    for (index, symbol) in image.symbols.iter().enumerate() {
        let name = symbol.name;
        require!(
            symbol.is_external() == (index >= locals) && symbol.is(N_UNDF) == (index >= first_import),
            "{name} is among the wrong symbols"
        );
        if symbol.is(N_SECT) && !name.starts_with("__mh_") {
            let section = &image.sections[usize::from(symbol.section) - 1];
            require!(
                symbol.value.wrapping_sub(section.address) <= section.size,
                "{name} is not in its section"
            );
        }
        if symbol.is_external() && symbol.is(N_SECT) {
            let export = image.exports.get(name).filter(|export| image.base + export.value == symbol.value);
            require!(
                export.is_some_and(|export| export.is_weak() == symbol.has(N_WEAK_DEF)),
                "the trie and the symbols disagree on {name}"
            );
        }
    }
    let own_exports = image.exports.values().filter(|export| !export.is_reexport());
    require!(
        own_exports.count()
            == image
                .symbols
                .iter()
                .filter(|symbol| symbol.is_external() && !symbol.is(N_UNDF) && !symbol.is(N_INDR))
                .count(),
        "the trie has names that the symbols lack"
    );
}

/// Debuggers and tools that hook functions go by these.
fn check_indirect_symbols(image: &Image) {
    let table = image.command(LC_DYSYMTAB).unwrap();
    for section in &image.sections {
        let step = match section.kind() {
            S_SYMBOL_STUBS => u64::from(section.stub_size),
            S_NON_LAZY_SYMBOL_POINTERS | S_LAZY_SYMBOL_POINTERS => 8,
            _ => continue,
        };
        for index in 0..section.size / step {
            let entry = section.first_indirect + index as u32;
            require!(entry < table.word(13), "{} has too few indirect symbols", section.name);
            let address = section.address + index * step;
            let pointer =
                if step == 8 { address } else { image.jump_through_at(address).expect("a stub is no jump") };
            let fixup = image.pointer_at(pointer);
            let Some(bound) = fixup.bind.map(|bind| bind.name).or(fixup.coalesced.map(|(name, _)| name))
            else {
                continue;
            };
            let named =
                image.symbols.get(u32_at(image.bytes, (table.word(12) + 4 * entry) as usize) as usize);
            require!(
                named.is_some_and(|symbol| symbol.name == bound),
                "the indirect symbol at {address:#x} is not {bound}"
            );
        }
    }
}

/// Each lazy pointer must lead to code that gives dyld its own bind.
fn check_helpers(image: &Image) {
    for (&address, fixup) in &image.fixups.by_address {
        let Some(offset) = fixup.lazy else { continue };
        let helper = image.pointer_at(address).rebase.expect("a lazy pointer is not rebased");
        let (given, header) = if image.is_arm {
            require!(image.word_at(helper) == Some(0x1800_0050), "a helper does not load its offset");
            (image.word_at(helper + 8), branch_target(image.word_at(helper + 4).unwrap(), helper + 4))
        } else {
            require!(
                matches!(image.bytes_at(helper), [0x68, _, _, _, _, 0xe9, ..]),
                "a helper does not push its offset"
            );
            (image.word_at(helper + 1), image.relative_at(helper + 6, 4).unwrap())
        };
        require!(given == Some(offset as u32), "the helper for {address:#x} names another bind");
        let is_pushed = if image.is_arm {
            image.word_at(header + 8) == Some(0xa9bf_47f0)
        } else {
            matches!(image.bytes_at(header), [0x4c, 0x8d, 0x1d, _, _, _, _, 0x41, 0x53, ..])
        };
        require!(is_pushed, "the helpers do not push dyld's word");
        let cache =
            if image.is_arm { image.pair_at(header, ADD, 17) } else { image.relative_at(header + 3, 4) };
        require!(
            cache.and_then(|cache| image.section_at(cache)).is_some_and(|section| section.name == "__data"),
            "dyld's word is not in __data"
        );
        let binder = image
            .jump_through_at(header + if image.is_arm { 12 } else { 9 })
            .and_then(|slot| image.pointer_at(slot).bind);
        require!(
            binder.is_some_and(|bind| bind.name == "dyld_stub_binder"),
            "the helpers do not lead to dyld"
        );
    }
}

fn check_flags(image: &Image) {
    let has = |flag| image.flags & flag != 0;
    let has_variables = image.sections.iter().any(|section| section.kind() == S_THREAD_LOCAL_VARIABLES);
    require!(has(MH_HAS_TLV_DESCRIPTORS) == has_variables, "MH_HAS_TLV_DESCRIPTORS is wrong");
    let exports_weak = image.exports.values().any(|export| export.is_weak() && !export.is_reexport());
    require!(
        has(MH_WEAK_DEFINES) || (!exports_weak && image.fixups.overrides.is_empty()),
        "dyld would pass over its weak definitions"
    );
    require!(
        has(MH_BINDS_TO_WEAK) || image.fixups.by_address.values().all(|fixup| fixup.coalesced.is_none()),
        "MH_BINDS_TO_WEAK is missing"
    );
    let reexports = image.command(LC_REEXPORT_DYLIB).is_some();
    require!(
        image.file_type != MH_DYLIB || has(MH_NO_REEXPORTED_DYLIBS) != reexports,
        "MH_NO_REEXPORTED_DYLIBS is wrong"
    );
    require!(
        has(MH_DYLDLINK) && (image.is_position_independent() || !image.is_arm),
        "dyld would not load it"
    );
}

fn version(text: &str) -> u32 {
    text.split('.').zip([16, 8, 0]).map(|(number, shift)| number.parse::<u32>().unwrap() << shift).sum()
}

fn check_what_flags_ask(image: &Image, arguments: &Arguments) {
    require!(image.is_arm == (arguments.value("arch") == Some("arm64")), "it is for the wrong processor");
    require!(
        (image.flags & MH_TWOLEVEL == 0)
            == arguments
                .last("flat_namespace twolevel_namespace")
                .is_some_and(|flag| flag.is("flat_namespace")),
        "the namespace is wrong"
    );
    let mut run_paths = Vec::new();
    for path in arguments.values("rpath") {
        if !run_paths.contains(&path) {
            run_paths.push(path);
        }
    }
    require!(image.texts(LC_RPATH) == run_paths, "the run paths are {:?}", image.texts(LC_RPATH));
    if let Some(id) = image.command(LC_ID_DYLIB) {
        let name = arguments
            .value("install_name dylib_install_name")
            .or(arguments.value("final_output"))
            .unwrap_or(arguments.output());
        let versions =
            ["current_version dylib_current_version", "compatibility_version dylib_compatibility_version"];
        let versions = versions.map(|flag| arguments.value(flag).map_or(0, version));
        require!(
            id.text() == name && [id.word(2), id.word(3)] == versions,
            "the dylib is {}, or has other versions",
            id.text()
        );
    }
    if let Some(flag) = arguments
        .last("platform_version macos_version_min macosx_version_min")
        .filter(|flag| flag.is("platform_version"))
    {
        let found = match image.command(LC_BUILD_VERSION) {
            Some(build) => [build.word(1), build.word(2)],
            None => image
                .command(LC_VERSION_MIN_MACOSX)
                .map_or([0; 2], |minimum| [minimum.word(0), minimum.word(1)]),
        };
        require!(
            found == [version(flag.values[1]), version(flag.values[2])],
            "it is for other versions of macOS"
        );
    }
    if let Some(flag) = arguments.last("fixup_chains no_fixup_chains") {
        require!(
            image.command(LC_DYLD_CHAINED_FIXUPS).is_some() == flag.is("fixup_chains"),
            "-{} is not followed",
            flag.name
        );
    }
    if let (Some(size), Some(main), Linker::Held) =
        (arguments.value("stack_size"), image.command(LC_MAIN), arguments.linker)
    {
        require!(
            Ok(u64_at(main.bytes, 16)) == u64::from_str_radix(size.trim_start_matches("0x"), 16),
            "the stack has another size"
        );
    }
}
