//! `held install`: makes a toolchain that runs, from a lock file and its downloaded archives.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::PT_INTERP;
use object::read::elf::{ElfFile64, ProgramHeader};

use super::answers::Answers;
use super::host::Host;
use super::lock_file::{Archive, LockFile, PACKAGES, Pin};
use super::programs::{
    FOR_LTO, LAUNCHERS_FOLDER, LTO_FILE, PACKAGES_FOLDER, PROGRAMS_FILE, Program, Programs, SUBPROGRAMS,
    TOOLS,
};
use super::{clang_tools, distribution, libraries};
use crate::base::diag::{Error, Result};
use crate::base::glob::Glob;
use crate::base::sys::paths::{Shown, file_name, of_path, without_dots};
use crate::base::sys::{self, Mode, NewFolder, ScratchFolder};
use crate::toolchain::files::read;
use crate::toolchain::split_glibc;
use crate::toolchain::unpack::{Tree, Twins, unpack};
use crate::{input, provenance};

/// Clang then reads no configuration file but those of the archives.
const NO_CONFIG_FOLDERS: [&str; 2] = ["--config-system-dir=", "--config-user-dir="];

/// A compiler on a file system that ignores letter case would open either header of a pair under both names.
const REFUSAL_OF_A_TWIN: &str = "#error \"Linux has another header whose name differs from this one's only in letter case; compile on Linux\"\n";

pub struct Request<'a> {
    pub lock_file: &'a Path,
    /// It has each archive, with its SHA-256 for a name.
    pub downloads: &'a Path,
    pub host: Option<Host>,
    /// The held for `host`, if that is not this one.
    pub launcher: Option<&'a Path>,
    /// A recording, which stands in for the lock's programs.
    pub answers: Option<&'a Path>,
    /// It must be new or empty.
    pub destination: &'a Path,
}

/// An installation that works, but has its name only after [`Self::publish`].
pub struct Installed {
    folder: NewFolder,
    /// The real path that it has until then.
    pub(super) top: String,
    pub(super) programs: Programs,
    /// Further questions to the compiler go through these too.
    pub answers: Answers,
}

impl Installed {
    /// The path of its launcher.
    pub fn compiler(&self) -> String {
        format!("{}/{LAUNCHERS_FOLDER}/{}", self.top, self.programs.compiler_name())
    }

    pub fn publish(self) -> Result<()> {
        self.folder.publish()
    }
}

pub fn install(request: &Request) -> Result<Installed> {
    let lock_path = request.lock_file.shown().into_owned();
    let lock = LockFile::parse(&lock_path, input::utf8(&lock_path, &read(request.lock_file)?)?)?;
    let pin = lock.pin(request.host).map_err(|cause| Error::bad_file(&lock_path, cause))?;
    if Some(pin.host) != Host::own() && (request.launcher.is_none() || request.answers.is_none()) {
        let cure = "give --launcher a held for that host, and --answers what --record wrote there";
        let cause = format!("its compiler runs on {}, and this is {}; {cure}", pin.host, sys::host_name());
        return Err(Error::bad_file(lock_path, cause));
    }
    let launcher = match request.launcher {
        Some(launcher) => read(launcher)?,
        None => read(sys::own_executable().map_err(Error::io("find", "held's own file"))?)?,
    };
    let mut answers = Answers::new(pin.digest(), request.answers)?;
    let folder = NewFolder::create(request.destination)?;
    let top = answers.set_top(folder.staging.path());
    let installation = Installation {
        lock: pin,
        lock_path: &lock_path,
        staging: &folder.staging,
        top: top.as_ref(),
        answers: &answers,
    };
    let is_native = pin.host.is_linux() && pin.host.cpu() == lock.target;
    let programs = installation.fill_packages(request.downloads, is_native)?;
    installation.write_launchers(&programs, &launcher)?;
    installation.list_lto_files(&programs)?;
    Ok(Installed { folder, top, programs, answers })
}

struct Installation<'a> {
    lock: &'a Pin,
    lock_path: &'a str,
    staging: &'a ScratchFolder,
    top: &'a Path,
    answers: &'a Answers,
}

