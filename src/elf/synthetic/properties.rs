//! Joins the objects' GNU properties. The output claims a protection only if every object supports it, or a flag
//! forces it, and needs whatever any object needs.

use std::collections::BTreeMap;

use object::elf;

use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::elf::arch::Protection;
use crate::elf::model::record::SectionRecord;
use crate::elf::options::{Gcs, Hardening, Severity};
use crate::elf::program::Program;
use crate::elf::section::{GNU_PROPERTY_AARCH64_FEATURE_PAUTH, PauthAbi, Properties};
use crate::passes::graph::FileId;

// The same bits stand for IBT and SHSTK on x86-64, and for BTI and PAC on AArch64.
const BRANCH_TARGETS: u32 = 1;
const RETURN_ADDRESSES: u32 = 2;
/// AArch64's shadow stack.
const GUARDED_CONTROL_STACK: u32 = 4;

/// Gives what the PLT must do, and the description of the output's note.
pub fn join(program: &Program, reporter: &Reporter) -> Result<(Protection, Vec<u8>)> {
    let objects = program.objects().filter(|&id| !program.files[id].input.state.raw_binary);
    let mut joiner = Joiner {
        program,
        reporter,
        hardening: &program.config.output.hardening,
        is_x86: program.arch.info().machine == elf::EM_X86_64,
        objects: objects.map(|id| (id, &program.sections.by_file[id].properties)).collect(),
        errors: Vec::new(),
    };
    joiner.warn_of_other_machine();
    joiner.check_objects();
    let features = joiner.features();
    let pauth_abi = joiner.pauth_abi();
    if !joiner.is_x86 && features & GUARDED_CONTROL_STACK != 0 {
        joiner.check_libraries()?;
    }
    let protection = Protection {
        branch_targets: features & BRANCH_TARGETS != 0 || (joiner.is_x86 && joiner.hardening.ibt_plt),
        signed_pointers: !joiner.is_x86 && joiner.hardening.pac_plt,
    };
    let description = joiner.describe(features, pauth_abi);
    Error::any(joiner.errors)?;
    Ok((protection, description))
}

struct Joiner<'a> {
    program: &'a Program<'a>,
    reporter: &'a Reporter,
    hardening: &'a Hardening,
    is_x86: bool,
    objects: Vec<(FileId, &'a Properties)>,
    errors: Vec<Error>,
}

