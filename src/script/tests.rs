use std::sync::LazyLock;

use super::ast::*;
use super::expression::parse_expression;
use super::parse;
use super::version::{Scope, VersionMatcher, parse_dynamic_list, parse_version_script};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::glob::Glob;
use crate::base::text::Text;

const FIRMWARE: &str = r#"
    OUTPUT_FORMAT("elf64-x86-64", "big", "elf64-x86-64") OUTPUT_ARCH(i386:x86-64) ENTRY(reset)
    MEMORY { rom (rx) : ORIGIN = 0x1000, LENGTH = 64K  ram (w!x) : org = 1M, l = 0x100 }
    REGION_ALIAS("code", rom);
    PHDRS { text PT_LOAD FILEHDR PHDRS FLAGS(5); note 4; }
    SECTIONS {
        .text 0x1000 : AT(ADDR(.text) - 16) ALIGN(8) SUBALIGN(4) ONLY_IF_RO {
            KEEP(*(SORT_BY_NAME(SORT_BY_ALIGNMENT(.a.*)) EXCLUDE_FILE(*crtend.o lib.a:) .b .c))
            . += 4; LONG(end) FILL(0x90) PROVIDE_HIDDEN(etext = .);
            INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) boot.o
            SORT(CONSTRUCTORS)
        } >rom :text :note =0x9090
        /DISCARD/ : { *(.comment) }
        .bss end (NOLOAD): { *(COMMON) } > ram AT > rom
        ASSERT(. < 2M, "too large")
    }
    VERSION { V1 { global: a; local: *; }; }
"#;

static ARENA: LazyLock<Arena> = LazyLock::new(Arena::default);

fn kept(text: impl Into<Vec<u8>>) -> Text<'static> {
    ARENA.text(text)
}

fn parse_among(text: &'static str, files: &[(&str, &'static str)]) -> Result<Vec<Command<'static>>> {
    parse(&ARENA, "main.ld".into(), text.into(), &mut |name, _| {
        let file =
            files.iter().find(|file| file.0 == name).ok_or_else(|| Error::bad_file(name, "missing"))?;
        Ok((kept(file.0), file.1.into()))
    })
}

fn error(text: &'static str) -> String {
    parse_among(text, &[("self.ld", "\nINCLUDE self.ld")]).unwrap_err().to_string()
}

fn statements(commands: Vec<Command>) -> Vec<Statement> {
    let of =
        |command| if let Command::Sections(sections) = command { sections.statements } else { Vec::new() };
    commands.into_iter().flat_map(of).collect()
}

fn output_sections(commands: Vec<Command>) -> Vec<OutputSection> {
    let section = |statement| if let Statement::Section(section) = statement { Some(*section) } else { None };
    statements(commands).into_iter().filter_map(section).collect()
}

