//! Shows the inputs to the optimiser, and keeps track of those that it takes.

use std::collections::BTreeMap;

use super::placeholder;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::par;
use crate::base::sys::Bytes;
use crate::base::text::BString;
use crate::elf::arch;
use crate::elf::file::{File, FileList, SymbolPlace, machine_of};
use crate::elf::options::{Config, Machine};
use crate::elf::program::Program;
use crate::elf::resolve::{MentionFlags, OFFLOAD_PREFIX, Resolution, Strength, Winner};
use crate::elf::symbol::SymbolFlags;
use crate::input::{Files, Format, Input};
use crate::lto::{Claim, Family, Optimizer, gcc_object, libcalls};
use crate::passes::graph::FileId;

/// What has become of an input.
enum Code {
    Machine,
    /// GCC's intermediate code. It has a placeholder, but the plugin sees it only if it is linked.
    Waiting,
    /// The plugin has seen it, and left it to the linker.
    Declined,
    Claimed(Claim),
}

pub struct Session<'b, 'a> {
    config: &'b Config<'a>,
    optimizer: &'b dyn Optimizer<'a>,
    originals: &'b [Input<'a>],
    /// The inputs, with a placeholder for each file of intermediate code.
    pub list: Vec<Input<'a>>,
    codes: Vec<Code>,
    /// For each input, its id in the last resolution. A repeated library has none.
    ids: Vec<Option<FileId>>,
    /// For each input, its id if the last resolution linked it.
    linked: Vec<Option<FileId>>,
    /// The places of the linked objects that hold code for an accelerator, rising.
    offloading: Vec<usize>,
    /// The paths of the files that were read, by the addresses of their bytes.
    paths: BTreeMap<usize, BString>,
}

