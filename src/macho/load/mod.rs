//! Opens the inputs, and tells objects, members and dylibs apart.

mod contents;
mod directives;
mod dylib;
mod dylibs;
mod search;
mod spellings;

use super::file::{Export, FileKind, Object};
use super::model::symbol::DylibId;
use super::options::{Config, InputMode, InputName};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::reporter::Reporter;
use crate::base::sys::paths;
use crate::base::text::{self, ByteSlice, Text};
use crate::input::{COMMAND_LINE, Files};
use contents::{Contents, Parsed};
pub use dylib::Dylib;
use dylibs::Dylibs;
use search::Search;
use spellings::Spellings;

/// An input, and what names it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub name: InputName<'a>,
    pub mode: InputMode,
    pub asked_by: Text<'a>,
}

/// What takes part in resolution.
pub enum Item<'a> {
    Object(Candidate<'a>),
    Exports(DylibId, Vec<Export<'a>>),
}

#[derive(Default)]
pub struct Candidate<'a> {
    pub object: Object<'a>,
    /// It is linked only if a name that it defines is wanted.
    pub is_lazy: bool,
    /// A flag that links it all the same.
    pub forced_by: Option<&'static str>,
    pub is_hidden: bool,
    /// The file in which a debugger finds it, where that is not the one that its id names.
    pub own_path: Option<Text<'a>>,
    /// LTO has made it.
    pub is_compiled: bool,
}

pub struct Inputs<'j, 'a> {
    config: &'j Config<'a>,
    search: Search<'j, 'a>,
    pub dylibs: Dylibs<'a>,
    /// The paths that have been opened.
    known: Set<Text<'a>>,
    archives: Spellings<'a>,
    /// The libraries that objects ask for, and that are nowhere.
    pub missing: Vec<String>,
}

impl<'j, 'a> Inputs<'j, 'a> {
    pub fn new(config: &'j Config<'a>, files: &Files) -> Self {
        let search = Search::new(config, files);
        Self {
            config,
            search,
            dylibs: Dylibs::default(),
            known: Set::default(),
            archives: Spellings::default(),
            missing: Vec::new(),
        }
    }

    /// Gives what `requests` hold, in their order.
    pub fn open(
        &mut self,
        requests: &[Request<'a>],
        files: &mut Files<'a>,
        reporter: &Reporter,
    ) -> Result<Vec<Item<'a>>> {
        let found = self.find_all(requests, files, reporter)?;
        // `-force_load` holds for an archive wherever the command line names it.
        let mut forced = Spellings::default();
        let mut distinct = Map::<Text, Request>::default();
        for &(path, request) in &found {
            distinct.entry(path).or_insert(request);
            if request.mode.contains(InputMode::FORCE_LOAD) {
                forced.insert(files, path);
            }
        }
        let parsed = self.parse_all(&distinct, files)?;
        for (path, index) in distinct.keys().zip(&parsed.by_path) {
            if let Contents::Dylibs(interfaces) = &parsed.distinct[*index].contents {
                self.dylibs.offer_as_dependency(path, interfaces);
            }
        }
        let mut items = Vec::new();
        for (path, request) in found {
            let index = distinct.get_index_of(path).expect("each path is listed");
            let Parsed { contents, foreign_count } = &parsed.distinct[parsed.by_path[index]];
            let is_new = self.known.insert(path);
            if is_new && *foreign_count > 0 {
                self.pass_over(path, contents, *foreign_count, reporter)?;
            }
            match contents {
                Contents::Object(object) if is_new || matches!(request.name, InputName::Path(_)) => {
                    items.push(Item::Object(self.candidate(
                        object,
                        request.mode,
                        request.mode.contains(InputMode::LAZY),
                    )));
                }
                Contents::Archive(members) if self.archives.insert(files, path) => {
                    let mut mode = request.mode;
                    mode.set(InputMode::FORCE_LOAD, forced.contains(files, path));
                    let candidate = |(object, own_path): &(Object<'a>, _)| Candidate {
                        own_path: *own_path,
                        ..self.candidate(object, mode, true)
                    };
                    let mut candidates = par::map(members, candidate);
                    // A member that is linked anyway has its names, even if an earlier one offers them too.
                    candidates.sort_by_key(|candidate| candidate.forced_by.is_none());
                    items.extend(candidates.into_iter().map(Item::Object));
                }
                Contents::Dylibs(interfaces) => {
                    let exports = self.dylibs.add(&self.search, files, path, interfaces, request.mode)?;
                    items.extend(exports.into_iter().map(|(dylib, exports)| Item::Exports(dylib, exports)));
                }
                _ => {}
            }
        }
        Ok(items)
    }

