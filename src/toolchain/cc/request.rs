//! A compiler driver's command line, sorted by what each flag means for a link.

use super::flags::{ALIASES, NEED_THE_COMPILER, NOT_FOR_THE_LINK, WITH_VALUE, is_for_lto};
use super::runtimes::Runtimes;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::OutputKind;
use crate::cli::compiler::Language;

const SOURCE_EXTENSIONS: &[&str] = &["C", "S", "c", "c++", "cc", "cpp", "cxx", "i", "ii", "s"];

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Static,
    Shared,
}

#[derive(Default)]
pub struct Request {
    pub config: Option<BString>,
    pub sysroot: Option<BString>,
    pub language: Language,
    output: Option<BString>,
    pub declared_inputs: Option<BString>,
    pub verbose: bool,
    pub dry_run: bool,

    relocatable: bool,
    shared: bool,
    static_pie: bool,
    pub fully_static: bool,
    /// The last of `-pie` and `-no-pie`.
    pie_or_not: Option<OutputKind>,
    /// The last of `-shared`, `-static-pie`, `-pie` and `-no-pie`, which is all that GCC heeds.
    last_kind: Option<OutputKind>,

    pub no_start_files: bool,
    pub no_default_libraries: bool,
    pub no_libc: bool,
    pub no_cxx_library: bool,
    pub static_cxx_library: bool,
    /// From `-stdlib=`, without its `lib`.
    pub cxx_library: Option<String>,
    pub libgcc: Option<Linkage>,
    pub pthread: bool,
    pub runtimes: Runtimes,
    /// What the compiler would need for LTO.
    code_flags: Vec<BString>,

    /// Linker flags whose place among the inputs does not matter.
    pub flags: Vec<BString>,
    pub library_dirs: Vec<BString>,
    /// Files, libraries and `-Wl,` flags, in their order.
    pub inputs: Vec<BString>,
    pub scripts: Vec<BString>,
    /// What each `-l` would find as a shared library in the `-L` before it.
    pub paired_libraries: Vec<BString>,
}

impl Request {
    pub fn parse(args: &[BString]) -> Result<Self> {
        let mut request = Self::default();
        let mut args = args.iter().map(BStr::new);
        while let Some(arg) = args.next() {
            // Only a flag's value may be other than UTF-8.
            let mut flag = arg.to_str_lossy();
            if let Some(&(_, usual)) = ALIASES.iter().find(|(alias, _)| *alias == flag) {
                flag = usual.into();
            }
            let takes_a_value = WITH_VALUE.contains(&&*flag);
            if is_for_lto(&flag) && !takes_a_value {
                request.code_flags.push(arg.into());
            }
            if takes_a_value {
                let value = args.next().ok_or_else(|| Error::Usage(format!("{arg} needs a value")))?;
                request.take_value(&flag, value);
            } else if !arg.starts_with(b"-") {
                request.take_file(arg)?;
            } else if !request.take_switch(&flag) && !request.runtimes.take(&flag) {
                request.take_joined(arg)?;
            }
        }
        if request.config.is_none() {
            request.take_linkers_config();
        }
        request.check()?;
        Ok(request)
    }

    fn check(&self) -> Result<()> {
        if self.inputs.is_empty() && self.scripts.is_empty() {
            return Err(Error::Usage("no input files".into()));
        }
        if let Some([first, second]) = self.disputed_flags() {
            return Err(Error::Usage(format!(
                "GCC and Clang link differently for {first} and then {second}; pass only one of them"
            )));
        }
        if self.wants_lto() && !self.has_lto_compiler() {
            return Err(Error::Usage(
                "held cc cannot do -flto without -Wl,--lto-compiler=FILE, which Bazel's toolchain passes unless it has a compiler_label; \
                 or link through the compiler, with held as its linker"
                    .into(),
            ));
        }
        Ok(())
    }

    /// Two flags after which GCC and Clang link differently. held.toml does not say which of them it describes.
    fn disputed_flags(&self) -> Option<[&'static str; 2]> {
        if self.relocatable {
            return None;
        }
        let first = if self.shared { "-shared" } else { "-static-pie" };
        let has_fixed_kind = self.shared || self.static_pie;
        match self.last_kind {
            Some(OutputKind::Pie) if has_fixed_kind => Some([first, "-pie"]),
            Some(OutputKind::NoPie) if has_fixed_kind => Some([first, "-no-pie"]),
            Some(OutputKind::StaticPie) if self.shared => Some([first, "-static-pie"]),
            _ => self.runtimes.disputed_flags(),
        }
    }

