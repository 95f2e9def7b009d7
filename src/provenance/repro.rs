//! `--repro`: a tar that makes the same link on another machine.
//!
//! No argument or script is rewritten. Files named by absolute paths go under `root/`, where
//! `--chroot` finds them, and the others under `work/`, where the link runs. Both sit as many folders
//! deep as the paths climb with `..`, so that every path stays inside the tar.

use std::collections::BTreeMap;

use tar::{Builder, EntryType, Header};

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::as_path;
use crate::base::text::{BString, ByteSlice, join, shell_word};
use crate::cli::argument::Argument;
use crate::cli::microsoft::FLAVOR;
use crate::input::{FileRead, Rule};

const TOP: &str = "repro";
/// Stands for a folder above the start of a path, whose real name the link never saw.
const NEST: &str = "held-nest";

/// What lies at each path of the tar: a file's bytes, or `None` for a folder.
type Tree<'a> = BTreeMap<Vec<u8>, Option<&'a [u8]>>;

/// `output_name` is the output's file name, if that reaches its bytes.
pub fn repro_tar(arguments: &[&Argument], reads: &[FileRead], output_name: Option<&[u8]>) -> Result<Vec<u8>> {
    let reads = super::distinct(reads);
    let start = |name, absolute: bool| {
        let paths = reads.iter().filter(|read| read.path.starts_with(b"/") == absolute);
        [vec![name], vec![NEST; paths.map(|read| climb(&read.path)).max().unwrap_or(0)]].concat()
    };
    let root = start("root", true);
    let work = start("work", false);
    let to_top = "../".repeat(work.len());

    let output = join!(to_top, output_name.map_or("a.out".into(), |name| join!("output/", name)));
    // These choose the syntax, so they cannot stand in the response file.
    let is_microsoft = arguments.first().is_some_and(|first| first.text == FLAVOR[0]);
    let (flavor, arguments) = if is_microsoft {
        ("-flavor link --rsp-quoting=posix ", &arguments[FLAVOR.len()..])
    } else {
        ("", arguments)
    };
    let response = response_file(arguments, &to_top, &root.join("/"), &output);
    let mut script = format!(
        "#!/bin/sh\n# Links again into a.out, beside this script. HELD is the linker's absolute path.\n\
         set -e\ncd \"$(dirname \"$0\")/{}\"\n",
        work.join("/")
    )
    .into_bytes();
    if let Some(compiler) = reads.iter().find(|read| read.asked_by == "--lto-compiler") {
        script.extend_from_slice(&use_installed_compiler(
            &compiler.path,
            &format!("{to_top}{}", root.join("/")),
        ));
    }
    script.extend(format!("\"${{HELD:-held}}\" {flavor}@{to_top}response.txt \"$@\"\n").bytes());
    if output_name.is_some() {
        script.extend_from_slice(&join!("cp ", shell_word(&output), " ", to_top, "a.out\n"));
    }
    let mut tree = Tree::from([
        (work.join("/").into(), None),
        ("link.sh".into(), Some(script.as_bytes())),
        ("response.txt".into(), Some(response.as_bytes())),
        ("version.txt".into(), Some(concat!("held ", env!("CARGO_PKG_VERSION"), "\n").as_bytes())),
    ]);
    tree.extend(output_name.map(|_| ("output".into(), None)));
    for read in reads {
        place(&mut tree, if read.path.starts_with(b"/") { &root } else { &work }, read)?;
    }
    pack(&tree).map_err(Error::io("write", "the tar of --repro"))
}

/// Lines for `link.sh`. A compiler is many programs, and the tar has only the first, which cannot run alone.
fn use_installed_compiler(path: &[u8], root: &str) -> BString {
    let (default, place) =
        if path.starts_with(b"/") { (path, join!(root, path)) } else { (&b""[..], path.into()) };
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

fn steps(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split_str("/").filter(|step| !matches!(*step, b"" | b"."))
}

/// How many folders above its start `path` reaches.
fn climb(path: &[u8]) -> usize {
    let heights = steps(path).scan(0_isize, |height, step| {
        *height += if step == b".." { 1 } else { -1 };
        Some(*height)
    });
    heights.max().unwrap_or(0).max(0).unsigned_abs()
}

fn place<'a>(tree: &mut Tree<'a>, start: &[&'a str], read: &'a FileRead) -> Result<()> {
    let mut put = |at: &[&[u8]], entry| {
        if *tree.entry(bstr::join("/", at)).or_insert(entry) == entry {
            return Ok(());
        }
        let cause = "--repro cannot store it: `..` after a symbolic link gives another input the same path";
        Err(Error::bad_file(&read.path, cause))
    };
    let mut at = Vec::from_iter(start.iter().map(|step| step.as_bytes()));
    for step in steps(&read.path) {
        // A folder must exist even where the path only passes through it.
        put(&at, None)?;
        if step == b".." {
            at.pop();
        } else {
            at.push(step);
        }
    }
    put(&at, Some(read.bytes))
}

fn response_file(arguments: &[&Argument], to_top: &str, root: &str, output: &[u8]) -> Vec<u8> {
    let given = arguments.iter().rfind(|argument| argument.rule == Some(Rule::Chroot));
    let chroot = match given.and_then(|argument| Some(argument.text.split_once_str("=")?.1)) {
        Some(relative) if !relative.starts_with(b"/") => relative.into(),
        absolute => join!(to_top, root, absolute.unwrap_or_default()),
    };
    // The other rules only forbid, and they speak of the first machine's folders.
    let kept = arguments.iter().filter(|argument| matches!(argument.rule, None | Some(Rule::Sysroot)));
    let first = join!("--chroot=", chroot);
    let last = join!("--output=", output);
    let all = [&first].into_iter().chain(kept.map(|argument| &argument.text)).chain([&last]);
    bstr::concat(all.map(|argument| join!(quote(argument), "\n")))
}

fn quote(argument: &BString) -> BString {
    if argument.is_empty()
        || argument.iter().any(|byte| byte.is_ascii_whitespace() || b"\"'\\".contains(byte))
    {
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
