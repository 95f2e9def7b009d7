"""Finds the programs that go with a compiler."""

load(":compiler.bzl", "find_program")
load(":pinned.bzl", "PINNED")

_BINUTILS = ["ar", "dwp", "nm", "objcopy", "objdump", "strip"]
_LLVM_TOOLS = ["clang-scan-deps", "llvm-cov", "llvm-profdata"]

# The folder of the repository that has the tools which no compile needs.
LATE_TOOLS = "late"

def installation(compiler):
    """The folder above a compiler's `bin`."""
    return str(compiler.dirname.dirname) + "/"

def pinned_tools(compiler):
    """Names the tools of what `held install` made.

    Args:
      compiler: `clang` or `gcc`.

    Returns:
      By Bazel's name for each tool, its path in the repository.
    """
    tools = _BINUTILS + (_LLVM_TOOLS if compiler == "clang" else ["gcov"])
    names = {tool: tool for tool in tools}
    names |= {"cpp": compiler, "gcc": compiler}
    return {tool: "%s/bin/%s" % (PINNED, name) for tool, name in names.items()}

def _candidates(compiler, is_clang, triple):
    """By tool, the names that it may have. Those for coverage must be of the compiler's own version."""
    names = {}
    for tool in _BINUTILS:
        names[tool] = [triple + "-" + tool, tool]
        if is_clang:
            names[tool].insert(0, "llvm-" + tool)
    if is_clang:
        names["cpp"] = ["clang-cpp", "cpp"]
        for tool in _LLVM_TOOLS:
            names[tool] = [tool]
    else:
        before, gcc, after = compiler.realpath.basename.rpartition("gcc")
        for tool in ["cpp", "gcov"]:
            names[tool] = [triple + "-" + tool, tool]
            if gcc:
                # For example, gcov-14 goes with gcc-14.
                names[tool].insert(0, before + tool + after)
    return names

def machine_tools(ctx, command, is_clang, triple):
    """Finds the tools of a compiler on the client.

    Args:
      ctx: the context of a toolchain_repository.
      command: the compiler with its flags.
      is_clang: or else it is GCC.
      triple: what it compiles for.

    Returns:
      By Bazel's name for each tool, its absolute path, its path in the repository, or None if it is missing.
    """
    compiler = command[0]
    found = {"gcc": compiler}
    for tool, names in _candidates(compiler, is_clang, triple).items():
        beside = compiler.realpath.dirname.get_child(names[0])
        found[tool] = beside if beside.exists else find_program(ctx, command, names)
    paths = {}
    for tool, path in found.items():
        if not path:
            paths[tool] = None
        elif ctx.attr.compiler_label and str(path).startswith(installation(compiler)):
            # A path into a repository names this machine's output base, and would spoil every cache key.
            paths[tool] = "bin/" + tool
            ctx.symlink(path, paths[tool])
        else:
            paths[tool] = str(path)
    return paths

def own_tools(ctx, is_clang):
    """Links held's own tools into the repository.

    Args:
      ctx: the context of a toolchain's repository.
      is_clang: or else its compiler is GCC.

    Returns:
      By Bazel's name for each tool, its path in the repository.
    """
    paths = {}
    own = {"ld": ctx.attr.held, "held-symbol-check": ctx.attr.held}
    if is_clang:
        own["gcov"] = Label(":gcov.sh")
    for name, label in own.items():
        paths[name] = "%s/%s" % (LATE_TOOLS, name)
        ctx.symlink(label, paths[name])
    return paths