impl<'b, 'a> Session<'b, 'a> {
    pub fn start(
        arena: &'a Arena,
        config: &'b Config<'a>,
        originals: &'b [Input<'a>],
        input_files: &Files,
        optimizer: &'b dyn Optimizer<'a>,
    ) -> Result<Self> {
        let machine =
            config.inputs.machine.or_else(|| originals.iter().find_map(|input| machine_of(input.bytes)));
        let number = arch::of(machine.unwrap_or(Machine::X86_64)).info().machine;
        let reads = input_files.reads().iter().filter(|read| !read.bytes.is_empty());
        let mut session = Self {
            config,
            optimizer,
            originals,
            list: originals.to_vec(),
            codes: originals.iter().map(|_| Code::Machine).collect(),
            ids: Vec::new(),
            linked: Vec::new(),
            offloading: Vec::new(),
            paths: reads.map(|read| (read.bytes.as_ptr().addr(), read.path.clone())).collect(),
        };
        let is_code = |input: &Input| !input.state.raw_binary && !input.state.just_symbols;
        let from_gcc = par::map(originals, |input| {
            if is_code(input) && machine_of(input.bytes) == machine {
                gcc_object::symbols(input.bytes)
            } else {
                None
            }
        });
        for (place, (input, symbols)) in originals.iter().zip(from_gcc).enumerate() {
            if let Some(symbols) = symbols {
                session.list[place].bytes = arena.keep(placeholder::make(number, place, &symbols));
                session.codes[place] = Code::Waiting;
            } else if Format::of(input.bytes) == Format::Bitcode
                && is_code(input)
                && !session.is_for_gcc()
                && let Some(claim) = session.offer(place)?
            {
                session.list[place].bytes = arena.keep(placeholder::make(number, place, &claim.symbols));
                session.codes[place] = Code::Claimed(claim);
            }
        }
        Ok(session)
    }

    fn is_for_gcc(&self) -> bool {
        self.optimizer.family() == Family::Gcc
    }

    fn offer(&self, place: usize) -> Result<Option<Claim>> {
        let Input { id, bytes, .. } = self.originals[place];
        let address = bytes.as_ptr().addr();
        let (start, path) = self.paths.range(..=address).next_back().expect("each input lies in a file");
        self.optimizer.offer(id.to_string(), path.as_ref(), (address - start) as u64, bytes)
    }

    /// Notes which inputs `program` has linked. Its files are the inputs in order, less repeated libraries.
    pub fn note_linked(&mut self, program: &Program<'a>) {
        let mut files = program.files.iter_enumerated().skip(1).peekable();
        self.ids.clear();
        for input in &self.list {
            let file = files.next_if(|(_, file)| std::ptr::eq(file.input.bytes, input.bytes));
            self.ids.push(file.map(|(id, _)| id));
        }
        self.linked =
            self.ids.iter().map(|id| id.filter(|&id| program.resolution.loaded.contains(id))).collect();
        if program.resolution.has_offload_code && self.config.duties().obeys_directives {
            let offloads =
                |&place: &usize| self.linked[place].is_some_and(|id| has_offload_code(&program.files[id]));
            self.offloading = (0..self.list.len()).filter(offloads).collect();
        }
    }

    /// What a code generator may call, no linked file defines, and a member of intermediate code does.
    pub fn missing_libcalls(&self, program: &Program<'a>) -> Vec<Bytes<'a>> {
        let is_intermediate = |place: &usize| matches!(self.codes[*place], Code::Waiting | Code::Claimed(_));
        let places = (0..self.list.len()).filter(is_intermediate);
        let (linked, members): (Vec<usize>, Vec<usize>) =
            places.partition(|&place| self.linked[place].is_some());
        if linked.is_empty() || !self.config.duties().links_libraries {
            return Vec::new();
        }
        let member_addresses: par::Set<usize> =
            members.iter().map(|&place| self.list[place].bytes.as_ptr().addr()).collect();
        let is_libcall = if self.is_for_gcc() { libcalls::is_for_gcc } else { libcalls::is_for_llvm };
        let is_missing =
            |name| program.find(name).is_none_or(|id| program.symbols[id].has_any(SymbolFlags::UNDEFINED));
        let mut missing = Vec::new();
        let mut built_in = Vec::new();
        for file in &program.files {
            if !member_addresses.contains(&file.input.bytes.as_ptr().addr()) {
                continue;
            }
            for index in file.globals().filter(|&index| file.symbol_place(index) != SymbolPlace::Undefined) {
                let name = file.symbol_name(index);
                let called = self.called_as(name);
                if is_libcall(called) && is_missing(name) {
                    missing.push(name);
                } else if self.is_for_gcc() && libcalls::is_built_into_gcc(called) && is_open(program, name) {
                    built_in.push(name);
                }
            }
        }
        if !built_in.is_empty() {
            let called = Vec::from_iter(built_in.iter().map(|name| self.called_as(name)));
            let mentions =
                par::map(&linked, |&place| gcc_object::mentions(self.originals[place].bytes, &called));
            missing.extend(mentions.into_iter().flatten().map(|index| built_in[index]));
        }
        missing
    }

    /// The name by which compiled code reaches a definition.
    fn called_as<'n>(&self, name: &'n [u8]) -> &'n [u8] {
        match name.strip_prefix(b"__wrap_") {
            Some(bare) if self.config.symbols.wrapped.iter().any(|&wrapped| wrapped == bare) => bare,
            _ => name,
        }
    }

    /// Returns whether the plugin took all the linked files with placeholders. The others now count as machine code.
    pub fn offer_linked(&mut self) -> Result<bool> {
        let mut took_all = true;
        for place in 0..self.list.len() {
            if self.linked[place].is_none() {
                continue;
            }
            match self.codes[place] {
                Code::Waiting => match self.offer(place)? {
                    Some(claim) => self.codes[place] = Code::Claimed(claim),
                    None => {
                        self.codes[place] = Code::Declined;
                        self.list[place].bytes = self.originals[place].bytes;
                        took_all = false;
                    }
                },
                Code::Machine if self.concerns_plugin(place) => {
                    self.offer(place)?;
                    self.codes[place] = Code::Declined;
                }
                _ => {}
            }
        }
        Ok(took_all)
    }

    /// GCC's plugin collects the code for accelerators from objects that it does not take. And with `-r`, it
    /// hands intermediate code on unless it has seen a plain object.
    fn concerns_plugin(&self, place: usize) -> bool {
        let Input { state, bytes, .. } = self.list[place];
        let is_joined =
            self.config.duties().keeps_intermediate_code && !state.just_symbols && !bytes.is_empty();
        self.is_for_gcc() && (is_joined || self.offloading.binary_search(&place).is_ok())
    }

    /// The linked files that the plugin has taken.
    pub fn claims(&self) -> impl Iterator<Item = (FileId, &Claim)> {
        self.codes.iter().zip(&self.linked).filter_map(|(code, &id)| match code {
            Code::Claimed(claim) => Some((id?, claim)),
            _ => None,
        })
    }

    pub fn replaced(&self) -> Vec<Input<'a>> {
        let is_replaced =
            |&place: &usize| matches!(self.codes[place], Code::Claimed(_)) && self.linked[place].is_some();
        (0..self.list.len()).filter(is_replaced).map(|place| self.originals[place]).collect()
    }

    /// LLVM's plugin has an index to write even for files that are not linked.
    pub fn has_work(&self) -> bool {
        let offloads = self.is_for_gcc() && !self.offloading.is_empty();
        offloads || self.codes.iter().any(|code| matches!(code, Code::Claimed(_)))
    }

    /// The inputs, with `objects` where the first of their sources was. Each file keeps its turn, so the same weak
    /// symbols win.
    pub fn replace(
        &self,
        files: &FileList,
        resolution: &Resolution,
        mut objects: Vec<Input<'a>>,
    ) -> Vec<Input<'a>> {
        let loaded = &resolution.loaded;
        let first_turn = self.claims().filter_map(|(id, _)| loaded.turn(id)).min();
        for object in &mut objects {
            object.state.turn = first_turn;
        }
        let mut list = Vec::new();
        let mut rivals = Vec::new();
        for (place, mut input) in self.originals.iter().copied().enumerate() {
            let is_linked = self.linked[place].is_some();
            if let Code::Claimed(_) = self.codes[place] {
                if is_linked {
                    list.append(&mut objects);
                }
                continue;
            }
            // A member stays in the link even if the code that wanted it is optimised away. The others stay
            // on offer to the new code, with any machine code that they have beside GCC's.
            if is_linked {
                input.state.lazy = false;
            }
            input.state.turn = self.linked[place].and_then(|id| loaded.turn(id));
            // References now come earlier than they did, perhaps before the definitions that they were bound to.
            if !is_linked && self.ids[place].is_some_and(|id| offers_settled_name(files, resolution, id)) {
                rivals.push(input);
            } else {
                list.push(input);
            }
            if first_turn.is_none() && self.offloading.last() == Some(&place) {
                list.append(&mut objects);
            }
        }
        list.append(&mut rivals);
        list
    }
}

/// Whether no object defines the name or insists on it yet, so that a reference might extract a member.
fn is_open(program: &Program, name: &[u8]) -> bool {
    let Some(id) = program.find(name) else { return true };
    let symbol = &program.symbols[id];
    symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) && !symbol.has_any(SymbolFlags::REQUIRED)
}

/// Whether a member that is not linked defines a name that the link has taken from another file.
fn offers_settled_name(files: &FileList, resolution: &Resolution, member: FileId) -> bool {
    let file = &files[member];
    let is_settled = |winner: Winner| match winner.strength {
        Strength::Passing | Strength::Reference => false,
        Strength::Shared => winner.mention_flags.contains(MentionFlags::REQUIRED),
        Strength::Weak | Strength::Common | Strength::Strong => true,
    };
    file.globals().zip(&resolution.names.by_file[member].key_ids).any(|(index, &key_id)| {
        file.symbol_place(index) != SymbolPlace::Undefined
            && resolution.definitions.best(key_id).is_some_and(is_settled)
    })
}

fn has_offload_code(file: &File) -> bool {
    file.headers.iter().any(|header| file.section_name(header).starts_with(OFFLOAD_PREFIX))
}
