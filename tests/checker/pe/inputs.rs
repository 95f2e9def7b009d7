//! The files of a link, read again.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::arguments::{Arguments, Flag, link_flag, split_as_windows};
use super::coff::Object;
use super::def_file::{AskedExport, DefFile};
use super::library::{Import, Library, is_head};
use super::map::Map;
use super::relink::Relink;
use crate::archive;
use crate::bytes::{Bytes, Name, read};

pub struct Inputs {
    /// In the order of the command line, with the default libraries after it.
    pub files: Vec<File>,
    /// In the order of the trace. The members of GNU's import libraries are not among them, since a linker may
    /// make its own tables in their place.
    pub objects: Vec<Object>,
    /// The labels of those members.
    pub import_parts: HashSet<Name>,
    pub directives: Vec<Flag>,
    /// The first for each name counts.
    pub exports: Vec<AskedExport>,
    pub image_name: Option<String>,
    imports: RefCell<HashMap<String, Option<(usize, Import)>>>,
}

pub struct File {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub is_whole_archive: bool,
    library: OnceCell<Option<Library>>,
}

impl File {
    pub fn library(&self) -> Option<&Library> {
        let name = || self.path.file_name().unwrap_or_default().to_string_lossy().into_owned().leak();
        self.library.get_or_init(|| Library::open(self.bytes, name())).as_ref()
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }
}

impl Inputs {
    pub fn read(arguments: &Arguments, relink: &Relink, map: &Map) -> Self {
        let mut inputs = Self {
            files: Vec::new(),
            objects: Vec::new(),
            import_parts: HashSet::default(),
            directives: Vec::new(),
            exports: arguments.values("export").into_iter().map(AskedExport::of_flag).collect(),
            image_name: None,
            imports: RefCell::default(),
        };
        for path in &relink.dependencies {
            let file = File {
                path: path.clone(),
                bytes: read(path).unwrap_or_default(),
                is_whole_archive: is_whole_archive(arguments, path),
                library: OnceCell::new(),
            };
            if file.has_extension("def")
                || arguments.values("def").iter().any(|named| path == Path::new(named))
            {
                let def_file = DefFile::parse(file.bytes);
                inputs.exports.extend(def_file.exports);
                inputs.image_name = inputs.image_name.or(def_file.image_name);
            }
            inputs.files.push(file);
        }
        inputs.read_objects(&relink.trace, map);
        inputs.set_import_parts_aside();
        for section in inputs.objects.iter().flat_map(|object| &object.sections) {
            if section.name == ".drectve" {
                inputs.directives.extend(split_as_windows(section.data).into_iter().map(link_flag));
            }
        }
        let exports = inputs.directives.iter().filter(|flag| flag.is("export"));
        inputs.exports.extend(exports.map(|flag| AskedExport::of_flag(flag.value)));
        inputs
    }

    fn read_objects(&mut self, trace: &[Name], map: &Map) {
        let by_path: HashMap<String, usize> = self
            .files
            .iter()
            .enumerate()
            .map(|(index, file)| (file.path.display().to_string(), index))
            .collect();
        let mut archives: HashMap<usize, HashMap<Name, Vec<Bytes>>> = HashMap::default();
        for &label in trace {
            if let Some(&file) = by_path.get(label) {
                // An import library or a DLL is listed for its imports.
                let bytes = self.files[file].bytes;
                if !bytes.starts_with(b"!<") && !bytes.starts_with(b"MZ") {
                    self.objects.extend(Object::parse(bytes, label, file));
                }
                continue;
            }
            let mut splits = label.match_indices('(').map(|(at, _)| at);
            let Some(at) = splits.find(|&at| by_path.contains_key(&label[..at])) else { continue };
            let file = by_path[&label[..at]];
            let members = archives
                .entry(file)
                .or_insert_with(|| archive::members(&self.files[file].path).unwrap_or_default());
            let Some(namesakes) = members.get_mut(&label[at + 1..label.len() - 1]) else { continue };
            if let Some(index) = linked_namesake(namesakes, label, map) {
                self.objects.extend(Object::parse(namesakes.remove(index), label, file));
            }
        }
    }

    fn set_import_parts_aside(&mut self) {
        let is_in_idata =
            |object: &Object| object.sections.iter().any(|section| section.name.starts_with(".idata$"));
        for object in self.objects.iter().filter(|object| object.is_member && is_in_idata(object)) {
            let is_head = is_head(object);
            let is_import =
                || self.files[object.file].library().is_some_and(|library| library.dll_of(object).is_some());
            if is_head || is_import() {
                self.import_parts.insert(object.label);
            }
        }
        // What else such a library has in `.idata` ends its tables.
        let is_part = |object: &Object| self.import_parts.contains(object.label);
        let libraries: HashSet<usize> =
            self.objects.iter().filter(|object| is_part(object)).map(|object| object.file).collect();
        for object in self.objects.iter().filter(|object| libraries.contains(&object.file)) {
            let mut filled = object.sections.iter().filter(|section| section.size > 0);
            if is_in_idata(object)
                && filled.all(|section| section.name.starts_with(".idata$") || section.name == ".debug$S")
            {
                self.import_parts.insert(object.label);
            }
        }
        self.objects.retain(|object| !self.import_parts.contains(object.label));
    }

    /// The first library's offer for a name that starts with `__imp_`, with that library's place among the files.
    pub fn import(&self, slot: &str) -> Option<(usize, Import)> {
        if let Some(known) = self.imports.borrow().get(slot) {
            return *known;
        }
        // A whole archive's members count as objects, so nothing is left to look for elsewhere.
        let files = self.files.iter().enumerate();
        let found = files
            .clone()
            .filter(|(_, file)| file.is_whole_archive)
            .chain(files)
            .find_map(|(index, file)| Some((index, file.library()?.import(slot)?)));
        self.imports.borrow_mut().insert(slot.to_owned(), found);
        found
    }
}

fn is_whole_archive(arguments: &Arguments, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut is_on = false;
    for flag in &arguments.flags {
        let is_named = || {
            Path::new(flag.value.trim_start_matches(':'))
                .file_name()
                .is_some_and(|own| own.eq_ignore_ascii_case(&*name))
        };
        let is_found = || name.trim_start_matches("lib").starts_with(&format!("{}.", flag.value));
        match flag.name {
            "whole-archive" | "no-whole-archive" => is_on = flag.name == "whole-archive",
            "wholearchive" if flag.value.is_empty() || is_named() => return true,
            "" | "l" | "library" if is_on && (is_named() || is_found()) => return true,
            _ => {}
        }
    }
    false
}

/// An archive may have several members of one name, which only their symbols tell apart.
fn linked_namesake(namesakes: &[Bytes], label: Name, map: &Map) -> Option<usize> {
    if namesakes.len() == 1 {
        return Some(0);
    }
    let mut first_object = None;
    for (index, bytes) in namesakes.iter().enumerate() {
        let Some(object) = Object::parse(bytes, label, 0) else { continue };
        for symbol in
            object.symbols.iter().filter(|symbol| symbol.is_external() && symbol.section().is_some())
        {
            if map.listings(symbol.name).iter().any(|&(row, _)| map.rows[row].file == label) {
                return Some(index);
            }
        }
        first_object = first_object.or(Some(index));
    }
    first_object
}
