"""Questions that a repository rule asks a compiler. `command` is the compiler with its flags."""

load(":run.bzl", "run")

ENGLISH = {"LC_ALL": "C"}

def _include_listing(ctx, command, language, working_directory = ""):
    arguments = command + ["-E", "-v", "-x", language, "/dev/null"]
    return ctx.execute(arguments, environment = ENGLISH, working_directory = working_directory).stderr

def absent_include_directories(ctx, command, language):
    """The folders that `#include <...>` would search if they existed."""
    lines = _include_listing(ctx, command, language).splitlines()
    return [line.split('"')[1] for line in lines if line.startswith('ignoring nonexistent directory "')]

def include_directories(ctx, command, language, working_directory = ""):
    """The folders that `#include <...>` searches.

    Args:
      ctx: a repository rule's context.
      command: the compiler with its flags.
      language: as for -x.
      working_directory: the compiler's, if not the repository.

    Returns:
      The folders in order, as the compiler writes them. It lists them even if a file that a flag names is missing.
    """
    listing = _include_listing(ctx, command, language, working_directory)
    _, _, after_start = listing.partition("#include <...> search starts here:")
    folders, _, _ = after_start.partition("End of search list.")
    return [line.strip().removesuffix(" (framework directory)") for line in folders.strip().splitlines()]

def find_program(ctx, command, names):
    """Finds a program that goes with the compiler.

    Args:
      ctx: a repository rule's context.
      command: the compiler with its flags.
      names: those that the program may have.

    Returns:
      The path of the first that the compiler knows or that is on PATH, or None.
    """
    for name in names:
        answer = run(ctx, command + ["-print-prog-name=" + name]).stdout.strip()
        found = ctx.path(answer) if answer.startswith("/") else ctx.which(answer)
        if found and found.exists:
            return found
    return None

def words_of(command):
    """Splits a command that a compiler has printed. Clang quotes every word, and GCC only some.

    Args:
      command: what -### prints.

    Returns:
      The words, without their quotes.
    """
    words = []
    for index, part in enumerate(command.split('"')):
        is_quoted = index % 2 == 1
        if is_quoted:
            words.append(part)
        else:
            words += [word for word in part.split(" ") if word]
    return words
