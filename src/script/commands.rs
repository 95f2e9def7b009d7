//! The commands at the top of a linker script.

use super::ast::{
    Command, Expr, InputFile, Insert, Name, NoCrossReferences, ProgramHeader, Region, Sections,
};
use super::expression::{constant, expression};
use super::lexer::{Lexer, Word};
use super::parser::{Include, Parser};
use super::version::version_nodes;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::sys::paths;
use crate::base::text::{ByteSlice, Text};

/// Reads a linker script.
pub fn parse<'a>(
    arena: &'a Arena,
    path: Text<'a>,
    text: Text<'a>,
    include: Include<'_, 'a>,
) -> Result<Vec<Command<'a>>> {
    let mut commands = Vec::new();
    Parser::new(arena, Lexer::new(path, text), include).file(Parser::command, &mut commands)?;
    Ok(commands)
}

impl<'a> Parser<'_, 'a> {
    fn command(&mut self, commands: &mut Vec<Command<'a>>) -> Result<()> {
        let command = if let Some(assignment) = self.assignment()? {
            Command::Assign(assignment)
        } else if let Some(assertion) = self.assertion()? {
            Command::Assert(assertion)
        } else if self.lexer.eat_keyword("INSERT") {
            return insert(&mut self.lexer, commands);
        } else {
            self.keyword_command()?
        };
        commands.append(&mut self.inner_commands);
        if let Command::SearchDir(folder) = command {
            self.search_folders.push(folder);
        }
        commands.push(command);
        Ok(())
    }

    fn keyword_command(&mut self) -> Result<Command<'a>> {
        self.refuse_unsupported()?;
        let lexer = &mut self.lexer;
        let at = lexer.at;
        let keyword =
            lexer.try_name(Word::Symbol).ok_or_else(|| lexer.expected("a linker script command"))?;
        Ok(match &*keyword.to_str_lossy() {
            "INPUT" => Command::Input(input_files(lexer)?),
            "GROUP" => Command::Group(input_files(lexer)?),
            "STARTUP" => {
                let name = lexer.argument(Word::Pattern)?;
                Command::Startup(InputFile { name, is_library: false, as_needed: false, at })
            }
            "SEARCH_DIR" => Command::SearchDir(lexer.argument(Word::Pattern)?),
            "OUTPUT" => {
                Command::Output(self.arena.text(paths::from_an_input(lexer.argument(Word::Pattern)?)))
            }
            "OUTPUT_ARCH" => Command::OutputArch(lexer.argument(Word::Pattern)?, at),
            "TARGET" => Command::Target(lexer.argument(Word::Pattern)?, at),
            "ENTRY" => Command::Entry(lexer.argument(Word::Pattern)?),
            "EXTERN" => Command::Extern(names(lexer)?),
            "OUTPUT_FORMAT" => match names(lexer)?[..] {
                [format] | [_, _, format] => Command::OutputFormat(format, at),
                _ => return Err(at.error("OUTPUT_FORMAT takes one name or three")),
            },
            "REGION_ALIAS" => match names(lexer)?[..] {
                [alias, region] => Command::RegionAlias { alias, region, at },
                _ => return Err(at.error("REGION_ALIAS takes an alias and a region")),
            },
            keyword @ ("NOCROSSREFS" | "NOCROSSREFS_TO") => {
                let sections = names(lexer)?;
                if sections.is_empty() {
                    return Err(at.error(format_args!("{keyword} takes the names of output sections")));
                }
                let guards_first_only = keyword == "NOCROSSREFS_TO";
                Command::NoCrossReferences(NoCrossReferences { sections, guards_first_only })
            }
            "VERSION" => {
                lexer.expect("{")?;
                let nodes = version_nodes(lexer)?;
                lexer.expect("}")?;
                Command::Version(nodes)
            }
            "MEMORY" => Command::Memory(self.block(Self::region)?),
            "PHDRS" => Command::Phdrs(self.block(Self::program_header)?),
            "SECTIONS" => {
                Command::Sections(Sections { statements: self.block(Self::statement)?, insert: None, at })
            }
            unknown => return Err(at.error(format_args!("unknown linker script command `{unknown:.80}`"))),
        })
    }

    fn region(&mut self, regions: &mut Vec<Region<'a>>) -> Result<()> {
        let lexer = &mut self.lexer;
        let at = lexer.at;
        let name = lexer.name(Word::Label)?;
        let attributes = if lexer.sees("(") {
            bstr::concat(names(lexer)?).to_str_lossy().to_ascii_lowercase()
        } else {
            String::new()
        };
        if let Some(letter) = attributes.chars().find(|&letter| !"rwxail!".contains(letter)) {
            return Err(at.error(format_args!("unknown memory attribute `{letter}`")));
        }
        lexer.expect(":")?;
        let origin = region_field(lexer, ["ORIGIN", "org", "o"])?;
        lexer.eat(",");
        let length = region_field(lexer, ["LENGTH", "len", "l"])?;
        regions.push(Region { name, attributes, origin, length, at });
        Ok(())
    }

    fn program_header(&mut self, headers: &mut Vec<ProgramHeader<'a>>) -> Result<()> {
        let lexer = &mut self.lexer;
        let mut header = ProgramHeader {
            at: lexer.at,
            name: lexer.name(Word::Label)?,
            kind: constant(lexer)?,
            has_file_header: false,
            has_program_headers: false,
            load_address: None,
            flags: None,
        };
        while !lexer.eat(";") {
            if lexer.eat_keyword("FILEHDR") {
                header.has_file_header = true;
            } else if lexer.eat_keyword("PHDRS") {
                header.has_program_headers = true;
            } else if lexer.eat_pair("AT", "(") {
                header.load_address = Some(lexer.closed(expression)?);
            } else if lexer.eat_pair("FLAGS", "(") {
                header.flags = Some(lexer.closed(expression)?);
            } else {
                return Err(lexer.expected("FILEHDR, PHDRS, AT, FLAGS or `;`"));
            }
        }
        headers.push(header);
        Ok(())
    }
}

