//! Makes the output's bytes. The signature wants a hash of each page, so each job makes a whole number of pages, and
//! hashes them while they are in the cache.

mod relocate;
mod synthetic;
mod window;

use std::ops::Range;

use tracing::info_span;

use super::diagnostics::{self, BadReference};
use super::header;
use super::layout::{OutputSection, Placed};
use super::linked::Linked;
use super::linkedit::{Table, signature};
use super::model::names::TEXT;
use super::program::Program;
use crate::base::diag::Result;
use crate::base::sha256;
use crate::base::sys::{Mappings, Mode, NewFile, Trail};
use crate::base::text::BString;
use crate::output::{self, BuildId, CHUNK_SIZE, Destination, Outputs, Part};
use window::Window;

/// No instruction or pointer that a relocation changes is longer.
const MARGIN: u64 = 16;

enum Finding {
    Bad(BadReference),
    PageHashes(Vec<[u8; 32]>),
}

struct Writer<'l, 'a> {
    linked: &'l Linked<'a>,
    mappings: Mappings<'a>,
    header: Vec<u8>,
    /// The linker's own sections and the thunks, each after its offset in the file.
    synthetic: Vec<(u64, Vec<u8>)>,
}

pub fn write(linked: &Linked, destination: Destination) -> Result<Outputs> {
    let _span = info_span!("write").entered();
    let Linked { program, link_edit, .. } = linked;
    let config = program.config;
    let header = header::build(&linked.placed(), link_edit);
    let mut writer = Writer {
        linked,
        mappings: program.arena.mappings(),
        header: header.bytes,
        synthetic: synthetic::sections(linked)?,
    };
    let signed = if config.signs() { link_edit.place(Table::Signature).start } else { link_edit.end() };
    let part = |offset: u64| Part { offset, size: CHUNK_SIZE.min(signed - offset), source: () };
    let parts = Vec::from_iter((0..signed).step_by(CHUNK_SIZE as usize).map(part));
    let file = destination.create(config.output_path(), Mode::Executable)?;
    let written =
        output::write(&file, link_edit.end(), parts, Some(&BuildId::Xxh3), |part, out, findings| {
            let start = out.len();
            out.resize(start + part.size as usize, 0);
            writer.fill(&mut Window::new(part.offset, &mut out[start..]), &mut |bad| {
                findings.push(Finding::Bad(bad))
            });
            if config.signs() {
                findings.push(Finding::PageHashes(hash_pages(&out[start..])));
            }
        })?;
    let mut hashes = Vec::new();
    let mut bad_references = Vec::new();
    for finding in written.problems {
        match finding {
            Finding::Bad(bad) => bad_references.push(bad),
            Finding::PageHashes(pages) => hashes.extend(pages),
        }
    }
    bad_references.sort_by_key(|bad| bad.place);
    bad_references.dedup_by_key(|bad| bad.place);
    diagnostics::report_bad_references(program, &bad_references)?;
    let uuid = uuid(&written.build_id);
    if let Some(offset) = header.uuid_offset {
        writer.header[offset..][..uuid.len()].copy_from_slice(&uuid);
        file.write_at(offset as u64, &uuid)?;
    }
    if config.signs() {
        writer.sign(&file, signed, hashes, uuid)?;
    }
    Ok(Outputs { main: file, debug_file: None })
}

/// The files that `-object_path_lto` asks for.
pub fn kept_lto_objects(program: &Program) -> Vec<(BString, Vec<u8>)> {
    let compiled = program.files.iter().filter(|file| file.is_compiled);
    compiled.filter_map(|file| Some((file.own_path?.into(), file.object.bytes.to_vec()))).collect()
}

fn hash_pages(bytes: &[u8]) -> Vec<[u8; 32]> {
    sha256::of_each(&Vec::from_iter(bytes.chunks(signature::PAGE_SIZE as usize)))
}

