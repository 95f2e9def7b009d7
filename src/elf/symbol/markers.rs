//! The names that the linker defines by convention, if something refers to them.

use object::elf;

use super::SymbolInputs;
use crate::base::text::{BString, join};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::OutputId;
use crate::elf::section::is_c_identifier;

/// A place in the output that has a conventional name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    FileHeader,
    /// `Start` and `Stop` keep the output's sections alive, unless `-z start-stop-gc`.
    Start(OutputId),
    Stop(OutputId),
    SyntheticStart(SyntheticSection),
    SyntheticEnd(SyntheticSection),
    TextEnd,
    DataEnd,
    BssStart,
    End,
    TlsModuleBase,
}

pub struct NamedMarker {
    pub name: BString,
    pub marker: Marker,
    pub visibility: u8,
}

/// Every name that the linker is ready to define.
pub fn all(SymbolInputs { config, machine, placement, policy, .. }: SymbolInputs) -> Vec<NamedMarker> {
    let mut all = Vec::new();
    if !config.duties().settles_symbols {
        return all;
    }
    let is_dynamic = policy.is_dynamic;
    let mut add = |name: BString, marker, visibility| all.push(NamedMarker { name, marker, visibility });
    let mut hide = |name: &str, marker| add(name.into(), marker, elf::STV_HIDDEN);
    for name in ["__ehdr_start", "__executable_start", "__dso_handle"] {
        hide(name, Marker::FileHeader);
    }
    hide("_GLOBAL_OFFSET_TABLE_", Marker::SyntheticStart(machine.got_base));
    hide("_PROCEDURE_LINKAGE_TABLE_", Marker::SyntheticStart(SyntheticSection::Plt));
    hide("_TLS_MODULE_BASE_", Marker::TlsModuleBase);
    if is_dynamic {
        hide("_DYNAMIC", Marker::SyntheticStart(SyntheticSection::Dynamic));
    }
    if config.output.eh_frame_header {
        hide("__GNU_EH_FRAME_HDR", Marker::SyntheticStart(SyntheticSection::EhFrameHdr));
    }
    let form = machine.class.relocation_form();
    if is_dynamic {
        // Start-up code then applies these relocations with the others, and must not twice.
        hide(form.ifunc_start_symbol, Marker::FileHeader);
        hide(form.ifunc_end_symbol, Marker::FileHeader);
    } else {
        hide(form.ifunc_start_symbol, Marker::SyntheticStart(SyntheticSection::PltRelocations));
        hide(form.ifunc_end_symbol, Marker::SyntheticEnd(SyntheticSection::PltRelocations));
    }
    for array in ["preinit_array", "init_array", "fini_array"] {
        let (start, end) = match placement.by_name.get(format!(".{array}").as_bytes()) {
            Some(&output) => (Marker::Start(output), Marker::Stop(output)),
            None => (Marker::FileHeader, Marker::FileHeader),
        };
        hide(&format!("__{array}_start"), start);
        hide(&format!("__{array}_end"), end);
    }

    let ends: [(Marker, &[&str]); 4] = [
        (Marker::TextEnd, &["etext", "_etext", "__etext"]),
        (Marker::DataEnd, &["edata", "_edata"]),
        (Marker::BssStart, &["__bss_start"]),
        (Marker::End, &["end", "_end"]),
    ];
    for (marker, names) in ends {
        for &name in names {
            add(name.into(), marker, elf::STV_DEFAULT);
        }
    }
    let visibility = config.symbols.start_stop_visibility.unwrap_or(elf::STV_PROTECTED);
    for (&name, &output) in placement.by_name.iter().filter(|(name, _)| is_c_identifier(name)) {
        add(join!("__start_", name), Marker::Start(output), visibility);
        add(join!("__stop_", name), Marker::Stop(output), visibility);
    }
    all
}
