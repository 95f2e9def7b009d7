"""Hosts: the kinds of machine that held runs on, such as `aarch64-macos`.

A build has two. The client runs Bazel, and so the repository rules. An execution platform runs the actions. Nothing of
the client may reach an action, or a Mac would share no cache entry with Linux.
"""

# By host, what Rust calls it.
TRIPLES = {
    "aarch64-linux": "aarch64-unknown-linux-gnu",
    "aarch64-macos": "aarch64-apple-darwin",
    "x86_64-linux": "x86_64-unknown-linux-gnu",
    "x86_64-macos": "x86_64-apple-darwin",
    "x86_64-windows": "x86_64-pc-windows-gnu",
}
HOSTS = TRIPLES.keys()

def host_cpu(ctx):
    """The client's processor, as @platforms names it."""
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(ctx.os.arch, ctx.os.arch)

def client_host(ctx):
    """The client's host. Java calls the systems `mac os x` and, for example, `windows 11`."""
    system = ctx.os.name.split(" ")[0]
    return "%s-%s" % (host_cpu(ctx), "macos" if system == "mac" else system)

def is_linux(host):
    return host.endswith("-linux")

def constraints(host):
    cpu, _, system = host.partition("-")
    return ["@platforms//cpu:" + cpu, "@platforms//os:" + system]

def program_name(host, name):
    return name + ".exe" if host.endswith("-windows") else name

def linker_repository_name(host):
    return "held_" + host.replace("-", "_")

def linker_label(host, name = "held"):
    """The label of a host's static held, under one of its names."""
    return "@%s//:%s" % (linker_repository_name(host), program_name(host, name))

def host_of_program(start):
    """Tells where a program runs.

    Args:
      start: the first bytes of its file.

    Returns:
      A host, or None for any other file, such as a script.
    """
    if start.startswith("\177ELF"):
        return {"\076\000": "x86_64-linux", "\267\000": "aarch64-linux"}.get(start[18:20])
    if start.startswith("\317\372\355\376"):
        return {"\007": "x86_64-macos", "\014": "aarch64-macos"}.get(start[4:5])
    if start.startswith("MZ"):
        return "x86_64-windows"
    return None
