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
    /// Only on a method that is not static, of a class, an interface or a struct.
    pub role: Option<MethodRole>,
    /// `@chain`: the result is the receiver itself. Only on a class's or a struct's method that is
    /// not `const`, virtual or reentrant, and whose only result is of its owner's type.
    pub chains: bool,
    /// `@release_gil`. Never with a context, or on what a script can implement.
    pub releases_gil: bool,
    /// Set when the Rust function's iterator may borrow, so that its items are read at once.
    pub collect: Option<Collect>,
    /// `@async`: Rust returns a future of `result`, and scripts get a task. It has no `out` or `inout`
    /// parameter, and scripts cannot implement it.
    pub is_async: bool,
    /// Whether another function, method or constructor of an IDL has its name. No virtual one does.
    pub is_overload: bool,
    /// `@optional`, on a hook that a script need not define.
    pub is_optional: bool,
}

/// How an iterator that may borrow is returned.
#[derive(Clone, Debug)]
pub(crate) struct Collect {
    pub is_in_result: bool,
    /// Set if it borrows only in edition 2024: the word `expr`, in the user's edition.
    pub edition: Option<Tokens>,
}

/// What a method also does in each language's own syntax. A type has at most one for each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MethodRole {
    /// No parameters, and an integer result.
    Length,
    /// No parameters, and an iterator or a sequence as its result.
    Iterate,
    /// One parameter, and a `bool` result.
    Contains,
    /// Two parameters: the index, then the value.
    Assign,
    Call,
    /// No parameters.
    Close,
    /// No parameters, and a result of its owner's type.
    Clone,
}

impl MethodRole {
    pub const ALL: [Self; 7] = [
        Self::Length,
        Self::Iterate,
        Self::Contains,
        Self::Assign,
        Self::Call,
        Self::Close,
        Self::Clone,
    ];

    /// As the IDL and attributes write it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The role of this name, or else the message that there is none.
    pub fn named(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|it| it.name() == name)
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::name).join("`, `");
                format!("there is no such role: write one of `{known}`")
            })
    }

    /// Whether a method's parameters suit it, and whether it has a result if it needs one.
    pub fn suits(self, callable: &Callable) -> bool {
        let (count, has_result) = match self {
            Self::Call => return true,
            Self::Length | Self::Iterate | Self::Clone => (0, true),
            Self::Contains => (1, true),
            Self::Assign => (2, false),
            Self::Close => (0, false),
        };
        let is_plain = |it: &Param| it.direction == Direction::In && !it.rest && !it.keyword;
        callable.params.len() == count
            && callable.params.iter().all(is_plain)
            && (callable.result.is_some() || !has_result)
    }

    /// The message for a method that does not suit it.
    pub fn misfit(self) -> String {
        let needs = match self {
            Self::Length => "takes no parameters and returns an integer",
            Self::Iterate => "takes no parameters and returns an iterator or a sequence",
            Self::Contains => "takes one parameter and returns `bool`",
            Self::Assign => "takes an index and a value",
            Self::Call => "is not static",
            Self::Close => "takes no parameters",
            Self::Clone => "takes no parameters and returns its own type",
        };
        format!("a method with the role `{}` {needs}", self.name())
    }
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
    /// Whether the default was not written: it is the `null` of an optional that comes last.
    pub is_default_implied: bool,
    /// `@rest`: scripts pass its elements as separate arguments, any number of them. It is the
    /// last parameter that they pass, is `in`, has no default, and is a `Sequence` or `Bytes`
    /// (whose elements are then numbers), or a `Rust` type that rustc checks to be one.
    pub rest: bool,
    /// `@keyword`: Python passes it only by name. So it does every later one, and none is `rest`.
    pub keyword: bool,
    /// Whether the function changes the script's own buffer.
    pub in_place: bool,
    /// Set when the Rust function takes a closure, which is made from a script's function.
    pub closure: Option<Box<Closure>>,
}

impl Param {
    /// A parameter with no default and no annotation.
    pub fn plain(decl: Decl, ty: Type, direction: Direction) -> Self {
        Self {
            decl,
            ty,
            direction,
            default: None,
            is_default_implied: false,
            rest: false,
            keyword: false,
            in_place: false,
            closure: None,
        }
    }
}

/// A parameter of `#[script_export]` that is a Rust closure.
#[derive(Clone, Debug)]
pub(crate) struct Closure {
    /// The name of the callback that stands for it in the canonical IDL.
    pub name: String,
    pub callable: Callable,
    /// What goes before the closure in parentheses, such as `Box::new` or `&`.
    pub wrapper: Tokens,
    pub is_optional: bool,
    /// Whether it returns a `Result`, and so can report a script's error itself.
    pub is_fallible: bool,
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

/// A class's constructor. The Rust name of the first is `new`, which no other member of a class or interface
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

/// One overload of an operator. Overloads of one kind and form differ in their operand's type.
#[derive(Clone, Debug)]
pub(crate) struct Operator {
    pub kind: OperatorKind,
    pub form: OperatorForm,
    /// Every name but Rust's is the operator as written, such as `operator+`. Rust's is the
    /// method of the standard trait, such as `add`.
    pub decl: Decl,
    /// No parameter for `Neg`, else one `in` parameter without a default. Only
    /// an assignment has no result. A comparison's is `Bool`, and there are no exceptions.
    pub callable: Callable,
}

/// Where an operator has its owner. Only arithmetic on two operands has more than one form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OperatorForm {
    /// On the left.
    Plain,
    /// On the right, as in `2 * v`.
    Reflected,
    /// On the left of a compound assignment such as `+=`, which changes it. Only on a class, or a
    /// struct that is not frozen or opaque.
    Assigning,
}

impl OperatorKind {
    pub fn is_arithmetic(self) -> bool {
        matches!(
            self,
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem
        )
    }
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
