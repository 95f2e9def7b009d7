//! Shell patterns: `*`, `?`, `[a-z]`, `[!a-z]` and `\` to escape.
//!
//! The stars cut a pattern into runs of fixed length. The first and last are anchored, and each of
//! the others takes its leftmost match, so nothing ever backtracks.

#[derive(Clone, Debug, PartialEq)]
pub struct Glob {
    first: Run,
    /// The run after each star.
    rest: Vec<Run>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Run {
    /// The plain bytes that it starts with.
    head: Vec<u8>,
    /// What each later position accepts.
    tail: Vec<ByteSet>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct ByteSet([u64; 4]);

impl Glob {
    /// Any text is a pattern: a `[` that is never closed stands for itself.
    pub fn new(pattern: impl AsRef<[u8]>) -> Self {
        let mut glob = Self::exact("");
        let mut text = pattern.as_ref();
        let mut classes_close = true;
        while let [byte, after @ ..] = text {
            text = after;
            let run = glob.rest.last_mut().unwrap_or(&mut glob.first);
            match (byte, after) {
                (b'*', [b'*', ..]) => {}
                (b'*', _) => glob.rest.push(Run::default()),
                (b'?', _) => run.tail.push(ByteSet([u64::MAX; 4])),
                (b'\\', [escaped, after @ ..]) => {
                    run.push(*escaped);
                    text = after;
                }
                (b'[', _) if classes_close => match ByteSet::parse(after) {
                    Some((set, after)) => {
                        run.tail.push(set);
                        text = after;
                    }
                    None => {
                        run.push(b'[');
                        classes_close = false;
                    }
                },
                _ => run.push(*byte),
            }
        }
        glob
    }

    /// Matches `name` alone, whatever it holds.
    pub fn exact(name: impl AsRef<[u8]>) -> Self {
        Self { first: Run { head: name.as_ref().into(), tail: Vec::new() }, rest: Vec::new() }
    }

    /// The one name that matches, if there are no wildcards.
    pub fn literal(&self) -> Option<&[u8]> {
        if self.rest.is_empty() && self.first.tail.is_empty() { Some(&self.first.head) } else { None }
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &[u8] {
        &self.first.head
    }

    /// Whether this is `*`.
    pub fn matches_all(&self) -> bool {
        self.first.len() == 0 && matches!(&self.rest[..], [run] if run.len() == 0)
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        let Some(name) = self.first.strip_from(name) else { return false };
        let Some((last, middle)) = self.rest.split_last() else { return name.is_empty() };
        let Some(end) = name.len().checked_sub(last.len()) else { return false };
        let (mut between, ending) = name.split_at(end);
        if last.strip_from(ending).is_none() {
            return false;
        }
        for run in middle {
            let Some(after) = run.skip_past(between) else { return false };
            between = after;
        }
        true
    }

    /// Whether a name that is longer than `start`, and starts with it, matches. `None` if the rest decides.
    pub fn matches_start(&self, start: &[u8]) -> Option<bool> {
        let is_ruled_out = if start.len() < self.first.len() {
            self.first.head.iter().zip(start).any(|(wanted, found)| wanted != found)
        } else {
            self.rest.is_empty() || self.first.strip_from(start).is_none()
        };
        if is_ruled_out {
            return Some(false);
        }
        let ends_in_star = self.rest.last().is_some_and(|last| last.len() == 0);
        if ends_in_star && self.matches(start) { Some(true) } else { None }
    }
}

impl Run {
    fn len(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    fn push(&mut self, byte: u8) {
        if self.tail.is_empty() {
            self.head.push(byte);
        } else {
            let mut set = ByteSet([0; 4]);
            set.insert(byte);
            self.tail.push(set);
        }
    }

    /// What follows this run, if `name` starts with it.
    fn strip_from<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        let (bytes, after) = name.strip_prefix(&self.head[..])?.split_at_checked(self.tail.len())?;
        let is_match = self.tail.iter().zip(bytes).all(|(set, &byte)| set.contains(byte));
        if is_match { Some(after) } else { None }
    }

    /// What follows the leftmost match in `name`.
    fn skip_past<'a>(&self, mut name: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            name = &name[memchr::memmem::find(name, &self.head)?..];
            if let Some(after) = self.strip_from(name) {
                return Some(after);
            }
            name = name.get(1..)?;
        }
    }
}

impl ByteSet {
    /// Reads what follows a `[`, and gives what follows the `]`.
    fn parse(text: &[u8]) -> Option<(Self, &[u8])> {
        let (is_inverted, mut text) = match text {
            [b'!' | b'^', rest @ ..] => (true, rest),
            _ => (false, text),
        };
        let mut set = Self([0; 4]);
        let member = |text: &mut &[u8]| match text.split_off_first()? {
            b'\\' => text.split_off_first().copied(),
            &byte => Some(byte),
        };
        // The first member may be a `]`.
        loop {
            let first = member(&mut text)?;
            let mut last = first;
            if matches!(text, [b'-', next, ..] if *next != b']') {
                text = &text[1..];
                last = member(&mut text)?;
            }
            for byte in first..=last {
                set.insert(byte);
            }
            if let Some(after) = text.strip_prefix(b"]") {
                if is_inverted {
                    set = Self(set.0.map(|word| !word));
                }
                return Some((set, after));
            }
        }
    }

    fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }
}
