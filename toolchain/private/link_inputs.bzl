"""A link's objects and libraries, and the target's own flags after them.

Bazel's built-in feature wraps each group of objects in --start-lib. The objects of generated sources are such a group,
so it would leave them out of the shared form of their cc_library, where nothing refers to them.
"""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "variable_with_value")
load(":flags.bzl", "LINKS", "NODEPS_LINKS", "flags_for", "flags_for_each")

_INPUTS = "libraries_to_link"
_IS_WHOLE = _INPUTS + ".is_whole_archive"
_NAME = "%{" + _INPUTS + ".name}"
_OBJECTS = _INPUTS + ".object_files"

# The flags for each type of input, and for an archive that is linked whole.
_GNU = struct(
    by_type = {
        "dynamic_library": "-l" + _NAME,
        "interface_library": _NAME,
        "object_file": _NAME,
        "versioned_dynamic_library": "-l:" + _NAME,
    },
    whole_archive = ["-Wl,-whole-archive", _NAME, "-Wl,-no-whole-archive"],
)
_LD64 = struct(
    by_type = _GNU.by_type | {"versioned_dynamic_library": "%{" + _INPUTS + ".path}"},
    whole_archive = ["-Xlinker", "-force_load", "-Xlinker", _NAME],
)

def _of_type(name, *groups):
    return flag_group(flag_groups = list(groups), expand_if_equal = variable_with_value(_INPUTS + ".type", name))

def _inputs(actions, syntax, are_groups_lazy):
    objects = [flag_group(flags = ["%{" + _OBJECTS + "}"], iterate_over = _OBJECTS)]
    if are_groups_lazy:
        objects.insert(0, flag_group(flags = ["-Wl,--start-lib"], expand_if_false = _IS_WHOLE))
        objects.append(flag_group(flags = ["-Wl,--end-lib"], expand_if_false = _IS_WHOLE))
    whole_archive = flag_group(flags = syntax.whole_archive, expand_if_true = _IS_WHOLE)
    lazy_archive = flag_group(flags = [_NAME], expand_if_false = _IS_WHOLE)
    types = [_of_type("object_file_group", *objects), _of_type("static_library", whole_archive, lazy_archive)]
    for name, flag in syntax.by_type.items():
        types.append(_of_type(name, flag_group(flags = [flag])))
    each_input = flag_group(flag_groups = types, iterate_over = _INPUTS, expand_if_available = _INPUTS)
    return flag_set(actions = actions, flag_groups = [each_input])

def link_input_features(is_for_macos):
    """The features, in their order. The second is here because every built-in one would come before the first.

    Args:
      is_for_macos: the linker then takes ld64's flags.

    Returns:
      A list of features.
    """
    syntax = _LD64 if is_for_macos else _GNU
    inputs = flags_for(LINKS, ["-Wl,@%{thinlto_param_file}"], expand_if_true = "thinlto_param_file")
    inputs.append(_inputs([action for action in LINKS if action not in NODEPS_LINKS], syntax, are_groups_lazy = True))
    inputs.append(_inputs(NODEPS_LINKS, syntax, are_groups_lazy = False))
    return [
        feature(_INPUTS, flag_sets = inputs),
        feature("user_link_flags", flag_sets = flags_for_each(LINKS, ["%{user_link_flags}"], "user_link_flags")),
    ]
