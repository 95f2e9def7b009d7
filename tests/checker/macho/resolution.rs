//! Which objects are linked and what each name means, by lld's rules.

use foldhash::HashMap;
use object::macho::*;

use super::arguments::{Arguments, Linker};
use super::dylibs::Nature;
use super::file::Symbol;
use super::inputs::{Input, Inputs};
use crate::bytes::{Name, read, text};
use crate::report::Limit;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Missing,
    /// This object would define it.
    Offered(usize),
    /// An object, and an index among its symbols.
    Defined(usize, usize),
    Common(usize, usize),
    Imported(usize, Nature),
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub state: State,
    pub is_weak: bool,
    /// Some weak copy, or the strong definition, is not hidden.
    pub is_visible: bool,
    /// Some weak copy is hidden only because nothing compares its address.
    pub may_be_listed: bool,
    pub is_wanted: bool,
    pub is_strongly_wanted: bool,
    pub is_weak_in_a_dylib: bool,
    pub is_looked_up: bool,
}

#[derive(Default)]
pub struct Resolution {
    pub names: HashMap<Name, Entry>,
    /// The linked objects.
    pub order: Vec<usize>,
    is_linked: Vec<bool>,
}

/// The lines of the files that `file_flag` names, and the values of `flag`.
pub fn patterns(arguments: &Arguments, flag: &str, file_flag: &str) -> Vec<Name> {
    let mut patterns = arguments.values(flag);
    for path in arguments.values(file_flag) {
        let lines = text(read(path.as_ref()).unwrap()).trim_start_matches('\u{feff}').lines();
        patterns
            .extend(lines.map(|line| line.split('#').next().unwrap().trim()).filter(|line| !line.is_empty()));
    }
    let mut respelled = Vec::new();
    for pattern in patterns {
        match pattern.strip_prefix(".objc_class_name_").filter(|_| flag == "exported_symbol") {
            Some(class) => {
                respelled.extend(["", "META"].map(|kind| &*format!("_OBJC_{kind}CLASS_$_{class}").leak()))
            }
            None => respelled.push(pattern),
        }
    }
    respelled
}

/// The names that flags require.
pub fn roots(arguments: &Arguments) -> Vec<Name> {
    let mut roots = arguments.values("u init alias");
    if arguments.is_executable() {
        roots.push(arguments.value("e").unwrap_or("_main"));
    }
    roots.extend(
        patterns(arguments, "exported_symbol", "exported_symbols_list reexported_symbols_list")
            .into_iter()
            .filter(|name| !name.contains(['*', '?', '['])),
    );
    roots
}

impl Resolution {
    pub fn new(arguments: &Arguments, inputs: &mut Inputs) -> Result<Self, Limit> {
        let mut resolution = Self::default();
        for name in roots(arguments) {
            resolution.want(inputs, name, true);
        }
        let (mut taken, mut settled) = (0, 0);
        while taken < inputs.list.len() || settled < resolution.order.len() {
            resolution.is_linked.resize(inputs.objects.len(), false);
            for input in &inputs.list[taken..] {
                resolution.take(arguments, inputs, input);
            }
            taken = inputs.list.len();
            for &object in &resolution.order[settled..] {
                if !arguments.has("ignore_auto_link") {
                    add_automatic(inputs, object)?;
                }
            }
            settled = resolution.order.len();
            if resolution.names.keys().any(|name| name.starts_with("_objc_msgSend$")) {
                resolution.want(inputs, "_objc_msgSend", true);
            }
            if arguments.has("flat_namespace") && arguments.is_executable() && arguments.linker != Linker::Lld
            {
                for name in &inputs.lookups {
                    if resolution
                        .names
                        .get(name)
                        .is_some_and(|entry| matches!(entry.state, State::Offered(_)))
                    {
                        resolution.want(inputs, name, true);
                    }
                }
            }
        }
        for name in inputs.lookups.iter().chain(&inputs.flat_exports) {
            resolution.names.entry(name).and_modify(|entry| entry.is_looked_up = true);
        }
        Ok(resolution)
    }

