"""Test rules: that a binary reproduces, and that it keeps to a size."""

load(":relink.bzl", "RELINK_ATTRS", "find_link", "relink")

def _script_test(ctx, files, values = {}):
    """A test that runs `_script`, with the paths of `files` and with `values` in its environment."""
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.symlink(output = script, target_file = ctx.file._script, is_executable = True)
    return [
        DefaultInfo(executable = script, runfiles = ctx.runfiles(files.values())),
        RunEnvironmentInfo(values | {name: "./" + file.short_path for name, file in files.items()}),
    ]

def _reproducible_test_impl(ctx):
    link = find_link(ctx)
    files = {"BINARY": link.output, "HELD": ctx.file._held}
    if link.uses_held:
        files["COPY"] = relink(ctx, link, linker_flags = ["--threads=1"]).binary
    return _script_test(ctx, files)

held_reproducible_test = rule(
    _reproducible_test_impl,
    doc = "Fails unless held linked the binary, and a second link, on one thread, gives the same bytes.",
    attrs = RELINK_ATTRS | {"_script": attr.label(default = ":reproducible_test.sh", allow_single_file = True)},
    test = True,
)

def _size_test_impl(ctx):
    link = find_link(ctx)
    record = relink(ctx, link)
    table = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.run_shell(
        # A link with LTO has no report, but still has a size. The table then says why.
        command = '"$1" report "$2" >"$3" 2>&1 || true',
        arguments = [ctx.file._held.path, record.manifest.path, table.path],
        inputs = record.inputs,
        tools = [ctx.file._held],
        outputs = [table],
        mnemonic = "HeldSizeTable",
    )
    return _script_test(ctx, {"BINARY": link.output, "TABLE": table}, {"MAX_BYTES": str(ctx.attr.max_kib * 1024)})

held_size_test = rule(
    _size_test_impl,
    doc = "Fails if the binary's file is larger than a budget, and then shows what takes the room.",
    attrs = RELINK_ATTRS | {
        "max_kib": attr.int(mandatory = True, doc = "The budget, in units of 1,024 bytes."),
        "_script": attr.label(default = ":size_test.sh", allow_single_file = True),
    },
    test = True,
)
