"""Rules for what ships: the stripped binary with its debug file, and its attestations."""

load(":relink.bzl", "RELINK_ATTRS", "RELINK_TOOLCHAINS", "binary_file", "find_link", "own_record", "relink")

def _debug_files_impl(ctx):
    binary = binary_file(ctx.attr.binary)
    stripped = ctx.actions.declare_file("%s/%s" % (ctx.label.name, binary.basename))

    # A tree, since the file's name is not known before the link has run.
    debug = ctx.actions.declare_directory(ctx.label.name + ".debug")
    arguments = ctx.actions.args().add("split").add(binary).add("-o", stripped).add("--debug-dir", debug.path)
    arguments.add_all(ctx.files.dwp, before_each = "--dwp")
    ctx.actions.run(
        executable = ctx.file._held,
        arguments = [arguments],
        inputs = [binary] + ctx.files.dwp,
        outputs = [stripped, debug],
        mnemonic = "HeldSplit",
    )
    return [
        DefaultInfo(
            executable = stripped,
            files = depset([stripped, debug]),
            runfiles = ctx.attr.binary[DefaultInfo].default_runfiles,
        ),
        OutputGroupInfo(debug = [debug], stripped = [stripped]),
    ]

held_debug_files = rule(
    _debug_files_impl,
    doc = "The binary stripped, as NAME/BINARY, and its debug file by build ID, under NAME.debug.",
    attrs = RELINK_ATTRS | {
        "dwp": attr.label(allow_single_file = [".dwp"], doc = "With --fission, the binary's NAME.dwp."),
    },
    executable = True,
    toolchains = RELINK_TOOLCHAINS,
)

def _attestation_impl(ctx):
    link = find_link(ctx)
    manifest = (own_record(link) or relink(ctx, link)).manifest
    subject = binary_file(ctx.attr.shipped) if ctx.attr.shipped else link.output
    outputs = {
        "slsa": ctx.actions.declare_file(ctx.label.name + ".intoto.json"),
        "spdx": ctx.actions.declare_file(ctx.label.name + ".spdx.json"),
    }
    for format, output in outputs.items():
        arguments = ctx.actions.args().add("attest").add(manifest).add("--format", format).add("--subject", subject)
        if ctx.attr.builder_id:
            arguments.add("--builder-id", ctx.attr.builder_id)
        arguments.add("-o", output)
        ctx.actions.run(
            executable = ctx.file._held,
            arguments = [arguments],
            inputs = [manifest, subject],
            outputs = [output],
            mnemonic = "HeldAttest",
        )
    return [DefaultInfo(files = depset(outputs.values()))]

held_attestation = rule(
    _attestation_impl,
    doc = "SLSA provenance as NAME.intoto.json, and an SBOM as NAME.spdx.json.",
    attrs = RELINK_ATTRS | {
        "builder_id": attr.string(doc = "The URI of the system that builds releases."),
        "shipped": attr.label(allow_files = True, doc = "The file to name, if it is `binary` stripped."),
    },
    toolchains = RELINK_TOOLCHAINS,
)
