//! The programs that this process has started.

/// Windows sends Ctrl-C to every program of a console, so none is left for held to end.
pub struct Descendants;

impl Descendants {
    pub fn from_now_on() -> Self {
        Self
    }

    pub fn end(&self) {}
}
