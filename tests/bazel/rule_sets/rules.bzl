"""A rule that calls the C++ toolchain in the ways that other rule sets do. Each way is a function of link.sh."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

_TOOLCHAIN_TYPE = "@bazel_tools//tools/cpp:toolchain_type"

def _foreign_binary_impl(ctx):
    toolchain = ctx.toolchains[_TOOLCHAIN_TYPE].cc
    unsupported = [ctx.attr.like + "_unsupported_feature"]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain, unsupported_features = unsupported)
    settings = {"cc_toolchain": toolchain, "feature_configuration": features}
    environment = {"USER_FLAGS": " ".join(ctx.attr.linkopts)}
    for name, action, variables in [
        ("COMPILE", ACTION_NAMES.cpp_compile, cc_common.create_compile_variables(use_pic = True, **settings)),
        ("LINK", ACTION_NAMES.cpp_link_executable, cc_common.create_link_variables(**settings)),
    ]:
        request = {"action_name": action, "feature_configuration": features}
        environment[name + "_TOOL"] = cc_common.get_tool_for_action(**request)
        environment[name + "_FLAGS"] = " ".join(cc_common.get_memory_inefficient_command_line(variables = variables, **request))
    output = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run(
        executable = ctx.file._script,
        arguments = [ctx.attr.like, ctx.file.src.path, ctx.file.archive.path, output.path],
        env = environment | {"PATH": "/usr/bin:/bin"},
        inputs = depset([ctx.file.src, ctx.file.archive], transitive = [toolchain.all_files]),
        outputs = [output],
    )
    return [DefaultInfo(executable = output)]

foreign_binary = rule(
    _foreign_binary_impl,
    attrs = {
        "archive": attr.label(allow_single_file = True, mandatory = True),
        "like": attr.string(values = ["rules_foreign_cc", "rules_go", "rules_rust"]),
        "linkopts": attr.string_list(),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "_script": attr.label(default = ":link.sh", allow_single_file = True),
    },
    executable = True,
    fragments = ["cpp"],
    toolchains = [_TOOLCHAIN_TYPE],
)
