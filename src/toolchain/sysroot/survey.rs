//! Learns the `[cc]` table by asking a compiler for many link lines, so that held knows nothing of any
//! one compiler, version or distribution.

use super::contents::{Contents, LIBRARY_DIR};
use super::link_line::{LinkLine, Probe};
use crate::base::diag::Result;
use crate::base::par;
use crate::cli::OutputKind;
use crate::cli::OutputKind::{NoPie, Pie, Shared, Static, StaticPie};
use crate::cli::compiler::{Compiler, Language, Recipe, Runtime, SYSROOT};

/// The flags that bring a run-time library, spelled as `held cc` looks them up.
const RUNTIMES: &[&str] = &[
    "--coverage",
    "-ffast-math",
    "-fopenmp",
    "-fopenmp=libgomp",
    "-fopenmp=libomp",
    "-fprofile-generate",
    "-fprofile-instr-generate",
    "-fsanitize-coverage=trace-pc",
    "-fsanitize=address",
    "-fsanitize=address -shared-libsan",
    "-fsanitize=address -static-libasan",
    "-fsanitize=address,fuzzer",
    "-fsanitize=address,fuzzer,undefined",
    "-fsanitize=address,undefined",
    "-fsanitize=address,undefined -static-libasan -static-libubsan",
    "-fsanitize=address,undefined -shared-libsan",
    "-fsanitize=dataflow",
    "-fsanitize=fuzzer",
    "-fsanitize=fuzzer,memory",
    "-fsanitize=fuzzer,undefined",
    "-fsanitize=hwaddress",
    "-fsanitize=kernel-address",
    "-fsanitize=leak",
    "-fsanitize=leak -static-liblsan",
    "-fsanitize=leak,undefined",
    "-fsanitize=leak,undefined -static-liblsan -static-libubsan",
    "-fsanitize=memory",
    "-fsanitize=memory,undefined",
    "-fsanitize=realtime",
    "-fsanitize=safe-stack",
    "-fsanitize=safe-stack,undefined",
    "-fsanitize=thread",
    "-fsanitize=thread -static-libtsan",
    "-fsanitize=thread,undefined",
    "-fsanitize=thread,undefined -static-libtsan -static-libubsan",
    "-fsanitize=undefined",
    "-fsanitize=undefined -shared-libsan",
    "-fsanitize=undefined -static-libubsan",
];

/// Outputs that take their runtimes alike. The compiler is asked about the first of each.
const FAMILIES: [&[OutputKind]; 3] = [&[Pie, NoPie], &[Shared], &[Static, StaticPie]];

/// Only Clang has this flag. GCC's runtimes are the same for both languages, and its C++ library is known.
const CXX_MODE: &str = "--driver-mode=g++";

/// Makes the `[cc]` table, and puts every file that it names into `contents`. `plain` is the link line without flags.
pub fn describe(probe: &Probe, plain: &LinkLine, contents: &mut Contents) -> Result<Compiler> {
    let cxx = probe.link_line(&[CXX_MODE]).ok();
    let is_only_for_cxx = |arg: &&String| *arg != "-lm" && !plain.after_inputs.contains(arg);
    let cxx_libraries = match &cxx {
        Some(line) => line.after_inputs.iter().take_while(is_only_for_cxx).cloned().collect(),
        None => vec!["-lstdc++".into()],
    };
    let mut compiler = Compiler {
        default_output: if plain.before_inputs.iter().any(|arg| arg == "-pie") { Pie } else { NoPie },
        library_dirs: vec![format!("{SYSROOT}/{LIBRARY_DIR}")],
        cxx_libraries: contents.adopt_if_present(&cxx_libraries)?.unwrap_or(cxx_libraries),
        ..Compiler::default()
    };
    for kind in OutputKind::ALL {
        match recipe(probe, kind, contents) {
            Ok(recipe) => {
                compiler.outputs.insert(kind, recipe);
            }
            Err(error) if kind == compiler.default_output => return Err(error),
            // A compiler without static libraries, say, is still of use.
            Err(_) => {}
        }
    }
    for mut runtime in runtimes(probe, cxx.is_some()) {
        if runtime.when.contains("fuzzer") && compiler.cxx_libraries.iter().any(|name| name == "-lc++") {
            // libFuzzer may have been built with the other C++ library.
            let other = ["--push-state", "--as-needed", "-l:libstdc++.so.6", "--pop-state"].map(String::from);
            runtime.after_inputs.extend(contents.adopt_if_present(&other)?.unwrap_or_default());
        }
        let before = contents.adopt_if_present(&runtime.before_inputs)?;
        let after = contents.adopt_if_present(&runtime.after_inputs)?;
        if let (Some(before_inputs), Some(after_inputs)) = (before, after) {
            compiler.runtimes.push(Runtime { before_inputs, after_inputs, ..runtime });
        }
    }
    Ok(compiler)
}

