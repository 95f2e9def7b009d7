//! ld64's command line.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::arguments::{is_among, split};
use crate::bytes::{Name, read};

const WITH_ONE_VALUE: &str = "o e u U arch macos_version_min macosx_version_min sdk_version filelist framework weak_framework \
    needed_framework reexport_framework upward_framework weak_library needed_library reexport_library upward_library load_hidden \
    sub_library sub_umbrella bundle_loader force_load syslibroot client_name init undefined alias_list exported_symbol \
    exported_symbols_list unexported_symbol unexported_symbols_list reexported_symbols_list install_name dylib_install_name \
    final_output current_version dylib_current_version compatibility_version dylib_compatibility_version rpath dyld_env umbrella \
    allowable_client stack_size order_file pagezero_size image_base seg1addr headerpad non_global_symbols_strip_list \
    non_global_symbols_no_strip_list oso_prefix add_ast_path object_path_lto cache_path_lto mcpu map dependency_info why_live \
    dylib_file source_version segalign read_only_relocs weak_reference_mismatches lto_library mllvm objc_abi_version multiply_defined prune_interval_lto prune_after_lto max_relative_cache_size_lto";
const WITH_MORE_VALUES: [(&str, usize); 3] = [
    ("alias add_empty_section rename_segment", 2),
    ("platform_version sectcreate segcreate sectalign segprot", 3),
    ("rename_section", 4),
];
const JOINED: [&str; 8] = ["weak-l", "needed-l", "reexport-l", "upward-l", "hidden-l", "l", "L", "F"];
const LIKE_A_LIBRARY: &str = "ld_classic ld_new";

/// The peers differ from held in a few ways, which are no faults of theirs.
#[derive(Clone, Copy, PartialEq)]
pub enum Linker {
    Held,
    Lld,
    Ld64,
}

pub struct Flag {
    /// Without its first dash. It is empty for an input.
    pub name: Name,
    pub values: Vec<Name>,
    pub words: Vec<Name>,
}

impl Flag {
    pub fn is(&self, names: &str) -> bool {
        is_among(self.name, names)
    }
}

pub struct Arguments {
    pub linker: Linker,
    /// The words that choose the syntax, if the linker's name does not.
    pub flavor: Vec<Name>,
    pub flags: Vec<Flag>,
}

impl Arguments {
    /// Gives `None` if the command is not for macOS.
    pub fn parse(linker: &OsStr, words: &[OsString]) -> Option<Self> {
        let name = Path::new(linker).file_name()?.to_str()?;
        let (flavor, words) = match words {
            [first, second, rest @ ..] if first == "-flavor" && second == "darwin" => {
                (vec!["-flavor", "darwin"], rest)
            }
            _ if name.starts_with("ld64") => (Vec::new(), words),
            _ => return None,
        };
        let real_path = Path::new(linker).canonicalize().unwrap_or(linker.into());
        let linker = match real_path.file_name()?.to_str()? {
            real_name if real_name.contains("lld") => Linker::Lld,
            real_name if real_name == "ld64" || real_name.contains("-apple-") => Linker::Ld64,
            _ => Linker::Held,
        };
        let mut expanded = Vec::new();
        expand(words, &mut expanded);
        let mut rest = &expanded[..];
        let mut flags = Vec::new();
        while !rest.is_empty() {
            let flag = first_flag(rest);
            rest = &rest[flag.words.len()..];
            flags.push(flag);
        }
        Some(Self { linker, flavor, flags })
    }

    pub fn has(&self, names: &str) -> bool {
        self.last(names).is_some()
    }

    pub fn last(&self, names: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.is(names))
    }

    pub fn value(&self, names: &str) -> Option<Name> {
        self.last(names)?.values.first().copied()
    }

    pub fn values(&self, names: &str) -> Vec<Name> {
        self.flags.iter().filter(|flag| flag.is(names)).map(|flag| flag.values[0]).collect()
    }

    pub fn output(&self) -> Name {
        self.value("o").unwrap_or("a.out")
    }

    pub fn is_executable(&self) -> bool {
        self.last("execute dylib bundle").is_none_or(|flag| flag.is("execute"))
    }

    pub fn folds(&self) -> Name {
        match self.last("-icf no_deduplicate") {
            Some(flag) => flag.values.first().copied().unwrap_or("none"),
            // ld64 folds some functions by itself.
            None if self.linker == Linker::Ld64 => "all",
            None => "none",
        }
    }

    pub fn words_without(&self, names: &str) -> Vec<Name> {
        self.flags.iter().filter(|flag| !flag.is(names)).flat_map(|flag| flag.words.clone()).collect()
    }
}

fn expand(words: &[OsString], expanded: &mut Vec<Name>) {
    for word in words {
        let word: Name = word.to_string_lossy().into_owned().leak();
        match word.strip_prefix('@').and_then(|path| read(Path::new(path))) {
            Some(text) => expand(&split(text), expanded),
            None => expanded.push(word),
        }
    }
}

fn first_flag(words: &[Name]) -> Flag {
    let word = words[0];
    let flag = |name, values: &[Name], count: usize| Flag {
        name,
        values: values.to_vec(),
        words: words[..count].to_vec(),
    };
    let Some(name) = word.strip_prefix('-') else { return flag("", &[word], 1) };
    if let Some((name, value)) = name.split_once('=').filter(|_| name.starts_with('-')) {
        return flag(name, &[value], 1);
    }
    let several = WITH_MORE_VALUES.iter().find(|(names, _)| is_among(name, names)).map(|&(_, count)| count);
    let count = several.unwrap_or(usize::from(is_among(name, WITH_ONE_VALUE) || JOINED.contains(&name)));
    if let Some(prefix) = JOINED.iter().find(|&prefix| name.starts_with(prefix))
        && count == 0
        && !is_among(name, LIKE_A_LIBRARY)
    {
        return flag(prefix, &[&name[prefix.len()..]], 1);
    }
    flag(name, &words[1..=count], 1 + count)
}
