"""Actions that a genrule cannot stand for."""

def _program_output_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.run(
        executable = "/bin/sh",
        arguments = ["-c", ctx.attr.script, output.path],
        outputs = [output],
        mnemonic = "OwnEnvironment",
    )
    return DefaultInfo(files = depset([output]))

program_output = rule(
    _program_output_impl,
    doc = "Runs a script with an empty environment, which --action_env does not reach. Its output is $0.",
    attrs = {"script": attr.string()},
)

def _tree_impl(ctx):
    output = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        command = ctx.attr.script,
        arguments = [output.path],
        outputs = [output],
        mnemonic = "Tree",
        use_default_shell_env = True,
    )
    return DefaultInfo(files = depset([output]))

tree = rule(_tree_impl, doc = "Runs a script that fills the folder $1.", attrs = {"script": attr.string()})

def _symlink_output_impl(ctx):
    output = ctx.actions.declare_symlink(ctx.label.name + ".link")
    ctx.actions.run_shell(command = ctx.attr.script, arguments = [output.path], outputs = [output])
    return DefaultInfo(files = depset([output]))

symlink_output = rule(_symlink_output_impl, doc = "Runs a script that makes the link $1.", attrs = {"script": attr.string()})

def _link_to_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".link")
    ctx.actions.symlink(output = output, target_file = ctx.file.src)
    return DefaultInfo(files = depset([output]))

link_to = rule(_link_to_impl, doc = "A symbolic link to a file.", attrs = {"src": attr.label(allow_single_file = True)})

def _expansion_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.expand_template(template = ctx.file.src, output = output, substitutions = {"from": "made in"})
    return DefaultInfo(files = depset([output]))

expansion = rule(_expansion_impl, doc = "Expands a template, with no command.", attrs = {"src": attr.label(allow_single_file = True)})

def _printer_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, '#!/bin/sh\ncat "$0.runfiles/_main/named"\n', is_executable = True)
    runfiles = ctx.runfiles(ctx.files.data, symlinks = {"named": ctx.file.src}, root_symlinks = {"top": ctx.file.src})
    return DefaultInfo(executable = script, runfiles = runfiles)

printer = rule(
    _printer_impl,
    doc = "A tool that prints a file, which it reaches through its runfiles.",
    attrs = {"data": attr.label_list(allow_files = True), "src": attr.label(allow_single_file = True)},
    executable = True,
)

def _clock_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "#!/bin/sh\ndate\n", is_executable = True)
    return DefaultInfo(executable = script, runfiles = ctx.runfiles(ctx.files.data))

clock_test = rule(
    _clock_test_impl,
    doc = "A test that prints the time.",
    attrs = {"data": attr.label_list(allow_files = True)},
    test = True,
)
