//! Reads a function's unwind info, and the table of each handler that held knows, into a [`HandlerMap`].

use gimli::DwEhPe;
use object::LittleEndian as LE;

use super::reader::{Reader, Reference, reference_at};
use crate::coff::arch::{RuntimeFunction, UnwindHeader};
use crate::coff::program::Program;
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
        matches!(caught, Reference::To(..)).then_some(caught)
    })
}

/// How far `reference` lies into the function, if it does.
fn offset_in(function: &RuntimeFunction, reference: Reference) -> Option<u64> {
    let location = reference.location().filter(|location| location.section == function.start.section)?;
    (function.start.offset..function.end)
        .contains(&location.offset)
        .then(|| (location.offset - function.start.offset).into())
}

/// The scopes of `__try`, innermost first. Each has a start, an end, a filter or a `__finally` funclet, and
/// for a filter the place to go on at.
fn scope_table(reader: &mut Reader, function: &RuntimeFunction) -> Option<HandlerMap<Reference>> {
    let mut map = HandlerMap::default();
    for _ in 0..reader.number()? {
        let scope = [reader.reference()?, reader.reference()?, reader.reference()?, reader.reference()?];
        let [_, _, filter, _] = scope.map(|field| map.add_reference(field));
        let handler =
            if scope[3] == Reference::Number(0) { Handler::Cleanup } else { Handler::Except { filter } };
        let first_handler = map.add_handler(handler, None);
        let end = offset_in(function, scope[1])
            .unwrap_or(function.end.saturating_sub(function.start.offset).into());
        map.add_site(offset_in(function, scope[0]).unwrap_or(end)..end, first_handler);
    }
    Some(map)
}

/// The last version of `FuncInfo`, which every compiler for 64-bit Windows writes.
const FUNCTION_INFO_MAGIC: u32 = 0x1993_0522;

/// `FuncInfo`. Each point of the code is in a numbered *state*. A state may have a cleanup funclet, may start a
/// try block, and leads to an outer state, so the states' lists of handlers share their tails.
fn function_info(reader: &mut Reader, function: &RuntimeFunction) -> Option<HandlerMap<Reference>> {
    let mut map = HandlerMap::default();
    (reader.number()? == FUNCTION_INFO_MAGIC).then_some(())?;
    let mut table = |entry_size| {
        let count = reader.number()?;
        let field = reader.reference()?;
        map.add_detail(count);
        Some((count, reader.table(field, count, entry_size)?))
    };
    let (state_count, mut states) = table(8)?;
    let (try_count, mut try_blocks) = table(20)?;
    let (change_count, mut state_changes) = table(8)?;
    // The frame offset of the runtime's scratch word, no exception specification, and flags such as noexcept.
    map.add_detail(reader.number()?);
    (reader.number()? == 0).then_some(())?;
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
            if outer_state == u32::MAX { None } else { *first_handlers.get(outer_state as usize)? };
        let own = caught.into_iter().map(|selector| Handler::Catch { selector });
        for handler in
            (cleanup != Reference::Number(0)).then_some(Handler::Cleanup).into_iter().chain(own).rev()
        {
            first = map.add_handler(handler, first);
        }
        first_handlers.push(first);
    }
    let mut sites = Vec::new();
    for _ in 0..change_count {
        let place = state_changes.reference()?;
        let state = state_changes.number()?;
        map.add_reference(place);
        map.add_detail(state);
        sites.extend(
            offset_in(function, place)
                .map(|start| (start, first_handlers.get(state as usize).copied().flatten())),
        );
    }
    let ends = sites
        .iter()
        .skip(1)
        .map(|&(start, _)| start)
        .chain([function.end.saturating_sub(function.start.offset).into()]);
    for (&(start, first_handler), end) in sites.iter().zip(ends) {
        map.add_site(start..end, first_handler);
    }
    Some(map)
}

/// Gives the block's first state, and the numbers of the types that it catches.
fn try_block(reader: &mut Reader, map: &mut HandlerMap<Reference>) -> Option<(u32, Vec<u64>)> {
    let numbers @ [first_state, _, _, catch_count] =
        [reader.number()?, reader.number()?, reader.number()?, reader.number()?];
    for number in numbers {
        map.add_detail(number);
    }
    let field = reader.reference()?;
    let mut catches = reader.table(field, catch_count, 20)?;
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
