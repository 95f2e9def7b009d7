"""Rules that describe a link: its manifest, map and traces, and the size report."""

load(":relink.bzl", "RELINK_ATTRS", "RELINK_TOOLCHAINS", "find_link", "own_record", "relink")

def _link_record_impl(ctx):
    link = find_link(ctx)
    record = relink(ctx, link)
    manifest = (own_record(link) or record).manifest

    # In an action of their own, since a time trace is never the same twice.
    traces = {
        "--log-json": ctx.actions.declare_file(ctx.label.name + ".log.jsonl"),
        "--time-trace": ctx.actions.declare_file(ctx.label.name + ".trace.json"),
    }
    relink(ctx, link, folder = "traced", outputs = traces)
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.symlink(output = script, target_file = ctx.file._script, is_executable = True)
    return [
        DefaultInfo(
            executable = script,
            files = depset([manifest, record.map]),
            runfiles = ctx.runfiles([ctx.file._clients_held, manifest]),
        ),
        RunEnvironmentInfo({"HELD": ctx.file._clients_held.short_path, "MANIFEST": manifest.short_path}),
        OutputGroupInfo(manifest = [manifest], map = [record.map], traces = traces.values()),
    ]

held_link_record = rule(
    _link_record_impl,
    doc = "The manifest and the map of a binary, and in the output group `traces` its log and its time trace. " +
          "Run with another build's manifest, it says why the two differ.",
    attrs = RELINK_ATTRS | {
        "_clients_held": attr.label(default = "@held_static//:held", allow_single_file = True),
        "_script": attr.label(default = ":compare.sh", allow_single_file = True),
    },
    executable = True,
    toolchains = RELINK_TOOLCHAINS,
)

def _report_impl(ctx):
    link = find_link(ctx)
    record = own_record(link) or relink(ctx, link)
    page = ctx.actions.declare_file(ctx.label.name + ".html")
    data = ctx.actions.declare_file(ctx.label.name + ".json")
    for output, flags in [(page, []), (data, ["--json"])]:
        arguments = ctx.actions.args()
        arguments.add_all(["report", "--allow-plugin", record.manifest, "-o", output] + flags)
        arguments.add_all(ctx.files.base, before_each = "--base")
        ctx.actions.run(
            executable = ctx.file._held,
            arguments = [arguments],
            inputs = depset(ctx.files.base, transitive = [record.inputs]),
            outputs = [output],
            mnemonic = "HeldReport",
        )
    return [DefaultInfo(files = depset([page, data]))]

held_report = rule(
    _report_impl,
    doc = "Where a binary's bytes come from, as NAME.html and NAME.json.",
    attrs = RELINK_ATTRS | {
        "base": attr.label(allow_single_file = [".json"], doc = "An earlier NAME.json, to show what grew."),
    },
    toolchains = RELINK_TOOLCHAINS,
)
