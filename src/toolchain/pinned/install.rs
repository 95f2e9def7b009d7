//! `held install`: makes a toolchain that runs, from a lock file and its downloaded archives.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::PT_INTERP;
use object::read::elf::{ElfFile64, ProgramHeader};

use super::lock_file::{Archive, LockFile};
use super::programs::{
    FOR_LTO, LAUNCHERS_FOLDER, LTO_FILE, PACKAGES_FOLDER, PROGRAMS_FILE, Program, Programs, SUBPROGRAMS,
    TOOLS,
};
use super::{clang_tools, distribution, libraries};
use crate::base::diag::{Error, Result};
use crate::base::glob::Glob;
use crate::base::sys::paths::{of_path, without_dots};
use crate::base::sys::{self, Mode, NewFolder, ScratchFolder};
use crate::toolchain::files::read;
use crate::toolchain::split_glibc;
use crate::toolchain::unpack::unpack;
use crate::{input, provenance};

/// Clang then reads no configuration file but those of the archives.
const NO_CONFIG_FOLDERS: [&str; 2] = ["--config-system-dir=", "--config-user-dir="];

/// `downloads` has each archive, with its SHA-256 for a name. `destination` must be new or empty.
pub fn install(lock_file: &Path, downloads: &Path, destination: &Path) -> Result<()> {
    let lock_path = lock_file.display().to_string();
    let lock = LockFile::parse(&lock_path, input::utf8(&lock_path, &read(lock_file)?)?)?;
    let folder = NewFolder::create(destination)?;
    let installation = Installation {
        lock: &lock,
        lock_path: &lock_path,
        staging: &folder.staging,
        top: folder.staging.path(),
    };
    for archive in &lock.archives {
        installation.unpack(archive, downloads)?;
    }
    let mut programs = installation.find_programs()?;
    if let Some(folder) = &lock.libraries {
        installation.add_libraries(folder, &mut programs)?;
    }
    if programs.is_clang() && lock.host == lock.target {
        programs.compiler_flags.extend(libraries::expose_runtimes_to_clang(&folder.staging)?);
    }
    if let Some(clang) = programs.by_name.get("clang") {
        installation.hide_the_distribution(&programs, clang)?;
    }
    installation.write_launchers(&programs)?;
    installation.list_lto_files(&programs)?;
    folder.publish()
}

struct Installation<'a> {
    lock: &'a LockFile,
    lock_path: &'a str,
    staging: &'a ScratchFolder,
    top: &'a Path,
}

