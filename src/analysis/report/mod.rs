//! Where a binary's bytes come from, as a table, as JSON or as a page.

mod binary;
mod contents;
mod growth;
mod limit;
mod listed;
mod names;
pub mod page;
mod pairing;
mod summary;
mod table;

pub use growth::compare_with_base;
pub use limit::GrowthLimit;
pub use summary::Report;

use crate::base::diag::Result;
use crate::input;
use crate::link::{Link, backend_of_file};

/// The report on a link, which has made `output`.
pub fn of_link(link: &dyn Link, output: &[u8]) -> Report {
    let path = link.output_path().to_string();
    let image = backend_of_file(output).and_then(|backend| backend.image(&path, output).ok());
    let mut sizes = link.sizes(output);
    listed::add_missing(&mut sizes, output, None);
    Report::new(&path, output.len() as u64, sizes, image.as_ref())
}

/// Whether `bytes` are what [`of_file`] takes, and so no manifest.
pub fn is_binary_or_json(bytes: &[u8]) -> bool {
    let is_json = input::text(b"".into(), bytes).is_ok_and(|text| text.trim_ascii_start().starts_with(b"{"));
    is_json || backend_of_file(bytes).is_some()
}

/// The report on a binary of any linker, or the one that was stored as JSON.
pub fn of_file(path: &str, bytes: &[u8]) -> Result<Report> {
    let Some(backend) = backend_of_file(bytes) else {
        return Report::parse(path, input::utf8(path, bytes)?);
    };
    let image = backend.image(path, bytes)?;
    let mut sizes = binary::sizes(&image);
    listed::add_missing(&mut sizes, bytes, Some(binary::SOURCE));
    Ok(Report::new(path, bytes.len() as u64, sizes, Some(&image)))
}
