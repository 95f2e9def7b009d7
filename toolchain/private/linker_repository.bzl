"""A repository that holds held under each name by which it is run."""

load("@bazel_tools//tools/build_defs/repo:cache.bzl", "get_default_canonical_id")
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":download.bzl", "AUTH_ATTRS")
load(":environment.bzl", "host_cpu")
load(":run.bzl", "run")

LINKER_ATTRS = AUTH_ATTRS | {
    "dynamic": attr.bool(doc = "This is the held that can load LTO plugins, for `link_with_compiler`."),
    "label": attr.label(doc = "A held that is already built. It must be a source file."),
    "sha256": attr.string(doc = "The digest of what `urls` give."),
    "urls": attr.string_list(doc = "Where to download an archive that toolchain/release made."),
}

# The first two act as compiler drivers. Clang looks for `ld`, and GCC prefers `real-ld` to any other linker.
_OTHER_NAMES = ["held-c++", "held-cc", "ld", "real-ld"]

def _build(ctx):
    source = ctx.path(Label("//:Cargo.toml")).dirname
    ctx.watch(source.get_child("Cargo.toml"))
    ctx.watch(source.get_child("Cargo.lock"))
    ctx.watch(source.get_child("build.rs"))
    ctx.watch_tree(source.get_child("src"))
    script = ctx.path(Label("//toolchain:build-held"))
    ctx.watch(script)
    ctx.report_progress("Building held with cargo")
    arguments = [script] + (["--dynamic"] if ctx.attr.dynamic else []) + ["held"]
    environment = {"CARGO_TARGET_DIR": str(ctx.path("scratch")), "HELD_CARGO_PROFILE": ctx.getenv("HELD_CARGO_PROFILE", "")}
    run(ctx, arguments, environment = environment, timeout = 3600)
    ctx.delete("scratch")

def _download(ctx, urls, sha256):
    ctx.download_and_extract(
        urls,
        output = "scratch",
        sha256 = sha256,
        auth = get_auth(ctx, urls),
        # Otherwise a new address with the old digest would silently give the old held, from Bazel's cache.
        canonical_id = get_default_canonical_id(ctx, urls),
    )
    programs = [folder.get_child("bin", "held") for folder in ctx.path("scratch").readdir()]
    if len(programs) != 1 or not programs[0].exists:
        fail("%s is not a release archive of held: it has no held-VERSION/bin/held" % urls[0])
    run(ctx, ["mv", programs[0], "held"])
    ctx.delete("scratch")

def _download_or_build(ctx):
    """A released module names an archive for each host. A checkout names none."""
    archives = json.decode(ctx.read(Label(":host_archives.json")))
    host = "%s-%s" % (host_cpu(ctx), ctx.os.name)
    if host in archives and not ctx.attr.dynamic:
        _download(ctx, [archives[host]["url"]], archives[host]["sha256"])
    elif ctx.which("cargo"):
        _build(ctx)
    else:
        wanted = "dynamic held, which link_with_compiler needs" if ctx.attr.dynamic else "held for " + host
        fail("This module names no archive of a %s, and cargo is not on PATH to build one. " % wanted +
             "Install Rust, or name a held with held.linker(): see docs/install.md.")

def _linker_repository_impl(ctx):
    if ctx.attr.label and ctx.attr.urls:
        fail("held.linker() takes a label or urls, not both")
    if bool(ctx.attr.urls) != bool(ctx.attr.sha256):
        fail("held.linker(urls) needs a sha256, and a sha256 needs urls")
    if ctx.attr.label:
        ctx.symlink(ctx.attr.label, "held")
    elif ctx.attr.urls:
        _download(ctx, ctx.attr.urls, ctx.attr.sha256)
    else:
        _download_or_build(ctx)
    for name in _OTHER_NAMES:
        ctx.symlink("held", name)
    ctx.file("BUILD.bazel", "exports_files(%r)\n" % (["held"] + _OTHER_NAMES))

linker_repository = repository_rule(_linker_repository_impl, attrs = LINKER_ATTRS)
