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

# The index is apart from the toolchains themselves, so that Bazel fetches only those that it selects.
_index = repository_rule(_index_impl, attrs = {"build": attr.string()})

def _compiler_name(tag):
    return tag.compiler_label.name if tag.compiler_label else tag.compiler

def _target_cpu(tag, default):
    """Guesses without running the compiler. The toolchain's repository checks the guess."""
    triples = [flag.removeprefix("--target=") for flag in tag.flags if flag.startswith("--target=")]
    program = _compiler_name(tag).split("/")[-1]
    for name in [tag.cpu] + triples + [program]:
        cpu = name.split("-")[0]
        if cpu in CPUS:
            return cpu
    return default

def _target_os(tag):
    for name in tag.flags + [_compiler_name(tag)]:
        if "-w64-" in name:
            return "windows"
    return "linux"

def _values(tag, attrs):
    return {name: getattr(tag, name) for name in attrs}

def _declare_linker(name, tags, dynamic):
    chosen = [tag for tag in tags if tag.dynamic == dynamic]
    if len(chosen) > 1:
        fail("held.linker(dynamic = %s) is given more than once" % dynamic)
    if chosen:
        linker_repository(name = name, **_values(chosen[0], LINKER_ATTRS))
    else:
        linker_repository(name = name, dynamic = dynamic)

def _declare_toolchain(ctx, tag, lock):
    """Declares a toolchain's repository, and returns its entry for the index. `lock` is None unless it is pinned."""
    cpu = lock["target"] if lock else _target_cpu(tag, host_cpu(ctx))
    repository = "held_cc_" + tag.name
    toolchain_repository(
        name = repository,
        held = "@held_dynamic//:held" if tag.link_with_compiler else "@held_static//:held",
        is_for_windows = _target_os(tag) == "windows",
        static_held = "@held_static//:held" if lock else None,
        **(_values(tag, TOOLCHAIN_ATTRS) | {"cpu": cpu})
    )

    # Bazel tries toolchains in the order of their names, so those that wait for a setting go first.
    prefix = "if_" if tag.target_settings else "otherwise_"
    return _TOOLCHAIN.format(
        name = repr(prefix + tag.name),
        exec_cpu = lock["host"] if lock else host_cpu(ctx),
        cpu = cpu,
        os = _target_os(tag),
        settings = repr([str(setting) for setting in tag.target_settings]),
        implementation = repr("@%s//:toolchain" % repository),
    )

def _held_impl(ctx):
    linkers = []
    toolchains = []
    for module in ctx.modules:
        if module.is_root:
            linkers.extend(module.tags.linker)
            toolchains.extend(module.tags.toolchain)
    _declare_linker("held_static", linkers, dynamic = False)
    _declare_linker("held_dynamic", linkers, dynamic = True)

    entries = []
    locks = {}
    for tag in toolchains:
        lock = None
        if tag.lock:
            lock = read_lock(ctx, tag.lock)
            locks[tag.name] = lock
        entries.append(_declare_toolchain(ctx, tag, lock))
    entries += tool_aliases(locks)
    if locks and _RUNTIMES_TYPE in ctx.read(Label("@bazel_tools//tools/cpp:BUILD")):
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