    fn wants_lto(&self) -> bool {
        let last = self.code_flags.iter().rfind(|flag| is_spelling_of("-flto", flag) || **flag == "-fno-lto");
        last.is_some_and(|flag| flag != "-fno-lto")
    }

    pub fn flags_for_lto(&self) -> Vec<BString> {
        if !self.has_lto_compiler() {
            return Vec::new();
        }
        self.code_flags.iter().map(|flag| join!("--lto-compiler-flag=", flag)).collect()
    }

    fn has_lto_compiler(&self) -> bool {
        self.inputs.iter().any(|arg| arg.starts_with(b"--lto-compiler="))
    }

    /// Whether `-static-libstdc++` is in vain. It applies only to a C++ library that the driver adds by itself.
    pub fn passes_over_static_cxx_library(&self) -> bool {
        let names_it = self.inputs.iter().any(|input| input == "-lstdc++" || input == "-lc++");
        self.static_cxx_library && self.no_cxx_library && names_it && !self.fully_static
    }

    pub fn output(&self) -> &BStr {
        match &self.output {
            Some(path) => BStr::new(path),
            None => BStr::new("a.out"),
        }
    }

    pub fn output_kind(&self, default: OutputKind) -> OutputKind {
        if self.relocatable {
            OutputKind::Relocatable
        } else if self.shared {
            OutputKind::Shared
        } else if self.static_pie {
            OutputKind::StaticPie
        } else if self.fully_static {
            OutputKind::Static
        } else {
            self.pie_or_not.unwrap_or(default)
        }
    }

    /// Takes held.toml from `-Wl,--config=FILE`, the spelling that a real compiler accepts too.
    fn take_linkers_config(&mut self) {
        const FLAG: &[u8] = b"--config=";
        if let Some(index) = self.inputs.iter().position(|arg| arg.starts_with(FLAG)) {
            self.config = Some(self.inputs.remove(index)[FLAG.len()..].into());
        }
    }

    fn take_file(&mut self, path: &BStr) -> Result<()> {
        if let Some((_, extension)) = path.to_str_lossy().rsplit_once('.')
            && SOURCE_EXTENSIONS.contains(&extension)
        {
            return Err(Error::bad_file(path, "held cc only links; compile this file first"));
        }
        self.inputs.push(path.into());
        Ok(())
    }

    /// Takes a flag that has no value, and returns whether it is a known one.
    fn take_switch(&mut self, flag: &str) -> bool {
        self.last_kind = match flag {
            "-shared" => Some(OutputKind::Shared),
            "-static-pie" => Some(OutputKind::StaticPie),
            "-pie" => Some(OutputKind::Pie),
            "-no-pie" => Some(OutputKind::NoPie),
            _ => self.last_kind,
        };
        match flag {
            "-r" => self.relocatable = true,
            "-shared" => self.shared = true,
            "-static" => self.fully_static = true,
            "-static-pie" => self.static_pie = true,
            "-pie" => self.pie_or_not = Some(OutputKind::Pie),
            "-no-pie" => self.pie_or_not = Some(OutputKind::NoPie),
            "-nostdlib" => {
                self.no_start_files = true;
                self.no_default_libraries = true;
            }
            "-nostartfiles" => self.no_start_files = true,
            "-nodefaultlibs" => self.no_default_libraries = true,
            "-nolibc" => self.no_libc = true,
            "-nostdlib++" => self.no_cxx_library = true,
            "-static-libstdc++" => self.static_cxx_library = true,
            "-static-libgcc" => self.libgcc = Some(Linkage::Static),
            // Both compilers let -static-libgcc win, whatever the order.
            "-shared-libgcc" => self.libgcc = self.libgcc.or(Some(Linkage::Shared)),
            "-pthread" => self.pthread = true,
            "--no-undefined" => self.inputs.push(flag.into()),
            "--driver-mode=g++" => self.language = Language::Cxx,
            "--driver-mode=gcc" => self.language = Language::C,
            "-rdynamic" => self.flags.push("-export-dynamic".into()),
            "-s" | "-t" | "-n" | "-N" => self.flags.push(flag.into()),
            "-gz" => self.take_value("-gz", b"zlib"),
            "-v" => self.verbose = true,
            "-###" => self.dry_run = true,
            "-w" => {}
            _ => return false,
        }
        true
    }

