//! Learns the `[cc]` table by asking a compiler for many link lines, so that held knows nothing of any
//! one compiler, version or distribution.

use super::contents::{Contents, LIBRARY_DIR};
use super::link_line::{LinkLine, Probe, Reply};
use crate::base::diag::Result;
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
    let cxx = probe.ask(CXX_MODE)?.line().ok();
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
        let with = |flag: &str| probe.ask(&format!("{} {flag}", kind.flag()));
        match recipe([with("")?, with("-static-libgcc")?, with("-shared-libgcc")?], contents) {
            Ok(recipe) => {
                compiler.outputs.insert(kind, recipe);
            }
            Err(error) if kind == compiler.default_output => return Err(error),
            // A compiler without static libraries, say, is still of use.
            Err(_) => {}
        }
    }
    for mut runtime in runtimes(probe, cxx.is_some())? {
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

fn recipe([plain, static_libgcc, shared_libgcc]: [Reply; 3], contents: &mut Contents) -> Result<Recipe> {
    let is_object = |arg: &String| arg.ends_with(".o");
    let line = plain.line()?;
    let (start_files, flags) = contents.adopt(&line.before_inputs)?.into_iter().partition(is_object);
    let (end_files, libraries): (_, Vec<_>) =
        contents.adopt(&line.after_inputs)?.into_iter().partition(is_object);
    let mut variant = |reply: Reply| -> Result<_> {
        let mut variant = reply.line()?.after_inputs;
        variant.retain(|arg| !is_object(arg));
        Ok(contents.adopt_if_present(&variant)?.filter(|variant| *variant != libraries))
    };
    let static_libgcc_libraries = variant(static_libgcc)?;
    let shared_libgcc_libraries = variant(shared_libgcc)?;
    Ok(Recipe { flags, start_files, libraries, static_libgcc_libraries, shared_libgcc_libraries, end_files })
}

/// One kind of link that the compiler is asked about.
struct Case {
    family: &'static [OutputKind],
    language: Option<Language>,
}

impl Case {
    /// `flags`, and those that ask for this kind of link.
    fn with(&self, flags: &str) -> String {
        let mode = if self.language == Some(Language::Cxx) { CXX_MODE } else { "" };
        format!("{flags} {} {mode}", self.family[0].flag())
    }

    /// What the flags `when` change in the `plain` link line, if the compiler accepts them.
    fn runtime(&self, plain: &LinkLine, when: &str, reply: Reply) -> Option<Runtime> {
        let line = reply.line().ok()?;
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
fn runtimes(probe: &Probe, has_cxx_mode: bool) -> Result<Vec<Runtime>> {
    let languages = if has_cxx_mode { vec![Some(Language::C), Some(Language::Cxx)] } else { vec![None] };
    let mut cases = Vec::new();
    for family in FAMILIES {
        for &language in &languages {
            let case = Case { family, language };
            if let Ok(plain) = probe.ask(&case.with(""))?.line() {
                cases.push((case, plain));
            }
        }
    }
    let mut questions = Vec::new();
    for when in RUNTIMES {
        questions.extend(cases.iter().map(|(case, _)| case.with(when)));
    }
    let mut replies = probe.ask_each(&questions)?.into_iter();
    let mut entries = Vec::new();
    for when in RUNTIMES {
        let answers = cases.iter().zip(&mut replies);
        entries.extend(merged(
            answers.filter_map(|((case, plain), reply)| case.runtime(plain, when, reply)).collect(),
        ));
    }
    Ok(entries)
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
