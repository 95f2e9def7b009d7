"""Buck2 C++ toolchains that link with held. Copy this file into your `toolchains` cell."""

load(
    "@prelude//cxx:cxx_toolchain_types.bzl",
    "BinaryUtilitiesInfo",
    "CCompilerInfo",
    "CxxCompilerInfo",
    "CxxPlatformInfo",
    "CxxToolchainInfo",
    "DepTrackingMode",
    "LinkerInfo",
    "RuntimeDependencyHandling",
)
load("@prelude//toolchains:cxx.bzl", "system_cxx_toolchain")

# The folder in which `held sysroot` puts the compiler's shared libraries.
_RUNTIME = "runtime"

_DATES = ["-Wno-builtin-macro-redefined"] + ['-D__%s__="redacted"' % macro for macro in ["DATE", "TIME", "TIMESTAMP"]]

# What both toolchains take.
_OPTIONS = {
    "call_graph": attrs.option(attrs.source(), default = None, doc = "Orders each program's functions by what `held profile` wrote."),
    "call_graph_sort": attrs.enum(["c3", "cdsort"], default = "c3", doc = "The algorithm for `call_graph`."),
    "gc_sections": attrs.bool(default = False, doc = "Removes the functions and variables that nothing reaches."),
    "icf": attrs.enum(["none", "safe", "all"], default = "none", doc = "Folds identical functions."),
    "linker_flags": attrs.list(attrs.arg(), default = []),
    "linker_map": attrs.bool(default = False, doc = "Gives each C++ link the sub-target [linker-map]."),
    "stable_layout": attrs.bool(default = False, doc = "Leaves slack, so that an edit changes little of the output."),
    "static_cxx_library": attrs.bool(default = False, doc = "Links a copy of the C++ library into each output."),
    "symbol_order": attrs.option(attrs.source(), default = None, doc = "Lists the symbols that come first in each program."),
}

# By the two parts of a host's name, such as aarch64-macos, the prelude's constraints.
_CPUS = {"aarch64": "prelude//cpu/constraints:arm64", "x86_64": "prelude//cpu/constraints:x86_64"}
_SYSTEMS = {name: "prelude//os/constraints:" + name for name in ["linux", "macos", "windows"]}

def _constraints(host: str) -> list[str]:
    cpu, _, system = host.partition("-")
    if cpu not in _CPUS or system not in _SYSTEMS:
        fail("held has no host %s; a host is named as x86_64-linux or aarch64-macos" % host)
    return [_CPUS[cpu], _SYSTEMS[system]]

def _is_the_client(host: str) -> bool:
    cpu, _, system = host.partition("-")
    return getattr(host_info().arch, "is_" + cpu) and getattr(host_info().os, "is_" + system)

def _only_for(system: str, cpu: str | None) -> Select:
    """A `target_compatible_with` that refuses each platform that names another system or processor. One that names none passes."""
    systems = ["android", "freebsd", "iphoneos", "linux", "macos", "windows"]
    needed = select({"prelude//os/constraints:" + other: [_SYSTEMS[system]] for other in systems} | {"DEFAULT": []})
    if cpu:
        cpus = ["arm32", "arm64", "riscv64", "wasm32", "x86_32", "x86_64"]
        needed += select({"prelude//cpu/constraints:" + other: [_CPUS[cpu]] for other in cpus} | {"DEFAULT": []})
    return needed

def _for_linux(cpu: str | None, attributes: dict) -> dict:
    """A toolchain's `attributes`, with the platforms that it builds for. Buck2 takes only one of the two attributes for those."""
    attributes = dict(attributes)
    needed = _only_for("linux", cpu) + attributes.get("target_compatible_with", [])
    one_of = attributes.pop("compatible_with", [])
    if one_of:
        needed += select({setting: [] for setting in one_of} | {"DEFAULT": one_of})
    return attributes | {"target_compatible_with": needed}

