//! What a link needs to know of a dylib, and how to read that from the dylib itself.

use object::read::macho::Nlist;
use object::{LittleEndian as LE, ReadRef, macho};

use super::header::{Header, Platform};
use crate::base::arena::Arena;
use crate::base::sys::Bytes;
use crate::base::text::{BStr, Text};
use crate::macho::model::symbol::SymbolFlags;
use crate::macho::model::trie;
use crate::macho::model::version::Version;

#[derive(Clone, Default)]
pub struct Interface<'a> {
    /// The path from which dyld loads it.
    pub install_name: Text<'a>,
    pub current_version: Version,
    pub compatibility_version: Version,
    pub platform: Platform,
    /// A stub may describe it for other processors alone.
    pub lacks_cpu: bool,
    pub is_dead_strippable: bool,
    pub exports: Vec<Export<'a>>,
    /// The names that it imports without naming a dylib, and that a program may therefore supply.
    pub lookups: Vec<Text<'a>>,
    /// The install names of the dylibs whose exports it passes on.
    pub reexports: Vec<Text<'a>>,
    /// Those of the other dylibs that it loads.
    pub dependencies: Vec<Text<'a>>,
    pub run_paths: Vec<Text<'a>>,
    /// If there are any, no one else may link against it.
    pub clients: Vec<Text<'a>>,
    /// The name of the framework that it is a part of, and that re-exports it without a flag.
    pub umbrella: Option<Text<'a>>,
}

#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub name: Text<'a>,
    pub flags: SymbolFlags,
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

impl<'a> Interface<'a> {
    /// Also reads a program, whose exports a bundle may use.
    pub fn of_image(arena: &'a Arena, bytes: Bytes<'a>, header: &Header<'a>) -> Outcome<Self> {
        let is_dead_strippable = header.flags & macho::MH_DEAD_STRIPPABLE_DYLIB != 0;
        let mut interface = Self { platform: header.platform()?, is_dead_strippable, ..Self::default() };
        for command in &header.commands {
            let string = |offset| command.string(LE, offset).map(BStr::new);
            let dylib = || command.data::<macho::DylibCommand<LE>>().map(|command| command.dylib);
            match command.cmd() {
                macho::LC_ID_DYLIB => {
                    interface.install_name = string(dylib()?.name)?;
                    interface.current_version = Version(dylib()?.current_version.get(LE));
                    interface.compatibility_version = Version(dylib()?.compatibility_version.get(LE));
                }
                macho::LC_REEXPORT_DYLIB => interface.reexports.push(string(dylib()?.name)?),
                macho::LC_LOAD_DYLIB => interface.dependencies.push(string(dylib()?.name)?),
                macho::LC_RPATH => {
                    interface.run_paths.push(string(command.data::<macho::RpathCommand<LE>>()?.path)?)
                }
                macho::LC_SUB_CLIENT => {
                    interface.clients.push(string(command.data::<macho::SubClientCommand<LE>>()?.client)?);
                }
                macho::LC_SUB_FRAMEWORK => {
                    interface.umbrella =
                        Some(string(command.data::<macho::SubFrameworkCommand<LE>>()?.umbrella)?);
                }
                _ => {}
            }
        }
        if !matches!(header.file_type, macho::MH_EXECUTE | macho::MH_BUNDLE)
            && interface.install_name.is_empty()
        {
            return Err("it has no install name".into());
        }
        let trie = export_trie(bytes, header)?.ok_or("it has no export trie")?;
        interface.exports = read_exports(arena, trie)?;
        interface.lookups = read_lookups(bytes, header)?;
        if header.flags & macho::MH_TWOLEVEL == 0 {
            interface.make_flat();
        }
        Ok(interface)
    }

    /// In a flat namespace, a dylib looks up even the names that it defines itself.
    pub(super) fn make_flat(&mut self) {
        for export in &mut self.exports {
            export.flags |= SymbolFlags::LOOKED_UP;
        }
    }
}

fn read_lookups<'a>(bytes: Bytes<'a>, header: &Header<'a>) -> Outcome<Vec<Text<'a>>> {
    let is_flat = header.flags & macho::MH_TWOLEVEL == 0;
    let mut names = Vec::new();
    for command in &header.commands {
        let Some(table) = command.symtab()? else { continue };
        let symbols = table.symbols::<macho::MachHeader64<LE>, _>(LE, bytes)?;
        for symbol in symbols.iter().filter(|symbol| symbol.is_undefined()) {
            let ordinal = symbol.library_ordinal(LE);
            if is_flat || matches!(ordinal, macho::DYNAMIC_LOOKUP_ORDINAL | macho::EXECUTABLE_ORDINAL) {
                names.push(symbol.name(LE, symbols.strings())?.into());
            }
        }
    }
    Ok(names)
}

fn export_trie<'a>(bytes: Bytes<'a>, header: &Header<'a>) -> Outcome<Option<Bytes<'a>>> {
    for command in &header.commands {
        let (offset, size) = if let Some(info) = command.dyld_info()? {
            (info.export_off, info.export_size)
        } else if command.cmd() == macho::LC_DYLD_EXPORTS_TRIE {
            let table: &macho::LinkeditDataCommand<LE> = command.data()?;
            (table.dataoff, table.datasize)
        } else {
            continue;
        };
        let trie = bytes.read_bytes_at(offset.get(LE).into(), size.get(LE).into());
        return Ok(Some(trie.map_err(|()| "its export trie lies outside the file")?));
    }
    Ok(None)
}

fn read_exports<'a>(arena: &'a Arena, trie: &[u8]) -> Outcome<Vec<Export<'a>>> {
    let mut text = Vec::new();
    let mut spans = Vec::new();
    trie::read(trie, |name, bits| {
        let bits = bits as u8;
        let kind = bits & macho::EXPORT_SYMBOL_FLAGS_KIND_MASK;
        let mut flags = SymbolFlags::empty();
        flags.set(SymbolFlags::WEAK, bits & macho::EXPORT_SYMBOL_FLAGS_WEAK_DEFINITION != 0);
        flags.set(SymbolFlags::THREAD_LOCAL, kind == macho::EXPORT_SYMBOL_FLAGS_KIND_THREAD_LOCAL);
        spans.push((text.len()..text.len() + name.len(), flags));
        text.extend_from_slice(name);
    })?;
    let text = arena.text(text);
    Ok(spans.into_iter().map(|(span, flags)| Export { name: &text[span], flags }).collect())
}
