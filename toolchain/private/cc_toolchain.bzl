"""The targets of a toolchain's repository: which files each kind of action gets."""

load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")
load(":config.bzl", "toolchain_config")
load(":fingerprint.bzl", "FINGERPRINT")
load(":link_libraries.bzl", "STATIC_FOLDER")
load(":pinned.bzl", "PINNED")
load(":runtime.bzl", "RUNTIME_FOLDER")
load(":tool_paths.bzl", "LATE_TOOLS")
load(":tools.bzl", "TOOL_FILES")

def _glob(*include, exclude = []):
    # No label can have a colon.
    return native.glob(list(include), exclude = exclude + ["**/*:*"], allow_empty = True)

def _without_repeats(items):
    return {item: None for item in items}.keys()

def held_cc_toolchain(name, held, visibility, compiler_files = None, lto_files = [], **settings):
    """Declares the toolchain of a toolchain's repository.

    Args:
      name: of the cc_toolchain.
      held: the linker, in a linker_repository.
      visibility: of the cc_toolchain.
      compiler_files: as in `held.toolchain()`.
      lto_files: what `--lto-compiler` runs.
      **settings: the attributes of the configuration.
    """
    driver = Label(held).same_package_label("held-c++")
    ld = Label(held).same_package_label("ld")
    real_ld = Label(held).same_package_label("ld64.held" if settings["target_os"] == "macos" else "real-ld")
    module_map = "module.modulemap" if settings["compiler"] == "clang" else None
    by_label = [label for label in [settings.get("compiler_label"), compiler_files] if label]
    sysroot = [settings["sysroot"]] if "sysroot" in settings else []
    copied_sysroot = _glob("sysroot/**", exclude = [RUNTIME_FOLDER + "/*"])
    programs = _glob("bin/*", PINNED + "/**", exclude = [PINNED + "/**/include/**"] + TOOL_FILES)
    headers = _glob(PINNED + "/**/include/**")
    if settings["sysroot_has_headers"]:
        headers += sysroot
    if settings["link_with_compiler"]:
        link = [":tools", real_ld] + sysroot
    else:
        link = [driver] + (copied_sysroot or sysroot) + lto_files

        # With -fsanitize=cfi, Clang insists on its ignore list even when it is only asked how it links.
        link += _glob(PINNED + "/**/share/cfi_*list.txt")
    groups = {
        "compile": [":tools", "empty.cc"] + headers,
        "coverage": [":tools"] + _glob(LATE_TOOLS + "/gcov"),
        # Other rule sets link through the compiler, which then runs held.
        "everything": [":compile", ":link", ":runtime", ld, real_ld] + _glob(LATE_TOOLS + "/*"),
        "link": link + _glob(STATIC_FOLDER + "/*"),
        "runtime": _glob(RUNTIME_FOLDER + "/*"),
        "tools": programs + by_label + _glob(FINGERPRINT),
    }
    for group, files in groups.items():
        native.filegroup(name = group, srcs = _without_repeats(files))
    toolchain_config(
        name = "config",
        empty_source = "empty.cc",
        is_sysroot_copied = bool(copied_sysroot),
        linker = real_ld if settings["link_with_compiler"] else driver,
        lto_compiler = settings["tool_paths"]["gcc"] if lto_files else "",
        runtime = ":runtime",
        **settings
    )
    cc_toolchain(
        name = name,
        all_files = ":everything",
        ar_files = ":tools",
        as_files = ":compile",
        compiler_files = ":compile",
        coverage_files = ":coverage",
        dwp_files = ":tools",
        linker_files = ":link",
        module_map = module_map,
        objcopy_files = ":tools",
        strip_files = ":tools",
        supports_header_parsing = True,
        supports_param_files = True,
        toolchain_config = ":config",
        visibility = visibility,
    )
