//! Which sections of the image go into others, by `/merge` and by default.

use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::text::Text;
use crate::coff::arch::RelocationKind;
use crate::coff::program::Program;
use crate::coff::section::Section;

const DEFAULTS: [(&str, &str); 6] = [
    (".00cfg", ".rdata"),
    (".bss", ".data"),
    (".didat", ".rdata"),
    (".edata", ".rdata"),
    (".idata", ".rdata"),
    (".xdata", ".rdata"),
];
const MINGW_DEFAULTS: [(&str, &str); 3] = [(".CRT", ".rdata"), (".ctors", ".rdata"), (".dtors", ".rdata")];

/// For each name that is merged, the one at the end of its chain. `import_parts` are the sections of `.idata` and `.didat`.
pub fn destinations<'a>(program: &Program<'a>, import_parts: &[&Section]) -> Result<Map<Text<'a>, Text<'a>>> {
    let config = program.config;
    let mut destinations = follow_chains(config.image.merges.clone())?;
    // The delay imports of `dlltool -y` fill their slots as the program runs.
    let mut writable = Vec::new();
    for section in import_parts {
        let holds_address = section
            .relocations
            .iter()
            .any(|relocation| program.kind_of(relocation) == RelocationKind::Address64);
        if section.name.starts_with(b".didat") && section.is_writable() {
            writable.push(".didat");
        } else if section.name == ".idata$5" && holds_address {
            writable.push(".idata");
        }
    }
    let mingw_defaults = if config.is_mingw() { &MINGW_DEFAULTS[..] } else { &[] };
    for &(from, to) in DEFAULTS.iter().chain(mingw_defaults) {
        let name = Text::from(from);
        let to = Text::from(to);
        // Flags come first, and a default that would lead round in a circle is left out.
        if !writable.contains(&from) && destinations.get(to) != Some(&name) {
            destinations.entry(name).or_insert(to);
        }
    }
    follow_chains(destinations)
}

/// Points each name at the end of its chain. A merge of a section into itself only turns a default off.
fn follow_chains<'a>(mut merges: Map<Text<'a>, Text<'a>>) -> Result<Map<Text<'a>, Text<'a>>> {
    for start in 0..merges.len() {
        let mut chain = Set::default();
        let mut name = *merges.get_index(start).expect("it has that many").0;
        while let Some(&next) = merges.get(name)
            && next != name
        {
            if !chain.insert(name) {
                return Err(Error::Usage(format!(
                    "/merge:{name}={next}: the sections would be merged in a circle"
                )));
            }
            name = next;
        }
        // Later chains that join this one then end after a step.
        for link in chain {
            merges[link] = name;
        }
    }
    Ok(merges)
}
