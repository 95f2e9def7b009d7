"""A shell script as a program, with no need of rules_shell."""

def _script_impl(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = ctx.file.src, is_executable = True)
    return [DefaultInfo(executable = program)]

script = rule(_script_impl, attrs = {"src": attr.label(allow_single_file = True)}, executable = True)
