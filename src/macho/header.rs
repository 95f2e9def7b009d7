//! The header and the load commands. Their size does not depend on any address, so it is known before the layout.

use object::macho::*;

use super::layout::{OutputBody, OutputSection, Placed, Segment};
use super::linkedit::{LinkEdit, Table};
use super::model::names::{self, DATA_CONST, LINK_EDIT};
use super::model::version::Version;
use super::options::FileType;
use crate::macho::arch::Cpu;

const DYLD: &[u8] = b"/usr/lib/dyld";
const HEADER_SIZE: usize = 32;

pub struct Header {
    pub bytes: Vec<u8>,
    /// Where the UUID is to go.
    pub uuid_offset: Option<usize>,
}

#[derive(Default)]
struct Commands {
    bytes: Vec<u8>,
    count: u32,
}

impl Commands {
    fn push(&mut self, kind: u32, body: &[u8]) {
        let size = (8 + body.len()).next_multiple_of(8);
        let end = self.bytes.len() + size;
        self.bytes.extend(words(&[kind, size as u32]));
        self.bytes.extend_from_slice(body);
        self.bytes.resize(end, 0);
        self.count += 1;
    }

    /// Its first field is the offset of `text`, which follows the other `fields`.
    fn push_with_text(&mut self, kind: u32, fields: &[u32], text: &[u8]) {
        let offset = 12 + 4 * fields.len() as u32;
        self.push(kind, &[&words(&[offset]), &words(fields), text, b"\0"].concat());
    }
}

fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn long_words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn build(placed: &Placed, link_edit: &LinkEdit) -> Header {
    let config = placed.program.config;
    let mut commands = Commands::default();
    push_segments(&mut commands, placed, link_edit);
    push_tables_for_dyld(&mut commands, placed, link_edit);
    if config.is_executable() {
        commands.push_with_text(LC_LOAD_DYLINKER, &[], DYLD);
    }
    let mut uuid_offset = None;
    if !config.dyld.no_uuid {
        uuid_offset = Some(HEADER_SIZE + commands.bytes.len() + 8);
        commands.push(LC_UUID, &[0; 16]);
    }
    let versions = [config.minimum_os.0, config.sdk.unwrap_or(config.minimum_os).0];
    if config.minimum_os >= Version::new(10, 14) {
        // The last field counts the tools that are named, and held names none.
        commands.push(LC_BUILD_VERSION, &words(&[PLATFORM_MACOS, versions[0], versions[1], 0]));
    } else {
        commands.push(LC_VERSION_MIN_MACOSX, &words(&versions));
    }
    if let Some(version) = config.dyld.source_version {
        commands.push(LC_SOURCE_VERSION, &long_words(&[version]));
    }
    if let Some(entry) = config.entry() {
        let offset = placed.entry_address(entry).unwrap_or(0).wrapping_sub(placed.layout.starts.image);
        commands.push(LC_MAIN, &long_words(&[offset, config.dyld.stack_size]));
    }
    if let Some(initializer) = config.symbols.initializer {
        commands.push(
            LC_ROUTINES_64,
            &long_words(&[placed.entry_address(initializer).unwrap_or(0), 0, 0, 0, 0, 0, 0, 0]),
        );
    }
    push_names(&mut commands, placed);
    let last_tables = [
        (LC_FUNCTION_STARTS, Table::FunctionStarts, !config.layout.no_function_starts),
        (LC_DATA_IN_CODE, Table::DataInCode, !config.layout.no_data_in_code),
        (LC_CODE_SIGNATURE, Table::Signature, config.signs()),
    ];
    for (kind, table, is_wanted) in last_tables {
        if is_wanted {
            commands.push(kind, &words(&extent(link_edit, table)));
        }
    }
    let info = config.cpu.info();
    let file_type = match config.file_type {
        FileType::Executable => MH_EXECUTE,
        FileType::Dylib => MH_DYLIB,
        FileType::Bundle => MH_BUNDLE,
    };
    let capabilities =
        if config.cpu == Cpu::X86_64 && config.is_executable() { CPU_SUBTYPE_LIB64 } else { 0 };
    let size = commands.bytes.len() as u32;
    let header = [
        MH_MAGIC_64,
        info.kind,
        info.subkind | capabilities,
        file_type,
        commands.count,
        size,
        flags(placed, link_edit),
        0,
    ];
    Header { bytes: [words(&header), commands.bytes].concat(), uuid_offset }
}

fn flags(placed: &Placed, link_edit: &LinkEdit) -> u32 {
    let config = placed.program.config;
    let is_dylib = config.file_type == FileType::Dylib;
    let reexports = placed.slots.dylibs.list.iter().any(|&(_, command)| command == LC_REEXPORT_DYLIB);
    let has_variables =
        placed.layout.sections.iter().any(|section| section.kind() == S_THREAD_LOCAL_VARIABLES);
    let all = [
        (MH_DYLDLINK, true),
        (MH_NOUNDEFS | MH_TWOLEVEL, !config.symbols.is_flat),
        (MH_BINDATLOAD, config.dyld.bind_at_load),
        (MH_PIE, config.is_executable() && config.is_position_independent()),
        (MH_NO_REEXPORTED_DYLIBS, is_dylib && !reexports),
        (MH_DEAD_STRIPPABLE_DYLIB, is_dylib && config.dyld.is_dead_strippable),
        (MH_APP_EXTENSION_SAFE, is_dylib && config.dyld.is_extension_safe),
        (MH_WEAK_DEFINES, link_edit.defines_weak),
        (MH_BINDS_TO_WEAK, link_edit.binds_to_weak),
        (MH_HAS_TLV_DESCRIPTORS, has_variables),
    ];
    all.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag).sum()
}

