//! `held attest`: a manifest in the formats that supply-chain tools read. It has no clock and no signature.

mod slsa;
mod spdx;
mod subject;

use std::path::PathBuf;
use std::process::ExitCode;

use super::mistakes;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Mode};
use subject::Subject;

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
    let is_valid = text.parse::<toml::value::Datetime>().is_ok()
        && text.len() == 20
        && text.ends_with('Z')
        && text.contains('T');
    is_valid.then(|| text.into()).ok_or("expected a time in UTC, such as 2024-01-31T12:00:00Z")
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let path = arguments.manifest.to_string_lossy();
    let manifest = mistakes::manifest(&path, &super::read(&arguments.manifest)?)?;
    let subject = match &arguments.subject {
        Some(file) => Subject::of_file(&file.to_string_lossy(), &super::read(file)?, &manifest)?,
        None => Subject::of_link(&manifest),
    };
    let document = match arguments.format {
        Format::Slsa => slsa::statement(&manifest, &subject, &arguments.builder_id),
        Format::Spdx if manifest.describes_inputs() => {
            spdx::document(&manifest, &subject, &arguments.created)
        }
        Format::Spdx => {
            let cause = format!(
                "format {} does not record which inputs gave bytes; link again with --manifest",
                manifest.format
            );
            return Err(Error::bad_file(path, cause));
        }
    };
    let text = format!("{document:#}\n");
    match &arguments.output {
        Some(output) => {
            super::protect_files_of(&manifest);
            super::write_text(output, &text, Mode::Document)?
        }
        None => sys::print(text)?,
    }
    Ok(ExitCode::SUCCESS)
}
