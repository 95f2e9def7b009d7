//! `held setup`: has a compiler or a build tool link with held, and proves it by a trial link.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use toml_edit::{DocumentMut, Item, Table};

use super::read;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Mode};
use crate::base::text::ByteSlice;
use crate::input;

const CARGO_CONFIG: &str = ".cargo/config.toml";

/// GCC prefers `real-ld` to whichever linker `-fuse-ld` names. Clang looks for `ld`.
const LINKER_NAMES: [&str; 2] = ["ld", "real-ld"];

/// What CMake or Meson would not take for part of a path.
const SPECIAL_CHARACTERS: &str = "\"$';\\]";

/// One project for every tool. Its program is `trial`.
const TRIAL_PROJECT: [(&str, &str); 5] = [
    ("main.c", "int main(void) { return 0; }\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(trial C)\nadd_executable(trial main.c)\n",
    ),
    ("meson.build", "project('trial', 'c')\nexecutable('trial', 'main.c')\n"),
    ("Cargo.toml", "[package]\nname = 'trial'\nedition = '2021'\n[workspace]\n"),
    ("src/main.rs", "fn main() {}\n"),
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tool {
    Gcc,
    Clang,
    Cmake,
    Meson,
    Cargo,
}

/// Have gcc, clang, CMake, Meson or cargo link with held, and prove it by a trial link
#[derive(clap::Args)]
pub struct Arguments {
    /// For cargo, run this at the top of the project: it edits .cargo/config.toml
    #[arg(value_enum)]
    tool: Tool,
    /// The compiler to try for gcc or clang, or to link through for cargo (default: gcc, clang or cc)
    #[arg(long, value_name = "COMPILER")]
    cc: Option<String>,
    /// Where the links to held and the tool's settings go (default: ~/.held)
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(args: &Arguments) -> Result<ExitCode> {
    if args.cc.is_some() && matches!(args.tool, Tool::Cmake | Tool::Meson) {
        return Err(Error::Usage("CMake and Meson take their compiler from $CC, and not from --cc".into()));
    }
    let folder = folder(args)?;
    let held = sys::own_executable().map_err(Error::io("find", "held's own file"))?;
    sys::symlink_as(&held, folder.as_ref(), LINKER_NAMES)
        .map_err(Error::io("put ld and real-ld in", &folder))?;

    let scratch = sys::scratch_folder().map_err(Error::io("create", "a temporary folder"))?;
    let project = scratch.path().join("trial");
    sys::write_folder(&project, TRIAL_PROJECT.map(|(name, text)| (name, text.as_bytes())))
        .map_err(Error::io("create", project.display()))?;
    let setup = Setup { flag: format!("-B{folder}/"), folder, project };
    let compiler = |default| args.cc.as_deref().unwrap_or(default);
    let advice = match args.tool {
        Tool::Gcc => setup.compiler(compiler("gcc")),
        Tool::Clang => setup.compiler(compiler("clang")),
        Tool::Cmake => setup.cmake(),
        Tool::Meson => setup.meson(),
        Tool::Cargo => setup.cargo(compiler("cc")),
    }?;
    sys::print(format!("A trial link used held. {advice}\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// Absolute, because no tool but a shell expands `~`, and a compiler ignores a `-B` that leads nowhere.
fn folder(args: &Arguments) -> Result<String> {
    let folder = args.folder.clone().or_else(|| Some(sys::home_folder()?.join(".held")));
    let folder = folder.ok_or_else(|| Error::Usage("there is no home folder; pass --folder".into()))?;
    let folder = std::path::absolute(&folder).map_err(Error::io("find", folder.display()))?;
    let is_special = |letter: char| letter.is_control() || SPECIAL_CHARACTERS.contains(letter);
    folder.to_str().filter(|text| !text.contains(is_special)).map(String::from).ok_or_else(|| {
        let cause =
            format!("build tools need a folder whose name is UTF-8 and has none of {SPECIAL_CHARACTERS}");
        Error::bad_file(folder.display(), cause)
    })
}

/// Each tool's method gives what the user has left to do.
struct Setup {
    folder: String,
    flag: String,
    project: PathBuf,
}

impl Setup {
    fn compiler(&self, compiler: &str) -> Result<String> {
        let program = self.project.join("trial");
        execute(
            compiler,
            &[(&self.flag).into(), self.project.join("main.c").into(), "-o".into(), (&program).into()],
        )?;
        check_is_by_held(compiler, &program)?;
        Ok(format!("Add this flag to every link, as LDFLAGS does:\n\n    {}", shell_words::quote(&self.flag)))
    }

    fn cmake(&self) -> Result<String> {
        let file = self.write("held.cmake", &format!("add_link_options(\"{}\")\n", self.flag), Mode::Data)?;
        let option = format!("-DCMAKE_TOOLCHAIN_FILE={file}");
        let build = self.project.join("build");
        execute(
            "cmake",
            &[(&option).into(), "-S".into(), (&self.project).into(), "-B".into(), (&build).into()],
        )?;
        execute("cmake", &["--build".into(), (&build).into()])?;
        check_is_by_held("cmake", &build.join("trial"))?;
        Ok(format!("Configure a new build folder with:\n\n    cmake {}", shell_words::quote(&option)))
    }

    fn meson(&self) -> Result<String> {
        let settings =
            format!("[built-in options]\nc_link_args = ['{0}']\ncpp_link_args = ['{0}']\n", self.flag);
        let option = format!("--native-file={}", self.write("held.ini", &settings, Mode::Data)?);
        let build = self.project.join("build");
        execute("meson", &["setup".into(), (&option).into(), (&build).into(), (&self.project).into()])?;
        execute("meson", &["compile".into(), "-C".into(), (&build).into()])?;
        check_is_by_held("meson", &build.join("trial"))?;
        Ok(format!("Configure a new build folder with:\n\n    meson setup {}", shell_words::quote(&option)))
    }

    /// Sets `linker` and not `rustflags`, which a `RUSTFLAGS` in the environment would replace in silence.
    fn cargo(&self, compiler: &str) -> Result<String> {
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::join([compiler, &self.flag]));
        // From the ending `-gcc`, rustc learns that it may not ask for its own lld.
        let linker = self.write("cargo-gcc", &script, Mode::Executable)?;
        let host = execute("rustc", &["--print".into(), "host-tuple".into()])?;
        let host = host.trim();
        let config = with_linker(host, &linker)?;

        let build = self.project.join("build");
        let staged = self.project.join("config.toml");
        sys::write_whole(&staged, set_linker(DocumentMut::new(), host, &linker)?.as_bytes(), Mode::Data)?;
        let manifest = self.project.join("Cargo.toml");
        let options = [("--config", &staged), ("--manifest-path", &manifest), ("--target-dir", &build)];
        let mut args: Vec<OsString> =
            vec!["build".into(), "--offline".into(), "--target".into(), host.into()];
        args.extend(options.into_iter().flat_map(|(flag, path)| [flag.into(), path.into()]));
        execute("cargo", &args)?;
        check_is_by_held("cargo", &build.join(host).join("debug/trial"))?;

        sys::create_folder(".cargo").map_err(Error::io("create", ".cargo"))?;
        sys::write_whole(CARGO_CONFIG, config.as_bytes(), Mode::Data)?;
        Ok(format!("cargo now links with it under this folder, as {CARGO_CONFIG} says."))
    }

    /// Gives the file's path.
    fn write(&self, name: &str, text: &str, mode: Mode) -> Result<String> {
        let path = format!("{}/{name}", self.folder);
        sys::write_whole(&path, text.as_bytes(), mode)?;
        Ok(path)
    }
}

/// cargo's configuration, with the user's settings and comments kept.
fn with_linker(host: &str, linker: &str) -> Result<String> {
    let mut config = DocumentMut::new();
    if sys::is_file(CARGO_CONFIG) {
        let bytes = read(CARGO_CONFIG)?;
        config = input::utf8(CARGO_CONFIG, &bytes)?
            .parse()
            .map_err(|error| Error::bad_file(CARGO_CONFIG, error))?;
    }
    set_linker(config, host, linker)
}

fn set_linker(mut config: DocumentMut, host: &str, linker: &str) -> Result<String> {
    let mut item = config.as_item_mut();
    for key in ["target", host] {
        let mut empty = Table::new();
        empty.set_implicit(true);
        item = item.as_table_like_mut().expect("it was checked").entry(key).or_insert(Item::Table(empty));
        if !item.is_table_like() {
            return Err(Error::bad_file(CARGO_CONFIG, format!("`{key}` is not a table")));
        }
    }
    if let Some(other) = item.get("linker").filter(|old| old.as_str() != Some(linker)) {
        let cause =
            format!("it sets the linker to{other}; remove that line, and name the compiler with --cc");
        return Err(Error::bad_file(CARGO_CONFIG, cause));
    }
    item["linker"] = toml_edit::value(linker);
    Ok(config.to_string())
}

fn execute(program: &str, args: &[OsString]) -> Result<String> {
    let answer = sys::ask(program, args).map_err(Error::io("run", program))?;
    if !answer.succeeded {
        let messages = answer.stdout + &answer.stderr;
        return Err(Error::Usage(format!("the trial with {program} failed:\n{}", messages.trim_end())));
    }
    Ok(answer.stdout)
}

fn check_is_by_held(tool: &str, program: &Path) -> Result<()> {
    if read(program)?.contains_str("Linker: held ") {
        return Ok(());
    }
    let cure = "look for -fuse-ld or --ld-path in its settings and in the environment";
    Err(Error::Usage(format!("in a trial, {tool} linked with another linker; {cure}")))
}
