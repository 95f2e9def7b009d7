//! What kind of bytes a section holds.

use serde::{Deserialize, Serialize};

use crate::inspect::image::{Role, Section};

const UNWIND_SECTIONS: [&str; 9] = [
    ".eh_frame",
    ".eh_frame_hdr",
    ".gcc_except_table",
    ".sframe",
    ".pdata",
    ".xdata",
    "__TEXT,__unwind_info",
    "__TEXT,__eh_frame",
    "__TEXT,__gcc_except_tab",
];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contents {
    Code,
    Data,
    Unwind,
    Debug,
    /// Tables for the loader and for tools, headers and padding.
    #[default]
    Other,
}

impl Contents {
    pub fn of(section: &Section) -> Self {
        if section.is_code {
            return Self::Code;
        }
        if UNWIND_SECTIONS.contains(&&*section.name) {
            return Self::Unwind;
        }
        match section.role {
            Role::DebugInfo => Self::Debug,
            Role::Contents if section.is_loaded => Self::Data,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Data => "data",
            Self::Unwind => "unwind tables",
            Self::Debug => "debug info",
            Self::Other => "other tables and padding",
        }
    }
}
