//! The man page, the shell completions, and the example in the architecture page.

use crate::common::*;

#[test]
fn the_man_page_has_every_flag_and_command() {
    x86_64(|t| {
        let page = t.sh("$HELD man >held.1; MANWIDTH=200 man --warnings -l held.1 2>warnings");
        assert_eq!(t.text("warnings"), "");
        let help = t.held("--help").succeeds();
        let flags = help.lines().filter(|line| line.starts_with("  -"));
        let names: Vec<_> = flags.filter_map(|line| line.split_whitespace().next()).collect();
        assert!(names.len() > 100);
        for name in names {
            page.says(name);
        }
        page.says("held explain").says("--allow-plugin");
        let commands = t.sh(r"$HELD completions fish | sed -n 's/.*needs_command.* -a .\([a-z]*\). .*/\1/p'");
        commands.says("split");
        let listed = help.lines().find(|line| line.starts_with("  setup, ")).unwrap();
        assert_eq!(Vec::from_iter(listed.trim().split(", ")), Vec::from_iter(commands.lines()));
    });
}

#[test]
fn bash_completes_flags_keywords_and_commands() {
    x86_64(|t| {
        for (words, completion) in [
            ("--gc-sec", "--gc-sections"),
            ("-z nocopy", "nocopyreloc"),
            ("expl", "explain"),
            ("report --ba", "--base"),
        ] {
            let script = format!(
                "source <($HELD completions bash); COMP_WORDS=(held {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 set +eu; _held held ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
            );
            assert_eq!(t.sh(&script).trim(), completion);
        }
        for shell in ["zsh", "fish"] {
            t.held(&format!("completions {shell}")).succeeds().says("why-live");
        }
    });
}

#[test]
fn help_is_a_command_and_a_slip_gets_a_suggestion() {
    x86_64(|t| {
        assert_eq!(t.held("help").succeeds(), t.held("--help").succeeds());
        assert_eq!(t.held("help diff").succeeds(), t.held("diff --help").succeeds());
        for (slip, meant) in
            [("expalin", "explain"), ("dif", "diff"), ("hlep", "help"), ("version", "--version")]
        {
            t.held(&format!("{slip} m.toml")).fails().says(&format!("did you mean `held {meant}`?"));
        }
        t.held("inspect a.out").fails().says("`held help` lists the commands");

        // An input may have any name.
        t.start(&[]);
        t.sh("cp start.o help; cp start.o dif; $HELD help -o one; $HELD dif -o two; ./one; ./two");
    });
}

#[test]
fn the_small_program_links_as_the_architecture_page_says() {
    let page = include_str!("../../docs/architecture.md");
    let block = |language: &str| {
        let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
        rest.split_once("```").unwrap().0
    };
    x86_64(|t| {
        let (main, twice) = block("c").split_once("// twice.c").unwrap();
        t.write("main.c", main);
        t.write("twice.c", format!("//{twice}"));
        t.sh(&block("sh").replace("~/.held", r#""${LD%/ld}""#));

        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        words(&t.tool("objdump -dr main.o")).says(&words(block("text")));
        let app = t.open("app");
        app.disassemble("main").says("<twice>");
        t.tool("objdump -d app").says("e8 05 00 00 00");
        assert!(!app.defines("thrice"));
        app.readelf("-r").says("R_X86_64_JUMP_SLOT").says("puts");
        let outcome = t.run("app");
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(42), "twice\n"));
    });
}
