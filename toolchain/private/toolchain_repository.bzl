"""A repository with one cc_toolchain: it asks a compiler for its tools, headers and link-time files."""

load(":compile_probe.bzl", "assembler_flags", "probe_compile")
load(":compiler.bzl", "find_program", "include_directories")
load(":download.bzl", "AUTH_ATTRS")
load(":environment.bzl", "compiler_name", "default_options")
load(":fingerprint.bzl", "PROGRAMS_FINGERPRINT", "write_fingerprint")
load(":flags.bzl", "folder_of")
load(":headers.bzl", "files_under", "write_module_map")
load(":link_libraries.bzl", "STATIC_FOLDER")
load(":pinned.bzl", "install", "list_runfiles_libraries", "lto_files")
load(":run.bzl", "run")
load(":search_paths.bzl", "watch_search_paths")
load(":tool_paths.bzl", "find_tools", "installation")
load(":tools.bzl", "write_tools")

CPUS = ["aarch64", "x86_64"]

TOOLCHAIN_ATTRS = AUTH_ATTRS | {
    "compiler": attr.string(doc = "GCC or Clang, by absolute path or by its name on PATH. The default is $CC, or else gcc."),
    "compiler_files": attr.label(doc = "All the files that `compiler_label` needs to run."),
    "compiler_label": attr.label(doc = "GCC or Clang as a source file, in place of `compiler`."),
    "copts": attr.string_list(doc = "Flags for every compile."),
    "cpu": attr.string(values = [""] + CPUS, doc = "The target, if the compiler's name and flags hide it."),
    "cxxopts": attr.string_list(default = ["-std=c++17"], doc = "Flags for C++ compiles."),
    "flags": attr.string_list(doc = "Flags for every run of the compiler, such as --target=."),
    "libraries": attr.string_list(doc = "Further libraries to copy into the sysroot, named as for -l."),
    "link_with_compiler": attr.bool(doc = "Let the compiler run held, for LTO by its plugin and for flags that `held cc` refuses. This is not hermetic."),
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

_LTO_PROGRAMS = ["llvm-lto2", "lto-wrapper", "lto1"]

def _find_compiler(ctx):
    attrs = ctx.attr
    if attrs.lock:
        if attrs.compiler not in ["", "gcc"] or attrs.compiler_label or attrs.compiler_files or attrs.sysroot:
            fail("held.toolchain(): `lock` names the compiler and the sysroot, so it takes no other")
        return install(ctx)
    name = attrs.compiler_label or compiler_name(ctx)
    compiler = ctx.path(name) if attrs.compiler_label or name.startswith("/") else ctx.which(name)
    if not compiler or not compiler.exists:
        fail("held.toolchain(): cannot find the compiler %s" % name)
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

def _copy_sysroot(ctx, compiler, flags):
    ctx.report_progress("Copying the link-time files of %s" % compiler)
    held = ctx.path(ctx.attr.held)
    ctx.watch(held)
    options = ["--cc-flag=" + flag for flag in flags] + ["--library=" + name for name in ctx.attr.libraries]
    if not ctx.attr.lock:
        options.append("--no-runtime")
    sources = run(ctx, [held, "sysroot", "--verbose", "--cc=%s" % compiler] + options + ["sysroot"]).stdout
    if ctx.attr.lock:
        list_runfiles_libraries(ctx)
    else:
        for source in sources.splitlines():
            ctx.watch(source)

def _loader_reads_relr(ctx, sysroot):
    # Since 2.36, whose loader reads packed relocations, glibc defines a version to say so.
    top = sysroot.path if sysroot.has_config else ctx.path("sysroot")
    for prefix in ["", "usr/"]:
        for folder in ["lib/%s-linux-gnu" % ctx.attr.cpu, "lib64", "lib"]:
            libc = top.get_child(prefix + folder + "/libc.so.6")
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
        folders[installation(compiler)] = "".join([part + "/" for part in relative])
    if sysroot.has_headers:
        folders["%s/" % sysroot.path] = "%s/" % folder_of(ctx.attr.sysroot)
    return folders

def _as_compiles_name_it(path, declared_folders):
    for folder, relative in declared_folders.items():
        if path.startswith(folder):
            return relative + path.removeprefix(folder)
    return path

def _of_the_machine(paths, declared_folders):
    return [path for path in paths if _as_compiles_name_it(path, declared_folders).startswith("/")]

def _check_target(ctx, compiler, triple):
    if triple.split("-")[0] != ctx.attr.cpu:
        fail("held.toolchain(): %s compiles for %s, not %s; set `cpu` to one of %s" % (compiler, triple, ctx.attr.cpu, CPUS))
    if ("-w64-" in triple) != ctx.attr.is_for_windows:
        fail("held.toolchain(): %s compiles for %s, so its name or `flags` must say so" % (compiler, triple))

def _path_flags(ctx, compiler, flags, is_clang):
    """A declared compiler must name its headers by relative paths. The machine's GCC may need its real path to find cc1."""
    if is_clang or ctx.attr.lock:
        return ["-no-canonical-prefixes"]
    if ctx.attr.compiler_label:
        return ["-no-canonical-prefixes"] + assembler_flags(ctx, [compiler] + flags)
    return assembler_flags(ctx, [compiler] + flags)

def _header_folders(ctx, command, folders_by_language, is_clang):
    folders = folders_by_language["c"] + folders_by_language["c++"]
    if is_clang:
        # Clang takes its sanitizers' ignore lists for headers.
        folders.append(run(ctx, command + ["-print-resource-dir"]).stdout.strip() + "/share")

        # A target may choose the other C++ library.
        if not ctx.attr.lock:
            folders += include_directories(ctx, command + ["-stdlib=libc++"], "c++")
    return [folder for folder in depset(folders).to_list() if folder.startswith("/") and ctx.path(folder).is_dir]

def _write_fingerprint(ctx, commands_by_language, tools, declared, headers, folders):
    commands = []
    files = []
    programs = list(tools.values())
    if not ctx.attr.lock:
        for language, command in commands_by_language.items():
            probe = probe_compile(ctx, command, language)
            commands += probe.commands
            files += probe.files
        for name in _LTO_PROGRAMS:
            programs.append(find_program(ctx, commands_by_language["c"], [name]))

    # The commands must not name this machine's output base.
    replacements = declared | {str(ctx.path(".")): "."}
    for folder, relative in replacements.items():
        commands = [command.replace(folder, relative) for command in commands]
    write_fingerprint(
        ctx,
        commands = commands,
        programs = _of_the_machine([str(path) for path in programs if path], declared),
        other_files = _of_the_machine(files, declared),
        headers = headers,
        folders = _of_the_machine(folders, declared),
    )

def _lto_inputs(ctx):
    """What a link needs in order to run the compiler. One that is given by label would bring all its files into each link."""
    if ctx.attr.link_with_compiler or ctx.attr.is_for_windows or ctx.attr.compiler_label:
        return []
    return lto_files(ctx) if ctx.attr.lock else [PROGRAMS_FINGERPRINT]

def _cxx_library(cxx_folders):
    is_llvms = any([folder.endswith("/c++/v1") for folder in cxx_folders])
    return "c++" if is_llvms else "stdc++"

def _builtin_include_directories(ctx, folders):
    """The machine's folders of headers, under both names by which a compile may report them."""
    if ctx.attr.lock:
        return []
    real_folders = [str(ctx.path(folder).realpath) for folder in folders]
    return depset(folders + real_folders).to_list()

def _write_build_file(ctx, findings):
    """Passes `held_cc_toolchain` what was found out about the compiler, and the attributes that it takes as they are."""
    arguments = dict(findings)
    for name in ["cpu", "flags", "is_for_windows", "link_with_compiler"]:
        arguments[name] = getattr(ctx.attr, name)
    for name in ["compiler_files", "compiler_label", "held", "sysroot"]:
        label = getattr(ctx.attr, name)
        if label:
            arguments[name] = str(label)
    lines = ["    %s = %r,\n" % (name, value) for name, value in arguments.items()]
    ctx.file("BUILD.bazel", _BUILD.format("".join(lines)))

def _toolchain_repository_impl(ctx):
    attrs = ctx.attr
    compiler = _find_compiler(ctx)
    sysroot = _find_sysroot(ctx)
    flags = attrs.flags + (["--sysroot=%s" % sysroot.path] if sysroot.has_headers else [])
    triple = run(ctx, [compiler] + flags + ["-dumpmachine"]).stdout.strip()
    _check_target(ctx, compiler, triple)
    is_clang = "__clang__" in run(ctx, [compiler] + flags + ["-E", "-dM", "-x", "c", "/dev/null"]).stdout
    path_flags = _path_flags(ctx, compiler, flags, is_clang)
    command = [compiler] + path_flags + flags
    if attrs.lock or not (sysroot.has_config or attrs.link_with_compiler):
        _copy_sysroot(ctx, compiler, flags)
    tools = find_tools(ctx, command, is_clang, triple)

    options = default_options(ctx)
    commands_by_language = {
        "c": command + options["copts"] + options["conlyopts"],
        "c++": command + options["copts"] + options["cxxopts"],
    }
    folders_by_language = {}
    for language, words in commands_by_language.items():
        folders_by_language[language] = include_directories(ctx, words, language)
    folders = _header_folders(ctx, command, folders_by_language, is_clang)
    declared = _declared_folders(ctx, compiler, sysroot)
    headers = [_as_compiles_name_it(path, declared) for path in files_under(ctx, folders)]
    headers_of_machine = _of_the_machine(headers, declared)
    if attrs.lock and headers_of_machine:
        fail("held.toolchain(): the compiler of %s finds %s on this machine; give it a --sysroot" % (attrs.lock, headers_of_machine[0]))

    _write_fingerprint(ctx, commands_by_language, tools, declared, headers_of_machine, folders)
    if not attrs.lock and not attrs.compiler_label:
        watch_search_paths(ctx, command, commands_by_language)
    if is_clang:
        write_module_map(ctx, "module.modulemap", headers)
    if attrs.lock:
        write_tools(ctx, is_clang)
    ctx.file("empty.cc", executable = False)
    cxx_library = _cxx_library(folders_by_language["c++"])
    ctx.file("%s/lib%s.so" % (STATIC_FOLDER, cxx_library), "INPUT(-l:lib%s.a)\n" % cxx_library, executable = False)

    findings = {
        "compiler": "clang" if is_clang else "gcc",
        "cxx_library": cxx_library,
        "include_directories": _builtin_include_directories(ctx, folders),
        "is_pinned": bool(attrs.lock),
        "loader_reads_relr": _loader_reads_relr(ctx, sysroot),
        "lto_files": _lto_inputs(ctx),
        "missing_tools": [tool for tool, path in tools.items() if not path],
        "path_flags": path_flags,
        "sysroot_has_headers": sysroot.has_headers,
        "sysroot_include_directories": _folders_made_absolute(ctx, command, sysroot.path) if sysroot.has_headers else [],
        "tool_paths": {tool: path or "/bin/false" for tool, path in tools.items()},
    }
    _write_build_file(ctx, options | findings)

toolchain_repository = repository_rule(
    _toolchain_repository_impl,
    attrs = TOOLCHAIN_ATTRS | {
        "held": attr.label(mandatory = True, doc = "The linker."),
        "is_for_windows": attr.bool(),
        "static_held": attr.label(doc = "For the launchers of a pinned toolchain."),
    },
    configure = True,
)