fn expr(text: &'static str) -> Expr<'static> {
    parse_expression("--defsym", text.into()).unwrap()
}

#[test]
fn library_scripts_list_their_files() {
    let text = "/* GNU ld script */\r\nGROUP ( /lib/libc.so.6, -lm AS_NEEDED ( \"a b.so\" ) =/x.a ) # end";
    let [Command::Group(files)] = &parse_among(text, &[]).unwrap()[..] else { panic!("not one group") };
    let files: Vec<_> = files.iter().map(|file| (file.name, file.is_library, file.as_needed)).collect();
    let expected = [
        ("/lib/libc.so.6", false, false),
        ("m", true, false),
        ("a b.so", false, true),
        ("=/x.a", false, false),
    ];
    assert_eq!(files, expected.map(|(name, is_library, as_needed)| (kept(name), is_library, as_needed)));
}

#[test]
fn output_sections_keep_every_attribute() {
    let [text, discard, bss] = &output_sections(parse_among(FIRMWARE, &[]).unwrap())[..] else {
        panic!("not three")
    };
    assert_eq!((&text.address, &text.load_address), (&Some(expr("4K")), &Some(expr("ADDR(.text)-10h"))));
    assert_eq!(
        (&text.align, &text.subalign, &text.fill),
        (&Some(expr("8")), &Some(expr("4")), &Some(Fill::Pattern(vec![0x90, 0x90])))
    );
    assert_eq!(
        (text.region, &text.program_headers[..], text.at.line),
        (Some(kept("rom")), &["text", "note"].map(kept)[..], 7)
    );
    assert_eq!(discard.name, "/DISCARD/");
    assert_eq!(
        (&bss.address, bss.kind, bss.load_region),
        (&Some(expr("end")), Some(SectionKind::NoLoad), Some(kept("rom")))
    );

    let [Content::Inputs(first), Content::Assign(step), _, _, Content::Assign(etext), Content::Inputs(boot)] =
        &text.contents[..]
    else {
        panic!("{:#?}", text.contents)
    };
    assert!(first.keep && etext.provide && etext.hidden);
    assert_eq!(first.patterns[0].sort, [Sort::Name, Sort::Alignment]);
    assert_eq!(first.patterns[1].names, [".b", ".c"].map(Glob::new));
    assert!(first.patterns[1].excludes(Some(b"lib.a"), b"any.o", first.patterns[1].names[0].prefix()));
    assert_eq!(step.value, expr(". + 4"));
    assert_eq!(boot.without_flags, [Constant::Named(kept("SHF_WRITE"))]);
}

#[test]
fn operators_bind_as_in_c() {
    assert_eq!(expr("a-b-c"), expr("(a - b) - c"));
    assert_eq!(expr("a||b&&c|d^e&f==g<h<<i+j*-k"), expr("a||(b&&(c|(d^(e&(f==(g<(h<<(i+(j*(-k))))))))))"));
    assert_eq!(expr("a*b+c>>d>=e!=f"), expr("((((a*b)+c)>>d)>=e)!=f"));
    assert_eq!(expr("a?b:c?d:e"), expr("a ? b : (c ? d : e)"));
    assert_eq!(expr("ALIGN(8)"), expr("ALIGN(., 010)"));
    assert_eq!(expr("\"a-b\""), Expr::Symbol(kept("a-b")));
}

#[test]
fn an_overlay_shares_addresses_and_loads_in_turn() {
    let text = "SECTIONS { OVERLAY 0x1000 : AT(0x4000) { .a { *(.a) } .b { *(.b) } } :all }";
    let commands = parse_among(text, &[]).unwrap();
    let [a, b] = &output_sections(commands.clone())[..] else { panic!("not two") };
    assert_eq!((&a.address, &a.load_address), (&Some(expr("0x1000")), &Some(expr("0x4000"))));
    assert_eq!(
        (&b.address, &b.load_address),
        (&Some(expr("ADDR(.a)")), &Some(expr("LOADADDR(.a) + SIZEOF(.a)")))
    );
    assert_eq!(b.program_headers, ["all"]);
    let Some(Statement::Assign(end)) = statements(commands).pop() else { panic!("no assignment") };
    assert_eq!((end.symbol, end.value), (kept("."), expr("ADDR(.a) + MAX(SIZEOF(.a), SIZEOF(.b))")));
}

#[test]
fn included_statements_know_their_file() {
    let commands =
        parse_among("SECTIONS { INCLUDE a.ld } INSERT AFTER .text", &[("a.ld", "\n.a : {}")]).unwrap();
    assert!(matches!(
        commands[..],
        [Command::Sections(Sections { insert: Some(Insert::After(name)), .. })] if name == ".text"
    ));
    assert_eq!(output_sections(commands)[0].at, Location { file: kept("a.ld"), line: 2 });
}

#[test]
fn mistakes_are_named_with_their_line() {
    assert_eq!(error("\nLD_FEATURE(a)"), "main.ld:2: LD_FEATURE is not supported");
    assert_eq!(error("SECTIONS { .a : { ASCIZ \"x\" } }"), "main.ld:1: ASCIZ is not supported");
    assert_eq!(error("a = 1 /* b"), "main.ld:1: unclosed comment");
    assert_eq!(error("a = SQRT(4);"), "main.ld:1: unknown function SQRT");
    assert_eq!(error("a = 99999999999999999999;"), "main.ld:1: 99999999999999999999 is not a 64-bit number");
    assert_eq!(error("SECTIONS {\n"), "main.ld:2: expected `}`, but the text ends");
    assert_eq!(error("INCLUDE self.ld"), "self.ld:2: self.ld includes itself");
}

#[test]
fn every_kind_of_depth_has_a_limit() {
    for (before, after) in [("(", ")"), ("-", ""), ("", "+1"), ("1?1:", ""), ("MAX(1,", ")"), ("(", "+1+1)")]
    {
        let nest =
            |depth| parse_expression("e", kept(format!("{}1{}", before.repeat(depth), after.repeat(depth))));
        assert!(nest(80).is_ok());
        assert!(nest(100_000).unwrap_err().to_string().contains("limit of 256"), "{before}{after}");
    }
    let chains_in_chains = format!("{}1{}", "(".repeat(100), format!("{})", "+1".repeat(100)).repeat(100));
    assert!(parse_expression("e", kept(chains_in_chains)).is_err());

    let mut count = 0;
    let endless = parse(&ARENA, kept("main.ld"), kept("INCLUDE a"), &mut |_, _| {
        count += 1;
        Ok((kept(count.to_string()), kept("INCLUDE a")))
    });
    assert!(endless.unwrap_err().to_string().contains("limit of 64"));
}

#[test]
fn a_damaged_script_is_read_or_refused_by_line() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut text = FIRMWARE.to_owned();
        let start = random.usize(..text.len() - 9);
        let noise = random.choice(["", "(", ")", "{", "}", "\"", "/*", "é", ":", "\0", "["]).unwrap();
        text.replace_range(start..start + random.usize(..9), noise);
        assert!(matches!(parse_among(text.leak(), &[]), Ok(_) | Err(Error::BadLine { .. })));
    }
}