def _executable(ctx: AnalysisContext) -> Artifact:
    """The rule's held. To a client with Windows, no source file is executable, so neither would it be on a worker."""
    return ctx.actions.copy_file("bin/" + ctx.attrs.held.basename, ctx.attrs.held, executable_bit_override = True)

def _by_host(name: str, attribute: str, values: dict[str, str]) -> dict:
    """Arguments for an execution dependency. Buck2 then runs an action only on one of those hosts, with that host's value."""
    choices = {}
    for host, value in values.items():
        native.config_setting(name = "%s-on-%s" % (name, host), constraint_values = _constraints(host))
        choices[":%s-on-%s" % (name, host)] = value
    return {attribute: select(choices), "compatible_with": choices.keys()}

def _with(kind, original, **changes):
    """A copy of a provider. Unlike `cxx_toolchain_override`, this keeps the fields that it does not know."""
    return kind(**({field: getattr(original, field) for field in dir(original)} | changes))

def _held_cc(ctx: AnalysisContext, held: Artifact, config: Artifact, sysroot: list[Artifact], declared: cmd_args) -> RunInfo:
    # Buck2 runs local actions without a sandbox, so held has to keep to the declared files by itself.
    return RunInfo(args = cmd_args(
        held,
        "cc",
        cmd_args(config, format = "--config={}"),
        "--driver-mode=g++",
        cmd_args(ctx.actions.write("sysroot.txt", declared), format = "--declared-inputs={}"),
        "-Wl,--build-system=buck2",
        hidden = sysroot,
    ))

def _compile_flags(ctx: AnalysisContext) -> list:
    """The default flags of a compile. They go first, so that the user's can override them."""

    # _FORTIFY_SOURCE is left out. A toolchain does not see a target's -O, and any default would override either
    # a target's -U or the level that a source sets.
    flags = ["-fstack-protector", "-fno-omit-frame-pointer"] + _DATES
    if ctx.attrs.gc_sections or ctx.attrs.icf != "none" or ctx.attrs.call_graph or ctx.attrs.symbol_order:
        flags.extend(["-ffunction-sections", "-fdata-sections"])
    return flags

def _link_flags(ctx: AnalysisContext) -> list:
    """The default flags of a link. They go first, so that the user's can override them."""

    # A shared dependency may be there for its constructors alone.
    flags = ["-Wl,--build-id,--no-as-needed,-z,relro,-z,now"]

    # GNU ld lets GCC's nested functions and spare names in version scripts pass.
    flags.append("-Wl,-z,execstack-if-needed,--undefined-version")
    if ctx.attrs.gc_sections:
        flags.append("-Wl,--gc-sections")
    if ctx.attrs.icf != "none":
        flags.append("-Wl,--icf=" + ctx.attrs.icf)
    if ctx.attrs.stable_layout:
        flags.append("-Wl,--stable-layout")
    if ctx.attrs.static_cxx_library:
        # libgcc_s stays shared, since the C library loads it to end a thread, and a process can have one unwinder only.
        flags.append("-static-libstdc++")
    return flags

def _ordering_flags(ctx: AnalysisContext) -> list:
    if ctx.attrs.call_graph and ctx.attrs.symbol_order:
        fail("%s has both `call_graph` and `symbol_order`; a link can follow only one" % ctx.label.raw_target())
    source = ctx.attrs.call_graph or ctx.attrs.symbol_order
    if not source:
        return []

    # held takes such a file only from buck-out, where it knows that Buck2 tracks it.
    copy = ctx.actions.copy_file("order.txt", source)
    if ctx.attrs.call_graph:
        flags = ["-Xlinker", cmd_args(copy, format = "--call-graph-ordering-file={}")]
        flags.append("-Wl,--call-graph-profile-sort=" + ctx.attrs.call_graph_sort)
    else:
        flags = ["-Xlinker", cmd_args(copy, format = "--symbol-ordering-file={}")]

    # The file serves every program, and each has only some of its symbols.
    return flags + ["-Wl,--no-warn-symbol-ordering"]

