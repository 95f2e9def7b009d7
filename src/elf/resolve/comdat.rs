//! COMDAT groups, and the one pass over each object's section headers that finds them.
//!
//! A compiler emits an inline function or a template instance in every object that uses it, since it cannot know
//! whether another has it. It puts the code, with its relocations and exception table, into a *section group*
//! (`SHT_GROUP`), which it names by a *signature* symbol. Of all the groups that have the flag `GRP_COMDAT` and
//! one signature, the linker keeps the first and discards the others whole. It never compares their bytes: the
//! language's one-definition rule says that they mean the same.
//!
//! A global symbol in a discarded group counts as a reference, and so reaches the copy that is kept. A local one
//! has no other copy. Code that refers to it is an error, and debug info that does gets a *tombstone* value.
//!
//! The same pass pairs each section with its relocations. The source is the gABI's "Section Groups".

use index_vec::IndexVec;
use object::elf;
use object::endian::U32;
use xxhash_rust::xxh3::xxh3_64;

use super::Names;
use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::base::par::{self, Interner, SharedWords};
use crate::base::sys::Bytes;
use crate::elf::file::{File, FileList};
use crate::elf::model::format::{LE, SHT_LLVM_ADDRSIG, SHT_LLVM_CALL_GRAPH_PROFILE, SectionHeader};
use crate::elf::model::record::SectionRecord;
use crate::elf::options::Config;
use crate::passes::extract::depth_first::Loaded;
use crate::passes::graph::FileId;

const GCC_LTO_PREFIX: &[u8] = b".gnu.lto_";
pub const OFFLOAD_PREFIX: &[u8] = b".gnu.offload_lto_";

/// What becomes of one section header: three flags, above the index of its relocation section.
#[derive(Clone, Copy, Default)]
pub struct Role(u32);

impl Role {
    const LINKED: u32 = 1 << 31;
    const DISCARDED: u32 = 1 << 30;
    const UNALLOCATED: u32 = 1 << 29;
    const RELOCATIONS_MASK: u32 = Self::UNALLOCATED - 1;

    pub fn is_linked(self) -> bool {
        self.0 & (Self::LINKED | Self::DISCARDED) == Self::LINKED
    }

    /// Another file has the first copy of its group.
    pub fn is_discarded(self) -> bool {
        self.0 & Self::DISCARDED != 0
    }

    /// The index of its relocation section.
    pub fn relocations(self) -> Option<usize> {
        match self.0 & Self::RELOCATIONS_MASK {
            0 => None,
            index => Some(index as usize),
        }
    }
}

#[derive(Default)]
pub struct SectionRoles<'a> {
    pub roles: Vec<Role>,
    /// The groups that are kept.
    pub groups: Vec<Group<'a>>,
    /// The discarded sections of debug info, each with the group that was kept in place of its own.
    pub kept_copies: Vec<(u32, KeptGroup)>,
    /// The index of `.llvm_addrsig`.
    pub address_table: Option<u32>,
    /// The index of `.llvm.call-graph-profile`.
    pub call_graph: Option<u32>,
    pub linked_count: usize,
    pub has_gcc_lto_code: bool,
    pub has_offload_code: bool,
    link_ordered: Vec<u32>,
    /// The signatures that are no global symbol's name.
    local_signatures: Vec<Bytes<'a>>,
}

#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub header: u32,
    pub members: &'a [U32<LE>],
    signature: Signature,
}

/// The first group of a signature.
#[derive(Clone, Copy)]
pub struct KeptGroup {
    pub file: FileId,
    pub header: u32,
}

impl KeptGroup {
    /// Packs a group into a word, so that the first group of the first linked file makes the highest bid.
    fn bid(loaded: &Loaded, file: usize, group: &Group) -> u64 {
        let turn = loaded.turn(FileId(file as u32)).unwrap_or(0);
        !(u64::from(turn) << 32 | u64::from(group.header))
    }

    fn from_bid(loaded: &Loaded, bid: u64) -> Self {
        let turn = (!bid >> 32) as usize;
        Self { file: loaded.order[turn], header: !bid as u32 }
    }
}

#[derive(Clone, Copy)]
enum Signature {
    /// It is not COMDAT, so every copy is kept.
    None,
    /// The index of its entry in the table of owners.
    Key(u32),
    /// Its place in `local_signatures`, until it has a key.
    Local(u32),
}

