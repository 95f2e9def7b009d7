//! Looks each function up as the unwinder does, and holds what it finds against the object's own unwind info.

use object::macho::N_SECT;

use super::atoms::{Cutter, Referent, records};
use super::image::Image;
use super::references::{Verdict, Visit, ensure};
use crate::bytes::{Bytes, Cursor, c_string, signed_at, u16_at, u32_at};

const MODE: u32 = 0x0f00_0000;
/// These bits name the personality, and say whether there is an exception table.
const LINKER_BITS: u32 = 0x7000_0000;

#[derive(Clone, Default)]
pub struct Unwind {
    /// From the start of its atom.
    offset: u64,
    length: u64,
    encoding: Option<u32>,
    /// The instructions of its CIE and of its FDE.
    program: Option<[Bytes; 2]>,
    pub personality: Option<Referent>,
    pub lsda: Option<Referent>,
}

/// The offsets of the pointers count from the section's start.
struct Frame {
    start: (usize, usize),
    length: u64,
    personality: Option<usize>,
    lsda: Option<(usize, usize)>,
    program: [Bytes; 2],
}

fn dwarf_mode(is_arm: bool) -> u32 {
    if is_arm { 0x0300_0000 } else { 0x0400_0000 }
}

/// Gives `None` for a CIE.
fn read_frame(section: Bytes, at: usize) -> Option<Frame> {
    let end = |record: usize| record + 4 + u32_at(section, record) as usize;
    let without_padding =
        |bytes: Bytes| &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let cie = at + 4 - Some(u32_at(section, at + 4) as usize).filter(|&distance| distance != 0)?;
    let letters = c_string(section, cie + 9);
    let mut cursor = Cursor { bytes: section, at: cie + 10 + letters.len() };
    for _ in 0..4 {
        cursor.uleb();
    }
    let (mut personality, mut start_size, mut lsda_size) = (None, 8, None);
    for letter in letters {
        let size_of = |encoding: u8| if encoding & 0xf == 0xb { 4 } else { 8 };
        match letter {
            b'R' => start_size = size_of(cursor.byte()),
            b'L' => lsda_size = Some(size_of(cursor.byte())),
            b'P' => (personality, cursor.at) = (Some(cursor.at + 1), cursor.at + 5),
            _ => {}
        }
    }
    let of_cie = without_padding(&section[cursor.at..end(cie)]);
    cursor.at = at + 8 + 2 * start_size;
    let skipped = cursor.uleb() as usize;
    let program = [of_cie, without_padding(&section[cursor.at + skipped..end(at)])];
    let length = signed_at(section, at + 8 + start_size, start_size);
    Some(Frame {
        start: (at + 8, start_size),
        length,
        personality,
        lsda: lsda_size.map(|size| (cursor.at, size)),
        program,
    })
}

fn frame_offsets(section: Bytes) -> impl Iterator<Item = usize> {
    let next =
        move |&at: &usize| Some(at + 4 + u32_at(section, at) as usize).filter(|&next| next < section.len());
    std::iter::successors(Some(0).filter(|_| !section.is_empty()), next)
        .take_while(move |&at| u32_at(section, at) != 0)
}

