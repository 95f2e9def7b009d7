"""A repository with one cc_toolchain: it asks a compiler for its tools, headers and link-time files."""

load(":compiler.bzl", "find_program", "include_directories", "subprograms")
load(":fingerprint.bzl", "write_fingerprint")
load(":flags.bzl", "folder_of")
load(":headers.bzl", "files_under", "write_module_map")
load(":pinned.bzl", "PINNED", "install", "lto_files")
load(":run.bzl", "run")
load(":tools.bzl", "write_tools")

CPUS = ["aarch64", "x86_64"]

TOOLCHAIN_ATTRS = {
    "compiler": attr.string(default = "gcc", doc = "GCC or Clang, by absolute path or by its name on PATH."),
    "compiler_files": attr.label(doc = "All the files that `compiler_label` needs to run."),
    "compiler_label": attr.label(doc = "GCC or Clang as a source file, in place of `compiler`."),
    "copts": attr.string_list(doc = "Flags for every compile."),
    "cpu": attr.string(values = [""] + CPUS, doc = "The target, if the compiler's name and flags hide it."),
    "cxxopts": attr.string_list(default = ["-std=c++17"], doc = "Flags for C++ compiles."),
    "flags": attr.string_list(doc = "Flags for every run of the compiler, such as --target=."),
    "libraries": attr.string_list(doc = "Further libraries to copy into the sysroot, named as for -l."),
    "link_with_compiler": attr.bool(doc = "Let the compiler run held, as LTO needs without a `lock`. This is not hermetic."),
    "linkopts": attr.string_list(doc = "Flags for every link."),
    "lock": attr.label(doc = "What `held lock` wrote: a compiler, binutils and a sysroot to download."),
    "sysroot": attr.label(doc = "The files of a sysroot, whose top is this label's package."),
}

_BUILD = """\
load("@held//toolchain/private:cc_toolchain.bzl", "held_cc_toolchain")

held_cc_toolchain(
    name = "toolchain",
{}    visibility = ["//visibility:public"],
)
"""

_BINUTILS = ["ar", "dwp", "nm", "objcopy", "objdump", "strip"]

def _find_compiler(ctx):
    attrs = ctx.attr
    if attrs.lock:
        if attrs.compiler != "gcc" or attrs.compiler_label or attrs.compiler_files or attrs.sysroot:
            fail("held.toolchain(): `lock` names the compiler and the sysroot, so it takes no other")
        return install(ctx)
    if attrs.compiler_label:
        compiler = ctx.path(attrs.compiler_label)
    else:
        compiler = ctx.path(attrs.compiler) if attrs.compiler.startswith("/") else ctx.which(attrs.compiler)
    if not compiler or not compiler.exists:
        fail("held.toolchain(): cannot find the compiler %s" % (attrs.compiler_label or attrs.compiler))
    ctx.watch(compiler)
    return compiler

def _find_sysroot(ctx):
    """What `held sysroot` made has a held.toml and no headers. A distribution's has the reverse."""
    if not ctx.attr.sysroot:
        return struct(has_config = False, has_headers = False)
    path = ctx.path(ctx.attr.sysroot.same_package_label("held.toml")).dirname
    sysroot = struct(
        path = path,
        has_config = path.get_child("held.toml").exists,
        has_headers = path.get_child("usr", "include").exists,
    )
    if not sysroot.has_config and not sysroot.has_headers:
        fail("held.toolchain(): the sysroot %s has neither held.toml nor usr/include" % path)
    return sysroot

def _pinned_tool_paths(compiler, is_clang):
    names = {tool: tool for tool in _BINUTILS + ["ld", "llvm-cov", "llvm-profdata"]}
    names |= {"cpp": compiler.basename, "gcc": compiler.basename, "gcov": "llvm-profdata" if is_clang else "gcov"}
    return {tool: "%s/bin/%s" % (PINNED, name) for tool, name in names.items()}

def _tool_paths(ctx, command, is_clang, triple):
    compiler = command[0]
    names = {tool: (["llvm-" + tool] if is_clang else []) + [triple + "-" + tool, tool] for tool in _BINUTILS}
    names |= {"gcov": ["llvm-profdata"] if is_clang else [triple + "-gcov", "gcov"], "llvm-cov": ["llvm-cov"]}
    found = {tool: find_program(ctx, command, candidates) for tool, candidates in names.items()}

    # A path into a repository names this machine's output base, and would spoil every cache key.
    paths = {}
    for tool, path in (found | {"cpp": compiler, "gcc": compiler, "ld": compiler}).items():
        if path and ctx.attr.compiler_label and str(path).startswith(_installation(compiler)):
            paths[tool] = "bin/" + tool
            ctx.symlink(path, paths[tool])
        else:
            paths[tool] = str(path or "/bin/false")
    return paths

def _installation(compiler):
    return str(compiler.dirname.dirname) + "/"

def _copy_sysroot(ctx, compiler, flags):
    ctx.report_progress("Copying the link-time files of %s" % compiler)
    held = ctx.path(ctx.attr.held)
    ctx.watch(held)
    options = ["--cc-flag=" + flag for flag in flags] + ["--library=" + name for name in ctx.attr.libraries]
    sources = run(ctx, [held, "sysroot", "--verbose", "--cc=%s" % compiler] + options + ["sysroot"]).stdout
    for source in [] if ctx.attr.lock else sources.splitlines():
        ctx.watch(source)

