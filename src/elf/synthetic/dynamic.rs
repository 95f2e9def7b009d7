//! `.dynamic`: where the loader finds everything else.

use object::elf::*;

use super::dynamic_symbols::DynamicSymbols;
use super::relocations::Relocations;
use super::runfiles;
use crate::base::par::Set;
use crate::base::sys::Bytes;
use crate::base::text::{BStr, ByteSlice, Text};
use crate::cli::OutputKind;
use crate::elf::file::FileList;
use crate::elf::linked::Linked;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::Strings;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Config, Symbolic};
use crate::elf::placement::{OutputId, Placement};
use crate::elf::program::Program;
use crate::elf::select::Selection;
use crate::elf::slots::Slots;
use crate::elf::symbol::{Policy, SymbolFlags};
use crate::passes::graph::FileId;

const DT_RELRSZ: i64 = 35;
const DT_RELR: i64 = 36;
const DT_RELRENT: i64 = 37;
const DT_ANDROID_RELR: i64 = 0x6fff_e000;
const DT_ANDROID_RELRSZ: i64 = 0x6fff_e001;
const DT_ANDROID_RELRENT: i64 = 0x6fff_e003;

#[derive(Clone, Copy)]
enum Value<'a> {
    Number(u64),
    SyntheticSection(SyntheticSection),
    SyntheticSize(SyntheticSection),
    Output(OutputId),
    OutputSize(OutputId),
    Symbol(Text<'a>),
}

#[derive(Default)]
pub struct Dynamic<'a>(Vec<(i64, Value<'a>)>);

impl<'a> Dynamic<'a> {
    pub fn plan(
        program: &Program<'a>,
        selection: &Selection<'a>,
        slots: &Slots,
        relocations: &Relocations,
        symbols: &mut DynamicSymbols<'a>,
    ) -> Self {
        let mut dynamic = Self::default();
        if program.is_dynamic {
            dynamic.add_names(program.config, &program.files, &selection.libraries, &mut symbols.strings);
            dynamic.add_flags(program.config, &program.policy, slots, relocations);
            dynamic.add_relocations(program, slots, relocations);
            dynamic.add_symbols(program, symbols);
            dynamic.add_initializers(program, selection);
            dynamic.number(DT_NULL, 0_u32);
        }
        dynamic
    }

    fn number(&mut self, tag: i64, number: impl Into<u64>) {
        self.0.push((tag, Value::Number(number.into())));
    }

    /// Gives whether the section is there: a script may have discarded it.
    fn add_section(
        &mut self,
        placement: &Placement<'a>,
        tag: i64,
        size_tag: Option<i64>,
        synthetic: SyntheticSection,
    ) -> bool {
        let is_there = !placement.is_discarded(synthetic.section());
        let entries = [(tag, Value::SyntheticSection(synthetic))]
            .into_iter()
            .chain(size_tag.map(|tag| (tag, Value::SyntheticSize(synthetic))));
        self.0.extend(entries.filter(|_| is_there));
        is_there
    }

