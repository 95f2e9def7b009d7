"""The configuration of a cc_toolchain whose link action is one static program and a sysroot, both declared as inputs."""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "artifact_name_pattern", "feature", "tool", "tool_path", "with_feature_set")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/toolchains:cc_toolchain_config_info.bzl", "CcToolchainConfigInfo")
load(":features.bzl", "features", "leading_link_flags")
load(":flags.bzl", "COMPILES", "LINKS", "folder_of")

# Bazel's built-in features that an action gets only by asking.
_IN_A_COMPILE = ["user_compile_flags", "compiler_input_flags", "compiler_output_flags"]
_IN_A_LINK = [
    "fission_support",
    "libraries_to_link",
    "library_search_directories",
    "linker_param_file",
    "linkstamps",
    "output_execpath_flags",
    "runtime_library_search_directories",
    "strip_debug_symbols",
    "user_link_flags",
]

# rules_go turns this feature off. Go's linker needs a real compiler, since it tries out flags on a C source.
_NOT_FOR_GO = "rules_go_unsupported_feature"

_WINDOWS_NAMES = [
    artifact_name_pattern("dynamic_library", prefix = "", extension = ".dll"),
    artifact_name_pattern("executable", prefix = "", extension = ".exe"),
    artifact_name_pattern("interface_library", prefix = "", extension = ".if.lib"),
]

def _sysroot_flags(ctx):
    if not ctx.attr.sysroot_has_headers:
        return []
    sysroot = folder_of(ctx.attr.sysroot.label)
    folders = ["-idirafter%s/%s" % (sysroot, folder) for folder in ctx.attr.sysroot_include_directories]

    # If the compiler would make the folders absolute, it gets them by name, and no headers from its sysroot.
    return ["--sysroot=" + sysroot] + (["-isysroot/nonexistent"] + folders if folders else [])

def _config_impl(ctx):
    attrs = ctx.attr
    flags = attrs.flags + _sysroot_flags(ctx)
    compiler = tool(tool = ctx.file.compiler_label) if attrs.compiler_label else tool(path = attrs.tool_paths["gcc"])
    compiles = [action_config(action, tools = [compiler], implies = _IN_A_COMPILE) for action in COMPILES]
    linker = tool(tool = ctx.file.linker, with_features = [with_feature_set(features = [_NOT_FOR_GO])])
    links = [
        action_config(
            action,
            tools = [compiler] if attrs.link_with_compiler else [linker, compiler],
            flag_sets = leading_link_flags(ctx, flags),
            implies = _IN_A_LINK + ["force_pic_flags" if action.endswith("executable") else "shared_flag"],
        )
        for action in LINKS
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        action_configs = compiles + links,
        artifact_name_patterns = _WINDOWS_NAMES if attrs.is_for_windows else [],
        compiler = attrs.compiler,
        cxx_builtin_include_directories = attrs.include_directories,
        features = features(ctx, flags) + [feature(_NOT_FOR_GO, enabled = True)],
        target_cpu = {"x86_64": "k8"}.get(attrs.cpu, attrs.cpu),
        target_libc = "mingw" if attrs.is_for_windows else "glibc",
        target_system_name = attrs.cpu + ("-w64-mingw32" if attrs.is_for_windows else "-linux-gnu"),
        tool_paths = [tool_path(name, path) for name, path in attrs.tool_paths.items()],
        toolchain_identifier = "held-%s-%s" % (attrs.compiler, attrs.cpu),
    )

toolchain_config = rule(
    _config_impl,
    attrs = {
        "compiler": attr.string(values = ["clang", "gcc"]),
        "compiler_label": attr.label(allow_single_file = True),
        "copts": attr.string_list(),
        "cpu": attr.string(),
        "cxx_library": attr.string(),
        "cxxopts": attr.string_list(),
        "empty_source": attr.label(allow_single_file = True),
        "flags": attr.string_list(),
        "include_directories": attr.string_list(),
        "is_for_windows": attr.bool(),
        "is_pinned": attr.bool(),
        "is_sysroot_copied": attr.bool(),
        "link_with_compiler": attr.bool(),
        "linker": attr.label(allow_single_file = True),
        "linkopts": attr.string_list(),
        "loader_reads_relr": attr.bool(),
        "lto_compiler": attr.string(),
        "sysroot": attr.label(allow_files = True),
        "sysroot_has_headers": attr.bool(),
        "sysroot_include_directories": attr.string_list(),
        "tool_paths": attr.string_dict(),
    },
    provides = [CcToolchainConfigInfo],
)
