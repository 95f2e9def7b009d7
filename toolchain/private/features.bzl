"""The toolchain's features, in the order of their flags. Bazel's built-in ones add profiles and coverage."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "variable_with_value")
load(":compile_features.bzl", "default_compile_flags", "flags_before_the_users", "the_users_flags_and_after")
load(":flags.bzl", "COMPILES", "LINKS", "MODULE_CODEGEN", "MODULE_COMPILE", "SHARED_LINKS", "flags_for", "flags_with", "for_held")
load(":header_features.bzl", "header_features", "input_feature")
load(":link_inputs.bzl", "link_input_features")
load(":link_libraries.bzl", "library_features")
load(":macos.bzl", "first_features", "last_features")
load(":refusals.bzl", "with_refusals")
load(":switches.bzl", "switches")
load(":thin_lto.bzl", "thin_lto")

# These have no flags of their own. Bazel's rules heed one only if the toolchain names it.
_SIGNALS = [
    "cpp_modules",
    "dbg",
    "fastbuild",
    "no_dotd_file",
    "no_use_lto_indexing_bitcode_file",
    "prefer_pic_for_opt_binaries",
    "skip_virtual_includes",
    "use_lto_native_object_directory",
]

# Bazel's built-in features of these names pass arguments for a script of its own. held needs none to write a stub.
_WITHOUT_EFFECT = ["build_interface_libraries", "dynamic_library_linker_tool"]

def _abilities(ctx):
    names = [
        "archive_param_file",
        "default_link_flags",
        "gcc_quoting_for_param_files",
        "has_configured_linker_path",
        "supports_start_end_lib",
    ]
    if ctx.attr.target_os == "windows":
        # A DLL can have no undefined symbols, so on Windows a cc_library does not make one.
        names += ["copy_dynamic_libraries_to_binary", "targets_windows"]
    else:
        names.append("supports_pic")

        # Under cfi a library's symbols are hidden, so it is of use only inside the program.
        # For macOS, rules_cc's own toolchain makes no dylib of a cc_library either.
        if "cfi" not in ctx.features and ctx.attr.target_os == "linux":
            names.append("supports_dynamic_linker")
    return [feature(name, enabled = True) for name in names]

def _cxx20_modules():
    users = [ACTION_NAMES.cpp_compile, MODULE_CODEGEN, MODULE_COMPILE]
    imports = flags_with(users, ["@%{cpp_module_modmap_file}"], "cpp_module_modmap_file")
    output = flags_with([MODULE_COMPILE], ["-fmodule-output=%{cpp_module_output_file}"], "cpp_module_output_file")
    return [
        feature("cpp_module_modmap_file", enabled = True, flag_sets = imports),
        feature("cpp20_module_compile_flags", enabled = True, flag_sets = output),
    ]

def _records():
    links = [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_executable]
    map = flags_with(links, ["-Xlinker", "--Map=%{output_execpath}.map"], "output_execpath", not_feature = "generate_manifest")
    manifest = flags_with(links, for_held("--manifest=%{output_execpath}.map"), "output_execpath")
    return [
        feature("generate_linkmap", flag_sets = map),
        # The map is the only further output that Bazel declares for a link, so the manifest takes its place.
        feature("generate_manifest", implies = ["generate_linkmap"], flag_sets = manifest),
    ]

def _interface_libraries(ctx):
    flag = "--out-implib" if ctx.attr.target_os == "windows" else "--interface-library"
    flag_sets = flags_for(
        SHARED_LINKS,
        for_held(flag + "=%{interface_library_output_path}"),
        expand_if_equal = variable_with_value("generate_interface_library", "yes"),
    )
    return feature("supports_interface_shared_libraries", enabled = True, flag_sets = flag_sets)

def _pdb(ctx):
    # Bazel declares NAME.pdb as an output if a feature of this name is on. GCC writes no CodeView.
    codeview = flags_for(COMPILES, ["-g", "-gcodeview"]) if ctx.attr.compiler == "clang" else []
    return feature("generate_pdb_file", flag_sets = codeview + flags_for(LINKS, for_held("--pdb=")))

def features(ctx):
    """All the features of a toolchain.

    Args:
      ctx: the context of the toolchain's configuration.

    Returns:
      A list of features.
    """
    found = _abilities(ctx) + [feature(name) for name in _SIGNALS + _WITHOUT_EFFECT]
    is_for_macos = ctx.attr.target_os == "macos"
    if is_for_macos:
        found += first_features()
    found += link_input_features(is_for_macos)

    # A target that asks for `opt` in another mode gets its collection of garbage too.
    is_opt_mode = ctx.var["COMPILATION_MODE"] == "opt"
    found.append(feature("opt", implies = [] if is_opt_mode else ["gc_sections"]))
    found.append(default_compile_flags(ctx))
    found += switches(ctx)
    found.append(thin_lto())
    if ctx.attr.target_os == "windows":
        found.append(_pdb(ctx))
    found += _cxx20_modules()
    found += header_features(ctx)
    found += flags_before_the_users(ctx)
    found += the_users_flags_and_after(ctx)
    found.append(input_feature(ctx))

    found += _records()
    if is_for_macos:
        found += last_features()
    else:
        soname = flags_with(SHARED_LINKS, ["-Xlinker", "-soname=%{runtime_solib_name}"], "runtime_solib_name")
        found.append(feature("set_soname", flag_sets = soname))
        if not ctx.attr.link_with_compiler:
            found.append(_interface_libraries(ctx))
        found += library_features(ctx)
    found.append(feature("symbol_check", implies = [ACTION_NAMES.validate_static_library]))
    return with_refusals(ctx, found)
