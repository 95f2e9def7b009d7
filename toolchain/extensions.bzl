"""The `held` module extension. Only the root module's tags count, since it alone knows its machines."""

load("//toolchain/private:answers.bzl", "answers_name", "answers_repository")
load("//toolchain/private:build_file.bzl", "aliases", "build_file_repository")
load("//toolchain/private:hosts.bzl", "client_host", "constraints", "host_cpu", "is_linux", "linker_label")
load("//toolchain/private:linker_repository.bzl", "LINKER_ATTRS")
load("//toolchain/private:linkers.bzl", "declare_linkers")
load("//toolchain/private:lock.bzl", "read_lock")
load("//toolchain/private:pinned_repository.bzl", "pinned_repository")
load("//toolchain/private:toolchain_attrs.bzl", "CPUS", "TAG_ATTRS", "cpu_of", "system_of")
load("//toolchain/private:toolchain_repository.bzl", "toolchain_repository")
load("//toolchain/private:tools.bzl", "tool_labels")

_TOOLCHAIN = """\
toolchain(
    name = {name},
    exec_compatible_with = {runs_on},
    target_compatible_with = {builds_for},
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

def _compiler_name(tag):
    return tag.compiler_label.name if tag.compiler_label else tag.compiler

def _target_cpu(tag, default):
    """Guesses without running the compiler. The toolchain's repository checks the guess."""
    triples = [flag.removeprefix("--target=") for flag in tag.flags if flag.startswith("--target=")]
    program = _compiler_name(tag).split("/")[-1]
    for name in [tag.cpu] + triples + [program]:
        cpu = cpu_of(name)
        if cpu in CPUS:
            return cpu
    return default

def _target_os(tag):
    return system_of(" ".join(tag.flags + [_compiler_name(tag)]))

def _attributes(tag, cpu):
    if _target_os(tag) == "macos" and not tag.sysroot:
        fail("held.toolchain(): a toolchain for macOS needs the files of an SDK as its `sysroot`; see docs/macos.md")
    values = {name: getattr(tag, name) for name in TAG_ATTRS}
    return values | {"cpu": cpu, "target_os": _target_os(tag)}

def _entry(tag, name, repository, runs_on, builds_for):
    return _TOOLCHAIN.format(
        builds_for = repr(builds_for),
        implementation = repr("@%s//:toolchain" % repository),
        name = repr(name),
        runs_on = repr(runs_on),
        settings = repr([str(setting) for setting in tag.target_settings]),
    )

def _entry_name(tag):
    """Bazel tries toolchains in the order of their names, so those that wait for a setting go first."""
    return ("if_" if tag.target_settings else "otherwise_") + tag.name

def _declare_machines_toolchain(ctx, tag):
    """Declares the repository of a toolchain without a lock, and returns its entry for the index."""
    if tag.answers:
        fail("held.toolchain(): `answers` are those of a lock's compiler, so they need `lock`")
    client = client_host(ctx)
    cpu = _target_cpu(tag, host_cpu(ctx))
    repository = "held_cc_" + tag.name
    held = "@held_dynamic//:held" if tag.link_with_compiler else linker_label(client)
    toolchain_repository(name = repository, held = held, **_attributes(tag, cpu))
    if is_linux(client):
        return _entry(tag, _entry_name(tag), repository, constraints(client), constraints("%s-%s" % (cpu, _target_os(tag))))

    # If no pinned toolchain fits a build on Linux workers, this one says why.
    return _entry(tag, "without_lock_" + tag.name, repository, ["@platforms//os:linux"], ["@platforms//os:" + _target_os(tag)])

def _declare_pinned_toolchains(ctx, tag, lock):
    """Declares the repositories for each of the lock's hosts. Returns their entries for the index, and its other targets."""
    for host in tag.answers:
        if host not in lock.hosts:
            fail("held.toolchain(): `answers` names %s, but the hosts of %s are %s" % (host, tag.lock, ", ".join(lock.hosts)))
    client = client_host(ctx)
    first = lock.hosts.keys()[0]
    host_of_tools = client if client in lock.hosts else first

    # For macOS, a lock gives only its Clang, which compiles for every processor.
    cpu = _target_cpu(tag, lock.target) if _target_os(tag) == "macos" else lock.target
    builds_for = constraints("%s-%s" % (cpu, _target_os(tag)))
    entries = []
    targets = {}
    for host, pin in lock.hosts.items():
        suffix = "" if host == first else "." + host
        repository = "held_cc_" + tag.name + suffix
        attributes = _attributes(tag, cpu) | {"host": host, "launcher": linker_label(host)}
        pinned_repository(
            name = repository,
            answers = tag.answers,
            client_held = linker_label(client),
            held = "@held_dynamic//:held" if tag.link_with_compiler else linker_label(host),
            toolchain = tag.name,
            **attributes
        )
        entries.append(_entry(tag, _entry_name(tag) + suffix, repository, constraints(host), builds_for))
        answers_repository(name = "held_answers_" + tag.name + suffix, **attributes)
        targets[answers_name(host)] = "@held_answers_%s%s//:answers" % (tag.name, suffix)
        if host == host_of_tools:
            targets |= tool_labels(repository, pin, runs_here = host == client)
    return entries, [(tag.name, name, label) for name, label in targets.items()]

def _held_impl(ctx):
    linkers = []
    toolchains = []
    for module in ctx.modules:
        if module.is_root:
            linkers.extend(module.tags.linker)
            toolchains.extend(module.tags.toolchain)
    entries = []
    targets = []
    pinned_hosts = []
    for tag in toolchains:
        if tag.lock:
            lock = read_lock(ctx, tag.lock)
            pinned_hosts += lock.hosts.keys()
            its_entries, its_targets = _declare_pinned_toolchains(ctx, tag, lock)
            entries += its_entries
            targets += its_targets
        else:
            entries.append(_declare_machines_toolchain(ctx, tag))
    if pinned_hosts and _RUNTIMES_TYPE in ctx.read(Label("@bazel_tools//tools/cpp:BUILD")):
        entries.append(_RUNTIMES)
    build_file_repository(name = "held_toolchains", build = "\n".join(entries + aliases(targets)))
    declare_linkers(ctx, linkers, pinned_hosts)

    # Keeps the client's system and processor out of the lock file.
    return ctx.extension_metadata(reproducible = True)

held = module_extension(
    _held_impl,
    arch_dependent = True,
    os_dependent = True,
    tag_classes = {
        "linker": tag_class(LINKER_ATTRS, doc = "Where one host's held comes from. Without this tag, a released module downloads it, and cargo builds a checkout's."),
        "toolchain": tag_class(TAG_ATTRS | {
            "answers": attr.string_keyed_label_dict(doc = "By host, what the lock's compiler answers, for a client that cannot run it."),
            "name": attr.string(default = "host", doc = "Tells several toolchains apart."),
            "target_settings": attr.label_list(doc = "Use this toolchain only if these all match."),
        }, doc = "A C++ toolchain that compiles with GCC or Clang and links with held."),
    },
)
