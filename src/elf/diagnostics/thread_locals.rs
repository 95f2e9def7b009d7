//! A thread-local variable and a plain one are reached by different code, so nothing can be both.

use object::elf;

use super::place::Places;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::elf::arch::Expression;
use crate::elf::file::SymbolPlace;
use crate::elf::linked::Linked;
use crate::elf::model::format::Relocation;
use crate::elf::program::Program;
use crate::elf::route::Router;
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::FileId;

/// The first plain and the first thread-local one among some mentions or sections.
struct Firsts<T> {
    plain: Option<T>,
    thread_local: Option<T>,
}

impl<T: Copy> Firsts<T> {
    const NONE: Self = Self { plain: None, thread_local: None };

    fn note(&mut self, item: T, is_thread_local: bool) {
        let first = if is_thread_local { &mut self.thread_local } else { &mut self.plain };
        first.get_or_insert(item);
    }

    /// The plain one and the thread-local one, if there are both.
    fn conflict(&self) -> Option<(T, T)> {
        Some((self.plain?, self.thread_local?))
    }
}

/// Refuses a name that is thread-local in one file and plain in another.
pub fn check_names(program: &Program) -> Result<()> {
    let Program { files, symbols, .. } = program;
    if symbols.partly_thread_local.is_empty() {
        return Ok(());
    }
    let mut witnesses: Map<SymbolId, Firsts<SymbolId>> =
        symbols.partly_thread_local.iter().map(|&id| (id, Firsts::NONE)).collect();
    for &file_id in program.resolution.loaded.order.iter().filter(|&&id| id != FileId::INTERNAL) {
        let file = &files[file_id];
        let mut addressed = None;
        for index in file.globals() {
            let mention = symbols.spans.id(file_id, index);
            let definition = symbols[mention].definition;
            let Some(firsts) = witnesses.get_mut(&definition) else { continue };
            let kind = file.symbols[index].st_type();
            let is_untyped_use =
                kind == elf::STT_NOTYPE && file.symbol_place(index) == SymbolPlace::Undefined;
            let counts = if file.is_library() {
                // Many a program has a thread-local `error` or `index` of its own, beside the C library's function.
                let is_bound_to_ours = symbols[definition].has_any(SymbolFlags::EXPORTED)
                    && file.symbol_place(index) == SymbolPlace::Undefined
                    && file.library.as_ref().is_some_and(|library| !library.asks_for_version(index));
                mention == definition || (is_bound_to_ours && !is_untyped_use)
            } else if is_untyped_use {
                // Only its relocations show what the object takes the name for.
                let addressed = addressed
                    .get_or_insert_with(|| addressed_by(&program.sections, &program.router, file_id));
                addressed.contains(&index)
            } else {
                true
            };
            if counts {
                firsts.note(mention, kind == elf::STT_TLS);
            }
        }
    }
    let conflicts: Vec<(SymbolId, SymbolId)> = witnesses.values().filter_map(Firsts::conflict).collect();
    let mut places = Places::new(program);
    program.config.common.reports.style.fail_on(&conflicts, |&(plain, thread_local)| {
        Error::Unlinkable(format!(
            "{} is thread-local in one file and not in another\n>>> thread-local in {}\n>>> plain in {}",
            program.spell(thread_local),
            places.of_symbol(thread_local),
            places.of_symbol(plain)
        ))
    })
}

/// The symbols of an object that its code and data take for plain ones.
fn addressed_by(sections: &Sections, router: &Router, file: FileId) -> Set<usize> {
    let mut addressed = Set::default();
    for id in sections.spans.ids(file) {
        let section = &sections[id];
        if !section.has_all(SectionFlags::ALLOCATED) {
            continue;
        }
        for relocation in section.relocations.iter().map(Relocation::from) {
            let expression = router.types.get(relocation.kind).expression;
            if !matches!(expression, Expression::Tls(_) | Expression::Nothing | Expression::Size) {
                addressed.insert(relocation.symbol as usize);
            }
        }
    }
    addressed
}

/// Refuses an output section with members of both kinds.
pub fn check_sections(Linked { program, layout, .. }: Linked) -> Result<()> {
    for (id, _) in layout.written().filter(|(_, output)| output.has(elf::SHF_TLS)) {
        let output = &program.placement.outputs[id];
        let mut firsts = Firsts::NONE;
        for member in output.descriptions().flat_map(|description| &layout.members[description].list) {
            let is_thread_local = member.flags.contains(SectionFlags::THREAD_LOCAL);
            if is_thread_local || member.size > 0 {
                firsts.note(member.id, is_thread_local);
            }
        }
        if let Some((plain, thread_local)) = firsts.conflict() {
            return Err(Error::Unlinkable(format!(
                "section {} would hold both the thread-local {} and the plain {}",
                output.name.escape_ascii(),
                program.label(thread_local),
                program.label(plain)
            )));
        }
    }
    Ok(())
}
