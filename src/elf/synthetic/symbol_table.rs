//! `.symtab` and `.strtab`: each file's local symbols, and then each file's global ones.

use std::ops::Range;

use object::elf;

use super::{SHARD_SIZE, Shard, entry};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Set};
use crate::base::text::{self, BStr};
use crate::elf::file::FileList;
use crate::elf::linked::Linked;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{Sym, SymbolFields, append};
use crate::elf::model::record::SymbolRecord;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::Discard;
use crate::elf::program::Program;
use crate::elf::select::Selection;
use crate::elf::slots::Slots;
use crate::elf::symbol::{Symbol, SymbolFlags, SymbolId, Symbols};
use crate::passes::graph::FileId;
use crate::passes::slack::Ruler;

#[derive(Default)]
pub struct SymbolTable {
    class: ElfClass,
    /// The first run has the null symbol. Then come the files' runs of local symbols, and then those of global ones.
    runs: Vec<Run>,
    has_extended_indices: bool,
}

#[derive(Default)]
struct Run {
    file: FileId,
    symbols: Vec<Listed>,
    names_start: u64,
    /// This includes any slack after the names.
    names_size: u64,
}

#[derive(Clone, Copy)]
struct Listed {
    /// The index in the file's table. Zero stands for the null symbol in the first run, and in any other for a
    /// nameless `STT_FILE`.
    index: u32,
    name_length: u32,
}

impl Run {
    #[inline]
    fn push(&mut self, index: usize, name: &[u8]) {
        self.symbols.push(Listed { index: index as u32, name_length: name.len() as u32 });
        self.names_size += name.len() as u64 + 1;
    }

    fn write_names(&self, files: &FileList, out: &mut Vec<u8>) {
        let file = &files[self.file];
        let start = out.len();
        for &Listed { index, name_length } in &self.symbols {
            if index == 0 {
                out.push(0);
                continue;
            }
            file.prefetch_names_after(index as usize);
            let name_offset = file.symbols[index as usize].name_offset() as usize;
            // Each name brings its terminator.
            out.extend_from_slice(&file.symbol_names[name_offset..][..=name_length as usize]);
        }
        out.resize(start + self.names_size as usize, 0);
    }
}

impl SymbolTable {
    /// `retained` is the text of `--retain-symbols-file`.
    pub fn plan(
        program: &Program,
        selection: &Selection,
        slots: &Slots,
        retained: Option<&BStr>,
    ) -> Result<Self> {
        if program.config.output.strip_symbols && program.config.duties().settles_symbols {
            return Ok(Self::default());
        }
        let retained = retained.map(|text| text::lines(text).map(|line| &**text::trim(line)).collect());
        let chooser = Chooser { program, selection, slots, retained };
        let by_file = par::map_range(0..program.files.len(), |file| chooser.choose(FileId::new(file)));
        let (locals, globals): (Vec<Run>, Vec<Run>) = by_file.into_iter().unzip();
        let mut null = Run::default();
        null.push(0, b"");
        let mut runs: Vec<Run> = [null].into_iter().chain(locals).chain(globals).collect();
        if program.config.layout.is_stable {
            add_slack(&program.files, &mut runs);
        }
        let mut total = 0;
        for run in &mut runs {
            run.names_start = total;
            total += run.names_size;
        }
        if total > u32::MAX.into() {
            return Err(Error::Unlinkable("the symbols' names exceed 4 GiB; link with -s or -x".into()));
        }
        Ok(Self {
            class: program.class,
            runs,
            has_extended_indices: program.placement.outputs.len() >= elf::SHN_LORESERVE.into(),
        })
    }

    pub fn listed(&self, symbols: &Symbols) -> impl Iterator<Item = SymbolId> {
        let runs = self.runs.iter().skip(1);
        let spans = &symbols.spans;
        runs.flat_map(|run| {
            let from_file = run.symbols.iter().filter(|listed| listed.index != 0);
            from_file.map(|listed| spans.id(run.file, listed.index as usize))
        })
    }

    pub fn local_count(&self) -> u32 {
        self.runs[..self.runs.len().div_ceil(2)].iter().map(|run| run.symbols.len() as u32).sum()
    }

    fn sizes(&self, synthetic: SyntheticSection) -> impl Iterator<Item = u64> {
        self.runs.iter().map(move |run| match synthetic {
            SyntheticSection::Strings => run.names_size,
            SyntheticSection::Symbols => run.symbols.len() as u64 * self.class.symbol_size(),
            _ if self.has_extended_indices => (run.symbols.len() * size_of::<u32>()) as u64,
            _ => 0,
        })
    }

    pub fn size(&self, synthetic: SyntheticSection) -> u64 {
        self.sizes(synthetic).sum()
    }

    pub fn shards(&self, synthetic: SyntheticSection) -> Vec<Shard> {
        Shard::cut(self.sizes(synthetic), SHARD_SIZE)
    }