def _with_first_flags(kind, compiler_info, flags: list):
    if compiler_info == None:
        return None
    return _with(kind, compiler_info, compiler_flags = [flags, compiler_info.compiler_flags or []])

def _with_held(ctx: AnalysisContext, base: CxxToolchainInfo, linker: RunInfo, flags: list = []) -> CxxToolchainInfo:
    """`base` with held for its linker, held's defaults, and the rule's _OPTIONS."""
    compile_flags = _compile_flags(ctx)
    linker_info = _with(
        LinkerInfo,
        base.linker_info,
        binary_linker_flags = _ordering_flags(ctx) + base.linker_info.binary_linker_flags,
        generate_linker_maps = ctx.attrs.linker_map or base.linker_info.generate_linker_maps,
        link_binaries_locally = False,
        link_libraries_locally = False,
        linker = linker,
        linker_flags = _link_flags(ctx) + flags + [base.linker_info.linker_flags or []] + ctx.attrs.linker_flags,
        # The default libraries follow, and a C program should not come to need the C++ library.
        post_linker_flags = [base.linker_info.post_linker_flags or [], "-Wl,--as-needed"],
        shared_dep_runtime_ld_flags = ["--buck2-dependencies-follow"] + (base.linker_info.shared_dep_runtime_ld_flags or []),
    )
    return _with(
        CxxToolchainInfo,
        base,
        as_compiler_info = _with_first_flags(CCompilerInfo, base.as_compiler_info, _DATES),
        c_compiler_info = _with_first_flags(CCompilerInfo, base.c_compiler_info, compile_flags),
        cxx_compiler_info = _with_first_flags(CxxCompilerInfo, base.cxx_compiler_info, compile_flags),
        linker_info = linker_info,
    )

def _held_cc_impl(ctx: AnalysisContext) -> list[Provider]:
    return [DefaultInfo(), _held_cc(ctx, _executable(ctx), ctx.attrs.config, ctx.attrs.sysroot, cmd_args(ctx.attrs.sysroot))]

held_cc = rule(
    doc = "held as a linker that takes a compiler driver's flags.",
    impl = _held_cc_impl,
    attrs = {
        "config": attrs.source(doc = "The held.toml that `held sysroot` wrote."),
        "held": attrs.source(doc = "A static held."),
        "sysroot": attrs.list(attrs.source(), doc = "All the files that `held sysroot` wrote."),
    },
)

def _with_linker_impl(ctx: AnalysisContext) -> list[Provider]:
    toolchain = _with_held(ctx, ctx.attrs.base[CxxToolchainInfo], ctx.attrs.linker[RunInfo])
    return [DefaultInfo(), toolchain, ctx.attrs.base[CxxPlatformInfo]]

_with_linker = rule(
    impl = _with_linker_impl,
    attrs = _OPTIONS | {
        "base": attrs.toolchain_dep(providers = [CxxToolchainInfo]),
        "linker": attrs.exec_dep(providers = [RunInfo]),
    },
    is_toolchain_rule = True,
)

def held_cxx_toolchain(name: str, base: str, held: str | dict[str, str], sysroot: str, linker_flags: list[str] = [], **kwargs):
    """The toolchain `base`, with held for its linker.

    Args:
      name: of the toolchain.
      base: a toolchain that compiles.
      held: a static held, as a source file or a target, or one for each host that runs actions.
      sysroot: the folder of this package that `held sysroot` made.
      linker_flags: for every link, after those of `base`.
      **kwargs: those of _OPTIONS, and such as `visibility`.
    """
    held_cc(
        name = name + "-linker",
        config = sysroot + "/held.toml",
        sysroot = native.glob([sysroot + "/**"]),
        **(_by_host(name, "held", held) if type(held) == "dict" else {"held": held})
    )
    _with_linker(name = name, base = base, linker = ":%s-linker" % name, linker_flags = linker_flags, **_for_linux(None, kwargs))

