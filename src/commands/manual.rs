//! `held completions` and `held man`, both from the tables that parse the command line.

use std::process::ExitCode;

use clap::{Arg, ArgAction, CommandFactory, ValueHint};
use clap_complete::Shell;
use roff::{Roff, bold, roman};

use super::Command;
use crate::base::diag::Result;
use crate::base::{par, sys};
use crate::cli::flag::{FlagHelp, Takes};
use crate::link::{DEFAULT_BACKEND, OTHER_BACKENDS};

pub fn completions(shell: Shell) -> Result<ExitCode> {
    let mut command = Command::command().disable_help_flag(true);
    let mut keywords: Vec<&str> = Vec::new();
    let mut seen = par::Set::default();
    for flag in DEFAULT_BACKEND.flags().into_iter().flat_map(|(_, flags)| flags) {
        for &name in flag.names.iter() {
            // No shell takes `-(` as a word.
            let is_word = name.starts_with(char::is_alphanumeric);
            if flag.is_keyword {
                keywords.push(name);
            } else if is_word && seen.insert(name) {
                command = command.arg(argument(name, &flag));
            }
        }
    }
    let mut command = command
        .arg(Arg::new("z").short('z').help("A keyword").value_parser(keywords))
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
    let mut page = Roff::new();
    page.control("TH", ["HELD", "1", "\"\"", concat!("held ", env!("CARGO_PKG_VERSION"))]);
    page.control("SH", ["NAME"]).text([roman("held - a hermetic, deterministic linker")]);
    page.control("SH", ["SYNOPSIS"]).text([bold("held"), roman(" [options] file...")]);
    page.control("br", []).text([bold("held"), roman(" command [arguments]")]);
    page.control("SH", ["DESCRIPTION"]).text([roman(
        "held takes GNU ld's arguments. Long options take one dash or two, and @FILE reads arguments from FILE.",
    )]);
    add_flags(&mut page);
    page.control("SH", ["COMMANDS"]);
    let mut command = Command::command();
    command.build();
    for subcommand in command.get_subcommands() {
        add_subcommand(&mut page, subcommand);
    }
    sys::print(page.render())?;
    Ok(ExitCode::SUCCESS)
}

fn add_flags(page: &mut Roff) {
    // The flags that every format takes are in each one's list, and the map keeps one copy of their topics.
    let mut topics = par::Map::default();
    for backend in [DEFAULT_BACKEND].iter().chain(&OTHER_BACKENDS) {
        topics.extend(backend.flags());
    }
    for (heading, flags) in topics {
        page.control("SH", [&*heading.to_uppercase()]);
        for flag in flags {
            add_entry(page, flag.synopsis, flag.help.into());
        }
    }
}

fn add_subcommand(page: &mut Roff, subcommand: &clap::Command) {
    let usage = subcommand.clone().render_usage().to_string();
    page.control("SS", [usage.trim_start_matches("Usage: ")]);
    page.text([roman(subcommand.get_about().unwrap_or_default().to_string())]);
    for argument in subcommand.get_arguments() {
        if argument.get_id() != "help" {
            add_entry(page, argument.to_string(), argument.get_help().unwrap_or_default().to_string());
        }
    }
    if let Some(note) = subcommand.get_after_help() {
        page.control("PP", []).control("nf", []).text([roman(note.to_string())]).control("fi", []);
    }
}

fn add_entry(page: &mut Roff, term: String, meaning: String) {
    page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}
