"""A repository with one cc_toolchain: it asks a compiler for its tools, headers and link-time files."""

load(":run.bzl", "run")

CPUS = ["aarch64", "x86_64"]

TOOLCHAIN_ATTRS = {
    "compiler": attr.string(default = "gcc", doc = "GCC or Clang, by absolute path or by its name on PATH."),
    "compiler_files": attr.label(doc = "All the files that `compiler_label` needs to run."),
    "compiler_label": attr.label(doc = "GCC or Clang as a source file, in place of `compiler`."),
    "copts": attr.string_list(doc = "Flags for every compile."),
    "cpu": attr.string(values = [""] + CPUS, doc = "The target, if the compiler's name and flags hide it."),
    "cxxopts": attr.string_list(default = ["-std=c++17"], doc = "Flags for C++ compiles."),
    "flags": attr.string_list(doc = "Flags for every run of the compiler, such as --target=."),
    "libraries": attr.string_list(doc = "Further host libraries to copy into the sysroot, named as for -l."),
    "link_with_compiler": attr.bool(doc = "Let the compiler run held, as LTO needs. This is not hermetic."),
    "linkopts": attr.string_list(doc = "Flags for every link."),
    "sysroot": attr.label(doc = "The files of a sysroot, whose top is this label's package."),
}

_BUILD = """\
load("@held//toolchain/private:config.bzl", "held_cc_toolchain")

held_cc_toolchain(
    name = "toolchain",
    copied_files = glob(["sysroot/**"], allow_empty = True),
    linked_tools = glob(["bin/*"], allow_empty = True),
{}    visibility = ["//visibility:public"],
)
"""

_BINUTILS = ["ar", "dwp", "nm", "objcopy", "objdump", "strip"]

def _find_compiler(ctx):
    if ctx.attr.compiler_label:
        return ctx.path(ctx.attr.compiler_label)
    name = ctx.attr.compiler
    compiler = ctx.path(name) if name.startswith("/") else ctx.which(name)
    if not compiler or not compiler.exists:
        fail("held.toolchain(): cannot find the compiler %s" % name)
    return compiler

def _include_directories(ctx, command, language):
    listing = run(ctx, command + ["-E", "-v", "-x", language, "/dev/null"], environment = {"LC_ALL": "C"}).stderr
    listing = listing.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
    written = [line.strip() for line in listing.strip().splitlines()]
    return written + [str(ctx.path(folder).realpath) for folder in written]

def _find_tool(ctx, command, names):
    """The first of `names` that the compiler knows or that is on PATH."""
    for name in names:
        answer = run(ctx, command + ["-print-prog-name=" + name]).stdout.strip()
        found = ctx.path(answer) if answer.startswith("/") else ctx.which(answer)
        if found and found.exists:
            return found
    return None

def _tool_paths(ctx, command, is_clang, triple):
    compiler = command[0]
    names = {tool: (["llvm-" + tool] if is_clang else []) + [triple + "-" + tool, tool] for tool in _BINUTILS}
    names |= {"gcov": ["llvm-profdata"] if is_clang else [triple + "-gcov", "gcov"], "llvm-cov": ["llvm-cov"]}
    found = {tool: _find_tool(ctx, command, candidates) for tool, candidates in names.items()}

    # A path into a repository names this machine's output base, and would spoil every cache key.
    installation = str(compiler.dirname.dirname) + "/" if ctx.attr.compiler_label else None
    paths = {}
    for tool, path in (found | {"cpp": compiler, "gcc": compiler, "ld": compiler}).items():
        if path and installation and str(path).startswith(installation):
            paths[tool] = "bin/" + tool
            ctx.symlink(path, paths[tool])
        else:
            paths[tool] = str(path or "/bin/false")
    return paths

def _copy_sysroot(ctx, compiler, flags):
    ctx.report_progress("Copying the link-time files of %s" % compiler)
    held = ctx.path(ctx.attr.held)
    ctx.watch(held)
    options = ["--cc-flag=" + flag for flag in flags] + ["--library=" + name for name in ctx.attr.libraries]
    sources = run(ctx, [held, "sysroot", "--verbose", "--cc=%s" % compiler] + options + ["sysroot"]).stdout
    for source in sources.splitlines():
        ctx.watch(source)

def _toolchain_repository_impl(ctx):
    attrs = ctx.attr
    compiler = _find_compiler(ctx)
    ctx.watch(compiler)
    sysroot = ctx.path(attrs.sysroot.same_package_label("held.toml")).dirname if attrs.sysroot else None

    # What `held sysroot` made has a held.toml and no headers. A distribution's has the reverse.
    has_config = sysroot != None and sysroot.get_child("held.toml").exists
    has_headers = sysroot != None and sysroot.get_child("usr", "include").exists
    if sysroot and not has_config and not has_headers:
        fail("held.toolchain(): the sysroot %s has neither held.toml nor usr/include" % sysroot)
    flags = attrs.flags + (["--sysroot=%s" % sysroot] if has_headers else [])
    command = [compiler, "-no-canonical-prefixes"] + flags

    triple = run(ctx, command + ["-dumpmachine"]).stdout.strip()
    if triple.split("-")[0] != attrs.cpu:
        fail("held.toolchain(): %s compiles for %s, not %s; set `cpu` to one of %s" % (compiler, triple, attrs.cpu, CPUS))
    is_clang = "__clang__" in run(ctx, command + ["-E", "-dM", "-x", "c", "/dev/null"]).stdout
    if not has_config and not attrs.link_with_compiler:
        _copy_sysroot(ctx, compiler, flags)

    # Clang takes its sanitizers' ignore lists for headers.
    shared = [run(ctx, command + ["-print-resource-dir"]).stdout.strip() + "/share"] if is_clang else []
    folders = _include_directories(ctx, command, "c") + _include_directories(ctx, command, "c++") + shared
    arguments = {name: getattr(attrs, name) for name in ["copts", "cpu", "cxxopts", "flags", "link_with_compiler", "linkopts"]}
    arguments |= {
        "compiler": "clang" if is_clang else "gcc",
        "include_directories": depset(folders).to_list(),
        "linker": str(attrs.held.same_package_label("real-ld" if attrs.link_with_compiler else "held-cc")),
        "sysroot_has_headers": has_headers,
        "tool_paths": _tool_paths(ctx, command, is_clang, triple),
    }
    labels = {name: getattr(attrs, name) for name in ["compiler_files", "compiler_label", "sysroot"]}
    arguments |= {name: str(label) for name, label in labels.items() if label}
    ctx.file("BUILD.bazel", _BUILD.format("".join(["    %s = %r,\n" % pair for pair in arguments.items()])))

toolchain_repository = repository_rule(
    _toolchain_repository_impl,
    attrs = TOOLCHAIN_ATTRS | {"held": attr.label(mandatory = True)},
    configure = True,
)
