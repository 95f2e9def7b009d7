"""The programs of a pinned toolchain that people start with `bazel run`.

No action runs them, so their scripts may name the repository by its path on this machine, and need no runfiles.
"""

load(":pinned.bzl", "PINNED")

_CLANG_TOOLS = ["clang-format", "clang-tidy", "clangd"]
_FOLDER = "tools"

# Patterns of the installation's files that no action reads.
TOOL_FILES = ["%s/packages/bin/%s*" % (PINNED, name) for name in _CLANG_TOOLS] + [PINNED + "/packages/**/python/libstdcxx/**"]

# With --run_under, the tool starts in the runfiles of another program, which needs to stay there.
_SCRIPT = """\
#!/bin/sh
if [ -n "${{BUILD_WORKING_DIRECTORY-}}" ] && [ .. -ef "$0.runfiles" ]; then
  cd "$BUILD_WORKING_DIRECTORY" || exit
fi
exec {command} "$@"
"""

_GDB_SETTINGS = """\
python
import glob, os, sys

repository = {repository}
gdb.execute("set substitute-path external/%s %s" % (os.path.basename(repository), repr(repository)))
if "BUILD_WORKSPACE_DIRECTORY" in os.environ:
    folders = [os.environ["BUILD_WORKSPACE_DIRECTORY"], os.path.dirname(os.path.dirname(repository))]
    gdb.execute("set directories " + ":".join(folders))

# A new file in the repository would become an input of actions.
sys.dont_write_bytecode = True
for pattern in ["share/gcc-*/python", "*/share/gcc-*/python"]:
    for folder in glob.glob(glob.escape(repository) + "/{pinned}/packages/" + pattern):
        sys.path.insert(0, folder)
        from libstdcxx.v6 import register_libstdcxx_printers
        register_libstdcxx_printers(None)
end
"""

_BUILD = """\
load("@held//toolchain/private:tools.bzl", "tool")

[tool(name = name, script = name + ".sh", visibility = ["//visibility:public"]) for name in {names}]
"""

def _names(is_clang):
    return ["gdb"] + (_CLANG_TOOLS if is_clang else [])

def _quoted(word):
    return "'%s'" % str(word).replace("'", "'\\''")

def write_tools(ctx, is_clang):
    """Writes the package that has the tools' targets.

    Args:
      ctx: the context of a pinned_repository.
      is_clang: whether its compiler is Clang.
    """
    settings = _FOLDER + "/gdbinit"
    ctx.file(settings, _GDB_SETTINGS.format(repository = json.encode(str(ctx.path("."))), pinned = PINNED), executable = False)
    for name in _names(is_clang):
        if name == "gdb":
            command = "gdb --init-command " + _quoted(ctx.path(settings))
        else:
            command = _quoted(ctx.path("%s/bin/%s" % (PINNED, name)))
        ctx.file("%s/%s.sh" % (_FOLDER, name), _SCRIPT.format(command = command))
    ctx.file(_FOLDER + "/BUILD.bazel", _BUILD.format(names = _names(is_clang)), executable = False)

def tool_labels(repository, pin, runs_here):
    """The tools that the client can start.

    Args:
      repository: the name of a pinned_repository.
      pin: the JSON object of its host, from the lock.
      runs_here: whether that host is the client's.

    Returns:
      Their labels, by name.
    """
    is_clang = "clang" in pin.get("compiler", "").split("/")[-1]
    return {name: "@%s//%s:%s" % (repository, _FOLDER, name) for name in _names(is_clang and runs_here)}

def _tool_impl(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = ctx.file.script, is_executable = True)
    return [DefaultInfo(executable = program)]

tool = rule(_tool_impl, attrs = {"script": attr.label(allow_single_file = True)}, executable = True)