/// Gives each atom of an object its unwind info.
pub fn read_object(cutter: &mut Cutter) {
    let file = cutter.file;
    let locate = |cutter: &Cutter, address: u64| {
        cutter.locate(1 + file.sections.iter().position(|section| section.holds(address))?, address)
    };
    let mut all = Vec::new();
    for section in
        file.sections.iter().filter(|section| matches!(section.name, "__compact_unwind" | "__eh_frame"))
    {
        let mut by_offset = foldhash::HashMap::<usize, Vec<_>>::default();
        for record in records(section) {
            by_offset.entry(record.offset as usize).or_default().push(record);
        }
        let value = |at: usize, size| {
            let symbols = by_offset.get(&at).into_iter().flatten().filter(|record| record.is_external);
            let addresses = symbols.map(|record| {
                if record.kind == 0 {
                    file.symbols[record.index].value
                } else {
                    file.symbols[record.index].value.wrapping_neg()
                }
            });
            addresses.fold(signed_at(section.data, at, size), u64::wrapping_add)
        };
        let at_address = |address| locate(cutter, address).map(|(atom, offset)| Referent::At(atom, offset));
        let named = |at: usize| {
            let record = by_offset.get(&at)?[0];
            if record.is_external { Some(cutter.referent(record.index)) } else { at_address(value(at, 8)) }
        };
        if section.name == "__compact_unwind" {
            for at in (0..section.data.len()).step_by(32) {
                let lsda =
                    if by_offset.contains_key(&(at + 24)) { at_address(value(at + 24, 8)) } else { None };
                let encoding = Some(u32_at(section.data, at + 12))
                    .filter(|&encoding| encoding & MODE != dwarf_mode(file.is_arm));
                let length = u32_at(section.data, at + 8).into();
                all.push((
                    value(at, 8),
                    Unwind { length, encoding, personality: named(at + 16), lsda, ..Unwind::default() },
                ));
            }
            continue;
        }
        for frame in frame_offsets(section.data).filter_map(|at| read_frame(section.data, at)) {
            let pointee =
                |(at, size): (usize, usize)| (section.address + at as u64).wrapping_add(value(at, size));
            let lsda = frame
                .lsda
                .filter(|&(at, size)| value(at, size) != 0)
                .and_then(|field| at_address(pointee(field)));
            let personality = frame.personality.and_then(named);
            all.push((
                pointee(frame.start),
                Unwind {
                    length: frame.length,
                    program: Some(frame.program),
                    personality,
                    lsda,
                    ..Unwind::default()
                },
            ));
        }
    }
    for (address, unwind) in all.into_iter().filter(|(_, unwind)| unwind.length > 0) {
        let (atom, offset) = locate(cutter, address).expect("unwind info describes nothing");
        let known = &mut cutter.atoms[atom].unwinds;
        match known.iter_mut().rfind(|other| other.offset == offset) {
            Some(other) => {
                other.encoding = other.encoding.or(unwind.encoding);
                other.program = other.program.or(unwind.program);
                other.personality = other.personality.or(unwind.personality);
                other.lsda = other.lsda.or(unwind.lsda);
            }
            None => known.push(Unwind { offset, ..unwind }),
        }
    }
}

/// What `__unwind_info` says of one address.
#[derive(Default, PartialEq)]
struct Entry {
    start: u64,
    encoding: u32,
    personality_slot: Option<u64>,
    lsda: Option<u64>,
}

/// The last of `count` sorted items whose key is at most `wanted`.
fn last_up_to(count: usize, wanted: u32, key: impl Fn(usize) -> u32) -> Option<usize> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = (low + high) / 2;
        if key(middle) <= wanted { low = middle + 1 } else { high = middle }
    }
    low.checked_sub(1)
}

fn look_up(image: &Image, address: u64) -> Option<Entry> {
    let table = image.section("__unwind_info")?.data;
    let word = |at: usize| u32_at(table, at);
    let [version, common, common_count, personalities, _, index, index_count] =
        std::array::from_fn(|field| word(4 * field) as usize);
    assert_eq!(version, 1, "__unwind_info has another version");
    let offset = (address - image.base) as u32;
    let row = index
        + 12 * last_up_to(index_count, offset, |row| word(index + 12 * row))
            .filter(|&row| row + 1 < index_count)?;
    let page = word(row + 4) as usize;
    let (entries, count) =
        (page + usize::from(u16_at(table, page + 4)), usize::from(u16_at(table, page + 6)));
    let (start, encoding) = if word(page) == 2 {
        let entry = entries + 8 * last_up_to(count, offset, |entry| word(entries + 8 * entry))?;
        (word(entry), word(entry + 4))
    } else {
        assert_eq!(word(page), 3, "a page of __unwind_info is of an unknown kind");
        let entry = word(
            entries
                + 4 * last_up_to(count, offset, |entry| word(row) + (word(entries + 4 * entry) & 0xff_ffff))?,
        );
        let number = (entry >> 24) as usize;
        let own = page + usize::from(u16_at(table, page + 8));
        assert!(
            number < common_count + usize::from(u16_at(table, page + 10)),
            "an entry of __unwind_info has no encoding"
        );
        (
            word(row) + (entry & 0xff_ffff),
            word(if number < common_count { common + 4 * number } else { own + 4 * (number - common_count) }),
        )
    };
    let lsdas = word(row + 8) as usize;
    let listed = last_up_to((word(row + 20) as usize - lsdas) / 8, start, |entry| word(lsdas + 8 * entry))
        .map(|entry| lsdas + 8 * entry);
    let lsda = listed
        .filter(|&entry| word(entry) == start && encoding >> 30 & 1 == 1)
        .map(|entry| image.base + u64::from(word(entry + 4)));
    let personality_slot = (encoding as usize >> 28 & 3)
        .checked_sub(1)
        .map(|number| image.base + u64::from(word(personalities + 4 * number)));
    Some(Entry { start: image.base + u64::from(start), encoding, personality_slot, lsda })
}

