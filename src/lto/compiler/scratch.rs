//! The temporary folder in which an optimiser runs. Its files have fixed, relative names, since names reach the output.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::{as_path, of_path};
use crate::base::sys::{self, Answer, Bytes, Mode, ScratchFolder};
use crate::base::text::{BStr, BString};
use crate::lto::optimizer::SymbolResolution;

/// A file of intermediate code.
pub struct Module<'a> {
    pub name: String,
    /// `None` for a member of an archive.
    pub path: Option<BString>,
    pub bytes: Bytes<'a>,
    /// `None` if it is not linked.
    pub resolutions: Option<Vec<SymbolResolution>>,
}

pub struct Scratch {
    folder: ScratchFolder,
    pub compiler: BString,
}

/// Runs `program` in the working directory.
pub fn ask(program: &BStr, arguments: &[BString]) -> Result<Answer> {
    run_in(Path::new("."), absolute(program)?.as_ref(), arguments, &[])
}

pub fn absolute(path: &[u8]) -> Result<BString> {
    let absolute = std::path::absolute(as_path(path)).map_err(Error::io("find", BStr::new(path)))?;
    Ok(of_path(&absolute).into())
}

fn run_in(
    folder: &Path,
    program: &BStr,
    arguments: &[BString],
    variables: &[(&str, &OsStr)],
) -> Result<Answer> {
    let arguments = Vec::from_iter(arguments.iter().map(|argument| as_path(argument)));
    let answer = sys::run_isolated(folder, as_path(program), &arguments, variables)
        .map_err(Error::io("run", program))?;
    if !answer.succeeded {
        return Err(Error::bad_file(program, format_args!("it failed:\n{}", answer.stderr.trim_end())));
    }
    Ok(answer)
}

impl Scratch {
    pub fn new(compiler: &BStr) -> Result<Self> {
        Ok(Self { folder: ScratchFolder::new()?, compiler: absolute(compiler)? })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &[u8]) -> PathBuf {
        self.folder.path().join(as_path(name))
    }

    pub fn write(&self, name: &[u8], bytes: &[u8]) -> Result<()> {
        self.folder.write(as_path(name), bytes, Mode::Data)
    }

    /// Runs one of the compiler's programs here, and gives what it prints. Its messages call each module by the
    /// first name of a pair in `names`, and are shown with the second.
    pub fn run(
        &self,
        program: &str,
        arguments: &[BString],
        variables: &[(&str, &OsStr)],
        names: &[(&BStr, &str)],
    ) -> Result<String> {
        let found = ask(self.compiler.as_ref(), &[format!("-print-prog-name={program}").into()])?.stdout;
        if !sys::is_file(found.trim_end()) {
            return Err(Error::bad_file(
                &self.compiler,
                format_args!("LTO needs its {program}, which it cannot find"),
            ));
        }
        let variables = [variables, &[(sys::TEMPORARY_FOLDER_VARIABLE, ".".as_ref())]].concat();
        let renamed = |mut text: String| {
            for (temporary, real) in names {
                text = text.replace(&temporary.to_string(), real);
            }
            text
        };
        let answer = run_in(self.folder.path(), found.trim_end().into(), arguments, &variables)
            .map_err(|error| Error::Unlinkable(renamed(error.to_string())))?;
        sys::eprint(&renamed(answer.stderr));
        Ok(answer.stdout)
    }
}

/// A response file as GCC and LLVM read it.
pub fn response_file(arguments: &[BString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        for &byte in argument.iter() {
            if byte.is_ascii_whitespace() || b"\\'\"".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}
