//! What a linker says it did: its map, and its lists of files and of collected and folded sections.

use crate::bytes::Name;

#[derive(Default)]
pub struct Map {
    pub outputs: Vec<OutputRow>,
    pub inputs: Vec<InputRow>,
    /// From `--trace`.
    pub files: Vec<Name>,
    pub collected: Vec<Name>,
    /// Each section that was folded, after the one that took its place.
    pub folded: Vec<(Name, Name)>,
}

#[derive(PartialEq)]
pub struct OutputRow {
    pub name: Name,
    pub address: u64,
    pub load_address: u64,
    pub size: u64,
}

pub struct InputRow {
    /// `FILE:(SECTION)`.
    pub label: Name,
    /// Its index in [`Map::outputs`].
    pub output: usize,
    pub address: u64,
    pub size: u64,
    pub symbols: Vec<(Name, u64)>,
}

impl InputRow {
    /// The name of a section that the linker made.
    pub fn internal_name(&self) -> Option<Name> {
        self.label.strip_prefix("<internal>:(")?.strip_suffix(')')
    }

    pub fn lists(&self, name: &str) -> bool {
        self.symbols.iter().any(|symbol| symbol.0 == name)
    }
}

impl Map {
    pub fn parse(map: Name, printed: Name) -> Self {
        let mut parsed = Self::default();
        for line in map.lines().skip(1) {
            // The rest of a name that has a newline in it is no row.
            parsed.add_row(line);
        }
        let mut selected = "";
        for line in printed.lines() {
            if let Some(label) = line.strip_prefix("removing unused section ") {
                parsed.collected.push(label);
            } else if let Some(label) = line.strip_prefix("selected section ") {
                selected = label;
            } else if let Some(label) = line.strip_prefix("  removing identical section ") {
                parsed.folded.push((selected, label));
            } else {
                parsed.files.push(line);
            }
        }
        parsed
    }

    fn add_row(&mut self, line: Name) -> Option<()> {
        let (address, rest) = number(line)?;
        let (load_address, rest) = number(rest)?;
        let (size, rest) = number(rest)?;
        let (_, rest) = number(rest)?;
        if let Some(name) = rest.strip_prefix("                ") {
            self.inputs.last_mut()?.symbols.push((name, address));
        } else if let Some(label) = rest.strip_prefix("        ") {
            let output = self.outputs.len() - 1;
            self.inputs.push(InputRow { label, output, address, size, symbols: Vec::new() });
        } else {
            self.outputs.push(OutputRow { name: rest, address, load_address, size });
        }
        Some(())
    }
}

fn number(text: Name) -> Option<(u64, Name)> {
    let (digits, rest) = text.trim_ascii_start().split_once(' ')?;
    Some((u64::from_str_radix(digits, 16).ok()?, rest))
}
