//! Says when the addresses that a script dictates cost the output a protection.

use object::elf;

use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Linked, Segment};
use crate::elf::options::Paging;

pub fn check(linked: Linked, reporter: &Reporter) -> Result<()> {
    let both = elf::PF_W | elf::PF_X;
    for segment in &linked.layout.segments {
        if segment.kind == elf::PT_LOAD && segment.flags & both == both {
            check_writable_code(linked, segment, reporter)?;
        }
    }
    check_relro(linked, reporter);
    Ok(())
}

fn check_writable_code(linked: Linked, segment: &Segment, reporter: &Reporter) -> Result<()> {
    let options = &linked.program.config.reports;
    let mut message = format!("the segment at {:#x} is both writable and executable (RWX)", segment.address);
    let cause = shared_page(linked, segment);
    if let Some(cause) = &cause {
        message += cause;
    }
    if options.rwx_segments_are_errors {
        return Err(Error::Unlinkable(message));
    }
    if options.warn_rwx_segments.unwrap_or(cause.is_some()) {
        reporter.warn(message);
    }
    Ok(())
}

/// Explains a segment that nothing asked to be writable and executable.
fn shared_page(Linked { program, layout, .. }: Linked, segment: &Segment) -> Option<String> {
    if program.scripts.program_headers.is_some() || program.config.layout.paging != Paging::Demand {
        return None;
    }
    let members = layout.written().filter(|(_, output)| {
        output.takes_memory() && output.header.address.wrapping_sub(segment.address) < segment.memory_size
    });
    let name_of_one = |has: u32, lacks: u32| {
        let (id, _) = members.clone().find(|(_, output)| output.has(has) && !output.has(lacks))?;
        Some(program.placement.outputs[id].name.as_bstr())
    };
    let code = name_of_one(elf::SHF_EXECINSTR, elf::SHF_WRITE)?;
    let data = name_of_one(elf::SHF_WRITE, 0)?;
    Some(format!(
        ", since no page boundary parts {code} from {data}\n\
         >>> put `. = ALIGN(CONSTANT(MAXPAGESIZE));` between them, or pass --no-warn-rwx-segments"
    ))
}

fn check_relro(Linked { program, layout, .. }: Linked, reporter: &Reporter) {
    // `PHDRS` says what it wants, and firmware has no loader that would protect anything.
    let is_wanted = program.config.layout.asks_for_relro || layout.is_relocated_at_start(program);
    if !is_wanted || program.scripts.program_headers.is_some() || layout.segments.is_empty() {
        return;
    }
    let relro = layout.segments.iter().find(|segment| segment.kind == elf::PT_GNU_RELRO);
    let mut exposed = Vec::new();
    for (id, output) in layout.written().filter(|(_, output)| output.is_relro && output.takes_memory()) {
        if relro.is_none_or(|relro| output.header.address.wrapping_sub(relro.address) >= relro.memory_size) {
            exposed.push(program.placement.outputs[id].name.to_str_lossy());
        }
    }
    if !exposed.is_empty() {
        reporter.warn(format_args!(
            "RELRO cannot protect {}, which the layout puts among code or variables\n\
             >>> give such sections one run of pages of their own, or pass -z norelro",
            exposed.join(", ")
        ));
    }
}
