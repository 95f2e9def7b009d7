"""What a toolchain for macOS has in place of the flags of GNU ld."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "feature", "tool")
load(":flags.bzl", "LINKS", "SHARED_LINKS", "flags_for", "flags_for_each", "flags_with", "in_bazels_links")

_RUN_PATHS = "runtime_library_search_directories"

def sdk_flags(folder):
    """Clang reads the SDK's version only under the second. The first overrides the sysroot of a lock."""
    return ["--sysroot=" + folder, "-isysroot" + folder]

def strip_config(path):
    """Bazel's built-in action passes -p, which llvm-strip refuses for Mach-O."""
    flag_sets = flags_for([], ["-S", "-o", "%{output_file}"]) + flags_for_each([], ["%{stripopts}"], "stripopts")
    return action_config(ACTION_NAMES.strip, tools = [tool(path = path)], flag_sets = flag_sets + flags_for([], ["%{input_file}"]))

def first_features():
    """The features whose flags come before a link's inputs, and which a target's `linkopts` can override.

    Returns:
      A list of features.
    """

    # Bazel's built-in feature of this name writes `$ORIGIN`, which dyld does not know.
    run_path = ["-Xlinker", "-rpath", "-Xlinker", "@loader_path/%{" + _RUN_PATHS + "}"]

    # Without this name, a dylib would be known by its path in the output base.
    install_name = ["-Xlinker", "-install_name", "-Xlinker", "@rpath/%{runtime_solib_name}"]
    return [
        feature(_RUN_PATHS, flag_sets = flags_for_each(LINKS, run_path, _RUN_PATHS)),
        feature("set_install_name", enabled = True, flag_sets = flags_with(SHARED_LINKS, install_name, "runtime_solib_name")),
    ]

def last_features():
    """The features that end a link."""
    libraries = flags_for(LINKS, ["-lc++"], feature = "default_link_libs") + in_bazels_links(["-nostdlib++"])
    return [feature("default_link_libs", enabled = True), feature("toolchain_libraries", enabled = True, flag_sets = libraries)]
