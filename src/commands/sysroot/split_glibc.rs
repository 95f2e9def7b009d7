//! Before 2.34, glibc had threads, `dlopen` and more in libraries of their own. Code that is written on a newer one
//! names none of them, so a link with an older one gets them all.

use super::contents::Contents;
use crate::cli::OutputKind;
use crate::cli::compiler::Compiler;

const OTHER_PARTS: [&str; 4] = ["anl", "dl", "rt", "util"];

pub fn link_all_parts(compiler: &mut Compiler, contents: &Contents) {
    // Since 2.34 there is only an empty archive of this name.
    if !contents.has_shared_library("pthread") {
        return;
    }
    for (kind, recipe) in &mut compiler.outputs {
        let parts = arguments(*kind, contents);
        let variants = [&mut recipe.static_libgcc_libraries, &mut recipe.shared_libgcc_libraries];
        for libraries in variants.into_iter().flatten().chain([&mut recipe.libraries]) {
            if let Some(libc) = libraries.iter().position(|library| library == "-lc") {
                libraries.splice(libc..libc, parts.iter().cloned());
            }
        }
    }
}

/// The C++ library refers to threads weakly, and takes them for absent unless the link insists.
fn arguments(kind: OutputKind, contents: &Contents) -> Vec<String> {
    let mut arguments =
        Vec::from(["--push-state", "--no-as-needed", "-lpthread", "--as-needed"].map(String::from));
    if matches!(kind, OutputKind::Static | OutputKind::StaticPie) {
        arguments.insert(0, "--undefined=pthread_create".into());
    }
    for part in OTHER_PARTS {
        if contents.has_shared_library(part) {
            arguments.push(format!("-l{part}"));
        }
    }
    arguments.push("--pop-state".into());
    arguments
}
