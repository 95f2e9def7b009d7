//! The names that come from outside the objects. LTO resolves several times, and a pipe can be read once.

use crate::base::diag::Result;
use crate::base::par::{Map, Set};
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::elf::load;
use crate::elf::options::Config;
use crate::input::Files;
use crate::script::ast::VersionNode;
use crate::script::version::{parse_dynamic_list, parse_version_script};

pub struct SymbolLists<'a> {
    pub version_nodes: Vec<VersionNode<'a>>,
    /// From dynamic lists and `--export-dynamic-symbol`.
    pub dynamic_lists: Vec<VersionNode<'a>>,
    /// What LTO compiled from members that `--exclude-libs` names.
    pub excluded: Set<Bytes<'a>>,
    /// The names that a mention in intermediate code made hidden or protected, with that `st_other`.
    pub visibilities: Map<Bytes<'a>, u8>,
    /// What LTO has to compile in case the code generator calls it.
    pub libcalls: Set<Bytes<'a>>,
}

type Parser<'a> = fn(Text<'a>, Text<'a>) -> Result<Vec<VersionNode<'a>>>;

impl<'a> SymbolLists<'a> {
    pub fn read(config: &Config<'a>, files: &mut Files<'a>) -> Result<Self> {
        let options = &config.symbols;
        let mut read = |paths: &[Text<'a>], flag, parse: Parser<'a>| -> Result<Vec<VersionNode<'a>>> {
            let mut nodes = Vec::new();
            for path in paths {
                let text = load::read_script(config, files, path, flag)?;
                nodes.extend(parse(path, text)?);
            }
            Ok(nodes)
        };
        let version_nodes = read(&options.version_scripts, "--version-script", parse_version_script)?;
        let mut dynamic_lists = read(&options.dynamic_lists, "--dynamic-list", parse_dynamic_list)?;
        let export_lists = read(&options.export_lists, "--export-dynamic-symbol-list", parse_dynamic_list)?;
        dynamic_lists.extend(export_lists);
        if !options.export_patterns.is_empty() {
            dynamic_lists.push(VersionNode::exporting(options.export_patterns.iter().copied()));
        }
        Ok(Self {
            version_nodes,
            dynamic_lists,
            excluded: Set::default(),
            visibilities: Map::default(),
            libcalls: Set::default(),
        })
    }
}
