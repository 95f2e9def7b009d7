"""The `held` module extension. Only the root module's tags count, since it alone knows its machines."""

load("//toolchain/private:environment.bzl", "host_cpu")
load("//toolchain/private:linker_repository.bzl", "LINKER_ATTRS", "linker_repository")
load("//toolchain/private:pinned.bzl", "read_lock")
load("//toolchain/private:toolchain_repository.bzl", "CPUS", "TOOLCHAIN_ATTRS", "toolchain_repository")
load("//toolchain/private:tools.bzl", "tool_aliases")

_TOOLCHAIN = """\
toolchain(
    name = {name},
    exec_compatible_with = ["@platforms//os:linux", "@platforms//cpu:{exec_cpu}"],
    target_compatible_with = ["@platforms//os:{os}", "@platforms//cpu:{cpu}"],
    target_settings = {settings},
    toolchain = {implementation},
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
"""

# Bazel 9 has this type. Through it, rules_cc gives every C++ target the runfiles of a pinned toolchain.
_RUNTIMES_TYPE = "cc_runtimes_toolchain_type"
_RUNTIMES = """\
toolchain(
    name = "runtimes",
    target_compatible_with = ["@platforms//os:linux"],
    toolchain = "@held//toolchain:runtimes_toolchain",
    toolchain_type = "@bazel_tools//tools/cpp:%s",
)
""" % _RUNTIMES_TYPE

def _index_impl(ctx):
    ctx.file("BUILD.bazel", ctx.attr.build)

# Apart from the toolchains themselves, so that Bazel fetches only those that it selects.
_index = repository_rule(_index_impl, attrs = {"build": attr.string()})

def _target_cpu(tag, default):
    """Guesses without running the compiler. The toolchain's repository checks the guess."""
    triples = [flag.removeprefix("--target=") for flag in tag.flags if flag.startswith("--target=")]
    program = (tag.compiler_label.name if tag.compiler_label else tag.compiler).split("/")[-1]
    named = [name.split("-")[0] for name in [tag.cpu] + triples + [program]]
    return ([cpu for cpu in named if cpu in CPUS] + [default])[0]

def _target_os(tag):
    names = tag.flags + [tag.compiler_label.name if tag.compiler_label else tag.compiler]
    return "windows" if [name for name in names if "-w64-" in name] else "linux"

def _values(tag, attrs):
    return {name: getattr(tag, name) for name in attrs}

def _held_impl(ctx):
    tags = [module.tags for module in ctx.modules if module.is_root]
    linkers = [tag for root in tags for tag in root.linker]
    toolchains = [tag for root in tags for tag in root.toolchain]

    for dynamic, name in [(False, "held_static"), (True, "held_dynamic")]:
        chosen = [_values(tag, LINKER_ATTRS) for tag in linkers if tag.dynamic == dynamic]
        if len(chosen) > 1:
            fail("held.linker(dynamic = %s) is given more than once" % dynamic)
        linker_repository(name = name, **(chosen[0] if chosen else {"dynamic": dynamic}))

    entries = []
    for tag in toolchains:
        lock = read_lock(ctx, tag.lock) if tag.lock else None
        cpu = lock["target"] if lock else _target_cpu(tag, host_cpu(ctx))
        repository = "held_cc_" + tag.name
        toolchain_repository(
            name = repository,
            held = "@held_dynamic//:held" if tag.link_with_compiler else "@held_static//:held",
            is_for_windows = _target_os(tag) == "windows",
            static_held = "@held_static//:held" if lock else None,
            **(_values(tag, TOOLCHAIN_ATTRS) | {"cpu": cpu})
        )
        entries.append(_TOOLCHAIN.format(
            # Bazel tries them in the order of their names: those that wait for a setting go first.
            name = repr(("if_" if tag.target_settings else "otherwise_") + tag.name),
            exec_cpu = lock["host"] if lock else host_cpu(ctx),
            cpu = cpu,
            os = _target_os(tag),
            settings = repr([str(setting) for setting in tag.target_settings]),
            implementation = repr("@%s//:toolchain" % repository),
        ))
    entries += tool_aliases({tag.name: read_lock(ctx, tag.lock) for tag in toolchains if tag.lock})
    if [tag for tag in toolchains if tag.lock] and _RUNTIMES_TYPE in ctx.read(Label("@bazel_tools//tools/cpp:BUILD")):
        entries.append(_RUNTIMES)
    _index(name = "held_toolchains", build = "\n".join(entries))

    # Keeps the host's architecture out of the lock file.
    return ctx.extension_metadata(reproducible = True)

held = module_extension(
    _held_impl,
    arch_dependent = True,
    tag_classes = {
        "linker": tag_class(LINKER_ATTRS, doc = "Where held comes from. Without this tag, a released module downloads it, and cargo builds a checkout's."),
        "toolchain": tag_class(TOOLCHAIN_ATTRS | {
            "name": attr.string(default = "host", doc = "Tells several toolchains apart."),
            "target_settings": attr.label_list(doc = "Use this toolchain only if these all match."),
        }, doc = "A C++ toolchain that compiles with GCC or Clang and links with held."),
    },
)
