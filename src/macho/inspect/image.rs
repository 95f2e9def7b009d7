//! Reads a finished file back, whichever linker made it.

use object::macho::*;
use object::read::macho::{LoadCommandData, MachHeader, MachOFile64, Nlist, Section as _};
use object::{LittleEndian as LE, Object as _};

use super::loaded::{Outcome, section_data, section_headers, table};
use super::pointers;
use crate::base::par;
use crate::base::sys::Bytes;
use crate::base::text::ByteSlice;
use crate::inspect::image::{DEBUG_MAP, DynamicSymbol, Image, Role, Section, Symbol};
use crate::macho::file::{Object, commands};
use crate::macho::linkedit::signature;
use crate::macho::model::names::{TEXT, for_demangler, is_private_label};
use crate::macho::model::version::Version;

pub fn image(bytes: Bytes<'_>) -> Outcome<Image<'_>> {
    let file = MachOFile64::<LE>::parse(bytes)?;
    let (header, commands) = commands(bytes)?;
    let mut sections = Vec::new();
    for header in section_headers(bytes)? {
        sections.push(section(header, bytes)?);
    }
    let mut mapped = Vec::from_iter((0..sections.len()).filter(|&index| sections[index].is_loaded));
    mapped.sort_by_key(|&index| sections[index].address);
    let mut image = Image {
        bytes,
        architecture: file.architecture(),
        kind: file.kind(),
        sections,
        mapped,
        symbols: Vec::new(),
        sizeless: par::Set::default(),
        sources: Vec::new(),
        pointers: pointers::read(bytes, &commands)?,
        loader_settings: Vec::new(),
        entry: 0,
        headers: vec![("the set of header flags", format!("{:#x}", header.flags(LE)))],
        exports: Vec::new(),
        imports: Vec::new(),
        timestamp: None,
    };
    unchain_pointers(&mut image);
    read_symbols(&file, &mut image)?;
    let mut base = 0;
    for command in &commands {
        read_command(command, &mut image, &mut base)?;
    }
    Ok(image)
}

fn section<'a>(header: &'a Section64<LE>, bytes: Bytes<'a>) -> Outcome<Section<'a>> {
    let name = Object::section_name(header);
    let role = match &**name.section {
        _ if name.segment == "__DWARF" => Role::DebugInfo,
        b"__unwind_info" | b"__compact_unwind" | b"__eh_frame" | b"__stubs" | b"__stub_helper" | b"__got"
        | b"__la_symbol_ptr" | b"__init_offsets" => Role::Derived,
        _ => Role::Contents,
    };
    let data = section_data(header, bytes)?;
    Ok(Section {
        name: name.to_string(),
        address: header.addr(LE),
        size: header.size(LE),
        stored_size: data.len() as u64,
        role,
        is_loaded: role != Role::DebugInfo,
        is_writable: name.segment != TEXT && name.section != "__const",
        is_code: header.flags(LE) & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS) != 0,
        data: data.into(),
    })
}

/// A pointer in a chain also holds the distance to the next, so it is given the bytes that it would have with opcodes.
fn unchain_pointers(image: &mut Image) {
    for (&address, pointer) in &image.pointers {
        let Some(index) = image.section_at(address) else { continue };
        let section = &mut image.sections[index];
        let offset = (address - section.address) as usize;
        if let Some(word) = section.data.to_mut().get_mut(offset..).and_then(<[u8]>::first_chunk_mut) {
            *word = if pointer.symbol.is_empty() { pointer.addend.to_le_bytes() } else { [0; 8] };
        }
    }
}

/// Shows a table of `__LINKEDIT` as a section.
fn add_table<'a>(image: &mut Image<'a>, name: &str, role: Role, data: impl Into<std::borrow::Cow<'a, [u8]>>) {
    let data = data.into();
    let size = data.len() as u64;
    let stored_size = if role == Role::DebugInfo { 0 } else { size };
    let name = name.into();
    image.sections.push(Section {
        name,
        address: 0,
        size,
        stored_size,
        role,
        is_loaded: false,
        is_writable: false,
        is_code: false,
        data,
    });
}

fn read_symbols<'a>(file: &MachOFile64<'a, LE>, image: &mut Image<'a>) -> Outcome<()> {
    let table = file.macho_symbol_table();
    let mut debug_map = Vec::new();
    let mut newest = 0;
    for entry in table.iter() {
        let whole_name = entry.name(LE, table.strings())?;
        let name = &**for_demangler(whole_name);
        let is_weak = entry.n_desc(LE) & (N_WEAK_DEF | N_WEAK_REF) != 0;
        let dynamic = || DynamicSymbol { name, nature: if is_weak { "weak" } else { "global" }.into() };
        if entry.is_stab() {
            if matches!(entry.n_type, N_SO | N_OSO | N_AST) && !name.is_empty() {
                debug_map.extend([name, b"\0"].concat());
            }
            if entry.n_type == N_OSO {
                newest = newest.max(entry.n_value(LE));
            }
            continue;
        }
        if entry.n_type & N_EXT != 0 {
            if entry.is_undefined() { image.imports.push(dynamic()) } else { image.exports.push(dynamic()) }
        }
        let section = usize::from(entry.n_sect).wrapping_sub(1);
        let address = entry.n_value(LE);
        if let Some(holder) = image.sections.get(section)
            && entry.n_type & N_TYPE == N_SECT
            && holder.role == Role::Contents
            && address.wrapping_sub(holder.address) < holder.size
            && (entry.n_type & N_EXT != 0 || !is_private_label(name))
        {
            image.symbols.push(Symbol {
                name,
                source: &[],
                is_function: holder.is_code,
                section,
                address,
                size: 0,
            });
        }
    }
    par::sort_by_key(&mut image.symbols, |symbol| (symbol.section, symbol.address));
    measure(&image.sections, &mut image.symbols);
    if !debug_map.is_empty() {
        add_table(image, DEBUG_MAP, Role::DebugInfo, debug_map);
        image.headers.push(("the time of the newest object in the debug map", newest.to_string()));
    }
    Ok(())
}

