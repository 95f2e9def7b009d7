//! `held setup`: has a compiler or a build tool link with held, and proves it by a trial link.
//!
//! The trial uses copies of the links and settings, in a temporary folder inside the real one. The real ones are
//! written only once it has succeeded. Settings that are there already are tried with their user's edits.

mod cargo_linkers;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use toml_edit::{DocumentMut, Item, Table};

use super::{edit, peek, read};
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Mode, ScratchFolder, Transaction};
use crate::base::text::ByteSlice;
use crate::{input, provenance};
use cargo_linkers::Host;

const CARGO_CONFIG: &str = ".cargo/config.toml";
/// If this is there, cargo does not read the other.
const OLD_CARGO_CONFIG: &str = ".cargo/config";

/// held writes it into every program, and so has it in its own file too.
const SIGNATURE: &str = "Linker: held ";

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
    let mut transaction = Transaction::default();
    transaction.create_folder(folder.as_ref())?;
    let trial_folder = ScratchFolder::inside(folder.as_ref())?;
    let mut has_links = true;
    for name in LINKER_NAMES {
        let link = Path::new(&folder).join(name);
        check_is_helds_link(&link)?;
        has_links &= sys::is_same_file(&link, &held);
        transaction.symlink(&held, &link)?;
        trial_folder.symlink(&held, name)?;
    }
    let project = ScratchFolder::new()?;
    for (name, text) in TRIAL_PROJECT {
        project.write(name, text.as_bytes(), Mode::Data)?;
    }
    let mut setup = Setup { folder, has_links, kept: None, trial_folder, project, transaction };
    let compiler = |default| args.cc.as_deref().unwrap_or(default);
    let advice = match args.tool {
        Tool::Gcc => setup.compiler(compiler("gcc")),
        Tool::Clang => setup.compiler(compiler("clang")),
        Tool::Cmake => setup.cmake(),
        Tool::Meson => setup.meson(),
        Tool::Cargo => setup.cargo(compiler("cc")),
    };
    if let (Err(_), Some(kept)) = (&advice, &setup.kept) {
        sys::eprint(&format!("held: note: {kept} was there already, and is used as it is\n"));
    }
    let advice = advice?;
    drop(setup.trial_folder);
    setup.transaction.commit()?;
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

/// A link that leads nowhere is taken for one to a held that has been moved.
fn check_is_helds_link(link: &Path) -> Result<()> {
    let Some(program) = peek(link)? else { return Ok(()) };
    if link.is_symlink() && program.contains_str(SIGNATURE) {
        return Ok(());
    }
    Err(Error::bad_file(link.display(), "it is there already, and is no link to held; pass another --folder"))
}

/// The flag by which a compiler finds its linker in `folder`.
fn flag_for(folder: impl std::fmt::Display) -> String {
    format!("-B{folder}/")
}

/// Each tool's method gives what the user has left to do.
struct Setup {
    folder: String,
    /// The links in `folder` lead to this held already.
    has_links: bool,
    /// The file of settings that was there, and that its user has edited.
    kept: Option<String>,
    trial_folder: ScratchFolder,
    project: ScratchFolder,
    /// After `trial_folder`, so that a new folder is empty again by the time that this removes it.
    transaction: Transaction,
}

/// The paths of a tool's settings.
struct Settings {
    for_trial: String,
    real: String,
}

impl Setup {
    fn in_project(&self, name: &str) -> PathBuf {
        self.project.path().join(name)
    }

    fn compiler(&self, compiler: &str) -> Result<String> {
        let program = self.in_project("trial");
        let flag = flag_for(self.trial_folder.path().display());
        execute(compiler, &[flag.into(), self.in_project("main.c").into(), "-o".into(), (&program).into()])?;
        check_is_by_held(compiler, &program)?;
        let flag = flag_for(&self.folder);
        Ok(format!("Add this flag to every link, as LDFLAGS does:\n\n    {}", shell_words::quote(&flag)))
    }

    fn cmake(&mut self) -> Result<String> {
        let file =
            self.write("held", ".cmake", Mode::Data, |flag| format!("add_link_options(\"{flag}\")\n"))?;
        let option = |file: &str| format!("-DCMAKE_TOOLCHAIN_FILE={file}");
        let (project, build) = (self.project.path(), self.in_project("build"));
        execute(
            "cmake",
            &[option(&file.for_trial).into(), "-S".into(), project.into(), "-B".into(), (&build).into()],
        )?;
        execute("cmake", &["--build".into(), (&build).into()])?;
        check_is_by_held("cmake", &build.join("trial"))?;
        Ok(format!(
            "Configure a new build folder with:\n\n    cmake {}",
            shell_words::quote(&option(&file.real))
        ))
    }

