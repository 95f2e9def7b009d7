//! The keywords that follow `-z`.

use object::elf;

use super::Flag;
use crate::base::text::Text;
use crate::cli::flag::Names;
use crate::cli::value::{Outcome, choose, number};
use crate::elf::options::{Config, Gcs, Separation, Severity, Stack};

const fn keyword(names: Names, help: &'static str, set: fn(&mut Config)) -> Flag {
    Flag::switch(names, help, set).z()
}

#[rustfmt::skip]
pub const KEYWORDS: &[Flag] = &[
    keyword(&["now"], "Bind all symbols at load time", |c| c.dynamic.bind_now = true),
    keyword(&["lazy"], "Bind functions at their first call (default)", |c| c.dynamic.bind_now = false),
    keyword(&["relro"], "Make relocated constants read-only (default)",
        |c| {
            c.layout.no_relro = false;
            c.layout.asks_for_relro = true;
        }),
    keyword(&["norelro"], "Leave them writable", |c| c.layout.no_relro = true),
    keyword(&["defs"], "As --no-undefined", |c| c.symbols.allow_undefined = Some(false)),
    keyword(&["undefs"], "Allow undefined symbols in objects", |c| c.symbols.allow_undefined = Some(true)),
    keyword(&["muldefs"], "As --allow-multiple-definition", |c| c.symbols.allow_duplicates = true),
    keyword(&["text"], "Refuse to relocate read-only sections (default)", |c| c.dynamic.allow_text_relocations = false),
    keyword(&["notext", "textoff"], "Allow it", |c| c.dynamic.allow_text_relocations = true),
    keyword(&["copyreloc"], "Allow copy relocations (default)", |c| c.dynamic.no_copy_relocations = false),
    keyword(&["nocopyreloc"], "Refuse them", |c| c.dynamic.no_copy_relocations = true),
    keyword(&["combreloc"], "Sort dynamic relocations (always done)", |_| {}).incidental(),
    keyword(&["pack-relative-relocs"], "Pack relative relocations as RELR", |c| c.dynamic.pack_relative = true),
    keyword(&["nopack-relative-relocs"], "Do not (default)", |c| c.dynamic.pack_relative = false),
    keyword(&["rodynamic"], "Make .dynamic read-only", |c| c.dynamic.read_only = true),
    keyword(&["origin"], "Set DF_1_ORIGIN", |c| c.dynamic.flags_1 |= elf::DF_1_ORIGIN),
    keyword(&["global"], "Set DF_1_GLOBAL", |c| c.dynamic.flags_1 |= elf::DF_1_GLOBAL),
    keyword(&["initfirst"], "Set DF_1_INITFIRST", |c| c.dynamic.flags_1 |= elf::DF_1_INITFIRST),
    keyword(&["interpose"], "Set DF_1_INTERPOSE", |c| c.dynamic.flags_1 |= elf::DF_1_INTERPOSE),
    keyword(&["loadfltr"], "Set DF_1_LOADFLTR", |c| c.dynamic.flags_1 |= elf::DF_1_LOADFLTR),
    keyword(&["nodefaultlib"], "Set DF_1_NODEFLIB", |c| c.dynamic.flags_1 |= elf::DF_1_NODEFLIB),
    keyword(&["nodelete"], "Set DF_1_NODELETE", |c| c.dynamic.flags_1 |= elf::DF_1_NODELETE),
    keyword(&["nodlopen"], "Set DF_1_NOOPEN", |c| c.dynamic.flags_1 |= elf::DF_1_NOOPEN),
    keyword(&["nodump"], "Set DF_1_NODUMP", |c| c.dynamic.flags_1 |= elf::DF_1_NODUMP),
    keyword(&["dynamic-undefined-weak"], "Let the loader bind undefined weak symbols (default if it runs)",
        |c| c.symbols.dynamic_undefined_weak = Some(true)),
    keyword(&["nodynamic-undefined-weak"], "Make them zero", |c| c.symbols.dynamic_undefined_weak = Some(false)),
    keyword(&["execstack"], "Make the stack executable", |c| c.layout.stack = Stack::Executable),
    keyword(&["execstack-if-needed"], "Do so if an object asks, as GNU ld does", |c| c.layout.stack = Stack::AsObjectsAsk),
    keyword(&["noexecstack"], "Do not, even if an object asks", |c| c.layout.stack = Stack::NotExecutable),
    Flag::checked(&["stack-size"], "N", "Ask for a stack of N bytes",
        |c, size| {
            c.layout.stack_size = number(size)?;
            Ok(())
        }).z(),
    Flag::checked(&["max-page-size"], "N", "Align segments to N bytes",
        |c, size| set_page_size(&mut c.layout.max_page_size, size)).z(),
    Flag::checked(&["common-page-size"], "N", "Set CONSTANT(COMMONPAGESIZE)",
        |c, size| set_page_size(&mut c.layout.common_page_size, size)).z(),
    keyword(&["separate-code"], "Give code its own pages of the file", |c| c.layout.separation = Separation::Code),
    keyword(&["separate-loadable-segments"], "Give every segment its own", |c| c.layout.separation = Separation::All),
    keyword(&["noseparate-code"], "Let segments share pages (default)", |c| c.layout.separation = Separation::None),
    keyword(&["keep-text-section-prefix"], "Make .text.hot, .text.unlikely and the like output sections",
        |c| c.layout.keep_text_prefixes = true),
    keyword(&["nokeep-text-section-prefix"], "Group them within .text (default)", |c| c.layout.keep_text_prefixes = false),
    keyword(&["start-stop-gc"], "Do not let __start_X keep the sections named X", |c| c.passes.start_stop_gc = true),
    keyword(&["nostart-stop-gc"], "Let it (default)", |c| c.passes.start_stop_gc = false),
    Flag::checked(&["start-stop-visibility"], "HOW", "Make __start_X hidden, protected (default) or default",
        |c, how| choose(&mut c.symbols.start_stop_visibility, how, &[
            ("default", Some(elf::STV_DEFAULT)),
            ("internal", Some(elf::STV_HIDDEN)),
            ("hidden", Some(elf::STV_HIDDEN)),
            ("protected", Some(elf::STV_PROTECTED)),
        ])).z(),
    keyword(&["sectionheader"], "Write the section table (default)", |c| c.output.no_section_table = false),
    keyword(&["nosectionheader"], "Leave it out, with the symbol table and debug info",
        |c| c.output.no_section_table = true),
    keyword(&["ibt", "force-ibt"], "Claim IBT even if an input does not", |c| c.output.hardening.force_ibt = true),
    keyword(&["force-bti"], "Claim BTI even if an input does not", |c| c.output.hardening.force_bti = true),
    keyword(&["shstk"], "Claim a shadow stack even if an input does not", |c| c.output.hardening.force_shadow_stack = true),
    keyword(&["ibtplt"], "Start each PLT entry with a branch target", |c| c.output.hardening.ibt_plt = true),
    keyword(&["pac-plt"], "Authenticate pointers in the PLT", |c| c.output.hardening.pac_plt = true),
    Flag::checked(&["gcs"], "WHEN", "Claim a guarded control stack: always, never, or implicit (default) if all objects do",
        |c, when| choose(&mut c.output.hardening.gcs, when, &[
            ("implicit", Gcs::Implicit), ("always", Gcs::Always), ("never", Gcs::Never),
        ])).z(),
    Flag::checked(&["cet-report"], "HOW", "For an object without IBT or SHSTK: none, warning or error",
        |c, how| choose(&mut c.output.hardening.cet_report, how, &SEVERITIES)).z(),
    Flag::checked(&["bti-report"], "HOW", "The same for an object without BTI",
        |c, how| override_severity(&mut c.output.hardening.bti_report, how)).z(),
    Flag::checked(&["gcs-report"], "HOW", "The same for an object without GCS",
        |c, how| override_severity(&mut c.output.hardening.gcs_report, how)).z(),
    Flag::checked(&["gcs-report-dynamic"], "HOW", "The same for a shared library without GCS, if the output claims it",
        |c, how| override_severity(&mut c.output.hardening.gcs_report_dynamic, how)).z(),
    Flag::checked(&["pauth-report"], "HOW", "The same for an object without a PAuth ABI, if another has one",
        |c, how| choose(&mut c.output.hardening.pauth_report, how, &SEVERITIES)).z(),
    keyword(&["x86-64-baseline"], "Require that level of processor",
        |c| c.output.hardening.isa_needed |= elf::GNU_PROPERTY_X86_ISA_1_BASELINE),
    keyword(&["x86-64-v2"], "Require that level of processor",
        |c| c.output.hardening.isa_needed |= elf::GNU_PROPERTY_X86_ISA_1_V2),
    keyword(&["x86-64-v3"], "Require that level of processor",
        |c| c.output.hardening.isa_needed |= elf::GNU_PROPERTY_X86_ISA_1_V3),
    keyword(&["x86-64-v4"], "Require that level of processor",
        |c| c.output.hardening.isa_needed |= elf::GNU_PROPERTY_X86_ISA_1_V4),
];

const SEVERITIES: [(&str, Option<Severity>); 3] =
    [("none", None), ("warning", Some(Severity::Warning)), ("error", Some(Severity::Error))];

/// For a report whose default depends on other flags, so that `none` differs from no keyword at all.
fn override_severity(report: &mut Option<Option<Severity>>, text: Text) -> Outcome {
    let mut severity = None;
    choose(&mut severity, text, &SEVERITIES)?;
    *report = Some(severity);
    Ok(())
}

fn set_page_size(page_size: &mut Option<u64>, text: Text) -> Outcome {
    let size = number(text)?;
    if !size.is_power_of_two() || size > 1 << 32 {
        return Err("expected a power of two, up to 4 GiB".into());
    }
    *page_size = Some(size);
    Ok(())
}
