"""held built from its source by Bazel and by `cargo install`. `tests/run sources` runs this."""

import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from harness import ROOT, TARGET, Project, run, scratch, sha256, static_held
from test_distribution import VERSION, DistributionCase


@cache
def repository() -> Path:
    """A git repository with one commit: the project's files as they are now."""
    folder = scratch()
    for name in run("git", "ls-files", "-z").split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for command in [["init"], ["add", "."], ["commit", "--message=all"]]:
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command, cwd=folder)
    return folder


class Sources(DistributionCase):
    def test_bazel_builds_the_released_bytes_from_a_git_url(self) -> None:
        commit = run("git", "rev-parse", "HEAD", cwd=repository()).strip()
        url = repository().as_uri()
        project = Project(f'git_override(module_name = "held", remote = "{url}", commit = "{commit}")')
        self.addCleanup(project.stop)
        # Much of a build runs on one core.
        with ThreadPoolExecutor() as pool:
            released = pool.submit(static_held)
            self.assertEqual(sha256(self.check(project)), sha256(released.result()))
        self.assertNotIn("NEEDED", run("readelf", "--dynamic", static_held()))

    def test_cargo_installs_from_a_git_url_and_from_its_package(self) -> None:
        folder = scratch()
        run("cargo", "package", "--locked", "--no-verify", "--target-dir", folder, cwd=repository())
        with tarfile.open(folder / f"package/held-{VERSION}.crate") as package:
            package.extractall(folder)
        for source in [f"--git={repository().as_uri()}", f"--path={folder}/held-{VERSION}"]:
            root = scratch()
            # The repository also has the fuzz targets' package, so cargo needs the name.
            flags = ["--locked", "--debug", f"--root={root}", f"--target-dir={TARGET}"]
            run("cargo", "install", *flags, source, "held")
            self.assertIn(f"held v{VERSION}", run(root / "bin/held", "--version"))