    pub fn write(&self, linked: Linked, synthetic: SyntheticSection, runs: Range<usize>, out: &mut Vec<u8>) {
        for run_index in runs {
            let run = &self.runs[run_index];
            if synthetic == SyntheticSection::Strings {
                run.write_names(&linked.program.files, out);
                continue;
            }
            let entries = linked.program.files[run.file].symbols;
            let file_symbols = linked.program.symbols.of(run.file);
            let mut name = run.names_start as u32;
            for &Listed { index, name_length } in &run.symbols {
                let (fields, section) = if run_index == 0 {
                    (SymbolFields::default(), 0)
                } else if index == 0 {
                    (FileScope::nameless_file(), 0)
                } else {
                    entry::describe(linked, &file_symbols[index as usize], &entries[index as usize])
                };
                if synthetic == SyntheticSection::Symbols {
                    self.class.put_symbol(out, SymbolFields { name, ..fields });
                } else {
                    let extended_index = if fields.section == elf::SHN_XINDEX { section } else { 0 };
                    append(out, extended_index.to_le_bytes());
                }
                name += name_length + 1;
            }
        }
    }
}

/// Without slack among the names, one new name changes `st_name` in all later symbols.
fn add_slack(files: &FileList, runs: &mut [Run]) {
    const FRACTION: u64 = 32;
    let mut runs = Vec::from_iter(runs.iter_mut().filter(|run| run.names_size > 0));
    let hashes = par::map(&runs, |run| files[run.file].name_hash());
    let ruler = Ruler::new(runs.iter().map(|run| run.names_size).sum::<u64>() / FRACTION, runs.len());
    let mut end = 0;
    for (run, &next_hash) in runs.iter_mut().zip(&hashes[1..]) {
        run.names_size = (end + run.names_size).next_multiple_of(ruler.spacing_before(next_hash)) - end;
        end += run.names_size;
    }
}

/// An `STT_FILE` owns the local symbols up to the next. This follows them through one object.
#[derive(Default)]
pub struct FileScope {
    files: usize,
    is_nameless: bool,
}

impl FileScope {
    pub fn nameless_file() -> SymbolFields {
        SymbolFields { kind: elf::STT_FILE, section: elf::SHN_ABS, ..Default::default() }
    }

    /// Whether the next local symbol would fall to a file that is not its own, unless a nameless one comes first.
    pub fn must_end_before(&mut self, kind: u8, was_global: bool) -> bool {
        if kind == elf::STT_FILE {
            self.files += 1;
            self.is_nameless = false;
            return false;
        }
        let has_no_owner = self.files == 0 || (was_global && self.files > 1);
        let must_end = has_no_owner && !self.is_nameless;
        self.is_nameless |= has_no_owner;
        must_end
    }
}

struct Chooser<'a> {
    program: &'a Program<'a>,
    selection: &'a Selection<'a>,
    slots: &'a Slots,
    retained: Option<Set<&'a [u8]>>,
}

impl Chooser<'_> {
    /// Gives the file's local and its global symbols.
    fn choose(&self, id: FileId) -> (Run, Run) {
        let _span = tracing::trace_span!("symtab").entered();
        let file = &self.program.files[id];
        let first = self.program.symbols.spans.range(id).start;
        let discards_locals = self.program.config.output.discard == Discard::All;
        let keeps_files = !discards_locals && self.retained.is_none();
        let start = if file.is_library() || discards_locals { file.first_global } else { 1 };
        let mut locals = Run { file: id, ..Run::default() };
        let mut globals = Run { file: id, ..Run::default() };
        let mut scope = FileScope::default();
        for (index, symbol) in self.program.symbols.of(id).iter().enumerate().skip(start) {
            if symbol.definition.index() != first + index || !self.is_in_output(symbol) {
                continue;
            }
            file.prefetch_names_after(index);
            let name = file.symbol_name(index);
            let entry = &file.symbols[index];
            let was_global = index >= file.first_global;
            let has_sound_name = (entry.name_offset() as usize) < file.symbol_names.len();
            let is_retained = symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED)
                || self.retained.as_ref().is_none_or(|names| names.contains(name));
            if !has_sound_name || !is_retained {
                continue;
            }
            if !was_global && self.is_discarded_local(symbol, name, entry) {
                continue;
            }
            if was_global && !symbol.has_any(SymbolFlags::LOCALIZED) {
                globals.push(index, name);
                continue;
            }
            if keeps_files && scope.must_end_before(entry.st_type(), was_global) {
                locals.push(0, b"");
            }
            locals.push(index, name);
        }
        (locals, globals)
    }

    #[inline]
    fn is_in_output(&self, symbol: &Symbol) -> bool {
        if symbol.has_any(SymbolFlags::SECTION | SymbolFlags::DISCARDED) {
            return false;
        }
        match symbol.section() {
            Some(_) if symbol.has_any(SymbolFlags::MERGED) => {
                self.selection.piece(&self.program.sections, symbol, 0).is_some()
            }
            Some(section) => self.selection.live.contains(section),
            None if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) => {
                !self.selection.needs.of(symbol.definition).is_empty()
                    || self.slots.copies.of(symbol.definition).is_some()
            }
            None => true,
        }
    }

    fn is_discarded_local(&self, symbol: &Symbol, name: &[u8], entry: &Sym) -> bool {
        let discard = self.program.config.output.discard;
        let drops_label = discard == Discard::Labels
            || (discard == Discard::MergeLabels && symbol.has_any(SymbolFlags::MERGED));
        (drops_label && name.starts_with(b".L"))
            || symbol.has_any(SymbolFlags::UNDEFINED)
            || entry.st_type() == elf::STT_SECTION
    }
}
