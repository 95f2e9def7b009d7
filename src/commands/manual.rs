//! `held completions` and `held man`, both from the tables that parse the command line.

use std::process::ExitCode;

use clap::{Arg, ArgAction, CommandFactory, ValueHint};
use clap_complete::Shell;
use roff::{Roff, bold, roman};

use super::Command;
use crate::base::diag::Result;
use crate::base::{par, sys};
use crate::cli::flag::{FlagHelp, Takes};
use crate::link::{DEFAULT_BACKEND, WINDOWS_BACKENDS};

pub fn completions(shell: Shell) -> Result<ExitCode> {
    let mut taken = par::Set::default();
    let flags = DEFAULT_BACKEND.flags().into_iter().flat_map(|(_, flags)| flags);
    let (keywords, options): (Vec<_>, Vec<_>) = flags.partition(|flag| flag.is_keyword);
    let names = options.iter().flat_map(|flag| flag.names.iter().map(move |name| (*name, flag)));
    // No shell takes `-(` as a word.
    let names = names.filter(|(name, _)| name.starts_with(char::is_alphanumeric) && taken.insert(*name));
    let keywords = keywords.iter().flat_map(|keyword| keyword.names.iter().copied());
    let mut command = Command::command()
        .disable_help_flag(true)
        .args(names.map(|(name, flag)| argument(name, flag)))
        .arg(Arg::new("z").short('z').help("A keyword").value_parser(Vec::from_iter(keywords)))
        .mut_subcommands(|subcommand| subcommand.arg(Arg::new("help").long("help").action(ArgAction::Help)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "held", &mut script);
    sys::print(script)?;
    Ok(ExitCode::SUCCESS)
}

fn argument(name: &'static str, flag: &FlagHelp) -> Arg {
    let argument = Arg::new(name).help(flag.help);
    let argument = match name.parse::<char>() {
        Ok(letter) => argument.short(letter),
        Err(_) => argument.long(name),
    };
    match flag.takes {
        Takes::Nothing | Takes::OptionalValue(_) | Takes::OptionalNumber(_) => {
            argument.action(ArgAction::SetTrue)
        }
        Takes::Value(what) => argument.value_name(what).value_hint(match what {
            "FILE" => ValueHint::FilePath,
            "DIR" => ValueHint::DirPath,
            _ => ValueHint::Other,
        }),
    }
}

pub fn man() -> Result<ExitCode> {
    let mut command = Command::command();
    command.build();
    let mut page = Roff::new();
    page.control("TH", ["HELD", "1", "\"\"", concat!("held ", env!("CARGO_PKG_VERSION"))]);
    page.control("SH", ["NAME"]).text([roman("held - a hermetic, deterministic linker")]);
    page.control("SH", ["SYNOPSIS"]).text([bold("held"), roman(" [options] file...")]);
    page.control("br", []).text([bold("held"), roman(" command [arguments]")]);
    page.control("SH", ["DESCRIPTION"]).text([roman(
        "held takes GNU ld's arguments. Long options take one dash or two, and @FILE reads arguments from FILE.",
    )]);
    // The flags that every format takes are in each one's list.
    let mut topics = par::Map::default();
    for backend in [DEFAULT_BACKEND].iter().chain(&WINDOWS_BACKENDS) {
        topics.extend(backend.flags());
    }
    for (heading, flags) in topics {
        page.control("SH", [&*heading.to_uppercase()]);
        for flag in flags {
            entry(&mut page, flag.synopsis, flag.help.into());
        }
    }
    page.control("SH", ["COMMANDS"]);
    for subcommand in command.get_subcommands() {
        page.control("SS", [subcommand.clone().render_usage().to_string().trim_start_matches("Usage: ")]);
        page.text([roman(subcommand.get_about().map(ToString::to_string).unwrap_or_default())]);
        for argument in subcommand.get_arguments().filter(|argument| argument.get_id() != "help") {
            entry(
                &mut page,
                argument.to_string(),
                argument.get_help().map(ToString::to_string).unwrap_or_default(),
            );
        }
        if let Some(note) = subcommand.get_after_help() {
            page.control("PP", []).control("nf", []).text([roman(note.to_string())]).control("fi", []);
        }
    }
    sys::print(page.render())?;
    Ok(ExitCode::SUCCESS)
}

fn entry(page: &mut Roff, term: String, meaning: String) {
    page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}
