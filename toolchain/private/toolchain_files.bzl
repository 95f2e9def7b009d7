"""What a toolchain's repository does the same way, whether its compiler is pinned or the machine's."""

load(":link_libraries.bzl", "STATIC_FOLDER")
load(":toolchain_attrs.bzl", "CPUS", "cpu_of", "system_of")

_BUILD = """\
load("@held//toolchain/private:cc_toolchain.bzl", "held_cc_toolchain")

held_cc_toolchain(
    name = "toolchain",
{}    visibility = ["//visibility:public"],
)
"""

def check_target(ctx, compiler, triple):
    """Fails unless the compiler's `triple` is what the extension has told Bazel.

    Args:
      ctx: the context of a toolchain's repository.
      compiler: its name, for the message.
      triple: what it compiles for.
    """
    if cpu_of(triple) != ctx.attr.cpu:
        fail("held.toolchain(): %s compiles for %s, not %s; set `cpu` to one of %s" % (compiler, triple, ctx.attr.cpu, CPUS))
    if system_of(triple) != ctx.attr.target_os:
        fail("held.toolchain(): %s compiles for %s, so its name or `flags` must say so" % (compiler, triple))

def loader_reads_relr(ctx, sysroot):
    """Since 2.36, whose loader reads packed relocations, glibc defines a version to say so.

    Args:
      ctx: the context of a toolchain's repository.
      sysroot: the path of what `held sysroot` made.

    Returns:
      Whether its glibc defines that version.
    """
    for prefix in ["", "usr/"]:
        for folder in ["lib/%s-linux-gnu" % ctx.attr.cpu, "lib64", "lib"]:
            libc = sysroot.get_child(prefix + folder + "/libc.so.6")
            if libc.exists:
                return "GLIBC_ABI_DT_RELR" in ctx.read(libc, watch = "no" if sysroot == ctx.path("sysroot") else "auto")
    return False

def write_toolchain(ctx, cxx_folders, findings):
    """Writes the BUILD file, and the small files that every toolchain has.

    Args:
      ctx: the context of a toolchain's repository.
      cxx_folders: those of the headers for C++.
      findings: what was found out about the compiler, as arguments of `held_cc_toolchain`.
    """
    is_llvms = any([folder.endswith("/c++/v1") for folder in cxx_folders])
    cxx_library = "c++" if is_llvms else "stdc++"
    ctx.file("%s/lib%s.so" % (STATIC_FOLDER, cxx_library), "INPUT(-l:lib%s.a)\n" % cxx_library, executable = False)
    ctx.file("empty.cc", executable = False)

    arguments = findings | {"cxx_library": cxx_library}
    for name in ["cpu", "flags", "link_with_compiler", "target_os"]:
        arguments[name] = getattr(ctx.attr, name)
    for name in ["compiler_files", "compiler_label", "held", "sysroot"]:
        label = getattr(ctx.attr, name)
        if label:
            arguments[name] = str(label)
    lines = ["    %s = %r,\n" % (name, value) for name, value in arguments.items()]
    ctx.file("BUILD.bazel", _BUILD.format("".join(lines)))
