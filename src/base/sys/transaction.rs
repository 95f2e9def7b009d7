//! The one way in which held writes files: all those of a command together, or none.
//!
//! Each file is made complete without its name. As it joins the transaction, it is checked against every file that the
//! process has read and against the other outputs, by what the paths lead to and not by their spelling. The commit then
//! holds off signals, closes the files and renames them. If a step fails, it puts the old files back.
//!
//! Nothing is synced to the disk. As with other linkers, what a power cut leaves is up to the file system.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use super::folder::NewParents;
use super::host::files::{self, close, exchange, symlink, write_at};
use super::letter_case::{folded, has_another_case};
use super::new_file::{Body, NewFile};
use super::paths::Shown;
use super::read;
use super::signals::{Cleanup, Delay, Temporary};
use super::target::{Mode, Place, Target, Way, folder_of};
use crate::base::diag::{Error, Result};

/// Further files are closed at once, under temporary names, so that the descriptors do not run out.
const MOST_OPEN_FILES: usize = 32;

/// Dropping one leaves no trace.
#[derive(Default)]
pub struct Transaction {
    /// The first is the main one, and gets its name last.
    files: Vec<Staged>,
    taken: BTreeMap<Place, Claim>,
    /// Whether an output has been refused for being another file. The command line then
    /// cannot be trusted to name even the diagnostics.
    has_clash: bool,
    /// This field follows `files`, which have to be dropped first.
    parents: NewParents,
}

struct Staged {
    target: Target,
    body: Body,
    is_diagnostic: bool,
}

/// The output that has taken a [`Place`].
struct Claim {
    path: PathBuf,
    /// Several outputs may follow each other there.
    is_standard_stream: bool,
}

impl Transaction {
    pub fn add(&mut self, file: NewFile) -> Result<()> {
        let (target, mut body) = file.into_parts();
        self.claim(&target)?;
        if self.files.len() >= MOST_OPEN_FILES && target.way == Way::Rename {
            body.close_in(folder_of(target.path()), Cleanup::OnSignal).map_err(cannot_write(&target))?;
        }
        self.files.push(Staged { target, body, is_diagnostic: false });
        Ok(())
    }

    pub fn write(&mut self, path: impl AsRef<Path>, bytes: &[u8], mode: Mode) -> Result<()> {
        let file = NewFile::create(path, mode)?;
        file.write_at(0, bytes)?;
        self.add(file)
    }

    /// For a file that tells why a command has failed. See [`Self::commit_diagnostics`].
    pub fn write_diagnostic(&mut self, path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        self.write(path, bytes, Mode::Document)?;
        self.files.last_mut().expect("it has just been added").is_diagnostic = true;
        Ok(())
    }

    /// Makes `path` a symbolic link to `original`.
    pub fn symlink(&mut self, original: &Path, path: &Path) -> Result<()> {
        let target = Target::of_link(path);
        self.claim(&target)?;
        let ((), name) =
            Temporary::create(folder_of(path), Cleanup::OnSignal, |name| symlink(original, name))
                .map_err(cannot_write(&target))?;
        self.files.push(Staged { target, body: Body { file: None, name: Some(name) }, is_diagnostic: false });
        Ok(())
    }

    /// Makes `folder` and those above it. They stay only if the transaction is committed.
    pub fn create_folder(&mut self, folder: &Path) -> Result<()> {
        self.parents.create(folder).map_err(Error::io("create", folder.shown()))
    }

    /// Keeps other outputs off one that is there already, as it should be.
    pub fn keep(&mut self, path: &Path) -> Result<()> {
        let target = Target::find(path, Mode::Document).map_err(Error::io("find", path.shown()))?;
        let places = target.places();
        self.refuse(&target, self.other_output_in(&target, &places))?;
        self.take(&target, places);
        Ok(())
    }

    /// Keeps later files off an output that will not be written after all.
    pub fn reserve(&mut self, path: &Path, mode: Mode) {
        let Ok(target) = Target::find(path, mode) else { return };
        for place in target.places() {
            self.taken.entry(place).or_insert_with(|| Claim::of(&target));
        }
    }

    fn claim(&mut self, target: &Target) -> Result<()> {
        let places = target.places();
        self.refuse(target, input_lost_to(target).map(|input| format!("the input {}", input.shown())))?;
        self.refuse(target, self.other_output_in(target, &places))?;
        self.take(target, places);
        Ok(())
    }

    fn other_output_in(&self, target: &Target, places: &[Place]) -> Option<String> {
        let mut others = places.iter().filter_map(|place| self.taken.get(place));
        let other = others.find(|other| !(other.is_standard_stream && target.is_standard_stream()))?;
        Some(format!("also the output {}", other.path.shown()))
    }

    /// Fails if there is an `other` file that `target` would write over.
    fn refuse(&mut self, target: &Target, other: Option<String>) -> Result<()> {
        let Some(other) = other else { return Ok(()) };
        self.has_clash = true;
        Err(Error::Usage(format!("cannot write {}: it is {other}", target.as_given().shown())))
    }

    fn take(&mut self, target: &Target, places: Vec<Place>) {
        for place in places {
            self.taken.insert(place, Claim::of(target));
        }
    }

    /// For a command that has failed: writes its diagnostics, and nothing else.
    pub fn commit_diagnostics(mut self) -> Result<()> {
        if self.has_clash {
            return Ok(());
        }
        self.files.retain(|file| file.is_diagnostic);
        self.commit()
    }

