"""Root folders for bubblewrap that stand for two machines of a fleet."""

import shutil
from functools import cache

from harness import ROOT, TOOLS, Project, installation, run, scratch

# Bazel's own programs need a shell and a C library, and nothing else.
SMALL_SYSTEM = ["bash", "coreutils", "sysroot_linux-64=2.34"]


def bind(source: object, place: object = None) -> list[str]:
    return ["--bind", str(source), str(place or source)]


def enter(project: Project, system: list[str], path: str, checkout: str) -> None:
    """Has the project's Bazel run in a root of `system`, and see the project at `checkout`."""
    words = [f"{installation()}/env/bin/bwrap", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    words += system + bind(TOOLS) + bind(ROOT) + bind(project.home) + bind(project.folder, checkout)
    words += ["--chdir", checkout, "--clearenv"]
    for name, value in {"PATH": path, "HOME": str(project.home), "USER": "builder"}.items():
        words += ["--setenv", name, value]
    project.prefix = tuple(words)


def debian() -> list[str]:
    """This machine's system, with its compilers."""
    return [word for folder in ["/bin", "/etc", "/lib", "/lib64", "/usr"] for word in bind(folder)]


@cache
def without_compiler() -> list[str]:
    """conda-forge's shell on the glibc of another distribution."""
    prefix = TOOLS / "small-system"
    if not (prefix / "bin/bash").exists():
        micromamba = run(ROOT / "toolchain/install-micromamba").strip()
        channel = ["--override-channels", "--channel=conda-forge"]
        run(micromamba, "create", "--quiet", "--yes", "--prefix", prefix, *channel, *SMALL_SYSTEM)
    settings = scratch()
    for name in ["passwd", "group", "hosts"]:
        shutil.copy(f"/etc/{name}", settings)
    programs = ["--symlink", f"{prefix}/bin", "/bin", "--symlink", f"{prefix}/bin", "/usr/bin"]
    return bind(prefix / "x86_64-conda-linux-gnu/sysroot/lib64", "/lib64") + bind(settings, "/etc") + programs
