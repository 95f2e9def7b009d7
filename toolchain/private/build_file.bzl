"""A repository of one BUILD file. It only names targets of others, so Bazel fetches only those that it selects."""

def _build_file_repository_impl(ctx):
    ctx.file("BUILD.bazel", ctx.attr.build)

build_file_repository = repository_rule(_build_file_repository_impl, attrs = {"build": attr.string()})

_ALIAS = """\
alias(
    name = %r,
    actual = %r,
    tags = ["manual"],
    visibility = ["//visibility:public"],
)
"""

def aliases(targets):
    """Writes aliases. Each target is there as TOOLCHAIN/NAME, and the first of a name as NAME too.

    Args:
      targets: for each, the name of its toolchain, its own name, and its label.

    Returns:
      The text of each alias, for a BUILD file.
    """
    labels = {}
    for toolchain, name, label in targets:
        labels["%s/%s" % (toolchain, name)] = label
        labels.setdefault(name, label)
    return [_ALIAS % (name, label) for name, label in labels.items()]
