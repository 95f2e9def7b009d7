//! A row in a table of flags. The parser, `--help`, the man page and the completions all follow from the rows.

use super::argument::Bearing;
use super::common::CommonOptions;
use super::value::Outcome;
use crate::base::text::Text;
use crate::input::Rule;

/// Names the configuration that a table's flags fill in.
pub trait Format: 'static {
    type Config<'a>: Configuration<'a>;
}

/// A format's settings, of which those that all formats have are one part.
pub trait Configuration<'a> {
    fn common(&mut self) -> &mut CommonOptions<'a>;

    /// Takes an argument that is no flag.
    fn add_input(&mut self, path: Text<'a>);

    /// Takes a word after `-z` that is in no table.
    fn add_unknown_keyword(&mut self, keyword: Text) -> Outcome;
}

/// Some flags, under their heading in `--help`.
pub type Topic<F> = (&'static str, &'static [Flag<F>]);

/// A flag's names, without dashes. The first is the one that manifests use.
pub type Names = &'static [&'static str];

pub struct Flag<F: Format> {
    pub names: Names,
    pub takes: Takes,
    pub help: &'static str,
    pub bearing: Bearing,
    /// Whether the flag follows `-z`.
    pub is_keyword: bool,
    pub early: Option<Early>,
    pub action: Action<F>,
}

