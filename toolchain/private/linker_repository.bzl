"""A repository that holds one host's held under each name by which it is run."""

load("@bazel_tools//tools/build_defs/repo:cache.bzl", "get_default_canonical_id")
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":download.bzl", "AUTH_ATTRS")
load(":hosts.bzl", "TRIPLES", "client_host", "is_linux", "program_name")
load(":run.bzl", "run")

LINKER_ATTRS = AUTH_ATTRS | {
    "dynamic": attr.bool(doc = "This is the held that can load LTO plugins, for `link_with_compiler`."),
    "host": attr.string(doc = "Where it runs, such as aarch64-macos. By default, `label` or `urls` tell."),
    "label": attr.label(doc = "A held that is already built. It must be a source file."),
    "sha256": attr.string(doc = "The digest of what `urls` give."),
    "urls": attr.string_list(doc = "Where to download an archive that toolchain/release made."),
}

# Two of these act as compiler drivers. Clang looks for `ld`, GCC prefers `real-ld` to any other linker, and `ld64.held`
# links for macOS.
NAMES = ["held", "held-c++", "held-cc", "ld", "ld64.held", "real-ld"]

def released_archives(ctx):
    """By host, the `url` and `sha256` of its archive. A released module names some, and a checkout none."""
    return json.decode(ctx.read(Label(":host_archives.json")))

def _build(ctx, program):
    source = ctx.path(Label("//:Cargo.toml")).dirname
    for file in ["Cargo.toml", "Cargo.lock", "build.rs", "toolchain/build-held", "toolchain/cross"]:
        ctx.watch(source.get_child(file))
    ctx.watch_tree(source.get_child("src"))
    ctx.report_progress("Building held with cargo")
    arguments = [ctx.getenv("BAZEL_SH", "bash"), source.get_child("toolchain/build-held")]
    if ctx.attr.dynamic:
        arguments.append("--dynamic")
    if ctx.attr.host != client_host(ctx):
        arguments.append("--host=" + TRIPLES[ctx.attr.host])
    environment = {"CARGO_TARGET_DIR": str(ctx.path("scratch")), "HELD_CARGO_PROFILE": ctx.getenv("HELD_CARGO_PROFILE", "")}
    run(ctx, arguments + [program], environment = environment, timeout = 3600)
    ctx.delete("scratch")

def _download(ctx, program, urls, sha256):
    ctx.download_and_extract(
        urls,
        output = "scratch",
        sha256 = sha256,
        auth = get_auth(ctx, urls),
        # Otherwise a new address with the old digest would silently give the old held, from Bazel's cache.
        canonical_id = get_default_canonical_id(ctx, urls),
    )
    programs = [folder.get_child("bin", program) for folder in ctx.path("scratch").readdir()]
    if len(programs) != 1 or not programs[0].exists:
        fail("%s is not a release archive of held for %s: it has no held-VERSION/bin/%s" % (urls[0], ctx.attr.host, program))
    ctx.file(program, ctx.read(programs[0]), legacy_utf8 = False)
    ctx.delete("scratch")

def _download_or_build(ctx, program):
    host = ctx.attr.host
    client = client_host(ctx)
    archive = released_archives(ctx).get(host)
    wanted = "dynamic held, which link_with_compiler needs" if ctx.attr.dynamic else "held for " + host
    if archive and not ctx.attr.dynamic:
        _download(ctx, program, [archive["url"]], archive["sha256"])
    elif host != client and not is_linux(client):
        fail("This module names no archive of a %s, and only Linux builds held for another host. " % wanted +
             "Use a release, or name a held with held.linker(): see docs/hosts.md.")
    elif ctx.which("cargo"):
        _build(ctx, program)
    else:
        fail("This module names no archive of a %s, and cargo is not on PATH to build one. " % wanted +
             "Install Rust, or name a held with held.linker(): see docs/install.md.")

def _linker_repository_impl(ctx):
    if ctx.attr.label and ctx.attr.urls:
        fail("held.linker() takes a label or urls, not both")
    if bool(ctx.attr.urls) != bool(ctx.attr.sha256):
        fail("held.linker(urls) needs a sha256, and a sha256 needs urls")
    names = [program_name(ctx.attr.host, name) for name in NAMES]
    program = names[0]
    if ctx.attr.label:
        ctx.symlink(ctx.attr.label, program)
    elif ctx.attr.urls:
        _download(ctx, program, ctx.attr.urls, ctx.attr.sha256)
    else:
        _download_or_build(ctx, program)
    for name in names[1:]:
        ctx.symlink(program, name)
    ctx.file("BUILD.bazel", "exports_files(%r)\n" % names)

linker_repository = repository_rule(_linker_repository_impl, attrs = LINKER_ATTRS)
