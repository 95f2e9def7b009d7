//! A map in lld's columns: each input section with its symbols.

use foldhash::HashMap;

use crate::bytes::Name;

/// The file of the sections that the linker makes.
pub const INTERNAL: &str = "<internal>";

pub struct Map {
    /// By address.
    pub rows: Vec<Row>,
    /// For each name, the rows that list it and its address in each.
    pub symbols: HashMap<Name, Vec<(usize, u32)>>,
}

/// An input section.
pub struct Row {
    pub address: u32,
    pub size: u32,
    pub output: Name,
    pub file: Name,
    pub section: Name,
    pub symbols: Vec<Name>,
}

impl Map {
    pub fn parse(text: Name) -> Self {
        let mut map = Self { rows: Vec::new(), symbols: HashMap::default() };
        let mut output = "";
        for line in text.lines().skip(1) {
            let address = u32::from_str_radix(&line[..8], 16).expect("the map is damaged");
            if line.get(24..40) == Some("                ") {
                let name = &line[40..];
                map.symbols.entry(name).or_default().push((map.rows.len() - 1, address));
                map.rows.last_mut().expect("the map is damaged").symbols.push(name);
            } else if line.get(24..32) == Some("        ") {
                let size = u32::from_str_radix(&line[9..17], 16).expect("the map is damaged");
                let (file, section) = line[32..line.len() - 1].rsplit_once(":(").expect("the map is damaged");
                map.rows.push(Row { address, size, output, file, section, symbols: Vec::new() });
            } else {
                output = &line[24..];
            }
        }
        map
    }

    /// The row that holds this byte.
    pub fn row_at(&self, address: u32) -> Option<usize> {
        let before = &self.rows[..self.rows.partition_point(|row| row.address <= address)];
        let index = before.iter().rposition(|row| row.size > 0)?;
        (address - before[index].address < before[index].size).then_some(index)
    }

    pub fn listings(&self, name: &str) -> &[(usize, u32)] {
        self.symbols.get(name).map_or(&[], Vec::as_slice)
    }
}

impl Row {
    pub fn label(&self) -> String {
        format!("{}:({})", self.file, self.section)
    }
}
