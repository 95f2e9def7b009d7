//! Runs `llvm-lto2`, which drives the same library as lld and LLVM's plugin do. conda-forge has no build of that plugin.

use xxhash_rust::xxh3::xxh3_64;

use super::scratch::{self, Module, Scratch};
use super::thin_index::ThinIndex;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::sys;
use crate::base::sys::paths::of_path;
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::OutputKind;
use crate::lto::bitcode::{self, Entry};
use crate::lto::cache;
use crate::lto::optimizer::{Setup, SymbolResolution};

/// The objects are this, a dot and a number.
const OUTPUT: &str = "object";

/// What Clang would pass with `-plugin-opt=` to a link with `flags`.
pub fn plugin_options(compiler: &BStr, triple: Option<&[u8]>, flags: &[&BStr]) -> Result<Vec<BString>> {
    let mut arguments = Vec::from(["-flto", "-###", "-Wl,inputs"].map(BString::from));
    // One Clang serves every target, and would otherwise choose a processor of the host's kind.
    if let Some(triple) = triple {
        arguments.push(join!("--target=", triple));
    }
    arguments.extend(flags.iter().map(|&flag| flag.into()));
    // With -Werror, a flag that this bare link has no use for would leave no command to read.
    arguments.push("-w".into());
    let answer = scratch::ask(compiler, &arguments)?.stderr;
    let link_command = answer.lines().last().unwrap_or_default();
    let words = shell_words::split(link_command).unwrap_or_default();
    Ok(words.iter().filter_map(|word| word.strip_prefix("-plugin-opt=")).map(BString::from).collect())
}

pub fn compile(scratch: &Scratch, setup: &Setup, modules: &[Module]) -> Result<Vec<BString>> {
    let mut index = ThinIndex::default();
    let mut arguments = default_arguments(setup.output_kind);
    for option in setup.options {
        if !index.take(option) {
            translate(option, &mut arguments)?;
        }
    }
    let linked = Vec::from_iter(modules.iter().filter(|module| module.resolutions.is_some()));
    if needs_arc_pass(&linked) {
        let level = arguments.get(&b"O"[..]).map_or(&b"O2"[..], |flag| &flag[1..]);
        let pipeline = join!("-opt-pipeline=thinlto<", level, ">,function(objc-arc-contract)");
        add(&mut arguments, pipeline);
    }
    let mut arguments = Vec::from_iter(arguments.into_values().chain(index.arguments()?));

    let entries =
        linked.iter().map(|module| bitcode::entries(module.bytes).expect("it was read when it was claimed"));
    let entries = Vec::from_iter(entries);
    let resolver = Resolver::new(setup, &entries);
    let mut files = Vec::new();
    let mut copies = Map::default();
    for (module, entries) in linked.iter().zip(&entries) {
        let file = if index.is_wanted() {
            index.module_path(module)?
        } else {
            name_by_contents(module, &mut copies)
        };
        scratch.write(&file, module.bytes)?;
        for (entry, &resolution) in entries.iter().zip(module.resolutions.iter().flatten()) {
            let letters = resolver.letters(entry, resolution);
            arguments.push(join!("-r=", file, ",", entry.symbol.name, ",", letters));
        }
        files.push(file);
    }
    if !files.is_empty() {
        arguments.extend(files.iter().cloned());
        scratch.write(b"arguments", &scratch::response_file(&arguments))?;
        let names =
            Vec::from_iter(files.iter().zip(&linked).map(|(file, module)| (file.as_ref(), &*module.name)));
        let run = || scratch.run("llvm-lto2", &["run".into(), "@arguments".into()], &[], &names);
        cache::keeping_only_success(setup.options, run)?;
    }

    let objects = objects_in(scratch);
    if index.is_wanted() {
        index.publish(scratch, modules, objects.first())?;
        sys::exit_successfully();
    }
    Ok(objects)
}

/// Objective-C's reference counting leaves markers that one last pass must remove, and LLVM 19's `llvm-lto2` lacks that.
/// A pipeline that is spelled out cannot lower the type tests of CFI and devirtualisation, so it is not for those.
fn needs_arc_pass(modules: &[&Module]) -> bool {
    let has = |name: &str| modules.iter().any(|module| bitcode::strings(module.bytes).contains_str(name));
    has("llvm.objc.clang.arc.") && !has("llvm.type.") && !has("llvm.public.type.")
}

/// LLVM imports from modules in the order of their names, which the key of its cache leaves out.
/// `copies` counts the modules that have had each digest.
fn name_by_contents(module: &Module, copies: &mut Map<u64, usize>) -> BString {
    let digest = xxh3_64(module.bytes);
    let count = copies.entry(digest).or_default();
    *count += 1;
    format!("module-{digest:016x}-{count}.o").into()
}

/// The paths of the objects that `llvm-lto2` has written, by their numbers.
fn objects_in(scratch: &Scratch) -> Vec<BString> {
    let names = sys::list_folder(scratch.folder());
    let number = |name: &str| name.strip_prefix(OUTPUT)?.strip_prefix('.')?.parse::<u32>().ok();
    let mut numbers = Vec::from_iter(names.iter().filter_map(|name| number(name.to_str()?)));
    numbers.sort_unstable();
    numbers
        .iter()
        .map(|number| of_path(&scratch.path(format!("{OUTPUT}.{number}").as_bytes())).into())
        .collect()
}

/// Each argument by its name, since the last of a kind is to win.
type Arguments = Map<BString, BString>;