    fn find_all(
        &mut self,
        requests: &[Request<'a>],
        files: &mut Files<'a>,
        reporter: &Reporter,
    ) -> Result<Vec<(Text<'a>, Request<'a>)>> {
        let mut found = Vec::new();
        let mut errors = Vec::new();
        for &request in requests {
            if let InputName::List(list) = request.name {
                let listed = listed_files(list, request.mode, files)?;
                found.extend(self.find_all(&listed, files, reporter)?);
            } else if let Some(path) = self.search.find(request, files, reporter) {
                found.push((path, request));
            } else if request.mode.contains(InputMode::AUTOMATIC) {
                self.missing.push(format!(
                    "{}, which {} asks for",
                    search::spell(request.name),
                    request.asked_by
                ));
            } else {
                errors.push(self.search.not_found(request.name, files));
            }
        }
        Error::any(errors)?;
        Ok(found)
    }

    fn parse_all(
        &self,
        requests: &Map<Text<'a>, Request<'a>>,
        files: &mut Files<'a>,
    ) -> Result<ParsedFiles<'a>> {
        let requests = Vec::from_iter(requests);
        let reads = par::try_map(&requests, |(path, request)| files.open(path, request.asked_by))?;
        // An SDK has the stub of libSystem under many names, and it is large.
        let mut stubs = Map::default();
        let mut jobs = Vec::new();
        let mut by_path = Vec::new();
        for (read, &(&path, request)) in reads.iter().zip(&requests) {
            let mut index = jobs.len();
            if FileKind::of(read.bytes) == FileKind::Stub {
                index = *stubs.entry(read.bytes).or_insert(index);
            }
            if index == jobs.len() {
                jobs.push((path, read.bytes, request.mode.contains(InputMode::BUNDLE_LOADER)));
            }
            by_path.push(index);
        }
        let cpu = self.config.cpu;
        let results = par::try_map(&jobs, |&(path, bytes, is_loader)| {
            let mut member_reads = Vec::new();
            let parsed = contents::parse(cpu, files, path, bytes, is_loader, &mut member_reads)?;
            Ok::<_, Error>((parsed, member_reads))
        });
        for read in reads {
            files.record(read);
        }
        let mut distinct = Vec::new();
        for (parsed, member_reads) in results? {
            distinct.push(parsed);
            for read in member_reads {
                files.record(read);
            }
        }
        Ok(ParsedFiles { distinct, by_path })
    }

    /// A build for two processors gives both links the same inputs, so ld64 and lld only warn.
    fn pass_over(&self, path: Text, contents: &Contents, count: usize, reporter: &Reporter) -> Result<()> {
        let cpu = self.config.cpu.info().name;
        let cause = match contents {
            Contents::Archive(_) => format!("{count} of its members are not Mach-O objects for {cpu}"),
            _ => format!("it has nothing for {cpu}"),
        };
        if self.config.inputs.wrong_cpu_is_fatal {
            return Err(Error::bad_file(path, cause));
        }
        reporter.warn(format_args!("{path}: {cause}; passing over that"));
        Ok(())
    }

    fn candidate(&self, object: &Object<'a>, mode: InputMode, is_lazy: bool) -> Candidate<'a> {
        let options = &self.config.inputs;
        let is_automatic = mode.contains(InputMode::AUTOMATIC);
        let forced_by = if is_lazy && options.load_objc && !is_automatic && object.has_objc() {
            Some("-ObjC")
        } else if object.id.member.is_none() {
            None
        } else if mode.contains(InputMode::FORCE_LOAD) {
            Some("-force_load")
        } else if options.all_load && !is_automatic {
            Some("-all_load")
        } else if options.load_swift && is_automatic && object.id.file_name().starts_with(b"libswift") {
            Some("-force_load_swift_libs")
        } else {
            None
        };
        Candidate {
            object: object.clone(),
            is_lazy,
            forced_by,
            is_hidden: mode.contains(InputMode::HIDDEN),
            ..Candidate::default()
        }
    }
}

struct ParsedFiles<'a> {
    distinct: Vec<Parsed<'a>>,
    /// For each path, an index into `distinct`.
    by_path: Vec<usize>,
}

pub fn command_line<'a>(config: &Config<'a>) -> Vec<Request<'a>> {
    let request = |&(name, mode)| Request { name, mode, asked_by: COMMAND_LINE.into() };
    config.inputs.list.iter().map(request).collect()
}

/// The libraries that `object` names in its `LC_LINKER_OPTION` commands.
pub fn asked_for_by<'a>(config: &Config, object: &Object<'a>) -> Result<Vec<Request<'a>>> {
    let mut requests = Vec::new();
    if config.inputs.no_auto_link {
        return Ok(requests);
    }
    for words in &object.linker_options {
        let (name, mode) = match words[..] {
            [] => continue,
            [flag, name] if flag == "-framework" => (InputName::Framework(name), InputMode::empty()),
            [flag, name] if flag == "-needed_framework" => (InputName::Framework(name), InputMode::NEEDED),
            [flag] if flag.starts_with(b"-l") => (InputName::Library(&flag[2..]), InputMode::empty()),
            [flag] if flag.starts_with(b"-needed-l") => (InputName::Library(&flag[9..]), InputMode::NEEDED),
            _ => {
                let option = bstr::join(" ", words);
                return Err(Error::bad_file(
                    object.id,
                    format_args!("an object may ask only for libraries, and not for {}", option.as_bstr()),
                ));
            }
        };
        if let InputName::Library(short) | InputName::Framework(short) = name
            && !config.inputs.ignored_auto_links.contains(short)
        {
            requests.push(Request { name, mode: mode | InputMode::AUTOMATIC, asked_by: object.id.path });
        }
    }
    Ok(requests)
}

/// `list` is a path, or a path, a comma and the folder of the files.
fn listed_files<'a>(list: Text<'a>, mode: InputMode, files: &mut Files<'a>) -> Result<Vec<Request<'a>>> {
    let (list, folder) = match list.rsplit_once_str(",") {
        Some((path, folder)) if !crate::input::is_file(files, list) => (path.as_bstr(), Some(folder)),
        _ => (list, None),
    };
    let mut found = Vec::new();
    for line in
        text::lines(files.read_text(list, "-filelist")?).map(text::trim).filter(|line| !line.is_empty())
    {
        let line = paths::from_an_input(line);
        let path = files.arena.text(match folder {
            Some(folder) => paths::in_folder(folder, line),
            None => line,
        });
        found.push(Request { name: InputName::Path(path), mode, asked_by: list });
    }
    Ok(found)
}
