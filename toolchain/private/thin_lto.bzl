"""Bazel's distributed ThinLTO: compile to bitcode, index, compile each module, then link as usual."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature")
load(":flags.bzl", "LINKS", "LTO_INDEXES", "flags_for", "flags_with")

_SOURCES = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
_PLUGIN = "-Wl,-plugin-opt="

def thin_lto():
    """Makes the feature.

    Returns:
      The feature.
    """

    # Links get -flto too: for a cc_shared_library, Bazel leaves out the index and passes the bitcode.
    flag_sets = flags_for(_SOURCES + LINKS, ["-flto=thin"])
    flag_sets += flags_with(_SOURCES, ["-fthin-link-bitcode=%{lto_indexing_bitcode_file}"], "lto_indexing_bitcode_file")
    flag_sets += flags_for([ACTION_NAMES.linkstamp_compile], ["-DBUILD_LTO_TYPE=thin"])
    flag_sets += flags_for(LTO_INDEXES, [
        _PLUGIN + "thinlto-index-only%{thinlto_optional_params_file}",
        _PLUGIN + "thinlto-emit-imports-files",
        _PLUGIN + "thinlto-prefix-replace=%{thinlto_prefix_replace}",
    ])
    suffix = _PLUGIN + "thinlto-object-suffix-replace=%{thinlto_object_suffix_replace}"
    flag_sets += flags_with(LTO_INDEXES, [suffix], "thinlto_object_suffix_replace")
    flag_sets += flags_with(LTO_INDEXES, [_PLUGIN + "obj-path=%{thinlto_merged_object_file}"], "thinlto_merged_object_file")
    flag_sets += flags_for([ACTION_NAMES.lto_backend], [
        "-c",
        "-fthinlto-index=%{thinlto_index}",
        "-o%{thinlto_output_object_file}",
        "-xir",
        "%{thinlto_input_bitcode_file}",
    ])
    return feature("thin_lto", flag_sets = flag_sets)
