"""A repository with the cc_toolchain of a lock file, for one host.

Its files are the same bytes on every client, since actions depend on them. So only held runs here, and no path of the
client goes into a file that an action reads.
"""

load(":answers.bzl", "answers_name")
load(":environment.bzl", "default_options")
load(":flags.bzl", "folder_of")
load(":headers.bzl", "files_under", "write_module_map")
load(":hosts.bzl", "client_host")
load(":lock.bzl", "ARCHIVES", "download_archives")
load(":pinned.bzl", "PINNED", "PINNED_ATTRS", "questions")
load(":runtime.bzl", "RUNTIME_FOLDER")
load(":tool_paths.bzl", "own_tools", "pinned_tools")
load(":toolchain_files.bzl", "check_target", "loader_reads_relr", "write_toolchain")
load(":tools.bzl", "write_tools")

_HOW_TO_RECORD = """
To record them, have a worker build @held_toolchains//:{toolchain}/{file}, and copy that file into your sources.
Name it in held.toolchain(answers = {{"{host}": "//:{file}"}}). See docs/hosts.md."""

def _install(ctx):
    """Returns what `held install` says of the compiler."""
    attrs = ctx.attr
    how_to_record = _HOW_TO_RECORD.format(file = answers_name(attrs.host), host = attrs.host, toolchain = attrs.toolchain)
    answers = attrs.answers.get(attrs.host)
    if not answers and attrs.host != client_host(ctx):
        cause = "held.toolchain(): this machine cannot run the compiler of %s for %s, so it needs that compiler's answers."
        fail(cause % (attrs.lock, attrs.host) + how_to_record)
    files = {"--launcher": attrs.launcher, "--lock": attrs.lock}
    if answers:
        files["--answers"] = answers
    for label in files.values() + [attrs.client_held]:
        ctx.watch(label)
    download_archives(ctx)
    ctx.report_progress("Unpacking the toolchain")
    arguments = [ctx.path(attrs.client_held), "install", "--archives=" + ARCHIVES, "--sysroot=sysroot"]
    arguments += ["%s=%s" % (flag, ctx.path(label)) for flag, label in files.items()]
    arguments += ["--library=" + name for name in attrs.libraries]
    result = ctx.execute(arguments + questions(ctx) + [PINNED], timeout = 3600)
    if result.return_code != 0:
        is_about_answers = answers and ctx.path(answers).basename in result.stderr
        fail("held.toolchain(): cannot install %s:\n%s%s" % (attrs.lock, result.stderr, how_to_record if is_about_answers else ""))
    ctx.delete(ARCHIVES)
    return json.decode(result.stdout)

def _list_runfiles_libraries(ctx):
    """Tells the compiler's own `ld` of the shared libraries, so that what a genrule links with $(CC) finds them."""
    folder = ctx.path(RUNTIME_FOLDER)
    libraries = folder.readdir(watch = "no") if folder.exists else []
    lines = ["%s/%s/%s\n" % (ctx.name, RUNTIME_FOLDER, library.basename) for library in libraries]
    ctx.file(PINNED + "/runfiles-libraries.txt", "".join(sorted(lines)), executable = False)

def _clangs_headers(ctx, description):
    """Their paths from the execution root. Clang takes its sanitizers' ignore lists for headers."""
    folders = description["c-headers"] + description["cxx-headers"] + ["packages/%s/share" % description["resource-folder"]]
    folders = [ctx.path("%s/%s" % (PINNED, folder)) for folder in folders]
    files = files_under(ctx, [folder for folder in folders if folder.is_dir])
    return ["external/" + ctx.name + file.removeprefix(str(ctx.path("."))) for file in files]

def _sdks_headers(ctx):
    """Their paths from the execution root."""
    if not ctx.attr.sysroot:
        return []
    top = ctx.path(ctx.attr.sysroot.same_package_label("usr")).dirname
    folders = [folder for folder in [top.get_child("usr/include"), top.get_child("System/Library/Frameworks")] if folder.is_dir]
    return [folder_of(ctx.attr.sysroot) + file.removeprefix(str(top)) for file in files_under(ctx, folders)]

def _pinned_repository_impl(ctx):
    attrs = ctx.attr
    has_sdk = attrs.target_os == "macos"
    if attrs.compiler not in ["", "gcc"] or attrs.compiler_label or attrs.compiler_files or (attrs.sysroot and not has_sdk):
        fail("held.toolchain(): `lock` names the compiler and the sysroot, so it takes no other")
    if attrs.link_with_compiler and attrs.host != client_host(ctx):
        fail("held.toolchain(link_with_compiler = True) needs a client of the workers' own host, which is %s" % attrs.host)
    description = _install(ctx)
    compiler = description["compiler"]
    check_target(ctx, "the compiler of %s" % attrs.lock, description["triple"])
    for folder in description["c-headers"] + description["cxx-headers"]:
        if folder.startswith("/"):
            fail("held.toolchain(): the compiler of %s finds %s on this machine; give it a --sysroot" % (attrs.lock, folder))
    _list_runfiles_libraries(ctx)
    is_clang = compiler == "clang"
    if is_clang:
        write_module_map(ctx, "module.modulemap", _clangs_headers(ctx, description) + _sdks_headers(ctx))
    write_tools(ctx, is_clang)

    # These are what a link needs in order to compile LTO code.
    has_lto = not attrs.link_with_compiler and attrs.target_os != "windows"
    lto_files = ctx.read(PINNED + "/lto-files.txt").splitlines() if has_lto else []
    write_toolchain(ctx, description["cxx-headers"], default_options(ctx) | {
        "compiler": compiler,
        "is_pinned": True,
        "loader_reads_relr": loader_reads_relr(ctx, ctx.path("sysroot")),
        "lto_files": ["%s/%s" % (PINNED, path) for path in lto_files],
        # With this flag, the compiler names its headers by relative paths.
        "path_flags": ["-no-canonical-prefixes"],
        "sysroot_has_headers": has_sdk,
        "tool_paths": pinned_tools(compiler) | own_tools(ctx, is_clang),
    })

pinned_repository = repository_rule(
    _pinned_repository_impl,
    attrs = PINNED_ATTRS | {
        "answers": attr.string_keyed_label_dict(),
        "client_held": attr.label(mandatory = True, doc = "The one that runs here."),
        "held": attr.label(mandatory = True, doc = "The linker."),
        "toolchain": attr.string(doc = "Its name in `held.toolchain()`."),
    },
)