/// The atom lies at `address`.
pub fn check(visit: &mut Visit, index: usize, address: u64) -> Verdict {
    let link = visit.link;
    let atom = &link.atoms[index];
    for unwind in &atom.unwinds {
        check_function(visit, unwind, address + unwind.offset)
            .map_err(|fault| format!("+{:#x}: its unwind info {fault}", unwind.offset))?;
    }
    // A function without unwind info must not get its neighbour's.
    for (_, offset) in link
        .symbols(index)
        .filter(|&(symbol, offset)| symbol.is(N_SECT) && offset < atom.size && link.section(index).is_code())
    {
        let is_described =
            atom.unwinds.iter().any(|unwind| offset.wrapping_sub(unwind.offset) < unwind.length);
        let encoding = look_up(&link.image, address + offset).map_or(0, |entry| entry.encoding);
        ensure(is_described || encoding == 0 || !link.is_held(), || {
            format!("+{offset:#x}: it has another function's unwind info")
        })?;
    }
    Ok(())
}

fn check_function(visit: &mut Visit, unwind: &Unwind, start: u64) -> Verdict {
    let image = &visit.link.image;
    let mut entry = look_up(image, start).unwrap_or_default();
    let last = look_up(image, start + unwind.length - 1).unwrap_or_default();
    ensure(entry == last, || "does not cover all of it".into())?;
    if entry.encoding & MODE == dwarf_mode(image.is_arm)
        || (unwind.program.is_some() && image.section("__unwind_info").is_none())
    {
        let section = image.section("__eh_frame").ok_or("leads to no __eh_frame")?;
        let pointee = |(at, size): (usize, usize)| {
            (section.address + at as u64).wrapping_add(signed_at(section.data, at, size))
        };
        let hint = entry.encoding as usize & 0xff_ffff;
        let offsets = if hint == 0 { frame_offsets(section.data).collect() } else { vec![hint] };
        let frame = offsets
            .into_iter()
            .filter_map(|at| read_frame(section.data, at))
            .find(|frame| pointee(frame.start) == start)
            .ok_or("has no FDE")?;
        ensure(Some(frame.program) == unwind.program && frame.length == unwind.length, || {
            "has another FDE".into()
        })?;
        entry.personality_slot = frame.personality.map(|at| pointee((at, 4)));
        entry.lsda = frame.lsda.filter(|&(at, size)| signed_at(section.data, at, size) != 0).map(pointee);
    } else {
        let expected = unwind.encoding.unwrap_or(if unwind.program.is_some() { MODE } else { 0 });
        ensure((entry.encoding ^ expected) & !LINKER_BITS == 0, || {
            format!("is {:#x}, and not {expected:#x}", entry.encoding)
        })?;
        // The unwinder counts an exception table's offsets, and reads a large frame's size, from the entry's start.
        let needs_start = unwind.lsda.is_some() || (!image.is_arm && expected & MODE == 0x0300_0000);
        ensure(entry.start == start || !needs_start, || "starts before it".into())?;
    }
    match (unwind.personality, entry.personality_slot) {
        (Some(personality), Some(slot)) => visit.pointer(slot, visit.link.meaning(personality), 0)?,
        (None, None) => {}
        _ => return Err("differs in its personality".into()),
    }
    match (unwind.lsda, entry.lsda) {
        (Some(lsda), Some(address)) => visit.address(address, visit.link.meaning(lsda)),
        (None, None) => Ok(()),
        _ => Err("differs in its exception table".into()),
    }
}
