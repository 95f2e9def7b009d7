//! The flags of link.exe and lld-link that held takes.

use object::pe;

use super::config::{Coff, Flag, Flavor, Include};
use super::values;
use crate::cli::common_flags;
use crate::cli::flag::{Takes, Topic};
use crate::cli::value::{Purpose, choice, choose, number, thread_count};
use crate::coff::arch::Machine;
use crate::output::BuildId;

pub const TOPICS: &[Topic<Coff>] = &[
    ("link.exe: flags that objects may pass too", IN_DIRECTIVES),
    ("link.exe: inputs and symbols", INPUTS),
    ("link.exe: the image", IMAGE),
    ("link.exe: debug info and reports", REPORTS),
    ("link.exe: accepted for compatibility", WITHOUT_EFFECT),
    ("link.exe: refused", REFUSED),
];

/// `IMAGE_DLLCHARACTERISTICS_EX_*`
const CET_COMPATIBLE: u32 = 0x01;
const HOT_PATCH_COMPATIBLE: u32 = 0x80;

pub const ANY: Takes = Takes::OptionalValue("...");

#[rustfmt::skip]
pub const IN_DIRECTIVES: &[Flag] = &[
    Flag::checked(&["export"], "NAME[=TARGET][,@N[,NONAME]][,DATA][,PRIVATE]", "Export a symbol, or forward to DLL.NAME", values::export),
    Flag::value(&["exclude-symbols"], "NAMES", "Leave these out of MinGW's automatic exports",
        |c, names| c.exports.excluded_symbols.extend(values::list(names))),
    Flag::value(&["include"], "SYMBOL", "Link and keep SYMBOL",
        |c, name| c.symbols.includes.push(Include { name, is_required: true })),
    Flag::value(&["defaultlib"], "LIB", "Search this library after those of the command line",
        |c, name| c.inputs.default_libraries.push(name)),
    Flag::value(&["nodefaultlib", "disallowlib"], "NAME", "Ignore one default library, or all", values::excluded_library).optional(),
    Flag::checked(&["failifmismatch"], "KEY=VALUE", "Fail if another input gives KEY another value", values::fail_if_mismatch),
    Flag::checked(&["alternatename"], "NAME=OTHER", "Use OTHER if nothing defines NAME", values::alternate_name),
    Flag::checked(&["aligncomm"], "NAME,LOG2", "Align a common symbol", values::common_alignment),
    Flag::checked(&["merge"], "FROM=TO", "Put the section FROM into TO", values::merge),
    Flag::checked(&["section"], "NAME,ATTRIBUTES", "Change a section's attributes: DEKPRSW, each perhaps after a !", values::section),
    Flag::checked(&["subsystem"], "NAME[,VERSION]", "Run under console, windows, native or an efi_ subsystem", values::subsystem),
    Flag::checked(&["stack"], "RESERVE[,COMMIT]", "The stack's size",
        |c, text| values::memory_size(&mut c.image.stack, text)),
    Flag::checked(&["heap"], "RESERVE[,COMMIT]", "The heap's size",
        |c, text| values::memory_size(&mut c.image.heap, text)),
    Flag::switch(&["release"], "Set the header's checksum",
        |c| c.image.has_checksum = true),
    Flag::value(&["manifestdependency"], "ATTRIBUTES", "Name an assembly in the application manifest",
        |c, text| { c.manifest.dependencies.insert(text); }),
    Flag::without_effect(&["editandcontinue", "guardsym", "throwingnew", "inferasanlibs"], ANY, "These are hints"),
];

/// An object's `/entry` yields to that of the command line. For any other setting the object wins, as in lld.
pub const ENTRY_IN_DIRECTIVE: Flag =
    Flag::value(&["entry"], "SYMBOL", "", |c, name| c.symbols.entry_in_directive = Some(name));

