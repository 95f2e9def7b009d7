//! What a linker does for Objective-C. All else of its metadata, and all of Swift's, is ordinary data.
//!
//! A *selector* is a method's name. Code loads it from a *selector reference*, a pointer to the name that the runtime
//! makes unique. To save that load at each call, a compiler may call a *selector stub*, which the linker makes.

use object::{LittleEndian as LE, macho};

use super::made::{Made, define_hidden};
use crate::base::diag::{Error, Result};
use crate::base::ids::ParMap;
use crate::macho::file::Object;
use crate::macho::model::names::{DATA, SectionName, TEXT};
use crate::macho::model::relocation::{Form, Relocation};
use crate::macho::model::symbol::{Location, SymbolId, Target};
use crate::macho::program::{AtomFlags, Content, File, Program};
use crate::macho::resolve::{SELECTOR_STUB_PREFIX, SEND_MESSAGE};
use crate::passes::graph::SectionId;

const METHOD_LIST_PREFIXES: [&[u8]; 4] = [
    b"__OBJC_$_INSTANCE_METHODS_",
    b"__OBJC_$_CLASS_METHODS_",
    b"__OBJC_$_CATEGORY_INSTANCE_METHODS_",
    b"__OBJC_$_CATEGORY_CLASS_METHODS_",
];

/// A list starts with the size of an entry and their number. An entry has a name, the types and the function.
const LIST_HEADER_SIZE: u32 = 8;
const POINTER_ENTRY_SIZE: u32 = 24;
const RELATIVE_ENTRY_SIZE: u32 = 12;
const IS_RELATIVE: u32 = 1 << 31;

pub fn complete(program: &mut Program) -> Result<()> {
    if add_image_info(program)? && program.config.has_relative_method_lists() {
        let lists = program.files.par_map(|_, file| method_lists(file)).raw.concat();
        for id in lists {
            make_relative(program, id);
        }
    }
    Ok(())
}

pub fn add_selector_stubs(program: &mut Program, stubs: &[SymbolId]) {
    let Some(send) = program.names.find(SEND_MESSAGE.as_bytes()).map(|id| program.target_of(id)) else {
        return;
    };
    let config = program.config;
    for &id in stubs {
        let selector =
            program.arena.keep([&program.names.texts[id][SELECTOR_STUB_PREFIX.len()..], &b"\0"[..]].concat());
        let plain = Made::data(SectionName::new(TEXT, "__objc_methname"), 0, selector);
        let name = Made { section_flags: macho::S_CSTRING_LITERALS, content: Content::Strings, ..plain };
        let name = name.add(program, AtomFlags::ON_DEMAND | AtomFlags::LITERAL);
        let reference = add_selector_reference(program, Relocation::direct(0, Form::Pointer, start_of(name)));
        let (code, relocations) =
            config.cpu.selector_stub(reference, send, config.layout.small_selector_stubs);
        // A fast stub fills half a cache line.
        let alignment_log2 = if code.len() == 32 { 5 } else { 2 };
        let plain =
            Made::data(SectionName::new(TEXT, "__objc_stubs"), alignment_log2, program.arena.keep(code));
        let section_flags = macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS;
        let stub = Made { section_flags, content: Content::Code, relocations, ..plain };
        let stub = stub.add(program, AtomFlags::ON_DEMAND | AtomFlags::CODE);
        define_hidden(program, id, stub);
    }
}

fn start_of(atom: SectionId) -> Target {
    Target::Place(Location::start_of(atom))
}

/// It is later merged with any other that leads to the same name.
fn add_selector_reference(program: &mut Program, to_name: Relocation) -> Target {
    let reference = Made {
        section_flags: macho::S_LITERAL_POINTERS | macho::S_ATTR_NO_DEAD_STRIP,
        content: Content::Literals(8),
        relocations: vec![Relocation { offset: 0, ..to_name }],
        ..Made::data(SectionName::new(DATA, "__objc_selrefs"), 3, &[0; 8])
    };
    start_of(reference.add(program, AtomFlags::ON_DEMAND | AtomFlags::LITERAL))
}

