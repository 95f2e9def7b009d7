//! The libraries that a link with bitcode asks for. The optimiser must hear of them before it drops what they use.

use object::elf;

use super::placeholder;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::par::{self, Map};
use crate::elf::arch;
use crate::elf::file::machine_of;
use crate::elf::load::Wish;
use crate::elf::model::record::SectionRecord;
use crate::elf::model::widen;
use crate::elf::options::{Config, Machine};
use crate::elf::program::Program;
use crate::input::{Format, Input};
use crate::lto::bitcode;

/// The wishes of the objects and the bitcode that `resolve` links from `inputs`.
pub fn wishes<'a>(
    arena: &'a Arena,
    config: &Config,
    inputs: &[Input<'a>],
    resolve: impl Fn(&[Input<'a>]) -> Result<Program<'a>>,
) -> Result<Vec<Wish<'a>>> {
    if !par::map(inputs, has_wishes).contains(&true) {
        return Ok(Vec::new());
    }
    let machine = config.inputs.machine.or_else(|| inputs.iter().find_map(|input| machine_of(input.bytes)));
    let machine = arch::of(machine.unwrap_or(Machine::X86_64)).info().machine;
    let mut list = inputs.to_vec();
    let mut originals = Map::default();
    for (place, input) in list.iter_mut().enumerate() {
        if !is_bitcode(input) {
            continue;
        }
        let entries = bitcode::entries(input.bytes).unwrap_or_default();
        let symbols = Vec::from_iter(entries.into_iter().map(|entry| entry.symbol));
        let stand_in = arena.keep(placeholder::make(machine, place, &symbols));
        originals.insert(stand_in.as_ptr(), input.bytes);
        input.bytes = stand_in;
    }
    let program = resolve(&list)?;
    let mut wishes = program.dependent_libraries();
    for &file in &program.resolution.loaded.order {
        let input = program.files[file].input;
        if let Some(original) = originals.get(&input.bytes.as_ptr()) {
            let names = bitcode::dependent_libraries(original).unwrap_or_default();
            wishes.extend(names.into_iter().map(|name| (name, input.id)));
        }
    }
    Ok(wishes)
}

fn is_bitcode(input: &Input) -> bool {
    !input.state.raw_binary && !input.state.just_symbols && Format::of(input.bytes) == Format::Bitcode
}

fn has_wishes(input: &Input) -> bool {
    if is_bitcode(input) {
        return bitcode::dependent_libraries(input.bytes).is_some_and(|names| !names.is_empty());
    }
    let headers = widen::section_headers(input.bytes);
    headers.unwrap_or_default().iter().any(|header| header.kind() == elf::SHT_LLVM_DEPENDENT_LIBRARIES)
}
