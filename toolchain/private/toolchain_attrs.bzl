"""The attributes that `held.toolchain()` passes on to its repositories."""

load(":download.bzl", "AUTH_ATTRS")

CPUS = ["aarch64", "x86_64"]

TAG_ATTRS = AUTH_ATTRS | {
    "compiler": attr.string(doc = "GCC or Clang, by absolute path or by its name on PATH. The default is $CC, or else gcc."),
    "compiler_files": attr.label(doc = "All the files that `compiler_label` needs to run."),
    "compiler_label": attr.label(doc = "GCC or Clang as a source file, in place of `compiler`."),
    "copts": attr.string_list(doc = "Flags for every compile."),
    "cpu": attr.string(values = [""] + CPUS, doc = "The target, if the compiler's name and flags hide it."),
    "cxxopts": attr.string_list(default = ["-std=c++17"], doc = "Flags for C++ compiles."),
    "flags": attr.string_list(doc = "Flags for every run of the compiler, such as --target=."),
    "libraries": attr.string_list(doc = "Further libraries to copy into the sysroot, named as for -l."),
    "link_with_compiler": attr.bool(doc = "Let the compiler run held, for LTO by its plugin and for flags that `held cc` refuses. This is not hermetic."),
    "linkopts": attr.string_list(doc = "Flags for every link."),
    "lock": attr.label(doc = "What `held lock` wrote: a compiler, binutils and a sysroot to download."),
    "sysroot": attr.label(doc = "The files of a sysroot or of an SDK for macOS, whose top is this label's package."),
}

TOOLCHAIN_ATTRS = TAG_ATTRS | {"target_os": attr.string(values = ["linux", "macos", "windows"])}

def cpu_of(triple):
    """Its processor, as @platforms names it."""
    return triple.split("-")[0].replace("arm64", "aarch64")

def system_of(text):
    """The system of the triple that `text` holds, as @platforms names it."""
    if "-w64-" in text:
        return "windows"
    return "macos" if "-apple-darwin" in text or "-apple-macos" in text else "linux"
