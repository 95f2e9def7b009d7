//! MinGW's automatic exports: every external symbol but those of the runtime, as a shared library has on Unix.

use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::text::{ByteSlice, Text};
use crate::coff::options::{Config, Export};
use crate::coff::program::Lookup;
use crate::coff::symbol::SymbolId;
use crate::input::{Files, InputId};
use crate::script::version::{Scope, VersionMatcher, parse_version_script};

const RUNTIME_LIBRARIES: &str = "libc++ libc++abi libcygwin libg2c libgcc libgcc_eh libgcc_s libgcj libgcov libmingw32 \
                                 libmingwex libmsvcrt libmsvcrt-os libobjc libstdc++ libsupc++ libucrt libucrtapp \
                                 libucrtbase libunwind";
const START_FILES: &str =
    "crt0.o crt1.o crt1u.o crt2.o crt2u.o crtbegin.o crtend.o dllcrt1.o dllcrt2.o gcrt0.o gcrt1.o gcrt2.o";
const RUNTIME_SYMBOLS: &str = "DllEntryPoint DllMain DllMainCRTStartup __NULL_IMPORT_DESCRIPTOR __dso_handle _fmode \
                               _impure_ptr _pei386_runtime_relocator do_pseudo_reloc environ impure_ptr";
const ARTIFICIAL_PREFIXES: &str =
    ". __IMPORT_DESCRIPTOR_ __builtin_ __imp_ __nm_ __profc_ __profd_ __profvp_ __rtti_ _head_";
const ARTIFICIAL_SUFFIXES: &str = "_NULL_THUNK_DATA _iname";

/// `aliases` come by rising id. As in GNU ld and lld they are not exported, and so no weak definition is.
pub fn exports<'a>(
    known: Lookup<'_, 'a>,
    aliases: &[SymbolId],
    input_files: &mut Files,
) -> Result<Vec<(Export<'a>, SymbolId)>> {
    // A script is an input, and has to be sound, even where it has nothing to limit.
    let mut nodes = Vec::new();
    for &path in &known.config.exports.version_scripts {
        nodes.extend(parse_version_script(path, input_files.read_text(path, "--version-script")?)?);
    }
    if !known.config.exports_all() {
        return Ok(Vec::new());
    }
    let matcher = VersionMatcher::new(&nodes);
    let excluded_symbols = known.config.exports.excluded_symbols.iter().copied();
    let excluded: Set<Text> = excluded_symbols.chain(RUNTIME_SYMBOLS.split(' ').map(Text::from)).collect();
    let is_file_excluded =
        Vec::from_iter(known.files.iter().map(|file| is_excluded(known.config, file.object.id)));
    let mut exports = Vec::new();
    for (id, &name) in known.names.texts.iter_enumerated() {
        let Some(location) = known.definitions[id].location() else { continue };
        let section = &known.sections[location.section];
        let is_left_out = is_file_excluded[known.definer(id).index()]
            || known.names.find(name) != Some(id)
            || aliases.binary_search(&id).is_ok()
            || known.config.symbols.assignments.contains_key(name)
            || excluded.contains(name)
            || ARTIFICIAL_PREFIXES.split(' ').any(|prefix| name.starts_with_str(prefix))
            || ARTIFICIAL_SUFFIXES.split(' ').any(|suffix| name.ends_with_str(suffix))
            // It is the thunk of one of GNU's imports.
            || known.import_slot(name).is_some();
        if is_left_out {
            continue;
        }
        match matcher.find(name) {
            Some(Scope::Local) => {}
            Some(Scope::Unknown) => {
                let cause = format!(
                    "{name} is too long to match with an extern \"C++\" pattern; list it as it is mangled"
                );
                return Err(Error::bad_file(known.files[section.file].object.id, cause));
            }
            Some(Scope::Global(_)) | None => {
                exports.push((Export { is_data: !section.is_code(), ..Export::new(name) }, id));
            }
        }
    }
    Ok(exports)
}

/// Whether a file is part of the runtime, or of a library that `--exclude-libs` names.
fn is_excluded(config: &Config, id: InputId) -> bool {
    let name = id.file_name();
    if id.member.is_none() {
        return START_FILES.split(' ').any(|known| name == known);
    }
    let stem = match name.rsplit_once_str(".") {
        Some((stem, _)) => stem,
        None => name,
    };
    let is_runtime = RUNTIME_LIBRARIES.split_whitespace().any(|known| stem == known.as_bytes())
        || stem.starts_with(b"libclang_rt.");
    let names_this_library = |input: &[u8]| input == id.path || stem.strip_prefix(b"lib") == Some(input);
    // Whoever links a library of the runtime whole is building that runtime.
    if is_runtime
        && !config.inputs.list.iter().any(|spec| spec.state.whole_archive && names_this_library(spec.name))
    {
        return true;
    }
    let is_named =
        |excluded: &Text| excluded.eq_ignore_ascii_case(b"all") || *excluded == name || *excluded == stem;
    config.exports.excluded_libraries.iter().any(is_named)
}
