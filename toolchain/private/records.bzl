"""Rules that describe a link: its manifest, map and traces, and the size report."""

load(":relink.bzl", "RELINK_ATTRS", "find_link", "relink")

def _link_record_impl(ctx):
    link = find_link(ctx)
    record = relink(ctx, link)

    # In an action of their own, since a time trace is never the same twice.
    traces = {
        "--log-json": ctx.actions.declare_file(ctx.label.name + ".log.jsonl"),
        "--time-trace": ctx.actions.declare_file(ctx.label.name + ".trace.json"),
    }
    relink(ctx, link, folder = "traced", outputs = traces)
    return [
        DefaultInfo(files = depset([record.manifest, record.map])),
        OutputGroupInfo(manifest = [record.manifest], map = [record.map], traces = traces.values()),
    ]

held_link_record = rule(
    _link_record_impl,
    doc = "The manifest and the map of a binary. The output group `traces` has its log and its time trace.",
    attrs = RELINK_ATTRS,
)

def _report_impl(ctx):
    record = relink(ctx, find_link(ctx))
    page, data = [ctx.actions.declare_file(ctx.label.name + suffix) for suffix in [".html", ".json"]]
    for output, flags in [(page, []), (data, ["--json"])]:
        arguments = ctx.actions.args().add("report").add(record.manifest).add("-o", output).add_all(flags)
        ctx.actions.run(
            executable = ctx.file._held,
            arguments = [arguments.add_all(ctx.files.base, before_each = "--base")],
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
)
