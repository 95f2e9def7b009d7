"""The fingerprint of a compiler that belongs to the machine.

Bazel knows such a compiler by its path alone, so a cache would serve one machine the objects of another's
compiler. The fingerprint is an input of every compile. It has the commands that the compiler's driver runs, and the
SHA-256 of each program, library, configuration file and header, so `diff` shows why two machines share nothing.
"""

load(":run.bzl", "run")

FINGERPRINT = "fingerprint.txt"

# The same without the headers. It is an input of links, which run the compiler for LTO.
PROGRAMS_FINGERPRINT = "fingerprint-of-programs.txt"

# Keeps a command line well within Linux's limit.
_FILES_AT_ONCE = 1000

def _libraries(ctx, program):
    """The shared libraries of a program. A script or a static program has none, and `ldd` then fails."""
    paths = []
    for line in ctx.execute(["ldd", program]).stdout.splitlines():
        # A line reads NAME => PATH (ADDRESS).
        if " => /" in line:
            _, _, path_and_address = line.partition(" => ")
            path, _, _ = path_and_address.rpartition(" (")
            paths.append(path)
    return paths

def _digests(ctx, files):
    text = ""
    for start in range(0, len(files), _FILES_AT_ONCE):
        text += run(ctx, ["sha256sum"] + files[start:start + _FILES_AT_ONCE]).stdout
    return text

def write_fingerprint(ctx, commands, programs, other_files, headers, folders):
    """Writes the fingerprint, and has Bazel write it again when one of its files changes.

    Args:
      ctx: a repository rule's context.
      commands: lines of text.
      programs: their paths, as text.
      other_files: their paths, as text.
      headers: their paths, as text.
      folders: those that hold the headers.
    """
    named = programs + other_files
    for program in programs:
        named += _libraries(ctx, program)
    real_paths = {}
    for path in named:
        ctx.watch(path)

        # Shells reach one file by different paths, such as /bin and /usr/bin.
        file = ctx.path(path)
        in_real_folder = file.dirname.realpath.get_child(file.basename)
        real_paths[str(in_real_folder)] = True
    for folder in folders:
        ctx.watch_tree(folder)
    of_programs = "".join([command + "\n" for command in commands]) + _digests(ctx, sorted(real_paths))
    ctx.file(PROGRAMS_FINGERPRINT, of_programs, executable = False)
    ctx.file(FINGERPRINT, of_programs + _digests(ctx, headers), executable = False)
