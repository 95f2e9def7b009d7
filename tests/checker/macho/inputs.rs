//! Finds and reads the inputs of a link.

use std::path::{Path, PathBuf};

use object::macho::*;
use object::read::archive::ArchiveFile;

use super::arguments::Arguments;
use super::dylibs::{self, Description, Nature};
use super::file::{self, File, is_macho};
use crate::bytes::{Bytes, Name, read, text};
use crate::report::Limit;

pub struct Object {
    pub path: PathBuf,
    pub member: Option<Name>,
    pub file: File,
    pub is_lazy: bool,
    pub is_hidden: bool,
}

pub struct Dylib {
    pub install_name: Name,
    /// The words that have named it, such as `weak-l` or `reexport_library`. There are none if only objects have.
    pub flags: Vec<Name>,
    pub is_dead_strippable: bool,
    pub umbrella: Option<usize>,
}

pub enum Input {
    /// An index among the objects.
    Object(usize),
    /// An index among the dylibs, and names that are imported from that one.
    Exports(usize, Vec<(Name, Nature)>),
}

pub struct Inputs<'a> {
    arguments: &'a Arguments,
    is_arm: bool,
    pub objects: Vec<Object>,
    pub dylibs: Vec<Dylib>,
    pub list: Vec<Input>,
    /// What the dylibs import from any image, and what the flat ones define and so look up too.
    pub lookups: Vec<Name>,
    pub flat_exports: Vec<Name>,
    archives: Vec<PathBuf>,
    described: Vec<Name>,
}

impl<'a> Inputs<'a> {
    pub fn read(arguments: &'a Arguments) -> Result<Self, Limit> {
        let is_arm = arguments.value("arch") == Some("arm64");
        let (objects, dylibs, list, lookups, flat_exports, archives, described) = Default::default();
        let mut inputs =
            Self { arguments, is_arm, objects, dylibs, list, lookups, flat_exports, archives, described };
        let mut is_lazy = false;
        for flag in &arguments.flags {
            let paths = match flag.name {
                "-start-lib" | "-end-lib" => {
                    is_lazy = flag.is("-start-lib");
                    continue;
                }
                "filelist" => {
                    let (list, folder) = flag.values[0].split_once(',').unwrap_or((flag.values[0], ""));
                    let lines = text(read(list.as_ref()).unwrap())
                        .trim_start_matches('\u{feff}')
                        .lines()
                        .map(str::trim);
                    lines.filter(|line| !line.is_empty()).map(|line| Path::new(folder).join(line)).collect()
                }
                name if name == "l" || name.ends_with("-l") => {
                    vec![inputs.library(flag.values[0]).expect("a library is missing")]
                }
                name if name.ends_with("framework") => {
                    vec![inputs.framework(flag.values[0]).expect("a framework is missing")]
                }
                "" | "force_load" | "load_hidden" | "bundle_loader" => vec![flag.values[0].into()],
                "weak_library" | "needed_library" | "reexport_library" | "upward_library" => {
                    vec![flag.values[0].into()]
                }
                _ => continue,
            };
            for path in paths {
                inputs.add(path, Some(flag.name), is_lazy)?;
            }
        }
        Ok(inputs)
    }

    pub fn is_weak(&self, dylib: usize) -> bool {
        match &self.dylibs[dylib] {
            Dylib { flags, umbrella: Some(umbrella), .. } if flags.is_empty() => self.is_weak(*umbrella),
            Dylib { flags, .. } => flags.iter().any(|flag| flag.starts_with("weak")),
        }
    }

    fn search(&self, flag: &str, standard: &str, names: &[String]) -> Option<PathBuf> {
        let roots = self.arguments.values("syslibroot");
        let mut folders = Vec::new();
        for folder in self.arguments.values(flag).into_iter().chain([standard]) {
            folders.extend(
                roots.iter().filter(|_| folder.starts_with('/')).map(|root| format!("{root}{folder}")),
            );
            folders.extend([folder.to_owned()].into_iter().filter(|_| folder != standard));
        }
        let mut paths = Vec::from_iter(
            folders.iter().flat_map(|folder| names.iter().map(move |name| Path::new(folder).join(name))),
        );
        if self.arguments.has("search_dylibs_first") {
            paths.sort_by_key(|path| path.extension() == Some("a".as_ref()));
        }
        paths.into_iter().find(|path| path.is_file())
    }

    pub fn library(&self, name: &str) -> Option<PathBuf> {
        if name.ends_with(".o") {
            return self.search("L", "/usr/lib", &[name.into()]);
        }
        self.search("L", "/usr/lib", &["tbd", "dylib", "so", "a"].map(|suffix| format!("lib{name}.{suffix}")))
    }

    pub fn framework(&self, name: &str) -> Option<PathBuf> {
        self.search(
            "F",
            "/System/Library/Frameworks",
            &[".tbd", ""].map(|suffix| format!("{name}.framework/{name}{suffix}")),
        )
    }

