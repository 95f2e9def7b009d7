"""Declares the repositories of held's own program, from the `held.linker()` tags."""

load(":build_file.bzl", "build_file_repository")
load(":download.bzl", "AUTH_ATTRS")
load(":hosts.bzl", "HOSTS", "client_host", "host_of_program", "linker_repository_name")
load(":linker_repository.bzl", "LINKER_ATTRS", "linker_repository", "released_archives")

_CHOICE = """\
load("@held//toolchain/private:linker_choice.bzl", "linker_choice")

linker_choice(name = "is_tool", client = %r, hosts = %r)
"""

def _host_of(ctx, tag):
    if tag.dynamic:
        if tag.host:
            fail("held.linker(dynamic = True) is for the machine's own compiler, so it takes no host")
        return client_host(ctx)
    if tag.host:
        if tag.host not in HOSTS:
            fail("held.linker(): held has no host %s; it has %s" % (tag.host, ", ".join(HOSTS)))
        return tag.host
    if tag.label:
        return host_of_program(ctx.read(tag.label)) or client_host(ctx)
    for url in tag.urls:
        for host in HOSTS:
            if "-%s.tar.gz" % host in url:
                return host
    return client_host(ctx)

def declare_linkers(ctx, tags, further_hosts):
    """Declares a repository for each host that the build may use, @held_static to choose among them, and @held_dynamic.

    Args:
      ctx: the module extension's context.
      tags: those of `held.linker()`.
      further_hosts: those on which a toolchain runs.
    """
    client = client_host(ctx)
    linkers = {}
    hosts = []
    names_its_own = False
    for_every_host = {}
    for tag in tags:
        if not (tag.dynamic or tag.host or tag.label or tag.urls):
            if for_every_host:
                fail("held.linker() is given more than once without a host")
            for_every_host = {attribute: getattr(tag, attribute) for attribute in AUTH_ATTRS}
            continue
        host = _host_of(ctx, tag)
        name = "held_dynamic" if tag.dynamic else linker_repository_name(host)
        if name in linkers:
            fail("held.linker() is given more than once for %s" % ("dynamic = True" if tag.dynamic else host))
        linkers[name] = {attribute: getattr(tag, attribute) for attribute in LINKER_ATTRS} | {"host": host}
        if not tag.dynamic:
            hosts.append(host)
            names_its_own = names_its_own or tag.label or tag.urls

    # `bazel query` fetches all of these. So a project that names its own held downloads no other without need.
    if not names_its_own:
        hosts += released_archives(ctx).keys()
    hosts = depset(hosts + further_hosts + [client]).to_list()
    for host in hosts:
        attributes = linkers.setdefault(linker_repository_name(host), {"host": host})
        for attribute, value in for_every_host.items():
            attributes[attribute] = attributes.get(attribute) or value
    linkers.setdefault("held_dynamic", {"dynamic": True, "host": client})
    for name, attributes in linkers.items():
        linker_repository(name = name, **attributes)
    build_file_repository(name = "held_static", build = _CHOICE % (client, sorted(hosts)))
