//! Input section descriptions, such as `KEEP(*crtbegin.o(SORT(.ctors.*)))`.

use super::ast::{FilePattern, InputSections, SectionPattern, Sort};
use super::expression::constant;
use super::lexer::{Lexer, Word};
use crate::base::diag::Result;
use crate::base::glob::Glob;
use crate::base::sys::paths::{self, BACKSLASH_SEPARATES};
use crate::base::text::ByteSlice;

const SORTS: [(&str, Sort); 5] = [
    ("SORT", Sort::Name),
    ("SORT_BY_NAME", Sort::Name),
    ("SORT_BY_ALIGNMENT", Sort::Alignment),
    ("SORT_BY_INIT_PRIORITY", Sort::InitPriority),
    ("SORT_NONE", Sort::Never),
];

pub fn input_sections<'a>(lexer: &mut Lexer<'a>) -> Result<InputSections<'a>> {
    let at = lexer.at;
    let keep = lexer.eat_pair("KEEP", "(");
    let mut with_flags = Vec::new();
    let mut without_flags = Vec::new();
    if lexer.eat_pair("INPUT_SECTION_FLAGS", "(") {
        loop {
            let flags = if lexer.eat("!") { &mut without_flags } else { &mut with_flags };
            flags.push(constant(lexer)?);
            if !lexer.eat("&") {
                break;
            }
        }
        lexer.expect(")")?;
    }

    let file_sort = lexer.eat_call(&SORTS);
    let excluded = excluded_files(lexer)?;
    let file = file_pattern(lexer)?;
    match file_sort {
        Some(Sort::Name | Sort::Never) => lexer.expect(")")?,
        Some(_) => return Err(at.error("files can be sorted only by name")),
        None => {}
    }

    let mut patterns = if lexer.eat("(") {
        section_patterns(lexer)?
    } else {
        vec![SectionPattern { names: vec![Glob::new("*")], ..SectionPattern::default() }]
    };
    for pattern in patterns.iter_mut() {
        pattern.excluded_files.extend_from_slice(&excluded);
    }
    if keep {
        lexer.expect(")")?;
    }
    let sort_files = file_sort == Some(Sort::Name);
    Ok(InputSections { file, sort_files, patterns, keep, with_flags, without_flags, at })
}

/// Reads patterns, and the `)` that ends them.
fn section_patterns(lexer: &mut Lexer) -> Result<Vec<SectionPattern>> {
    let mut patterns = vec![section_pattern(lexer)?];
    while !lexer.eat(")") {
        patterns.push(section_pattern(lexer)?);
    }
    Ok(patterns)
}

/// As in lld, an `EXCLUDE_FILE` covers the names up to the next keyword.
fn section_pattern(lexer: &mut Lexer) -> Result<SectionPattern> {
    let mut pattern = SectionPattern::default();
    let mut open = 0;
    loop {
        pattern.excluded_files.extend(excluded_files(lexer)?);
        if lexer.eat_pair("REVERSE", "(") {
            pattern.reverse = true;
        } else if let Some(key) = lexer.eat_call(&SORTS) {
            pattern.sort.push(key);
        } else {
            break;
        }
        open += 1;
    }
    pattern.inner_exclusions = pattern.excluded_files.len();
    if pattern.sort.len() > 2 {
        return Err(lexer.at.error("sorts nest at most two deep"));
    }
    if pattern.reverse && pattern.sort.is_empty() {
        pattern.sort.push(Sort::Name);
    }
    while pattern.names.is_empty() || !(lexer.sees(")") || sees_call(*lexer)) {
        if sees_call(*lexer) {
            return Err(lexer.at.error(format_args!("{} is not supported here", lexer.peek(Word::Symbol))));
        }
        pattern.names.push(glob(lexer)?);
        lexer.eat(",");
    }
    for _ in 0..open {
        lexer.expect(")")?;
    }
    lexer.eat(",");
    Ok(pattern)
}

fn sees_call(mut ahead: Lexer) -> bool {
    ahead.try_name(Word::Symbol).is_some() && ahead.sees("(")
}

fn excluded_files(lexer: &mut Lexer) -> Result<Vec<FilePattern>> {
    let mut files = Vec::new();
    if lexer.eat_pair("EXCLUDE_FILE", "(") {
        while !lexer.eat(")") {
            files.push(file_pattern(lexer)?);
            lexer.eat(",");
        }
    }
    Ok(files)
}

fn glob(lexer: &mut Lexer) -> Result<Glob> {
    let is_quoted = lexer.sees("\"");
    let text = lexer.name(Word::Pattern)?;
    Ok(if is_quoted { Glob::exact(text) } else { Glob::new(text) })
}

fn file_pattern(lexer: &mut Lexer) -> Result<FilePattern> {
    let text = lexer.name(Word::Pattern)?;
    // On Linux the backslash is an escape, so to take it for a separator would give other bytes than there.
    let starts_a_name = |byte: u8| b"*?".contains(&byte) || paths::is_never_escaped(byte);
    if BACKSLASH_SEPARATES && text.windows(2).any(|pair| pair[0] == b'\\' && starts_a_name(pair[1])) {
        return Err(lexer
            .at
            .error(format_args!("in a pattern, `\\` is no separator; write {text} with `/`")));
    }
    // The colon of `C:/a.o` starts no member.
    let drive = paths::drive_length(text);
    let colon = text[drive..].find_byte(b':').map(|colon| drive + colon);
    Ok(match colon.map(|colon| (&*text[..colon], &*text[colon + 1..])) {
        None => FilePattern::Any(Glob::new(text)),
        Some((b"", file)) => FilePattern::Loose(Glob::new(file)),
        Some((archive, member)) => FilePattern::Member {
            archive: Glob::new(archive),
            member: Glob::new(if member.is_empty() { b"*" } else { member }),
        },
    })
}
