//! How long a name of Microsoft's ABI would be with each back reference written out.
//!
//! A digit stands for one of the first ten names, or of the first ten parameters, and each template has tables of its
//! own. So a short name can double at every level. This walks the grammar as `msvc_demangler` does, but keeps only sizes.

/// Where the walk cannot follow a name, the result errs on the large side.
pub fn expanded_size(name: &[u8]) -> usize {
    let mut walker = Walker { rest: name, size: 0, tables: Tables::default() };
    if walker.symbol().is_some() {
        return walker.size;
    }
    // A reference can at most double all that has come before it.
    let doublings = walker.rest.iter().filter(|byte| byte.is_ascii_digit()).count();
    walker.size.saturating_add(walker.rest.len()).saturating_mul(2_usize.saturating_pow(doublings as u32))
}

/// Each entry is a mangled text, with its expanded size.
type Table<'a> = Vec<(&'a [u8], usize)>;

#[derive(Default)]
struct Tables<'a> {
    names: Table<'a>,
    parameters: Table<'a>,
}

/// Each rule gives `None` if the name does not follow it.
struct Walker<'a> {
    rest: &'a [u8],
    /// The expanded size of all that has been read.
    size: usize,
    tables: Tables<'a>,
}

/// A reference is one digit.
const TABLE_SIZE: usize = 10;

fn remember<'a>(table: &mut Table<'a>, entry: (&'a [u8], usize)) {
    if table.len() < TABLE_SIZE && !table.contains(&entry) {
        table.push(entry);
    }
}

/// Whether a template's name is remembered depends on what it names.
#[derive(Clone, Copy, PartialEq)]
enum NameOf {
    Function,
    Type,
}

impl<'a> Walker<'a> {
    fn next(&mut self) -> Option<u8> {
        self.size = self.size.saturating_add(1);
        self.rest.split_off_first().copied()
    }

    fn skip_byte(&mut self) -> Option<()> {
        self.next()?;
        Some(())
    }

