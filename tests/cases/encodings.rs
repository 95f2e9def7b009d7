//! Text files as Windows tools write them, and paths that are not UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::common::*;

const SCRIPT: &str = "/* café */\nSECTIONS {\n  .own : { *(.text.second) }\n} INSERT AFTER .text;\n";

/// Each kind of text file: the arguments that read it as `text`, and what it holds.
const TEXTS: [(&str, &str); 5] = [
    ("@text", "-soname 'café.so'\n--hash-style=sysv\n"),
    ("--version-script=text", "# café\nV1 {\n  global: second;\n  local: *;\n};\n"),
    ("-T text", SCRIPT),
    ("-T including.ld", SCRIPT),
    ("--symbol-ordering-file=text", "second\n# café\nfirst\n"),
];

fn compile(t: &Case) {
    t.write("including.ld", "INCLUDE text");
    t.gcc("a.c -fPIC -ffunction-sections", "int first(void) { return 1; } int second(void) { return 2; }");
}

/// With a byte order mark.
fn utf16(text: &str, bytes_of_unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of_unit).collect()
}

#[test]
fn marks_and_line_ends_change_no_link() {
    x86_64(|t| {
        compile(t);
        let without_text = t.ld("-shared a.o").bytes;
        for (arguments, text) in TEXTS {
            let link = |contents: &[u8]| {
                t.write("text", contents);
                // `t.ld` would run the checker, which reads a response file only as plain bytes.
                let outcome =
                    Outcome::of(t.command(HELD).args(["-shared", "a.o"]).args(arguments.split(' ')));
                assert_eq!(outcome.messages(), "", "{arguments}");
                outcome.succeeds();
                t.read("a.out")
            };
            let plain = link(text.as_bytes());
            assert!(plain != without_text, "{arguments} has no effect");
            let with_crlf = text.replace('\n', "\r\n");
            for (encoding, contents) in [
                ("UTF-16LE", utf16(text, u16::to_le_bytes)),
                ("UTF-16BE", utf16(text, u16::to_be_bytes)),
                ("UTF-16LE with CRLF", utf16(&with_crlf, u16::to_le_bytes)),
                ("UTF-8 with a mark", format!("\u{feff}{text}").into_bytes()),
                ("CRLF", with_crlf.into_bytes()),
            ] {
                assert!(link(&contents) == plain, "{arguments} links differently in {encoding}");
            }
        }
    });
}

#[test]
fn a_path_in_a_response_file_may_be_latin_1() {
    x86_64(|t| {
        compile(t);
        let latin_1 = b"caf\xe9.o";
        std::fs::rename(t.path("a.o"), t.path(OsStr::from_bytes(latin_1))).unwrap();
        t.write("text", latin_1);
        assert!(t.ld("-shared @text").defines("first"));
    });
}

#[test]
fn damaged_utf_16_is_refused_by_the_files_name() {
    x86_64(|t| {
        compile(t);
        for (arguments, text) in TEXTS {
            let sound = utf16(text, u16::to_le_bytes);
            let cut_short = sound[..sound.len() - 1].to_vec();
            let with_lone_surrogate = [&sound[..], &0xd800_u16.to_le_bytes()].concat();
            for contents in [cut_short, with_lone_surrogate] {
                t.write("text", contents);
                t.ld_fails(&format!("-shared a.o {arguments}"))
                    .says("text: not the text that its byte order mark announces");
            }
        }
    });
}
