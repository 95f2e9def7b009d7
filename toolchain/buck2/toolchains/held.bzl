"""Buck2 C++ toolchains that link with held. Copy this file into your `toolchains` cell."""

load("@prelude//cxx:cxx_toolchain_types.bzl", "BinaryUtilitiesInfo", "CCompilerInfo", "CxxCompilerInfo", "CxxPlatformInfo", "CxxToolchainInfo", "DepTrackingMode", "LinkerInfo")
load("@prelude//toolchains:cxx.bzl", "system_cxx_toolchain")

def _with(kind, original, **changes):
    """A copy of a provider. Unlike `cxx_toolchain_override`, this keeps the fields that it does not know."""
    return kind(**({field: getattr(original, field) for field in dir(original)} | changes))

def _held_cc(ctx: AnalysisContext, config: Artifact, sysroot: list[Artifact], declared: cmd_args) -> RunInfo:
    # Buck2 runs local actions without a sandbox, so held has to keep to the declared files by itself.
    return RunInfo(args = cmd_args(
        ctx.attrs.held,
        "cc",
        cmd_args(config, format = "--config={}"),
        "--driver-mode=g++",
        cmd_args(ctx.actions.write("sysroot.txt", declared), format = "--declared-inputs={}"),
        hidden = sysroot,
    ))

def _linker_info(base: CxxToolchainInfo, linker: RunInfo, flags: list, **changes) -> LinkerInfo:
    return _with(
        LinkerInfo,
        base.linker_info,
        link_binaries_locally = False,
        link_libraries_locally = False,
        linker = linker,
        linker_flags = flags,
        **changes
    )

def _held_cc_impl(ctx: AnalysisContext) -> list[Provider]:
    return [DefaultInfo(), _held_cc(ctx, ctx.attrs.config, ctx.attrs.sysroot, cmd_args(ctx.attrs.sysroot))]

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
    base = ctx.attrs.base[CxxToolchainInfo]
    linker_info = _linker_info(base, ctx.attrs.linker[RunInfo], ctx.attrs.linker_flags)
    return [DefaultInfo(), _with(CxxToolchainInfo, base, linker_info = linker_info), ctx.attrs.base[CxxPlatformInfo]]

_with_linker = rule(
    impl = _with_linker_impl,
    attrs = {
        "base": attrs.toolchain_dep(providers = [CxxToolchainInfo]),
        "linker": attrs.exec_dep(providers = [RunInfo]),
        "linker_flags": attrs.list(attrs.arg()),
    },
    is_toolchain_rule = True,
)

def held_cxx_toolchain(name: str, base: str, held: str, sysroot: str, linker_flags: list[str] = [], **kwargs):
    """The toolchain `base`, with held for its linker.

    Args:
      name: of the toolchain.
      base: a toolchain that compiles.
      held: a static held, as a source file or a target.
      sysroot: the folder of this package that `held sysroot` made.
      linker_flags: for every link, in place of those of `base`.
      **kwargs: such as `visibility`.
    """
    held_cc(
        name = name + "-linker",
        config = sysroot + "/held.toml",
        held = held,
        sysroot = native.glob([sysroot + "/**"]),
    )
    _with_linker(name = name, base = base, linker = ":%s-linker" % name, linker_flags = linker_flags, **kwargs)

def _install(ctx: AnalysisContext) -> Artifact:
    urls = {archive["sha256"]: archive["url"] for archive in json.decode(ctx.attrs.lock)["archives"]}
    downloads = {sha256: ctx.actions.download_file("downloads/" + sha256, url, sha256 = sha256) for sha256, url in urls.items()}
    lock = ctx.actions.write("held.lock.json", ctx.attrs.lock)
    archives = ctx.actions.symlinked_dir("archives", downloads)
    pinned = ctx.actions.declare_output("pinned", dir = True)
    command = [ctx.attrs.held, "install", "--lock", lock, "--archives", archives, pinned.as_output()]
    ctx.actions.run(command, category = "held_install", prefer_local = True)
    return pinned