#[rustfmt::skip]
const INPUTS: &[Flag] = &[
    Flag::value(&["entry"], "SYMBOL", "Start at SYMBOL",
        |c, name| c.symbols.entry = Some(name)),
    Flag::value(&["libpath"], "DIR", "Look for inputs in DIR, after the working directory",
        |c, folder| c.inputs.folders.push(folder)),
    Flag::value(&["winsysroot"], "DIR", "Then look in the newest tools and SDK of a Visual Studio that lies in DIR",
        |c, folder| c.sdk.sysroot = Some(folder)),
    Flag::value(&["vctoolsdir"], "DIR", "Take the tools' libraries from DIR",
        |c, folder| c.sdk.tools = Some(folder)),
    Flag::value(&["vctoolsversion"], "VERSION", "Take those of this version",
        |c, version| c.sdk.tools_version = Some(version)),
    Flag::value(&["winsdkdir"], "DIR", "Take the SDK's libraries from DIR",
        |c, folder| c.sdk.sdk = Some(folder)),
    Flag::value(&["winsdkversion"], "VERSION", "Take those of this version",
        |c, version| c.sdk.sdk_version = Some(version)),
    Flag::value(&["diasdkdir"], "DIR", "Take the DIA SDK's libraries from DIR",
        |c, folder| c.sdk.dia_sdk = Some(folder)),
    Flag::value(&["wholearchive"], "FILE", "Link every member of FILE, or of all archives", values::whole_archive).optional(),
    Flag::switch(&["start-lib"], "Treat the objects that follow as members of an archive",
        |c| c.inputs.state.lazy = true),
    Flag::switch(&["end-lib"], "Stop that",
        |c| c.inputs.state.lazy = false),
    Flag::value(&["def"], "FILE", "Read exports from a module-definition file", values::def_file),
    Flag::value(&["includeoptional"], "SYMBOL", "Link and keep SYMBOL, if anything defines it",
        |c, name| c.symbols.includes.push(Include { name, is_required: false })),
    Flag::value(&["wrap"], "SYMBOL", "Send references to __wrap_SYMBOL, and those to __real_SYMBOL to SYMBOL",
        |c, name| c.symbols.wrapped.push(name)),
    Flag::switch(&["noentry"], "Make a DLL with no entry point",
        |c| c.symbols.no_entry = true),
    Flag::checked(&["force"], "WHAT", "Only warn of multiple definitions, unresolved symbols (default: both) or multipleres", values::force).optional(),
    Flag::value(&["delayload"], "DLL", "Load DLL at the first call",
        |c, name| c.image.delay_load(name)),
    Flag::checked(&["delay"], "unload|nobind", "Let the program unload such DLLs again", values::delay),
    Flag::switch(&["profile"], "Link for a profiler: by default /opt:ref,noicf",
        |c| c.is_for_profiler = true),
    Flag::checked(&["opt"], "LIST", "ref, noref, icf, safeicf or noicf (default: ref,icf, or neither with /debug)", values::optimizations),
    Flag::checked(&["order"], "@FILE", "Put the sections of FILE's symbols first, in its order", values::order_file),
    Flag::switch(&["lldmingw"], "Follow MinGW's conventions, as -m i386pep does",
        |c| {
            c.flavor = Flavor::MinGw;
            c.symbols.auto_import = true;
            c.symbols.pseudo_relocations = true;
        }),
    Flag::value(&["lldltocache"], "DIR", "Cache ThinLTO's objects in DIR",
        |c, folder| c.common.lto.pass_to_llvm("cache-dir=", folder)).incidental(),
    Flag::value(&["lto-sample-profile"], "FILE", "Have LLVM optimise by a sample profile",
        |c, path| c.common.lto.pass_to_llvm("sample-profile=", path)),
    common_flags::llvm_option(),
    common_flags::call_graph_file(),
    common_flags::call_graph_sort(),
];

