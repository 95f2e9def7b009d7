"""Sources in a folder, as a generator writes them if it cannot name its outputs beforehand."""

def _generated_sources_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name + ".cc")
    ctx.actions.run(executable = "cp", arguments = [ctx.file.src.path, folder.path], inputs = [ctx.file.src], outputs = [folder])
    return [DefaultInfo(files = depset([folder]))]

generated_sources = rule(_generated_sources_impl, attrs = {"src": attr.label(allow_single_file = True)})
