//! The jobs that not every host can do. Each has another program do part of its work.

#[derive(Clone, Copy, PartialEq)]
pub enum Ability {
    LtoByClang,
    LtoByGcc,
    LtoByPlugin,
    BuildingTwice,
    SettingUp,
}

impl Ability {
    /// The job as its user asks for it, and what they can do in its place.
    pub(super) fn name_and_cure(self) -> (&'static str, &'static str) {
        const WITHOUT_LTO: &str = "link on Linux, or compile without -flto";
        match self {
            Self::LtoByClang => ("--lto-compiler", WITHOUT_LTO),
            Self::LtoByGcc => ("--lto-compiler with GCC", WITHOUT_LTO),
            Self::LtoByPlugin => ("LTO by --plugin", WITHOUT_LTO),
            Self::BuildingTwice => (
                "`held audit` with a build's command",
                "build twice yourself, and give it the two logs or folders",
            ),
            Self::SettingUp => ("`held setup`", "give Clang --ld-path with the path of held"),
        }
    }
}
