//! Copies an object's symbol records to its module's stream, to the globals, or to both.

use std::ops::Range;

use bytes::BufMut;

use super::codeview::symbol::{self, *};
use super::codeview::{Record, SIGNATURE, records, set_u32, u32_at};
use super::losses::Losses;
use super::type_merge::{MergedTypes, TypeMap};

pub struct SymbolCopier<'t> {
    types: &'t MergedTypes,
    pub map: &'t TypeMap,
    /// References to procedures count the modules from 1.
    module_number: u16,
    /// The name in an object that LTO has made is that of a file in the cache, which differs between machines.
    pub drops_object_name: bool,
    pub symbols: Vec<u8>,
    pub globals: Vec<u8>,
    /// Where `symbols` holds offsets into the object's string table.
    pub string_fields: Vec<usize>,
    /// The offset of each open scope, and the kind of record that ends it.
    scopes: Vec<(usize, u16)>,
    /// Where the record at hand holds type indices.
    index_offsets: Vec<usize>,
}

impl<'t> SymbolCopier<'t> {
    pub fn new(types: &'t MergedTypes, module: usize, capacity: usize) -> Self {
        let mut symbols = Vec::with_capacity(capacity);
        symbols.put_slice(&SIGNATURE);
        Self {
            types,
            map: types.map_of(module),
            module_number: module as u16 + 1,
            drops_object_name: false,
            symbols,
            globals: Vec::new(),
            string_fields: Vec::new(),
            scopes: Vec::new(),
            index_offsets: Vec::new(),
        }
    }

    /// `subsection` has been relocated. `is_absent` tells whether a range of it names a place that the image lacks.
    pub fn copy(&mut self, subsection: &[u8], is_absent: impl Fn(Range<usize>) -> bool, losses: &mut Losses) {
        let mut skipped_scopes = 0;
        let mut end = 0;
        for (start, record) in records(subsection) {
            end = start + record.0.len();
            let kind = record.kind();
            if matches!(kind, S_END | S_PROC_ID_END | S_INLINESITE_END) {
                if skipped_scopes > 0 {
                    skipped_scopes -= 1;
                } else if self.scopes.last().is_some_and(|&(_, ender)| ends(kind, ender)) {
                    self.end_scope();
                }
                continue;
            }
            if kind == S_OBJNAME && self.drops_object_name {
                continue;
            }
            let is_understood = symbol::find_indices(record, &mut self.index_offsets).is_some();
            if !is_understood {
                losses.record(format_args!("a symbol record of kind {kind:#x}"));
            }
            if is_understood && skipped_scopes == 0 && !is_absent(start..end) {
                self.copy_record(record);
            } else if end_of_scope(kind).is_some() {
                skipped_scopes += 1;
            }
        }
        if end < subsection.len() {
            losses.record(format_args!("a symbol record that is cut short"));
        }
        while !self.scopes.is_empty() {
            self.end_scope();
        }
    }

    #[inline]
    fn copy_record(&mut self, record: Record) {
        let start = self.symbols.len();
        self.symbols.put_slice(record.0);
        symbol::pad(&mut self.symbols, start);
        let copy = &mut self.symbols[start..];
        for &offset in &self.index_offsets {
            if symbol::names_ids(record.kind()) {
                self.map.translate_id(copy, offset);
            } else {
                self.map.translate_type(copy, offset);
            }
        }
        let is_outermost = self.scopes.is_empty();
        if let Some(ender) = end_of_scope(record.kind()) {
            let parent = self.scopes.last().map_or(0, |&(parent, _)| parent);
            set_u32(copy, SCOPE_PARENT, parent as u32);
            self.scopes.push((start, ender));
        }
        match record.kind() {
            S_GPROC32 | S_GPROC32_ID => self.add_procedure(start, S_GPROC32, S_PROCREF),
            S_LPROC32 | S_LPROC32_ID => self.add_procedure(start, S_LPROC32, S_LPROCREF),
            S_GDATA32 | S_GTHREAD32 => self.globals.extend(self.symbols.drain(start..)),
            S_UDT | S_CONSTANT if is_outermost => self.globals.extend(self.symbols.drain(start..)),
            S_LDATA32 | S_LTHREAD32 if is_outermost => self.globals.put_slice(copy),
            S_FILESTATIC => self.string_fields.push(start + FILE_STATIC_OBJECT),
            _ => {}
        }
    }

    /// In an object a procedure names its id, and in a PDB its type. The globals get only a reference to it.
    fn add_procedure(&mut self, start: usize, kind: u16, reference_kind: u16) {
        let copy = &mut self.symbols[start..];
        if Record(copy).kind() != kind {
            copy[2..4].copy_from_slice(&kind.to_le_bytes());
            let id = u32_at(copy, PROCEDURE_TYPE).expect("the record is understood");
            set_u32(copy, PROCEDURE_TYPE, self.types.type_of_function(id));
        }
        let fields = [&[0; 4][..], &(start as u32).to_le_bytes(), &self.module_number.to_le_bytes()];
        symbol::put(
            &mut self.globals,
            reference_kind,
            &fields,
            symbol::name(Record(copy)).unwrap_or_default(),
        );
    }

    fn end_scope(&mut self) {
        let (start, ender) = self.scopes.pop().expect("a scope is open");
        let end = self.symbols.len() as u32;
        set_u32(&mut self.symbols, start + SCOPE_END, end);
        self.symbols.put_u16_le(2); // The record has nothing but its kind.
        self.symbols.put_u16_le(if ender == S_PROC_ID_END { S_END } else { ender });
    }
}

/// Whether a record of this kind ends a scope that expects `expected`. Any other end belongs to a record that was not
/// understood. LLVM ends a thunk as it ends a procedure.
fn ends(kind: u16, expected: u16) -> bool {
    kind == expected || (kind == S_PROC_ID_END && expected == S_END)
}