    /// `flag` is `None` if an object asks for it.
    pub fn add(&mut self, path: PathBuf, flag: Option<Name>, is_lazy: bool) -> Result<(), Limit> {
        let bytes = file::slice(read(&path).ok_or(Limit::Unmodelled)?, self.is_arm);
        if bytes.starts_with(b"!<thin>") {
            return Err(Limit::Unmodelled);
        }
        if !bytes.starts_with(b"!<arch>") {
            return match self.describe(bytes) {
                Some(descriptions) => self.add_dylib(&path, &descriptions, 0, flag, None),
                None => self.add_object(path, None, bytes, is_lazy, false),
            };
        }
        let real = path.canonicalize().unwrap();
        if self.archives.contains(&real) {
            return Ok(());
        }
        self.archives.push(real.clone());
        let is_this = |forced: &Name| Path::new(forced).canonicalize().is_ok_and(|forced| forced == real);
        let is_forced = self.arguments.values("force_load").iter().any(is_this)
            || (flag.is_some()
                && self.arguments.last("all_load noall_load").is_some_and(|flag| flag.is("all_load")));
        for member in ArchiveFile::parse(bytes).unwrap().members().map(Result::unwrap) {
            let is_hidden = flag.is_some_and(|flag| flag.contains("hidden"));
            self.add_object(
                path.clone(),
                Some(text(member.name())),
                member.data(bytes).unwrap(),
                !is_forced,
                is_hidden,
            )?;
        }
        Ok(())
    }

    fn add_object(
        &mut self,
        path: PathBuf,
        member: Option<Name>,
        bytes: Bytes,
        is_lazy: bool,
        is_hidden: bool,
    ) -> Result<(), Limit> {
        if bytes.starts_with(b"BC") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
            return Err(Limit::MachOLto);
        }
        if let Some(file) = if is_macho(bytes) { Some(File::read(bytes)) } else { None }
            && file.is_arm == self.is_arm
        {
            self.list.push(Input::Object(self.objects.len()));
            self.objects.push(Object { path, member, file, is_lazy, is_hidden });
        }
        Ok(())
    }

    /// Gives `None` unless it is a dylib or a stub for this processor.
    fn describe(&self, bytes: Bytes) -> Option<Vec<Description>> {
        if is_macho(bytes) {
            let file = File::read(bytes);
            return if file.file_type == MH_OBJECT || file.is_arm != self.is_arm {
                None
            } else {
                Some(vec![dylibs::of_file(&file)])
            };
        }
        let stub = str::from_utf8(bytes).ok().filter(|stub| stub.contains("tapi"))?;
        Some(dylibs::of_stub(
            stub.trim_start_matches('\u{feff}'),
            if self.is_arm { "arm64-macos" } else { "x86_64-macos" },
        ))
    }

    fn add_dylib(
        &mut self,
        path: &Path,
        all: &[Description],
        index: usize,
        flag: Option<Name>,
        umbrella: Option<usize>,
    ) -> Result<(), Limit> {
        let description = all.get(index).ok_or(Limit::Unmodelled)?;
        let name = description.install_name;
        let is_public = Path::new(name).parent() == Some("/usr/lib".as_ref())
            || name
                .strip_prefix("/System/Library/Frameworks/")
                .is_some_and(|rest| rest.split('.').next() == name.rsplit('/').next());
        let owner = match umbrella {
            Some(umbrella)
                if !is_public || description.has_clients || self.arguments.has("no_implicit_dylibs") =>
            {
                umbrella
            }
            _ => self.dylibs.iter().position(|dylib| dylib.install_name == name).unwrap_or_else(|| {
                self.dylibs.push(Dylib {
                    install_name: name,
                    flags: Vec::new(),
                    is_dead_strippable: description.is_dead_strippable,
                    umbrella,
                });
                self.dylibs.len() - 1
            }),
        };
        self.dylibs[owner].flags.extend(flag);
        let own_name = self.arguments.value("install_name dylib_install_name");
        if flag.is_some() && own_name.is_some_and(|own| own.rsplit('/').next() == description.umbrella) {
            self.dylibs[owner].flags.push("reexport_framework");
        }
        // libSystem's own directives are for systems that held's tests do not link for.
        if !name.starts_with("/usr/lib/")
            && description.exports.iter().any(|(name, _)| name.starts_with("$ld$"))
        {
            return Err(Limit::Unmodelled);
        }
        self.described.push(name);
        self.lookups.extend(&description.lookups);
        if description.is_flat {
            self.flat_exports.extend(description.exports.iter().map(|&(name, _)| name));
        }
        self.list.push(Input::Exports(owner, description.exports.clone()));
        for &child in &description.reexports {
            if self.described.contains(&child) || own_name == Some(child) {
                continue;
            }
            if let Some(index) = all.iter().position(|inlined| inlined.install_name == child) {
                self.add_dylib(path, all, index, None, Some(owner))?;
                continue;
            }
            let file_name = child.rsplit('/').next().unwrap();
            let names = [file_name.replace(".dylib", ".tbd"), file_name.into()];
            let found = self.search("L", "/usr/lib", &names).unwrap_or(path.with_file_name(file_name));
            let descriptions = read(&found)
                .and_then(|bytes| self.describe(file::slice(bytes, self.is_arm)))
                .ok_or(Limit::Unmodelled)?;
            self.add_dylib(&found, &descriptions, 0, None, Some(owner))?;
        }
        Ok(())
    }
}
