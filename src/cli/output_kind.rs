//! What a link makes. The names are also keys of `held.toml`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputKind {
    #[default]
    Pie,
    /// An executable with a fixed address.
    NoPie,
    Static,
    /// It has no interpreter, and relocates itself.
    StaticPie,
    Shared,
    /// An object for a later link: `-r`.
    Relocatable,
}

impl OutputKind {
    pub const ALL: [Self; 6] =
        [Self::Pie, Self::NoPie, Self::Static, Self::StaticPie, Self::Shared, Self::Relocatable];

    pub fn is_relocatable(self) -> bool {
        self == Self::Relocatable
    }

    pub fn is_shared(self) -> bool {
        self == Self::Shared
    }

    /// Whether it runs with no loader.
    pub fn is_static(self) -> bool {
        matches!(self, Self::Static | Self::StaticPie)
    }

    /// Whether its address is chosen when it is loaded.
    pub fn is_position_independent(self) -> bool {
        matches!(self, Self::Pie | Self::StaticPie | Self::Shared)
    }

    /// The compiler flag that asks for it.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Pie => "-pie",
            Self::NoPie => "-no-pie",
            Self::Static => "-static",
            Self::StaticPie => "-static-pie",
            Self::Shared => "-shared",
            Self::Relocatable => "-r",
        }
    }
}
