//! The names that the linker defines by convention, if something refers to them.

use object::elf;

use super::Sources;
use crate::base::text::{BString, join};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::OutputId;
use crate::elf::section::is_c_identifier;

/// A place in the output that has a conventional name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    FileHeader,
    /// These two keep the output's sections alive, unless `-z start-stop-gc`.
    Start(OutputId),
    Stop(OutputId),
    SyntheticStart(SyntheticSection),
    SyntheticEnd(SyntheticSection),
    TextEnd,
    DataEnd,
    ZeroStart,
    End,
    ThreadBase,
}

/// Each name, with what it marks and its visibility.
pub fn all(Sources { config, machine, placement, policy, .. }: Sources) -> Vec<(BString, Marker, u8)> {
    let mut all = Vec::new();
    if !config.duties().settles_symbols {
        return all;
    }
    let is_dynamic = policy.is_dynamic;
    let mut hide = |name: &str, marker| all.push((name.into(), marker, elf::STV_HIDDEN));
    for name in ["__ehdr_start", "__executable_start", "__dso_handle"] {
        hide(name, Marker::FileHeader);
    }
    hide("_GLOBAL_OFFSET_TABLE_", Marker::SyntheticStart(machine.got_base));
    hide("_PROCEDURE_LINKAGE_TABLE_", Marker::SyntheticStart(SyntheticSection::Plt));
    hide("_TLS_MODULE_BASE_", Marker::ThreadBase);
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
        let output = placement.by_name.get(format!(".{array}").as_bytes()).copied();
        hide(&format!("__{array}_start"), output.map_or(Marker::FileHeader, Marker::Start));
        hide(&format!("__{array}_end"), output.map_or(Marker::FileHeader, Marker::Stop));
    }

    let ends: [(Marker, &[&str]); 4] = [
        (Marker::TextEnd, &["etext", "_etext", "__etext"]),
        (Marker::DataEnd, &["edata", "_edata"]),
        (Marker::ZeroStart, &["__bss_start"]),
        (Marker::End, &["end", "_end"]),
    ];
    for (marker, names) in ends {
        all.extend(names.iter().map(|&name| (name.into(), marker, elf::STV_DEFAULT)));
    }
    let visibility = config.symbols.start_stop_visibility.unwrap_or(elf::STV_PROTECTED);
    for (&name, &output) in placement.by_name.iter().filter(|(name, _)| is_c_identifier(name)) {
        all.push((join!("__start_", name), Marker::Start(output), visibility));
        all.push((join!("__stop_", name), Marker::Stop(output), visibility));
    }
    all
}
