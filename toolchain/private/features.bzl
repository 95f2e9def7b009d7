"""The toolchain's flags. Bazel's built-in features supply inputs, outputs, includes and the user's flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "variable_with_value")
load(":flags.bzl", "COMPILES", "CXX_COMPILES", "LINKS", "LTO_INDEXES", "PREPROCESSES", "flags_for", "for_held", "literal")
load(":header_features.bzl", "header_features")
load(":link_flags.bzl", "driver_flags", "library_features")

_SECTIONS = ["-ffunction-sections", "-fdata-sections"]

def _switch(compiles = [], links = [], in_opt = False):
    return struct(compiles = compiles, links = links, in_opt = in_opt)

def _sanitizer(name):
    return _switch(["-fsanitize=" + name], ["-fsanitize=" + name])

# The features that only add flags. Where two conflict, the later wins.
_SWITCHES = {
    "dbg": _switch(["-g"]),
    "fastbuild": _switch(),
    "opt": _switch(["-g0", "-O2", "-DNDEBUG"]),
    "gc_sections": _switch(_SECTIONS, ["-Wl,--gc-sections"], in_opt = True),
    "icf_safe": _switch(_SECTIONS, for_held("--icf=safe"), in_opt = True),
    "icf_all": _switch(_SECTIONS, for_held("--icf=all")),
    "stable_layout": _switch(links = for_held("--stable-layout")),
    "lto": _switch(["-flto"], ["-flto"]),
    "pack_relative_relocs": _switch(links = for_held("-zpack-relative-relocs")),
    "trace_files": _switch(links = ["-Wl,--trace"]),
    "trace_gc": _switch(links = ["-Wl,--print-gc-sections"]),
    "trace_icf": _switch(links = for_held("--print-icf-sections")),
    "trace_stats": _switch(links = ["-Wl,--stats"]),
    "asan": _sanitizer("address"),
    "tsan": _sanitizer("thread"),
    "ubsan": _sanitizer("undefined"),
    "treat_warnings_as_errors": _switch(["-Werror"], ["-Wl,--fatal-warnings"]),
}

def leading_link_flags(ctx, compiler_flags):
    """The flags that start a link, and that a target's own can therefore override.

    Args:
      ctx: the context of the toolchain's configuration.
      compiler_flags: those for every run of the compiler.

    Returns:
      Flag sets for an action_config.
    """

    # A dynamic dependency may be there for its constructors alone.
    always = ["-Wl,--build-id,--no-as-needed,-z,relro,-z,now"]
    if ctx.attr.is_for_windows:
        # Windows has none of MinGW's own DLLs.
        always = ["-static"]
    always += ctx.attr.linkopts
    switched = [found for name, switch in _SWITCHES.items() for found in flags_for([], switch.links, name)]
    return driver_flags(ctx, compiler_flags) + flags_for([], literal(always)) + switched

def _default_compile_flags(ctx, flags):
    # MinGW's stack protector needs a library of its own.
    always = flags + ["-Wall"] + ([] if ctx.attr.is_for_windows else ["-fstack-protector", "-fno-omit-frame-pointer"])
    switched = [found for name, switch in _SWITCHES.items() for found in flags_for(COMPILES, switch.compiles, name)]
    own = flags_for(PREPROCESSES, literal(ctx.attr.copts)) + flags_for(CXX_COMPILES, literal(ctx.attr.cxxopts))
    return feature("default_compile_flags", enabled = True, flag_sets = flags_for(COMPILES, literal(always)) + switched + own)

def _reproducible_compiles(is_clang):
    # Bazel runs a compiler with PWD=/proc/self/cwd.
    paths = ["-ffile-compilation-dir=."] if is_clang else ["-fno-canonical-system-headers", "-ffile-prefix-map=/proc/self/cwd=."]
    dates = ["-Wno-builtin-macro-redefined"] + ['-D__%s__="redacted"' % name for name in ["DATE", "TIME", "TIMESTAMP"]]
    flag_sets = flags_for(COMPILES, ["-no-canonical-prefixes"] + paths) + flags_for(PREPROCESSES, dates)
    return feature("unfiltered_compile_flags", enabled = True, flag_sets = flag_sets)

def _thin_lto():
    """Bazel's distributed ThinLTO: compile to bitcode, index, compile each module, then link as usual."""
    plugin = "-Wl,-plugin-opt="

    # Links get -flto too: for a cc_shared_library, Bazel leaves out the index and passes the bitcode.
    return feature("thin_lto", flag_sets = (
        flags_for([ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile] + LINKS, ["-flto=thin"]) +
        flags_for(
            [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile],
            ["-fthin-link-bitcode=%{lto_indexing_bitcode_file}"],
            expand_if_available = "lto_indexing_bitcode_file",
        ) +
        flags_for(LTO_INDEXES, [
            plugin + "thinlto-index-only%{thinlto_optional_params_file}",
            plugin + "thinlto-emit-imports-files",
            plugin + "thinlto-prefix-replace=%{thinlto_prefix_replace}",
        ]) +
        flags_for(
            LTO_INDEXES,
            [plugin + "thinlto-object-suffix-replace=%{thinlto_object_suffix_replace}"],
            expand_if_available = "thinlto_object_suffix_replace",
        ) +
        flags_for(LTO_INDEXES, [plugin + "obj-path=%{thinlto_merged_object_file}"], expand_if_available = "thinlto_merged_object_file") +
        flags_for([ACTION_NAMES.lto_backend], [
            "-c",
            "-fthinlto-index=%{thinlto_index}",
            "-o%{thinlto_output_object_file}",
            "-xir",
            "%{thinlto_input_bitcode_file}",
        ])
    ))

