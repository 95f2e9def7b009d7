//! The debug info that an input has and the PDB will lack. Each loss becomes a warning, and none fails the link.

#[derive(Default)]
pub struct Losses {
    /// Why none of the input's types can be used.
    pub all_types: Option<String>,
    /// The first record that was not understood.
    pub first_record: Option<String>,
}

impl Losses {
    #[cold]
    pub fn record(&mut self, what: std::fmt::Arguments) {
        if self.first_record.is_none() {
            self.first_record = Some(what.to_string());
        }
    }
}
