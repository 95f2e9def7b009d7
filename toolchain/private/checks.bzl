"""Test rules: that a binary reproduces, and that it keeps to a size."""

load(":relink.bzl", "RELINK_ATTRS", "RELINK_TOOLCHAINS", "binary_file", "find_link", "own_record", "relink")

# A test may run on another platform than the actions that it needs.
_TEST_ATTRS = RELINK_ATTRS | {
    "_tests_held": attr.label(default = "@held_static//:held", allow_single_file = True, cfg = config.exec("test")),
}

def _script_test(ctx, files, values = {}):
    """A test that runs `_script`, with the paths of `files` and with `values` in its environment."""
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.symlink(output = script, target_file = ctx.file._script, is_executable = True)
    paths = {name: "./" + file.short_path for name, file in files.items()}
    return [
        DefaultInfo(executable = script, runfiles = ctx.runfiles(files.values())),
        RunEnvironmentInfo(values | paths),
    ]

def _reproducible_test_impl(ctx):
    link = find_link(ctx)
    files = {"BINARY": link.output, "HELD": ctx.file._tests_held}
    if link.uses_held:
        files["COPY"] = relink(ctx, link, linker_flags = ["--threads=1"]).binary
    return _script_test(ctx, files)

held_reproducible_test = rule(
    _reproducible_test_impl,
    doc = """Fails unless held linked the binary, and a second link, on one thread, gives the same bytes.

It checks the link alone. `held audit -- bazel build //...` checks the compiles and every other action.""",
    attrs = _TEST_ATTRS | {"_script": attr.label(default = ":reproducible_test.sh", allow_single_file = True)},
    test = True,
    toolchains = RELINK_TOOLCHAINS,
)

def _sizes(ctx, link):
    """The JSON of `held report`, which knows targets and files, unlike a report of the binary itself."""
    record = own_record(link) or relink(ctx, link)
    sizes = ctx.actions.declare_file(ctx.label.name + ".json")
    if link.has_driver:
        ctx.actions.run(
            executable = ctx.file._held,
            arguments = ["report", "--allow-plugin", record.manifest.path, "--json", "-o", sizes.path],
            inputs = record.inputs,
            outputs = [sizes],
            mnemonic = "HeldSizeTable",
        )
        return sizes
    ctx.actions.run_shell(
        # A compiler's link that loads a plugin cannot be replayed, but its output still has a size.
        command = '"$1" report --allow-plugin "$2" --json -o "$4" 2>/dev/null || "$1" report "$3" --json -o "$4"',
        arguments = [ctx.file._held.path, record.manifest.path, link.output.path, sizes.path],
        inputs = depset([link.output], transitive = [record.inputs]),
        tools = [ctx.file._held],
        outputs = [sizes],
        mnemonic = "HeldSizeTable",
    )
    return sizes

def _size_test_impl(ctx):
    attrs = ctx.attr
    has_budget = attrs.max_kib >= 0
    if bool(attrs.base) != bool(attrs.max_growth) or not (has_budget or attrs.base):
        fail("held_size_test takes max_kib, or base with max_growth, or all three")
    link = find_link(ctx, is_mandatory = False)
    binary = link.output if link else binary_file(attrs.binary)
    base = binary_file(attrs.base) if attrs.base else None

    # A base that is a binary has no targets to compare with.
    has_targets = link and link.uses_held and (not base or base.extension == "json")
    files = {"BINARY": binary, "HELD": ctx.file._tests_held, "SIZES": _sizes(ctx, link) if has_targets else binary}
    values = {}
    if has_budget:
        values["MAX_BYTES"] = str(attrs.max_kib * 1024)
    if base:
        files["BASE"] = base
        values["MAX_GROWTH"] = attrs.max_growth
    return _script_test(ctx, files, values)

held_size_test = rule(
    _size_test_impl,
    doc = "Fails if a binary of any rule set is larger than a budget or has grown too much, and shows what takes the room.",
    attrs = _TEST_ATTRS | {
        "base": attr.label(allow_files = True, doc = "An earlier build of the binary, or the JSON of its held_report."),
        "max_growth": attr.string(doc = "Since `base`: a number of bytes, or a percentage such as 2%."),
        "max_kib": attr.int(default = -1, doc = "The budget, in units of 1,024 bytes."),
        "_script": attr.label(default = ":size_test.sh", allow_single_file = True),
    },
    test = True,
    toolchains = RELINK_TOOLCHAINS,
)
