//! Reads the exception table of the Itanium C++ ABI, the LSDA, which GCC and Clang also use under MinGW.
//!
//! The table is a header, the call sites, linked lists of actions that share their tails, the types
//! (numbered backwards from their end), and the lists of types that exception specifications allow.

use gimli::{DwEhPe, EndianSlice, LittleEndian, Reader, constants};

use super::{CallSite, Handler, HandlerMap, Link};
use crate::base::par::Map;

type Cursor<'a> = EndianSlice<'a, LittleEndian>;

impl<T> HandlerMap<T> {
    /// Reads the table at `start`, or gives `None` if it is damaged or unusual.
    ///
    /// `type_at(offset, encoding)` names the type whose entry lies at that offset in `bytes`. It is
    /// asked once for each type in use, also for the null entry of `catch (...)`.
    pub fn read_lsda(
        bytes: &[u8],
        start: usize,
        mut type_at: impl FnMut(usize, u8) -> Option<T>,
    ) -> Option<Self> {
        let position = |cursor: Cursor| bytes.len() - cursor.len();
        let mut header = cursor_at(bytes, start)?;
        // Pads that count from some other place than the function are not the function's own.
        if !read_encoding(&mut header)?.is_absent() {
            return None;
        }
        let type_encoding = read_encoding(&mut header)?;
        let mut types_end = None;
        if !type_encoding.is_absent() {
            let distance = read_size(&mut header)?;
            let end = position(header).checked_add(distance)?;
            if end > bytes.len() {
                return None;
            }
            types_end = Some(end);
        }
        let site_encoding = read_encoding(&mut header)?;
        let sites_size = read_size(&mut header)?;
        let mut site_table = header.split(sites_size).ok()?;
        let actions_start = position(header);

        let mut sites = Vec::new();
        let mut handlers = Lists::default();
        let mut allowed = Lists::default();
        while !site_table.is_empty() {
            let start = read_offset(&mut site_table, site_encoding)?;
            let length = read_offset(&mut site_table, site_encoding)?;
            let pad = read_offset(&mut site_table, site_encoding)?;
            // Zero means no action, and any other number is an offset plus one.
            let first_handler = match read_size(&mut site_table)?.checked_sub(1) {
                None => None,
                Some(action) => handlers.read(actions_start.checked_add(action)?, |at| {
                    read_action(bytes, at, types_end, &mut allowed).map(Some)
                })?,
            };
            sites.push(CallSite { start, length, pad, first_handler });
        }

        let handlers = handlers.links;
        let allowed = allowed.links;
        let caught = handlers.iter().filter_map(|link| match link.value {
            Handler::Catch { selector } => Some(selector),
            _ => None,
        });
        let mut types = Map::default();
        for number in caught.chain(allowed.iter().map(|link| link.value)) {
            if !types.contains_key(&number) {
                let distance = usize::try_from(number).ok()?.checked_mul(fixed_size(type_encoding)?)?;
                let entry = types_end?.checked_sub(distance)?;
                if entry < actions_start {
                    return None;
                }
                types.insert(number, type_at(entry, type_encoding.0)?);
            }
        }
        Some(Self { sites, handlers, allowed, references: types, details: Vec::new() })
    }
}

/// A value, and the offset of the next one in its list.
type Record<V> = (V, Option<usize>);

/// Linked lists that may share their tails. Each record is read and stored once.
struct Lists<V> {
    links: Vec<Link<V>>,
    by_offset: Map<usize, usize>,
}

impl<V> Default for Lists<V> {
    fn default() -> Self {
        Self { links: Vec::new(), by_offset: Map::default() }
    }
}

impl<V> Lists<V> {
    /// Reads the list at `start`, and gives the index of its first link. `record_at` reads the record at an offset.
    ///
    /// For both, `None` means damage, and `Some(None)` that the list has ended.
    fn read(
        &mut self,
        start: usize,
        mut record_at: impl FnMut(usize) -> Option<Option<Record<V>>>,
    ) -> Option<Option<usize>> {
        let first_new = self.links.len();
        let mut cursor = Some(start);
        let mut shared_tail = None;
        while let Some(offset) = cursor {
            if let Some(&known) = self.by_offset.get(&offset) {
                // To meet a link of this very walk is to go round in a circle.
                if known >= first_new {
                    return None;
                }
                shared_tail = Some(known);
                break;
            }
            let Some((value, next)) = record_at(offset)? else { break };
            self.by_offset.insert(offset, self.links.len());
            self.links.push(Link { value, next: Some(self.links.len() + 1) });
            cursor = next;
        }
        let Some(last) = self.links[first_new..].last_mut() else { return Some(shared_tail) };
        last.next = shared_tail;
        Some(Some(first_new))
    }
}

fn read_action(
    bytes: &[u8],
    at: usize,
    types_end: Option<usize>,
    allowed: &mut Lists<u64>,
) -> Option<Record<Handler>> {
    let mut cursor = cursor_at(bytes, at)?;
    let handler = match cursor.read_sleb128().ok()? {
        0 => Handler::Cleanup,
        selector @ 1.. => Handler::Catch { selector: selector as u64 },
        selector => {
            let list = types_end?.checked_add(usize::try_from(-(selector + 1)).ok()?)?;
            let first_allowed = allowed.read(list, |at| {
                let mut cursor = cursor_at(bytes, at)?;
                let number = cursor.read_uleb128().ok()?;
                if number == 0 {
                    return Some(None);
                }
                let next = bytes.len() - cursor.len();
                Some(Some((number, Some(next))))
            })?;
            Handler::Filter { selector, first_allowed }
        }
    };
    let here = bytes.len() - cursor.len();
    match isize::try_from(cursor.read_sleb128().ok()?).ok()? {
        0 => Some((handler, None)),
        distance => Some((handler, Some(here.checked_add_signed(distance)?))),
    }
}

