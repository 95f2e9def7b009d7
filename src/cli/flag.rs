//! A row in a table of flags. The parser, `--help`, the man page and the completions all follow from the rows.

use crate::base::text::{BString, Text};
use crate::input::Rule;

/// Without dashes. The first is the one that manifests use.
pub type Names = &'static [&'static str];

/// `Action` says what the flag does to a format's own configuration.
pub struct Flag<Action> {
    pub names: Names,
    pub takes: Takes,
    pub help: &'static str,
    pub bearing: Bearing,
    /// It follows `-z`.
    pub is_keyword: bool,
    pub early: Option<Early>,
    pub action: Action,
}

/// A row without its action, which is all that a manual needs.
pub struct FlagHelp {
    pub names: Names,
    pub takes: Takes,
    pub help: &'static str,
    pub is_keyword: bool,
    /// As it is written, such as `--entry=SYMBOL`.
    pub synopsis: String,
}

/// What follows a flag, with the name that `--help` gives it.
#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    Value(&'static str),
    /// Only in the same argument.
    OptionalValue(&'static str),
    /// In the same argument, or as the next if that is a number.
    OptionalNumber(&'static str),
}

/// Whether a flag belongs in a manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bearing {
    Output,
    /// Only if the plugin runs.
    Plugin,
    /// It cannot change the output's bytes.
    Incidental,
}

/// What has to take effect before any response file beside it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Early {
    Rule(Rule),
    ConfigFile,
}

pub enum Token<'a, Action: 'static> {
    /// The value is empty if there is none.
    Flag(&'static Flag<Action>, Text<'a>),
    Input(Text<'a>),
    UnknownKeyword(Text<'a>),
    Mistake(String),
}

/// A flag with its value, or an input, as manifests and `--repro` record it.
pub struct Argument {
    pub text: BString,
    pub bearing: Bearing,
    pub rule: Option<Rule>,
}

impl Argument {
    pub fn plain(text: BString) -> Self {
        Self { text, bearing: Bearing::Output, rule: None }
    }
}

impl<Action> Flag<Action> {
    pub const fn new(names: Names, takes: Takes, help: &'static str, action: Action) -> Self {
        Self { names, takes, help, bearing: Bearing::Output, is_keyword: false, early: None, action }
    }

    pub const fn optional(mut self) -> Self {
        if let Takes::Value(what) = self.takes {
            self.takes = Takes::OptionalValue(what);
        }
        self
    }

    pub const fn optional_number(mut self) -> Self {
        if let Takes::Value(what) = self.takes {
            self.takes = Takes::OptionalNumber(what);
        }
        self
    }

    pub const fn incidental(mut self) -> Self {
        self.bearing = Bearing::Incidental;
        self
    }

    pub const fn for_plugin(mut self) -> Self {
        self.bearing = Bearing::Plugin;
        self
    }

    pub const fn z(mut self) -> Self {
        self.is_keyword = true;
        self
    }

    pub const fn sets_rule(mut self, rule: Rule) -> Self {
        self.early = Some(Early::Rule(rule));
        self
    }

    pub const fn names_config_file(mut self) -> Self {
        self.early = Some(Early::ConfigFile);
        self
    }

    pub fn describe(&self, synopsis: String) -> FlagHelp {
        FlagHelp {
            names: self.names,
            takes: self.takes,
            help: self.help,
            is_keyword: self.is_keyword,
            synopsis,
        }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn rule(&self) -> Option<Rule> {
        match self.early? {
            Early::Rule(rule) => Some(rule),
            Early::ConfigFile => None,
        }
    }
}

/// The part of `--help` that lists the flags.
pub fn help(topics: &[(&str, Vec<FlagHelp>)]) -> String {
    const COLUMN: usize = 34;
    let mut text = String::new();
    for (heading, flags) in topics {
        text += &format!("\n{heading}:\n");
        for FlagHelp { synopsis, help, .. } in flags {
            text += &format!("  {synopsis:COLUMN$}");
            if synopsis.len() >= COLUMN {
                text += &format!("\n  {:COLUMN$}", "");
            }
            text += &format!("{help}\n");
        }
    }
    text
}
