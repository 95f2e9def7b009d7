#!/usr/bin/env python3
"""Makes small edits to a workload's source, compiles and links again, and prints how much a chunking cache must store anew.

Usage: edits.py HELD protoc-debug|rust-debug   (bench/corpus builds both; the source is restored afterwards)
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from race import CORPUS, print_row

SETTINGS = {"plain": [], "--stable-layout": ["--stable-layout"]}


@dataclass
class Project:
    source: str
    # Each edit is a statement, which goes after `anchor`, and a declaration, which goes before `top`.
    anchor: str
    top: str
    edits: dict[str, tuple[str, str]]
    new_file: tuple[str, str]
    compile: str


PROJECTS = {
    "protoc-debug": Project(
        source="google/protobuf/descriptor_database.cc",
        anchor="bool SimpleDescriptorDatabase::Add(const FileDescriptorProto& file) {",
        top="namespace google {",
        edits={
            "a longer body": ("if (file.name().size() > 4096) return false;", ""),
            "a new function": ("if (Added(1) > 9) return false;", "int Added(int n) { return 3 * n; }"),
            "a new string": ('if (file.name() == "a string that is new") return false;', ""),
            "a new global": ("added_count++;", "int added_count = 1;"),
            "a new import": ("nice(0);", 'extern "C" int nice(int) noexcept;'),
            "a new source file": ("if (Added(1) > 9) return false;", "int Added(int);"),
        },
        new_file=("google/protobuf/added.cc", "int Added(int n) { return 3 * n; }"),
        compile="""./compile google/protobuf/descriptor_database.cc; cp args args.new
            if [ -e google/protobuf/added.cc ]; then
              ./compile google/protobuf/added.cc
              sed -i '/descriptor_database.o/i google/protobuf/added.o' args.new
            fi""",
    ),
    "rust-debug": Project(
        source="src/fonts.rs",
        anchor="pub fn fonts(command: &FontsCommand) {",
        top="/// Execute",
        edits={
            "a longer body": ("if command.variants && command.font.font_paths.len() > 99 { return; }", ""),
            "a new function": ("if added(1) > 9 { return; }", "fn added(n: u32) -> u32 { 3 * n }"),
            "a new string": ('std::hint::black_box("a string that is new");', ""),
            "a new global": ("unsafe { ADDED += 1 };", "static mut ADDED: u32 = 1;"),
            "a new import": ("unsafe { nice(0) };", 'extern "C" { fn nice(n: i32) -> i32; }'),
            "a new source file": ("if added::added(1) > 9 { return; }", '#[path = "added.rs"] mod added;'),
        },
        new_file=("src/added.rs", "pub fn added(n: u32) -> u32 { 3 * n }"),
        compile="env -u CARGO_TARGET_DIR cargo rustc -q --locked --bin typst -- "
        '-Csave-temps -Clinker-features=-lld -Clink-arg=-B"$PWD/recorder"',
    ),
}


def build(held: str, project: Project, name: str) -> None:
    subprocess.run(["bash", "-ec", project.compile], check=True, stderr=subprocess.DEVNULL)
    for setting, flags in SETTINGS.items():
        subprocess.run([held, "@args.new", *flags, "-o", f"{name}.{setting}"], check=True)
        subprocess.run(["./check", f"./{name}.{setting}"], check=True)


def percent_new(held: str, setting: str) -> str:
    command = [held, "diff", "--json", f"before.{setting}", f"after.{setting}"]
    chunks = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["chunks"]
    return f"{100 * chunks['new_bytes'] / chunks['bytes']:.0f}%"


def main() -> None:
    held, project = os.path.abspath(sys.argv[1]), PROJECTS[sys.argv[2]]
    os.chdir(CORPUS / sys.argv[2])
    source, new_file = Path(project.source), Path(project.new_file[0])
    original = source.read_text()
    source.touch()
    build(held, project, "before")
    print_row("edit", *SETTINGS)
    print_row(*["---"] * 3)
    print_row("MiB before", *(f"{Path(f'before.{name}').stat().st_size / 2**20:.1f}" for name in SETTINGS))
    try:
        for name, (statement, declaration) in project.edits.items():
            edited = original.replace(project.anchor, f"{project.anchor}\n{statement}", 1)
            source.write_text(edited.replace(project.top, f"{declaration}\n{project.top}", 1))
            if name == "a new source file":
                new_file.write_text(project.new_file[1])
            build(held, project, "after")
            print_row(name, *(percent_new(held, setting) for setting in SETTINGS))
    finally:
        source.write_text(original)
        new_file.unlink(missing_ok=True)
        build(held, project, "before")
        Path("args.new").replace("args")


if __name__ == "__main__":
    main()