    pub fn commit(mut self) -> Result<()> {
        // What goes to a stream cannot be taken back, and may have to wait for a reader.
        for file in &mut self.files {
            if !matches!(file.target.way, Way::Rename | Way::Overwrite) {
                file.send().map_err(cannot_write(&file.target))?;
            }
        }
        self.files.retain(|file| matches!(file.target.way, Way::Rename | Way::Overwrite));

        let _delay = Delay::start();
        // It is moved so that it is dropped before the delay ends.
        let mut files = std::mem::take(&mut self.files);
        for Staged { target, body, .. } in &mut files {
            if target.way == Way::Rename {
                body.close_in(folder_of(target.path()), Cleanup::Delayed).map_err(cannot_write(target))?;
            }
        }
        for folder in BTreeSet::from_iter(files.iter().map(|file| folder_of(file.target.path()))) {
            files::remove_retired(folder);
        }
        let mut done = Vec::new();
        while let Some(Staged { target, body, .. }) = files.pop() {
            let mut old = Old::Untouched;
            let may_be_undone = !files.is_empty();
            let outcome = publish(&target, body, may_be_undone, &mut old).map_err(cannot_write(&target));
            done.push((target, old));
            if let Err(error) = outcome {
                let mut errors = vec![error];
                for (target, old) in done.into_iter().rev() {
                    if let Err(error) = old.restore(&target) {
                        errors.push(error);
                    }
                }
                return Error::any(errors);
            }
        }
        self.parents.keep();
        Ok(())
    }
}

impl Claim {
    fn of(target: &Target) -> Self {
        Self { path: target.as_given().to_owned(), is_standard_stream: target.is_standard_stream() }
    }
}

impl Staged {
    fn send(&mut self) -> io::Result<()> {
        let mut bytes = self.body.file.as_ref().expect("a stream's bytes stay in memory");
        let mut stream = self.target.open_stream()?;
        bytes.rewind()?;
        io::copy(&mut bytes, &mut stream)?;
        close(stream)
    }
}

fn cannot_write(target: &Target) -> impl FnOnce(io::Error) -> Error {
    Error::io("write", target.as_given().shown())
}

/// The input that writing `target` would destroy.
///
/// A symbolic link to an input may be replaced, unless the input was read through it.
fn input_lost_to(target: &Target) -> Option<PathBuf> {
    let mut inputs = read::inputs_that_are(target.old.as_ref()?.id).into_iter();
    inputs.find(|input| !target.replaces_link || read::leads_through(input, target.path()))
}

/// What was in a file's place, and where it is now.
enum Old {
    Untouched,
    Nothing,
    Aside(Temporary),
    Overwritten(Vec<u8>),
}

/// Puts a file in its place. Notes in `old` how to undo what it has done, even if it then fails.
fn publish(target: &Target, body: Body, may_be_undone: bool, old: &mut Old) -> io::Result<()> {
    let path = target.path();
    let Some(new) = body.name else {
        let mut source = body.file.expect("it has no name, so it is open");
        let mut bytes = Vec::new();
        source.rewind()?;
        source.read_to_end(&mut bytes)?;
        let file = File::options().write(true).open(path)?;
        *old = Old::Overwritten(fs::read(path)?);
        return overwrite(file, &bytes);
    };
    let mut is_first_of_its_name = false;
    if target.old.is_some() && has_another_case(path) {
        // A file that takes the old one's place may get its name too.
        *old = Old::Aside(move_aside(path)?);
    } else if may_be_undone {
        match exchange(new.path(), path) {
            Ok(()) => {
                *old = Old::Aside(new);
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => is_first_of_its_name = true,
            // NFS, among others, cannot exchange.
            Err(_) if path.symlink_metadata().is_err() => is_first_of_its_name = true,
            Err(_) => *old = Old::Aside(move_aside(path)?),
        }
    }
    match files::rename(new.path(), path) {
        // Windows lets no file take the place of a running program, but it lets that program be moved.
        Err(error)
            if error.kind() == ErrorKind::PermissionDenied && !may_be_undone && target.old.is_some() =>
        {
            *old = Old::Aside(move_aside(path)?);
            files::rename(new.path(), path)?;
        }
        renamed => renamed?,
    }
    new.keep();
    if is_first_of_its_name {
        *old = Old::Nothing;
    }
    Ok(())
}

fn move_aside(path: &Path) -> io::Result<Temporary> {
    let (_, aside) = Temporary::create(folder_of(path), Cleanup::Delayed, |name| File::create_new(name))?;
    if is_a_hidden_link(path) {
        fs::copy(path, aside.path())?;
    } else {
        files::rename(path, aside.path())?;
    }
    Ok(aside)
}

/// Wine shows a symbolic link of Unix as a plain file, and would move the link's target in its place.
fn is_a_hidden_link(path: &Path) -> bool {
    let (Some(real), Some(folder)) = (read::real_path(path), read::real_path(folder_of(path))) else {
        return false;
    };
    let is_itself =
        real.parent() == Some(&folder) && real.file_name().map(folded) == path.file_name().map(folded);
    !is_itself && !path.is_symlink()
}

/// The file is shortened last, so the old bytes still have their room if the disk is full.
fn overwrite(file: File, bytes: &[u8]) -> io::Result<()> {
    write_at(&file, 0, bytes)?;
    file.set_len(bytes.len() as u64)?;
    close(file)
}

impl Old {
    fn restore(self, target: &Target) -> Result<()> {
        let path = target.path();
        match self {
            Self::Untouched => Ok(()),
            Self::Nothing => match fs::remove_file(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                result => result.map_err(Error::io("remove the new", path.shown())),
            },
            Self::Aside(aside) => {
                let aside = aside.keep();
                let both = format!("{} from {}", path.shown(), aside.shown());
                files::rename(&aside, path).map_err(Error::io("restore", both))
            }
            Self::Overwritten(bytes) => {
                let file = File::options().write(true).open(path);
                file.and_then(|file| overwrite(file, &bytes)).map_err(Error::io("restore", path.shown()))
            }
        }
    }
}
