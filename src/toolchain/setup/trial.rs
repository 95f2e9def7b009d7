//! The links and settings that are to be written, their copies, and the project that is built with the copies.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode, ScratchFolder, Transaction};
use crate::base::text::ByteSlice;
use crate::provenance;
use crate::toolchain::files::{peek, read};

/// held writes this text into every program, and so has it in its own file too.
const SIGNATURE: &str = "Linker: held ";

/// GCC prefers `real-ld` to whichever linker `-fuse-ld` names. Clang looks for `ld`.
const LINKER_NAMES: [&str; 2] = ["ld", "real-ld"];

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

pub struct Trial {
    /// The real folder of the links and settings.
    pub folder: String,
    /// Whether the links in `folder` lead to this held already.
    has_links: bool,
    /// The file of settings that was there, if its user has edited it.
    pub edited_settings: Option<String>,
    copies: ScratchFolder,
    pub project: ScratchFolder,
    /// This is dropped after `copies`, so that a new folder is empty again by the time that the transaction removes it.
    pub transaction: Transaction,
}

/// The paths of a tool's settings.
pub struct Settings {
    pub for_trial: String,
    pub real: String,
}

impl Trial {
    pub fn new(folder: String) -> Result<Self> {
        let held = sys::own_executable().map_err(Error::io("find", "held's own file"))?;
        let mut transaction = Transaction::default();
        transaction.create_folder(folder.as_ref())?;
        let copies = ScratchFolder::inside(folder.as_ref())?;
        let mut has_links = true;
        for name in LINKER_NAMES {
            let link = Path::new(&folder).join(name);
            check_is_helds_link(&link)?;
            has_links &= sys::is_same_file(&link, &held);
            transaction.symlink(&held, &link)?;
            copies.symlink(&held, name)?;
        }
        let project = ScratchFolder::new()?;
        for (name, text) in TRIAL_PROJECT {
            project.write(name, text.as_bytes(), Mode::Data)?;
        }
        Ok(Self { folder, has_links, edited_settings: None, copies, project, transaction })
    }

    /// Writes the real links and settings.
    pub fn commit(self) -> Result<()> {
        drop(self.copies);
        self.transaction.commit()
    }

    pub fn in_project(&self, name: &str) -> PathBuf {
        self.project.path().join(name)
    }

    pub fn real_flag(&self) -> String {
        flag_for(&self.folder)
    }

    pub fn trial_flag(&self) -> String {
        flag_for(self.copies.path().shown())
    }

    /// Writes a tool's settings, which `make_text` makes from the compiler's flag.
    ///
    /// Other projects may rely on a file that is there, and its user may have added to it. So it is used as it is if it
    /// has these settings, and otherwise they go under another name.
    pub fn write_settings(
        &mut self,
        stem: &str,
        ending: &str,
        mode: Mode,
        make_text: impl Fn(&str) -> String,
    ) -> Result<Settings> {
        let text = make_text(&self.real_flag());
        let name = format!("{stem}{ending}");
        let usual_path = format!("{}/{name}", self.folder);
        let other_path =
            format!("{}/{stem}-{}{ending}", self.folder, &provenance::sha256(text.as_bytes())[..8]);
        for real in [&usual_path, &other_path] {
            let trial_text = match peek(real.as_ref())? {
                None => {
                    self.transaction.write(real, text.as_bytes(), mode)?;
                    make_text(&self.trial_flag()).into_bytes()
                }
                Some(old) if has_all_lines(&old, &text) => {
                    if *old != *text.as_bytes() {
                        self.edited_settings = Some(real.clone());
                    }
                    if self.has_links {
                        return Ok(Settings { for_trial: real.clone(), real: real.clone() });
                    }
                    old.replace(self.real_flag(), self.trial_flag())
                }
                Some(_) => continue,
            };
            self.copies.write(&name, &trial_text, mode)?;
            let for_trial = format!("{}/{name}", self.copies.path().shown());
            return Ok(Settings { for_trial, real: real.clone() });
        }
        Err(Error::bad_file(other_path, "it holds other settings; remove it"))
    }
}

/// Whether each line of `settings` starts a line of `file`.
fn has_all_lines(file: &[u8], settings: &str) -> bool {
    settings.lines().all(|line| file.lines().any(|kept| kept.trim_ascii().starts_with(line.as_bytes())))
}

/// A link that leads nowhere is taken for one to a held that has been moved.
fn check_is_helds_link(link: &Path) -> Result<()> {
    let Some(program) = peek(link)? else { return Ok(()) };
    if link.is_symlink() && program.contains_str(SIGNATURE) {
        return Ok(());
    }
    Err(Error::bad_file(link.shown(), "it is there already, and is no link to held; pass another --folder"))
}

/// The flag by which a compiler finds its linker in `folder`.
fn flag_for(folder: impl std::fmt::Display) -> String {
    format!("-B{folder}/")
}

pub fn execute(program: &str, args: &[OsString]) -> Result<String> {
    let answer = sys::ask(program, args).map_err(Error::io("run", program))?;
    if !answer.succeeded {
        let messages = answer.stdout + &answer.stderr;
        return Err(Error::Usage(format!("the trial with {program} failed:\n{}", messages.trim_end())));
    }
    Ok(answer.stdout)
}

pub fn check_is_by_held(tool: &str, program: &Path) -> Result<()> {
    if read(program)?.contains_str(SIGNATURE) {
        return Ok(());
    }
    let cure = "look for -fuse-ld or --ld-path in its settings and in the environment";
    Err(Error::Usage(format!("in a trial, {tool} linked with another linker; {cure}")))
}
