//! MinGW's automatic exports: every external symbol but those of the runtime, as a shared library has on Unix.

use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::text::{ByteSlice, Text, join};
use crate::coff::options::Export;
use crate::coff::program::Program;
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

/// As in GNU ld and lld, `aliases` are left out, and so weak definitions are. They come by rising id.
pub fn exports<'a>(
    program: &Program<'a>,
    aliases: &[SymbolId],
    input_files: &mut Files,
) -> Result<Vec<(Export<'a>, SymbolId)>> {
    // A script is an input, and has to be sound, even where it has nothing to limit.
    let mut nodes = Vec::new();
    for &path in &program.config.exports.version_scripts {
        nodes.extend(parse_version_script(path, input_files.read_text(path, "--version-script")?)?);
    }
    if !program.config.exports_all() {
        return Ok(Vec::new());
    }
    let matcher = VersionMatcher::new(&nodes);
    let excluded_symbols = program.config.exports.excluded_symbols.iter().copied();
    let excluded: Set<Text> = excluded_symbols.chain(RUNTIME_SYMBOLS.split(' ').map(Text::from)).collect();
    let is_file_excluded =
        Vec::from_iter(program.files.iter().map(|file| is_excluded(program, file.object.id)));
    let mut exports = Vec::new();
    for (id, &name) in program.names.texts.iter_enumerated() {
        let Some(location) = program.definitions[id].location() else { continue };
        let section = &program.sections[location.section];
        let is_left_out = is_file_excluded[program.definer(id).index()]
            || program.names.find(name) != Some(id)
            || aliases.binary_search(&id).is_ok()
            || program.config.symbols.assignments.contains_key(name)
            || excluded.contains(name)
            || ARTIFICIAL_PREFIXES.split(' ').any(|prefix| name.starts_with_str(prefix))
            || ARTIFICIAL_SUFFIXES.split(' ').any(|suffix| name.ends_with_str(suffix))
            // It is the thunk of one of GNU's imports.
            || program.find_defined(join!("__imp_", name)).is_some_and(|slot| program.is_import_slot(slot));
        if is_left_out {
            continue;
        }
        match matcher.find(name) {
            Some(Scope::Local) => {}
            Some(Scope::Unknown) => {
                let cause = format!(
                    "{name} is too long to match with an extern \"C++\" pattern; list it as it is mangled"
                );
                return Err(Error::bad_file(program.files[section.file].object.id, cause));
            }
            Some(Scope::Global(_)) | None => {
                exports.push((Export { is_data: !section.is_code(), ..Export::new(name) }, id));
            }
        }
    }
    Ok(exports)
}

fn is_excluded(program: &Program, id: InputId) -> bool {
    let name = id.file_name();
    if id.member.is_none() {
        return START_FILES.split(' ').any(|known| name == known);
    }
    let stem = name.rsplit_once_str(".").map_or(&**name, |(stem, _)| stem);
    let is_named =
        |excluded: &Text| excluded.eq_ignore_ascii_case(b"all") || *excluded == name || *excluded == stem;
    let is_runtime = RUNTIME_LIBRARIES.split_whitespace().any(|known| stem == known.as_bytes())
        || stem.starts_with(b"libclang_rt.");
    let is_it = |name: &[u8]| name == id.path || stem.strip_prefix(b"lib") == Some(name);
    let is_whole =
        || program.config.inputs.list.iter().any(|spec| spec.state.whole_archive && is_it(spec.name));
    (is_runtime && !is_whole()) || program.config.exports.excluded_libraries.iter().any(is_named)
}
