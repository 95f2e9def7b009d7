//! The tree of a mangled name. Substitutions share nodes, so it can be far smaller than its spelling.

use super::operators::Operator;

/// An index into the nodes of one name.
pub type Id = usize;

pub enum Node<'a> {
    /// An identifier, or anything else that is spelled one way.
    Text(&'a str),
    /// `Ss` and its kin. A constructor's class is spelled in full.
    Abbreviation {
        class: &'static Abbreviation,
        is_in_full: bool,
    },
    Nested(Id, Id),
    /// A name and its `ArgumentPack`.
    Template(Id, Id),
    AbiTag(Id, &'a str),
    /// A name and the module that it is attached to.
    Attached(Id, Id),
    /// The module's parent if any, the separator, and the last part of its name.
    Module(Option<Id>, &'static str, &'a str),
    Friend(Id),
    Constructor(&'a str),
    Destructor(&'a str),
    Operator(&'static Operator),
    Conversion(Id),
    /// A function and an entity within it.
    Local(Id, Id),
    DefaultArgument(usize, Id),
    Closure(Closure),
    UnnamedType(usize),
    StructuredBinding(Vec<Id>),
    ConstructionVtable {
        base: Id,
        derived: Id,
    },
    ReferenceTemporary(Id, usize),
    /// With a suffix such as `.cold`.
    Clone(Id, &'a str),
    /// Text before a node, as in `vtable for A`.
    Prefixed(&'static str, Id),
    /// Nodes that are spelled one after the other.
    Sequence(Vec<Id>),

    Builtin(&'static str),
    Function(Function),
    Qualified(Id, Qualifiers),
    Pointer(Id),
    Reference(Id, Reference),
    MemberPointer {
        class: Id,
        member: Id,
    },
    Array(Id, Option<Id>),
    Vector(Id, Id),
    Decltype(Id),
    /// LLVM binds a parameter to an argument where it is first mangled, and GNU wherever it is spelled.
    TemplateParameter {
        index: usize,
        bound: Option<Id>,
    },
    /// The name that stands for a lambda's template parameter: a letter for its kind, and a number.
    InventedName(&'static str, usize),
    ArgumentPack(Vec<Id>),
    PackExpansion(Id),

    Expression(Expression<'a>),
}

pub struct Abbreviation {
    pub code: u8,
    pub short: &'static str,
    pub template: &'static str,
    pub arguments: &'static str,
}

pub struct Closure {
    pub template_parameters: Vec<Id>,
    pub requires: Option<Id>,
    pub parameters: Vec<Id>,
    pub trailing_requires: Option<Id>,
    pub number: usize,
}

/// A function, or without a name its type.
#[derive(Default)]
pub struct Function {
    pub name: Option<Id>,
    /// The `ArgumentPack` that its template parameters refer to.
    pub arguments: Option<Id>,
    pub result: Option<Id>,
    pub parameters: Vec<Id>,
    pub has_explicit_object: bool,
    pub qualifiers: Qualifiers,
    pub reference: Option<Reference>,
    pub exceptions: Option<Id>,
    pub enable_if: Option<Id>,
    pub requires: Option<Id>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reference {
    Lvalue,
    Rvalue,
}

impl Reference {
    pub fn symbol(self) -> &'static str {
        if self == Self::Lvalue { "&" } else { "&&" }
    }
}

pub enum Expression<'a> {
    /// A type, and the value as it is mangled.
    Literal(Id, &'a str),
    StringLiteral(Id),
    /// The closure type of a lambda expression.
    Lambda(Id),
    FunctionParameter(usize),
    Prefix(&'static Operator, Id),
    Postfix(&'static Operator, Id),
    Binary(&'static Operator, Id, Id),
    Conditional(Id, Id, Id),
    Call(Id, Vec<Id>),
    Cast(Id, Id),
    ListCast(Id, Vec<Id>),
    NamedCast(&'static Operator, Id, Id),
    /// `sizeof` and its kin, of a type or of an expression.
    Keyword(&'static Operator, Id),
    New {
        operator: &'static Operator,
        placement: Vec<Id>,
        of: Id,
        initializer: Option<Vec<Id>>,
    },
    Braced(Option<Id>, Vec<Id>),
    /// A designator such as `.x`, and what follows it.
    Designated(Id, Id),
    /// With the operands before and after the ellipsis.
    Fold(&'static Operator, Option<Id>, Option<Id>),
    SizeofPack(Id),
    /// With its parameters and requirements.
    Requires(Vec<Id>, Vec<Id>),
}