#[rustfmt::skip]
const IMAGE: &[Flag] = &[
    Flag::value(&["out"], "FILE", "Write FILE (default: after the first input)",
        |c, path| c.common.output_path = Some(path)).incidental(),
    Flag::switch(&["dll"], "Make a DLL",
        |c| c.image.is_dll = true),
    Flag::checked(&["machine"], "x64", "The only machine",
        |c, name| choose(&mut c.machine, &name.to_ascii_lowercase(), Machine::MICROSOFT_NAMES)),
    Flag::value(&["implib"], "FILE", "Write the import library here (default: beside the output, if there are exports)",
        |c, path| c.exports.import_library = Some(path)).incidental(),
    Flag::switch(&["noimplib"], "Write none",
        |c| c.exports.no_import_library = true).incidental(),
    Flag::checked(&["base"], "ADDRESS", "The address at which the image needs no relocation", values::base),
    Flag::toggle(&["fixed"], "Leave out the base relocations",
        |c, on| c.image.is_fixed = on),
    Flag::toggle(&["dynamicbase"], "Let the loader choose a random address (default)",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE, on)),
    Flag::toggle(&["highentropyva"], "From all 64 bits (default)",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA, on)),
    Flag::toggle(&["nxcompat"], "Data is not executable (default)",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT, on)),
    Flag::toggle(&["tsaware"], "The program knows of Terminal Server (default)",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE, on)),
    Flag::toggle(&["allowbind"], "Imports may be bound in advance (default)",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_NO_BIND, !on)),
    Flag::toggle(&["allowisolation"], "The loader looks for a manifest (default)",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_NO_ISOLATION, !on)),
    Flag::toggle(&["appcontainer"], "Run only in an app container",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_APPCONTAINER, on)),
    Flag::toggle(&["integritycheck"], "The loader checks the signature",
        |c, on| c.image.set_dll_characteristic(pe::IMAGE_DLLCHARACTERISTICS_FORCE_INTEGRITY, on)),
    Flag::toggle(&["largeaddressaware"], "Addresses may exceed 2 GiB (default)",
        |c, on| c.image.set_characteristic(pe::IMAGE_FILE_LARGE_ADDRESS_AWARE, on)),
    Flag::checked(&["swaprun"], "cd,net", "Run from the swap file when on such a drive", values::swap_drives),
    Flag::toggle(&["cetcompat"], "The code works with a shadow stack",
        |c, on| c.image.set_extended_characteristic(CET_COMPATIBLE, on)),
    Flag::toggle(&["hotpatchcompatible"], "The image may be patched while it runs",
        |c, on| c.image.set_extended_characteristic(HOT_PATCH_COMPATIBLE, on)),
    Flag::checked(&["functionpadmin"], "N", "Leave N bytes (default: 6) before each function that was compiled for hot patching",
        values::function_padding).optional(),
    Flag::checked(&["guard"], "LIST", "Write Control Flow Guard's tables: cf, nolongjmp, ehcont or no", values::guard),
    Flag::checked(&["dependentloadflag"], "FLAGS", "Where the loader looks for the imported DLLs",
        |c, flags| values::store(&mut c.image.dependent_load_flags, values::small(flags).map(Some))),
    Flag::checked(&["version"], "MAJOR[.MINOR]", "The image's version",
        |c, text| values::store(&mut c.image.version, values::version(text))),
    Flag::checked(&["osversion"], "MAJOR[.MINOR]", "The least version of Windows (default: the subsystem's)",
        |c, text| values::store(&mut c.image.os_version, values::version(text).map(Some))),
    Flag::checked(&["align"], "N", "Align sections in memory (default: 4096)",
        |c, text| values::store(&mut c.image.section_alignment, values::alignment(text))),
    Flag::checked(&["filealign"], "N", "Align sections in the file (default: 512)",
        |c, text| values::store(&mut c.image.file_alignment, values::alignment(text))),
    Flag::checked(&["timestamp"], "N", "Put N in the headers (default: a hash of the image)",
        |c, text| values::store(&mut c.image.timestamp, values::small(text).map(Some))),
    Flag::checked(&["manifest"], "no|embed[,id=N]", "Write an application manifest beside the image, or into it", values::manifest).optional(),
    Flag::value(&["manifestfile"], "FILE", "Write it here",
        |c, path| c.manifest.path = Some(path)).incidental(),
    Flag::value(&["manifestinput"], "FILE", "Merge FILE into the embedded one",
        |c, path| c.manifest.inputs.push(path)),
    Flag::checked(&["manifestuac"], "no|SETTINGS", "Its level= and uiAccess=", values::manifest_uac).optional(),
];

pub const FATAL_WARNINGS: Flag = Flag::checked(
    &["wx"],
    "no|NUMBERS",
    "Fail on any warning, or on these of link.exe's",
    values::fatal_warnings,
)
.optional()
.incidental();

pub const IGNORED_WARNINGS: Flag =
    Flag::checked(&["ignore"], "NUMBERS", "Leave out these warnings of link.exe's", values::ignored_warnings)
        .incidental();

