//! Finds out what one input file holds.

use std::sync::Arc;

use object::{archive, macho};

use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map};
use crate::base::sys::{Bytes, paths};
use crate::base::text::{ByteSlice, Text};
use crate::input::{self, FileRead, Files, InputId};
use crate::lto::bitcode;
use crate::macho::arch::Cpu;
use crate::macho::file::{self, FileKind, Header, Interface, Object, Platform};

pub enum Contents<'a> {
    /// All of it is for another processor.
    Nothing,
    Object(Object<'a>),
    /// A member of a thin archive has a path of its own.
    Archive(Vec<(Object<'a>, Option<Text<'a>>)>),
    /// The first is the file's own.
    Dylibs(Arc<[Interface<'a>]>),
}

pub struct Parsed<'a> {
    pub contents: Contents<'a>,
    /// How many of its parts are for another processor or system.
    pub foreign_count: usize,
}

/// A program is an input only if it `is_loader` of the output. `reads` gets the files that a thin archive names.
pub fn parse<'a>(
    cpu: Cpu,
    files: &Files<'a>,
    path: Text<'a>,
    bytes: Bytes<'a>,
    is_loader: bool,
    reads: &mut Vec<FileRead<'a>>,
) -> Result<Parsed<'a>> {
    let id = InputId { path, member: None };
    let foreign = || Parsed { contents: Contents::Nothing, foreign_count: 1 };
    let Some(bytes) = file::slice_for(cpu, bytes).map_err(|cause| damaged(id, cause))? else {
        return Ok(foreign());
    };
    let interfaces = match FileKind::of(bytes) {
        FileKind::Archive => return parse_archive(cpu, files, path, bytes, reads),
        FileKind::Narrow => return Ok(foreign()),
        FileKind::Bitcode => return Ok(parse_object(cpu, id, bytes)?.map_or_else(foreign, of_object)),
        FileKind::Stub => {
            let text = input::utf8(path, bytes)?;
            file::read_stub(files.arena, text, cpu)
                .map_err(|cause| Error::bad_file(path, format_args!("not a valid stub: {cause}")))?
        }
        FileKind::MachO => {
            let header = Header::parse(bytes).map_err(|cause| damaged(id, cause))?;
            match header.file_type {
                _ if !header.is_for(cpu) => return Ok(foreign()),
                macho::MH_OBJECT => return Ok(of_object(Object::parse(id, bytes, &header)?)),
                macho::MH_DYLIB | macho::MH_DYLIB_STUB => {}
                macho::MH_EXECUTE | macho::MH_BUNDLE if is_loader => {}
                _ => {
                    return Err(Error::bad_file(
                        path,
                        "it is neither an object nor a dylib; a bundle takes its program by -bundle_loader",
                    ));
                }
            }
            vec![Interface::of_image(files.arena, bytes, &header).map_err(|cause| damaged(id, cause))?]
        }
        FileKind::Other => {
            return Err(Error::bad_file(path, "it is no Mach-O file, archive, stub or bitcode"));
        }
    };
    if matches!(interfaces[0].platform, Platform::Other) {
        return Err(Error::bad_file(path, "it is for another platform than macOS"));
    }
    if interfaces[0].lacks_cpu {
        return Ok(foreign());
    }
    Ok(Parsed { contents: Contents::Dylibs(interfaces.into()), foreign_count: 0 })
}

fn of_object(object: Object<'_>) -> Parsed<'_> {
    Parsed { contents: Contents::Object(object), foreign_count: 0 }
}

fn damaged(id: InputId, cause: impl std::fmt::Display) -> Error {
    Error::bad_file(id, format_args!("damaged: {cause}"))
}

/// Gives `None` unless it is an object for `cpu`.
fn parse_object<'a>(cpu: Cpu, id: InputId<'a>, bytes: Bytes<'a>) -> Result<Option<Object<'a>>> {
    let Some(bytes) = file::slice_for(cpu, bytes).map_err(|cause| damaged(id, cause))? else {
        return Ok(None);
    };
    match FileKind::of(bytes) {
        FileKind::Bitcode => {
            let triple =
                bitcode::triple(bytes).ok_or_else(|| damaged(id, "its bitcode has no table of symbols"))?;
            let is_for_cpu = triple.starts_with(cpu.info().name.as_bytes())
                || (cpu == Cpu::Arm64 && triple.starts_with(b"aarch64"));
            let is_for_a_mac = triple.contains_str("-macos") || triple.contains_str("-darwin");
            Ok(if is_for_cpu && is_for_a_mac { Some(Object::of_bitcode(id, bytes)) } else { None })
        }
        FileKind::MachO => {
            let header = Header::parse(bytes).map_err(|cause| damaged(id, cause))?;
            if header.file_type != macho::MH_OBJECT || !header.is_for(cpu) {
                return Ok(None);
            }
            Object::parse(id, bytes, &header).map(Some)
        }
        _ => Ok(None),
    }
}

fn parse_archive<'a>(
    cpu: Cpu,
    files: &Files<'a>,
    path: Text<'a>,
    bytes: Bytes<'a>,
    reads: &mut Vec<FileRead<'a>>,
) -> Result<Parsed<'a>> {
    let is_thin = bytes.starts_with(&archive::THIN_MAGIC);
    let listed = input::archive::members(files, path, bytes, reads)?;
    let objects = par::try_map(&listed, |&(name, bytes)| {
        parse_object(cpu, InputId { path, member: Some(name) }, bytes)
    })?;
    let mut members = Vec::with_capacity(listed.len());
    let mut foreign_count = 0;
    let numbers = serial_numbers(bytes);
    for (object, (name, data)) in objects.into_iter().zip(listed) {
        match object {
            Some(object) if is_thin => {
                let own_path = input::archive::beside(path, &paths::from_an_input(name));
                members.push((object, Some(files.arena.text(own_path))));
            }
            Some(mut object) => {
                object.serial_number = numbers.get(&data.as_ptr().addr()).copied().unwrap_or(0);
                members.push((object, None));
            }
            // Rust's libraries have members that are for the compiler alone.
            None if name.ends_with(b".o") => foreign_count += 1,
            None => {}
        }
    }
    Ok(Parsed { contents: Contents::Archive(members), foreign_count })
}

/// For a Mac, LLVM's archiver counts the members of one name in their time fields, and debuggers look for those numbers.
/// A real time is far larger, and is left out. The keys are the addresses of the members' bytes.
fn serial_numbers(archive: Bytes) -> Map<usize, u16> {
    let mut numbers = Map::default();
    let Ok(file) = object::read::archive::ArchiveFile::parse(archive) else { return numbers };
    for member in file.members().flatten() {
        if let Some(Ok(number @ 1..)) = member.date().map(u16::try_from)
            && let Ok(data) = member.data(archive)
        {
            numbers.insert(data.as_ptr().addr(), number);
        }
    }
    numbers
}
