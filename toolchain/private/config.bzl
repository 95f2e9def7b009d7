"""A cc_toolchain whose link action is one static program and a sysroot, both declared as inputs."""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "tool", "tool_path")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")
load("@rules_cc//cc/toolchains:cc_toolchain_config_info.bzl", "CcToolchainConfigInfo")
load(":features.bzl", "COMPILES", "LINKS", "features", "leading_link_flags")
load(":link_options.bzl", "linker_choice")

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

def _folder(label):
    return "/".join([part for part in [label.workspace_root, label.package] if part]) or "."

def _driver_flags(ctx, compiler_flags):
    if ctx.attr.link_with_compiler:
        mode = ["--driver-mode=g++"] if ctx.attr.compiler == "clang" else []
        return compiler_flags + mode + [linker_choice(ctx.attr.compiler, ctx.file.linker)]
    folder = _folder(ctx.label) + "/sysroot" if ctx.attr.is_sysroot_copied else _folder(ctx.attr.sysroot.label)
    return ["--config=%s/held.toml" % folder, "--driver-mode=g++", "-Wl,--hermetic"]

def _config_impl(ctx):
    attrs = ctx.attr
    flags = attrs.flags + (["--sysroot=" + _folder(attrs.sysroot.label)] if attrs.sysroot_has_headers else [])
    compiler = tool(tool = ctx.file.compiler_label) if attrs.compiler_label else tool(path = attrs.tool_paths["gcc"])
    compiles = [action_config(action, tools = [compiler], implies = _IN_A_COMPILE) for action in COMPILES]
    links = [
        action_config(
            action,
            tools = [compiler if attrs.link_with_compiler else tool(tool = ctx.file.linker)],
            flag_sets = leading_link_flags(ctx, _driver_flags(ctx, flags)),
            implies = _IN_A_LINK + ["force_pic_flags" if action.endswith("executable") else "shared_flag"],
        )
        for action in LINKS
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        action_configs = compiles + links,
        compiler = attrs.compiler,
        cxx_builtin_include_directories = attrs.include_directories,
        features = features(ctx, flags),
        target_cpu = {"x86_64": "k8"}.get(attrs.cpu, attrs.cpu),
        target_libc = "glibc",
        target_system_name = attrs.cpu + "-linux-gnu",
        tool_paths = [tool_path(name, path) for name, path in attrs.tool_paths.items()],
        toolchain_identifier = "held-%s-%s" % (attrs.compiler, attrs.cpu),
    )

_config = rule(
    _config_impl,
    attrs = {
        "compiler": attr.string(values = ["clang", "gcc"]),
        "compiler_label": attr.label(allow_single_file = True),
        "copts": attr.string_list(),
        "cpu": attr.string(),
        "cxxopts": attr.string_list(),
        "flags": attr.string_list(),
        "include_directories": attr.string_list(),
        "is_sysroot_copied": attr.bool(),
        "link_with_compiler": attr.bool(),
        "linker": attr.label(allow_single_file = True),
        "linkopts": attr.string_list(),
        "sysroot": attr.label(allow_files = True),
        "sysroot_has_headers": attr.bool(),
        "tool_paths": attr.string_dict(),
    },
    provides = [CcToolchainConfigInfo],
)

def held_cc_toolchain(name, copied_files, linked_tools, visibility, compiler_files = None, **settings):
    """Declares the toolchain of a toolchain_repository.

    Args:
      name: of the cc_toolchain.
      copied_files: what `held sysroot` wrote into the repository, if it ran.
      linked_tools: the repository's links to tools that came with a compiler given by label.
      visibility: of the cc_toolchain.
      compiler_files: as in `held.toolchain()`.
      **settings: the attributes of the configuration.
    """
    compiler = linked_tools + [label for label in [settings.get("compiler_label"), compiler_files] if label]
    sysroot = [settings["sysroot"]] if "sysroot" in settings else []
    groups = {
        "compile": compiler + (sysroot if settings["sysroot_has_headers"] else []),
        "everything": [":compile", ":link"],
        "link": [settings["linker"]] + (compiler + sysroot if settings["link_with_compiler"] else copied_files or sysroot),
        "tools": compiler,
    }
    for group, files in groups.items():
        native.filegroup(name = group, srcs = depset(files).to_list())
    _config(name = "config", is_sysroot_copied = bool(copied_files), **settings)
    cc_toolchain(
        name = name,
        all_files = ":everything",
        ar_files = ":tools",
        as_files = ":compile",
        compiler_files = ":compile",
        coverage_files = ":tools",
        dwp_files = ":tools",
        linker_files = ":link",
        objcopy_files = ":tools",
        strip_files = ":tools",
        supports_param_files = True,
        toolchain_config = ":config",
        visibility = visibility,
    )