#[rustfmt::skip]
const REPORTS: &[Flag] = &[
    Flag::checked(&["debug"], "LIST", "full (default) for a PDB; dwarf, nodwarf, symtab, nosymtab or none", values::debug).optional(),
    Flag::value(&["pdb"], "FILE", "Write the PDB here (default: beside the output)",
        |c, path| c.debug.pdb_path = Some(path)).names_second_output(),
    Flag::value(&["pdbaltpath"], "PATH", "What the image calls its PDB (default: %_PDB%, the file's name)",
        |c, path| c.debug.pdb_alternate_path = Some(path)),
    Flag::value(&["pdbsourcepath"], "PATH", "Let relative paths in the PDB start from PATH",
        |c, folder| c.debug.pdb.source_folder = Some(folder)),
    Flag::checked(&["pdbpagesize"], "N", "4096 (default), 8192, 16384 or 32768, for a PDB of up to 4, 8, 16 or 32 GiB",
        |c, size| choose(&mut c.debug.pdb.page_size, size, &[("4096", Some(4096)), ("8192", Some(8192)), ("16384", Some(16384)), ("32768", Some(32768))])),
    Flag::value(&["natvis"], "FILE", "Put a debugger's visualizer into the PDB",
        |c, path| c.debug.pdb.natvis_files.push(path)),
    Flag::value(&["sourcelink"], "FILE", "Put a Source Link file, which maps sources to URLs, into the PDB",
        |c, path| c.debug.pdb.source_links.push(path)),
    Flag::checked(&["pdbstream"], "NAME=FILE", "Put FILE into the PDB as the stream NAME", values::pdb_stream),
    Flag::value(&["pdbstripped"], "FILE", "Write a second PDB, which has only the public symbols",
        |c, path| c.debug.stripped_pdb_path = Some(path)).incidental(),
    Flag::checked(&["debugtype"], "LIST", "cv (default); fixup adds the relocations to the PDB, and pdata the unwind tables", values::debug_types),
    Flag::toggle(&["build-id"], "Put a hash of the image into its debug directory, with or without a PDB",
        |c, on| c.debug.build_id = if on { Some(BuildId::Xxh3) } else { None }),
    Flag::value(&["map"], "FILE", "Write a map in link.exe's form",
        |c, path| c.reports.microsoft_map = Some(path)).optional().incidental(),
    Flag::checked(&["mapinfo"], "exports", "List the exports in it",
        |c, what| choose(&mut c.reports.map_has_exports, &what.to_ascii_lowercase(), &[("exports", true)])).incidental(),
    Flag::value(&["lldmap"], "FILE", "Write a map of the input sections",
        |c, path| c.common.reports.map = Some(path)).optional().incidental(),
    common_flags::print_symbol_order(),
    Flag::value(&["reproduce"], "FILE", "Write a tar of the inputs",
        |c, path| c.common.reports.repro = Some(path)).incidental(),
    Flag::value(&["verbose"], "WHAT", "List the files that are linked, and the sections that are removed or folded",
        |c, _| {
            c.common.reports.loaded_files = true;
            c.common.reports.collected = true;
            c.common.reports.folded = true;
        }).optional().incidental(),
    Flag::switch(&["time"], "Print each phase's time and counts",
        |c| c.common.reports.trace.stats = true).incidental(),
    FATAL_WARNINGS,
    IGNORED_WARNINGS,
    Flag::checked(&["errorlimit"], "N", "Print at most N errors, or all for 0",
        |c, limit| values::store(&mut c.common.reports.style.error_limit, number(limit).map(|limit| limit as usize))).incidental(),
    Flag::toggle(&["demangle"], "Demangle symbols in messages (default)",
        |c, on| c.common.reports.no_demangle = !on).incidental(),
    Flag::checked(&["threads"], "N", "Use N threads",
        |c, count| values::store(&mut c.common.threads, thread_count(count))).incidental(),
    Flag::switch(&["help", "?"], "Print this text",
        |c| c.common.purpose = Purpose::Help).incidental(),
];

#[rustfmt::skip]
const WITHOUT_EFFECT: &[Flag] = &[
    Flag::without_effect(&["brepro", "lldignoreenv"], ANY, "held reads neither the clock nor the environment"),
    Flag::without_effect(&["nologo", "logo", "errorreport", "link"], ANY, "It is a linker that prints no logo, and sends no report"),
    Flag::without_effect(&["incremental", "ilk", "maxilksize"], ANY, "Every link is a full one"),
    Flag::without_effect(&["ltcg", "ltcgout", "cgthreads", "pgd", "d2"], ANY, "These are for the objects of /GL, which are refused"),
    Flag::without_effect(&["safeseh", "kill-at"], ANY, "These are for 32-bit x86"),
    Flag::without_effect(&["noexp", "nocoffgrpinfo", "novcfeature"], ANY, "It writes none of these"),
    Flag::without_effect(&["tlbid", "ignoreidl", "emitpogophaseinfo", "fastfail", "pdbcompress", "pdbtmcache", "lldltocachepolicy", "prefetch-inputs"], ANY,
        "These tune what held does not have"),
    Flag::checked(&["winmd", "emittoolversioninfo", "emitvolatilemetadata", "clrunmanagedcodecheck"], "no", "It writes none of these",
        |_, text| choice(&text.to_ascii_lowercase(), &[("no", ())])).incidental(),
    Flag::without_effect(&["assemblydebug"], ANY, "It is for managed code"),
];

const REFUSED: &[Flag] = &[
    Flag::refused(&["driver", "kernel"], "held does not link drivers"),
    Flag::refused(&["stub"], "The DOS stub is fixed"),
    Flag::refused(&["lib"], "/lib must be the first argument"),
    Flag::refused(&["linkrepro"], "Use /reproduce:FILE"),
    Flag::refused(&["vfsoverlay"], "Libraries are found in any letter case without one"),
    Flag::refused(&["summary"], "Use --stats"),
    Flag::refused(&["thinlto-index-only"], "For Windows, ThinLTO runs within the link"),
];
