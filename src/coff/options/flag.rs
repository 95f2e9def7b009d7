//! The rows of the tables of flags.

use super::config::Config;
use crate::base::text::Text;
use crate::cli::flag::{Names, Takes};
use crate::cli::value::Outcome;

pub type Flag = crate::cli::flag::Flag<Action>;

pub enum Action {
    Switch(fn(&mut Config)),
    /// link.exe's switches are turned off by `:no`.
    Toggle(fn(&mut Config, bool)),
    Store(for<'a> fn(&mut Config<'a>, Text<'a>)),
    Check(for<'a> fn(&mut Config<'a>, Text<'a>) -> Outcome),
    Refuse,
}

pub const fn switch(names: Names, help: &'static str, set: fn(&mut Config)) -> Flag {
    Flag::new(names, Takes::Nothing, help, Action::Switch(set))
}

pub const fn toggle(names: Names, help: &'static str, set: fn(&mut Config, bool)) -> Flag {
    Flag::new(names, Takes::OptionalValue("no"), help, Action::Toggle(set))
}

pub const fn value(
    names: Names,
    what: &'static str,
    help: &'static str,
    set: for<'a> fn(&mut Config<'a>, Text<'a>),
) -> Flag {
    Flag::new(names, Takes::Value(what), help, Action::Store(set))
}

pub const fn checked(
    names: Names,
    what: &'static str,
    help: &'static str,
    set: for<'a> fn(&mut Config<'a>, Text<'a>) -> Outcome,
) -> Flag {
    Flag::new(names, Takes::Value(what), help, Action::Check(set))
}

/// It asks for what held does anyway, or tunes something that it does not have.
pub const fn without_effect(names: Names, takes: Takes, why: &'static str) -> Flag {
    Flag::new(names, takes, why, Action::Store(|_, _| {})).incidental()
}

pub const fn refused(names: Names, why: &'static str) -> Flag {
    Flag::new(names, Takes::OptionalValue("..."), why, Action::Refuse)
}

pub fn apply<'a>(flag: &Flag, config: &mut Config<'a>, value: Text<'a>) -> Outcome {
    match flag.action {
        Action::Switch(set) => set(config),
        Action::Toggle(set) if value.is_empty() || value.eq_ignore_ascii_case(b"yes") => set(config, true),
        Action::Toggle(set) if value.eq_ignore_ascii_case(b"no") => set(config, false),
        Action::Toggle(_) => return Err("expected :no, or nothing".into()),
        Action::Store(set) => set(config, value),
        Action::Check(set) => set(config, value)?,
        Action::Refuse => return Err(format!("not supported. {}", flag.help)),
    }
    Ok(())
}