/// A table's offset and size.
fn extent(link_edit: &LinkEdit, table: Table) -> [u32; 2] {
    let place = link_edit.place(table);
    [place.start as u32, (place.end - place.start) as u32]
}

fn push_segments(commands: &mut Commands, placed: &Placed, link_edit: &LinkEdit) {
    let layout = placed.layout;
    let mut indirect_count = 0;
    for segment in &layout.segments {
        let Segment { name, address, mut size, offset, mut file_size, .. } = *segment;
        if name == LINK_EDIT {
            file_size = link_edit.end().saturating_sub(offset);
            size = file_size.next_multiple_of(placed.program.config.cpu.info().page_size);
        }
        let mut body = Vec::from(names::padded(name));
        body.extend(long_words(&[address, size, offset, file_size]));
        let flags = if name == DATA_CONST { SG_READ_ONLY } else { 0 };
        body.extend(words(&[
            segment.most_protection,
            segment.protection,
            segment.sections.len() as u32,
            flags,
        ]));
        for section in &layout.sections[segment.sections.clone()] {
            push_section(&mut body, placed, section, &mut indirect_count);
        }
        commands.push(LC_SEGMENT_64, &body);
    }
}

/// `indirect_count` is how many indirect symbols the earlier sections have.
fn push_section(out: &mut Vec<u8>, placed: &Placed, section: &OutputSection, indirect_count: &mut u32) {
    let (count, stub_size) = match section.body {
        OutputBody::Stubs => {
            (placed.slots.stubs.len() as u32, placed.program.config.cpu.info().stub_size as u32)
        }
        OutputBody::Got | OutputBody::LazyPointers => (section.size as u32 / 8, 0),
        _ => (0, 0),
    };
    let first_indirect = if count > 0 { *indirect_count } else { 0 };
    *indirect_count += count;
    out.extend(names::padded(section.name.section));
    out.extend(names::padded(section.name.segment));
    out.extend(long_words(&[section.address, section.size]));
    out.extend(words(&[
        section.offset as u32,
        section.alignment_log2.into(),
        0,
        0,
        section.flags,
        first_indirect,
        stub_size,
        0,
    ]));
}

fn push_tables_for_dyld(commands: &mut Commands, placed: &Placed, link_edit: &LinkEdit) {
    let extent = |table| extent(link_edit, table);
    let unless_empty = |table| if extent(table)[1] == 0 { [0; 2] } else { extent(table) };
    if placed.slots.is_chained {
        commands.push(LC_DYLD_CHAINED_FIXUPS, &words(&extent(Table::ChainedFixups)));
        commands.push(LC_DYLD_EXPORTS_TRIE, &words(&extent(Table::Exports)));
    } else {
        let tables = [Table::Rebases, Table::Binds, Table::WeakBinds, Table::LazyBinds, Table::Exports];
        commands.push(LC_DYLD_INFO_ONLY, &words(tables.map(unless_empty).as_flattened()));
    }
    let symbols = &link_edit.symbols;
    let [locals, exports, imports] =
        [symbols.local_count, symbols.export_count, symbols.import_count].map(|count| count as u32);
    let records = [extent(Table::Symbols)[0], locals + exports + imports];
    commands.push(LC_SYMTAB, &words([records, extent(Table::Strings)].as_flattened()));
    let [indirect_offset, indirect_size] = unless_empty(Table::IndirectSymbols);
    // The empty pairs are tables that only images before macOS 10.6 had.
    let none = [0; 2];
    let pairs = [
        [0, locals],
        [locals, exports],
        [locals + exports, imports],
        none,
        none,
        none,
        [indirect_offset, indirect_size / 4],
        none,
        none,
    ];
    commands.push(LC_DYSYMTAB, &words(pairs.as_flattened()));
}

/// The dylibs, and all else that is text.
fn push_names(commands: &mut Commands, placed: &Placed) {
    let options = &placed.program.config.dyld;
    // The first field is a time, which dyld no longer reads.
    if let Some(name) = options.install_name {
        commands.push_with_text(
            LC_ID_DYLIB,
            &[0, options.current_version.0, options.compatibility_version.0],
            name,
        );
        for client in &options.allowed_clients {
            commands.push_with_text(LC_SUB_CLIENT, &[], client);
        }
    }
    if let Some(umbrella) = options.umbrella {
        commands.push_with_text(LC_SUB_FRAMEWORK, &[], umbrella);
    }
    for &(id, kind) in &placed.slots.dylibs.list {
        let dylib = &placed.program.dylibs[id];
        commands.push_with_text(
            kind,
            &[0, dylib.current_version.0, dylib.compatibility_version.0],
            dylib.install_name,
        );
    }
    for path in &options.run_paths {
        commands.push_with_text(LC_RPATH, &[], path);
    }
    for variable in &options.variables {
        commands.push_with_text(LC_DYLD_ENVIRONMENT, &[], variable);
    }
}
