//! Applies a command line's flags in turn, and records those that a manifest needs.

use super::argument::{Argument, Bearing};
use super::flag::{Action, Configuration, Flag, Format, Token};
use super::gnu;
use super::value::Outcome;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{BString, Text, join};
use crate::input::{self, Files};

/// A flag with its value, or an input.
pub struct Word<'a, F: Format> {
    pub token: Token<'a, F>,
    /// The whole argument, where manifests and messages are to show it as it was written. Otherwise they
    /// show it in GNU ld's syntax, under the flag's first name.
    pub as_written: Option<Text<'a>>,
}

impl<'a, F: Format> From<Token<'a, F>> for Word<'a, F> {
    fn from(token: Token<'a, F>) -> Self {
        Self { token, as_written: None }
    }
}

/// Applies `words` to `config`. Gives all the mistakes among them, so that a user can mend them in one go.
pub fn apply_all<'a, F: Format>(
    config: &mut F::Config<'a>,
    words: Vec<Word<'a, F>>,
    files: &mut Files<'a>,
) -> Result<Vec<Error>> {
    // Expansion has applied the rules as it met them. Now they come in their final order.
    files.forget_rules();
    let mut mistakes = Vec::new();
    for Word { token, as_written } in words {
        let outcome = match token {
            Token::Flag(flag, written) => {
                let flag = disambiguate(flag, written, files);
                let value = match flag.start_of_path(written) {
                    None => written,
                    Some(0) => paths::portable(written),
                    Some(start) => {
                        files.arena.text(join!(written[..start], paths::portable(&written[start..])))
                    }
                };
                if let Some(rule) = flag.rule() {
                    files.apply_rule(rule, value)?;
                }
                let text = match as_written {
                    Some(argument) => join!(argument[..argument.len() - written.len()], value),
                    None => gnu::spell(flag, value),
                };
                apply_flag(config, flag, value, text)
            }
            Token::Input(path) => {
                let path = paths::portable(path);
                config.add_input(path);
                config.common().arguments.push(Argument::plain(path.into()));
                Ok(())
            }
            Token::UnknownKeyword(keyword) => config.add_unknown_keyword(keyword),
            Token::Mistake(message) => Err(message),
        };
        if let Err(message) = outcome {
            mistakes.push(Error::Usage(message));
        }
    }
    Ok(mistakes)
}

/// A flag such as `-R` has two meanings, and a manifest records the one that applied.
fn disambiguate<F: Format>(flag: &'static Flag<F>, value: Text, files: &Files) -> &'static Flag<F> {
    match flag.action {
        Action::ByPath { file, .. } if input::is_file(files, value) => file,
        Action::ByPath { otherwise, .. } => otherwise,
        _ => flag,
    }
}

/// `text` is the flag with its value, for manifests and messages.
fn apply_flag<'a, F: Format>(
    config: &mut F::Config<'a>,
    flag: &Flag<F>,
    value: Text<'a>,
    text: BString,
) -> Outcome {
    // `-L"lib\" a.o` is one argument there, and a folder that is not found would hide the loss of the other.
    if paths::BACKSLASH_SEPARATES && flag.start_of_path(value).is_some() && value.contains(&b'"') {
        return Err(format!("{text}: on Windows, no path holds a quote; a `\\` before a quote escapes it"));
    }
    flag.apply(config, value).map_err(|cause| format!("{text}: {cause}"))?;
    if bears_on_output(flag.bearing, value) {
        let names_an_output = flag.bearing == Bearing::SecondOutput && !value.is_empty();
        let start_of_output = if names_an_output { Some(text.len() - value.len()) } else { None };
        let argument = Argument { text, bearing: flag.bearing, rule: flag.rule(), start_of_output };
        config.common().arguments.push(argument);
    }
    Ok(())
}

fn bears_on_output(bearing: Bearing, value: Text) -> bool {
    // GCC names a new temporary file on every run. The other options only make ThinLTO faster.
    let incidental: [&[u8]; 5] =
        [b"-fresolution=", b"-flto-jobs=", b"jobs=", b"cache-dir=", b"cache-policy="];
    match bearing {
        Bearing::Output | Bearing::SecondOutput => true,
        Bearing::Plugin => !incidental.iter().any(|start| value.starts_with(start)),
        Bearing::Incidental => false,
    }
}