    fn meson(&mut self) -> Result<String> {
        let file = self.write("held", ".ini", Mode::Data, |flag| {
            format!("[built-in options]\nc_link_args = ['{flag}']\ncpp_link_args = ['{flag}']\n")
        })?;
        let option = |file: &str| format!("--native-file={file}");
        let (project, build) = (self.project.path(), self.in_project("build"));
        execute("meson", &["setup".into(), option(&file.for_trial).into(), (&build).into(), project.into()])?;
        execute("meson", &["compile".into(), "-C".into(), (&build).into()])?;
        check_is_by_held("meson", &build.join("trial"))?;
        let option = option(&file.real);
        Ok(format!("Configure a new build folder with:\n\n    meson setup {}", shell_words::quote(&option)))
    }

    /// Sets `linker` and not `rustflags`, which a `RUSTFLAGS` in the environment would replace in silence.
    fn cargo(&mut self, compiler: &str) -> Result<String> {
        // cargo runs its linker in the folder of each package.
        let mut compiler = PathBuf::from(compiler);
        if compiler.components().count() > 1 {
            compiler = std::path::absolute(&compiler).map_err(Error::io("find", compiler.display()))?;
        }
        // From the ending `-gcc`, rustc learns that it may not ask for its own lld.
        let linker = self.write("cargo", "-gcc", Mode::Executable, |flag| {
            format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::join([&*compiler.to_string_lossy(), flag]))
        })?;
        let host = execute("rustc", &["--print".into(), "host-tuple".into()])?;
        let host = host.trim();
        let variable = format!("CARGO_TARGET_{}_LINKER", host.to_uppercase().replace(['-', '.'], "_"));
        if sys::is_set(&variable) {
            return Err(Error::Usage(format!("${variable} would choose another linker; unset it")));
        }
        let config = if sys::is_file(OLD_CARGO_CONFIG) { OLD_CARGO_CONFIG } else { CARGO_CONFIG };
        let old = peek(config.as_ref())?;
        let old = old.as_deref().unwrap_or_default();
        let document: DocumentMut =
            input::utf8(config, old)?.parse().map_err(|error| Error::bad_file(config, error))?;
        let cfg = execute("rustc", &["--print".into(), "cfg".into()])?;
        let warnings =
            self.replaced_linkers(&Host { tuple: host, cfg: &cfg }, config, &document, &compiler)?;
        let new =
            self.with_linker(document, host, &linker.real).map_err(|cause| Error::bad_file(config, cause))?;
        let new = edit::in_manner_of(old, &new);

