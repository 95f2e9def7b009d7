"""Has Bazel notice a new file that the machine's compiler would find before the one that it finds today."""

load(":compiler.bzl", "ENGLISH", "absent_include_directories", "words_of")

def _program_and_library_folders(ctx, command):
    folders = []
    for line in ctx.execute(command + ["-print-search-dirs"], environment = ENGLISH).stdout.splitlines():
        folders += line.partition(": =")[2].split(":")

    # A wrapper's -L shows only in the link's command.
    plan = ctx.execute(command + ["-###", "-lc"], environment = ENGLISH).stderr
    for word in words_of(plan):
        if word.startswith("-L"):
            folders.append(word.removeprefix("-L"))
    return folders

def watch_search_paths(ctx, command, commands_by_language):
    """Watches the names in each folder that is searched, and whether there is such a folder.

    Args:
      ctx: a repository rule's context.
      command: the compiler with its flags.
      commands_by_language: the same with each language's options, by the name that -x takes.
    """
    folders = _program_and_library_folders(ctx, command)
    for language, with_options in commands_by_language.items():
        folders += absent_include_directories(ctx, with_options, language)
    for folder in depset(folders).to_list():
        if folder.startswith("/"):
            ctx.watch(folder)
            if ctx.path(folder).is_dir:
                ctx.path(folder).readdir(watch = "yes")
