"""Reads a lock file, and downloads what it names."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":hosts.bzl", "HOSTS")

# The folder of a repository that gets the archives, each under its SHA-256.
ARCHIVES = "archives"

_FORMATS = [1, 2, 3]
_BYTE_ORDER_MARK = "\357\273\277"

def _has(value, keys):
    return type(value) == "dict" and all([key in value for key in keys])

def read_lock(ctx, label):
    """Reads as much of a lock file as Bazel needs. `held install` checks the rest.

    Args:
      ctx: the context of a repository rule or a module extension.
      label: of the lock file.

    Returns:
      Its `target`, and as `hosts` the JSON object of each host, by name and in the file's order.
    """
    not_a_lock = "held.toolchain(): %s is not a lock file, such as `held lock` writes" % label
    lock = json.decode(ctx.read(label).removeprefix(_BYTE_ORDER_MARK), default = None)
    if not _has(lock, ["format", "target"]):
        fail(not_a_lock)
    if lock["format"] not in _FORMATS:
        fail("held.toolchain(): %s has format %s, but this held reads formats 1 to %d" % (label, lock["format"], _FORMATS[-1]))

    # The earlier formats have one host, which is Linux, and name only its processor.
    pins = lock.get("hosts") if lock["format"] >= 3 else [lock | {"host": "%s-linux" % lock.get("host")}]
    if type(pins) != "list" or not pins:
        fail(not_a_lock)
    for pin in pins:
        if not _has(pin, ["archives", "host"]) or pin["host"] not in HOSTS:
            fail(not_a_lock)
        for archive in pin["archives"]:
            if not _has(archive, ["sha256", "url"]) or not archive["sha256"]:
                fail("held.toolchain(): each archive of %s needs a url and a sha256" % label)
    return struct(target = lock["target"], hosts = {pin["host"]: pin for pin in pins})

def download_archives(ctx):
    """Fills ARCHIVES.

    Args:
      ctx: the context of a repository rule that has a `lock` and a `host`.
    """
    archives = read_lock(ctx, ctx.attr.lock).hosts[ctx.attr.host]["archives"]
    urls = {archive["sha256"]: archive["url"] for archive in archives}
    auth = get_auth(ctx, urls.values())
    downloads = []
    for sha256, url in urls.items():
        downloads.append(ctx.download(url, "%s/%s" % (ARCHIVES, sha256), sha256, auth = auth, block = False))
    for download in downloads:
        download.wait()