def _copy_sysroot(ctx: AnalysisContext, compiler: RunInfo) -> Artifact:
    sysroot = ctx.actions.declare_output("sysroot", dir = True)
    libraries = ["--library=" + name for name in ctx.attrs.libraries]
    command = cmd_args(ctx.attrs.held, "sysroot", "--cc", compiler, libraries, sysroot.as_output())
    ctx.actions.run(command, category = "held_sysroot", prefer_local = True)
    return sysroot

def _pinned_impl(ctx: AnalysisContext) -> list[Provider]:
    base = ctx.attrs.base[CxxToolchainInfo]
    pinned = _install(ctx)

    def program(name: str) -> RunInfo:
        return RunInfo(args = cmd_args(pinned, format = "{}/bin/" + name))

    compiler = program(base.c_compiler_info.compiler_type)
    sysroot = _copy_sysroot(ctx, compiler)
    linker = _held_cc(ctx, sysroot.project("held.toml"), [sysroot], cmd_args(sysroot, format = "{}/"))

    # The machine that runs a program may lack the compiler's shared libraries.
    flags = ["-static-libstdc++", "-static-libgcc", "-Wl,--build-system=buck2"] + ctx.attrs.linker_flags
    tools = {name: program(name) for name in ["dwp", "nm", "objcopy", "objdump", "ranlib", "strip"]}
    return [DefaultInfo(), ctx.attrs.base[CxxPlatformInfo], _with(
        CxxToolchainInfo,
        base,
        as_compiler_info = _with(CCompilerInfo, base.as_compiler_info, compiler = compiler),
        asm_compiler_info = _with(CCompilerInfo, base.asm_compiler_info, compiler = compiler),
        binary_utilities_info = BinaryUtilitiesInfo(**tools),
        c_compiler_info = _with(CCompilerInfo, base.c_compiler_info, compiler = compiler),
        # The prelude reads dependency files with the machine's Python.
        cpp_dep_tracking_mode = DepTrackingMode("none"),
        cxx_compiler_info = _with(CxxCompilerInfo, base.cxx_compiler_info, compiler = compiler),
        linker_info = _linker_info(base, linker, flags, archive_objects_locally = False, archiver = program("ar")),
        llvm_link = None,
        use_dep_files = False,
    )]

_pinned = rule(
    impl = _pinned_impl,
    attrs = {
        "base": attrs.toolchain_dep(providers = [CxxToolchainInfo]),
        "held": attrs.source(),
        "libraries": attrs.list(attrs.string()),
        "linker_flags": attrs.list(attrs.arg()),
        "lock": attrs.string(),
    },
    is_toolchain_rule = True,
)

def held_pinned_cxx_toolchain(
        name: str,
        held: str,
        lock: dict,
        c_flags: list[str] = [],
        cxx_flags: list[str] = [],
        linker_flags: list[str] = [],
        libraries: list[str] = [],
        **kwargs):
    """A toolchain whose compiler, binutils and sysroot come from a lock file, and which links with held.

    Args:
      name: of the toolchain.
      held: a static held, as a source file or a target.
      lock: from `load(":held.lock.json", lock = "value")`.
      c_flags: for C compiles.
      cxx_flags: for C++ compiles.
      linker_flags: for every link.
      libraries: further libraries of the lock's sysroot that links may use, named as for -l.
      **kwargs: such as `visibility`.
    """
    is_clang = "clang" in lock["compiler"].split("/")[-1]
    paths = ["-ffile-compilation-dir=."] if is_clang else ["-fno-canonical-system-headers"]
    dates = ["-Wno-builtin-macro-redefined"] + ['-D__%s__="redacted"' % macro for macro in ["DATE", "TIME", "TIMESTAMP"]]

    # It gives the prelude's defaults. None of its programs is run.
    system_cxx_toolchain(
        name = name + "-defaults",
        c_flags = paths + dates + c_flags,
        compiler_type = "clang" if is_clang else "gcc",
        cxx_flags = paths + dates + cxx_flags,
    )
    _pinned(
        name = name,
        base = ":%s-defaults" % name,
        held = held,
        libraries = libraries,
        linker_flags = linker_flags,
        lock = json.encode(lock),
        **kwargs
    )
