//! Tells apart the reasons for which linkers refuse a link.

pub fn have_one_cause(ld64_messages: &str, lld_messages: &str) -> bool {
    ld64_messages.contains("duplicate symbol") == lld_messages.contains("duplicate symbol")
}

/// Which members are linked decides which names are missing or defined twice.
pub fn follows_from_a_choice(messages: &str) -> bool {
    messages.contains("duplicate symbol") || messages.contains("undefined symbol")
}
