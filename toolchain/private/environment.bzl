"""The variables by which a team configures rules_cc's own toolchain. They go on working for the machine's compiler."""

load(":hosts.bzl", "host_cpu")

_LISTS = {
    "conlyopts": "BAZEL_CONLYOPTS",
    "copts": "BAZEL_COPTS",
    "cxxopts": "BAZEL_CXXOPTS",
    "link_libraries": "BAZEL_LINKLIBS",
    "linkopts": "BAZEL_LINKOPTS",
}

def _is_native(ctx):
    return not ctx.attr.lock and ctx.attr.target_os == "linux" and ctx.attr.cpu == host_cpu(ctx)

def compiler_name(ctx):
    """Chooses a toolchain's compiler.

    Args:
      ctx: the context of a toolchain_repository.

    Returns:
      Its name or its path.
    """
    if ctx.attr.compiler:
        return ctx.attr.compiler
    if _is_native(ctx):
        return ctx.getenv("CC", "").strip() or "gcc"
    return "clang" if ctx.attr.target_os == "macos" else "gcc"

def _split(text):
    """Colons part the flags, and a % makes the next character plain."""
    flags = [""]
    is_escaped = False
    for character in text.elems():
        if is_escaped:
            flags[-1] += character
            is_escaped = False
        elif character == "%":
            is_escaped = True
        elif character == ":":
            flags.append("")
        else:
            flags[-1] += character
    return [flag for flag in flags if flag]

def default_options(ctx):
    """The flags for every target.

    Args:
      ctx: the context of a toolchain_repository.

    Returns:
      By the configuration's attribute, those of `held.toolchain()` and then those of the variables.
    """
    options = {}
    for name, variable in _LISTS.items():
        options[name] = list(getattr(ctx.attr, name, []))
        if _is_native(ctx):
            options[name] += _split(ctx.getenv(variable, ""))
    return options
