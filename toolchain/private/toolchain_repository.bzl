"""A repository with one cc_toolchain: it asks a compiler on the client for its tools, headers and link-time files."""

load(":compile_probe.bzl", "assembler_flags", "probe_compile")
load(":compiler.bzl", "find_program", "include_directories")
load(":environment.bzl", "compiler_name", "default_options")
load(":fingerprint.bzl", "PROGRAMS_FINGERPRINT", "write_fingerprint")
load(":flags.bzl", "folder_of")
load(":headers.bzl", "files_under", "write_module_map")
load(":hosts.bzl", "client_host", "is_linux")
load(":run.bzl", "run")
load(":search_paths.bzl", "watch_search_paths")
load(":tool_paths.bzl", "installation", "machine_tools", "own_tools")
load(":toolchain_attrs.bzl", "TOOLCHAIN_ATTRS")
load(":toolchain_files.bzl", "check_target", "loader_reads_relr", "write_toolchain")

_LTO_PROGRAMS = ["llvm-lto2", "lto-wrapper", "lto1"]

def _find_compiler(ctx):
    attrs = ctx.attr
    if not is_linux(client_host(ctx)):
        fail("held.toolchain() without a lock needs Linux, and this is %s. Pin a compiler: see docs/hosts.md." % client_host(ctx))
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
    sources = run(ctx, [held, "sysroot", "--verbose", "--no-runtime", "--cc=%s" % compiler] + options + ["sysroot"]).stdout
    for source in sources.splitlines():
        ctx.watch(source)

def _folders_made_absolute(ctx, command, sysroot):
    """Debian's GCC makes a relative --sysroot absolute, and Bazel refuses the headers that it then names."""
    probe = command + ["--sysroot=" + sysroot.basename]
    folders = include_directories(ctx, probe, "c", working_directory = str(sysroot.dirname))
    top = "%s/" % sysroot.realpath
    return [folder.removeprefix(top) for folder in folders if folder.startswith(top)]

def _declared_folders(ctx, compiler, sysroot):
    """The folders whose files are inputs already, each with its path from the execution root."""
    folders = {}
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

def _path_flags(ctx, compiler, flags, is_clang):
    """A declared compiler must name its headers by relative paths. The machine's GCC may need its real path to find cc1."""
    if is_clang:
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
        folders += include_directories(ctx, command + ["-stdlib=libc++"], "c++")
    return [folder for folder in depset(folders).to_list() if folder.startswith("/") and ctx.path(folder).is_dir]

def _write_fingerprint(ctx, commands_by_language, tools, declared, headers, folders):
    commands = []
    files = []
    programs = list(tools.values())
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
    if ctx.attr.link_with_compiler or ctx.attr.target_os == "windows" or ctx.attr.compiler_label:
        return []
    return [PROGRAMS_FINGERPRINT]

def _builtin_include_directories(ctx, folders):
    """The machine's folders of headers, under both names by which a compile may report them."""
    real_folders = [str(ctx.path(folder).realpath) for folder in folders]
    return depset(folders + real_folders).to_list()

def _toolchain_repository_impl(ctx):
    attrs = ctx.attr
    compiler = _find_compiler(ctx)
    sysroot = _find_sysroot(ctx)
    flags = attrs.flags + (["--sysroot=%s" % sysroot.path] if sysroot.has_headers else [])
    triple = run(ctx, [compiler] + flags + ["-dumpmachine"]).stdout.strip()
    check_target(ctx, compiler, triple)
    is_clang = "__clang__" in run(ctx, [compiler] + flags + ["-E", "-dM", "-x", "c", "/dev/null"]).stdout
    path_flags = _path_flags(ctx, compiler, flags, is_clang)
    command = [compiler] + path_flags + flags
    if not (sysroot.has_config or attrs.link_with_compiler or attrs.target_os == "macos"):
        _copy_sysroot(ctx, compiler, flags)
    tools = machine_tools(ctx, command, is_clang, triple) | own_tools(ctx, is_clang)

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
    _write_fingerprint(ctx, commands_by_language, tools, declared, _of_the_machine(headers, declared), folders)
    if not attrs.compiler_label:
        watch_search_paths(ctx, command, commands_by_language)
    if is_clang:
        write_module_map(ctx, "module.modulemap", headers)

    findings = {
        "compiler": "clang" if is_clang else "gcc",
        "include_directories": _builtin_include_directories(ctx, folders),
        "loader_reads_relr": loader_reads_relr(ctx, sysroot.path if sysroot.has_config else ctx.path("sysroot")),
        "lto_files": _lto_inputs(ctx),
        "missing_tools": [tool for tool, path in tools.items() if not path],
        "path_flags": path_flags,
        "sysroot_has_headers": sysroot.has_headers,
        "sysroot_include_directories": _folders_made_absolute(ctx, command, sysroot.path) if sysroot.has_headers else [],
        "tool_paths": {tool: path or "/bin/false" for tool, path in tools.items()},
    }
    write_toolchain(ctx, folders_by_language["c++"], options | findings)

toolchain_repository = repository_rule(
    _toolchain_repository_impl,
    attrs = TOOLCHAIN_ATTRS | {"held": attr.label(mandatory = True, doc = "The linker.")},
    configure = True,
)
