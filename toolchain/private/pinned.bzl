"""Downloads what a lock file names, and has held make a toolchain of it."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":run.bzl", "run")
load(":runtime.bzl", "RUNTIME_FOLDER")

# The folder of the repository that `held install` makes.
PINNED = "pinned"

_FORMATS = [1, 2]
_REQUIRED_KEYS = ["archives", "format", "host", "target"]
_BYTE_ORDER_MARK = "\357\273\277"

def read_lock(ctx, label):
    """Reads as much of a lock file as Bazel needs. `held install` checks the rest.

    Args:
      ctx: the context of a repository rule or a module extension.
      label: of the lock file.

    Returns:
      Its JSON object.
    """
    lock = json.decode(ctx.read(label).removeprefix(_BYTE_ORDER_MARK), default = None)
    if type(lock) != "dict" or not all([key in lock for key in _REQUIRED_KEYS]):
        fail("held.toolchain(): %s is not a lock file, such as `held lock` writes" % label)
    if lock["format"] not in _FORMATS:
        fail("held.toolchain(): %s has format %s, but this held reads formats 1 to %d" % (label, lock["format"], _FORMATS[-1]))
    for archive in lock["archives"]:
        if not archive.get("url") or not archive.get("sha256"):
            fail("held.toolchain(): each archive of %s needs a url and a sha256" % label)
    return lock

def install(ctx):
    """Installs the toolchain of `ctx.attr.lock`.

    Args:
      ctx: the context of a toolchain_repository.

    Returns:
      The compiler's path.
    """
    urls = {archive["sha256"]: archive["url"] for archive in read_lock(ctx, ctx.attr.lock)["archives"]}
    auth = get_auth(ctx, urls.values())
    downloads = []
    for sha256, url in urls.items():
        downloads.append(ctx.download(url, "archives/" + sha256, sha256, auth = auth, block = False))
    for download in downloads:
        download.wait()
    ctx.report_progress("Unpacking the toolchain")
    held = ctx.path(ctx.attr.static_held)
    ctx.watch(held)
    run(ctx, [held, "install", "--lock", ctx.path(ctx.attr.lock), "--archives=archives", PINNED])
    ctx.delete("archives")
    clang = ctx.path(PINNED + "/bin/clang")
    return clang if clang.exists else ctx.path(PINNED + "/bin/gcc")

def list_runfiles_libraries(ctx):
    """Tells the compiler's own `ld` of the shared libraries, so that what a genrule links with $(CC) finds them.

    Args:
      ctx: the context of a toolchain_repository, which has its sysroot by now.
    """
    folder = ctx.path(RUNTIME_FOLDER)
    libraries = folder.readdir(watch = "no") if folder.exists else []
    lines = ["%s/%s/%s\n" % (ctx.name, RUNTIME_FOLDER, library.basename) for library in libraries]
    ctx.file(PINNED + "/runfiles-libraries.txt", "".join(sorted(lines)), executable = False)

def lto_files(ctx):
    """The files of the installed toolchain that a link needs in order to compile LTO code."""
    return [PINNED + "/" + path for path in ctx.read(PINNED + "/lto-files.txt").splitlines()]
