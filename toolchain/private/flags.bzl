"""The kinds of action, and short ways to give them flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "flag_group", "flag_set", "with_feature_set")

# Bazel 7 has no names for the actions of C++20 modules.
MODULE_CODEGEN = "c++20-module-codegen"
MODULE_COMPILE = "c++20-module-compile"
MODULE_SCAN = "c++-module-deps-scanning"

CXX_COMPILES = [
    ACTION_NAMES.cpp_compile,
    ACTION_NAMES.cpp_header_parsing,
    ACTION_NAMES.cpp_module_codegen,
    ACTION_NAMES.cpp_module_compile,
    ACTION_NAMES.linkstamp_compile,
    MODULE_CODEGEN,
    MODULE_COMPILE,
    MODULE_SCAN,
]
COMPILES = CXX_COMPILES + [
    ACTION_NAMES.assemble,
    ACTION_NAMES.c_compile,
    ACTION_NAMES.lto_backend,
    ACTION_NAMES.preprocess_assemble,
]
PREPROCESSES = CXX_COMPILES + [ACTION_NAMES.c_compile, ACTION_NAMES.preprocess_assemble]
LTO_INDEXES = [
    ACTION_NAMES.lto_index_for_dynamic_library,
    ACTION_NAMES.lto_index_for_executable,
    ACTION_NAMES.lto_index_for_nodeps_dynamic_library,
]
SHARED_LINKS = [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_nodeps_dynamic_library]
NODEPS_LINKS = [ACTION_NAMES.cpp_link_nodeps_dynamic_library, ACTION_NAMES.lto_index_for_nodeps_dynamic_library]
FINAL_LINKS = SHARED_LINKS + [ACTION_NAMES.cpp_link_executable]
LINKS = LTO_INDEXES + FINAL_LINKS

def _flag_sets(actions, groups, feature = None, not_feature = None):
    needs = with_feature_set(
        features = [feature] if feature else [],
        not_features = [not_feature] if not_feature else [],
    )
    return [flag_set(actions = actions, flag_groups = groups, with_features = [needs])]

def flags_for(actions, flags, feature = None, not_feature = None, **condition):
    """Gives flags to some kinds of action.

    Args:
      actions: the kinds. The flag sets of an action_config name none.
      flags: those to give them.
      feature: one that must be on.
      not_feature: one that must be off.
      **condition: for `flag_group`, such as `expand_if_available`.

    Returns:
      A list with one flag set, or an empty one if there are no flags.
    """
    if not flags:
        return []
    return _flag_sets(actions, [flag_group(flags = flags, **condition)], feature, not_feature)

def in_other_links(actions, flags, **features):
    """As `flags_for`, where another rule set asks for a link's flags. It names no output, and makes no ThinLTO index.

    Args:
      actions: kinds of link.
      flags: those to give them.
      **features: `feature` and `not_feature`.

    Returns:
      A list of flag sets.
    """
    if not flags:
        return []
    unless_indexing = flag_group(flags = flags, expand_if_not_available = "thinlto_prefix_replace")
    unless_bazel_links = flag_group(flag_groups = [unless_indexing], expand_if_not_available = "output_execpath")
    return _flag_sets(actions, [unless_bazel_links], **features)

def in_bazels_links(flags, **features):
    """The opposite of `in_other_links`."""
    return flags_with(FINAL_LINKS, flags, "output_execpath", **features) + flags_for(LTO_INDEXES, flags, **features)

def flags_with(actions, flags, variable, **features):
    """As `flags_for`, in the actions that have `variable`."""
    return flags_for(actions, flags, expand_if_available = variable, **features)

def flags_for_each(actions, flags, variable, **features):
    """As `flags_for`, once for each item of `variable`."""
    return flags_for(actions, flags, expand_if_available = variable, iterate_over = variable, **features)

def literal(flags):
    """Keeps a % from starting a variable."""
    return [flag.replace("%", "%%") for flag in flags]

def for_held(*flags):
    """Passes flags that GNU ld lacks. Go tries out the compiler with each -Wl, flag but no -B, and so with GNU ld."""
    return ["--for-linker=" + flag for flag in flags]

def folder_of(label):
    """The label's package, from the execution root."""
    return "/".join([part for part in [label.workspace_root, label.package] if part]) or "."