/// `INSERT` applies to each `SECTIONS` since the last `INSERT`.
fn insert<'a>(lexer: &mut Lexer<'a>, commands: &mut [Command<'a>]) -> Result<()> {
    let at = lexer.at;
    let place = if lexer.eat_keyword("AFTER") {
        Insert::After(lexer.name(Word::Label)?)
    } else if lexer.eat_keyword("BEFORE") {
        Insert::Before(lexer.name(Word::Label)?)
    } else {
        return Err(lexer.expected("AFTER or BEFORE"));
    };
    let mut placed = false;
    for command in commands.iter_mut().rev() {
        match command {
            Command::Sections(Sections { insert: Some(_), .. }) => break,
            Command::Sections(sections) => {
                sections.insert = Some(place);
                placed = true;
            }
            _ => {}
        }
    }
    if placed { Ok(()) } else { Err(at.error("INSERT follows no SECTIONS")) }
}

fn region_field<'a>(lexer: &mut Lexer<'a>, spellings: [&str; 3]) -> Result<Expr<'a>> {
    for keyword in spellings {
        if lexer.eat_pair(keyword, "=") {
            return expression(lexer);
        }
    }
    Err(lexer.expected(format_args!("`{} =`", spellings[0])))
}

/// Reads `(name...)`, with or without commas.
fn names<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<Name<'a>>> {
    let mut names = Vec::new();
    lexer.expect("(")?;
    while !lexer.eat(")") {
        names.push(lexer.name(Word::Pattern)?);
        lexer.eat(",");
    }
    Ok(names)
}

fn input_files<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<InputFile<'a>>> {
    let mut files = Vec::new();
    lexer.expect("(")?;
    // Each open parenthesis but the list's own is that of an `AS_NEEDED`.
    let mut open = 1_usize;
    while open > 0 {
        if lexer.eat(")") {
            open -= 1;
        } else if lexer.eat_pair("AS_NEEDED", "(") {
            open += 1;
        } else if !lexer.eat(",") {
            let at = lexer.at;
            let is_library = lexer.eat("-l");
            files.push(InputFile { name: lexer.name(Word::Pattern)?, is_library, as_needed: open > 1, at });
        }
    }
    Ok(files)
}
