"""Dependencies that add a flag to a link, and declare the file that the flag names."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_TOOLCHAIN_TYPE = "@bazel_tools//tools/cpp:toolchain_type"

def flag_for_linker(compiler, real_ld):
    """The flag that makes `compiler` link with the file `real_ld`, whatever -fuse-ld says."""
    if "clang" in compiler:
        return "--ld-path=" + real_ld.path
    return "-B%s/" % real_ld.dirname

def _providers(ctx, flags, file):
    added = cc_common.create_linker_input(owner = ctx.label, user_link_flags = flags, additional_inputs = depset([file]))
    return [CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([added])))]

def _addon_impl(ctx):
    compiler = ctx.toolchains[_TOOLCHAIN_TYPE].cc.compiler
    return _providers(ctx, [flag_for_linker(compiler, ctx.file.linker)], ctx.file.linker)

held_addon = rule(
    _addon_impl,
    attrs = {"linker": attr.label(allow_single_file = True, cfg = "exec", mandatory = True)},
    provides = [CcInfo],
    toolchains = [_TOOLCHAIN_TYPE],
)

def _call_graph_impl(ctx):
    sort = "-Wl,--call-graph-profile-sort=" + ctx.attr.sort
    return _providers(ctx, ["-Xlinker", "--call-graph-ordering-file=" + ctx.file.src.path, sort], ctx.file.src)

held_call_graph = rule(
    _call_graph_impl,
    doc = "In the deps of a binary, orders its functions by a profile.",
    attrs = {
        "sort": attr.string(default = "c3", values = ["c3", "cdsort"], doc = "The ordering algorithm."),
        "src": attr.label(allow_single_file = True, mandatory = True, doc = "What `held profile` wrote."),
    },
    provides = [CcInfo],
)
