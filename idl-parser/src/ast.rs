//! The syntax tree.
//!
//! There is one [`Decl`] per declared name: `long x, y;` is two fields, and
//! `typedef struct A { .. } B;` is a struct and a typedef. Any declaration parses in any body, so
//! that a checker can say why it does not belong there.
//!
//! The enums are exhaustive on purpose: a consumer must not overlook a new form.

use std::fmt;
use std::rc::Rc;

use crate::Span;
use crate::constant::Constant;

/// A name, without OMG's escaping underscore.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ident {
    /// The name.
    pub text: String,
    /// Where it was written.
    pub span: Span,
}

/// A reference to a declaration: `A`, `m::A` or `::m::A`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Path {
    /// Whether it starts with `::`.
    pub absolute: bool,
    /// At least one.
    pub segments: Vec<Ident>,
    /// The whole path.
    pub span: Span,
}

impl Path {
    /// The last segment.
    pub fn last(&self) -> &Ident {
        &self.segments[self.segments.len() - 1]
    }

    /// The name, when it has no `::`.
    pub fn single(&self) -> Option<&str> {
        (!self.absolute && self.segments.len() == 1).then_some(&self.last().text)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.segments.iter().enumerate() {
            let separator = if index > 0 || self.absolute { "::" } else { "" };
            write!(f, "{separator}{}", segment.text)?;
        }
        Ok(())
    }
}

/// `@name`, `@name(value)` or `@name(key = value, ...)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Annotation {
    /// The name, with any scope and without the `@`.
    pub name: Ident,
    /// Each argument's key, if it has one, and value.
    pub args: Vec<(Option<Ident>, Expr)>,
}

/// One declared name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decl {
    /// For an operator, its symbol. Empty for a bitset's padding.
    pub name: Ident,
    /// Its annotations.
    pub annotations: Rc<[Annotation]>,
    /// Its doc comment, without the markers.
    pub doc: Rc<str>,
    /// What it declares.
    pub kind: DeclKind,
}

/// What a [`Decl`] declares.
#[derive(Clone, Debug)]
pub enum DeclKind {
    /// A module, or one reopening of it.
    Module(Vec<Decl>),
    /// A type with a body.
    Type(TypeDecl),
    /// `struct A;` and the like.
    Forward(Keyword),
    /// A typedef. `native A;` reads as one of `Object`, and a value box as one of an optional.
    Typedef(TypeExpr),
    /// A constant's type and value.
    Const(TypeExpr, Expr),
    /// A field, attribute or union member.
    Field(Field),
    /// A bitset member's width and type.
    Bitfield(Expr, Option<TypeExpr>),
    /// An enum's or bitmask's entry: its fields, and what follows its `=`.
    Enumerator(Vec<Param>, Option<Expr>),
    /// A function, method, constructor, operator or callback.
    Operation(Operation),
    /// `@annotation Name { .. }`.
    Annotation,
    /// Something that has no meaning for scripts, and what it is. Using it is an error.
    Unsupported(String),
    /// Something in error, which has been reported.
    Refused,
}

/// The word that starts a type's declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    /// `struct`
    Struct,
    /// `exception`
    Exception,
    /// `union`
    Union,
    /// `enum`
    Enum,
    /// `bitmask`
    Bitmask,
    /// `bitset`
    Bitset,
    /// `interface`, local and abstract ones included
    Interface,
    /// `class`
    Class,
    /// `valuetype` or `eventtype`. Only the parser sees this: its result has a struct or an interface.
    ValueType,
}

/// A type with a body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TypeDecl {
    /// Which kind of type.
    pub keyword: Keyword,
    /// What follows its `:`.
    pub bases: Vec<Path>,
    /// A union's discriminator.
    pub switch: Option<TypeExpr>,
    /// Its members and nested declarations. An enum's entries come first.
    pub body: Vec<Decl>,
    /// Whether a syntax error cost the body a member.
    pub damaged: bool,
    /// Whether it was a `valuetype`, to which a field may refer without holding one.
    pub nullable: bool,
}

/// A word that qualifies a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// `static`
    Static,
    /// `virtual`
    Virtual,
    /// `override`
    Override,
    /// `readonly`
    Readonly,
    /// `const`, after the parameters
    Const,
    /// `public`, on a `valuetype`'s state
    Public,
    /// `private`, on a `valuetype`'s state
    Private,
}