impl Installation<'_> {
    fn packages(&self) -> PathBuf {
        self.top.join(PACKAGES_FOLDER)
    }

    /// `is_native` says that the compiler's own libraries can serve the target too.
    fn fill_packages(&self, downloads: &Path, is_native: bool) -> Result<Programs> {
        let folder = self.packages();
        let mut packages = Tree::create(&folder)?;
        let mut twins = Twins::default();
        for archive in &self.lock.archives {
            self.unpack(archive, downloads, &mut packages, &mut twins)?;
        }
        packages.complete_links()?;
        let mut programs = self.find_programs()?;
        self.add_twins(&twins, &mut packages, &mut programs)?;
        if let Some(folder) = &self.lock.libraries {
            self.add_libraries(folder, &mut packages, &mut programs)?;
        }
        if programs.is_clang() && is_native {
            programs.compiler_flags.extend(libraries::expose_runtimes_to_clang(&mut packages)?);
        }
        // On another system, Clang looks for no distribution.
        if let Some(clang) = programs.by_name.get("clang")
            && self.lock.host.is_linux()
        {
            self.hide_the_distribution(&mut packages, &programs, clang)?;
        }
        packages.complete_links()?;
        Ok(programs)
    }

    fn unpack(
        &self,
        archive: &Archive,
        downloads: &Path,
        packages: &mut Tree,
        twins: &mut Twins,
    ) -> Result<()> {
        let path = downloads.join(&archive.sha256);
        let bytes = read(&path)?;
        if !provenance::sha256(&bytes).eq_ignore_ascii_case(&archive.sha256) {
            return Err(Error::bad_file(path.shown(), format!("its SHA-256 is not that of {}", archive.url)));
        }
        let excluded = Vec::from_iter(self.lock.exclude.iter().map(Glob::new));
        let included = Vec::from_iter(self.lock.include.iter().map(Glob::new));
        let is_wanted = |path: &Path| {
            let matches = |pattern: &Glob| pattern.matches(of_path(path));
            !excluded.iter().any(matches) || included.iter().any(matches)
        };
        unpack(&archive.url, &bytes, packages, twins, archive.folder.as_ref(), is_wanted)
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
        let is_clang =
            self.answers.get("is Clang", || Ok(self.ask(&command, "--version")?.contains("clang")))?;
        programs.parts_of_glibc = self.answers.get("parts of glibc", || {
            let question = |name: &str| format!("-print-file-name=lib{name}.so");
            Ok(split_glibc::parts(|name| matches!(self.ask_for_path(&command, &question(name)), Ok(Some(_)))))
        })?;
        let path_of = |question: &str| {
            self.answers.get(&format!("path: {question}"), || self.ask_for_path(&command, question))
        };
        let mut paths = Vec::from_iter(TOOLS.map(|tool| (tool, self.find_tool(tool, is_clang))));
        if is_clang {
            paths.extend(clang_tools::NAMES.map(|tool| (tool, self.find_tool(tool, is_clang))));
            programs.resource_folder = path_of("-print-resource-dir")?.unwrap_or_default();
            programs.compiler_flags.splice(..0, NO_CONFIG_FOLDERS.map(String::from));
        } else {
            programs.lto_plugin = path_of("-print-prog-name=liblto_plugin.so")?;
            for name in SUBPROGRAMS {
                paths.push((name, path_of(&format!("-print-prog-name={name}"))?));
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

    fn add_twins(&self, twins: &Twins, packages: &mut Tree, programs: &mut Programs) -> Result<()> {
        if !self.lock.host.is_linux() {
            for header in &twins.headers {
                packages.write(header, REFUSAL_OF_A_TWIN.as_bytes(), Mode::Data)?;
            }
            return Ok(());
        }
        for folder in &twins.folders {
            let flags = vec![format!("-idirafter{PACKAGES}/{folder}")];
            programs.compiler_flags.extend(if programs.is_clang() {
                libraries::never_unused(flags)
            } else {
                flags
            });
        }
        Ok(())
    }

    fn add_libraries(&self, folder: &str, packages: &mut Tree, programs: &mut Programs) -> Result<()> {
        if !sys::is_folder(self.packages().join(folder)) {
            return Err(Error::bad_file(
                self.lock_path,
                format!("none of its archives has a file for {folder}"),
            ));
        }
        programs.compiler_flags.extend(libraries::flags(folder, programs.is_clang()));
        programs.libraries = libraries::names(&self.packages().join(folder));
        libraries::complete_static_libcxx(packages, folder)
    }

    fn hide_the_distribution(&self, packages: &mut Tree, programs: &Programs, clang: &Program) -> Result<()> {
        distribution::hide_from(packages, clang.path.as_ref())?;
        for library in self.libraries(programs, clang)? {
            if file_name(library.as_bytes()).starts_with(b"libclang") {
                distribution::hide_from(packages, library.as_ref())?;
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

    /// The shared libraries of `program`, from the packages' folder.
    fn libraries(&self, programs: &Programs, program: &Program) -> Result<Vec<String>> {
        if !self.lock.host.is_linux() {
            return Ok(self.all_dylibs());
        }
        if program.loader.is_none() {
            return Ok(Vec::new());
        }
        self.answers.get(&format!("libraries: {}", program.path), || self.ask_the_loader(programs, program))
    }

    /// The loader of macOS lists no libraries, so a program counts as needing all that it could find.
    fn all_dylibs(&self) -> Vec<String> {
        let mut libraries = Vec::new();
        for folder in &self.lock.library_path {
            for name in sys::list_folder(&self.packages().join(folder)) {
                let path = format!("{folder}/{}", name.shown());
                if path.ends_with(".dylib") && sys::is_file(self.packages().join(&path)) {
                    libraries.push(path);
                }
            }
        }
        libraries
    }

    /// The loader falls back on the machine's own folders, which would go unnoticed until a remote build, so that is an error.
    fn ask_the_loader(&self, programs: &Programs, program: &Program) -> Result<Vec<String>> {
        let mut command = programs.command(self.top, program);
        command.insert(1, "--list".into());
        let mut libraries = Vec::new();
        for line in self.output_of(&command)?.lines() {
            let Some((name, found)) = parse_listed_library(line) else { continue };
            if let Ok(inside) = found.strip_prefix(self.packages()) {
                libraries.push(as_text(inside));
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
            for library in self.libraries(programs, program)? {
                files.push(Path::new(PACKAGES_FOLDER).join(library));
            }
        }
        let lines: BTreeSet<String> = files.iter().map(|path| format!("{}\n", as_text(path))).collect();
        self.staging.write(LTO_FILE, String::from_iter(lines).as_bytes(), Mode::Data)
    }

    fn ask(&self, compiler: &[OsString], question: &str) -> Result<String> {
        self.output_of(&[compiler, &[question.into()]].concat())
    }

    /// The path that the compiler answers with, from the packages' folder, if it lies there.
    fn ask_for_path(&self, compiler: &[OsString], question: &str) -> Result<Option<String>> {
        let answer = self.ask(compiler, question)?;
        let inside = Path::new(answer.trim()).strip_prefix(self.packages()).ok();
        Ok(inside.map(as_text))
    }

    fn output_of(&self, command: &[OsString]) -> Result<String> {
        let words = Vec::from_iter(command.iter().map(Path::new));
        let answer = sys::run_isolated(self.top, words[0], &words[1..], &[])
            .map_err(Error::io("run", words[0].shown()))?;
        if !answer.succeeded {
            let cause = format!("one of its programs does not run: {}", answer.stderr.trim());
            return Err(Error::bad_file(self.lock_path, cause));
        }
        Ok(answer.stdout)
    }

    /// A tool that no archive has gets a launcher too, which says so.
    fn write_launchers(&self, programs: &Programs, held: &[u8]) -> Result<()> {
        let list = serde_json::to_string_pretty(programs).expect("the keys are strings");
        self.staging.write(PROGRAMS_FILE, list.as_bytes(), Mode::Data)?;
        let folder = self.top.join(LAUNCHERS_FOLDER);
        let mut launchers = Tree::create(&folder)?;
        let subprograms = SUBPROGRAMS.into_iter().filter(|&name| programs.by_name.contains_key(name));
        let mut names = Vec::from_iter(TOOLS.into_iter().chain(subprograms));
        names.extend([programs.compiler_name(), "ld", "real-ld"]);
        if programs.is_clang() {
            names.extend(clang_tools::NAMES);
            for name in clang_tools::CONFIG_FILES {
                launchers.write(name.as_ref(), clang_tools::config_file(programs).as_bytes(), Mode::Data)?;
            }
        }
        launchers.write("held".as_ref(), held, Mode::Executable)?;
        for name in names {
            launchers.symlink("held".as_ref(), name.as_ref()).map_err(Error::io("write", name))?;
        }
        launchers.complete_links()
    }
}

/// `path` as every host writes it.
fn as_text(path: &Path) -> String {
    without_dots(path).shown().into_owned()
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
