//! The same link again, into a scratch folder, by held or by a peer.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use super::def_file::DefFile;
use crate::bytes::{Bytes, Name, read, text};
use crate::relink::{REPORTS, prerequisites, tool};

/// Further flags that write something beside the image, or that forbid a scratch folder.
const WINDOWS_REPORTS: &str = "o output out map lldmap mapinfo out-implib implib output-def pdb pdbstripped \
    manifestfile time threads hermetic allow-root allow-file wx fatal-warnings";

/// held's own flags, on which nothing depends that is compared with a peer.
const UNKNOWN_TO_PEERS: &str = "lto-compiler lto-compiler-flag symbol-ordering-file call-graph-ordering-file \
    call-graph-profile-sort sysroot";

pub const LLD: &str = "ld.lld";
pub const GNU_LD: &str = "x86_64-w64-mingw32-ld";

pub struct Relink {
    pub image: Bytes,
    pub map: Name,
    pub pdb: Option<Bytes>,
    pub has_import_library: bool,
    /// The objects and the members that held has linked.
    pub trace: Vec<Name>,
    /// Every file that held has read, in the order of the command line.
    pub dependencies: Vec<PathBuf>,
}

/// Where the command writes its image.
pub fn output(arguments: &Arguments) -> PathBuf {
    if let Some(path) = arguments.value("o output out") {
        return path.into();
    }
    let extension = if arguments.is_dll() { "dll" } else { "exe" };
    let def_file = arguments.value("def").and_then(|path| read(Path::new(path)));
    if let Some(name) = def_file.and_then(|contents| DefFile::parse(contents).image_name) {
        return name.into();
    }
    let mut inputs = arguments.flags.iter().filter(|flag| flag.name.is_empty() || flag.is("wholearchive"));
    let first = inputs.find(|flag| !flag.value.is_empty()).filter(|_| arguments.has_link_syntax);
    let name = first.and_then(|flag| Path::new(flag.value).file_name()).unwrap_or("a".as_ref());
    Path::new(name).with_extension(extension)
}

/// Gives the linker's messages if it fails.
pub fn relink(linker: &OsStr, arguments: &Arguments, folder: &Path) -> Result<Relink, String> {
    std::fs::create_dir(folder).expect("cannot make a scratch folder");
    // The image holds its own name and its PDB's.
    let image = folder.join(output(arguments).file_name().unwrap_or("a.exe".as_ref()));
    let pdb_name = arguments.value("pdb").and_then(|path| Path::new(path).file_name());
    let pdb = pdb_name.map_or(image.with_extension("pdb"), |name| folder.join(name));
    let [map, library, dependencies] = [".map", ".library", ".dependencies"].map(|name| folder.join(name));
    let is_peer = linker == LLD || linker == GNU_LD;

    let mut words = Vec::new();
    if arguments.has_link_syntax {
        words.extend(["-flavor", "link"].map(String::from));
    }
    for flag in &arguments.flags {
        let is_manifest = flag.is("manifest") && flag.words[0].starts_with("--");
        let is_unknown = (is_peer && flag.is(UNKNOWN_TO_PEERS)) || (linker == GNU_LD && flag.is("icf"));
        if !flag.is(REPORTS) && !flag.is(WINDOWS_REPORTS) && !is_manifest && !is_unknown {
            words.extend(flag.words.iter().map(|&word| word.to_owned()));
        }
    }
    let mut add = |link_flag: &str, gnu_flag: &str, path: &Path| {
        words.push(format!(
            "{}{}",
            if arguments.has_link_syntax { link_flag } else { gnu_flag },
            path.display()
        ));
    };
    add("/out:", "-o", &image);
    add("/lldmap:", "-Map=", &map);
    add("/demangle:no", "--no-demangle", "".as_ref());
    if arguments.has("pdb") {
        add("/pdb:", "--pdb=", &pdb);
    }
    if !is_peer {
        add("/implib:", "--out-implib=", &library);
        add("--dependency-file=", "--dependency-file=", &dependencies);
        add("/verbose", "--trace", "".as_ref());
    }

    let ended = tool(linker).args(words).output();
    let ended = ended.unwrap_or_else(|error| panic!("cannot run {}: {error}", linker.display()));
    let (true, Some(image), Some(map)) = (ended.status.success(), read(&image), read(&map)) else {
        return Err(String::from_utf8_lossy(&ended.stderr).into_owned());
    };
    let is_about_section =
        |line: &str| line.starts_with("selected section ") || line.trim().starts_with("removing ");
    Ok(Relink {
        image,
        map: text(map),
        pdb: read(&pdb),
        has_import_library: library.exists(),
        trace: text(ended.stdout.leak()).lines().filter(|line| !is_about_section(line)).collect(),
        dependencies: read(&dependencies).map(prerequisites).unwrap_or_default(),
    })
}
