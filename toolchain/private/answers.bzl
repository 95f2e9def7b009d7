"""Records what a lock's programs answer, in an action on their own host. A client that cannot run them reads the record."""

load(":hosts.bzl", "constraints")
load(":lock.bzl", "ARCHIVES", "download_archives")
load(":pinned.bzl", "PINNED_ATTRS", "questions")

_BUILD = """\
load("@held//toolchain/private:answers.bzl", "record_answers")

record_answers(
    name = "answers",
    out = {out},
    archives = glob([{archives}], allow_empty = True),
    exec_compatible_with = {constraints},
    flags = {flags},
    held = {held},
    lock = "held.lock.json",
    visibility = ["//visibility:public"],
)
"""

def _record_answers_impl(ctx):
    output = ctx.outputs.out
    arguments = ctx.actions.args().add("install").add("--lock", ctx.file.lock).add("--record", output)
    arguments.add("--archives", "%s/%s" % (ctx.file.lock.dirname, ARCHIVES)).add_all(ctx.attr.flags)
    ctx.actions.run(
        executable = ctx.file.held,
        arguments = [arguments],
        # A bare worker has no /tmp.
        env = {"TMPDIR": output.dirname},
        inputs = [ctx.file.lock] + ctx.files.archives,
        outputs = [output],
        mnemonic = "HeldAnswers",
    )

record_answers = rule(
    _record_answers_impl,
    attrs = {
        "archives": attr.label_list(allow_files = True),
        "flags": attr.string_list(),
        "held": attr.label(allow_single_file = True),
        "lock": attr.label(allow_single_file = True),
        "out": attr.output(),
    },
)

def answers_name(host):
    """The name of the target in @held_toolchains, and of the file that it makes."""
    return "%s.answers.json" % host

def _answers_repository_impl(ctx):
    download_archives(ctx)
    ctx.symlink(ctx.attr.lock, "held.lock.json")
    ctx.file("BUILD.bazel", _BUILD.format(
        archives = repr(ARCHIVES + "/*"),
        constraints = repr(constraints(ctx.attr.host)),
        flags = repr(questions(ctx)),
        held = repr(str(ctx.attr.launcher)),
        out = repr(answers_name(ctx.attr.host)),
    ))

answers_repository = repository_rule(_answers_repository_impl, attrs = PINNED_ATTRS)
