//! `.eh_frame`, and the table of `.eh_frame_hdr` against it.

use foldhash::{HashMap, HashSet};

use crate::elf::Elf;
use crate::frames;

pub fn check(elf: &Elf) {
    let Some(frame) = elf.section(".eh_frame") else { return };
    let (records, terminators) = frames::records(frame.data);
    let cies: HashSet<usize> =
        records.iter().filter(|record| record.cie.is_none()).map(|cie| cie.range.start).collect();
    let mut fdes = Vec::new();
    let mut empty = HashSet::default();
    for record in &records {
        let at = record.range.start;
        require!(
            terminators.first().is_none_or(|&end| end > at),
            "a terminator hides the record at .eh_frame+{at:#x}"
        );
        match record.cie {
            Some(cie) if cies.contains(&cie) => {
                let address = frame.address + at as u64;
                fdes.push((frames::initial_location(frame.data, frame.address, record), address));
                if frames::is_empty(frame.data, record) {
                    empty.insert(address);
                }
            }
            Some(_) => complain!("the FDE at .eh_frame+{at:#x} has no CIE"),
            None => {}
        }
    }
    let Some(header) = elf.section(".eh_frame_hdr").filter(|header| header.size != 0) else { return };
    let [version, frame_encoding, count_encoding, table_encoding] = [0, 1, 2, 3].map(|at| header.data[at]);
    let mut at = 4;
    let mut next = |encoding| {
        at += frames::width(encoding);
        frames::pointer(header.data, header.address, at - frames::width(encoding), encoding)
    };
    require!(version == 1, ".eh_frame_hdr has the version {version}");
    require!(next(frame_encoding) == frame.address, ".eh_frame_hdr does not point to .eh_frame");
    let count = next(count_encoding);
    let table: Vec<(u64, u64)> = (0..count).map(|_| (next(table_encoding), next(table_encoding))).collect();
    require!(table.is_sorted_by_key(|entry| entry.0), "the table of .eh_frame_hdr is not sorted");
    let known: HashSet<&(u64, u64)> = fdes.iter().collect();
    for entry in &table {
        require!(known.contains(entry), ".eh_frame_hdr gives {:#x} an FDE that is not for it", entry.0);
    }
    // Of the entries for one address, an unwinder's search ends at the last.
    let found: HashMap<u64, u64> = table.into_iter().collect();
    for (location, _) in fdes.iter().filter(|fde| !empty.contains(&fde.1)) {
        let is_found = found.get(location).is_some_and(|fde| !empty.contains(fde));
        require!(is_found, ".eh_frame_hdr does not lead to the FDE for {location:#x}");
    }
}