    fn add_names(
        &mut self,
        config: &Config<'a>,
        files: &FileList<'a>,
        libraries: &Set<FileId>,
        strings: &mut Strings,
    ) {
        let options = &config.dynamic;
        let libraries: Vec<_> = libraries.iter().filter_map(|&id| files[id].library.as_ref()).collect();
        for library in &libraries {
            self.number(DT_NEEDED, strings.add(library.name));
        }
        for (tag, names) in [
            (DT_SONAME, options.soname.as_slice()),
            (DT_FILTER, &options.filters),
            (DT_AUXILIARY, &options.auxiliaries),
        ] {
            for name in names.iter() {
                self.number(tag, strings.add(name));
            }
        }
        let run_path = if options.old_run_path_tag { DT_RPATH } else { DT_RUNPATH };
        let bytes =
            |names: &[Text<'a>]| -> Set<Bytes<'a>> { names.iter().map(|name| name.as_bytes()).collect() };
        // A library's auditors work only if the executable names them.
        let mut inherited = bytes(&options.dependency_audit);
        inherited.extend(libraries.iter().flat_map(|library| &library.auditors).copied());
        let needed: Vec<&BStr> = libraries.iter().map(|library| BStr::new(library.name)).collect();
        let all_run_paths = runfiles::all_run_paths(config, &needed);
        let run_paths: Set<&[u8]> = all_run_paths.iter().map(|path| path.as_bytes()).collect();
        for (tag, names) in
            [(run_path, run_paths), (DT_AUDIT, bytes(&options.audit)), (DT_DEPAUDIT, inherited)]
        {
            if !names.is_empty() {
                self.number(tag, strings.add(Vec::from_iter(names).join(&b':')));
            }
        }
    }

    fn add_flags(
        &mut self,
        config: &Config<'a>,
        policy: &Policy<'a>,
        slots: &Slots,
        relocations: &Relocations,
    ) {
        let options = &config.dynamic;
        let bit = |holds: bool, bit: u32| if holds { bit } else { 0 };
        // The flag has the loader bind all names to the library's own, also those that a list leaves preemptible.
        let is_symbolic =
            config.kind.is_shared() && config.symbols.symbolic == Symbolic::All && !policy.has_dynamic_list();
        let flags = bit(options.bind_now, DF_BIND_NOW)
            | bit(options.flags_1 & DF_1_ORIGIN != 0, DF_ORIGIN)
            | bit(is_symbolic, DF_SYMBOLIC)
            | bit(relocations.writes_text, DF_TEXTREL)
            | bit(slots.uses_static_tls, DF_STATIC_TLS);
        let flags_1 = options.flags_1
            | bit(options.bind_now, DF_1_NOW)
            | bit(matches!(config.kind, OutputKind::Pie | OutputKind::StaticPie), DF_1_PIE);
        // The loader stores a debugger's way in at DT_DEBUG.
        let has_debug = !config.kind.is_shared() && !options.read_only;
        let entries = [
            (flags != 0, DT_FLAGS, flags),
            (flags_1 != 0, DT_FLAGS_1, flags_1),
            (has_debug, DT_DEBUG, 0),
            (relocations.writes_text, DT_TEXTREL, 0),
        ];
        for (_, tag, value) in entries.into_iter().filter(|&(holds, ..)| holds) {
            self.number(tag, value);
        }
    }

    fn add_relocations(&mut self, program: &Program<'a>, slots: &Slots, relocations: &Relocations) {
        let options = &program.config.dynamic;
        let class = program.class;
        let form = class.relocation_form();
        let (tag, size) = if options.pack_for_android {
            (form.android_table_tag, form.android_size_tag)
        } else {
            (form.table_tag, form.size_tag)
        };
        if relocations.size() > 0
            && self.add_section(&program.placement, tag, Some(size), SyntheticSection::Relocations)
        {
            self.number(form.entry_size_tag, class.relocation_size());
            if let count @ 1.. = relocations.relative_count()
                && !options.pack_for_android
            {
                self.number(form.relative_count_tag, count);
            }
        }
        let (tag, size, entry_size) = if options.android_relr_tags {
            (DT_ANDROID_RELR, DT_ANDROID_RELRSZ, DT_ANDROID_RELRENT)
        } else {
            (DT_RELR, DT_RELRSZ, DT_RELRENT)
        };
        if relocations.has_packed()
            && self.add_section(&program.placement, tag, Some(size), SyntheticSection::PackedRelocations)
        {
            self.number(entry_size, class.word_size());
        }
        if !slots.plt.symbols.is_empty()
            && self.add_section(
                &program.placement,
                DT_JMPREL,
                Some(DT_PLTRELSZ),
                SyntheticSection::PltRelocations,
            )
        {
            self.add_section(&program.placement, DT_PLTGOT, None, SyntheticSection::GotPlt);
            self.number(DT_PLTREL, form.table_tag as u64);
            let marks = slots
                .plt
                .symbols
                .iter()
                .fold(0, |marks, &id| marks | program.entry_of(id).st_other | slots.marks_of(id));
            for tag in program.arch.plt_tags(slots.plt.protection, marks) {
                self.number(tag, 0_u32);
            }
        }
    }

    fn add_symbols(&mut self, program: &Program<'a>, symbols: &DynamicSymbols<'a>) {
        self.add_section(&program.placement, DT_SYMTAB, None, SyntheticSection::DynamicSymbols);
        self.number(DT_SYMENT, program.class.symbol_size());
        self.add_section(&program.placement, DT_STRTAB, Some(DT_STRSZ), SyntheticSection::DynamicStrings);
        let optional = [
            (DT_GNU_HASH, SyntheticSection::GnuHash, None),
            (DT_HASH, SyntheticSection::SysvHash, None),
            (DT_VERSYM, SyntheticSection::SymbolVersions, None),
            (
                DT_VERDEF,
                SyntheticSection::DefinedVersions,
                Some((DT_VERDEFNUM, symbols.versions.defined_count)),
            ),
            (
                DT_VERNEED,
                SyntheticSection::NeededVersions,
                Some((DT_VERNEEDNUM, symbols.versions.needed_count)),
            ),
        ];
        for (tag, synthetic, count) in optional {
            if symbols.size(program, synthetic) > 0
                && self.add_section(&program.placement, tag, None, synthetic)
                && let Some((tag, count)) = count
            {
                self.number(tag, count);
            }
        }
    }

    fn add_initializers(&mut self, program: &Program<'a>, selection: &Selection<'a>) {
        let Program { placement, config, .. } = program;
        let roots = program
            .sections
            .by_file
            .iter()
            .flat_map(|file_sections| &file_sections.roots)
            .filter(|&&id| selection.is_present(id));
        let filled: Set<OutputId> = roots.map(|&id| placement.output_of(id)).collect();
        let arrays = [
            (".preinit_array", DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ),
            (".init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ),
            (".fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ),
        ];
        for (name, tag, size_tag) in arrays {
            if let Some(&output) =
                placement.by_name.get(name.as_bytes()).filter(|output| filled.contains(*output))
            {
                self.0.extend([(tag, Value::Output(output)), (size_tag, Value::OutputSize(output))]);
            }
        }
        for (tag, name) in
            [(DT_INIT, config.symbols.init_function()), (DT_FINI, config.symbols.fini_function())]
        {
            if program.find(name).is_some_and(|id| {
                !program.symbols[id]
                    .has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED | SymbolFlags::DISCARDED)
            }) {
                self.0.push((tag, Value::Symbol(name)));
            }
        }
    }

    pub fn size(&self, class: ElfClass) -> u64 {
        class.dynamic_entry_size() * self.0.len() as u64
    }

    pub fn write(&self, linked: Linked, out: &mut Vec<u8>) {
        for &(tag, value) in &self.0 {
            let value = match value {
                Value::Number(number) => number,
                Value::SyntheticSection(synthetic) => linked.synthetic_address(synthetic).start(),
                Value::SyntheticSize(synthetic) => linked.layout.synthetic_size(synthetic),
                Value::Output(output) => linked.layout.outputs[output].header.address,
                Value::OutputSize(output) => linked.layout.outputs[output].header.size,
                Value::Symbol(name) => linked.address_named(name).unwrap_or(0),
            };
            linked.program.class.put_dynamic_entry(out, tag, value);
        }
    }
}