def _pins(lock: dict) -> dict[str, dict]:
    """What the lock has for each host. Its first two formats have one host, which is Linux, and name only its processor."""
    if lock["format"] < 3:
        return {lock["host"] + "-linux": lock}
    return {pin["host"]: pin for pin in lock["hosts"]}

def _install(ctx: AnalysisContext, held: Artifact) -> Artifact:
    archives = _pins(json.decode(ctx.attrs.lock))[ctx.attrs.host]["archives"]
    urls = {archive["sha256"]: archive["url"] for archive in archives}
    downloads = {}
    for sha256, url in urls.items():
        downloads[sha256] = ctx.actions.download_file("downloads/" + sha256, url, sha256 = sha256)
    lock = ctx.actions.write("held.lock.json", ctx.attrs.lock)
    folder = ctx.actions.symlinked_dir("archives", downloads)
    pinned = ctx.actions.declare_output("pinned", dir = True)
    command = [held, "install", "--lock", lock, "--archives", folder, "--host", ctx.attrs.host, pinned.as_output()]
    ctx.actions.run(command, category = "held_install", prefer_local = ctx.attrs.is_for_the_client)
    return pinned

def _program(pinned: Artifact, name: str) -> RunInfo:
    return RunInfo(args = cmd_args(pinned, format = "{}/bin/" + name))

def _copy_sysroot(ctx: AnalysisContext, held: Artifact, compiler: RunInfo) -> Artifact:
    sysroot = ctx.actions.declare_output("sysroot", dir = True)
    libraries = ["--library=" + name for name in ctx.attrs.libraries]
    command = cmd_args(held, "sysroot", "--cc", compiler, libraries, sysroot.as_output())
    ctx.actions.run(command, category = "held_sysroot", prefer_local = ctx.attrs.is_for_the_client)
    return sysroot

_PinnedFilesInfo = provider(doc = "One host's held, installation and sysroot.", fields = ["held", "pinned", "sysroot"])

def _pinned_files_impl(ctx: AnalysisContext) -> list[Provider]:
    held = _executable(ctx)
    pinned = _install(ctx, held)
    sysroot = _copy_sysroot(ctx, held, _program(pinned, ctx.attrs.compiler))
    return [DefaultInfo(), _PinnedFilesInfo(held = held, pinned = pinned, sysroot = sysroot)]

_pinned_files = rule(
    impl = _pinned_files_impl,
    attrs = {
        "compiler": attrs.string(),
        "held": attrs.source(),
        "host": attrs.string(),
        "is_for_the_client": attrs.bool(),
        "libraries": attrs.list(attrs.string()),
        "lock": attrs.string(),
        "runs_on": attrs.exec_dep(doc = "Is compatible with the platforms that can run the installation."),
    },
)

def _runtime_folder_impl(ctx: AnalysisContext) -> list[Provider]:
    return [DefaultInfo(ctx.attrs.files[_PinnedFilesInfo].sysroot.project(_RUNTIME))]

_runtime_folder = rule(impl = _runtime_folder_impl, attrs = {"files": attrs.exec_dep(providers = [_PinnedFilesInfo])})

