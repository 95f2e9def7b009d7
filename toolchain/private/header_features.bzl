"""The features that check headers, or that spare those of other repositories."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "feature_set")
load(":flags.bzl", "COMPILES", "PREPROCESSES", "flags_for", "literal")

_WITH_MODULE_MAPS = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile, ACTION_NAMES.cpp_header_parsing]

def _layering_check(ctx):
    """Bazel writes a module map for each target, and Clang refuses a header of a module that is not a dependency."""
    if ctx.attr.compiler != "clang":
        # A package's own request cannot be refused: Abseil, for one, makes it whatever the compiler.
        if "layering_check" in ctx.features:
            fail("--features=layering_check needs Clang, and this toolchain's compiler is GCC")
        return []
    own = ["-fmodule-name=%{module_name}", "-fmodule-map-file=%{module_map_file}", "-Xclang", "-fno-cxx-modules"]
    return [
        # A target needs the maps of its dependencies, whether or not those are checked.
        feature("module_maps", enabled = True),
        feature("module_map_home_cwd", enabled = True),
        feature("layering_check", requires = [feature_set(["module_maps"])], flag_sets = (
            flags_for(_WITH_MODULE_MAPS, own, expand_if_available = "module_name") +
            flags_for(
                _WITH_MODULE_MAPS,
                ["-fmodules-strict-decluse", "-Wprivate-header", "-Xclang", "-fmodule-map-file-home-is-cwd"],
                expand_if_available = "module_name",
            ) +
            flags_for(
                _WITH_MODULE_MAPS,
                ["-fmodule-map-file=%{dependent_module_map_files}"],
                expand_if_available = "dependent_module_map_files",
                iterate_over = "dependent_module_map_files",
            )
        )),
    ]

def _inputs(ctx):
    """To parse a header, compile an empty file that includes it. That gives the output that Bazel expects."""
    compiles = [action for action in COMPILES if action != ACTION_NAMES.cpp_header_parsing]
    parse = ["-include", "%{source_file}", "-c"] + literal([ctx.file.empty_source.path])
    return feature("compiler_input_flags", enabled = True, flag_sets = (
        flags_for(compiles, ["-c", "%{source_file}"], expand_if_available = "source_file") +
        flags_for([ACTION_NAMES.cpp_header_parsing], parse, expand_if_available = "source_file")
    ))

def _include_paths(ctx):
    """Bazel names an external folder with -iquote too. Clang lets that win over -isystem, but drops a -I."""
    if ctx.attr.compiler != "clang":
        return []
    each = lambda flag, paths, **when: flags_for(PREPROCESSES, [flag, "%%{%s}" % paths], iterate_over = paths, **when)
    return [feature("include_paths", enabled = True, flag_sets = (
        each("-iquote", "quote_include_paths", not_feature = "external_include_paths") +
        each("-I", "quote_include_paths", feature = "external_include_paths") +
        each("-I", "include_paths") +
        each("-isystem", "system_include_paths")
    ))]

def header_features(ctx):
    """`layering_check`, `parse_headers` and `external_include_paths`, with the features that they rest on."""
    return _layering_check(ctx) + _include_paths(ctx) + [
        feature("parse_headers"),
        feature("external_include_paths", flag_sets = flags_for(
            PREPROCESSES,
            ["-isystem", "%{external_include_paths}"],
            expand_if_available = "external_include_paths",
            iterate_over = "external_include_paths",
        )),
        _inputs(ctx),
    ]
