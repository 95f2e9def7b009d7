//! Reads resources, from `.res` files and from the objects that windres and cvtres make of those.

use object::read::pe::{
    ResourceDirectory, ResourceDirectoryEntryData, ResourceDirectoryTable, ResourceNameOrId,
};
use object::{Bytes as Cursor, LittleEndian as LE, U16, U32};

use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::coff::file::Object;
use crate::input::InputId;

/// The loader wants names before numbers, and each in rising order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Name(Vec<u16>),
    Number(u16),
}

pub struct Resource<'a> {
    /// Its type, its name and its language.
    pub path: [Key; 3],
    pub data: Bytes<'a>,
    pub source: InputId<'a>,
}

pub fn read_res_file<'a>(source: InputId<'a>, bytes: Bytes<'a>) -> Result<Vec<Resource<'a>>> {
    let mut resources = Vec::new();
    let mut offset = 0;
    while offset < bytes.len() {
        let Some((resource, size)) = res_entry(source, &bytes[offset..]) else {
            return Err(Error::bad_file(source, "damaged resources: an entry is cut short"));
        };
        // Type 0 marks the empty entry that starts the file.
        if resource.path[0] != Key::Number(0) {
            resources.push(resource);
        }
        offset += size.next_multiple_of(4);
    }
    Ok(resources)
}

/// Reads the entry at the start of `bytes`, and also gives its size.
fn res_entry<'a>(source: InputId<'a>, bytes: Bytes<'a>) -> Option<(Resource<'a>, usize)> {
    let mut cursor = Cursor(bytes);
    let data_size = cursor.read::<U32<LE>>().ok()?.get(LE) as usize;
    let header_size = cursor.read::<U32<LE>>().ok()?.get(LE) as usize;
    let kind = res_key(&mut cursor)?;
    let name = res_key(&mut cursor)?;
    // After padding come a version, memory flags and the language.
    let language_offset = (bytes.len() - cursor.len()).next_multiple_of(4) + 6;
    let language = Cursor(bytes.get(..header_size)?).read_at::<U16<LE>>(language_offset).ok()?.get(LE);
    let size = header_size + data_size;
    let resource =
        Resource { path: [kind, name, Key::Number(language)], data: bytes.get(header_size..size)?, source };
    Some((resource, size))
}

/// A key is 0xffff and a number, or else a name in UTF-16 that ends in a zero.
fn res_key(cursor: &mut Cursor) -> Option<Key> {
    let mut unit = || Some(cursor.read::<U16<LE>>().ok()?.get(LE));
    let mut name = Vec::new();
    loop {
        match unit()? {
            0xffff if name.is_empty() => return Some(Key::Number(unit()?)),
            0 if name.len() > usize::from(u16::MAX) => return None,
            0 => return Some(Key::Name(name)),
            other => name.push(other),
        }
    }
}

/// Section `number` starts with a tree of directories, whose leaves have relocations to the data.
pub fn read_object<'a>(object: &Object<'a>, number: u32) -> Result<Vec<Resource<'a>>> {
    let relocations = object.relocations(number)?.iter();
    let symbols = relocations.map(|relocation| {
        (relocation.virtual_address.get(LE) as usize, relocation.symbol_table_index.get(LE))
    });
    let bytes = object.contents(number)?;
    let mut tree =
        Tree { object, bytes, symbols: symbols.collect(), resources: Vec::new(), room: bytes.len() };
    let root = ResourceDirectory::new(bytes).root().ok();
    root.and_then(|root| tree.walk(&root, &[]))
        .ok_or_else(|| object.damaged("its resources cannot be read"))?;
    Ok(tree.resources)
}

struct Tree<'o, 'a> {
    object: &'o Object<'a>,
    bytes: Bytes<'a>,
    /// The symbol index of the relocation at each offset.
    symbols: Map<usize, u32>,
    resources: Vec<Resource<'a>>,
    /// Directories that shared their children could name more resources than the section has bytes.
    room: usize,
}

impl<'a> Tree<'_, 'a> {
    fn walk(&mut self, table: &ResourceDirectoryTable<'a>, above: &[Key]) -> Option<()> {
        let directory = ResourceDirectory::new(self.bytes);
        self.room = self.room.checked_sub(table.entries.len())?;
        for entry in table.entries {
            let key = match entry.name_or_id() {
                ResourceNameOrId::Id(number) => Key::Number(number),
                ResourceNameOrId::Name(name) => {
                    Key::Name(name.data(directory).ok()?.iter().map(|unit| unit.get(LE)).collect())
                }
            };
            let path = [above, &[key]].concat();
            match entry.data(directory).ok()? {
                ResourceDirectoryEntryData::Table(table) if path.len() < 3 => self.walk(&table, &path)?,
                ResourceDirectoryEntryData::Table(_) => return None,
                ResourceDirectoryEntryData::Data(leaf) => {
                    let symbol_index = *self.symbols.get(&(entry.data_offset() as usize))?;
                    let symbol = self.object.symbol(symbol_index as usize)?;
                    let number = self.object.section_of(symbol)?;
                    let start = symbol.value as usize + leaf.offset_to_data.get(LE) as usize;
                    let data =
                        self.object.contents(number).ok()?.get(start..start + leaf.size.get(LE) as usize)?;
                    self.resources.push(Resource {
                        path: path.try_into().ok()?,
                        data,
                        source: self.object.id,
                    });
                }
            }
        }
        Some(())
    }
}
