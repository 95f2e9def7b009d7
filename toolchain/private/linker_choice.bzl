"""The targets of @held_static. Each is the execution platform's held where it is a tool, and otherwise the client's."""

load(":hosts.bzl", "HOSTS", "constraints", "linker_label")
load(":linker_repository.bzl", "NAMES")

def _is_tool_impl(ctx):
    # Starlark has no other sign of the configuration for tools.
    return [config_common.FeatureFlagInfo(value = str("-exec" in ctx.bin_dir.path))]

_is_tool = rule(_is_tool_impl)

def _absent_impl(ctx):
    host = ctx.attr.host
    fail('The build needs a held for %s, and none is named. Add held.linker(host = "%s"): see docs/hosts.md.' % (host, host))

_absent = rule(_absent_impl, attrs = {"host": attr.string()})

def linker_choice(name, client, hosts):
    """Declares a target for each name of held, and `for_target`, which is the target platform's held.

    Args:
      name: of the target that tells a tool's configuration.
      client: the client's host.
      hosts: those that have a linker_repository.
    """
    _is_tool(name = name)
    for host in HOSTS:
        native.config_setting(name = "for_" + host, constraint_values = constraints(host))
        native.config_setting(name = "on_" + host, constraint_values = constraints(host), flag_values = {name: "True"})
        if host not in hosts:
            _absent(name = "absent_" + host, host = host, tags = ["manual"])

    def choices(program, condition):
        return {condition + host: linker_label(host, program) if host in hosts else ":absent_" + host for host in HOSTS}

    for program in NAMES:
        actual = select(choices(program, ":on_") | {"//conditions:default": linker_label(client, program)})
        native.alias(name = program, actual = actual, visibility = ["//visibility:public"])
    actual = select(choices("held", ":for_"), no_match_error = "held runs only on " + ", ".join(HOSTS))
    native.alias(name = "for_target", actual = actual, visibility = ["//visibility:public"])

def _tool_files_impl(ctx):
    return [DefaultInfo(files = depset(ctx.files.tool))]

tool_files = rule(
    _tool_files_impl,
    doc = "The execution platform's `tool`, for an attribute that would take the client's.",
    attrs = {"tool": attr.label(allow_files = True, cfg = "exec")},
)