impl Joiner<'_> {
    fn report(&mut self, severity: Option<Severity>, file: FileId, cause: std::fmt::Arguments) {
        let file = &self.program.files[file];
        match severity {
            Some(Severity::Error) => self.errors.push(file.error(cause)),
            Some(Severity::Warning) => self.reporter.warn(file.error(cause)),
            None => {}
        }
    }

    fn warn_of_other_machine(&self) {
        let hardening = self.hardening;
        let for_x86 = [
            (hardening.force_ibt, "ibt"),
            (hardening.ibt_plt, "ibtplt"),
            (hardening.force_shadow_stack, "shstk"),
            (hardening.isa_needed != 0, "x86-64-*"),
            (hardening.cet_report.is_some(), "cet-report"),
        ];
        let for_aarch64 = [
            (hardening.force_bti, "force-bti"),
            (hardening.pac_plt, "pac-plt"),
            (hardening.gcs != Gcs::Implicit, "gcs"),
            (hardening.bti_report.flatten().is_some(), "bti-report"),
            (hardening.gcs_report.flatten().is_some(), "gcs-report"),
            (hardening.gcs_report_dynamic.flatten().is_some(), "gcs-report-dynamic"),
            (hardening.pauth_report.is_some(), "pauth-report"),
        ];
        let machine = self.program.arch.info().name;
        let for_other_machine = if self.is_x86 { &for_aarch64[..] } else { &for_x86 };
        for &(is_given, keyword) in for_other_machine {
            if is_given {
                self.reporter.warn(format_args!("-z {keyword} is not for {machine}, and is not applied"));
            }
        }
    }

    /// Names the objects that lack a protection, where flags ask for that.
    fn check_objects(&mut self) {
        let hardening = self.hardening;
        // To claim what an object does not support may well crash the program.
        let if_forced = |is_forced| if is_forced { Some(Severity::Warning) } else { None };
        let checks = if self.is_x86 {
            [
                (BRANCH_TARGETS, "X86_FEATURE_1_IBT", hardening.cet_report),
                (RETURN_ADDRESSES, "X86_FEATURE_1_SHSTK", hardening.cet_report),
            ]
        } else {
            let bti = hardening.bti_report.unwrap_or(if_forced(hardening.force_bti));
            let gcs = hardening.gcs_report.unwrap_or(if_forced(hardening.gcs == Gcs::Always));
            [
                (BRANCH_TARGETS, "AARCH64_FEATURE_1_BTI", bti),
                (GUARDED_CONTROL_STACK, "AARCH64_FEATURE_1_GCS", gcs),
            ]
        };
        for (file, properties) in self.objects.clone() {
            if let Some(warning) = &properties.warning {
                self.report(Some(Severity::Warning), file, format_args!("{warning}"));
            }
            let supported = properties.get(self.program.arch.info().feature_property);
            for (bit, name, severity) in checks {
                if supported & bit == 0 {
                    self.report(severity, file, format_args!("it lacks the property GNU_PROPERTY_{name}"));
                }
            }
        }
    }

    /// The loader turns GCS off, or refuses the program, if a library lacks it.
    fn check_libraries(&mut self) -> Result<()> {
        // The libraries of the link may not be those that are loaded, so by default this is at most a warning.
        let inherited =
            if self.hardening.gcs_report.flatten().is_some() { Some(Severity::Warning) } else { None };
        let severity = self.hardening.gcs_report_dynamic.unwrap_or(inherited);
        if severity.is_none() {
            return Ok(());
        }
        for (id, file) in self.program.files.iter_enumerated().filter(|(_, file)| file.is_library()) {
            let mut properties = Properties::default();
            for header in file.headers {
                if header.kind() == elf::SHT_NOTE && file.section_name(header) == b".note.gnu.property" {
                    properties
                        .read_note(file.class, file.contents(header)?)
                        .map_err(|error| file.damaged(error))?;
                }
            }
            if properties.get(elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND) & GUARDED_CONTROL_STACK == 0 {
                let cause =
                    "the output claims GCS, and this library lacks GNU_PROPERTY_AARCH64_FEATURE_1_GCS";
                self.report(severity, id, format_args!("{cause}"));
            }
        }
        Ok(())
    }

    /// The bits of `property` that all objects have.
    fn common_bits(&self, property: u32) -> u32 {
        self.objects
            .iter()
            .map(|(_, object)| object.get(property))
            .reduce(|all, bits| all & bits)
            .unwrap_or(0)
    }

    fn features(&self) -> u32 {
        let hardening = self.hardening;
        let mut features = self.common_bits(self.program.arch.info().feature_property);
        let (branch_targets, return_addresses) = if self.is_x86 {
            (hardening.force_ibt, hardening.force_shadow_stack)
        } else {
            (hardening.force_bti, hardening.pac_plt)
        };
        if branch_targets {
            features |= BRANCH_TARGETS;
        }
        if return_addresses {
            features |= RETURN_ADDRESSES;
        }
        match hardening.gcs {
            Gcs::Always if !self.is_x86 => features | GUARDED_CONTROL_STACK,
            Gcs::Never if !self.is_x86 => features & !GUARDED_CONTROL_STACK,
            _ => features,
        }
    }

    /// The PAuth ABI that the objects name. They must agree on it.
    fn pauth_abi(&mut self) -> Option<PauthAbi> {
        if self.is_x86 {
            return None;
        }
        let (first, abi) =
            self.objects.iter().find_map(|&(file, object)| Some((file, *object.pauth_abis.first()?)))?;
        let first = self.program.files[first].input.id;
        let spell = |abi: PauthAbi| format!("platform {:#x}, version {:#x}", abi.platform, abi.version);
        for (file, object) in self.objects.clone() {
            if object.pauth_abis.is_empty() {
                let cause = format_args!("it names no PAuth ABI, and {first} does");
                self.report(self.hardening.pauth_report, file, cause);
            } else if let Some(&other) = object.pauth_abis.iter().find(|&&other| other != abi) {
                let own = spell(other);
                let theirs = spell(abi);
                let cause = format_args!("incompatible PAuth ABIs: it has {own}, and {first} has {theirs}");
                self.report(Some(Severity::Error), file, cause);
            }
        }
        Some(abi)
    }

    /// Joins the properties that are one word of bits. The range in which a property's number lies says how.
    fn words(&self) -> BTreeMap<u32, u32> {
        let mut words = BTreeMap::new();
        if self.is_x86 {
            words.insert(elf::GNU_PROPERTY_X86_ISA_1_NEEDED, self.hardening.isa_needed);
        }
        for &(property, bits) in self.objects.iter().flat_map(|(_, object)| &object.words) {
            *words.entry(property).or_default() |= bits;
        }
        for (&property, bits) in &mut words {
            let has_it = |object: &Properties| object.words.iter().any(|&(other, _)| other == property);
            match property {
                elf::GNU_PROPERTY_UINT32_AND_LO..=elf::GNU_PROPERTY_UINT32_AND_HI => {
                    *bits = self.common_bits(property);
                }
                elf::GNU_PROPERTY_UINT32_OR_LO..=elf::GNU_PROPERTY_UINT32_OR_HI => {}
                elf::GNU_PROPERTY_X86_UINT32_AND_LO..=elf::GNU_PROPERTY_X86_UINT32_AND_HI if self.is_x86 => {
                    *bits = self.common_bits(property);
                }
                elf::GNU_PROPERTY_X86_UINT32_OR_LO..=elf::GNU_PROPERTY_X86_UINT32_OR_HI if self.is_x86 => {}
                elf::GNU_PROPERTY_X86_UINT32_OR_AND_LO..=elf::GNU_PROPERTY_X86_UINT32_OR_AND_HI
                    if self.is_x86 && self.objects.iter().all(|(_, object)| has_it(object)) => {}
                _ => *bits = 0,
            }
        }
        words
    }

    /// The contents of the output's note, sorted by type, as readers expect.
    fn describe(&self, features: u32, pauth_abi: Option<PauthAbi>) -> Vec<u8> {
        let class = self.program.class;
        let mut words = self.words();
        words.insert(self.program.arch.info().feature_property, features);
        let mut all: BTreeMap<u32, Vec<u8>> = BTreeMap::new();
        for (property, bits) in words {
            if bits != 0 {
                all.insert(property, bits.to_le_bytes().into());
            }
        }
        if let Some(size) = self.objects.iter().filter_map(|(_, object)| object.stack_size).max() {
            let mut word = Vec::new();
            class.put_word(&mut word, size);
            all.insert(elf::GNU_PROPERTY_STACK_SIZE, word);
        }
        if self.objects.iter().any(|(_, object)| object.forbids_copies_of_protected) {
            all.insert(elf::GNU_PROPERTY_NO_COPY_ON_PROTECTED, Vec::new());
        }
        if let Some(PauthAbi { platform, version }) = pauth_abi {
            all.insert(
                GNU_PROPERTY_AARCH64_FEATURE_PAUTH,
                [platform, version].map(u64::to_le_bytes).concat(),
            );
        }
        let mut description = Vec::new();
        for (property, data) in all {
            description.extend(property.to_le_bytes());
            description.extend((data.len() as u32).to_le_bytes());
            description.extend(data);
            description.resize(description.len().next_multiple_of(class.word_size() as usize), 0);
        }
        description
    }
}