    fn skip_numbers(&mut self, count: usize) -> Option<()> {
        for _ in 0..count {
            self.number()?;
        }
        Some(())
    }

    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text.as_bytes()) else { return false };
        self.rest = rest;
        self.size = self.size.saturating_add(text.len());
        true
    }

    fn eat_any(&mut self, letters: &str) -> bool {
        self.rest.first().is_some_and(|first| letters.as_bytes().contains(first)) && self.next().is_some()
    }

    fn through_terminator(&mut self) -> Option<()> {
        while self.next()? != b'@' {}
        Some(())
    }

    /// Reads a number: one digit for 1 to 10, or hexadecimal in the letters `A` to `P`, ended by `@`.
    fn number(&mut self) -> Option<usize> {
        self.eat("?");
        let mut value = 0_usize;
        loop {
            match self.next()? {
                digit @ b'0'..=b'9' => return Some(usize::from(digit - b'0') + 1),
                letter @ b'A'..=b'P' => value = value << 4 | usize::from(letter - b'A'),
                b'@' => return Some(value),
                _ => return None,
            }
        }
    }

    fn sees_digit(&self) -> bool {
        self.rest.first().is_some_and(u8::is_ascii_digit)
    }

    fn back_reference(&mut self, table: for<'t> fn(&'t Tables<'a>) -> &'t Table<'a>) -> Option<()> {
        let &(_, size) = table(&self.tables).get(usize::from(self.rest[0] - b'0'))?;
        self.size = self.size.saturating_add(size);
        self.skip_byte()
    }

    /// Follows `rule`, and gives what that has read.
    fn measure(&mut self, rule: fn(&mut Self) -> Option<()>) -> Option<(&'a [u8], usize)> {
        let text = self.rest;
        let size = self.size;
        rule(self)?;
        Some((&text[..text.len() - self.rest.len()], self.size - size))
    }

    fn remembered_name(&mut self, rule: fn(&mut Self) -> Option<()>) -> Option<()> {
        let entry = self.measure(rule)?;
        remember(&mut self.tables.names, entry);
        Some(())
    }

    fn symbol(&mut self) -> Option<()> {
        if !self.eat("?") {
            return None;
        }
        // These are a hashed name and a string literal, whose digits are no references.
        if self.eat("?@") {
            return self.through_terminator();
        }
        if self.eat("?_C@") {
            self.rest = &[];
            return Some(());
        }
        if self.eat("$TSS") {
            self.through_terminator()?;
            return self.scope();
        }
        if self.eat("$") {
            return self.template();
        }
        self.qualified_name(NameOf::Function)?;
        match self.next() {
            None | Some(b'5' | b'8' | b'9' | b'$') => Some(()),
            Some(b'0'..=b'4') => {
                self.any_type()?;
                self.eat_any("ABCDEFGHQRST");
                Some(())
            }
            Some(b'6' | b'7') => {
                self.eat_any("ABCDQRST");
                self.scope()
            }
            Some(b'Y' | b'C' | b'D' | b'K' | b'L' | b'S' | b'T') => self.function(),
            Some(class) => {
                // A thunk says how it adjusts `this`.
                if b"GHOPWX".contains(&class) {
                    self.number()?;
                }
                self.method()
            }
        }
    }

    fn template(&mut self) -> Option<()> {
        let outer = std::mem::take(&mut self.tables);
        self.unqualified_name(NameOf::Type)?;
        self.parameters()?;
        self.tables = outer;
        Some(())
    }

    fn qualified_name(&mut self, owner: NameOf) -> Option<()> {
        self.unqualified_name(owner)?;
        self.scope()
    }

    fn unqualified_name(&mut self, owner: NameOf) -> Option<()> {
        if self.sees_digit() {
            self.back_reference(|tables| &tables.names)
        } else if self.eat("?$") {
            if owner == NameOf::Function { self.template() } else { self.remembered_name(Self::template) }
        } else if self.eat("?_R0?") {
            self.next()?;
            self.any_type()
        } else if self.eat("?_R1") {
            // A base class's descriptor has three offsets and its flags.
            self.skip_numbers(4)
        } else if self.eat("?_R") || self.eat("?__") || self.eat("?_") || self.eat("?") {
            // The next byte names an operator.
            self.skip_byte()
        } else {
            self.remembered_name(Self::through_terminator)
        }
    }

    fn scope(&mut self) -> Option<()> {
        while !self.eat("@") {
            if self.rest.starts_with(b"??") {
                self.next();
                self.symbol()?;
            } else if self.rest.starts_with(b"?A0x") {
                self.remembered_name(Self::through_terminator)?;
            } else if self.rest.starts_with(b"?Q") {
                return None;
            } else if !self.rest.starts_with(b"?$") && self.eat("?") {
                self.number()?;
            } else {
                self.unqualified_name(NameOf::Type)?;
            }
        }
        Some(())
    }

    fn method(&mut self) -> Option<()> {
        for qualifiers in ["E", "I", "F", "GH", "ABCDQRST"] {
            self.eat_any(qualifiers);
        }
        self.function()
    }

    /// A calling convention, a result and parameters.
    fn function(&mut self) -> Option<()> {
        self.next()?;
        if self.eat("?") {
            self.next()?;
        }
        if !self.eat("@") {
            self.any_type()?;
        }
        if !self.eat("X") {
            self.parameters()?;
        }
        if self.eat("Z") { Some(()) } else { None }
    }

    fn parameters(&mut self) -> Option<()> {
        while !self.rest.is_empty() && !self.eat_any("@Z") {
            let entry = self.measure(Self::any_type)?;
            if entry.0.len() > 1 {
                remember(&mut self.tables.parameters, entry);
            }
        }
        Some(())
    }

    fn any_type(&mut self) -> Option<()> {
        if self.sees_digit() {
            self.back_reference(|tables| &tables.parameters)
        } else if self.eat("W4") || self.eat_any("TUV") {
            self.qualified_name(NameOf::Type)
        } else if self.eat("A6") || self.eat("P6") || self.eat("$$A6") {
            self.function()
        } else if self.eat("P8") {
            self.qualified_name(NameOf::Function)?;
            self.method()
        } else if self.eat("$$A8@@") {
            self.method()
        } else if self.eat("$0") || self.eat("$D") || self.eat("?") {
            self.skip_numbers(1)
        } else if self.eat("Y") || self.eat("$$BY") {
            let dimensions = self.number()?;
            self.skip_numbers(dimensions)?;
            self.any_type()
        } else if self.eat("$$Q") || self.eat_any("ABPQRS") {
            self.eat("E");
            self.eat_any("ABCDEFGHQRST");
            self.any_type()
        } else if self.eat("$$C") {
            self.eat_any("ABCDQRST");
            self.any_type()
        } else if self.eat("$$Y") {
            self.qualified_name(NameOf::Function)
        } else if ["$S", "$$V", "$$Z", "$$$V", "$$T"].into_iter().any(|empty| self.eat(empty)) {
            Some(())
        } else if self.eat("$1?") || self.eat("$H?") || self.eat("$I?") || self.eat("$J?") {
            self.qualified_name(NameOf::Function)?;
            self.eat("E");
            self.next()?;
            self.function()
        } else {
            self.eat("_");
            if self.next()?.is_ascii_uppercase() { Some(()) } else { None }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling_size(name: &str) -> Option<usize> {
        msvc_demangler::demangle(name, msvc_demangler::DemangleFlags::llvm()).ok().map(|text| text.len())
    }

    #[test]
    fn a_name_that_doubles_at_each_level_is_measured_at_once() {
        let name = |depth| {
            format!("?f@@YAXPEA{}H{}@Z", "U?$p@".repeat(depth), "U1@@@".repeat(depth).replacen("U1@", "H", 1))
        };
        assert!(spelling_size(&name(8)).unwrap() < 4 * expanded_size(name(8).as_bytes()));
        assert!(expanded_size(name(8).as_bytes()) < 8 << 10);
        assert!(expanded_size(name(30).as_bytes()) > 1 << 30);
    }

    #[test]
    fn no_spelling_is_much_longer_than_its_estimate() {
        const PIECES: [&str; 14] = [
            "U?$p@", "U?$p@", "U1@", "Ua@1@", "0", "1", "H", "PEA", "P6AX", "@Z", "@@", "@@", "$0A@", "Vb@@",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut spelled = 0;
        for _ in 0..20_000 {
            let pieces = String::from_iter((0..random.usize(1..14)).map(|_| random.choice(PIECES).unwrap()));
            let name = format!("?f@@YAX{pieces}@Z");
            if let Some(size) = spelling_size(&name) {
                assert!(size <= 8 * expanded_size(name.as_bytes()), "{name}");
                spelled += 1;
            }
        }
        assert!(spelled > 500, "{spelled}");
    }
}
