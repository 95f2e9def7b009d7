"""Runs the link action of a target again, with more outputs.

Bazel's C++ rules let a toolchain declare no outputs of its own. The same command with another -o gives
the same bytes, so its records describe the target's binary, and a build that asks for none pays nothing.
"""

RELINK_ATTRS = {
    "binary": attr.label(allow_files = True, mandatory = True, doc = "A cc_binary, cc_test or cc_shared_library."),
    "_held": attr.label(default = "@held_static//:held", allow_single_file = True, cfg = "exec"),
}

# A rule that asks for the C++ toolchain gets the execution platform of the link that it repeats.
RELINK_TOOLCHAINS = [config_common.toolchain_type("@bazel_tools//tools/cpp:toolchain_type", mandatory = False)]

def binary_file(target):
    """Finds the file that a target stands for.

    Args:
      target: a file, or a target of any rule set.

    Returns:
      Its executable, or else its only file.
    """
    files = target[DefaultInfo].files.to_list()
    executable = target[DefaultInfo].files_to_run.executable
    if not executable and len(files) != 1:
        fail("%s gives %d files, and none is its executable" % (target.label, len(files)))
    return executable or files[0]

def find_link(ctx, is_mandatory = True):
    """Finds the action that links `ctx.attr.binary`.

    Args:
      ctx: the context of a rule with RELINK_ATTRS.
      is_mandatory: if not, the result is None where there is no such action.

    Returns:
      The `action`, its `output`, whether it `uses_held`, and whether it `has_driver`, which is held in place of a compiler.
    """
    target = ctx.attr.binary
    files = target[DefaultInfo].files.to_list()
    for action in getattr(target, "actions", []):
        outputs = [file for file in files if file in action.outputs.to_list()]
        if action.mnemonic == "CppLink" and outputs:
            names = [file.basename.removesuffix(".exe") for file in action.inputs.to_list()]
            has_driver = "held-c++" in names
            uses_held = has_driver or "real-ld" in names or "ld64.held" in names
            return struct(action = action, has_driver = has_driver, output = outputs[0], uses_held = uses_held)
    if is_mandatory:
        fail("%s links no executable or shared library" % target.label)
    return None

def own_record(link):
    """Finds what a link writes under the feature generate_manifest.

    Args:
      link: from `find_link`.

    Returns:
      The `manifest` and the `inputs` that a command needs to replay it, or None.
    """
    for file in link.action.outputs.to_list():
        if "--for-linker=--manifest=" + file.path in link.action.argv:
            return struct(manifest = file, inputs = depset([file], transitive = [link.action.inputs]))
    return None

def relink(ctx, link, folder = "link", linker_flags = [], outputs = {}):
    """Registers a copy of a link.

    Args:
      ctx: the context of a rule with RELINK_ATTRS.
      link: from `find_link`.
      folder: tells the copies of one rule apart.
      linker_flags: further flags for held.
      outputs: further files to write, by the flag of held that names each.

    Returns:
      The `binary`, its `manifest` and `map`, and the `inputs` that a command needs to replay the manifest.
    """
    if not link.uses_held:
        fail("%s is not linked by held; register held's toolchain" % ctx.attr.binary.label)
    stem = "%s.%s/%s" % (ctx.label.name, folder, link.output.basename)
    binary = ctx.actions.declare_file(stem)
    manifest = ctx.actions.declare_file(stem + ".manifest.toml")
    map = ctx.actions.declare_file(stem + ".map")
    outputs = outputs | {"--manifest": manifest, "--Map": map}

    tool = link.action.argv[0]
    arguments = ctx.actions.args().use_param_file("@%s")
    arguments.add_all(link.action.argv[1:]).add("-o", binary)
    named = ["%s=%s" % (flag, file.path) for flag, file in outputs.items()]
    if any(["--interface-library=" in word for word in link.action.argv]):
        named.append("--interface-library=")
    arguments.add_all(linker_flags + named, before_each = "-Xlinker")
    ctx.actions.run(
        executable = tool,
        arguments = [arguments],
        env = link.action.env,
        inputs = link.action.inputs,
        outputs = [binary] + outputs.values(),
        mnemonic = "HeldRelink",
        progress_message = "Recording the link of %s" % link.output.short_path.replace("%", "%%"),
    )
    inputs = depset([manifest], transitive = [link.action.inputs])
    return struct(binary = binary, manifest = manifest, map = map, inputs = inputs)