fn recipe(probe: &Probe, kind: OutputKind, contents: &mut Contents) -> Result<Recipe> {
    let is_object = |arg: &String| arg.ends_with(".o");
    let line = probe.link_line(&[kind.flag()])?;
    let (start_files, flags) = contents.adopt(&line.before_inputs)?.into_iter().partition(is_object);
    let (end_files, libraries): (_, Vec<_>) =
        contents.adopt(&line.after_inputs)?.into_iter().partition(is_object);
    let mut variant = |flag: &str| -> Result<_> {
        let mut variant = probe.link_line(&[kind.flag(), flag])?.after_inputs;
        variant.retain(|arg| !is_object(arg));
        Ok(contents.adopt_if_present(&variant)?.filter(|variant| *variant != libraries))
    };
    let static_libgcc_libraries = variant("-static-libgcc")?;
    let shared_libgcc_libraries = variant("-shared-libgcc")?;
    Ok(Recipe { flags, start_files, libraries, static_libgcc_libraries, shared_libgcc_libraries, end_files })
}

/// One kind of link that the compiler is asked about.
struct Case {
    family: &'static [OutputKind],
    language: Option<Language>,
}

impl Case {
    /// The link line with `flags`, if the compiler accepts them.
    fn ask(&self, probe: &Probe, flags: &str) -> Option<LinkLine> {
        let mut flags: Vec<&str> = flags.split_whitespace().collect();
        flags.push(self.family[0].flag());
        if self.language == Some(Language::Cxx) {
            flags.push(CXX_MODE);
        }
        probe.link_line(&flags).ok()
    }

    /// What the flags `when` change in the `plain` link line.
    fn runtime(&self, probe: &Probe, plain: &LinkLine, when: &str) -> Option<Runtime> {
        let line = self.ask(probe, when)?;
        Some(Runtime {
            when: when.into(),
            outputs: self.family.to_vec(),
            language: self.language,
            omit: without(&plain.before_inputs, &line.before_inputs),
            before_inputs: without(&line.before_inputs, &plain.before_inputs),
            after_inputs: insertions(&plain.after_inputs, &line.after_inputs),
        })
    }
}

/// Every runtime that the compiler accepts, with equal answers merged into one entry.
fn runtimes(probe: &Probe, has_cxx_mode: bool) -> Vec<Runtime> {
    let languages = if has_cxx_mode { vec![Some(Language::C), Some(Language::Cxx)] } else { vec![None] };
    let mut cases = Vec::new();
    for family in FAMILIES {
        for &language in &languages {
            let case = Case { family, language };
            if let Some(plain) = case.ask(probe, "") {
                cases.push((case, plain));
            }
        }
    }
    let entries = par::map(RUNTIMES, |when| {
        let answers = cases.iter().filter_map(|(case, plain)| case.runtime(probe, plain, when));
        merged(answers.collect())
    });
    entries.concat()
}

fn without(args: &[String], unwanted: &[String]) -> Vec<String> {
    args.iter().filter(|arg| !unwanted.contains(arg)).cloned().collect()
}

/// What `longer` has between the items of `shorter`.
fn insertions(shorter: &[String], longer: &[String]) -> Vec<String> {
    let mut expected = shorter.iter().peekable();
    longer.iter().filter(|arg| expected.next_if_eq(arg).is_none()).cloned().collect()
}

/// Joins the entries that differ only in language, and then those that differ only in outputs.
fn merged(mut entries: Vec<Runtime>) -> Vec<Runtime> {
    entries.dedup_by(|later, earlier| {
        let alike = *earlier == Runtime { language: earlier.language, ..later.clone() };
        if alike {
            earlier.language = None;
        }
        alike
    });
    entries.dedup_by(|later, earlier| {
        let alike = *earlier == Runtime { outputs: earlier.outputs.clone(), ..later.clone() };
        if alike {
            earlier.outputs.append(&mut later.outputs);
        }
        alike
    });
    entries
}
