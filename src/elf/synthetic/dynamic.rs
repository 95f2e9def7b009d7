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

/// The value of an entry, which may be known only after layout.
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
            dynamic.add_relocations(program, relocations);
            dynamic.add_packed_relocations(program, relocations);
            dynamic.add_plt(program, slots);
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
        if placement.is_discarded(synthetic.section()) {
            return false;
        }
        self.0.push((tag, Value::SyntheticSection(synthetic)));
        if let Some(size_tag) = size_tag {
            self.0.push((size_tag, Value::SyntheticSize(synthetic)));
        }
        true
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
        if let Some(soname) = options.soname {
            self.number(DT_SONAME, strings.add(soname));
        }
        for name in &options.filters {
            self.number(DT_FILTER, strings.add(name));
        }
        for name in &options.auxiliaries {
            self.number(DT_AUXILIARY, strings.add(name));
        }

        let needed: Vec<&BStr> = libraries.iter().map(|library| BStr::new(library.name)).collect();
        let run_paths = runfiles::all_run_paths(config, &needed);
        let run_path_tag = if options.old_run_path_tag { DT_RPATH } else { DT_RUNPATH };
        self.add_list(run_path_tag, run_paths.iter().map(|path| path.as_bytes()), strings);

        self.add_list(DT_AUDIT, options.audit.iter().map(|name| name.as_bytes()), strings);
        // A library's auditors work only if the executable names them.
        let inherited = libraries.iter().flat_map(|library| &library.auditors).copied();
        let given = options.dependency_audit.iter().map(|name| name.as_bytes());
        self.add_list(DT_DEPAUDIT, given.chain(inherited), strings);
    }

    /// Adds one entry with each distinct name, joined by colons, unless there is no name.
    fn add_list<'b>(&mut self, tag: i64, names: impl Iterator<Item = Bytes<'b>>, strings: &mut Strings) {
        let distinct: Set<Bytes> = names.collect();
        if !distinct.is_empty() {
            self.number(tag, strings.add(Vec::from_iter(distinct).join(&b':')));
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
        let mut flags = 0;
        let mut flags_1 = options.flags_1;
        if options.bind_now {
            flags |= DF_BIND_NOW;
            flags_1 |= DF_1_NOW;
        }
        if options.flags_1 & DF_1_ORIGIN != 0 {
            flags |= DF_ORIGIN;
        }
        // The flag has the loader bind all names to the library's own, also those that a list leaves preemptible.
        if config.kind.is_shared() && config.symbols.symbolic == Symbolic::All && !policy.has_dynamic_list() {
            flags |= DF_SYMBOLIC;
        }
        if relocations.writes_text {
            flags |= DF_TEXTREL;
        }
        if slots.uses_static_tls {
            flags |= DF_STATIC_TLS;
        }
        if matches!(config.kind, OutputKind::Pie | OutputKind::StaticPie) {
            flags_1 |= DF_1_PIE;
        }

        if flags != 0 {
            self.number(DT_FLAGS, flags);
        }
        if flags_1 != 0 {
            self.number(DT_FLAGS_1, flags_1);
        }
        // The loader stores the address of its list of modules here, for a debugger to find.
        if !config.kind.is_shared() && !options.read_only {
            self.number(DT_DEBUG, 0_u32);
        }
        if relocations.writes_text {
            self.number(DT_TEXTREL, 0_u32);
        }
    }

    fn add_relocations(&mut self, program: &Program<'a>, relocations: &Relocations) {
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
            let count = relocations.relative_count();
            if count > 0 && !options.pack_for_android {
                self.number(form.relative_count_tag, count);
            }
        }
    }

    fn add_packed_relocations(&mut self, program: &Program<'a>, relocations: &Relocations) {
        let (tag, size, entry_size) = if program.config.dynamic.android_relr_tags {
            (DT_ANDROID_RELR, DT_ANDROID_RELRSZ, DT_ANDROID_RELRENT)
        } else {
            (DT_RELR, DT_RELRSZ, DT_RELRENT)
        };
        if relocations.has_packed()
            && self.add_section(&program.placement, tag, Some(size), SyntheticSection::PackedRelocations)
        {
            self.number(entry_size, program.class.word_size());
        }
    }

    fn add_plt(&mut self, program: &Program<'a>, slots: &Slots) {
        let placement = &program.placement;
        if slots.plt.symbols.is_empty() {
            return;
        }
        if !self.add_section(placement, DT_JMPREL, Some(DT_PLTRELSZ), SyntheticSection::PltRelocations) {
            return;
        }
        self.add_section(placement, DT_PLTGOT, None, SyntheticSection::GotPlt);
        self.number(DT_PLTREL, program.class.relocation_form().table_tag as u64);
        let mut marks = 0;
        for &id in &slots.plt.symbols {
            marks |= program.entry_of(id).st_other | slots.other_bits_of(id);
        }
        for tag in program.arch.plt_tags(slots.plt.protection, marks) {
            self.number(tag, 0_u32);
        }
    }

    fn add_symbols(&mut self, program: &Program<'a>, symbols: &DynamicSymbols<'a>) {
        self.add_section(&program.placement, DT_SYMTAB, None, SyntheticSection::DynamicSymbols);
        self.number(DT_SYMENT, program.class.symbol_size());
        self.add_section(&program.placement, DT_STRTAB, Some(DT_STRSZ), SyntheticSection::DynamicStrings);
        let add_unless_empty = |dynamic: &mut Self, tag, synthetic| {
            symbols.size(program, synthetic) > 0
                && dynamic.add_section(&program.placement, tag, None, synthetic)
        };
        add_unless_empty(self, DT_GNU_HASH, SyntheticSection::GnuHash);
        add_unless_empty(self, DT_HASH, SyntheticSection::SysvHash);
        add_unless_empty(self, DT_VERSYM, SyntheticSection::SymbolVersions);
        if add_unless_empty(self, DT_VERDEF, SyntheticSection::DefinedVersions) {
            self.number(DT_VERDEFNUM, symbols.versions.defined_count);
        }
        if add_unless_empty(self, DT_VERNEED, SyntheticSection::NeededVersions) {
            self.number(DT_VERNEEDNUM, symbols.versions.needed_count);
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
            if let Some(&output) = placement.by_name.get(name.as_bytes())
                && filled.contains(&output)
            {
                self.0.push((tag, Value::Output(output)));
                self.0.push((size_tag, Value::OutputSize(output)));
            }
        }
        let not_in_output = SymbolFlags::UNDEFINED | SymbolFlags::SHARED | SymbolFlags::DISCARDED;
        let functions =
            [(DT_INIT, config.symbols.init_function()), (DT_FINI, config.symbols.fini_function())];
        for (tag, name) in functions {
            if let Some(id) = program.find(name)
                && !program.symbols[id].has_any(not_in_output)
            {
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
