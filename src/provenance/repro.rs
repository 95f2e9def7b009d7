//! `--repro`: a tar that makes the same link on another machine.
//!
//! No input's path and no script is rewritten. Files named by absolute paths go under `root/`, where
//! `--chroot` finds them, and the others under `work/`, where the link runs. Both sit as many folders
//! deep as the paths climb with `..`, so that every path stays inside the tar.

use std::collections::BTreeMap;

use tar::{Builder, EntryType, Header};

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::{self, as_path};
use crate::base::text::{BString, ByteSlice, join, shell_word};
use crate::cli::argument::Argument;
use crate::cli::microsoft::FLAVOR;
use crate::input::{FileRead, Rule};

const TOP: &str = "repro";
/// Stands for a folder above the start of a path, whose real name the link never saw.
const NEST: &str = "held-nest";

/// What lies at each path of the tar: a file's bytes, or `None` for a folder.
type Tree<'a> = BTreeMap<Vec<u8>, Option<&'a [u8]>>;

/// The folder of the tar from which one kind of path starts, as the names that lead to it.
struct Start(Vec<&'static str>);

impl Start {
    /// Lies deep enough under `name` that none of `reads` climbs out of that.
    fn new(name: &'static str, reads: &[&FileRead]) -> Self {
        let depth = reads.iter().map(|read| climb(&read.path)).max().unwrap_or(0);
        let mut steps = vec![name];
        steps.resize(1 + depth, NEST);
        Self(steps)
    }

    fn path(&self) -> String {
        self.0.join("/")
    }
}

/// The paths that the script and the response file use. All but `work` start from `work`.
struct Layout {
    work: String,
    /// It ends in a slash.
    top: String,
    root: String,
    output: BString,
}

impl Layout {
    fn new(root: &Start, work: &Start, output_name: Option<&[u8]>) -> Self {
        let top = "../".repeat(work.0.len());
        let output = match output_name {
            Some(name) => join!(top, "output/", name),
            None => join!(top, "a.out"),
        };
        Self { work: work.path(), root: format!("{top}{}", root.path()), output, top }
    }
}

/// `output_name` is the output's file name, if that reaches its bytes.
pub fn repro_tar(arguments: &[&Argument], reads: &[FileRead], output_name: Option<&[u8]>) -> Result<Vec<u8>> {
    let reads = super::distinct(reads);
    let (absolute, relative): (Vec<_>, Vec<_>) =
        reads.iter().partition(|read| paths::under_root(&read.path).is_some());
    let root = Start::new("root", &absolute);
    let work = Start::new("work", &relative);
    let layout = Layout::new(&root, &work, output_name);

    // These choose the syntax, so they cannot stand in the response file.
    let (flavor, arguments) = match arguments {
        [flag, name, rest @ ..] if flag.text == FLAVOR[0] => {
            (format!("-flavor {} --rsp-quoting=posix ", name.text), rest)
        }
        _ => (String::new(), arguments),
    };
    let response = response_file(arguments, &layout);
    let mut script = link_script(&reads, &flavor, &layout);
    if output_name.is_some() {
        script.extend_from_slice(&join!("cp ", shell_word(&layout.output), " ", layout.top, "a.out\n"));
    }

    let mut tree = Tree::from([
        (work.path().into(), None),
        ("link.sh".into(), Some(script.as_bytes())),
        ("response.txt".into(), Some(response.as_bytes())),
        ("version.txt".into(), Some(concat!("held ", env!("CARGO_PKG_VERSION"), "\n").as_bytes())),
    ]);
    if output_name.is_some() || arguments.iter().any(|argument| argument.start_of_output.is_some()) {
        tree.insert("output".into(), None);
    }
    for read in reads {
        // A library's stored name may have gone into the output.
        let stored = sys::spelling_for_linux(&read.path).unwrap_or_else(|| read.path.clone());
        match paths::under_root(&stored) {
            Some(path) => place(&mut tree, &root, &path, read)?,
            None => place(&mut tree, &work, &stored, read)?,
        }
    }
    pack(&tree).map_err(Error::io("write", "the tar of --repro"))
}

/// `link.sh`, as far as the line that links. `flavor` goes before the response file.
fn link_script(reads: &[&FileRead], flavor: &str, Layout { work, top, root, .. }: &Layout) -> Vec<u8> {
    let mut script = format!(
        "#!/bin/sh\n# Links again into a.out, beside this script. HELD is the linker's absolute path.\n\
         set -e\ncd \"$(dirname \"$0\")/{work}\"\n"
    )
    .into_bytes();
    if let Some(compiler) = reads.iter().find(|read| read.asked_by == "--lto-compiler") {
        script.extend_from_slice(&use_installed_compiler(&compiler.path, root));
    }
    script.extend(format!("\"${{HELD:-held}}\" {flavor}@{top}response.txt \"$@\"\n").bytes());
    script
}

/// Lines for `link.sh`. A compiler is many programs, and the tar has only the first, which cannot run alone.
fn use_installed_compiler(path: &[u8], root: &str) -> BString {
    let (default, place) =
        if paths::is_absolute(path) { (path, join!(root, path)) } else { (&b""[..], path.into()) };
    join!(
        "# LTO_COMPILER is the absolute path of an installed compiler, of the same version.\n",
        "compiler=${LTO_COMPILER:-",
        shell_word(default),
        "}\n[ -x \"$compiler\" ] || { echo 'set LTO_COMPILER to the compiler that does the LTO' >&2; exit 1; }\n",
        "ln -sf -- \"$compiler\" ",
        shell_word(&place),
        "\n"
    )
}

/// How many folders above its start `path` reaches.
fn climb(path: &[u8]) -> usize {
    let mut height = 0_isize;
    let mut highest = 0;
    for step in paths::steps(path) {
        if step == b".." {
            height += 1;
        } else {
            height -= 1;
        }
        highest = highest.max(height);
    }
    highest.unsigned_abs()
}

/// Adds a file to `tree` at `path`, with the folders that this passes through.
fn place<'a>(tree: &mut Tree<'a>, start: &Start, path: &[u8], read: &'a FileRead) -> Result<()> {
    let mut put = |steps: &[&[u8]], entry| {
        if *tree.entry(bstr::join("/", steps)).or_insert(entry) == entry {
            return Ok(());
        }
        let cause = "--repro cannot store it: `..` after a symbolic link gives another input the same path";
        Err(Error::bad_file(&read.path, cause))
    };
    let mut steps = Vec::from_iter(start.0.iter().map(|step| step.as_bytes()));
    for step in paths::steps(path) {
        // A folder must exist even where the path only passes through it.
        put(&steps, None)?;
        if step == b".." {
            steps.pop();
        } else {
            steps.push(step);
        }
    }
    put(&steps, Some(read.bytes))
}

