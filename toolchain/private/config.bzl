"""The configuration of a cc_toolchain whose link action is one static program and a sysroot, both declared as inputs."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "artifact_name_pattern", "feature", "tool", "tool_path", "with_feature_set")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/toolchains:cc_toolchain_config_info.bzl", "CcToolchainConfigInfo")
load(":features.bzl", "features")
load(":flags.bzl", "COMPILES", "LINKS", "MODULE_CODEGEN", "MODULE_COMPILE", "MODULE_SCAN", "flags_for", "folder_of", "for_held", "literal")
load(":link_flags.bzl", "leading_link_flags")
load(":macos.bzl", "sdk_flags", "strip_config")

# Bazel's built-in features that an action gets only by asking.
_IN_A_LINK = [
    "fission_support",
    "libraries_to_link",
    "library_search_directories",
    "linker_param_file",
    "linkstamps",
    "output_execpath_flags",
    "runtime_library_search_directories",
    "strip_debug_symbols",
    "user_link_flags",
]

# A target cannot turn these off.
_IN_A_COMPILE = ["user_compile_flags", "compiler_input_flags", "compiler_output_flags"]

# These get the flags of the first compile again, and -Werror must not mind those that are of no use to them.
_WITHOUT_PREPROCESSOR = [ACTION_NAMES.assemble, ACTION_NAMES.lto_backend, MODULE_CODEGEN]

# Actions that other rules ask the toolchain for, each with its tool.
_OTHER_ACTIONS = {
    "llvm-cov": "llvm-cov",
    "llvm-profdata": "llvm-profdata",
    "objcopy_embed_data": "objcopy",
    ACTION_NAMES.validate_static_library: "held-symbol-check",
}

# rules_go turns this feature off. Go's linker needs a real compiler, since it tries out flags on a C source.
_NOT_FOR_GO = "rules_go_unsupported_feature"

_SYSTEMS = {
    "linux": struct(libc = "glibc", name = "linux-gnu", file_names = []),
    # With the libc `macosx`, Bazel would expect Apple's libtool in place of `ar`.
    "macos": struct(libc = "libSystem", name = "apple-macosx", file_names = [
        artifact_name_pattern("dynamic_library", prefix = "lib", extension = ".dylib"),
    ]),
    "windows": struct(libc = "mingw", name = "w64-mingw32", file_names = [
        artifact_name_pattern("dynamic_library", prefix = "", extension = ".dll"),
        artifact_name_pattern("executable", prefix = "", extension = ".exe"),
        artifact_name_pattern("interface_library", prefix = "", extension = ".if.lib"),
    ]),
}

def _sysroot_flags(ctx):
    if not ctx.attr.sysroot_has_headers:
        return []
    sysroot = folder_of(ctx.attr.sysroot.label)
    folders = ["-idirafter%s/%s" % (sysroot, folder) for folder in ctx.attr.sysroot_include_directories]
    flags = sdk_flags(sysroot) if ctx.attr.target_os == "macos" else ["--sysroot=" + sysroot]
    if folders:
        # The compiler would make these folders absolute, so it gets them by name, and no headers from its sysroot.
        flags += ["-isysroot/nonexistent"] + folders
    return flags

def _compiler_path(ctx):
    if ctx.attr.compiler_label:
        return ctx.file.compiler_label.path
    path = ctx.attr.tool_paths["gcc"]
    return path if path.startswith("/") else "%s/%s" % (folder_of(ctx.label), path)

def _compile_configs(ctx, compiler, flags):
    configs = []
    for action in COMPILES:
        program = compiler
        first = []
        if action == MODULE_COMPILE:
            first = ["-x", "c++-module"]
        elif action == MODULE_SCAN and ctx.attr.compiler == "clang":
            # The scanner takes the compiler's whole command.
            program = tool(path = ctx.attr.tool_paths["clang-scan-deps"])
            first = ["-format=p1689", "-o", "%{output_file}", "--"] + literal([_compiler_path(ctx)])

        # A pinned Clang has flags for Linux, of which macOS needs none.
        has_spare_flags = action in _WITHOUT_PREPROCESSOR or (ctx.attr.is_pinned and ctx.attr.target_os == "macos")
        if has_spare_flags and ctx.attr.compiler == "clang":
            first.append("-Qunused-arguments")
        flag_sets = flags_for([], first + literal(ctx.attr.path_flags + flags))
        configs.append(action_config(action, tools = [program], flag_sets = flag_sets, implies = _IN_A_COMPILE))
    return configs

def _link_configs(ctx, compiler, flags):
    # An action runs the first of its tools whose features are on.
    linker = tool(tool = ctx.file.linker, with_features = [with_feature_set(features = [_NOT_FOR_GO])])
    tools = [compiler] if ctx.attr.link_with_compiler else [linker, compiler]
    if ctx.attr.link_with_compiler and ctx.attr.target_os == "macos":
        # Clang has no plugin for Mach-O, so held runs Clang itself.
        flags = flags + for_held("--lto-compiler=" + _compiler_path(ctx))
    configs = []
    for action in LINKS:
        kind_of_output = "force_pic_flags" if action.endswith("executable") else "shared_flag"
        flag_sets = leading_link_flags(ctx, action, flags)
        configs.append(action_config(action, tools = tools, flag_sets = flag_sets, implies = _IN_A_LINK + [kind_of_output]))
    return configs

def _other_configs(ctx, compiler, flags):
    # This one gives a genrule its $(CC_FLAGS).
    configs = [action_config(ACTION_NAMES.cc_flags_make_variable, tools = [compiler], flag_sets = flags_for([], literal(flags)))]
    if ctx.attr.target_os == "macos":
        configs.append(strip_config(ctx.attr.tool_paths["strip"]))
    for action, name in _OTHER_ACTIONS.items():
        if name in ctx.attr.tool_paths:
            configs.append(action_config(action, tools = [tool(path = ctx.attr.tool_paths[name])]))
    return configs

def _config_impl(ctx):
    attrs = ctx.attr
    system = _SYSTEMS[attrs.target_os]
    flags = attrs.flags + _sysroot_flags(ctx)
    compiler = tool(tool = ctx.file.compiler_label) if attrs.compiler_label else tool(path = attrs.tool_paths["gcc"])
    configs = _compile_configs(ctx, compiler, flags)
    configs += _link_configs(ctx, compiler, flags)
    configs += _other_configs(ctx, compiler, flags)
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        action_configs = configs,
        artifact_name_patterns = system.file_names,
        compiler = attrs.compiler,
        cxx_builtin_include_directories = attrs.include_directories,
        features = features(ctx) + [feature(_NOT_FOR_GO, enabled = True)],
        target_cpu = "k8" if attrs.cpu == "x86_64" else attrs.cpu,
        target_libc = system.libc,
        target_system_name = "%s-%s" % (attrs.cpu, system.name),
        tool_paths = [tool_path(name, path) for name, path in attrs.tool_paths.items()],
        toolchain_identifier = "held-%s-%s" % (attrs.compiler, attrs.cpu),
    )

toolchain_config = rule(
    _config_impl,
    attrs = {
        "compiler": attr.string(values = ["clang", "gcc"]),
        "compiler_label": attr.label(allow_single_file = True),
        "conlyopts": attr.string_list(),
        "copts": attr.string_list(),
        "cpu": attr.string(),
        "cxx_library": attr.string(),
        "cxxopts": attr.string_list(),
        "empty_source": attr.label(allow_single_file = True),
        "flags": attr.string_list(),
        "include_directories": attr.string_list(),
        "is_pinned": attr.bool(),
        "is_sysroot_copied": attr.bool(),
        "link_libraries": attr.string_list(),
        "link_with_compiler": attr.bool(),
        "linker": attr.label(allow_single_file = True),
        "linkopts": attr.string_list(),
        "loader_reads_relr": attr.bool(),
        "lto_compiler": attr.string(),
        "missing_tools": attr.string_list(),
        "path_flags": attr.string_list(),
        "runtime": attr.label(allow_files = True),
        "sysroot": attr.label(allow_files = True),
        "sysroot_has_headers": attr.bool(),
        "sysroot_include_directories": attr.string_list(),
        "target_os": attr.string(values = _SYSTEMS.keys()),
        "tool_paths": attr.string_dict(),
    },
    provides = [CcToolchainConfigInfo],
)