fn add(arguments: &mut Arguments, argument: BString) {
    let name = argument.split_str("=").next().unwrap_or_default().trim_start_with(|first| first == '-');
    arguments.insert(name.into(), argument);
}

/// The defaults are lld's, so that GC and ICF have sections to work on.
fn default_arguments(kind: OutputKind) -> Arguments {
    let mut arguments = Arguments::default();
    for argument in ["-function-sections", "-data-sections", "-addrsig"] {
        add(&mut arguments, argument.into());
    }
    if kind.is_position_independent() {
        add(&mut arguments, "-relocation-model=pic".into());
    } else if !kind.is_relocatable() {
        add(&mut arguments, "-relocation-model=static".into());
    }
    add(&mut arguments, join!("-o=", OUTPUT));
    arguments
}

/// Adds `option`, which is spelled for the plugin, as `llvm-lto2` spells it.
fn translate(option: &BStr, arguments: &mut Arguments) -> Result<()> {
    let (name, value) = option.split_once_str("=").unwrap_or((option, b""));
    let argument = match name {
        // The modules say whether they are thin.
        b"thinlto" => return Ok(()),
        [b'O', level @ b'0'..=b'3'] => {
            arguments.insert("O".into(), join!("-", name));
            join!("-cg-opt-level=", [*level])
        }
        b"mcpu" | b"debug-pass-manager" => join!("-", option),
        b"jobs" => join!("-thinlto-threads=", value),
        b"cache-dir" => join!("-cache-dir=", scratch::absolute(value)?),
        b"sample-profile" => join!("-lto-sample-profile-file=", scratch::absolute(value)?),
        b"cs-profile-generate" => "-lto-cspgo-gen".into(),
        // A program that is being instrumented keeps this path, to write its profile to.
        b"cs-profile-path" if arguments.contains_key(&b"lto-cspgo-gen"[..]) => {
            join!("-lto-cspgo-profile-file=", value)
        }
        b"cs-profile-path" => join!("-lto-cspgo-profile-file=", scratch::absolute(value)?),
        [b'-', ..] => option.into(),
        _ => {
            return Err(Error::Usage(format!(
                "--lto-compiler cannot do LLVM's option {option}; link through clang, with its plugin"
            )));
        }
    };
    add(arguments, argument);
    Ok(())
}

/// Spells out each symbol's resolution for `llvm-lto2`.
struct Resolver<'a> {
    is_executable: bool,
    wrapped: Set<&'a [u8]>,
    redefined: Set<&'a [u8]>,
    /// A name is in each of these two sets if any module puts it there.
    is_needed_if_exported: Set<&'a [u8]>,
    is_not_preemptible: Set<&'a [u8]>,
    /// After an `asm` label, two modules may spell one symbol differently. LLVM then sees no use of the definition.
    has_two_spellings: Set<&'a [u8]>,
}

impl<'a> Resolver<'a> {
    fn new(setup: &'a Setup, entries: &'a [Vec<Entry>]) -> Self {
        let names = |test: fn(&Entry) -> bool| {
            entries.iter().flatten().filter(|entry| test(entry)).map(|entry| &*entry.symbol.name).collect()
        };
        let mut spellings = Map::default();
        let mut has_two_spellings = Set::default();
        for entry in entries.iter().flatten().filter(|entry| !entry.ir_name.is_empty()) {
            if *spellings.entry(entry.name).or_insert(entry.ir_name) != entry.ir_name {
                has_two_spellings.insert(entry.name);
            }
        }
        Self {
            has_two_spellings,
            is_executable: !matches!(setup.output_kind, OutputKind::Shared | OutputKind::Relocatable),
            wrapped: setup.wrapped.iter().map(|name| name.as_bytes()).collect(),
            redefined: setup.redefined.iter().map(|name| name.as_bytes()).collect(),
            is_needed_if_exported: names(|entry| !entry.may_omit),
            is_not_preemptible: names(|entry| entry.symbol.visibility != 0),
        }
    }

    /// `p` prevails, `l` is defined in this output for good, `x` is seen by other code, and `r` is redefined by the linker.
    fn letters(&self, entry: &Entry, resolution: SymbolResolution) -> String {
        use SymbolResolution::*;
        let name = &*entry.symbol.name;
        let unwrapped = name.strip_prefix(b"__wrap_").or(name.strip_prefix(b"__real_")).unwrap_or(name);
        let is_wrapped = self.wrapped.contains(unwrapped);
        let is_redefined = is_wrapped || self.redefined.contains(name);
        // Machine code may define a name as an absolute symbol, which a relative reference cannot reach.
        let is_defined_here =
            resolution.prevails() || matches!(resolution, LosesToIntermediateCode | BoundToIntermediateCode);
        // Code may find it between `__start_` and `__stop_` symbols.
        let is_encapsulated = !entry.section.is_empty()
            && entry.section.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_exported = resolution == PrevailsExported && self.is_needed_if_exported.contains(name);
        let is_final = self.is_executable || self.is_not_preemptible.contains(name);

        let mut letters = String::new();
        if resolution.prevails() {
            letters.push('p');
        }
        if is_defined_here && is_final && !is_redefined {
            letters.push('l');
        }
        let is_used_unseen = is_encapsulated || self.has_two_spellings.contains(name);
        if resolution == Prevails || is_exported || is_used_unseen || is_redefined {
            letters.push('x');
        }
        if is_redefined {
            letters.push('r');
        }
        letters
    }
}
