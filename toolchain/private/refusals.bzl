"""The features that a toolchain cannot offer. Bazel ignores a feature that it does not know, so each is made to fail.

Two enabled features may not provide the same symbol, and Bazel's error quotes the symbol. Here the symbol is the reason.
"""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature")
load(":flags.bzl", "COMPILES", "flags_with")

_NEED_CLANG = ["cfi", "cpp_modules", "msan", "serialized_diagnostics_file", "thin_lto"]
_NOT_FOR_MACOS = ["pack_relative_relocs", "stable_layout", "static_runtime_libraries", "thin_lto"]

# The feature that cannot do without each tool.
_FEATURE_BY_TOOL = {
    "clang-scan-deps": "cpp_modules",
    "gcov": "coverage",
    "llvm-cov": "coverage",
    "llvm-profdata": "coverage",
}

def _reasons(attrs):
    reasons = {
        "libtool": "is for Apple's libtool, and this toolchain archives with ar",
        "static_link_cpp_runtimes": "is called static_runtime_libraries here",
    }
    if attrs.compiler != "clang":
        for name in _NEED_CLANG:
            reasons[name] = "needs Clang, and this toolchain's compiler is GCC"
    if attrs.target_os == "macos":
        for name in _NOT_FOR_MACOS:
            reasons[name] = "is not for macOS"
    for tool, name in _FEATURE_BY_TOOL.items():
        if tool in attrs.missing_tools:
            reasons[name] = "needs %s, which is not installed with the compiler" % tool
    return reasons

def _without_fission(attrs):
    """Clang's full LTO writes no .dwo. Only a variable shows fission, and Bazel's error quotes a variable that it lacks."""
    flag_sets = []
    if attrs.compiler == "clang":
        for name in ["cfi", "lto"]:
            message = "%%{<the feature %s does not go with --fission>}" % name
            flag_sets += flags_with(COMPILES, [message], "per_object_debug_info_file", feature = name)
    return flag_sets

def with_refusals(ctx, features):
    """Puts a refusal in the place of each feature that this toolchain lacks.

    Args:
      ctx: the context of the toolchain's configuration.
      features: all that some toolchain has.

    Returns:
      A list of features.
    """
    messages = {name: "<the feature %s %s>" % (name, reason) for name, reason in _reasons(ctx.attr).items()}
    kept = [found for found in features if found.name not in messages]
    refused = [feature(name, provides = [message]) for name, message in messages.items()]
    conflicts = feature("held_refusals", enabled = True, provides = messages.values(), flag_sets = _without_fission(ctx.attr))
    return kept + refused + [conflicts]
