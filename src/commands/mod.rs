//! The command line: a link by default, or a subcommand.

mod attest;
mod audit;
mod cc;
mod diff;
mod explain;
mod install;
mod lock;
mod manual;
mod output;
mod profile;
mod progress;
mod replay;
mod report;
mod setup;
mod split;
mod sysroot;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::base::diag::{Error, Result};
use crate::base::reporter;
use crate::base::sys::{self, paths};
use crate::base::text::{BString, ByteSlice};
use crate::cli::{darwin, microsoft};
use crate::input::Files;
use crate::link::driver;
use crate::toolchain::pinned::{launcher, own_link};
use crate::toolchain::symbol_check;

/// As diff(1) has it: 0 and 1 are answers, and 2 is the lack of one.
const TROUBLE: u8 = 2;

/// A hermetic, deterministic linker. Without a subcommand it takes GNU ld's arguments, after `-flavor link` link.exe's,
/// and after `-flavor darwin` ld64's.
#[derive(Parser)]
#[command(name = "held", bin_name = "held", disable_help_subcommand = true)]
enum Command {
    Setup(setup::Arguments),
    Lock(lock::Arguments),
    Install(install::Arguments),
    Cc(cc::Arguments),
    Sysroot(sysroot::Arguments),
    Verify(verify::Arguments),
    Audit(audit::Arguments),
    Diff(diff::Arguments),
    Explain(explain::Arguments),
    Report(report::Arguments),
    Profile(profile::Arguments),
    Attest(attest::Arguments),
    Split(split::Arguments),
    /// Print a shell's completions for held
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

/// Runs held with a process's arguments, the program's name first.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let args = Vec::from_iter(args.into_iter().map(paths::of_os_string));
    sys::with_main_stack(|| run_as_named(args))
}

fn run_as_named(args: Vec<BString>) -> ExitCode {
    let Some((program, rest)) = args.split_first() else { return link(&[]) };
    let name = launcher::name_behind_links(paths::command_name(program).as_ref());
    match (name.as_bytes(), rest.first()) {
        // A compiler driver runs held by these names, and its first input may be called `diff`.
        (b"ld" | b"real-ld", _) if launcher::is_installed() => {
            link_for_pinned_compiler(rest).unwrap_or_else(|error| fail(&error, ExitCode::FAILURE))
        }
        (b"ld" | b"ld.held" | b"real-ld", _) => link(rest),
        (b"held-link" | b"lld-link", _) if !is_flavored(rest) => link_with_leading(&microsoft::FLAVOR, rest),
        (b"ld64.held" | b"ld64.lld", _) if !is_flavored(rest) => link_with_leading(&darwin::FLAVOR, rest),
        // Configure scripts ask a cross linker what it can do, and pass no `-m`.
        (b"x86_64-w64-mingw32-ld", _) => link_with_leading(&["-m", "i386pep"], rest),
        (b"held-cc", _) => cc::run(rest),
        (b"held-c++", _) => cc::run_for_cxx(rest),
        (b"held-symbol-check", _) => match symbol_check::run(rest) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => fail(&error, ExitCode::FAILURE),
        },
        // Debian's MinGW GCC takes no other program from a -B.
        (b"collect2", _) if !launcher::is_installed() => link(rest),
        (name, _) if launcher::is_launcher(name) => match launcher::run(&name.to_str_lossy(), rest) {
            Ok(true) => ExitCode::SUCCESS,
            Ok(false) => ExitCode::FAILURE,
            Err(error) => fail(&error, ExitCode::FAILURE),
        },
        // This compares strings and builds no parser, so a link pays nothing for clap.
        (_, Some(first)) if first.to_str().is_ok_and(Command::has_subcommand) => subcommand(args),
        (_, Some(first)) if is_meant_as_a_command(first) => unknown_command(program, first, &rest[1..]),
        _ => link(rest),
    }
}

/// Whether the arguments start with a `-flavor`, which rustc passes to a linker of any name.
fn is_flavored(args: &[BString]) -> bool {
    args.first_chunk::<2>().is_some_and(|first| *first == microsoft::FLAVOR || *first == darwin::FLAVOR)
}

/// Whether the first argument is a plain word that names no file, so that a link could only fail.
fn is_meant_as_a_command(word: &BString) -> bool {
    !word.is_empty() && word.iter().all(u8::is_ascii_alphabetic) && !paths::as_path(word).exists()
}

fn unknown_command(program: &BString, word: &BString, rest: &[BString]) -> ExitCode {
    if word == "help" {
        return match rest.first() {
            Some(topic) if topic.to_str().is_ok_and(Command::has_subcommand) => {
                subcommand(vec![program.clone(), topic.clone(), "--help".into()])
            }
            _ => link(&["--help".into()]),
        };
    }
    let parser = Command::command();
    let mut commands: Vec<&str> = parser.get_subcommands().map(clap::Command::get_name).collect();
    commands.push("help");
    let cure = match intended_command(&word.to_str_lossy(), &commands) {
        Some(command) => format!("did you mean `held {command}`?"),
        None if word == "version" => "did you mean `held --version`?".into(),
        None => "`held help` lists the commands".into(),
    };
    fail(&Error::Usage(format!("{word} is neither a file nor a command; {cure}")), ExitCode::FAILURE)
}

/// The one of `commands` that `word` is a slip for.
fn intended_command<'a>(word: &str, commands: &[&'a str]) -> Option<&'a str> {
    let is_slip_for = |command: &str| {
        let most_edits = if command.len() > 5 { 2 } else { 1 };
        strsim::osa_distance(word, command) <= most_edits
    };
    commands.iter().copied().find(|command| is_slip_for(command))
}

fn link(args: &[BString]) -> ExitCode {
    let arena = driver::arena();
    driver::link(args, Files::new(&arena))
}

fn link_with_leading(flags: &[&str], args: &[BString]) -> ExitCode {
    let mut all: Vec<BString> = flags.iter().map(|&flag| flag.into()).collect();
    all.extend_from_slice(args);
    link(&all)
}

fn link_for_pinned_compiler(args: &[BString]) -> Result<ExitCode> {
    let arena = driver::arena();
    let mut files = Files::new(&arena);
    let args = own_link::arguments(args, &mut files)?;
    Ok(driver::link(&args, files))
}

fn subcommand(args: Vec<BString>) -> ExitCode {
    let answer = match Command::parse_from(args.iter().map(|arg| paths::as_path(arg))) {
        Command::Cc(arguments) => {
            Ok(cc::run(&Vec::from_iter(arguments.flags.into_iter().map(paths::of_os_string))))
        }
        Command::Setup(arguments) => setup::run(&arguments),
        Command::Lock(arguments) => lock::run(&arguments),
        Command::Install(arguments) => install::run(&arguments),
        Command::Sysroot(arguments) => sysroot::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Audit(arguments) => audit::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Profile(arguments) => profile::run(&arguments),
        Command::Attest(arguments) => attest::run(&arguments),
        Command::Split(arguments) => split::run(&arguments),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
    };
    answer.unwrap_or_else(|error| fail(&error, TROUBLE.into()))
}

fn fail(error: &Error, code: ExitCode) -> ExitCode {
    reporter::report(error);
    code
}

/// The exit code of a yes or a no.
fn answer(is_yes: bool) -> ExitCode {
    if is_yes { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