/// The runtime wants one record for the whole image. Gives whether any object has Objective-C or Swift.
fn add_image_info(program: &mut Program) -> Result<bool> {
    const HAS_CLASS_PROPERTIES: u32 = 1 << 6;
    let mut merged: Option<u32> = None;
    let mut swift_abi = 0;
    let mut swift_language = 0;
    for file in &program.files {
        let Some(info) = file.sections.iter().find(|section| section.name.section == "__objc_imageinfo")
        else {
            continue;
        };
        let data =
            file.object.contents(&info.name.segment.to_string(), "__objc_imageinfo").unwrap_or_default();
        let [0, 0, 0, 0, low, abi, minor, major, ..] = *data else {
            return Err(file.object.damaged("its __objc_imageinfo is not of version 0"));
        };
        if abi != 0 && swift_abi != 0 && abi != swift_abi {
            return Err(Error::bad_file(
                file.object.id,
                format_args!("it has Swift's ABI {abi}, but an earlier object has {swift_abi}"),
            ));
        }
        swift_abi = swift_abi.max(abi);
        let language = u16::from_le_bytes([minor, major]);
        if language != 0 && (swift_language == 0 || language < swift_language) {
            swift_language = language;
        }
        merged = Some(merged.unwrap_or(HAS_CLASS_PROPERTIES) & u32::from(low));
    }
    let Some(flags) = merged else { return Ok(false) };
    let flags = flags | u32::from(swift_abi) << 8 | u32::from(swift_language) << 16;
    let data = program.arena.keep([0, flags].map(u32::to_le_bytes).concat());
    Made::data(SectionName::new(DATA, "__objc_imageinfo"), 2, data).add(program, AtomFlags::RETAINED);
    Ok(true)
}

fn method_lists(file: &File) -> Vec<SectionId> {
    let object = &file.object;
    let Some(index) =
        object.sections.iter().position(|section| Object::section_name(section).is(DATA, "__objc_const"))
    else {
        return Vec::new();
    };
    let mut lists = Vec::new();
    for (symbol, &target) in object.symbols.iter().zip(&file.targets) {
        if usize::from(symbol.n_sect) == index + 1
            && let Target::Place(Location { atom, offset: 0 }) = target
            && METHOD_LIST_PREFIXES
                .iter()
                .any(|prefix| object.string(symbol.n_strx.get(LE).into()).starts_with(prefix))
        {
            lists.push(atom);
        }
    }
    lists
}

/// Offsets are half the size of pointers, and need no fixups. A list that is at all unusual stays as it is.
fn make_relative(program: &mut Program, id: SectionId) {
    let Some(&header) = program.data(id).first_chunk::<8>() else { return };
    let [entry_size, count] = bytemuck::cast::<_, [[u8; 4]; 2]>(header).map(u32::from_le_bytes);
    let Ok(mut pointers) = program.checked_relocations(id).collect::<Result<Vec<_>, _>>() else { return };
    pointers.reverse();
    let is_usual = |(pointer, index): (&Relocation, u32)| {
        pointer.form == Form::Pointer
            && pointer.offset == LIST_HEADER_SIZE + 8 * index
            && matches!(pointer.target, Target::Place(_))
    };
    if entry_size != POINTER_ENTRY_SIZE
        || pointers.len() != 3 * count as usize
        || program.atoms[id].has(AtomFlags::HAS_INNER_SYMBOLS)
        || !pointers.iter().zip(0..).all(is_usual)
    {
        return;
    }
    let mut relocations = Vec::new();
    for (pointer, index) in pointers.into_iter().zip(0..) {
        let mut relative =
            Relocation { offset: LIST_HEADER_SIZE + 4 * index, form: Form::Relative(0), ..pointer };
        if index % 3 == 0 {
            relative.target = add_selector_reference(program, pointer);
            relative.addend = 0;
        }
        relocations.push(relative);
    }
    let mut data = [RELATIVE_ENTRY_SIZE | IS_RELATIVE, count].map(u32::to_le_bytes).concat();
    data.resize((LIST_HEADER_SIZE + RELATIVE_ENTRY_SIZE * count) as usize, 0);
    let plain = Made::data(SectionName::new(TEXT, "__objc_methlist"), 2, program.arena.keep(data));
    Made { relocations, ..plain }.replace(program, id);
}
