//! What resolution needs of an object: its external symbols, its COMDATs and its directives.
//!
//! An inline function or a template is compiled into every object that uses it, in a *COMDAT* section. The
//! first symbol in such a section is its *leader*. Of the sections whose leaders have one name, the linker keeps
//! one, by the rule that their *selection* gives. An *associative* section has no leader: it names a parent, and
//! is kept or discarded with that.
//!
//! | Selection | Of two sections with one leader |
//! |---|---|
//! | no duplicates | neither may stay: it is an error. `/Gy` uses this, only to let a function be collected |
//! | any | the first stays |
//! | same size, exact match | the first stays, and it is an error if their sizes or their bytes differ |
//! | largest | the larger stays |

use std::borrow::Cow;
use std::num::NonZeroU32;

use object::{LittleEndian as LE, pe};

use super::object::{Object, Symbol};
use crate::base::diag::{Error, Result};
use crate::base::text::Text;
use crate::cli::windows_words;
use crate::input;

pub struct Outline<'a> {
    pub externals: Vec<External>,
    /// The name of each of `externals`.
    pub names: Vec<Text<'a>>,
    /// There is one for each section number, whether or not that section is a COMDAT.
    pub comdats: Vec<Comdat>,
    pub directives: Vec<Cow<'a, [u8]>>,
    /// The compiler has listed the functions whose addresses are taken, for Control Flow Guard.
    pub has_guard_tables: bool,
}

#[derive(Clone, Copy)]
pub struct External {
    pub index: u32,
    pub section: u32,
    /// An offset in the section, an absolute value, or a common symbol's size.
    pub value: u32,
    pub kind: ExternalKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExternalKind {
    Undefined,
    /// Unless something defines it, it stands for the object's symbol whose index is `value`.
    Weak {
        /// The default is an absolute zero, which is how GCC writes a weak reference.
        is_reference: bool,
    },
    Common,
    Absolute,
    Leader,
    Defined,
}

#[derive(Clone, Copy, Default)]
pub struct Comdat {
    /// `IMAGE_COMDAT_SELECT_*`, or 0 for an ordinary section.
    pub selection: u8,
    /// The leader's symbol index, which is never the first: the section's own symbol comes before it.
    pub leader: Option<NonZeroU32>,
    pub has_external_leader: bool,
    /// Another object's copy is linked. This is set only in the record of a root.
    pub is_discarded: bool,
    /// The section at the end of its chain of parents: itself, unless it is associative.
    pub root: u32,
}

impl ExternalKind {
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Undefined | Self::Weak { is_reference: true })
    }
}

impl Comdat {
    /// The record of a section that is no COMDAT.
    pub fn ordinary(number: u32) -> Self {
        Self { root: number, ..Self::default() }
    }
    /// Whether other objects may have a copy of the section.
    pub fn allows_duplicates(self) -> bool {
        self.selection > pe::IMAGE_COMDAT_SELECT_NODUPLICATES
    }

    pub fn is_associative(self) -> bool {
        self.selection == pe::IMAGE_COMDAT_SELECT_ASSOCIATIVE
    }
}

/// The bits of the symbol `@feat.00` for `/guard:cf` and `/guard:ehcont`.
const GUARD_CF: u32 = 0x4800;

impl<'a> Outline<'a> {
    pub fn read(object: &Object<'a>) -> Result<Self> {
        let comdats = (0..=object.headers.len() as u32).map(Comdat::ordinary).collect();
        let directives = directives(object)?;
        let mut outline =
            Self { externals: Vec::new(), names: Vec::new(), comdats, directives, has_guard_tables: false };
        for (index, symbol) in object.symbols() {
            outline.add(object, index, symbol)?;
        }
        outline.find_roots(object)?;
        Ok(outline)
    }