pub fn section_roles<'a>(
    config: &Config<'a>,
    files: &FileList<'a>,
    names: &Names<'a>,
    loaded: &Loaded,
) -> Result<IndexVec<FileId, SectionRoles<'a>>> {
    let mut roles_by_file = files.try_par_map(|id, file| {
        if loaded.contains(id) && !file.is_library() {
            SectionRoles::of(config, id, file, names)
        } else {
            Ok(SectionRoles::default())
        }
    })?;
    keep_first_groups(files, names, loaded, &mut roles_by_file);
    Ok(roles_by_file)
}

/// Every COMDAT group bids for its signature, and all but the highest bidder are discarded.
fn keep_first_groups<'a>(
    files: &FileList<'a>,
    names: &Names<'a>,
    loaded: &Loaded,
    roles_by_file: &mut IndexVec<FileId, SectionRoles<'a>>,
) {
    let signatures: Vec<Vec<Bytes>> = roles_by_file
        .iter_mut()
        .map(|section_roles| std::mem::take(&mut section_roles.local_signatures))
        .collect();
    let longest = signatures.iter().map(Vec::len).max().unwrap_or(0);
    let locals = Interner::new(signatures.iter().map(Vec::len).sum(), files.len(), longest);
    let owners = SharedWords::new(names.id_count() + locals.id_count());

    let bid = |file: usize, group: &Group| KeptGroup::bid(loaded, file, group);
    par::map_mut(&mut roles_by_file.raw, |file, section_roles| {
        for group in &mut section_roles.groups {
            if let Signature::Local(index) = group.signature {
                let name = signatures[file][index as usize];
                let is_same = |(file, index): (u32, u32)| signatures[file as usize][index as usize] == name;
                let key_id = locals.intern(xxh3_64(name), (file as u32, index), is_same);
                group.signature = Signature::Key((names.id_count() + key_id.index()) as u32);
            }
            if let Some(key) = group.key() {
                owners.prefetch(key);
            }
        }
        for group in &section_roles.groups {
            if let Some(key) = group.key() {
                owners.raise_to(key, bid(file, group));
            }
        }
    });
    par::map_mut(&mut roles_by_file.raw, |file, section_roles| {
        for key in section_roles.groups.iter().filter_map(Group::key) {
            owners.prefetch(key);
        }
        section_roles.discard(&files[FileId(file as u32)], |group| {
            let best = owners.get(group.key()?);
            if best == bid(file, group) {
                return None;
            }
            Some(KeptGroup::from_bid(loaded, best))
        });
    });
}

/// GCC's plugin replaces all of an object that has intermediate code, so `-r` must not put another object's
/// machine code beside any. If there is such an object, this returns it and drops the intermediate code.
pub fn drop_intermediate_code_if_mixed(
    files: &FileList,
    roles_by_file: &mut IndexVec<FileId, SectionRoles>,
) -> Option<FileId> {
    let is_content = |(header, role): (&SectionHeader, &Role)| {
        role.is_linked()
            && header.flags() & u64::from(elf::SHF_ALLOC) != 0
            && header.kind() != elf::SHT_NOTE
            && header.size() != 0
    };
    let plain = files.indices().skip(1).find(|&id| {
        !roles_by_file[id].has_gcc_lto_code
            && files[id].headers.iter().zip(&roles_by_file[id].roles).any(is_content)
    })?;
    for (file, section_roles) in files.iter().zip(roles_by_file.iter_mut()) {
        for (header, role) in file.headers.iter().zip(&mut section_roles.roles) {
            if role.is_linked() && file.section_name(header).starts_with(GCC_LTO_PREFIX) {
                role.0 &= !Role::LINKED;
                section_roles.linked_count -= 1;
            }
        }
    }
    Some(plain)
}

impl Group<'_> {
    fn key(&self) -> Option<usize> {
        if let Signature::Key(key) = self.signature { Some(key as usize) } else { None }
    }
}