#[test]
fn globs_agree_with_backtracking() {
    const PARTS: [(&str, &[u8]); 7] = [
        ("*", b""),
        ("a", b"a"),
        ("b", b"b"),
        ("?", b"ab*"),
        ("[a-b]", b"ab"),
        ("[!a]", b"b*"),
        ("\\*", b"*"),
    ];
    fn naive(parts: &[(&str, &[u8])], name: &[u8]) -> bool {
        match parts {
            [] => name.is_empty(),
            [("*", _), rest @ ..] => (0..=name.len()).any(|skip| naive(rest, &name[skip..])),
            [(_, bytes), rest @ ..] => {
                name.first().is_some_and(|byte| bytes.contains(byte)) && naive(rest, &name[1..])
            }
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let parts: Vec<_> = (0..random.usize(..6)).map(|_| PARTS[random.usize(..9) % 7]).collect();
        let name: Vec<u8> = (0..random.usize(..7)).map(|_| b"aab*"[random.usize(..4)]).collect();
        let pattern: String = parts.iter().map(|part| part.0).collect();
        assert_eq!(Glob::new(&pattern).matches(&name), naive(&parts, &name), "{pattern} on {name:?}");
    }
    assert_eq!([Glob::new("a\\*[").literal(), Glob::new("a?").literal()], [Some(&b"a*["[..]), None]);
}

#[test]
fn exact_names_beat_globs_which_beat_a_star() {
    let text = r#"
        V1 { global: exact; get_*; "odd*"; local: *; get_secret; };
        V2 { get_new*; ex*; extern "C++" { ns::*; "f(int, char)" }; local:ns_*; } V1;"#;
    let matcher = VersionMatcher::new(&parse_version_script(kept("v"), kept(text)).unwrap());
    let v1 = Scope::Global(0);
    let v2 = Scope::Global(1);
    for (name, scope) in [
        ("exact", v1),
        ("extra", v2),
        ("get_old", v1),
        ("get_newer", v2),
        ("get_secret", Scope::Local),
        ("odd*", v1),
        ("odder", Scope::Local),
        ("_ZN2ns1gEv", v2),
        ("_Z1fic", v2),
        ("_Z1fi", Scope::Local),
    ] {
        assert_eq!(matcher.find(name.as_bytes()), Some(scope), "{name}");
    }
    assert!(matcher.exact_globals().eq([(&b"exact"[..], 0), (b"odd*", 0)]));
}

#[test]
fn cpp_patterns_use_the_spelling_of_binutils() {
    for (mangled, spelled) in [
        ("_ZTVN2ns1AE", "vtable for ns::A"),
        ("_ZTTN2ns1AE", "VTT for ns::A"),
        ("_ZTIN2ns1AE", "typeinfo for ns::A"),
        ("_ZTSN2ns1AE", "typeinfo name for ns::A"),
        ("_ZThn8_N2ns1A1fEv", "non-virtual thunk to ns::A::f()"),
        ("_ZTv0_n24_N2ns1AD1Ev", "virtual thunk to ns::A::~A()"),
        ("_ZTch0_h16_N2ns1A1fEv", "covariant return thunk to ns::A::f()"),
        ("_ZGVZN2ns1fEvE1x", "guard variable for ns::f()::x"),
        ("_ZNK2ns1A1fEPKcRi", "ns::A::f(char const*, int&) const"),
    ] {
        let list =
            parse_dynamic_list(kept("d"), kept(format!("{{ extern \"C++\" {{ \"{spelled}\"; }}; }};")))
                .unwrap();
        assert!(VersionMatcher::new(&list).find(mangled.as_bytes()).is_some(), "{spelled}");
    }
}

#[test]
fn a_dynamic_list_claims_only_what_it_names() {
    let matcher = VersionMatcher::new(&parse_dynamic_list(kept("d"), kept("{ a; b* ; };")).unwrap());
    assert_eq!([matcher.find(b"bc"), matcher.find(b"c")], [Some(Scope::Global(0)), None]);
    assert!(parse_dynamic_list(kept("d"), kept("{ local: a; };")).is_err());
    assert!(parse_version_script(kept("v"), kept("{ a; }; V1 { b; };")).is_err());
}