    fn add(&mut self, object: &Object<'a>, index: usize, symbol: Symbol<'a>) -> Result<()> {
        let damaged = |cause| object.damaged(format_args!("symbol {} {cause}", object.symbol_name(symbol)));
        let auxiliary = || object.record(index + 1).ok_or_else(|| damaged("lacks its auxiliary record"));
        let mut value = symbol.value;
        let kind = match symbol.section {
            pe::IMAGE_SYM_UNDEFINED if symbol.class == pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL => {
                value = u32::from_le_bytes(*auxiliary()?.first_chunk().expect("a record is longer"));
                let default = object.symbol(value as usize).ok_or_else(|| damaged("stands for no symbol"))?;
                ExternalKind::Weak {
                    is_reference: default.section == pe::IMAGE_SYM_ABSOLUTE && default.value == 0,
                }
            }
            pe::IMAGE_SYM_UNDEFINED if value == 0 => ExternalKind::Undefined,
            pe::IMAGE_SYM_UNDEFINED => ExternalKind::Common,
            pe::IMAGE_SYM_ABSOLUTE => {
                if value & GUARD_CF != 0 && object.symbol_name(symbol) == "@feat.00" {
                    self.has_guard_tables = true;
                }
                ExternalKind::Absolute
            }
            pe::IMAGE_SYM_DEBUG => return Ok(()),
            number => {
                let comdat =
                    self.comdats.get_mut(number as usize).ok_or_else(|| damaged("is in no section"))?;
                if symbol.is_section_definition() {
                    return define_section(object, number as u32, auxiliary()?, comdat);
                }
                if comdat.selection != 0 && !comdat.is_associative() && comdat.leader.is_none() {
                    comdat.leader = NonZeroU32::new(index as u32);
                    if symbol.is_external() {
                        comdat.has_external_leader = true;
                    }
                    ExternalKind::Leader
                } else {
                    ExternalKind::Defined
                }
            }
        };
        if symbol.is_external() {
            let name = object.symbol_name(symbol);
            if kind == ExternalKind::Common && name == "__gnu_lto_slim" {
                return Err(Error::bad_file(
                    object.id,
                    "GCC's LTO is not supported for Windows; compile without -flto, or with -ffat-lto-objects",
                ));
            }
            self.externals.push(External {
                index: index as u32,
                section: symbol.section as u32,
                value,
                kind,
            });
            self.names.push(name);
        }
        Ok(())
    }

    /// Until now, an associative section's `root` has been its parent. This follows each chain of parents to its end.
    fn find_roots(&mut self, object: &Object) -> Result<()> {
        let mut chain = Vec::new();
        for number in 1..self.comdats.len() {
            let mut root = number;
            while self.comdats[root].is_associative() {
                chain.push(root);
                root = self.comdats[root].root as usize;
                if !(1..self.comdats.len()).contains(&root) || chain.len() > self.comdats.len() {
                    let name = object.section_name(number as u32);
                    return Err(
                        object.damaged(format_args!("the associative section {name} has no valid parent"))
                    );
                }
            }
            for link in chain.drain(..) {
                self.comdats[link].root = root as u32;
            }
        }
        Ok(())
    }
}

fn define_section(object: &Object, number: u32, auxiliary: &[u8], comdat: &mut Comdat) -> Result<()> {
    let is_comdat = object.header(number).characteristics.get(LE) & pe::IMAGE_SCN_LNK_COMDAT != 0;
    if !is_comdat || comdat.selection != 0 {
        return Ok(());
    }
    let (definition, _) =
        object::from_bytes::<pe::ImageAuxSymbolSection>(auxiliary).expect("a record is as long");
    let known_selections = pe::IMAGE_COMDAT_SELECT_NODUPLICATES..=pe::IMAGE_COMDAT_SELECT_LARGEST;
    if !known_selections.contains(&definition.selection) {
        let cause = format!(
            "section {} has the unknown COMDAT selection {}",
            object.section_name(number),
            definition.selection
        );
        return Err(Error::bad_file(object.id, cause));
    }
    comdat.selection = definition.selection;
    if comdat.is_associative() {
        let high = if object.is_big() { definition.high_number.get(LE) } else { 0 };
        comdat.root = u32::from(high) << 16 | u32::from(definition.number.get(LE));
    }
    Ok(())
}

fn directives<'a>(object: &Object<'a>) -> Result<Vec<Cow<'a, [u8]>>> {
    let mut words = Vec::new();
    for (header, number) in object.headers.iter().zip(1..) {
        if &header.name != b".drectve" {
            continue;
        }
        let Some(Cow::Borrowed(text)) = input::decode(object.contents(number)?) else {
            return Err(object.damaged(".drectve is not UTF-8"));
        };
        words.extend(
            windows_words::split(text).map_err(|_| object.damaged("a quote in .drectve is left open"))?,
        );
    }
    Ok(words)
}