    fn take(&mut self, arguments: &Arguments, inputs: &Inputs, input: &Input) {
        let index = match *input {
            Input::Object(index) => index,
            Input::Exports(dylib, ref exports) => return self.import(dylib, exports),
        };
        let object = &inputs.objects[index];
        let defined =
            || object.file.symbols.iter().filter(|symbol| symbol.is_external() && !is_reference(symbol));
        let has_objc = defined().any(|symbol| symbol.name.starts_with("_OBJC_CLASS_$_"))
            || object
                .file
                .sections
                .iter()
                .any(|section| section.name == "__objc_catlist" || section.name.starts_with("__swift"));
        if !object.is_lazy || (has_objc && arguments.has("ObjC")) {
            return self.link(inputs, index);
        }
        for symbol in defined() {
            let entry = self.names.entry(symbol.name).or_default();
            if matches!(entry.state, State::Missing | State::Imported(_, Nature::Weak)) {
                entry.state = State::Offered(index);
                if entry.is_wanted {
                    return self.link(inputs, index);
                }
            }
        }
    }

    fn import(&mut self, dylib: usize, exports: &[(Name, Nature)]) {
        for &(name, nature) in exports {
            let entry = self.names.entry(name).or_default();
            entry.is_weak_in_a_dylib |= nature == Nature::Weak;
            if entry.state == State::Missing
                || (matches!(entry.state, State::Imported(_, Nature::Weak)) && nature != Nature::Weak)
            {
                entry.state = State::Imported(dylib, nature);
            }
        }
    }

    fn want(&mut self, inputs: &Inputs, name: Name, is_strong: bool) {
        let entry = self.names.entry(name).or_default();
        entry.is_wanted = true;
        entry.is_strongly_wanted |= is_strong;
        if let State::Offered(object) = entry.state {
            self.link(inputs, object);
        }
    }

    fn link(&mut self, inputs: &Inputs, index: usize) {
        if std::mem::replace(&mut self.is_linked[index], true) {
            return;
        }
        let symbols = &inputs.objects[index].file.symbols;
        for (position, symbol) in symbols.iter().enumerate() {
            let is_embedded = symbol.is(N_SECT)
                && inputs.objects[index].file.sections[usize::from(symbol.section) - 1].segment_name
                    == "__LLVM";
            if symbol.is_external() && !is_reference(symbol) && !is_embedded {
                self.define(inputs, index, position);
            }
        }
        for symbol in symbols.iter().filter(|symbol| symbol.is_external() && is_reference(symbol)) {
            self.want(inputs, symbol.name, !symbol.has(N_WEAK_REF));
        }
        self.order.push(index);
    }

    fn define(&mut self, inputs: &Inputs, object: usize, position: usize) {
        let symbol = &inputs.objects[object].file.symbols[position];
        let entry = self.names.entry(symbol.name).or_default();
        let is_common = symbol.is(N_UNDF);
        let is_weak = !is_common && symbol.has(N_WEAK_DEF);
        let is_private = symbol.kind & N_PEXT != 0 || inputs.objects[object].is_hidden;
        let may_be_listed = is_weak && symbol.has(N_WEAK_REF) && !is_private;
        let is_visible = !is_private && !may_be_listed;
        match entry.state {
            State::Defined(..) if is_weak && entry.is_weak => {
                entry.is_visible |= is_visible;
                entry.may_be_listed |= may_be_listed;
            }
            State::Defined(..) if is_weak || is_common || !entry.is_weak => {}
            State::Common(other, index)
                if is_common && inputs.objects[other].file.symbols[index].value > symbol.value => {}
            _ => {
                let state = if is_common {
                    State::Common(object, position)
                } else {
                    State::Defined(object, position)
                };
                *entry = Entry { state, is_weak, is_visible, may_be_listed, ..*entry };
            }
        }
    }
}

fn is_reference(symbol: &Symbol) -> bool {
    symbol.is(N_UNDF) && symbol.value == 0
}

fn add_automatic(inputs: &mut Inputs, object: usize) -> Result<(), Limit> {
    for command in inputs.objects[object]
        .file
        .commands
        .clone()
        .into_iter()
        .filter(|command| command.kind == LC_LINKER_OPTION)
    {
        let words = Vec::from_iter(text(&command.bytes[12..]).split('\0'));
        let found = if words[0] == "-framework" {
            inputs.framework(words[1])
        } else {
            inputs.library(&words[0][2..])
        };
        if let Some(path) = found {
            inputs.add(path, None, false)?;
        }
    }
    Ok(())
}
