//! The flags that an object passes in its `.drectve` section.

use super::config::Config;
use super::link_flags::{ENTRY_IN_DIRECTIVE, IN_DIRECTIVES};
use crate::base::text::Text;
use crate::cli::flag::Token;
use crate::cli::microsoft;
use crate::cli::value::Outcome;

pub fn apply<'a>(config: &mut Config<'a>, directive: Text<'a>) -> Outcome {
    let known_exports = config.exports.list.len();
    let token = microsoft::find(IN_DIRECTIVES.iter().chain([&ENTRY_IN_DIRECTIVE]), directive);
    let outcome = match token {
        Some(Token::Flag(flag, value)) => flag.apply(config, value),
        Some(Token::Mistake(mistake)) => Err(mistake),
        _ => Err("not allowed in .drectve".into()),
    };
    outcome.map_err(|cause| format!("{directive}: {cause}"))?;
    for export in &mut config.exports.list[known_exports..] {
        export.is_directive = true;
    }
    Ok(())
}