impl Installation<'_> {
    fn packages(&self) -> PathBuf {
        self.top.join(PACKAGES_FOLDER)
    }

    fn unpack(&self, archive: &Archive, downloads: &Path) -> Result<()> {
        let path = downloads.join(&archive.sha256);
        let bytes = read(&path)?;
        if !provenance::sha256(&bytes).eq_ignore_ascii_case(&archive.sha256) {
            return Err(Error::bad_file(
                path.display(),
                format!("its SHA-256 is not that of {}", archive.url),
            ));
        }
        let excluded = Vec::from_iter(self.lock.exclude.iter().map(Glob::new));
        let included = Vec::from_iter(self.lock.include.iter().map(Glob::new));
        let is_wanted = |path: &Path| {
            let matches = |pattern: &Glob| pattern.matches(of_path(path));
            !excluded.iter().any(matches) || included.iter().any(matches)
        };
        unpack(&archive.url, &bytes, &self.packages(), archive.folder.as_ref(), is_wanted)
            .map_err(Error::io("unpack", &archive.url))
    }

    fn find_programs(&self) -> Result<Programs> {
        let mut programs = Programs {
            compiler_flags: self.lock.flags.clone(),
            library_path: self.lock.library_path.clone(),
            ..Programs::default()
        };
        for path in self.lock.loader.iter().chain([&self.lock.compiler]) {
            if !sys::is_file(self.packages().join(path)) {
                return Err(Error::bad_file(self.lock_path, format!("none of its archives has {path}")));
            }
        }
        let compiler = self.program(&programs, self.lock.compiler.clone())?;
        let command = [programs.command(self.top, &compiler), programs.flags(self.top)].concat();
        let is_clang = self.ask(&command, "--version")?.contains("clang");
        programs.parts_of_glibc = split_glibc::parts(|name| {
            matches!(self.ask_for_path(&command, &format!("-print-file-name=lib{name}.so")), Ok(Some(_)))
        });
        let mut paths = Vec::from_iter(TOOLS.map(|tool| (tool, self.find_tool(tool, is_clang))));
        if is_clang {
            paths.extend(clang_tools::NAMES.map(|tool| (tool, self.find_tool(tool, is_clang))));
            programs.resource_folder =
                self.ask_for_path(&command, "-print-resource-dir")?.unwrap_or_default();
            programs.compiler_flags.splice(..0, NO_CONFIG_FOLDERS.map(String::from));
        } else {
            programs.lto_plugin = self.ask_for_path(&command, "-print-prog-name=liblto_plugin.so")?;
            for name in SUBPROGRAMS {
                paths.push((name, self.ask_for_path(&command, &format!("-print-prog-name={name}"))?));
            }
        }
        for (name, path) in paths {
            if let Some(path) = path {
                let program = self.program(&programs, path)?;
                programs.by_name.insert(name.into(), program);
            }
        }
        let compiler_name = if is_clang { "clang" } else { "gcc" };
        programs.by_name.insert(compiler_name.into(), compiler);
        Ok(programs)
    }

    fn add_libraries(&self, folder: &str, programs: &mut Programs) -> Result<()> {
        if !sys::is_folder(self.packages().join(folder)) {
            return Err(Error::bad_file(
                self.lock_path,
                format!("none of its archives has a file for {folder}"),
            ));
        }
        programs.compiler_flags.extend(libraries::flags(folder, programs.is_clang()));
        programs.libraries = libraries::names(&self.packages().join(folder));
        libraries::complete_static_libcxx(self.staging, folder)
    }

    fn hide_the_distribution(&self, programs: &Programs, clang: &Program) -> Result<()> {
        distribution::hide_from(self.staging, &Path::new(PACKAGES_FOLDER).join(&clang.path))?;
        for library in self.libraries(programs, clang)? {
            if library.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libclang")) {
                distribution::hide_from(self.staging, &without_dots(&library))?;
            }
        }
        Ok(())
    }

    /// Finds a tool beside the compiler. GCC's tools have its prefix, such as `aarch64-linux-gnu-`, and LLVM's serve any target.
    fn find_tool(&self, name: &str, is_clang: bool) -> Option<String> {
        let compiler = &self.lock.compiler;
        let folder = compiler.trim_end_matches(|letter| letter != '/');
        let llvms = format!("{folder}llvm-{}", name.replace("c++", "cxx"));
        let candidates = if is_clang {
            [llvms, format!("{folder}{name}")]
        } else {
            let prefix = match compiler.rsplit_once("gcc") {
                Some((prefix, _)) => prefix,
                None => folder,
            };
            [format!("{prefix}{name}"), llvms]
        };
        candidates.into_iter().find(|path| sys::is_file(self.packages().join(path)))
    }

    fn program(&self, programs: &Programs, path: String) -> Result<Program> {
        let is_dynamic = names_a_loader(&read(self.packages().join(&path))?);
        let loader = if is_dynamic { self.lock.loader.clone() } else { None };
        let program = Program { path, loader };
        // Listing its libraries checks that the archives have them all.
        self.libraries(programs, &program)?;
        Ok(program)
    }

    /// The shared libraries of `program`, from the top. The loader falls back on the machine's own folders, which would go
    /// unnoticed until a remote build, so that is an error.
    fn libraries(&self, programs: &Programs, program: &Program) -> Result<Vec<PathBuf>> {
        if program.loader.is_none() {
            return Ok(Vec::new());
        }
        let mut command = programs.command(self.top, program);
        command.insert(1, "--list".into());
        let mut libraries = Vec::new();
        for line in self.output_of(&command)?.lines() {
            let Some((name, found)) = parse_listed_library(line) else { continue };
            if let Ok(inside) = found.strip_prefix(self.top) {
                libraries.push(inside.into());
            } else if found.is_absolute() {
                let cause = format!("{} needs {name}, which is in no folder of `library-path`", program.path);
                return Err(Error::bad_file(self.lock_path, cause));
            }
        }
        Ok(libraries)
    }

    fn list_lto_files(&self, programs: &Programs) -> Result<()> {
        let mut files = vec![PathBuf::from(PROGRAMS_FILE)];
        for name in FOR_LTO {
            let Some(program) = programs.by_name.get(name) else { continue };
            files.push(Path::new(LAUNCHERS_FOLDER).join(name));
            files.push(Path::new(PACKAGES_FOLDER).join(&program.path));
            if let Some(loader) = &program.loader {
                files.push(Path::new(PACKAGES_FOLDER).join(loader));
            }
            files.extend(self.libraries(programs, program)?);
        }
        let lines: BTreeSet<String> =
            files.iter().map(|path| format!("{}\n", without_dots(path).display())).collect();
        self.staging.write(LTO_FILE, String::from_iter(lines).as_bytes(), Mode::Data)
    }

    fn ask(&self, compiler: &[OsString], question: &str) -> Result<String> {
        self.output_of(&[compiler, &[question.into()]].concat())
    }

    /// The path that the compiler answers with, from the packages' folder, if it lies there.
    fn ask_for_path(&self, compiler: &[OsString], question: &str) -> Result<Option<String>> {
        let answer = self.ask(compiler, question)?;
        let inside = Path::new(answer.trim()).strip_prefix(self.packages()).ok();
        Ok(inside.map(|path| without_dots(path).display().to_string()))
    }

    fn output_of(&self, command: &[OsString]) -> Result<String> {
        let words = Vec::from_iter(command.iter().map(Path::new));
        let answer = sys::run_isolated(self.top, words[0], &words[1..], &[])
            .map_err(Error::io("run", words[0].display()))?;
        if !answer.succeeded {
            let cause = format!("one of its programs does not run: {}", answer.stderr.trim());
            return Err(Error::bad_file(self.lock_path, cause));
        }
        Ok(answer.stdout)
    }

    /// A tool that no archive has gets a launcher too, which says so.
    fn write_launchers(&self, programs: &Programs) -> Result<()> {
        let list = serde_json::to_string_pretty(programs).expect("the keys are strings");
        self.staging.write(PROGRAMS_FILE, list.as_bytes(), Mode::Data)?;
        let folder = Path::new(LAUNCHERS_FOLDER);
        let subprograms = SUBPROGRAMS.into_iter().filter(|&name| programs.by_name.contains_key(name));
        let mut names = Vec::from_iter(TOOLS.into_iter().chain(subprograms));
        names.extend([programs.compiler_name(), "ld", "real-ld"]);
        if programs.is_clang() {
            names.extend(clang_tools::NAMES);
            for name in clang_tools::CONFIG_FILES {
                self.staging.write(
                    folder.join(name),
                    clang_tools::config_file(programs).as_bytes(),
                    Mode::Data,
                )?;
            }
        }
        for name in names {
            self.staging.symlink(Path::new("held"), folder.join(name))?;
        }
        let held = sys::own_executable().map_err(Error::io("find", "held's own file"))?;
        self.staging.write(folder.join("held"), &read(held)?, Mode::Executable)
    }
}

/// The name and the path in a line of the loader's `--list`, which reads `NAME => PATH (ADDRESS)`.
fn parse_listed_library(line: &str) -> Option<(&str, &Path)> {
    let (name, rest) = line.trim().split_once(" => ")?;
    let path = match rest.rsplit_once(" (") {
        Some((path, _address)) => path,
        None => rest,
    };
    Some((name, Path::new(path)))
}

fn names_a_loader(program: &[u8]) -> bool {
    ElfFile64::<Endianness>::parse(program).is_ok_and(|file| {
        file.elf_program_headers().iter().any(|segment| segment.p_type(file.endian()) == PT_INTERP)
    })
}
