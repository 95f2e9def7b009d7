"""The toolchain's flags. Bazel's built-in features supply inputs, outputs, includes and the user's flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "variable_with_value", "with_feature_set")

_CXX_COMPILES = [
    ACTION_NAMES.cpp_compile,
    ACTION_NAMES.cpp_header_parsing,
    ACTION_NAMES.cpp_module_codegen,
    ACTION_NAMES.cpp_module_compile,
    ACTION_NAMES.linkstamp_compile,
]
COMPILES = _CXX_COMPILES + [
    ACTION_NAMES.assemble,
    ACTION_NAMES.c_compile,
    ACTION_NAMES.lto_backend,
    ACTION_NAMES.preprocess_assemble,
]
_PREPROCESSES = _CXX_COMPILES + [ACTION_NAMES.c_compile, ACTION_NAMES.preprocess_assemble]
_LTO_INDEXES = [
    ACTION_NAMES.lto_index_for_dynamic_library,
    ACTION_NAMES.lto_index_for_executable,
    ACTION_NAMES.lto_index_for_nodeps_dynamic_library,
]
LINKS = _LTO_INDEXES + [
    ACTION_NAMES.cpp_link_dynamic_library,
    ACTION_NAMES.cpp_link_executable,
    ACTION_NAMES.cpp_link_nodeps_dynamic_library,
]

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
    "icf_safe": _switch(_SECTIONS, ["-Wl,--icf=safe"], in_opt = True),
    "icf_all": _switch(_SECTIONS, ["-Wl,--icf=all"]),
    "trace_files": _switch(links = ["-Wl,--trace"]),
    "trace_gc": _switch(links = ["-Wl,--print-gc-sections"]),
    "trace_icf": _switch(links = ["-Wl,--print-icf-sections"]),
    "trace_stats": _switch(links = ["-Wl,--stats"]),
    "asan": _sanitizer("address"),
    "tsan": _sanitizer("thread"),
    "ubsan": _sanitizer("undefined"),
    "treat_warnings_as_errors": _switch(["-Werror"], ["-Wl,--fatal-warnings"]),
}

def _flags(actions, flags, feature = None, **condition):
    """A list with the flag set that gives `flags` to `actions`, or an empty one if there are no flags."""
    needs = [with_feature_set(features = [feature])] if feature else []
    group = [flag_group(flags = flags, **condition)] if flags else []
    return [flag_set(actions = actions, flag_groups = group, with_features = needs)] if group else []

def _literal(flags):
    """Keeps a % from starting a variable."""
    return [flag.replace("%", "%%") for flag in flags]

def leading_link_flags(ctx, driver_flags):
    """The flags that start a link, and that a target's own can therefore override.

    Args:
      ctx: the context of the toolchain's configuration.
      driver_flags: those that tell the link's tool about held, or about the compiler.

    Returns:
      Flag sets for an action_config.
    """

    # A dynamic dependency may be there for its constructors alone.
    always = driver_flags + ["-Wl,--build-id,--no-as-needed,-z,relro,-z,now"] + ctx.attr.linkopts
    switched = [found for name, switch in _SWITCHES.items() for found in _flags([], switch.links, name)]
    return _flags([], _literal(always)) + switched

def _default_compile_flags(ctx, flags):
    always = flags + ["-Wall", "-fstack-protector", "-fno-omit-frame-pointer"]
    switched = [found for name, switch in _SWITCHES.items() for found in _flags(COMPILES, switch.compiles, name)]
    own = _flags(_PREPROCESSES, _literal(ctx.attr.copts)) + _flags(_CXX_COMPILES, _literal(ctx.attr.cxxopts))
    return feature("default_compile_flags", enabled = True, flag_sets = _flags(COMPILES, _literal(always)) + switched + own)

def _reproducible_compiles(is_clang):
    # Bazel runs a compiler with PWD=/proc/self/cwd.
    paths = ["-ffile-compilation-dir=."] if is_clang else ["-fno-canonical-system-headers", "-ffile-prefix-map=/proc/self/cwd=."]
    dates = ["-Wno-builtin-macro-redefined"] + ['-D__%s__="redacted"' % name for name in ["DATE", "TIME", "TIMESTAMP"]]
    flag_sets = _flags(COMPILES, ["-no-canonical-prefixes"] + paths) + _flags(_PREPROCESSES, dates)
    return feature("unfiltered_compile_flags", enabled = True, flag_sets = flag_sets)

def _thin_lto():
    """Bazel's distributed ThinLTO: compile to bitcode, index, compile each module, then link as usual."""
    plugin = "-Wl,-plugin-opt="

    # Links get -flto too: for a cc_shared_library, Bazel leaves out the index and passes the bitcode.
    return feature("thin_lto", flag_sets = (
        _flags([ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile] + LINKS, ["-flto=thin"]) +
        _flags(
            [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile],
            ["-fthin-link-bitcode=%{lto_indexing_bitcode_file}"],
            expand_if_available = "lto_indexing_bitcode_file",
        ) +
        _flags(_LTO_INDEXES, [
            plugin + "thinlto-index-only%{thinlto_optional_params_file}",
            plugin + "thinlto-emit-imports-files",
            plugin + "thinlto-prefix-replace=%{thinlto_prefix_replace}",
        ]) +
        _flags(
            _LTO_INDEXES,
            [plugin + "thinlto-object-suffix-replace=%{thinlto_object_suffix_replace}"],
            expand_if_available = "thinlto_object_suffix_replace",
        ) +
        _flags(_LTO_INDEXES, [plugin + "obj-path=%{thinlto_merged_object_file}"], expand_if_available = "thinlto_merged_object_file") +
        _flags([ACTION_NAMES.lto_backend], [
            "-c",
            "-fthinlto-index=%{thinlto_index}",
            "-o%{thinlto_output_object_file}",
            "-xir",
            "%{thinlto_input_bitcode_file}",
        ])
    ))

def _interface_libraries():
    return feature("supports_interface_shared_libraries", enabled = True, flag_sets = _flags(
        [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_nodeps_dynamic_library],
        ["--interface-library=%{interface_library_output_path}"],
        expand_if_equal = variable_with_value("generate_interface_library", "yes"),
    ))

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
    abilities = ["gcc_quoting_for_param_files", "has_configured_linker_path", "supports_pic", "supports_start_end_lib"]

    # Only GCC's driver has no flag that adds the C++ library. A C program should not come to need it.
    libraries = ["-Wl,--as-needed"] + (["-lstdc++", "-lm"] if ctx.attr.link_with_compiler and not is_clang else [])
    return [feature(name, enabled = True) for name in abilities] + [
        # Enabled by default, and not implied by `opt`, so that a target can turn them off.
        feature(name, enabled = switch.in_opt and is_opt)
        for name, switch in _SWITCHES.items()
    ] + [
        feature("supports_dynamic_linker", enabled = True),
        _default_compile_flags(ctx, compiler_flags),
        _reproducible_compiles(is_clang),
        _thin_lto(),
        feature("per_object_debug_info", enabled = True, flag_sets = _flags(
            COMPILES,
            ["-g", "-gsplit-dwarf", "-ggnu-pubnames"],
            expand_if_available = "per_object_debug_info_file",
        )),
        feature("generate_linkmap", flag_sets = _flags(
            [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_executable],
            ["-Xlinker", "-Map=%{output_execpath}.map"],
        )),
        feature("default_link_libraries", enabled = True, flag_sets = _flags(LINKS, libraries)),
    ] + ([] if ctx.attr.link_with_compiler else [_interface_libraries()])