/// Mach-O gives a symbol no size. So each reaches to the next, less the padding before that.
fn measure(sections: &[Section], symbols: &mut [Symbol]) {
    /// No function is aligned further, so no padding is longer.
    const LONGEST_PADDING: usize = 15;
    let mut next: Option<Symbol> = None;
    for symbol in symbols.iter_mut().rev() {
        let section = &sections[symbol.section];
        let neighbour = next.filter(|next| next.section == symbol.section);
        let room = neighbour
            .map_or(section.size - (symbol.address - section.address), |next| next.address - symbol.address);
        let bytes = section.bytes_from(symbol.address).get(..room as usize).unwrap_or_default();
        // On arm64 every instruction is a word, and a last byte of zero is none of padding.
        let zeros = bytes.iter().rev().take(LONGEST_PADDING).take_while(|&&byte| byte == 0).count();
        let padding = if symbol.is_function && zeros < bytes.len() { zeros / 4 * 4 } else { 0 };
        symbol.size = match neighbour {
            Some(alias) if room == 0 => alias.size,
            _ => room - padding as u64,
        };
        next = Some(*symbol);
    }
}

/// `base` is the address of the header, once its segment has been seen.
fn read_command<'a>(command: &LoadCommandData<'a, LE>, image: &mut Image<'a>, base: &mut u64) -> Outcome<()> {
    let bytes = image.bytes;
    let text = |what: &str| -> Outcome<String> {
        // Each command with a text has its offset as the first field.
        Ok(format!("{what} {}", command.string(LE, command.data::<RpathCommand<LE>>()?.path)?.as_bstr()))
    };
    let dylib = |what: &str| -> Outcome<String> {
        let Dylib { current_version, compatibility_version, .. } = command.data::<DylibCommand<LE>>()?.dylib;
        let [current, compatibility] =
            [current_version, compatibility_version].map(|version| Version(version.get(LE)));
        Ok(format!("{} (version {current}, compatible with {compatibility})", text(what)?))
    };
    let mut linked_data = |name, role| -> Outcome<()> {
        let data: &LinkeditDataCommand<LE> = command.data()?;
        add_table(image, name, role, table(bytes, data.dataoff, data.datasize)?);
        Ok(())
    };
    match command.cmd() {
        LC_DYLD_CHAINED_FIXUPS => linked_data("(chained fixups)", Role::Derived)?,
        LC_DYLD_EXPORTS_TRIE => linked_data("(export trie)", Role::Derived)?,
        LC_FUNCTION_STARTS => linked_data("(function starts)", Role::Derived)?,
        LC_CODE_SIGNATURE => {
            linked_data("(code signature)", Role::BuildId)?;
            // One that comes from the UUID changes with all else, and is no cause.
            let uuid = hex::encode(image.data_of("(UUID)"));
            let identifier = signature::identifier(image.data_of("(code signature)"))
                .filter(|name| !uuid.starts_with(name));
            image.headers.extend(identifier.map(|name| ("the identifier in the signature", name.to_owned())));
        }
        LC_UUID => add_table(image, "(UUID)", Role::BuildId, &command.data::<UuidCommand<LE>>()?.uuid[..]),
        LC_SYMTAB => {
            let symbols: &SymtabCommand<LE> = command.data()?;
            let size =
                object::U32::new(LE, symbols.nsyms.get(LE).saturating_mul(size_of::<Nlist64<LE>>() as u32));
            add_table(image, "(symbol table)", Role::SymbolTable, table(bytes, symbols.symoff, size)?);
            add_table(
                image,
                "(symbol names)",
                Role::SymbolTable,
                table(bytes, symbols.stroff, symbols.strsize)?,
            );
        }
        LC_SEGMENT_64 => {
            let segment: &SegmentCommand64<LE> = command.data()?;
            if segment.fileoff.get(LE) == 0 && segment.filesize.get(LE) > 0 {
                *base = segment.vmaddr.get(LE);
            }
        }
        LC_MAIN => {
            let main: &EntryPointCommand<LE> = command.data()?;
            image.entry = base.wrapping_add(main.entryoff.get(LE));
            image.headers.push(("the size of the stack", format!("{:#x}", main.stacksize.get(LE))));
        }
        LC_BUILD_VERSION => {
            let build: &BuildVersionCommand<LE> = command.data()?;
            image
                .headers
                .push(("the minimum version of the system", Version(build.minos.get(LE)).to_string()));
            image.headers.push(("the version of the SDK", Version(build.sdk.get(LE)).to_string()));
        }
        LC_ID_DYLIB => image.loader_settings.push(dylib("install name")?),
        LC_LOAD_DYLIB | LC_LOAD_UPWARD_DYLIB => image.loader_settings.push(dylib("dylib")?),
        LC_LOAD_WEAK_DYLIB => image.loader_settings.push(dylib("weak dylib")?),
        LC_REEXPORT_DYLIB => image.loader_settings.push(dylib("re-exported dylib")?),
        LC_RPATH => image.loader_settings.push(text("run path")?),
        LC_DYLD_ENVIRONMENT => image.loader_settings.push(text("variable")?),
        _ => {}
    }
    Ok(())
}