impl<'a> SectionRoles<'a> {
    fn of(config: &Config<'a>, id: FileId, file: &File<'a>, names: &Names<'a>) -> Result<Self> {
        let key_ids = &names.by_file[id].key_ids;
        let _span = tracing::trace_span!("comdat").entered();
        if file.headers.len() >= Role::UNALLOCATED as usize {
            return Err(file.error("more than 2^29 sections"));
        }
        let mut section_roles = Self { roles: vec![Role::default(); file.headers.len()], ..Self::default() };
        for (index, header) in (0..).zip(file.headers).skip(1) {
            match header.kind() {
                elf::SHT_RELA | elf::SHT_REL | elf::SHT_CREL if header.info() != 0 => {
                    match section_roles.roles.get_mut(header.info() as usize) {
                        Some(target) if target.relocations().is_none() => target.0 |= index,
                        _ => return Err(file.damaged("relocations for no section, or a second set")),
                    }
                }
                elf::SHT_GROUP => section_roles.add_group(file, index, key_ids, names)?,
                // A tool that does not know this table renumbers the symbols, and clears the link.
                SHT_LLVM_ADDRSIG if header.linked_index() == 0 => section_roles.address_table = None,
                SHT_LLVM_ADDRSIG => section_roles.address_table = Some(index),
                SHT_LLVM_CALL_GRAPH_PROFILE => section_roles.call_graph = Some(index),
                _ => section_roles.add_section(config, id, file, index, header),
            }
        }
        Ok(section_roles)
    }

    #[inline]
    fn add_section(
        &mut self,
        config: &Config<'a>,
        id: FileId,
        file: &File<'a>,
        index: u32,
        header: &SectionHeader,
    ) {
        let has = |flag: u32| header.flags() & u64::from(flag) != 0;
        if has(elf::SHF_EXCLUDE) {
            self.has_gcc_lto_code |= file.section_name(header).starts_with(GCC_LTO_PREFIX);
            self.has_offload_code |= file.section_name(header).starts_with(OFFLOAD_PREFIX);
        }
        if (has(elf::SHF_EXCLUDE) && config.duties().obeys_directives) || header.kind() == elf::SHT_NULL {
            return;
        }
        if !has(elf::SHF_ALLOC) {
            let is_table = matches!(header.kind(), elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX | elf::SHT_STRTAB);
            let name = file.section_name(header);
            let is_debug =
                [&b".debug"[..], b".zdebug", b".stab"].iter().any(|prefix| name.starts_with(prefix));
            let is_internal = id == FileId::INTERNAL;
            if (is_table && !is_debug && !is_internal) || (is_debug && config.output.strip_debug) {
                return;
            }
        }
        let role = &mut self.roles[index as usize];
        role.0 |= Role::LINKED;
        if !has(elf::SHF_ALLOC) {
            role.0 |= Role::UNALLOCATED;
        }
        if has(elf::SHF_LINK_ORDER) && header.linked_index() != 0 {
            self.link_ordered.push(index);
        }
    }

    fn add_group(
        &mut self,
        file: &File<'a>,
        index: u32,
        key_ids: &[par::KeyId],
        names: &Names<'a>,
    ) -> Result<()> {
        let header = &file.headers[index as usize];
        let (flags, members) =
            file.array::<U32<LE>>(header)?.split_first().ok_or_else(|| file.damaged("empty group"))?;
        let symbol = header.info() as usize;
        if symbol >= file.symbols.len()
            || members.iter().any(|member| member.get(LE) as usize >= file.headers.len())
        {
            return Err(file.damaged("a group names a symbol or a section that does not exist"));
        }
        let signature = if flags.get(LE) & elf::GRP_COMDAT == 0 {
            Signature::None
        } else if symbol >= file.first_global {
            Signature::Key(key_ids[symbol - file.first_global].index() as u32)
        } else if let Some(key_id) = names.find(file.symbol_name(symbol)) {
            Signature::Key(key_id.index() as u32)
        } else {
            self.local_signatures.push(file.symbol_name(symbol));
            Signature::Local(self.local_signatures.len() as u32 - 1)
        };
        self.groups.push(Group { header: index, members, signature });
        Ok(())
    }

    /// Discards each group for which `beaten_by` names another, and the sections that follow a discarded one.
    fn discard(&mut self, file: &File<'a>, beaten_by: impl Fn(&Group<'a>) -> Option<KeptGroup>) {
        self.groups.retain(|group| {
            let Some(winner) = beaten_by(group) else { return true };
            for member in group.members.iter().map(|member| member.get(LE)) {
                let role = &mut self.roles[member as usize];
                role.0 |= Role::DISCARDED;
                if role.0 & Role::UNALLOCATED != 0 {
                    self.kept_copies.push((member, winner));
                }
            }
            false
        });
        for &index in &self.link_ordered {
            let parent = self.roles.get(file.headers[index as usize].linked_index() as usize);
            if !parent.is_some_and(|parent| parent.is_linked()) {
                self.roles[index as usize].0 |= Role::DISCARDED;
            }
        }
        self.linked_count = self.roles.iter().filter(|role| role.is_linked()).count();
    }
}
