"""The flags of a compile. Bazel's built-in features leave out the actions of C++20 modules, so these take their place."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "feature_set")
load(":flags.bzl", "COMPILES", "CXX_COMPILES", "MODULE_CODEGEN", "MODULE_COMPILE", "MODULE_SCAN", "PREPROCESSES", "flags_for", "flags_for_each", "flags_with", "literal")

_SECTIONS = ["-ffunction-sections", "-fdata-sections"]
_WARNINGS = ["-Wall", "-Wunused-but-set-parameter", "-Wno-free-nonheap-object"]
_CLANG_DIAGNOSTICS = ["-Wthread-safety", "-Wself-assign", "-fcolor-diagnostics"]

_CXX_UNITS = [ACTION_NAMES.cpp_compile, ACTION_NAMES.cpp_module_compile, MODULE_COMPILE, MODULE_SCAN]
_CODEGENS = [ACTION_NAMES.cpp_module_codegen, MODULE_CODEGEN]
_READS_SOURCE = [action for action in COMPILES if action not in _CODEGENS + [ACTION_NAMES.lto_backend]]
_MAKES_CODE = [action for action in COMPILES if action not in [ACTION_NAMES.cpp_header_parsing, ACTION_NAMES.lto_backend]]

def _enabled(name, flag_sets):
    return feature(name, enabled = True, flag_sets = flag_sets)

def default_compile_flags(ctx):
    """What rules_cc's own toolchain passes in each mode. Bazel puts a feature of this name first.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      The feature.
    """
    always = _WARNINGS + (_CLANG_DIAGNOSTICS if ctx.attr.compiler == "clang" else [])
    optimized = ["-g0", "-O2", "-DNDEBUG"]

    # MinGW's hardening needs a library of its own.
    if ctx.attr.target_os != "windows":
        # Some distributions define _FORTIFY_SOURCE in the compiler, and a second definition draws a warning.
        always = ["-U_FORTIFY_SOURCE", "-fstack-protector", "-fno-omit-frame-pointer"] + always
        optimized.append("-D_FORTIFY_SOURCE=1")
    flag_sets = flags_for(COMPILES, always)
    flag_sets += flags_for(COMPILES, ["-g"], feature = "dbg")
    flag_sets += flags_for(COMPILES, optimized, feature = "opt")
    for name in ["gc_sections", "icf_all", "icf_safe"]:
        flag_sets += flags_for(COMPILES, _SECTIONS, feature = name)
    if ctx.attr.compiler != "clang" and ctx.attr.target_os != "windows":
        # -fstack-protector guards arrays of char, which GCC no longer knows as such during LTO.
        flag_sets += flags_for(COMPILES, ["-fstack-protector-strong"], feature = "lto")
    return _enabled("default_compile_flags", flag_sets)

def _toolchain_compile_flags(ctx):
    """The `copts` of `held.toolchain()` come after the sanitizers' flags, so that they can adjust those."""
    cxxopts = literal(ctx.attr.cxxopts)
    not_headers = [action for action in CXX_COMPILES if action != ACTION_NAMES.cpp_header_parsing]
    flag_sets = flags_for(COMPILES, literal(ctx.attr.copts))
    flag_sets += flags_for([ACTION_NAMES.c_compile], literal(ctx.attr.conlyopts))
    flag_sets += flags_for(not_headers + [ACTION_NAMES.lto_backend], cxxopts)
    flag_sets += flags_for([ACTION_NAMES.cpp_header_parsing], cxxopts, not_feature = "parse_headers_as_c")
    return feature(
        "toolchain_compile_flags",
        enabled = True,
        requires = [feature_set(["default_compile_flags"])],
        flag_sets = flag_sets,
    )

def _reproducible_compiles(ctx):
    # Bazel runs a compiler with PWD=/proc/self/cwd.
    if ctx.attr.compiler == "clang":
        paths = ["-ffile-compilation-dir=."]
    else:
        paths = ["-fno-canonical-system-headers", "-ffile-prefix-map=/proc/self/cwd=."]
    dates = ["-Wno-builtin-macro-redefined"] + ['-D__%s__="redacted"' % name for name in ["DATE", "TIME", "TIMESTAMP"]]
    return _enabled("unfiltered_compile_flags", flags_for(COMPILES, paths + dates))

def _outputs():
    flag_sets = flags_with(COMPILES, ["-S"], "output_assembly_file")
    flag_sets += flags_with(COMPILES, ["-E"], "output_preprocess_file")
    flag_sets += flags_with(COMPILES, ["-o", "%{output_file}"], "output_file")
    return _enabled("compiler_output_flags", flag_sets)

def flags_before_the_users(ctx):
    """The features whose flags a target's `copts` can override.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      A list of features.
    """

    # gdb 13 cannot read a package of DWARF 5, whichever dwp made it.
    fission = ["-g", "-gsplit-dwarf", "-ggnu-pubnames", "-gdwarf-4"]
    seeded = [ACTION_NAMES.c_compile] + _CXX_UNITS + _CODEGENS
    diagnostics = ["--serialize-diagnostics", "%{serialized_diagnostics_file}"]
    return [
        _enabled("dependency_file", flags_with(_READS_SOURCE, ["-MD", "-MF", "%{dependency_file}"], "dependency_file")),
        feature("serialized_diagnostics_file", flag_sets = flags_with(_READS_SOURCE, diagnostics, "serialized_diagnostics_file")),
        _enabled("random_seed", flags_with(seeded, ["-frandom-seed=%{output_file}"], "output_file")),
        _enabled("pic", flags_with(_MAKES_CODE, ["-fPIC"], "pic")),
        _enabled("per_object_debug_info", flags_with(COMPILES, fission, "per_object_debug_info_file")),
        _enabled("preprocessor_defines", flags_for_each(PREPROCESSES, ["-D%{preprocessor_defines}"], "preprocessor_defines")),
        _enabled("includes", flags_for_each(PREPROCESSES, ["-include", "%{includes}"], "includes")),
        _toolchain_compile_flags(ctx),
    ]

def the_users_flags_and_after(ctx):
    """The target's `copts`, and the features whose flags follow them. Only the input comes later."""
    return [
        _enabled("user_compile_flags", flags_for_each(COMPILES, ["%{user_compile_flags}"], "user_compile_flags")),
        _reproducible_compiles(ctx),
        _outputs(),
    ]
