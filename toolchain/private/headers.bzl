"""Lists a compiler's own headers, and writes the module map that `layering_check` needs of them."""

_DEEPEST = 64

def files_under(ctx, folders):
    """Lists files through symbolic links, as a compiler would find them.

    Args:
      ctx: a repository rule's context.
      folders: absolute paths.

    Returns:
      The files' paths as sorted text.
    """
    files = {}

    # Starlark has no recursion, so the walk goes level by level. The ancestors show where links form a circle.
    level = [(ctx.path(folder), []) for folder in folders]
    for _ in range(_DEEPEST):
        below = []
        for folder, ancestors in level:
            real = folder.realpath
            if real in ancestors:
                continue
            for entry in folder.readdir(watch = "no"):
                if entry.is_dir:
                    below.append((entry, ancestors + [real]))
                elif entry.exists:
                    files[str(entry)] = True
        level = below
    return sorted(files)

def write_module_map(ctx, name, headers):
    """Lets any target include `headers`, whose paths are absolute or start from the execution root."""
    lines = ["  textual header %s\n" % json.encode(header) for header in headers]

    # Bazel makes the module of every target use the one of this name.
    ctx.file(name, 'module "crosstool" [system] {\n%s}\n' % "".join(lines), executable = False)
