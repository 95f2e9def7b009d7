"""Finds out which programs a compile runs and which files it reads, other than headers."""

load(":compiler.bzl", "ENGLISH", "words_of")
load(":run.bzl", "run")

# Bazel passes none of these from the user's shell to an action, so the compiler is asked without them too.
_NOT_IN_ACTIONS = ["CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "COMPILER_PATH", "GCC_EXEC_PREFIX", "LD_PRELOAD", "LIBRARY_PATH"]
_AS_IN_AN_ACTION = ["env"] + ["--unset=" + name for name in _NOT_IN_ACTIONS]

_STRICT_ENVIRONMENT = {"LD_LIBRARY_PATH": "", "PATH": "/bin:/usr/bin:/usr/local/bin"}

# In what the compiler prints, a path follows each of these.
_NAME_A_FILE = ["Configuration file: ", "Reading specs from "]
_NAME_A_CLANG_FOLDER = ["InstalledDir: ", "System configuration file directory: ", "User configuration file directory: "]
_DEEPEST_INCLUSION = 16

def _after(lines, prefixes):
    """What follows any of `prefixes` in any of `lines`."""
    found = []
    for line in lines:
        for prefix in prefixes:
            if prefix in line:
                found.append(line.partition(prefix)[2].strip())
    return found

def _on_path(ctx, name, search_path):
    """A list with the file that `name` stands for, or an empty one if there is none."""
    folders = [""] if name.startswith("/") else search_path.split(":")
    for folder in folders:
        path = ctx.path(folder + "/" + name)
        if path.exists and not path.is_dir:
            return [str(path)]
    return []

def assembler_flags(ctx, command):
    """GCC takes `as` from PATH if it has none of its own. These flags fix the choice, so that no action's PATH changes it.

    Args:
      ctx: a repository rule's context.
      command: the compiler with its flags.

    Returns:
      A list of flags, which is empty if the compiler has its own assembler.
    """
    answer = run(ctx, _AS_IN_AN_ACTION + command + ["-print-prog-name=as"]).stdout.strip()
    if answer.startswith("/"):
        return []
    found = ctx.which(answer)
    return ["-B%s/" % found.dirname] if found else []

def _loaded(ctx, compile, environment):
    """glibc's loader tells of every program that starts, also behind a wrapper, and of every library."""
    lines = ctx.execute(compile, environment = environment | {"LD_DEBUG": "libs"}).stderr.splitlines()
    files = []
    for name in _after(lines, ["calling init: ", "initialize program: "]):
        files += _on_path(ctx, name, environment["PATH"])
    return files

def _included_by(ctx, configurations):
    """Clang's configuration files may name others, as @FILE or --config=FILE."""
    found = {path: True for path in configurations}
    for _ in range(_DEEPEST_INCLUSION):
        for path in list(found):
            folder = ctx.path(path).dirname
            for word in words_of(" ".join(ctx.read(path, watch = "no").splitlines())):
                if word.startswith(("@", "--config=")):
                    name = word.removeprefix("@").removeprefix("--config=").replace("<CFGDIR>", str(folder))
                    for included in _on_path(ctx, name, str(folder)):
                        found[included] = True
    return list(found)

def _watch_for_configurations(ctx, command, plan):
    """A file that appears in one of these places changes compiles too."""
    for folder in _after(plan, _NAME_A_CLANG_FOLDER):
        if ctx.path(folder).is_dir:
            ctx.path(folder).readdir(watch = "auto")
    listing = run(ctx, _AS_IN_AN_ACTION + command + ["-print-search-dirs"], environment = ENGLISH).stdout.splitlines()
    for folders in _after(listing, ["install: ", "libraries: ="]):
        for folder in folders.split(":"):
            if folder.startswith("/"):
                ctx.watch(folder + "/specs")

def probe_compile(ctx, command, language):
    """Plans a compile, and runs it.

    Args:
      ctx: a repository rule's context.
      command: the compiler with its flags.
      language: as for -x.

    Returns:
      The `commands` that the compiler's driver runs, and the paths of the `files`.
    """
    compile = _AS_IN_AN_ACTION + command + ["-pipe", "-c", "-x", language, "/dev/null", "-o", "probe.o"]
    plan = run(ctx, compile + ["-###"], environment = ENGLISH).stderr.splitlines()
    _watch_for_configurations(ctx, command, plan)
    files = _included_by(ctx, _after(plan, _NAME_A_FILE))

    # Commands are indented. They name the programs, and such files as plugins.
    commands = [line.strip() for line in plan if line.startswith(" ")]
    for line in commands:
        for word in words_of(line):
            value = word.rpartition("=")[2]
            if value.startswith("/") and value != "/dev/null":
                files += _on_path(ctx, value, "")

    # An action has the shell's values of these, or under --incompatible_strict_action_env fixed ones.
    of_shell = {name: ctx.getenv(name, "") for name in _STRICT_ENVIRONMENT}
    for environment in [of_shell, _STRICT_ENVIRONMENT]:
        files += _loaded(ctx, compile, environment)
    ctx.delete("probe.o")
    return struct(commands = commands, files = files)
