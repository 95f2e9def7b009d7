//! The report as one page that needs no network.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::summary::Report;
use crate::analysis::wording;

/// The parts form one module, in which each uses only those before it.
const SCRIPT: &str = concat!(
    include_str!("treemap.js"),
    include_str!("elements.js"),
    include_str!("data.js"),
    include_str!("address.js"),
    include_str!("lists.js"),
    include_str!("places.js"),
    include_str!("listings.js"),
    include_str!("map.js"),
    include_str!("search.js"),
    include_str!("panel.js"),
    include_str!("main.js"),
);

/// The data goes in as Base64 of gzipped JSON, which is a tenth of the size, and in which no name can
/// be taken for markup.
pub fn render(report: &Report) -> String {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::new(2));
    let packed = gzip.write_all(wording::json(report).as_bytes()).and_then(|()| gzip.finish());
    include_str!("page.html")
        .replacen("/* page.css */", include_str!("page.css"), 1)
        .replacen("/* page.js */", SCRIPT, 1)
        .replacen("DATA", &BASE64_STANDARD.encode(packed.expect("writing to memory cannot fail")), 1)
}
