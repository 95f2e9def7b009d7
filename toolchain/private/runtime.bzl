"""Puts the shared libraries of a pinned toolchain into runfiles. `--runfiles-library` has a link look for them there."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

# The folder of a toolchain's repository that has them, under the names by which they are loaded.
RUNTIME_FOLDER = "sysroot/runtime"

_TOOLCHAIN_TYPE = "@bazel_tools//tools/cpp:toolchain_type"

def _runtime_impl(ctx):
    toolchain = ctx.toolchains[_TOOLCHAIN_TYPE]
    libraries = []
    if toolchain and toolchain.cc.toolchain_id.startswith("held-"):
        for file in toolchain.cc.all_files.to_list():
            if file.dirname.endswith("/" + RUNTIME_FOLDER):
                libraries.append(file)
    return [CcInfo(), DefaultInfo(files = depset(libraries), runfiles = ctx.runfiles(libraries))]

held_runtime = rule(
    _runtime_impl,
    doc = "The shared libraries of the C++ toolchain that Bazel has chosen, if that is pinned. It adds nothing to a link.",
    provides = [CcInfo],
    toolchains = [config_common.toolchain_type(_TOOLCHAIN_TYPE, mandatory = False)],
)

def _runtimes_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(cc_runtimes_info = struct(copts = [], runtimes = [ctx.attr.runtime]))]

held_runtimes_toolchain = rule(
    _runtimes_toolchain_impl,
    doc = "Has rules_cc make every C++ target depend on `runtime`.",
    attrs = {"runtime": attr.label(mandatory = True, providers = [CcInfo])},
)
