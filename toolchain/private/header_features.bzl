"""The features that find and check headers."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "feature_set")
load(":flags.bzl", "COMPILES", "PREPROCESSES", "flags_for_each", "flags_with", "literal")

_WITH_MODULE_MAPS = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile, ACTION_NAMES.cpp_header_parsing]

def _layering_check(ctx):
    """Bazel writes a module map for each target, and Clang refuses a header of a module that is not a dependency."""
    if ctx.attr.compiler != "clang":
        # A package's own request cannot be refused: Abseil, for one, makes it whatever the compiler.
        if "layering_check" in ctx.features:
            fail("--features=layering_check needs Clang, and this toolchain's compiler is GCC")
        return []
    own = ["-fmodule-name=%{module_name}", "-fmodule-map-file=%{module_map_file}", "-Xclang", "-fmodule-map-file-home-is-cwd"]
    maps = flags_with(_WITH_MODULE_MAPS, own, "module_name")

    # In C++20, Clang would otherwise take each map for a module to import.
    maps += flags_with(_WITH_MODULE_MAPS, ["-Xclang", "-fno-cxx-modules"], "module_name", not_feature = "cpp_modules")
    checks = flags_with(_WITH_MODULE_MAPS, ["-fmodules-strict-decluse", "-Wprivate-header"], "module_name")
    checks += flags_for_each(_WITH_MODULE_MAPS, ["-fmodule-map-file=%{dependent_module_map_files}"], "dependent_module_map_files")
    return [
        # A target needs the maps of its dependencies, whether or not those are checked.
        feature("module_maps", enabled = True),
        feature("module_map_home_cwd", enabled = True),
        feature("use_module_maps", requires = [feature_set(["module_maps"])], flag_sets = maps),
        feature("layering_check", implies = ["use_module_maps"], flag_sets = checks),
    ]

def _each_folder(flag, variable, **features):
    return flags_for_each(PREPROCESSES, [flag, "%%{%s}" % variable], variable, **features)

def _include_paths(ctx):
    if ctx.attr.compiler == "clang":
        # Bazel names an external folder with -iquote too. Clang lets that win over -isystem, but drops a -I.
        flag_sets = _each_folder("-iquote", "quote_include_paths", not_feature = "external_include_paths")
        flag_sets += _each_folder("-I", "quote_include_paths", feature = "external_include_paths")
    else:
        flag_sets = _each_folder("-iquote", "quote_include_paths")
    flag_sets += flags_for_each(PREPROCESSES, ["-I%{include_paths}"], "include_paths")
    flag_sets += _each_folder("-isystem", "system_include_paths")
    return feature("include_paths", enabled = True, flag_sets = flag_sets)

def header_features(ctx):
    """`layering_check`, `parse_headers` and `external_include_paths`, with the features that they rest on."""
    return _layering_check(ctx) + [
        _include_paths(ctx),
        feature("external_include_paths", flag_sets = _each_folder("-isystem", "external_include_paths")),
        feature("parse_headers"),
        feature("parse_headers_as_c", flag_sets = flags_with([ACTION_NAMES.cpp_header_parsing], ["-xc"], "source_file")),
    ]

def input_feature(ctx):
    """The feature that names a compile's source.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      The feature. To parse a header, it compiles an empty file that includes it, which gives the output that Bazel expects.
    """
    compiles = [action for action in COMPILES if action != ACTION_NAMES.cpp_header_parsing]
    parse = ["-include", "%{source_file}", "-c"] + literal([ctx.file.empty_source.path])
    flag_sets = flags_with(compiles, ["-c", "%{source_file}"], "source_file")
    flag_sets += flags_with([ACTION_NAMES.cpp_header_parsing], parse, "source_file")
    return feature("compiler_input_flags", enabled = True, flag_sets = flag_sets)
