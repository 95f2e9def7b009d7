//! What a section's name says about where it belongs.

/// Classes that share an output section are listed in the order in which they are laid out.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Class {
    /// It speaks to the linker, and is not written.
    #[default]
    Dropped,
    /// It goes to an output section of its own name.
    Named,
    HotText,
    Text,
    UnknownText,
    StartupText,
    ExitText,
    SplitText,
    UnlikelyText,
    ReadOnly,
    /// Exception tables.
    Lsda,
    EhFrame,
    Tdata,
    Tbss,
    InitArray,
    FiniArray,
    DataRelRo,
    BssRelRo,
    Data,
    Bss,
    LargeText,
    LargeReadOnly,
    LargeData,
    LargeBss,
}

impl Class {
    /// How many of the first [`Self::PREFIXES`] are kinds of `.text`.
    const TEXT_COUNT: usize = 7;
    /// Each class that has an output section, with the name that its sections start with.
    pub const PREFIXES: [(Self, &str); 22] = [
        (Self::HotText, ".text.hot"),
        (Self::Text, ".text"),
        (Self::UnknownText, ".text.unknown"),
        (Self::StartupText, ".text.startup"),
        (Self::ExitText, ".text.exit"),
        (Self::SplitText, ".text.split"),
        (Self::UnlikelyText, ".text.unlikely"),
        (Self::ReadOnly, ".rodata"),
        (Self::Lsda, ".gcc_except_table"),
        (Self::EhFrame, ".eh_frame"),
        (Self::Tdata, ".tdata"),
        (Self::Tbss, ".tbss"),
        (Self::InitArray, ".init_array"),
        (Self::FiniArray, ".fini_array"),
        (Self::DataRelRo, ".data.rel.ro"),
        (Self::BssRelRo, ".bss.rel.ro"),
        (Self::Data, ".data"),
        (Self::Bss, ".bss"),
        (Self::LargeText, ".ltext"),
        (Self::LargeReadOnly, ".lrodata"),
        (Self::LargeData, ".ldata"),
        (Self::LargeBss, ".lbss"),
    ];

    /// The class of an allocated section.
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        let starts = |prefix: &str| has_prefix(name, prefix);
        if starts(".text") {
            for &(class, prefix) in &Self::PREFIXES[..Self::TEXT_COUNT] {
                if class != Self::Text && starts(prefix) {
                    return class;
                }
            }
            return if is_cold_part(name) { Self::UnlikelyText } else { Self::Text };
        }
        match Self::PREFIXES[Self::TEXT_COUNT..].iter().find(|(_, prefix)| starts(prefix)) {
            Some((Self::EhFrame, prefix)) if name.len() != prefix.len() => Self::Named,
            Some(&(class, _)) => class,
            None if name == b".dynbss" => Self::Bss,
            None => Self::Named,
        }
    }

    pub fn is_text(self) -> bool {
        (Self::HotText as u8..=Self::UnlikelyText as u8).contains(&(self as u8))
    }

    pub fn is_cold(self) -> bool {
        matches!(self, Self::SplitText | Self::UnlikelyText)
    }
}

/// Whether `name` is `prefix`, or that and more after a dot.
#[inline]
pub fn has_prefix(name: &[u8], prefix: &str) -> bool {
    matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]))
}

/// GCC calls the outlined part of a function `NAME.cold`, and Clang `NAME.cold.1`.
#[inline]
fn is_cold_part(name: &[u8]) -> bool {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let end = name.len() - digits;
    let stem = &name[".text.".len().min(end)..end];
    stem.ends_with(if digits == 0 { b".cold" } else { b".cold." })
}

pub fn is_c_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Lower priorities run first, and sections without one last. `.ctors` counts the other way.
pub fn init_priority(name: &[u8]) -> u32 {
    let digits = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    match str::from_utf8(digits).ok().and_then(|digits| digits.parse::<u16>().ok()) {
        Some(priority) if has_prefix(name, ".ctors") || has_prefix(name, ".dtors") => {
            (u16::MAX - priority).into()
        }
        Some(priority) => priority.into(),
        None => u32::MAX,
    }
}