fn cursor_at(bytes: &[u8], offset: usize) -> Option<Cursor<'_>> {
    Some(Cursor::new(bytes.get(offset..)?, LittleEndian))
}

fn read_encoding(cursor: &mut Cursor) -> Option<DwEhPe> {
    cursor.read_u8().ok().map(DwEhPe)
}

fn read_size(cursor: &mut Cursor) -> Option<usize> {
    cursor.read_uleb128().ok()?.try_into().ok()
}

fn read_offset(cursor: &mut Cursor, encoding: DwEhPe) -> Option<u64> {
    match encoding {
        constants::DW_EH_PE_uleb128 => cursor.read_uleb128().ok(),
        constants::DW_EH_PE_udata2 => cursor.read_u16().ok().map(u64::from),
        constants::DW_EH_PE_udata4 => cursor.read_u32().ok().map(u64::from),
        constants::DW_EH_PE_sdata4 => cursor.read_i32().ok().map(|offset| offset as u64),
        constants::DW_EH_PE_udata8 | constants::DW_EH_PE_sdata8 => cursor.read_u64().ok(),
        _ => None,
    }
}

fn fixed_size(encoding: DwEhPe) -> Option<usize> {
    match encoding.format() {
        constants::DW_EH_PE_udata2 | constants::DW_EH_PE_sdata2 => Some(2),
        constants::DW_EH_PE_udata4 | constants::DW_EH_PE_sdata4 => Some(4),
        constants::DW_EH_PE_absptr | constants::DW_EH_PE_udata8 | constants::DW_EH_PE_sdata8 => Some(8),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sites are `[start, length, pad, action]`. A type's entry holds its name four times.
    fn table(sites: &[[u8; 4]], actions: &[u8], types: &[u8], filters: &[u8]) -> Vec<u8> {
        let types: Vec<u8> = types.iter().rev().flat_map(|&name| [name; 4]).collect();
        let body = [&[0x01, 4 * sites.len() as u8], sites.as_flattened(), actions, &types].concat();
        [&[0xff, 0x9b, body.len() as u8], &body[..], filters].concat()
    }

    fn read(bytes: &[u8]) -> Option<HandlerMap<u8>> {
        HandlerMap::read_lsda(bytes, 0, |offset, _| Some(bytes[offset]))
    }

    fn canonical(bytes: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        read(bytes).unwrap().write_canonical(&mut out, |name, out| out.push(*name));
        out
    }

    #[test]
    fn a_shared_chain_is_stored_once() {
        // A cleanup, and two catches that each lead back to it.
        let actions = [0, 0, 1, 0x7d, 2, 0x7b];
        let map =
            read(&table(&[[0, 5, 20, 3], [5, 5, 30, 5], [10, 5, 40, 3]], &actions, b"il", &[])).unwrap();
        let catch = |selector| Link { value: Handler::Catch { selector }, next: Some(1) };
        assert_eq!(map.handlers, [catch(1), Link { value: Handler::Cleanup, next: None }, catch(2)]);
        assert_eq!(map.sites.iter().map(|site| site.first_handler).collect::<Vec<_>>(), [0, 2, 0].map(Some));
        assert!(map.references().eq(b"il"));
    }

    #[test]
    fn padding_and_unused_types_mean_nothing() {
        let plain = table(&[[0, 5, 20, 1]], &[1, 0], b"i", &[]);
        assert_eq!(canonical(&plain), canonical(&table(&[[0, 5, 20, 3]], &[9, 9, 1, 0, 0], b"ix", &[7])));
    }

    #[test]
    fn types_selectors_pads_and_filters_all_count() {
        let site = [[0, 5, 20, 1]];
        let tables = [
            table(&site, &[1, 0], b"i", &[]),
            table(&site, &[1, 0], b"l", &[]),
            table(&site, &[2, 0], b"li", &[]),
            table(&[[0, 5, 21, 1]], &[1, 0], b"i", &[]),
            table(&site, &[1, 1, 0, 0], b"i", &[]),
            table(&site, &[0x7f, 0], b"i", &[0]),
            table(&site, &[0x7f, 0], b"i", &[1, 0]),
            table(&site, &[0x7f, 0], b"l", &[1, 0]),
            table(&site, &[0x7e, 0], b"i", &[0, 1, 0]),
        ];
        let distinct: crate::base::par::Set<Vec<u8>> = tables.iter().map(|bytes| canonical(bytes)).collect();
        assert_eq!(distinct.len(), tables.len());
    }

    #[test]
    fn cycles_missing_types_and_a_foreign_pad_base_are_unreadable() {
        assert_eq!(read(&table(&[[0, 5, 20, 1]], &[0, 1, 0, 0x7d], b"", &[])), None);
        assert_eq!(read(&table(&[[0, 5, 20, 1]], &[2, 0], b"i", &[])), None);
        assert_eq!(read(&[0x1b, 0, 0, 0, 0, 0xff, 0x01, 0]), None);
    }

    #[test]
    fn damage_never_yields_more_than_the_bytes_hold() {
        let mut random = fastrand::Rng::with_seed(1);
        let sound = table(&[[0, 5, 20, 3], [5, 5, 30, 5]], &[0, 0, 1, 0x7d, 0x7f, 0x7b], b"il", &[2, 1, 0]);
        for _ in 0..20_000 {
            let mut bytes = sound.clone();
            for _ in 0..random.usize(1..4) {
                bytes[random.usize(..sound.len())] = random.u8(..);
            }
            assert!(read(&bytes).is_none_or(|map| map.handlers.len().max(map.allowed.len()) <= bytes.len()));
        }
    }
}