/// A field, attribute or union member.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its type, with the array sizes that follow its name.
    pub ty: TypeExpr,
    /// What follows its `=`.
    pub default: Option<Expr>,
    /// Its qualifiers.
    pub modifiers: Vec<(Modifier, Span)>,
    /// Each `case` with its value, and each `default` with none.
    pub labels: Rc<[(Option<Expr>, Span)]>,
    /// Whether it is an `attribute`.
    pub attribute: bool,
    /// An attribute's `getraises` or `raises`.
    pub get_raises: Rc<[Path]>,
    /// An attribute's `setraises`.
    pub set_raises: Rc<[Path]>,
}

/// Anything with a parameter list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// Which form it has.
    pub kind: OperationKind,
    /// Its qualifiers.
    pub modifiers: Vec<(Modifier, Span)>,
    /// `None` for `void` and for a constructor.
    pub result: Option<TypeExpr>,
    /// Its parameters.
    pub params: Vec<Param>,
    /// Its `raises` clause.
    pub raises: Vec<Path>,
}

/// The form of an [`Operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    /// A function or a method.
    Function,
    /// It has no result type.
    Constructor,
    /// `operator+` and the like.
    Operator,
    /// It starts with `callback`.
    Callback,
}

/// A parameter, or a field of an enum's variant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Param {
    /// Its name.
    pub name: Ident,
    /// Its annotations.
    pub annotations: Rc<[Annotation]>,
    /// Its doc comment, without the markers.
    pub doc: Rc<str>,
    /// Which way it goes.
    pub direction: Direction,
    /// Its type.
    pub ty: TypeExpr,
    /// What follows its `=`.
    pub default: Option<Expr>,
}

/// Which way a parameter goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// `in`, or nothing
    In,
    /// `out`
    Out,
    /// `inout`
    InOut,
}

/// A type as written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TypeExpr {
    /// Which type.
    pub kind: Rc<TypeKind>,
    /// Where it was written.
    pub span: Span,
}

/// The forms of a [`TypeExpr`].
#[derive(Debug)]
pub enum TypeKind {
    /// A type made of keywords, joined by single spaces: `unsigned long`, `void`.
    Primitive(String),
    /// A declared type, or a built-in one that is no keyword, such as `int32_t` or `any`.
    Named(Path),
    /// The type behind `native`.
    Native,
    /// `string` or `wstring`, and its bound.
    String(Option<Expr>),
    /// The element and the bound.
    Sequence(TypeExpr, Option<Expr>),
    /// The element and the length.
    Array(TypeExpr, Expr),
    /// The key, the value and the bound.
    Map(TypeExpr, TypeExpr, Option<Expr>),
    /// The element and the bound of a `set`.
    Set(TypeExpr, Option<Expr>),
    /// The element and the bound of a `buffer`.
    Buffer(TypeExpr, Option<Expr>),
    /// `tuple<A, B>`
    Tuple(Vec<TypeExpr>),
    /// `range<T>`
    Range(TypeExpr),
    /// `optional<T>`
    Optional(TypeExpr),
    /// `iterator<T>`
    Iterator(TypeExpr),
    /// `fixed<digits, scale>`, with those two.
    Fixed(Vec<Expr>),
    /// An element or discriminator with annotations of its own.
    Annotated(Rc<[Annotation]>, TypeExpr),
}

/// A constant expression, or a list of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Expr {
    /// Which of the two.
    pub kind: ExprKind,
    /// Where it was written.
    pub span: Span,
}

/// The forms of an [`Expr`].
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// `{a, b}` or `[a, b]`.
    List(Rc<[Expr]>),
    /// Operands and operators in postfix order, so that a long chain needs no recursion.
    Postfix(Rc<[(Term, Span)]>),
}

/// One step of an expression.
#[derive(Clone, Debug)]
pub enum Term {
    /// A number, character or string.
    Literal(Constant),
    /// A constant, an enumerator, or a word such as `TRUE`.
    Name(Path),
    /// `-`, `+` or `~`.
    Unary(char),
    /// One of `| ^ & + - * / %`, or `<` or `>` for a shift.
    Binary(char),
    /// A malformed literal, for which an error has been reported.
    Invalid,
}
