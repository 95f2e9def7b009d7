//! The small sections whose bytes are known before layout: notes, and the interpreter's name.

use std::collections::BTreeMap;

use object::elf;

use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::elf::arch::Protection;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Hardening, Severity};
use crate::elf::program::Program;
use crate::output;

// The same bits stand for IBT and SHSTK on x86-64, and for BTI and PAC on AArch64.
const BRANCH_TARGETS: u32 = 1;
const RETURN_ADDRESSES: u32 = 2;
const NT_FDO_PACKAGING_METADATA: u32 = 0xcafe_1a7e;

#[derive(Clone)]
pub struct Notes {
    pub protection: Protection,
    interpreter: Vec<u8>,
    properties: Vec<u8>,
    /// With zeros for the ID, which is written last.
    build_id: Vec<u8>,
    package: Vec<u8>,
}

impl Notes {
    /// Where the ID starts in its note.
    pub const BUILD_ID_OFFSET: u64 = 16;

    pub fn new(program: &Program, reporter: &Reporter) -> Result<Self> {
        let config = program.config;
        let hardening = &program.config.output.hardening;
        let features = features(program, hardening, reporter)?;
        let is_x86 = program.arch.info().machine == elf::EM_X86_64;
        let branch_targets = features & BRANCH_TARGETS != 0 || (is_x86 && hardening.ibt_plt);
        // Like lld, and unlike GNU ld, held has no default: a compiler driver always names one.
        let interpreter =
            config.dynamic.interpreter.filter(|_| program.is_dynamic && !config.kind.is_shared());
        let text = |text: &[u8]| [text, b"\0"].concat();
        let build_id = config.output.build_id.as_ref().map(|style| vec![0; output::build_id_size(style)]);
        Ok(Self {
            protection: Protection { branch_targets, signed_pointers: !is_x86 && hardening.pac_plt },
            interpreter: interpreter.map(|path| text(path)).unwrap_or_default(),
            properties: note(b"GNU\0", elf::NT_GNU_PROPERTY_TYPE_0, properties(program, features)),
            build_id: note(b"GNU\0", elf::NT_GNU_BUILD_ID, build_id.unwrap_or_default()),
            package: note(
                b"FDO\0",
                NT_FDO_PACKAGING_METADATA,
                config.output.package_metadata.as_deref().map(text).unwrap_or_default(),
            ),
        })
    }

    pub fn bytes(&self, synthetic: SyntheticSection) -> &[u8] {
        match synthetic {
            SyntheticSection::Interpreter => &self.interpreter,
            SyntheticSection::Properties => &self.properties,
            SyntheticSection::BuildId => &self.build_id,
            _ => &self.package,
        }
    }
}

/// There is no note with nothing to say.
fn note(owner: &[u8; 4], kind: u32, description: Vec<u8>) -> Vec<u8> {
    if description.is_empty() {
        return description;
    }
    let header = [owner.len() as u32, description.len() as u32, kind].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), owner, &description].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The features that all objects support, and those that flags force.
fn features(program: &Program, hardening: &Hardening, reporter: &Reporter) -> Result<u32> {
    let target = program.arch.info();
    let checked: &[_] = match target.machine {
        elf::EM_X86_64 => &[
            (BRANCH_TARGETS, "GNU_PROPERTY_X86_FEATURE_1_IBT"),
            (RETURN_ADDRESSES, "GNU_PROPERTY_X86_FEATURE_1_SHSTK"),
        ],
        _ => &[(BRANCH_TARGETS, "GNU_PROPERTY_AARCH64_FEATURE_1_BTI")],
    };
    let mut common = None;
    let mut lacks = Vec::new();
    for id in program.objects().filter(|&id| !program.files[id].input.state.raw_binary) {
        let supported = program.sections.by_file[id].properties.get(target.features);
        common = Some(common.unwrap_or(supported) & supported);
        let missing = checked.iter().filter(|&&(bit, _)| supported & bit == 0 && hardening.report.is_some());
        lacks.extend(
            missing.map(|(_, name)| program.files[id].error(format_args!("it lacks the property {name}"))),
        );
    }
    match hardening.report {
        Some(Severity::Error) => Error::any(lacks)?,
        _ => {
            for lack in lacks.iter() {
                reporter.warn(lack);
            }
        }
    }
    let forced = [
        (hardening.force_ibt, "ibt", elf::EM_X86_64, BRANCH_TARGETS),
        (hardening.ibt_plt, "ibtplt", elf::EM_X86_64, 0),
        (hardening.force_shadow_stack, "shstk", elf::EM_X86_64, RETURN_ADDRESSES),
        (hardening.isa_needed != 0, "x86-64-*", elf::EM_X86_64, 0),
        (hardening.force_bti, "force-bti", elf::EM_AARCH64, BRANCH_TARGETS),
        (hardening.pac_plt, "pac-plt", elf::EM_AARCH64, RETURN_ADDRESSES),
    ];
    let mut features = common.unwrap_or(0);
    for (is_given, keyword, machine, bit) in forced {
        if is_given && machine == target.machine {
            features |= bit;
        } else if is_given {
            reporter.warn(format_args!("-z {keyword} is not for {}, and is not applied", target.name));
        }
    }
    Ok(features)
}

/// Sorted by type, as readers expect.
fn properties(program: &Program, features: u32) -> Vec<u8> {
    let target = program.arch.info();
    let is_x86 = target.machine == elf::EM_X86_64;
    let objects = program.objects().filter(|&id| !program.files[id].input.state.raw_binary);
    let objects: Vec<_> = objects.map(|id| &program.sections.by_file[id].properties).collect();
    let mut all = BTreeMap::new();
    if is_x86 {
        all.insert(elf::GNU_PROPERTY_X86_ISA_1_NEEDED, program.config.output.hardening.isa_needed);
    }
    for &(property, bits) in objects.iter().flat_map(|object| &object.0) {
        *all.entry(property).or_default() |= bits;
    }
    // A property's number says how its bits are joined.
    for (&property, bits) in &mut all {
        let is_in_all = || objects.iter().all(|object| object.0.iter().any(|&(other, _)| other == property));
        match property {
            elf::GNU_PROPERTY_UINT32_AND_LO..=elf::GNU_PROPERTY_UINT32_AND_HI => {
                *bits = objects.iter().fold(!0, |common, object| common & object.get(property));
            }
            elf::GNU_PROPERTY_UINT32_OR_LO..=elf::GNU_PROPERTY_UINT32_OR_HI => {}
            elf::GNU_PROPERTY_X86_UINT32_OR_LO..=elf::GNU_PROPERTY_X86_UINT32_OR_HI if is_x86 => {}
            elf::GNU_PROPERTY_X86_UINT32_OR_AND_LO..=elf::GNU_PROPERTY_X86_UINT32_OR_AND_HI
                if is_x86 && is_in_all() => {}
            _ => *bits = 0,
        }
    }
    all.insert(target.features, features);
    let present = all.into_iter().filter(|&(_, bits)| bits != 0);
    present.flat_map(|(property, bits)| [property, 4, bits, 0]).flat_map(u32::to_le_bytes).collect()
}
