"""The features that only add flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature")
load(":flags.bzl", "COMPILES", "FINAL_LINKS", "flags_for", "for_held")

def _switch(compiles = [], links = []):
    return struct(compiles = compiles, links = links)

def _sanitizer(name, compiles = [], links = []):
    # A finding must fail the test, and not only be printed. With LTO, GCC decides that in the link.
    always = ["-fno-sanitize-recover=all", "-fsanitize=" + name]
    return _switch(compiles = ["-fno-omit-frame-pointer"] + always + compiles, links = always + links)

# Where two conflict, the later wins.
_SWITCHES = {
    "gc_sections": _switch(links = ["-Wl,--gc-sections"]),
    "icf_safe": _switch(links = for_held("--icf=safe")),
    "icf_all": _switch(links = for_held("--icf=all")),
    "stable_layout": _switch(links = for_held("--stable-layout")),
    "lto": _switch(compiles = ["-flto"], links = ["-flto"]),
    "pack_relative_relocs": _switch(links = for_held("-zpack-relative-relocs")),
    "trace_files": _switch(links = ["-Wl,--trace"]),
    "trace_gc": _switch(links = ["-Wl,--print-gc-sections"]),
    "trace_icf": _switch(links = for_held("--print-icf-sections")),
    "trace_stats": _switch(links = ["-Wl,--stats"]),
    "asan": _sanitizer("address", ["-fno-common"]),
    "lsan": _sanitizer("leak", ["-fno-common"]),
    "msan": _sanitizer("memory", ["-fsanitize-memory-track-origins"]),
    "tsan": _sanitizer("thread"),
    "ubsan": _sanitizer("undefined"),
    # Clang checks only the classes that no other module can extend, and needs to see them all at once.
    "cfi": _sanitizer("cfi", ["-flto", "-fvisibility=hidden"], ["-flto", "-fvisibility=hidden"]),
}

def switched_link_flags():
    """The features' flags for links.

    Returns:
      Flag sets for the start of a link, where a target's own flags can override them.
    """
    flag_sets = []
    for name, switch in _SWITCHES.items():
        flag_sets += flags_for([], switch.links, feature = name)
    return flag_sets

def switches(ctx):
    """The features, with their flags for compiles.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      A list of features.
    """

    # These are enabled by default, and not implied by `opt`, so that a target can turn them off.
    enabled = ["gc_sections", "icf_safe"] if ctx.var["COMPILATION_MODE"] == "opt" else []
    if ctx.attr.loader_reads_relr:
        enabled.append("pack_relative_relocs")
    features = []
    for name, switch in _SWITCHES.items():
        features.append(feature(name, enabled = name in enabled, flag_sets = flags_for(COMPILES, switch.compiles)))

    # Clang warns of the flags that it has no use for when it assembles.
    strict = flags_for([ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile], ["-Werror"])
    strict += flags_for(FINAL_LINKS, ["-Wl,--fatal-warnings"])
    return features + [feature("treat_warnings_as_errors", flag_sets = strict)]
