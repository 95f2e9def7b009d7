"""`held audit` on real builds: a project with planted causes, the example, and a Buck2 project."""

import json
import os
import shutil
import socket
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from harness import ROOT, VENDOR, Project, attempt, is_slow, run, scratch, static_held

BUCK2 = os.environ.get("HELD_TEST_BUCK2", "")

# Each planted root, with the kind of its cause and the targets that it taints.
ROOTS: dict[str, tuple[str, list[str]]] = {
    "ar_time": ("timestamp", []),
    "build_id": ("build-id", []),
    "checkout_day": ("date", []),
    "checkout_name": ("path", []),
    "checkout_path": ("path", []),
    "checkout_time": ("timestamp", []),
    "checkout_time_in_zip": ("timestamp", []),
    "clamped_time": ("timestamp", []),
    "compile_date": ("date", []),
    "cores": ("cores", []),
    "debug_path": ("debug-path", []),
    "epoch": ("date", ["through_runfiles"]),
    "folder": ("path", []),
    "gzip_time": ("timestamp", []),
    "line_order": ("order", []),
    "locale": ("locale", []),
    "machine_zone": ("time-zone", []),
    "nested": ("date", []),
    "noise": ("random", []),
    "pyc": ("timestamp", []),
    "random_file": ("random", ["through_tree"]),
    "stamp": ("date", ["app"]),
    "tar_mode": ("mode", []),
    "tar_order": ("order", []),
    "tar_owner": ("owner", []),
    "tar_time": ("timestamp", []),
    "temporary_name": ("random", ["through_template", "unread.txt"]),
    "time_zone": ("time-zone", []),
    "today": ("date", []),
    "today_packed": ("date", []),
    "utc_year": ("date", []),
    "uuid": ("random", ["through_link"]),
    "volatile": ("date", []),
    "volatile_day": ("date", []),
    "zip_time": ("timestamp", []),
}

# A repository that writes its own folder into a file, which Bazel copies with no command.
LOCAL_REPOSITORY = """
def _impl(ctx):
    ctx.file("BUILD", "exports_files(['data', 'where'])")
    ctx.file("data", ctx.execute(["date"]).stdout)
    ctx.file("where", str(ctx.path(".")))

    # Bazel 9 would then share these files between the two builds.
    return ctx.repo_metadata(reproducible = True) if hasattr(ctx, "repo_metadata") else None
local = repository_rule(_impl)
"""
UNLOGGED = """
load("//planted:rules.bzl", "link_to", "printer", "symlink_output", "tree")
symlink_output(name = "declared", script = "ln -s $(date -u +%Y) $1")
printer(name = "runs", src = "BUILD", data = ["@local//:data"])
tree(name = "links", script = "touch $1/a0 $1/a1; ln -s a$(pwd | grep -c second) $1/choice")
link_to(name = "link", src = "@local//:where")
tree(name = "empty_folder", script = "mkdir $1/$(pwd | grep -c second || true)")
"""

COPY_FROM_VENDOR = """
genrule(name = "one", srcs = ["@vendor//:BUILD"] + glob(["*.in"]), outs = ["one.txt"], cmd = "cat $(SRCS) >$@")
"""

BUCK_RULE = """
def _impl(ctx):
    output = ctx.actions.declare_output("output")
    ctx.actions.run(["sh", "-c", ctx.attrs.script, output.as_output()], category = "script")
    return [DefaultInfo(default_output = output)]
script = rule(impl = _impl, attrs = {"script": attrs.string()})

def _link_tree(ctx):
    return [DefaultInfo(default_output = ctx.actions.symlinked_dir("tree", {"in": ctx.attrs.src}))]
link_tree = rule(impl = _link_tree, attrs = {"src": attrs.source()})

def _part(ctx, seed, name):
    output = ctx.actions.declare_output(name)
    def make(ctx, _inputs, outputs):
        command = ["bash", "-c", "sleep .0$RANDOM; echo $1 >$0", outputs[output].as_output(), name]
        ctx.actions.run(command, category = "part")
    ctx.actions.dynamic_output(dynamic = [seed], inputs = [], outputs = [output.as_output()], f = make)
    return output
def _parts(ctx):
    seed = ctx.actions.write("seed", "")
    return [DefaultInfo(default_outputs = [_part(ctx, seed, name) for name in "abcdefgh".elems()])]
parts = rule(impl = _parts, attrs = {})
"""
BUCK_TARGETS = r"""
load(":script.bzl", "link_tree", "parts", "script")
parts(name = "dynamic")
script(name = "link", script = "ln -s $PWD/BUCK $0")
script(name = "mode", script = "echo x >$0; pwd | grep -q first || chmod +x $0")
export_file(name = "CHANGES")
genrule(name = "located", out = "located", cmd = "cat $(location :stamp) >$OUT")
genrule(name = "passed_on", out = "passed_on", cmd = "cat $(location :CHANGES) >$OUT")
genrule(name = "stamp", out = "stamp", cmd = "date >$OUT")
genrule(name = "copy", out = "copy", srcs = [":stamp"], cmd = "cat $SRCS >$OUT")
genrule(name = "folder", out = "folder", cmd = "mkdir -p $OUT/in; pwd >$OUT/in/where")
genrule(name = "today", out = "today", cmd = "date -u +%F >$OUT")
genrule(name = "today_too", out = "today", cmd = "date -u +%F >$OUT")
filegroup(name = "days", srcs = {"one": ":today", "other": ":today_too"})
genrule(name = "given", out = "given", srcs = ["CHANGES"], cmd = "(echo x; cat $SRCS) >$OUT")
export_file(name = "exported", src = ":stamp")
filegroup(name = "group", srcs = [":stamp"])
link_tree(name = "tree", src = ":stamp")
genrule(name = "through_tree", out = "through_tree", cmd = "cat $(location :tree)/in $(location :tree)/in >$OUT")
genrule(name = "online", out = "online", cmd = "bash -c ': </dev/tcp/127.0.0.1/PORT'; echo x >$OUT")
genrule(name = "stable", out = "stable", cmd = "echo x >$OUT")
"""
BUCK_TOOLCHAINS = """
load("@prelude//toolchains:genrule.bzl", "system_genrule_toolchain")
system_genrule_toolchain(name = "genrule", visibility = ["PUBLIC"])
"""