    /// Takes a flag with its value in the same argument, or one that a link can do without.
    fn take_joined(&mut self, arg: &BStr) -> Result<()> {
        const WITH_EQUALS_SIGN: &[&str] = &[
            "--config",
            "--declared-inputs",
            "--entry",
            "--for-linker",
            "--interface-library",
            "--output",
            "--stdlib",
            "--sysroot",
            "-gz",
            "-stdlib",
        ];
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| arg.starts_with_str(prefix));
        if self.is_bazels_soname(arg) {
            self.inputs.push(arg["-Wl,".len()..].into());
        } else if let Some(list) = arg.strip_prefix(b"-Wl,") {
            self.inputs.extend(list.split_str(",").filter(|flag| !flag.is_empty()).map(BString::from));
        } else if let Some((flag, value)) = arg.split_once_str("=")
            && let Some(flag) = WITH_EQUALS_SIGN.iter().find(|known| known.as_bytes() == flag)
        {
            self.take_value(flag, value);
        } else if NEED_THE_COMPILER.iter().any(|flag| is_spelling_of(flag, arg)) {
            return Err(Error::Usage(format!(
                "held cc cannot do {arg}; link through the compiler, with held as its linker"
            )));
        } else if (has_prefix(&["-Ttext", "-Tdata", "-Tbss"]) && arg.contains(&b'='))
            || arg == "-export-dynamic"
        {
            self.flags.push(arg.into());
        } else if has_prefix(NOT_FOR_THE_LINK) {
            // Such a flag is ignored. This test precedes the next, since `-undef` is no `-u`.
        } else if has_prefix(&["-L", "-T", "-e", "-l", "-o", "-u", "-z"]) {
            self.take_value(&arg[..2].to_str_lossy(), &arg[2..]);
        } else {
            return Err(Error::Usage(format!(
                "held cc only links, and does not know {arg}; a linker flag goes after -Wl,"
            )));
        }
        Ok(())
    }

    /// Bazel puts a target's name into this flag as it is, commas too, if the toolchain writes interface libraries.
    fn is_bazels_soname(&self, arg: &BStr) -> bool {
        arg.starts_with(b"-Wl,-soname=lib")
            && arg.ends_with(b".so")
            && !arg["-Wl,".len()..].contains_str(",-")
            && self.inputs.iter().any(|input| input == "--build-system=bazel")
    }

    fn take_value(&mut self, flag: &str, value: &[u8]) {
        let value = BString::from(value);
        match flag {
            "--config" => self.config = Some(value),
            "--sysroot" => self.sysroot = Some(value),
            "--declared-inputs" => self.declared_inputs = Some(value),
            "--interface-library" => self.inputs.push(join!("--interface-library=", value)),
            "-o" | "--output" => self.output = Some(value),
            "-stdlib" | "--stdlib" => {
                self.cxx_library = value.to_str_lossy().strip_prefix("lib").map(String::from)
            }
            "-gz" => self.flags.push(join!("--compress-debug-sections=", value)),
            "-e" | "--entry" | "-u" | "-z" => self.flags.extend([flag.into(), value]),
            "-L" => self.library_dirs.push(join!("-L", value)),
            "-l" => {
                if let Some(flag) = self.library_dirs.last() {
                    let folder = &flag["-L".len()..];
                    self.paired_libraries.push(paths::in_folder(folder, join!("lib", value, ".so")));
                }
                self.inputs.push(join!("-l", value));
            }
            "-Xlinker" | "--for-linker" => self.inputs.push(value),
            "-rpath" => self.inputs.extend([flag.into(), value]),
            "-T" => self.scripts.extend(["-T".into(), value]),
            _ => debug_assert!(NOT_FOR_THE_LINK.iter().any(|prefix| flag.starts_with(prefix))),
        }
    }
}

/// Whether `arg` is `flag`, alone or with `=VALUE`.
fn is_spelling_of(flag: &str, arg: &[u8]) -> bool {
    arg.strip_prefix(flag.as_bytes()).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"="))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_command_line_is_taken_or_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces =
            [WITH_VALUE, NEED_THE_COMPILER, NOT_FOR_THE_LINK, &["", "-", "=", ",", "é", "-Wl,"]].concat();
        for _ in 0..5000 {
            let mut word = |_| {
                (0..random.usize(1..3))
                    .map(|_| pieces[random.usize(..pieces.len())])
                    .collect::<String>()
                    .into()
            };
            let args: Vec<BString> = ["a.o".into()].into_iter().chain((0..3).map(&mut word)).collect();
            match Request::parse(&args) {
                Ok(request) => assert_eq!(request.inputs[0], "a.o"),
                Err(error) => {
                    assert!(args.iter().any(|arg| error.to_string().contains(&arg.to_string())), "{error}")
                }
            }
        }
    }
}
