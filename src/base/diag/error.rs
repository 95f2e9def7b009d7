//! Everything that can go wrong, and how it reads.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command line asks for something unknown or impossible.
    #[error("{0}")]
    Usage(String),
    #[error("cannot {action} {path}: {}", Cause(source))]
    Io { action: &'static str, path: String, source: io::Error },
    /// A file that is damaged, or holds something that held cannot use.
    #[error("{file}: {cause}")]
    BadFile { file: String, cause: String },
    #[error(
        "{file}: {compiler}'s LTO code needs its plugin: link through {driver} -flto, which passes -plugin, \
         or pass --lto-compiler with the path of {driver}"
    )]
    NeedsPlugin { file: String, compiler: &'static str, driver: &'static str },
    /// A mistake on one line of a text file.
    #[error("{file}:{line}: {cause}")]
    BadLine { file: String, line: usize, cause: String },
    #[error("--hermetic forbids reading {path}, asked for by {asked_by}{}", Hint(cure))]
    Forbidden { path: String, asked_by: String, cure: String },
    #[error("undefined symbol: {symbol}{}{}{}", Places("referenced by", references), More(*more), Hint(hint))]
    Undefined { symbol: String, references: Vec<Place>, more: usize, hint: String },
    #[error("duplicate symbol: {symbol}{}", Places("defined in", definitions))]
    Duplicate { symbol: String, definitions: Vec<Place> },
    #[error("{cause}\n>>> referenced by {place}{}", Hint(hint))]
    Relocation { cause: String, place: Box<Place>, hint: String },
    /// The inputs are sound, but no output can be made of them.
    #[error("{0}")]
    Unlinkable(String),
    /// With the number of further errors, which were not worth describing.
    #[error("{}", .0.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))]
    Several(Vec<Error>, usize),
}

impl Error {
    pub fn bad_file(file: impl Display, cause: impl Display) -> Self {
        Self::BadFile { file: file.to_string(), cause: cause.to_string() }
    }

    pub fn bad_line(file: impl Display, line: usize, cause: impl Display) -> Self {
        Self::BadLine { file: file.to_string(), line, cause: cause.to_string() }
    }

    /// For a symbol that these files define.
    pub fn duplicate(symbol: String, files: impl IntoIterator<Item = impl Display>) -> Self {
        let place = |file: &dyn Display| Place { file: file.to_string(), ..Place::default() };
        Self::Duplicate { symbol, definitions: files.into_iter().map(|file| place(&file)).collect() }
    }

    /// For `map_err`: "cannot `action` `path`: ...".
    pub fn io<E: Into<io::Error>>(action: &'static str, path: impl Display) -> impl FnOnce(E) -> Self {
        move |source| Self::Io { action, path: path.to_string(), source: source.into() }
    }

    /// Fails with all of `errors`, if there are any.
    pub fn any(errors: Vec<Error>) -> Result<()> {
        if errors.is_empty() { Ok(()) } else { Err(Self::Several(errors, 0)) }
    }
}

/// A spot in an input, as exactly as the input allows.
#[derive(Debug, Default)]
pub struct Place {
    /// A path, or `archive(member)`.
    pub file: String,
    /// The enclosing function or variable, or else a section and an offset.
    pub within: Option<String>,
    /// `file:line`, from debug info.
    pub source: Option<String>,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(within) = &self.within {
            write!(f, ":({within})")?;
        }
        if let Some(source) = &self.source {
            write!(f, " at {source}")?;
        }
        Ok(())
    }
}

/// Shows an error of the system in the same words on every host. Only a rare one has the host's own.
struct Cause<'a>(&'a io::Error);

impl Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let has_own_message = self.0.get_ref().is_some();
        if has_own_message {
            return self.0.fmt(f);
        }
        f.write_str(match self.0.kind() {
            ErrorKind::AlreadyExists => "File exists",
            ErrorKind::BrokenPipe => "Broken pipe",
            ErrorKind::DirectoryNotEmpty => "Directory not empty",
            ErrorKind::FileTooLarge => "File too large",
            ErrorKind::InvalidFilename => "File name too long, or not valid on this system",
            ErrorKind::IsADirectory => "Is a directory",
            ErrorKind::NotADirectory => "Not a directory",
            ErrorKind::NotFound => "No such file or directory",
            ErrorKind::PermissionDenied => "Permission denied",
            ErrorKind::QuotaExceeded => "Disk quota exceeded",
            ErrorKind::ReadOnlyFilesystem => "Read-only file system",
            ErrorKind::StorageFull => "No space left on device",
            _ => return self.0.fmt(f),
        })
    }
}

/// Shows a line for each place, after words such as "defined in".
struct Places<'a>(&'a str, &'a [Place]);

impl Display for Places<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(relation, places) = *self;
        for place in places {
            write!(f, "\n>>> {relation} {place}")?;
        }
        Ok(())
    }
}

/// Shows how many references are left out.
struct More(usize);

impl Display for More {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "\n>>> referenced {} more times", self.0) }
    }
}

/// Shows each line of some advice under its error.
struct Hint<'a>(&'a str);

impl Display for Hint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for line in self.0.lines() {
            write!(f, "\n>>> {line}")?;
        }
        Ok(())
    }
}