def audit(folder: Path, temporary: Path, *arguments: str | Path) -> Any:
    result = attempt("env", f"TMPDIR={temporary}", static_held(), "audit", "--json", *arguments, cwd=folder)
    assert result.returncode in (0, 1), result.stderr
    answer = json.loads(result.stdout)
    assert (result.returncode == 1) == bool(answer["roots"] or answer["changes"])
    return answer


def roots_of(answer: Any) -> dict[str, tuple[str, list[str]]]:
    def name(label: str) -> str:
        return Path(label.rpartition(":")[2]).name

    roots = {
        name(root["label"]): (root["causes"][0]["kind"], [name(label) for label in root["tainted"]])
        for root in answer["roots"]
    }
    assert len(roots) == len(answer["roots"]), "a root is given twice"
    return roots


def snapshot(folder: Path) -> str:
    return run("find", folder, "-printf", "%p %T@ %s %l\n")


class Bazel(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.project = Project().use_static_held()
        self.addCleanup(self.project.stop)
        shutil.copytree(ROOT / "tests/bazel/planted", self.project.folder / "planted")
        self.project.write("planted/today.txt", run("date", "-u", "+%F"))
        self.temporary = scratch()

    def audit(self, *arguments: str | Path) -> Any:
        return audit(self.project.folder, self.temporary, *arguments)

    def test_exactly_the_planted_roots_are_found_and_a_log_of_either_format_gives_the_same(self) -> None:
        expected = dict(ROOTS)
        if len(os.sched_getaffinity(0)) == 1:
            del expected["cores"]
        answer = self.audit("--keep", "--", *self.project.command("test", "//planted:all"))
        self.assertEqual((roots_of(answer), answer["changes"]), (expected, []))
        for root in answer["roots"]:
            self.assertEqual("pull" in root["causes"][0]["cure"], root["label"] == "//planted:clamped_time")
            self.assertEqual(
                "__DATE__" in root["causes"][0]["cure"], root["label"] == "//planted:compile_date"
            )

        # The user's own build has neither of held's variables, unless it is given them.
        [kept] = self.temporary.iterdir()
        settings = [
            f"--{flag}={value}"
            for flag in ("action_env", "host_action_env")
            for value in ("TZ=Etc/GMT+12", "LANG=C")
        ]
        cache = self.project.home / "cache"
        self.project.bazel("test", *settings, "--test_env=TZ=UTC", f"--disk_cache={cache}", "//planted:all")
        self.project.attempt("clean")
        logs = [kept / "first.log", self.project.home / "actions.json"]
        answer = self.audit(*logs, "--outputs", kept / "first/out", "--disk-cache", cache)
        # A cache lacks what Bazel writes itself, so this expansion cannot be traced to its template.
        self.assertEqual([Path(change["label"]).name for change in answer["changes"]], ["expanded.txt"])
        found = roots_of(answer)
        for name in ["epoch", "folder", "random_file", "stamp", "tar_time", "uuid"]:
            self.assertEqual(found[name], ROOTS[name])
        self.assertLessEqual(set(found), set(ROOTS))
        self.assertEqual(roots_of(self.audit(*logs))["stamp"], ("unknown", ["app"]))

    @is_slow
    def test_a_clean_build_is_the_same_and_the_workspace_and_its_server_stay_as_they_were(self) -> None:
        # These cure two of the planted roots, and have to win over held's own variables.
        self.project.write(
            ".bazelrc", "common --action_env=TZ=UTC\nbuild --action_env=LANG=C --lockfile_mode=update\n"
        )
        self.project.write("MODULE.bazel.lock", "{}")
        # On a busy machine the audit may outlast the server's usual time of idling.
        ask_for_server = ["--max_idle_secs=1800", "info", "--lockfile_mode=off", "server_pid"]
        server = int(self.project.attempt(*ask_for_server).stdout)
        before = snapshot(self.project.folder)
        targets = ["//:hello", "//planted:time_zone", "//planted:locale", "//planted:stable_tar"]
        answer = self.audit("--", *self.project.command("build", "--", *targets))
        self.assertEqual((answer["roots"], answer["changes"], answer["same"]), ([], [], True))
        self.assertNotIn("clock", " ".join(answer["notes"]))
        self.assertGreaterEqual(answer["compared"], 6)
        self.assertEqual(snapshot(self.project.folder), before)
        self.assertEqual(int(self.project.attempt(*ask_for_server).stdout), server)
        self.assertEqual(list(self.temporary.iterdir()), [])

    @is_slow
    def test_an_output_that_no_command_makes_is_compared_too(self) -> None:
        self.project.write("local.bzl", LOCAL_REPOSITORY)
        self.project.configure('use_repo_rule("//:local.bzl", "local")(name = "local")')
        self.project.write("copied/BUILD", UNLOGGED)
        answer = self.audit("--", *self.project.command("build", "//copied:all"))
        found = {name: kind for name, (kind, _) in roots_of(answer).items()}
        expected = {
            "link.link": "path",
            "empty_folder": "presence",
            "data": "date",
            "links": "number",
            "declared": "date",
        }
        self.assertEqual(found, expected)

    @is_slow
    def test_a_neighbour_and_any_name_are_found_and_links_to_the_users_outputs_are_passed_over(self) -> None:
        shutil.rmtree(self.project.folder)
        self.project.write("MODULE.bazel", VENDOR.replace('path = "', 'path = "../'))
        self.project.write("../vendor/MODULE.bazel", 'module(name = "vendor")')
        self.project.write("../vendor/BUILD", 'exports_files(["BUILD"])')
        self.project.write("BUILD", COPY_FROM_VENDOR)
        # Bazel 7 opens this only in the user's own encoding.
        self.project.write("café.in", "")
        self.enterContext(mock.patch.dict(os.environ, LC_ALL="C.UTF-8"))
        self.project.write(".bazelrc", "build --symlink_prefix=dist/")
        self.project.bazel("build", "//...")
        self.assertEqual(self.audit("--", *self.project.command("build", "//..."))["compared"], 1)


@unittest.skipUnless(BUCK2, "HELD_TEST_BUCK2 names no Buck2")
class Buck2(unittest.TestCase):
    maxDiff = None

    def test_the_roots_are_found_and_the_project_stays_as_it_was(self) -> None:
        project = scratch()
        temporary = scratch()
        shutil.copy(ROOT / "toolchain/buck2/.buckconfig", project)
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        (project / "BUCK").write_text(BUCK_TARGETS.replace("PORT", str(server.getsockname()[1])))
        (project / "script.bzl").write_text(BUCK_RULE)
        (project / "CHANGES").write_text(run("date", "-u", "+%F"))
        (project / "toolchains").mkdir()
        (project / "toolchains/BUCK").write_text(BUCK_TOOLCHAINS)
        before = snapshot(project)
        expected = {
            "folder": ("path", []),
            "stamp": ("date", ["copy", "exported", "group", "located", "through_tree"]),
            "today": ("date", ["days"]),
            "today_too": ("date", ["days"]),
        }
        answer = audit(project, temporary, "--keep", "--", BUCK2, "build", "//:")
        in_no_log: dict[str, tuple[str, list[str]]] = {
            "link": ("path", []),
            "mode": ("mode", []),
        }
        self.assertEqual((roots_of(answer), answer["changes"]), (expected | in_no_log, []))
        self.assertTrue(answer["notes"][0].startswith("bash connected to a server"), answer["notes"])
        self.assertIn("only TZ sets the time zone", answer["notes"][1])
        self.assertEqual(snapshot(project), before)

        [kept] = temporary.iterdir()
        first = kept / "first/sources" / project.relative_to("/")
        second = kept / "second/build/sources" / project.relative_to("/").with_name(f"{project.name}-again")
        (kept / "second.json").write_text(run(BUCK2, "log", "show", kept / "second.pb.zst", cwd=first))
        places: list[str | Path] = ["--outputs", first, "--outputs", second / "buck-out"]
        self.assertEqual(roots_of(audit(kept, temporary, "first.pb.zst", "second.json", *places)), expected)
        self.assertTrue(audit(project, scratch(), "--", BUCK2, "build", "//:stable")["same"])
