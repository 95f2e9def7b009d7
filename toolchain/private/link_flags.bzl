"""The flags that make a link held's.

Bazel's own links run `held-c++`. rules_foreign_cc and rules_go give the same flags to the compiler, so each
flag is one that GCC and Clang take, and with them both link by held, from held's sysroot.
"""

load(":flags.bzl", "flags_for", "folder_of", "for_held", "in_other_links", "literal")
load(":link_libraries.bzl", "static_library_choice", "sysroot_folder")
load(":link_options.bzl", "flag_for_linker")
load(":macos.bzl", "sdk_flags")
load(":switches.bzl", "switched_link_flags")

def _through_compiler(ctx, compiler_flags):
    flags = list(compiler_flags)
    if ctx.attr.compiler == "clang":
        flags.append("--driver-mode=g++")
    flags.append(flag_for_linker(ctx.attr.compiler, ctx.file.linker))
    flags += for_held("--build-system=bazel")
    return flags_for([], literal(flags))

def _lto_flags(ctx):
    compiler = ctx.attr.lto_compiler
    if not compiler:
        return []
    if compiler.startswith("/"):
        # The fingerprint of the machine's programs stands for it among the link's inputs.
        return for_held("--lto-compiler=" + compiler, "--allow-file=" + compiler)
    return for_held("--lto-compiler=%s/%s" % (folder_of(ctx.label), compiler))

def _hermetic(ctx):
    sysroot = sysroot_folder(ctx)
    always = [flag for flag in ctx.attr.flags if flag.startswith(("--target=", "-mmacos"))]
    if ctx.attr.target_os == "macos":
        always += sdk_flags(sysroot) + ["--ld-path=%s/ld64.held" % ctx.file.linker.dirname]
    else:
        always += ["-B%s/" % ctx.file.linker.dirname, "-B%s/lib/" % sysroot]

        # A compiler passes its own --sysroot, which would override that of held.toml.
        always += for_held("--config=%s/held.toml" % sysroot, "--sysroot=" + sysroot)
    always += for_held("--hermetic", "--build-system=bazel")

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
    return flags_for([], literal(always + _lto_flags(ctx))) + in_other_links([], literal(allowances))

def leading_link_flags(ctx, action, compiler_flags):
    """The flags that start a link, and that a target's own can therefore override.

    Args:
      ctx: the context of the toolchain's configuration.
      action: the kind of link.
      compiler_flags: those for every run of the compiler.

    Returns:
      Flag sets for an action_config.
    """
    flag_sets = _through_compiler(ctx, compiler_flags) if ctx.attr.link_with_compiler else _hermetic(ctx)
    if ctx.attr.target_os == "windows":
        # Windows has none of MinGW's own DLLs.
        flag_sets += flags_for([], ["-static"])
    elif ctx.attr.target_os == "macos":
        # Clang gives the SDK's version only to a linker that it takes for a recent one.
        flag_sets += flags_for([], ["-fuse-ld=lld"])
        flag_sets += flags_for([], ["-headerpad_max_install_names"], feature = "default_link_flags")
    else:
        flag_sets += flags_for([], ["-Wl,--build-id"])

        # GNU ld and gold, which rules_cc's toolchain runs, let GCC's nested functions and spare names in version scripts pass.
        flag_sets += flags_for([], for_held("-zexecstack-if-needed", "--undefined-version"))

        # A dynamic dependency may be there for its constructors alone.
        flag_sets += flags_for([], ["-Wl,--no-as-needed", "-Wl,-z,relro,-z,now"], feature = "default_link_flags")
        flag_sets += static_library_choice(ctx, action)
    return flag_sets + flags_for([], literal(ctx.attr.linkopts)) + switched_link_flags()