fn response_file(arguments: &[&Argument], layout: &Layout) -> Vec<u8> {
    let mut lines = vec![join!("--chroot=", chroot(arguments, layout))];
    for argument in arguments {
        if let Some(start) = argument.start_of_output {
            // Its folder may be absent, or be that of a newer build.
            let (flag, path) = argument.text.split_at(start);
            lines.push(join!(flag, layout.top, "output/", paths::file_name(path)));
        } else if matches!(argument.rule, None | Some(Rule::Sysroot)) {
            // The other rules only forbid, and they speak of the first machine's folders.
            lines.push(argument.text.clone());
        }
    }
    lines.push(join!("--output=", layout.output));
    bstr::concat(lines.iter().map(|line| join!(quote(line), "\n")))
}

/// The folder of the tar that stands for the first link's root, or for its own `--chroot`.
fn chroot(arguments: &[&Argument], layout: &Layout) -> BString {
    if let Some(given) = arguments.iter().rfind(|argument| argument.rule == Some(Rule::Chroot))
        && let Some((_, folder)) = given.text.split_once_str("=")
    {
        return match paths::under_root(folder) {
            Some(path) => join!(layout.root, path),
            None => folder.into(),
        };
    }
    layout.root.as_str().into()
}

fn quote(argument: &BString) -> BString {
    let is_special = |byte: &u8| byte.is_ascii_whitespace() || b"\"'\\".contains(byte);
    if argument.is_empty() || argument.iter().any(is_special) {
        join!("\"", argument.replace("\\", "\\\\").replace("\"", "\\\""), "\"")
    } else {
        argument.clone()
    }
}

fn pack(tree: &Tree) -> std::io::Result<Vec<u8>> {
    let mut tar = Builder::new(Vec::new());
    for (path, entry) in tree {
        let bytes = entry.unwrap_or_default();
        let mut header = Header::new_gnu();
        header.set_entry_type(if entry.is_some() { EntryType::Regular } else { EntryType::Directory });
        header.set_mode(if entry.is_none() || path == b"link.sh" { 0o755 } else { 0o644 });
        header.set_size(bytes.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        tar.append_data(&mut header, as_path(&join!(TOP, "/", path)), bytes)?;
    }
    tar.into_inner()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provenance::read_of;

    #[test]
    #[expect(clippy::disallowed_methods)]
    fn every_path_finds_its_file_after_unpacking() {
        let paths = ["a.o", "../../b.o", "./x/y/../c.o", "/usr/lib/gcc/../d.o", "/lib/../../e.o"];
        let reads = paths.map(|path| read_of(path, path.as_bytes()));
        let folder = tempfile::tempdir().unwrap();
        tar::Archive::new(&repro_tar(&[], &reads, None).unwrap()[..]).unpack(&folder).unwrap();
        let work = folder.path().join("repro/work/held-nest/held-nest");
        let response = crate::base::sys::read(folder.path().join("repro/response.txt")).unwrap();
        assert!(response.starts_with(b"--chroot=../../../root/held-nest\n"));
        for path in paths {
            let prefix = if path.starts_with('/') { "../../../root/held-nest" } else { "" };
            assert_eq!(
                &*crate::base::sys::read(work.join(format!("{prefix}{path}"))).unwrap(),
                path.as_bytes()
            );
        }
    }

    #[test]
    fn two_files_at_one_place_are_refused() {
        assert!(repro_tar(&[], &[read_of("a.o", b"1"), read_of("link/../a.o", b"2")], None).is_err());
        assert!(repro_tar(&[], &[read_of("a.o", b"1"), read_of("folder/../a.o", b"1")], None).is_ok());
    }
}