/// It is marked as ld64's is: of version 3, which is made from a hash, and of RFC 9562's variant.
fn uuid(hash: &[u8]) -> [u8; 16] {
    let mut uuid: [u8; 16] = hash.try_into().expect("the hash has 128 bits");
    uuid[6] = uuid[6] & 0x0f | 0x30;
    uuid[8] = uuid[8] & 0x3f | 0x80;
    uuid
}

impl Writer<'_, '_> {
    /// The UUID has changed the header's pages since they were hashed.
    fn sign(&self, file: &NewFile, signed: u64, mut hashes: Vec<[u8; 32]>, uuid: [u8; 16]) -> Result<()> {
        let mut first_pages = vec![0; self.header.len().next_multiple_of(signature::PAGE_SIZE as usize)];
        self.fill(&mut Window::new(0, &mut first_pages), &mut |_| {});
        for (hash, new) in hashes.iter_mut().zip(hash_pages(&first_pages)) {
            *hash = new;
        }
        let text = self
            .linked
            .layout
            .segments
            .iter()
            .find(|segment| segment.name == TEXT)
            .expect("it holds the header");
        file.write_at(
            signed,
            &signature::encode(signed, &hashes, uuid, text, self.linked.program.config.is_executable()),
        )
    }

    fn fill(&self, window: &mut Window, report: &mut impl FnMut(BadReference)) {
        let Linked { layout, link_edit, .. } = self.linked;
        window.put(0, &self.header);
        for (offset, bytes) in self.synthetic.iter().chain(&link_edit.made) {
            window.put(*offset, bytes);
        }
        for section in layout.sections.iter().filter(|section| !section.is_zeros()) {
            let Some(part) = window.part_of(section.offset..section.offset + section.size) else { continue };
            let addresses = section.address + part.start..section.address + part.end;
            self.put_atoms(window, section, addresses.clone(), report);
            let first = link_edit.chains.partition_point(|&(address, _)| address + 8 <= addresses.start);
            for &(address, bits) in
                link_edit.chains[first..].iter().take_while(|&&(address, _)| address < addresses.end)
            {
                window.put(section.offset_of(address), &bits.to_le_bytes());
            }
        }
        let records = link_edit.place(Table::Symbols);
        if let Some(part) = window.part_of(records.clone()) {
            link_edit.symbols.write_records(part, |offset, bytes| window.put(records.start + offset, bytes));
        }
        let strings = link_edit.place(Table::Strings);
        if let Some(part) = window.part_of(strings.clone()) {
            link_edit.symbols.write_strings(part, |offset, bytes| window.put(strings.start + offset, bytes));
        }
    }

    fn put_atoms(
        &self,
        window: &mut Window,
        section: &OutputSection,
        addresses: Range<u64>,
        report: &mut impl FnMut(BadReference),
    ) {
        let placed @ Placed { program, layout, .. } = self.linked.placed();
        let members = section.members();
        let first = members.partition_point(|&id| {
            layout.addresses[id] + u64::from(program.atoms[id].size) <= addresses.start
        });
        let mut trail = Trail::new(&self.mappings);
        for &id in members[first..].iter().take_while(|&&id| layout.addresses[id] < addresses.end) {
            let address = layout.addresses[id];
            let data = program.data(id);
            if data.is_empty() {
                continue;
            }
            let offset = section.offset_of(address);
            if let Some(bytes) = window.whole(offset, data.len()) {
                bytes.copy_from_slice(data);
                relocate::apply_all(&placed, section, id, 0, bytes, report);
                trail.pass(data);
                continue;
            }
            // The atom goes on outside the window. Its part is made with a margin, so that no field is cut in two.
            let start = addresses.start.saturating_sub(address).saturating_sub(MARGIN);
            let end = (addresses.end - address + MARGIN).min(data.len() as u64);
            let part = &data[start as usize..end as usize];
            if program.has_relocations(id) {
                let mut bytes = part.to_vec();
                relocate::apply_all(&placed, section, id, start as u32, &mut bytes, report);
                window.put(offset + start, &bytes);
            } else {
                window.put(offset + start, part);
            }
            trail.pass(part);
        }
    }
}
