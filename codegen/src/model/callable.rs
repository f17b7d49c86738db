//! Functions, methods and operators.

use super::{Decl, ItemId, Tokens, Type, Value};

/// What can be called: its parameters, result and exceptions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Callable {
    /// Among those that scripts pass, every one after the first with a default has one too,
    /// or is [`Param::rest`].
    pub params: Vec<Param>,
    /// `None` for `void` and for a constructor.
    pub result: Option<Type>,
    pub raises: Raises,
    /// For error messages, without `out` parameters: `heal(int32_t amount = 1)`.
    pub signature: String,
    /// Ordered by position. Never on a callback, or on an IDL's operator.
    pub contexts: Vec<Context>,
    pub stated: Stated,
    /// Whether the Rust function is `extern`, and so is no ordinary function pointer.
    pub is_extern: bool,
}

/// What `#[script]` says of a function that its Rust signature cannot. Only reviews read it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stated {
    /// The result as written, when that may be a `Result`.
    pub fallible: Option<Tokens>,
    pub raises: Vec<Tokens>,
    /// The names of its last results.
    pub results: Vec<String>,
}

/// Hidden state that the Rust function takes by reference. Scripts never see it, so it is in no
/// signature, stub or canonical IDL.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    /// The type behind the reference. From an IDL it is a path, read in the top-level module.
    pub ty: Tokens,
    /// Its place among the Rust function's parameters, not counting the receiver.
    pub position: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub decl: Decl,
    pub ty: Type,
    pub direction: Direction,
    /// Never on an `out` parameter.
    pub default: Option<Value>,
    /// `@rest`: scripts pass its elements as separate arguments, any number of them. It is the
    /// last parameter that they pass, is `in`, has no default, and is a `Sequence` or `Bytes`
    /// (whose elements are then numbers), or a `Rust` type that rustc checks to be one.
    pub rest: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    Out,
    InOut,
}

/// A `raises` clause.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Raises {
    /// Distinct exceptions, sorted by id.
    pub exceptions: Vec<ItemId>,
    /// The `E` of Rust's `Result<T, E>`: the exception when there is one, and an
    /// [`super::ItemKind::ErrorSet`] when there are several.
    pub error: Option<ItemId>,
}

/// A function of a module.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub callable: Callable,
    /// `@rust("path")`, which parses as a `syn::Path`.
    pub rust_path: Option<String>,
}

/// A class's constructor. Its Rust name is `new`, which no other member of a class or interface
/// takes; its script names are the class's.
#[derive(Clone, Debug)]
pub(crate) struct Constructor {
    pub decl: Decl,
    pub callable: Callable,
    /// `@rust("path")`, which parses as a `syn::Path`.
    pub rust_path: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Method {
    /// An override has the names of the method that it overrides.
    pub decl: Decl,
    pub callable: Callable,
    pub receiver: Receiver,
    /// `@reentrant`: only on a class's method that is not static. An override chooses afresh.
    pub reentrant: bool,
    /// Set on an interface's methods, and on a class's virtual methods and overrides. The method
    /// is an override when [`Slot::owner`] is not the item that holds it. Then its parameter
    /// types and directions, result, receiver and exceptions are those of the slot's method.
    pub slot: Option<Slot>,
    /// `@rust("path")`, which parses as a `syn::Path`. Never on an interface's method.
    pub rust_path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Receiver {
    /// `static`; never in an interface.
    Static,
    /// `const`.
    Shared,
    Exclusive,
}

/// The first declaration of an overridable member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    /// A class or an interface.
    pub owner: ItemId,
    /// An index into the owner's [`super::Members`]: `methods` for a method, `fields` for an
    /// attribute.
    pub index: usize,
}

/// One overload of an operator. Overloads of one kind differ in their operand's type.
#[derive(Clone, Debug)]
pub(crate) struct Operator {
    pub kind: OperatorKind,
    /// Every name but Rust's is the operator as written, such as `operator+`. Rust's is the
    /// method of the standard trait, such as `add`.
    pub decl: Decl,
    /// No parameter for `Neg`, else one `in` parameter without a default. There is always a
    /// result, which is `Bool` for a comparison, and there are no exceptions.
    pub callable: Callable,
}

/// Scripts derive `!=`, `>` and `>=` from these, so they cannot be declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OperatorKind {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    Eq,
    Lt,
    Le,
    Index,
}
