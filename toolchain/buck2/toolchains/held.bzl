"""A Buck2 C++ toolchain that links with held. Copy this file into your `toolchains` cell."""

def _held_cc_impl(ctx: AnalysisContext) -> list[Provider]:
    # Buck2 runs local actions without a sandbox, so held has to keep to the declared files by itself.
    declared = ctx.actions.write("sysroot.txt", ctx.attrs.sysroot)
    command = cmd_args(
        ctx.attrs.held,
        "cc",
        cmd_args(ctx.attrs.config, format = "--config={}"),
        "--driver-mode=g++",
        cmd_args(declared, format = "--declared-inputs={}"),
        hidden = ctx.attrs.sysroot,
    )
    return [DefaultInfo(), RunInfo(args = command)]

held_cc = rule(
    doc = "held as a linker that takes a compiler driver's flags.",
    impl = _held_cc_impl,
    attrs = {
        "config": attrs.source(doc = "The held.toml that `held sysroot` wrote."),
        "held": attrs.source(doc = "A static held."),
        "sysroot": attrs.list(attrs.source(), doc = "All the files that `held sysroot` wrote."),
    },
)

def held_cxx_toolchain(name: str, base: str, held: str, sysroot: str, linker_flags: list[str] = [], **kwargs):
    """The toolchain `base`, with held for its linker.

    Args:
      name: of the toolchain.
      base: a toolchain that compiles.
      held: a static held, as a source file or a target.
      sysroot: the folder of this package that `held sysroot` made.
      linker_flags: for every link, in place of those of `base`.
      **kwargs: for `cxx_toolchain_override`.
    """
    held_cc(
        name = name + "-linker",
        config = sysroot + "/held.toml",
        held = held,
        sysroot = native.glob([sysroot + "/**"]),
    )
    native.cxx_toolchain_override(
        name = name,
        base = base,
        link_binaries_locally = False,
        link_libraries_locally = False,
        linker = ":%s-linker" % name,
        linker_flags = linker_flags,
        **kwargs
    )
