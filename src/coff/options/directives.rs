//! The flags that an object passes in its `.drectve` section.

use super::config::{Coff, Config};
use super::link_flags::{ENTRY_IN_DIRECTIVE, IN_DIRECTIVES, TOPICS};
use crate::base::text::Text;
use crate::cli::flag::Token;
use crate::cli::microsoft;
use crate::cli::value::Outcome;

pub fn apply<'a>(config: &mut Config<'a>, directive: Text<'a>) -> Outcome {
    let known_exports = config.exports.list.len();
    let token = microsoft::find(IN_DIRECTIVES.iter().chain([&ENTRY_IN_DIRECTIVE]), directive);
    apply_token(config, token, "not allowed in .drectve").map_err(|cause| format!("{directive}: {cause}"))?;
    for export in &mut config.exports.list[known_exports..] {
        export.is_directive = true;
    }
    Ok(())
}

/// Applies one of link.exe's flags, for MinGW's `-Xlink`.
pub fn apply_link_flag<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let token = microsoft::find(TOPICS.iter().flat_map(|&(_, flags)| flags), text);
    apply_token(config, token, "not one of link.exe's flags")
}

fn apply_token<'a>(config: &mut Config<'a>, token: Option<Token<'a, Coff>>, if_unknown: &str) -> Outcome {
    match token {
        Some(Token::Flag(flag, value)) => flag.apply(config, value),
        Some(Token::Mistake(mistake)) => Err(mistake),
        _ => Err(if_unknown.into()),
    }
}