def _loader_reads_relr(ctx, sysroot):
    # Since 2.36, whose loader reads packed relocations, glibc defines a version to say so.
    top = sysroot.path if sysroot.has_config else ctx.path("sysroot")
    folders = [prefix + folder for prefix in ["", "usr/"] for folder in ["lib/%s-linux-gnu" % ctx.attr.cpu, "lib64", "lib"]]
    for libc in [top.get_child(folder + "/libc.so.6") for folder in folders]:
        if libc.exists:
            return "GLIBC_ABI_DT_RELR" in ctx.read(libc, watch = "auto" if sysroot.has_config else "no")
    return False

def _folders_made_absolute(ctx, command, sysroot):
    """Debian's GCC makes a relative --sysroot absolute, and Bazel refuses the headers that it then names."""
    probe = command + ["--sysroot=" + sysroot.basename]
    folders = include_directories(ctx, probe, "c", working_directory = str(sysroot.dirname))
    top = "%s/" % sysroot.realpath
    return [folder.removeprefix(top) for folder in folders if folder.startswith(top)]

def _declared_folders(ctx, compiler, sysroot):
    """The folders whose files are inputs already, each with its path from the execution root."""
    folders = {}
    if ctx.attr.lock:
        folders["%s/" % ctx.path(".")] = "external/%s/" % ctx.name
    if ctx.attr.compiler_label:
        label = ctx.attr.compiler_label
        relative = ("%s/%s" % (folder_of(label), label.name)).split("/")[:-2]
        folders[_installation(compiler)] = "".join([part + "/" for part in relative])
    if sysroot.has_headers:
        folders["%s/" % sysroot.path] = "%s/" % folder_of(ctx.attr.sysroot)
    return folders

def _as_compiles_name_it(path, declared_folders):
    for folder, relative in declared_folders.items():
        if path.startswith(folder):
            return relative + path.removeprefix(folder)
    return path

def _toolchain_repository_impl(ctx):
    attrs = ctx.attr
    compiler = _find_compiler(ctx)
    sysroot = _find_sysroot(ctx)
    flags = attrs.flags + (["--sysroot=%s" % sysroot.path] if sysroot.has_headers else [])
    command = [compiler, "-no-canonical-prefixes"] + flags

    triple = run(ctx, command + ["-dumpmachine"]).stdout.strip()
    if triple.split("-")[0] != attrs.cpu:
        fail("held.toolchain(): %s compiles for %s, not %s; set `cpu` to one of %s" % (compiler, triple, attrs.cpu, CPUS))
    if ("-w64-" in triple) != attrs.is_for_windows:
        fail("held.toolchain(): %s compiles for %s, so its name or `flags` must say so" % (compiler, triple))
    is_clang = "__clang__" in run(ctx, command + ["-E", "-dM", "-x", "c", "/dev/null"]).stdout
    if not sysroot.has_config and not attrs.link_with_compiler:
        _copy_sysroot(ctx, compiler, flags)
    tool_paths = _pinned_tool_paths(compiler, is_clang) if attrs.lock else _tool_paths(ctx, command, is_clang, triple)

    # Clang takes its sanitizers' ignore lists for headers.
    shared = [run(ctx, command + ["-print-resource-dir"]).stdout.strip() + "/share"] if is_clang else []
    folders = include_directories(ctx, command, "c") + include_directories(ctx, command, "c++") + shared
    folders = [folder for folder in depset(folders).to_list() if ctx.path(folder).is_dir]
    declared = _declared_folders(ctx, compiler, sysroot)
    headers = [_as_compiles_name_it(path, declared) for path in files_under(ctx, folders)]
    programs = [str(path) for path in [compiler] + subprograms(ctx, command)] + tool_paths.values()
    of_host = lambda paths: [path for path in paths if _as_compiles_name_it(path, declared).startswith("/")]
    if attrs.lock and of_host(headers):
        fail("held.toolchain(): the compiler of %s finds %s on this machine; give it a --sysroot" % (attrs.lock, of_host(headers)[0]))
    write_fingerprint(ctx, "fingerprint.txt", of_host(programs), of_host(headers), of_host(folders))
    if is_clang:
        write_module_map(ctx, "module.modulemap", headers)
    if attrs.lock:
        write_tools(ctx, is_clang)
    ctx.file("empty.cc", executable = False)

    arguments = {name: getattr(attrs, name) for name in ["copts", "cpu", "cxxopts", "flags", "is_for_windows", "link_with_compiler", "linkopts"]}
    written = [] if attrs.lock else folders + [str(ctx.path(folder).realpath) for folder in folders]
    arguments |= {
        "compiler": "clang" if is_clang else "gcc",
        "cxx_library": "c++" if [folder for folder in folders if folder.endswith("/c++/v1")] else "stdc++",
        "held": str(attrs.held),
        "include_directories": depset(written).to_list(),
        "is_pinned": bool(attrs.lock),
        "loader_reads_relr": _loader_reads_relr(ctx, sysroot),
        "lto_files": lto_files(ctx) if attrs.lock and not attrs.link_with_compiler and not attrs.is_for_windows else [],
        "sysroot_has_headers": sysroot.has_headers,
        "sysroot_include_directories": _folders_made_absolute(ctx, command, sysroot.path) if sysroot.has_headers else [],
        "tool_paths": tool_paths,
    }
    labels = {name: getattr(attrs, name) for name in ["compiler_files", "compiler_label", "sysroot"]}
    arguments |= {name: str(label) for name, label in labels.items() if label}
    ctx.file("BUILD.bazel", _BUILD.format("".join(["    %s = %r,\n" % pair for pair in arguments.items()])))

toolchain_repository = repository_rule(
    _toolchain_repository_impl,
    attrs = TOOLCHAIN_ATTRS | {
        "held": attr.label(mandatory = True, doc = "The linker."),
        "is_for_windows": attr.bool(),
        "static_held": attr.label(doc = "For the launchers of a pinned toolchain."),
    },
    configure = True,
)
