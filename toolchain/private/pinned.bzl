"""What a pinned toolchain's repository and the record of its answers share."""

load(":environment.bzl", "default_options")
load(":toolchain_attrs.bzl", "TOOLCHAIN_ATTRS")

# The folder of the repository that `held install` makes.
PINNED = "pinned"

PINNED_ATTRS = TOOLCHAIN_ATTRS | {
    "host": attr.string(mandatory = True, doc = "The one of the lock's hosts that runs the actions."),
    "launcher": attr.label(mandatory = True, doc = "That host's static held."),
}

def questions(ctx):
    """The flags of `held install` that say what it asks the compiler.

    Args:
      ctx: the context of a repository rule with PINNED_ATTRS.

    Returns:
      A list of flags.
    """
    options = default_options(ctx)
    values = {
        "--c-flag=": options["copts"] + options["conlyopts"],
        "--cc-flag=": ctx.attr.flags,
        "--cxx-flag=": options["copts"] + options["cxxopts"],
        "--host=": [ctx.attr.host],
    }
    return [flag + value for flag in values for value in values[flag]]