def _pinned_impl(ctx: AnalysisContext) -> list[Provider]:
    files = ctx.attrs.files[_PinnedFilesInfo]
    pinned = files.pinned
    sysroot = files.sysroot
    held_cc = _held_cc(ctx, files.held, sysroot.project("held.toml"), [sysroot], cmd_args(sysroot, format = "{}/"))
    linker = RunInfo(args = cmd_args(held_cc, cmd_args(sysroot, format = "--buck2-runtime={}/" + _RUNTIME)))

    # Unlike DT_RUNPATH, a program's DT_RPATH also serves its plugins, and the C library when that loads libgcc_s.
    base = _with_held(ctx, ctx.attrs.base[CxxToolchainInfo], linker, ["-Wl,--disable-new-dtags"])
    compiler = _program(pinned, base.c_compiler_info.compiler_type)
    tools = {name: _program(pinned, name) for name in ["nm", "objcopy", "objdump", "ranlib", "strip"]}
    toolchain = _with(
        CxxToolchainInfo,
        base,
        as_compiler_info = _with(CCompilerInfo, base.as_compiler_info, compiler = compiler),
        asm_compiler_info = _with(CCompilerInfo, base.asm_compiler_info, compiler = compiler),
        binary_utilities_info = BinaryUtilitiesInfo(**tools),
        c_compiler_info = _with(CCompilerInfo, base.c_compiler_info, compiler = compiler),
        # The prelude reads dependency files with the machine's Python.
        cpp_dep_tracking_mode = DepTrackingMode("none"),
        cxx_compiler_info = _with(CxxCompilerInfo, base.cxx_compiler_info, compiler = compiler),
        default_deps = [ctx.attrs.runtime],
        linker_info = _with(LinkerInfo, base.linker_info, archive_objects_locally = False, archiver = _program(pinned, "ar")),
        llvm_link = None,
        # A program gets its tree of shared libraries, which has the runtime, in every link style.
        runtime_dependency_handling = RuntimeDependencyHandling("symlink"),
        use_dep_files = False,
    )
    return [DefaultInfo(), ctx.attrs.base[CxxPlatformInfo], toolchain]

_pinned = rule(
    impl = _pinned_impl,
    attrs = _OPTIONS | {
        "base": attrs.toolchain_dep(providers = [CxxToolchainInfo]),
        "files": attrs.exec_dep(providers = [_PinnedFilesInfo]),
        "runtime": attrs.dep(),
    },
    is_toolchain_rule = True,
)

def _declare_for_host(name: str, host: str, needed: Select | list[str], **attributes):
    native.filegroup(name = name + "-host", target_compatible_with = needed)
    _pinned_files(
        name = name,
        host = host,
        is_for_the_client = _is_the_client(host),
        runs_on = ":%s-host" % name,
        target_compatible_with = needed,
        **attributes
    )

def _declare_pinned_files(name: str, held: str | dict[str, str], lock: dict, **attributes):
    """Declares `name`, which has the files for the execution platform that depends on it."""
    hosts = _pins(lock).keys()
    attributes["lock"] = json.encode(lock)
    if type(held) != "dict":
        if len(hosts) != 1:
            fail("the lock has the hosts %s, so `held` must be a dict that has a held for each" % ", ".join(hosts))
        cpu, _, system = hosts[0].partition("-")
        _declare_for_host(name, hosts[0], _only_for(system, cpu), held = held, **attributes)
        return
    targets = {}
    for host in hosts:
        if host not in held:
            fail("the lock has the host %s, so `held` must have a held for it" % host)
        targets[host] = ":%s-%s" % (name, host)
        _declare_for_host("%s-%s" % (name, host), host, _constraints(host), held = held[host], **attributes)
    native.alias(name = name, **_by_host(name, "actual", targets))

