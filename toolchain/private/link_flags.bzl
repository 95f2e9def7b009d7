"""The flags that make a link held's.

Bazel's own links run `held-c++`. rules_foreign_cc and rules_go give the same flags to the compiler, so each
flag is one that GCC and Clang take, and with them both link by held, from held's sysroot.
"""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature")
load(":flags.bzl", "LINKS", "flags_for", "folder_of", "for_held", "literal")
load(":link_options.bzl", "linker_choice")

STATIC_RUNTIMES = "static_runtime_libraries"

# Another rule set asks for a link's flags without naming an output.
_IN_BAZELS_LINKS = {"expand_if_available": "output_execpath"}
_IN_OTHER_LINKS = {"expand_if_not_available": "output_execpath"}

def _sysroot(ctx):
    return folder_of(ctx.label) + "/sysroot" if ctx.attr.is_sysroot_copied else folder_of(ctx.attr.sysroot.label)

def _through_compiler(ctx, compiler_flags):
    mode = ["--driver-mode=g++"] if ctx.attr.compiler == "clang" else []
    return flags_for([], literal(compiler_flags + mode + [linker_choice(ctx.attr.compiler, ctx.file.linker)] + for_held("--build-system=bazel")))

def _hermetic(ctx):
    sysroot = _sysroot(ctx)
    always = [flag for flag in ctx.attr.flags if flag.startswith("--target=")] + [
        "-B%s/" % ctx.file.linker.dirname,
        "-B%s/lib/" % sysroot,
    ] + for_held(
        "--config=%s/held.toml" % sysroot,
        # A compiler passes its own, which would override that of held.toml.
        "--sysroot=" + sysroot,
        "--hermetic",
        "--build-system=bazel",
    )

    allowances = for_held(
        # CMake and make link in another folder. Their rules make a path absolute if it starts with `external/`.
        "--allow-root=%s/../.." % folder_of(ctx.label),
        # CMake replaces the rpath when it installs.
        "--allow-absolute-rpath",
        # gcc and Go link temporary objects.
        "--allow-temp-dir",
        # rustc resolves the sandbox's links.
        "--allow-symlink-targets",
    )
    lto = for_held("--lto-compiler=%s/%s" % (folder_of(ctx.label), ctx.attr.lto_compiler)) if ctx.attr.lto_compiler else []
    return flags_for([], literal(always + lto)) + flags_for([], literal(allowances), **_IN_OTHER_LINKS)

def driver_flags(ctx, compiler_flags):
    """The flag sets that start every link."""
    return _through_compiler(ctx, compiler_flags) if ctx.attr.link_with_compiler else _hermetic(ctx)

def library_features(ctx):
    """The features that end a link with the C++ library.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      A list of features.
    """
    attrs = ctx.attr
    is_clang = attrs.compiler == "clang"

    # A C program should not come to need the C++ library. Other rule sets put their inputs after these flags.
    flag_sets = flags_for(LINKS, ["-Wl,--as-needed"], **_IN_BAZELS_LINKS)
    flag_sets += flags_for(LINKS, ["-Wl,--push-state,--as-needed"], **_IN_OTHER_LINKS)
    if is_clang and not attrs.link_with_compiler:
        # Unlike GCC, Clang looks for no library in the folder of a -B.
        flag_sets += flags_for(LINKS, literal(["-L%s/lib" % _sysroot(ctx)]))

    # `held-c++` and Clang's C++ mode add the library by themselves, and a C compiler must be given it.
    static = ["-static-libgcc"] + ([] if is_clang else ["-static-libasan", "-static-libtsan", "-static-libubsan"])
    flag_sets += flags_for(LINKS, static, STATIC_RUNTIMES)
    flag_sets += flags_for(LINKS, ["-static-libstdc++"], STATIC_RUNTIMES, **_IN_BAZELS_LINKS)
    when = {} if attrs.link_with_compiler and not is_clang else _IN_OTHER_LINKS
    flag_sets += flags_for(LINKS, ["-l:lib%s.a" % attrs.cxx_library, "-lm"], STATIC_RUNTIMES, **when)
    flag_sets += flags_for(LINKS, ["-l" + attrs.cxx_library, "-lm"], not_feature = STATIC_RUNTIMES, **when)
    flag_sets += flags_for(LINKS, ["-Wl,--pop-state"], **_IN_OTHER_LINKS)
    return [
        # The machine that runs a program may lack a pinned compiler's shared libraries.
        feature(STATIC_RUNTIMES, enabled = attrs.is_pinned),
        feature("default_link_libraries", enabled = True, flag_sets = flag_sets),
    ]
