"""The kinds of action, and short ways to give them flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "flag_group", "flag_set", "with_feature_set")

CXX_COMPILES = [
    ACTION_NAMES.cpp_compile,
    ACTION_NAMES.cpp_header_parsing,
    ACTION_NAMES.cpp_module_codegen,
    ACTION_NAMES.cpp_module_compile,
    ACTION_NAMES.linkstamp_compile,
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
LINKS = LTO_INDEXES + [
    ACTION_NAMES.cpp_link_dynamic_library,
    ACTION_NAMES.cpp_link_executable,
    ACTION_NAMES.cpp_link_nodeps_dynamic_library,
]

def flags_for(actions, flags, feature = None, not_feature = None, **condition):
    """A list with the flag set that gives `flags` to `actions`, or an empty one if there are no flags."""
    needs = with_feature_set(features = [feature] if feature else [], not_features = [not_feature] if not_feature else [])
    group = [flag_group(flags = flags, **condition)] if flags else []
    return [flag_set(actions = actions, flag_groups = group, with_features = [needs])] if group else []

def literal(flags):
    """Keeps a % from starting a variable."""
    return [flag.replace("%", "%%") for flag in flags]

def for_held(*flags):
    """Passes flags that GNU ld lacks. Go tries out the compiler with each -Wl, flag but no -B, and so with GNU ld."""
    return ["--for-linker=" + flag for flag in flags]

def folder_of(label):
    """The label's package, from the execution root."""
    return "/".join([part for part in [label.workspace_root, label.package] if part]) or "."
