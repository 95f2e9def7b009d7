//! Spells the tree of a name.

mod expressions;
mod names;
mod templates;
mod types;

use self::templates::{Context, Scope};
use super::node::{Id, Node};
use super::operators::Precedence;
use super::{Dialect, Spelling};

/// Each substitution can double a spelling, so a short name may stand for more text than memory holds. This bounds
/// the nodes visited plus the bytes written.
const MAX_WORK: usize = 1 << 20;

/// Gives nothing if a template parameter has no argument.
pub fn print(nodes: &[Node], root: Id, dialect: Dialect, depth: usize) -> Option<Spelling> {
    let mut printer = Printer {
        nodes,
        is_gnu: dialect == Dialect::Gnu,
        text: String::with_capacity(256),
        context: Context::default(),
        scopes: Vec::new(),
        first_scopes: Vec::new(),
        trimmed_at: None,
        depth_left: depth,
        work: 0,
        is_malformed: false,
    };
    printer.node(root);
    if printer.is_malformed {
        return None;
    }
    if printer.work <= MAX_WORK {
        return Some(Spelling::Whole(printer.text));
    }
    // A last comma may be one that an empty pack would have taken back.
    Some(Spelling::Start(printer.text.trim_end_matches([',', ' ']).to_owned()))
}

struct Printer<'a> {
    nodes: &'a [Node<'a>],
    is_gnu: bool,
    text: String,
    context: Context,
    scopes: Vec<Scope>,
    /// By template parameter, the scope in which a reference to it was first spelled.
    first_scopes: Vec<Option<usize>>,
    /// Where the text ended when a comma before an empty pack was last taken back.
    trimmed_at: Option<usize>,
    depth_left: usize,
    work: usize,
    is_malformed: bool,
}

impl Printer<'_> {
    /// Makes all that follows return at once.
    fn give_up(&mut self) {
        self.work = MAX_WORK + 1;
    }

    /// Counts `work` against [`MAX_WORK`], and gives whether printing may go on.
    fn spend(&mut self, work: usize) -> bool {
        self.work += work;
        self.work <= MAX_WORK
    }

    /// Runs `step` one level down, and undoes its changes to the context. All recursion passes through here.
    fn descend<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth_left == 0 {
            self.give_up();
        }
        if !self.spend(1) {
            return T::default();
        }
        let context = self.context;
        self.depth_left -= 1;
        let result = step(self);
        self.depth_left += 1;
        self.context = context;
        result
    }

    /// Chooses by the dialect.
    fn pick<T>(&self, gnu: T, llvm: T) -> T {
        if self.is_gnu { gnu } else { llvm }
    }

    fn write(&mut self, text: &str) {
        if self.spend(text.len()) {
            self.text.push_str(text);
        }
    }

    fn number(&mut self, number: usize) {
        self.write(&number.to_string());
    }

    /// The number as it is mangled, where the first has none.
    fn ordinal(&mut self, number: usize) {
        if number > 0 {
            self.number(number - 1);
        }
    }

    fn node(&mut self, id: Id) {
        if self.before_declarator(id) {
            self.after_declarator(id);
        }
    }

    fn between(&mut self, before: &str, id: Id, after: &str) {
        self.write(before);
        self.node(id);
        self.write(after);
    }

    /// Brackets, within which a `>` cannot end template arguments.
    fn bracketed(&mut self, open: &str, close: &str, inner: impl FnOnce(&mut Self)) {
        let was_in_arguments = std::mem::take(&mut self.context.is_in_arguments);
        self.write(open);
        inner(self);
        self.write(close);
        self.context.is_in_arguments = was_in_arguments;
    }

    fn parenthesized(&mut self, id: Id) {
        self.bracketed("(", ")", |printer| printer.node(id));
    }

    fn parenthesized_list(&mut self, items: &[Id]) {
        self.bracketed("(", ")", |printer| printer.list(items));
    }

    /// An empty pack leaves no comma behind, except that GNU keeps one unless the rest of the list is empty too.
    fn list(&mut self, items: &[Id]) {
        let start = self.text.len();
        let mut end = start;
        for (index, &item) in items.iter().enumerate() {
            let needs_comma = self.pick(index > 0, end > start);
            if needs_comma {
                self.write(", ");
            }
            let item_start = self.text.len();
            if !self.is_gnu && self.precedence(item) == Precedence::Comma {
                self.parenthesized(item);
            } else {
                self.node(item);
            }
            if self.text.len() > item_start {
                end = self.text.len();
            } else if !self.is_gnu {
                self.text.truncate(end);
            }
            if !self.spend(1) {
                return;
            }
        }
        if self.text.len() > end {
            self.text.truncate(end);
            self.trimmed_at = Some(end);
        }
    }
}
