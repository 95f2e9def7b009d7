//! The table of `--cref`, as GNU ld prints it.

use crate::input::InputId;

const NAME_COLUMN: usize = 50;

#[derive(Default)]
pub struct CrossReferences(String);

impl CrossReferences {
    /// The file that defines the symbol comes first, and then those that use it.
    pub fn add<'a>(&mut self, mut symbol: String, files: impl Iterator<Item = InputId<'a>>) {
        for file in files {
            self.0 += &format!("{symbol:width$} {file}\n", width = NAME_COLUMN - 1);
            // Only the first line names the symbol.
            symbol.clear();
        }
    }

    pub fn into_text(self) -> String {
        format!("\nCross Reference Table\n\n{:NAME_COLUMN$}File\n{}", "Symbol", self.0)
    }
}