def _interface_libraries(ctx):
    flag = "--out-implib" if ctx.attr.is_for_windows else "--interface-library"
    return feature("supports_interface_shared_libraries", enabled = True, flag_sets = flags_for(
        [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_nodeps_dynamic_library],
        for_held(flag + "=%{interface_library_output_path}"),
        expand_if_equal = variable_with_value("generate_interface_library", "yes"),
    ))

def _pdb(is_clang):
    # Bazel declares NAME.pdb as an output if a feature of this name is on. GCC writes no CodeView.
    codeview = flags_for(COMPILES, ["-g", "-gcodeview"]) if is_clang else []
    return feature("generate_pdb_file", flag_sets = codeview + flags_for(LINKS, for_held("--pdb=")))

def features(ctx, compiler_flags):
    """All the features of a toolchain.

    Args:
      ctx: the context of the toolchain's configuration.
      compiler_flags: those for every run of the compiler.

    Returns:
      A list of features.
    """
    is_clang = ctx.attr.compiler == "clang"
    is_opt = ctx.var["COMPILATION_MODE"] == "opt"
    abilities = ["gcc_quoting_for_param_files", "has_configured_linker_path", "supports_start_end_lib"]

    # A DLL can have no undefined symbols, so on Windows a cc_library does not make one.
    abilities += ["copy_dynamic_libraries_to_binary", "targets_windows"] if ctx.attr.is_for_windows else ["supports_dynamic_linker", "supports_pic"]

    # gdb 13 cannot read a package of DWARF 5, whichever dwp made it.
    fission = ["-g", "-gsplit-dwarf", "-ggnu-pubnames", "-gdwarf-4"]
    return [feature(name, enabled = True) for name in abilities] + [
        # Enabled by default, and not implied by `opt`, so that a target can turn them off.
        feature(name, enabled = (switch.in_opt and is_opt) or (name == "pack_relative_relocs" and ctx.attr.loader_reads_relr))
        for name, switch in _SWITCHES.items()
    ] + [
        _default_compile_flags(ctx, compiler_flags),
        _reproducible_compiles(is_clang),
        _thin_lto(),
        feature("per_object_debug_info", enabled = True, flag_sets = flags_for(
            COMPILES,
            fission,
            expand_if_available = "per_object_debug_info_file",
        )),
        feature("generate_linkmap", flag_sets = flags_for(
            [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_executable],
            ["-Xlinker", "-Map=%{output_execpath}.map"],
            not_feature = "generate_manifest",
        )),
        # The map is the only further output that Bazel declares for a link, so the manifest takes its place.
        feature("generate_manifest", implies = ["generate_linkmap"], flag_sets = flags_for(
            [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_executable],
            for_held("--manifest=%{output_execpath}.map"),
            expand_if_available = "output_execpath",
        )),
    ] + ([_pdb(is_clang)] if ctx.attr.is_for_windows else []) + header_features(ctx) + library_features(ctx) + ([] if ctx.attr.link_with_compiler else [_interface_libraries(ctx)])
