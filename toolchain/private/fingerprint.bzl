"""The fingerprint of a compiler that belongs to the machine.

Bazel knows such a compiler by its path alone, so a cache would serve one machine the objects of another's
compiler. The fingerprint is an input of every compile. It is the SHA-256 of each program, of the libraries
that the programs load and of each header, so `diff` shows why two machines share nothing.
"""

load(":run.bzl", "run")

# Keeps a command line well within Linux's limit.
_FILES_AT_ONCE = 1000

def _libraries(ctx, program):
    """A script or a static program has none, and `ldd` then fails."""
    lines = ctx.execute(["ldd", program]).stdout.splitlines()
    return [line.partition(" => ")[2].rpartition(" (")[0] for line in lines if " => /" in line]

def write_fingerprint(ctx, name, programs, headers, folders):
    """Writes the fingerprint, and has Bazel write it again when one of its files changes.

    Args:
      ctx: a repository rule's context.
      name: of the file to write.
      programs: their paths, as text.
      headers: their paths, as text.
      folders: those that hold the headers.
    """
    libraries = [library for program in programs for library in _libraries(ctx, program)]
    binaries = sorted(depset(programs + libraries).to_list())
    files = binaries + headers
    lines = []
    for start in range(0, len(files), _FILES_AT_ONCE):
        lines.append(run(ctx, ["sha256sum"] + files[start:start + _FILES_AT_ONCE]).stdout)
    for binary in binaries:
        ctx.watch(binary)
    for folder in folders:
        ctx.watch_tree(folder)
    ctx.file(name, "".join(lines), executable = False)
