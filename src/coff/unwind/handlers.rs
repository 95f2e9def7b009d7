//! Reads a function's unwind info, and the table of each handler that held knows, into a [`HandlerMap`].

use gimli::DwEhPe;
use object::LittleEndian as LE;

use super::reader::{Reader, Reference, reference_at};
use crate::coff::arch::{RuntimeFunction, UnwindHeader};
use crate::coff::program::Program;
use crate::coff::symbol::Location;
use crate::passes::handlers::{Handler, HandlerMap};

pub struct UnwindInfo<'a> {
    /// The header and the unwind codes.
    pub codes: &'a [u8],
    pub handlers: Option<Handlers>,
}

pub struct Handlers {
    /// The language's handler.
    pub personality: Reference,
    pub map: HandlerMap<Reference>,
}

impl<'a> UnwindInfo<'a> {
    /// `None` if it is chained or damaged, or its handler's table cannot be read.
    pub fn read(program: &Program<'a>, function: &RuntimeFunction) -> Option<Self> {
        let mut reader = Reader::at(program, function.unwind_info)?;
        let bytes = reader.section.data.get(reader.offset..)?;
        let UnwindHeader { size, handler_offset } = program.config.machine.read_unwind_header(bytes)?;
        let codes = &bytes[..size];
        let Some(handler_offset) = handler_offset else {
            return Some(Self { codes, handlers: None });
        };
        reader.offset += handler_offset;
        let name = program.target_name(reader.section.file, reader.relocation()?.symbol_table_index.get(LE));
        let personality = reader.reference()?;
        let map = match &**name {
            b"__gxx_personality_seh0" | b"__gcc_personality_seh0" | b"rust_eh_personality" => {
                lsda(program, &reader)?
            }
            b"__C_specific_handler" => scope_table(&mut reader, function)?,
            b"__CxxFrameHandler3" => {
                let table = reader.reference()?;
                function_info(&mut reader.table(table, 1, 4)?, function)?
            }
            _ => return None,
        };
        Some(Self { codes, handlers: Some(Handlers { personality, map }) })
    }
}

fn lsda(program: &Program, reader: &Reader) -> Option<HandlerMap<Reference>> {
    HandlerMap::read_lsda(reader.section.data, reader.offset, |offset, encoding| {
        let entry = reference_at(program, reader.section, offset)?;
        if entry == Reference::Number(0) || !DwEhPe(encoding).is_indirect() {
            return Some(entry);
        }
        // GCC's cells are private to each file, so only what they hold can be compared.
        let cell = entry.location()?;
        let caught = reference_at(program, &program.sections[cell.section], cell.offset as usize)?;
        match caught {
            Reference::To(..) => Some(caught),
            Reference::Number(_) => None,
        }
    })
}

/// How far `reference` lies into the function, if it does.
fn offset_in(function: &RuntimeFunction, reference: Reference) -> Option<u64> {
    let Location { section, offset } = reference.location()?;
    if section != function.start.section || !(function.start.offset..function.end).contains(&offset) {
        return None;
    }
    Some((offset - function.start.offset).into())
}

fn size_of_function(function: &RuntimeFunction) -> u64 {
    function.end.saturating_sub(function.start.offset).into()
}

/// The scopes of `__try`, innermost first. Each has a start, an end, a filter or a `__finally` funclet, and
/// for a filter the place to go on at.
fn scope_table(reader: &mut Reader, function: &RuntimeFunction) -> Option<HandlerMap<Reference>> {
    let mut map = HandlerMap::default();
    for _ in 0..reader.number()? {
        let start = reader.reference()?;
        let end = reader.reference()?;
        let action = reader.reference()?;
        let continuation = reader.reference()?;
        map.add_reference(start);
        map.add_reference(end);
        let filter = map.add_reference(action);
        map.add_reference(continuation);
        let handler =
            if continuation == Reference::Number(0) { Handler::Cleanup } else { Handler::Except { filter } };
        let first_handler = map.add_handler(handler, None);
        let end = offset_in(function, end).unwrap_or(size_of_function(function));
        let start = offset_in(function, start).unwrap_or(end);
        map.add_site(start..end, first_handler);
    }
    Some(map)
}