        self.try_cargo(host, &linker.for_trial)?;
        sys::eprint(&warnings);
        if new.as_bytes() != old {
            self.transaction.create_folder(".cargo".as_ref())?;
            self.transaction.write(config, new.as_bytes(), Mode::Settings)?;
        }
        Ok(format!("cargo now links with it under this folder, as {config} says."))
    }

    /// Refuses a linker that the project sets under a `cfg`, and gives warnings for those set outside the project.
    fn replaced_linkers(
        &self,
        host: &Host,
        config: &str,
        own: &DocumentMut,
        compiler: &Path,
    ) -> Result<String> {
        let is_lost = |linker: &str| !self.is_own_linker(linker) && compiler != Path::new(linker);
        for (key, linker) in host.linkers(own) {
            if key != host.tuple && is_lost(linker) {
                let cause = format!("it sets the linker to {linker} for {key}; name that compiler with --cc");
                return Err(Error::bad_file(config, cause));
            }
        }
        let mut warnings = String::new();
        for path in cargo_linkers::outer_configs() {
            let name = path.to_string_lossy();
            let bytes = read(&path)?;
            let outer =
                input::utf8(&*name, &bytes)?.parse().map_err(|error| Error::bad_file(&*name, error))?;
            for (_, linker) in host.linkers(&outer) {
                if is_lost(linker) {
                    warnings += &format!(
                        "held: warning: the linker {linker}, which {name} sets, no longer applies here; \
                         to link through it, name it with --cc\n"
                    );
                }
            }
        }
        Ok(warnings)
    }

    fn is_own_linker(&self, path: &str) -> bool {
        path.starts_with(&format!("{}/cargo-", self.folder))
    }

    /// cargo reads the user's settings too, so the trial is for whichever target they name.
    fn try_cargo(&self, host: &str, linker: &str) -> Result<()> {
        let config = self.with_linker(DocumentMut::new(), host, linker).expect("it was empty");
        self.project.write("config.toml", config.as_bytes(), Mode::Data)?;
        let mut args: Vec<OsString> = vec!["build".into(), "--offline".into()];
        for (flag, name) in
            [("--config", "config.toml"), ("--manifest-path", "Cargo.toml"), ("--target-dir", "build")]
        {
            args.extend([flag.into(), self.in_project(name).into()]);
        }
        execute("cargo", &args)?;
        let programs = [self.in_project("build"), self.in_project("build").join(host)]
            .map(|top| top.join("debug/trial"));
        match programs.iter().find(|program| sys::is_file(program)) {
            Some(program) => check_is_by_held("cargo", program),
            None => Err(Error::Usage(format!(
                "cargo's `build.target` is not {host}, the only target that `held setup` sets up"
            ))),
        }
    }

    fn with_linker(&self, mut config: DocumentMut, host: &str, linker: &str) -> Result<String, String> {
        let mut item = config.as_item_mut();
        for key in ["target", host] {
            let mut empty = Table::new();
            empty.set_implicit(true);
            item = item.as_table_like_mut().expect("it was checked").entry(key).or_insert(Item::Table(empty));
            if !item.is_table_like() {
                return Err(format!("`{key}` is not a table"));
            }
        }
        let mut new = toml_edit::Value::from(linker);
        if let Some(old) = item.get("linker") {
            let is_helds = |path: &str| self.is_own_linker(path);
            let Some(old) = old.as_value().filter(|old| old.as_str().is_some_and(is_helds)) else {
                return Err(format!(
                    "it sets the linker to{old}; remove that line, and name the compiler with --cc"
                ));
            };
            // That holds the comment after it.
            *new.decor_mut() = old.decor().clone();
        }
        item["linker"] = Item::Value(new);
        Ok(config.to_string())
    }

    /// Writes a tool's settings, which `text` makes from the compiler's flag.
    ///
    /// Other projects may rely on a file that is there, and its user may have added to it. So it is used as it is if it
    /// has these settings, and otherwise they go under another name.
    fn write(
        &mut self,
        stem: &str,
        ending: &str,
        mode: Mode,
        text: impl Fn(&str) -> String,
    ) -> Result<Settings> {
        let name = format!("{stem}{ending}");
        let flag = flag_for(&self.folder);
        let trial_flag = flag_for(self.trial_folder.path().display());
        let for_trial = format!("{}/{name}", self.trial_folder.path().display());
        let mut trial_text = text(&trial_flag).into_bytes();
        let text = text(&flag);
        let has_settings = |old: &[u8]| {
            text.lines().all(|line| old.lines().any(|kept| kept.trim_ascii().starts_with(line.as_bytes())))
        };
        let other_name = format!("{stem}-{}{ending}", &provenance::sha256(text.as_bytes())[..8]);
        for real_name in [&name, &other_name] {
            let real = format!("{}/{real_name}", self.folder);
            match peek(real.as_ref())? {
                None => self.transaction.write(&real, text.as_bytes(), mode)?,
                Some(old) if has_settings(&old) => {
                    if *old != *text.as_bytes() {
                        self.kept = Some(real.clone());
                    }
                    if self.has_links {
                        return Ok(Settings { for_trial: real.clone(), real });
                    }
                    trial_text = old.replace(&flag, &trial_flag);
                }
                Some(_) => continue,
            }
            self.trial_folder.write(&name, &trial_text, mode)?;
            return Ok(Settings { for_trial, real });
        }
        Err(Error::bad_file(
            format_args!("{}/{other_name}", self.folder),
            "it holds other settings; remove it",
        ))
    }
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
    if read(program)?.contains_str(SIGNATURE) {
        return Ok(());
    }
    let cure = "look for -fuse-ld or --ld-path in its settings and in the environment";
    Err(Error::Usage(format!("in a trial, {tool} linked with another linker; {cure}")))
}