def held_pinned_cxx_toolchain(
        name: str,
        held: str | dict[str, str],
        lock: dict,
        c_flags: list[str] = [],
        cxx_flags: list[str] = [],
        linker_flags: list[str] = [],
        libraries: list[str] = [],
        **kwargs):
    """A toolchain whose compiler, binutils and sysroot come from a lock file, and which links with held.

    Args:
      name: of the toolchain.
      held: a static held, as a source file or a target, or one for each host that runs actions.
      lock: from `load(":held.lock.json", lock = "value")`.
      c_flags: for C compiles.
      cxx_flags: for C++ compiles.
      linker_flags: for every link.
      libraries: further libraries of the lock that links may use, named as for -l.
      **kwargs: those of _OPTIONS, and such as `visibility`.
    """
    compiler = "clang" if "clang" in _pins(lock).values()[0]["compiler"].split("/")[-1] else "gcc"
    paths = ["-ffile-compilation-dir=."] if compiler == "clang" else ["-fno-canonical-system-headers"]

    # This toolchain gives the prelude's defaults. None of its programs is run.
    system_cxx_toolchain(
        name = name + "-defaults",
        c_flags = paths + c_flags,
        compiler_type = compiler,
        cxx_flags = paths + cxx_flags,
        # On a client with Windows, the default is Visual Studio's.
        _cxx_tools_info = "prelude//toolchains/cxx/clang:path_clang_tools",
    )
    _declare_pinned_files(name + "-files", held, lock, compiler = compiler, libraries = libraries)
    _runtime_folder(name = name + "-runtime-folder", files = ":%s-files" % name)

    # Every target depends on this. The sonames are not known before `held sysroot` runs, so the folder stands for one library.
    native.prebuilt_cxx_library_group(
        name = name + "-runtime",
        shared_libs = {_RUNTIME: ":%s-runtime-folder" % name},
        shared_link = ["-shared-libgcc"],
        _cxx_toolchain = ":%s-defaults" % name,
    )
    _pinned(
        name = name,
        base = ":%s-defaults" % name,
        files = ":%s-files" % name,
        linker_flags = linker_flags,
        runtime = ":%s-runtime" % name,
        **_for_linux(lock["target"], kwargs)
    )

def _find_link(binary: Dependency) -> (str, Artifact):
    """The name of what a target links, and the file of the link's arguments, which brings the inputs with it."""
    sub_targets = binary[DefaultInfo].sub_targets
    if "shared" in sub_targets:
        sub_targets = sub_targets["shared"][DefaultInfo].sub_targets
    if "linker.argsfile" not in sub_targets:
        fail("%s is no cxx_binary, cxx_test or cxx_library with a shared form" % binary.label.raw_target())
    arguments = sub_targets["linker.argsfile"][DefaultInfo].default_outputs[0]
    return arguments.basename.removesuffix(".cxx_link_argsfile"), arguments

def _link_record_impl(ctx: AnalysisContext) -> list[Provider]:
    name, arguments = _find_link(ctx.attrs.binary)
    link = cmd_args(ctx.attrs.toolchain[CxxToolchainInfo].linker_info.linker, cmd_args(arguments, format = "@{}"))

    def relink(folder: str, suffixes: dict[str, str]) -> (Artifact, list[Artifact]):
        copy = ctx.actions.declare_output(folder, name)
        command = cmd_args(link, "-o", copy.as_output())
        records = []
        for flag, suffix in suffixes.items():
            record = ctx.actions.declare_output(folder, name + suffix)
            command.add("-Xlinker", cmd_args(record.as_output(), format = flag + "={}"))
            records.append(record)
        ctx.actions.run(command, category = "held_relink", identifier = folder)
        return copy, records

    copy, (manifest, map) = relink("link", {"--manifest": ".manifest.toml", "-Map": ".map"})

    # In an action of their own, since a time trace is never the same twice. The map must not go where the target's does.
    _, (log, trace, _) = relink("traced", {"--log-json": ".log.jsonl", "--time-trace": ".trace.json", "-Map": ".map"})
    return [DefaultInfo(
        default_outputs = [manifest, map],
        sub_targets = {
            "log": [DefaultInfo(log)],
            # `held verify` and `held report` read what the manifest names.
            "manifest": [DefaultInfo(manifest, other_outputs = [copy, link])],
            "map": [DefaultInfo(map)],
            "trace": [DefaultInfo(trace)],
        },
    )]

held_link_record = rule(
    doc = "Repeats a C++ link, for its [manifest], [map], [log] and [trace].",
    impl = _link_record_impl,
    attrs = {
        "binary": attrs.dep(doc = "A cxx_binary, a cxx_test, or a cxx_library, whose shared form is meant."),
        "toolchain": attrs.toolchain_dep(providers = [CxxToolchainInfo], default = "toolchains//:cxx", doc = "The one that links `binary`."),
    },
)