/// The last version of `FuncInfo`, which every compiler for 64-bit Windows writes.
const FUNCTION_INFO_MAGIC: u32 = 0x1993_0522;
// These are the sizes of the entries of its tables.
const STATE_SIZE: usize = 8;
const TRY_BLOCK_SIZE: usize = 20;
const STATE_CHANGE_SIZE: usize = 8;
const CATCH_SIZE: usize = 20;
/// The state outside all others.
const NO_STATE: u32 = u32::MAX;

/// `FuncInfo`. Each point of the code is in a numbered *state*. A state may have a cleanup funclet, may start a
/// try block, and leads to an outer state, so the states' lists of handlers share their tails.
fn function_info(reader: &mut Reader, function: &RuntimeFunction) -> Option<HandlerMap<Reference>> {
    let mut map = HandlerMap::default();
    if reader.number()? != FUNCTION_INFO_MAGIC {
        return None;
    }
    let mut table = |entry_size| {
        let count = reader.number()?;
        let field = reader.reference()?;
        map.add_detail(count);
        Some((count, reader.table(field, count, entry_size)?))
    };
    let (state_count, mut states) = table(STATE_SIZE)?;
    let (try_count, mut try_blocks) = table(TRY_BLOCK_SIZE)?;
    let (change_count, mut state_changes) = table(STATE_CHANGE_SIZE)?;
    // The frame offset of the runtime's scratch word, no exception specification, and flags such as noexcept.
    map.add_detail(reader.number()?);
    if reader.number()? != 0 {
        return None;
    }
    map.add_detail(reader.number()?);

    let mut catches = vec![Vec::new(); state_count as usize];
    let mut room = reader.section.data.len();
    for _ in 0..try_count {
        let (first_state, types) = try_block(&mut try_blocks, &mut map)?;
        // Blocks that shared their catches could make the map larger than its table by any factor.
        room = room.checked_sub(types.len())?;
        catches.get_mut(first_state as usize)?.extend(types);
    }
    let mut first_handlers: Vec<Option<usize>> = Vec::new();
    for caught in catches {
        let outer_state = states.number()?;
        let cleanup = states.reference()?;
        map.add_detail(outer_state);
        map.add_reference(cleanup);
        let mut first =
            if outer_state == NO_STATE { None } else { *first_handlers.get(outer_state as usize)? };
        // The list is built from its end: the cleanup runs first, then the state's catches, then the outer state's handlers.
        for selector in caught.into_iter().rev() {
            first = map.add_handler(Handler::Catch { selector }, first);
        }
        if cleanup != Reference::Number(0) {
            first = map.add_handler(Handler::Cleanup, first);
        }
        first_handlers.push(first);
    }
    let mut sites = Vec::new();
    for _ in 0..change_count {
        let place = state_changes.reference()?;
        let state = state_changes.number()?;
        map.add_reference(place);
        map.add_detail(state);
        if let Some(start) = offset_in(function, place) {
            sites.push((start, first_handlers.get(state as usize).copied().flatten()));
        }
    }
    for (index, &(start, first_handler)) in sites.iter().enumerate() {
        let end = match sites.get(index + 1) {
            Some(&(next, _)) => next,
            None => size_of_function(function),
        };
        map.add_site(start..end, first_handler);
    }
    Some(map)
}

/// Gives the block's first state, and the numbers of the types that it catches.
fn try_block(reader: &mut Reader, map: &mut HandlerMap<Reference>) -> Option<(u32, Vec<u64>)> {
    let first_state = reader.number()?;
    let last_state = reader.number()?;
    let last_catch_state = reader.number()?;
    let catch_count = reader.number()?;
    for number in [first_state, last_state, last_catch_state, catch_count] {
        map.add_detail(number);
    }
    let field = reader.reference()?;
    let mut catches = reader.table(field, catch_count, CATCH_SIZE)?;
    let mut types = Vec::new();
    for _ in 0..catch_count {
        // Qualifiers, the type, where the object is copied to, the funclet, and the offset of its parent's frame.
        map.add_detail(catches.number()?);
        types.push(map.add_reference(catches.reference()?));
        map.add_detail(catches.number()?);
        map.add_reference(catches.reference()?);
        map.add_detail(catches.number()?);
    }
    Some((first_state, types))
}