/// What a flag does to the configuration.
pub enum Action<F: Format> {
    Switch(for<'a> fn(&mut F::Config<'a>)),
    /// link.exe's switches are turned off by `:no`.
    Toggle(for<'a> fn(&mut F::Config<'a>, bool)),
    Store(for<'a> fn(&mut F::Config<'a>, Text<'a>)),
    Check(for<'a> fn(&mut F::Config<'a>, Text<'a>) -> Outcome),
    /// It stands for one of two flags, by whether its value names a file.
    ByPath {
        file: &'static Flag<F>,
        otherwise: &'static Flag<F>,
    },
    Refuse,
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
///
/// `FILE`, `DIR` and `LIB` are paths on the host. A path on the machine that runs or debugs the output is a `PATH`.
#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    Value(&'static str),
    /// Only in the same argument.
    OptionalValue(&'static str),
    /// In the same argument, or as the next if that is a number.
    OptionalNumber(&'static str),
}

/// What has to take effect before any response file beside it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Early {
    Rule(Rule),
    ConfigFile,
    Quoting,
}

pub enum Token<'a, F: Format> {
    /// The value is empty if there is none.
    Flag(&'static Flag<F>, Text<'a>),
    Input(Text<'a>),
    UnknownKeyword(Text<'a>),
    Mistake(String),
}

impl<F: Format> Flag<F> {
    pub const fn new(names: Names, takes: Takes, help: &'static str, action: Action<F>) -> Self {
        Self { names, takes, help, bearing: Bearing::Output, is_keyword: false, early: None, action }
    }

    /// A flag with no value.
    pub const fn switch(names: Names, help: &'static str, set: for<'a> fn(&mut F::Config<'a>)) -> Self {
        Self::new(names, Takes::Nothing, help, Action::Switch(set))
    }

    /// A switch of link.exe's, which `:no` turns off.
    pub const fn toggle(names: Names, help: &'static str, set: for<'a> fn(&mut F::Config<'a>, bool)) -> Self {
        Self::new(names, Takes::OptionalValue("no"), help, Action::Toggle(set))
    }

    /// A flag that takes any text. `--help` calls that `what`.
    pub const fn value(
        names: Names,
        what: &'static str,
        help: &'static str,
        set: for<'a> fn(&mut F::Config<'a>, Text<'a>),
    ) -> Self {
        Self::new(names, Takes::Value(what), help, Action::Store(set))
    }

    /// A flag whose value may be refused.
    pub const fn checked(
        names: Names,
        what: &'static str,
        help: &'static str,
        set: for<'a> fn(&mut F::Config<'a>, Text<'a>) -> Outcome,
    ) -> Self {
        Self::new(names, Takes::Value(what), help, Action::Check(set))
    }

    /// A flag that only changes which files may be read, or where they are.
    pub const fn for_rule(names: Names, takes: Takes, help: &'static str, rule: Rule) -> Self {
        Self::new(names, takes, help, Action::Store(|_, _| {})).sets_rule(rule)
    }

    /// A flag that asks for what held does anyway, or tunes something that it does not have.
    pub const fn without_effect(names: Names, takes: Takes, why: &'static str) -> Self {
        Self::new(names, takes, why, Action::Store(|_, _| {})).incidental()
    }

    /// A flag that would change the output in a way that held does not have.
    pub const fn refused(names: Names, why: &'static str) -> Self {
        Self::new(names, Takes::OptionalValue("..."), why, Action::Refuse)
    }

    /// The value may be left out, and is then empty.
    pub const fn optional(mut self) -> Self {
        if let Takes::Value(what) = self.takes {
            self.takes = Takes::OptionalValue(what);
        }
        self
    }

    /// The value may be left out, or be the next argument if that is a number.
    pub const fn optional_number(mut self) -> Self {
        if let Takes::Value(what) = self.takes {
            self.takes = Takes::OptionalNumber(what);
        }
        self
    }

    /// The flag cannot change the output, so manifests leave it out.
    pub const fn incidental(mut self) -> Self {
        self.bearing = Bearing::Incidental;
        self
    }

    pub const fn names_second_output(mut self) -> Self {
        self.bearing = Bearing::SecondOutput;
        self
    }

    /// The flag can change the output only if LTO runs.
    pub const fn for_plugin(mut self) -> Self {
        self.bearing = Bearing::Plugin;
        self
    }

    /// Makes the flag a keyword, which follows `-z`.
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

    pub const fn sets_quoting(mut self) -> Self {
        self.early = Some(Early::Quoting);
        self
    }

    pub fn apply<'a>(&self, config: &mut F::Config<'a>, value: Text<'a>) -> Outcome {
        match self.action {
            Action::Switch(set) => set(config),
            Action::Toggle(set) if value.is_empty() || value.eq_ignore_ascii_case(b"yes") => {
                set(config, true)
            }
            Action::Toggle(set) if value.eq_ignore_ascii_case(b"no") => set(config, false),
            Action::Toggle(_) => return Err("expected :no, or nothing".into()),
            Action::Store(set) => set(config, value),
            Action::Check(set) => set(config, value)?,
            Action::ByPath { otherwise, .. } => otherwise.apply(config, value)?,
            Action::Refuse => return Err(format!("not supported. {}", self.help)),
        }
        Ok(())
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

    /// Where in `value` a path on the host starts, which held spells in its own way.
    pub fn start_of_path(&self, value: &[u8]) -> Option<usize> {
        match self.takes {
            Takes::Value("SEGMENT,SECTION,FILE") => memchr::memchr_iter(b',', value).nth(1),
            Takes::Value("NAME=FILE") => value.iter().position(|&byte| byte == b'='),
            Takes::Value("FILE" | "@FILE" | "DIR" | "LIB") | Takes::OptionalValue("FILE" | "DIR" | "LIB") => {
                Some(0)
            }
            _ => None,
        }
    }

    pub fn rule(&self) -> Option<Rule> {
        match self.early? {
            Early::Rule(rule) => Some(rule),
            Early::ConfigFile | Early::Quoting => None,
        }
    }
}

/// The name among `flags` that is most like `name`, after the number of edits between the two.
pub fn nearest_name<F: Format>(
    flags: impl Iterator<Item = &'static Flag<F>>,
    name: &str,
) -> Option<(usize, &'static str)> {
    /// A shorter name is a few edits away from almost anything.
    const SHORTEST_SUGGESTION: usize = 4;
    /// A longer word is no slip of the finger, and would be slow to compare.
    const LONGEST_TYPO: usize = 63;
    if name.len() > LONGEST_TYPO {
        return None;
    }
    let names = flags.flat_map(|flag| flag.names).filter(|known| known.len() >= SHORTEST_SUGGESTION);
    names.map(|&known| (strsim::osa_distance(name, known), known)).min()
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
