//! `held attest`: a manifest in the formats that supply-chain tools read.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::analysis::attest::{Subject, slsa, spdx};
use crate::analysis::manifest_file;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode};
use crate::toolchain::files::read;

/// Print a manifest as SLSA provenance, or as an SBOM
#[derive(clap::Args)]
pub struct Arguments {
    /// What --manifest wrote
    #[arg(value_hint = clap::ValueHint::FilePath)]
    manifest: PathBuf,
    #[arg(long, value_enum, default_value = "slsa")]
    format: Format,
    /// The file that ships, if it is a copy of the link's output or that output stripped
    #[arg(long, value_name = "FILE")]
    subject: Option<PathBuf>,
    /// For slsa: the URI of the system that ran the link
    #[arg(long, value_name = "URI", default_value = "urn:held:builder:unspecified")]
    builder_id: String,
    /// For spdx: the time of creation, which the format demands
    #[arg(long, value_name = "YYYY-MM-DDThh:mm:ssZ", default_value = "1970-01-01T00:00:00Z", value_parser = time)]
    created: String,
    /// Write this file instead
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// An in-toto Statement v1 with SLSA provenance v1
    Slsa,
    /// SPDX 2.3, as JSON
    Spdx,
}

fn time(text: &str) -> Result<String, &'static str> {
    // TOML has several forms of time, and SPDX takes only this one.
    let has_form = text.len() == "YYYY-MM-DDThh:mm:ssZ".len() && text.contains('T') && text.ends_with('Z');
    if !has_form || text.parse::<toml::value::Datetime>().is_err() {
        return Err("expected a time in UTC, such as 2024-01-31T12:00:00Z");
    }
    Ok(text.into())
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let path = arguments.manifest.shown();
    let manifest = manifest_file::parse(&path, &read(&arguments.manifest)?)?;
    let subject = match &arguments.subject {
        Some(file) => Subject::of_file(&file.shown(), &read(file)?, &manifest)?,
        None => Subject::of_link(&manifest),
    };
    let document = match arguments.format {
        Format::Slsa => slsa::statement(&manifest, &subject, &arguments.builder_id),
        Format::Spdx => spdx::document(&manifest, &subject, &arguments.created)
            .map_err(|cause| Error::bad_file(path, cause))?,
    };
    let text = format!("{document:#}\n");
    match &arguments.output {
        Some(file) => {
            output::protect_files_of(&manifest);
            output::write_text(file, &text, Mode::Document)?
        }
        None => sys::print(text)?,
    }
    Ok(ExitCode::SUCCESS)
}
