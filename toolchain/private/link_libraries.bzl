"""The C++ library and the other run-time libraries of a link.

A process must have one unwinder, or glibc's own copy aborts a thread that exits. So libgcc_s is always shared.
It should have one C++ library too, which keeps the state of exceptions and streams, so that is shared by default.
"""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature")
load(":flags.bzl", "FINAL_LINKS", "LINKS", "NODEPS_LINKS", "flags_for", "flags_with", "folder_of", "for_held", "in_bazels_links", "in_other_links", "literal")

# The one file in this folder has the name of the shared C++ library, and is a script that names the archive.
STATIC_FOLDER = "static"

_STATIC_RUNTIMES = "static_runtime_libraries"
_DEFAULT_LIBRARIES = "default_link_libs"
_LINKED_DYNAMICALLY = "dynamic_linking_mode"
_GCC_STATIC_SANITIZERS = ["-static-libasan", "-static-liblsan", "-static-libtsan", "-static-libubsan"]

def sysroot_folder(ctx):
    """The sysroot of links, from the execution root."""
    if ctx.attr.is_sysroot_copied:
        return folder_of(ctx.label) + "/sysroot"
    return folder_of(ctx.attr.sysroot.label)

def static_library_choice(ctx, action):
    """Makes every request for the C++ library find its archive, also one in a target's `linkopts`.

    Args:
      ctx: the context of the toolchain's configuration.
      action: the kind of link.

    Returns:
      Flag sets for the start of a link.
    """

    # A program that is linked dynamically shares one C++ library with the shared forms of its cc_library targets.
    if action in NODEPS_LINKS:
        return []
    flags = literal(["-L%s/%s" % (folder_of(ctx.label), STATIC_FOLDER)])
    if ctx.attr.compiler != "clang":
        flags += _GCC_STATIC_SANITIZERS
    return flags_for([], flags, feature = _STATIC_RUNTIMES, not_feature = _LINKED_DYNAMICALLY)

def _run_paths(ctx):
    if not ctx.files.runtime:
        return []
    flag_sets = flags_with(FINAL_LINKS, for_held("--runfiles-origin=%{output_execpath}"), "output_execpath")
    for library in ctx.files.runtime:
        flags = literal(for_held("--runfiles-library=" + library.short_path.removeprefix("../")))
        if library.basename.startswith("libgcc_s."):
            # The machine's unwinder serves a program that needs nothing else, such as one in Rust.
            flag_sets += flags_with(FINAL_LINKS, flags, "output_execpath", not_feature = _STATIC_RUNTIMES)
        else:
            flag_sets += flags_for(FINAL_LINKS, flags)
    return flag_sets

def _default_libraries(ctx):
    attrs = ctx.attr
    libraries = [] if attrs.link_libraries else ["-l" + attrs.cxx_library, "-lm"]

    if attrs.compiler == "clang" and attrs.link_with_compiler:
        # Clang's C++ mode adds the library by itself, and only then heeds a target's -stdlib.
        flag_sets = in_other_links(LINKS, libraries, feature = _DEFAULT_LIBRARIES)
        unless = None if attrs.link_libraries else _DEFAULT_LIBRARIES
        flag_sets += in_bazels_links(["-nostdlib++"], not_feature = unless)
    else:
        # rules_cc names the library too, so that -static-libstdc++ and -nodefaultlibs have no effect on it.
        flag_sets = flags_for(LINKS, libraries, feature = _DEFAULT_LIBRARIES)
        if not attrs.link_with_compiler:
            flag_sets += in_bazels_links(["-nostdlib++"])

    # The machine's libgcc_s may lack a newer compiler's arithmetic. The archive has that, and no unwinder.
    flag_sets += flags_for(LINKS, ["-lgcc"], feature = _STATIC_RUNTIMES)
    if attrs.is_pinned:
        # `held-c++` adds the parts of an older glibc by itself.
        parts = ["-lgcc", "-Wl,--push-state,--no-as-needed", "-lpthread", "-Wl,--pop-state", "-ldl", "-lresolv", "-lrt", "-lutil"]
        if attrs.link_with_compiler:
            flag_sets += flags_for(LINKS, parts)
        else:
            flag_sets += in_other_links(LINKS, parts)
    return flag_sets

def library_features(ctx):
    """The features that end a link.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      A list of features.
    """

    # Those of BAZEL_LINKLIBS are linked whether or not they are needed.
    flag_sets = flags_for(LINKS, literal(ctx.attr.link_libraries), feature = _DEFAULT_LIBRARIES)

    # A C program should not come to need the C++ library. Other rule sets put their inputs after these flags.
    flag_sets += in_bazels_links(["-Wl,--as-needed"])
    flag_sets += in_other_links(LINKS, ["-Wl,--push-state,--as-needed"])
    if ctx.attr.compiler == "clang" and not ctx.attr.link_with_compiler:
        # Unlike GCC, Clang looks for no library in the folder of a -B.
        flag_sets += flags_for(LINKS, literal(["-L%s/lib" % sysroot_folder(ctx)]))
    flag_sets += _default_libraries(ctx)
    flag_sets += in_other_links(LINKS, ["-Wl,--pop-state"])
    return [
        feature(_STATIC_RUNTIMES),
        feature(_LINKED_DYNAMICALLY),
        feature(_DEFAULT_LIBRARIES, enabled = True),
        feature("toolchain_libraries", enabled = True, flag_sets = flag_sets + _run_paths(ctx)),
    ]
