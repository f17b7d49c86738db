//! Our syntax tree: a script with its variables resolved, which `lower` makes and the evaluator
//! runs.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rhai::{Dynamic, ImmutableString, Position};

use super::builtin::Builtin;
use super::call::Call;
use super::custom::Custom;
use super::operator::Operator;
use super::qualified::Qualified;
use super::switch::Switch;
use crate::rhai::types::member::Name;

/// A `fn`, a closure, or the top-level statements of a file.
pub(crate) struct Function {
    pub name: ImmutableString,
    /// The file that it is in.
    pub source: ImmutableString,
    /// Where its body starts.
    pub position: Position,
    /// For a closure, the captured variables come first.
    pub params: Vec<ImmutableString>,
    /// For `fn Type.name()`.
    pub this_type: Option<ImmutableString>,
    pub is_private: bool,
    /// How many local variables it has at once, with `this` and its parameters.
    pub(crate) slots: usize,
    /// Whether locals are kept by name and not in slots, as `eval` and custom syntax need.
    pub(crate) uses_names: bool,
    pub(crate) body: Block,
    /// The name, the slot and the place of each declaration of a local, in order.
    #[cfg(feature = "debugger")]
    pub(crate) declarations: Vec<(ImmutableString, usize, Position)>,
    /// For each variable that a file's closure captures, whether it is a top-level one.
    pub(crate) top_level_captures: OnceCell<Vec<bool>>,
    /// The function that replaced this one in a reload. Existing closures switch to it.
    pub successor: RefCell<Option<Rc<Function>>>,
    /// How many of its calls are in a task that waits.
    pub waiting_calls: Cell<usize>,
}

impl Function {
    /// The names of the variables that it captures, and whether each is a top-level one.
    pub(crate) fn captures(&self) -> impl Iterator<Item = (&ImmutableString, bool)> {
        let flags = self.top_level_captures.get().into_iter().flatten();
        self.params.iter().zip(flags.copied())
    }

    /// The names of the captured variables that are not top-level ones.
    pub fn own_captures(&self) -> impl Iterator<Item = &ImmutableString> {
        self.captures().filter(|it| !it.1).map(|it| it.0)
    }
}

/// A statement or an expression.
pub(crate) struct Node {
    pub kind: NodeKind,
    pub position: Position,
}

pub(crate) enum NodeKind {
    Constant(Dynamic),
    Variable(Box<Variable>),
    /// `module::name`, or a call of it.
    Qualified(Box<Qualified>),
    Text(Box<[Node]>, Box<Builtin>),
    Array(Box<[Node]>),
    Map(Box<[(rhai::Identifier, Node)]>),
    And(Box<[Node]>),
    Or(Box<[Node]>),
    Coalesce(Box<[Node]>),
    Unary(Box<(Operator, Node)>),
    Binary(Box<(Operator, Node, Node)>),
    Call(Box<Call>),
    Keyword(Keyword, Box<[Node]>),
    Chain(Box<Chain>),
    Closure(Rc<Function>, Box<[Variable]>),
    Custom(Box<Custom>),
    Block(Box<Block>),
    Let(Box<Let>),
    Assign(Box<Assign>),
    If(Box<(Node, Block, Block)>),
    Switch(Box<Switch>),
    Loop(Box<Loop>),
    For(Box<For>),
    Try(Box<Try>),
    Break(Box<Node>),
    Continue,
    Return(Box<Node>),
    Throw(Box<Node>),
    /// The path, the alias, and whether it is a top-level statement.
    Import(Box<(Node, ImmutableString, bool)>),
    /// A variable and its alias.
    Export(Box<(Variable, ImmutableString)>),
}

/// The functions that are a part of Rhai's syntax.
#[derive(Clone, Copy)]
pub(crate) enum Keyword {
    Call,
    Curry,
    Fn,
    TypeOf,
    IsShared,
    IsDefVar(Visibility),
    Eval(Visibility),
}

/// Which variables a piece of code can see and declare, beyond its own locals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Visibility {
    /// Whether it sees its file's top-level variables.
    pub sees_top_level: bool,
    /// Whether it also sees the VM's main scope, as a `Script` does.
    pub sees_main: bool,
    /// Whether a `let` here declares a top-level variable.
    pub is_top_level: bool,
}

#[derive(Default)]
pub(crate) struct Block {
    pub statements: Box<[Node]>,
    /// The slots of the variables that it declares.
    pub slots: std::ops::Range<usize>,
    /// Whether it may add variables by name, or imports.
    pub adds_names: bool,
}

/// A use of a variable. It is looked up as a local, then in its file, then in the VM's main scope.
pub(crate) struct Variable {
    pub name: ImmutableString,
    /// Its slot among the frame's locals. Slot 0 is `this`.
    pub slot: Option<usize>,
    /// Its number among the top-level variables of its file.
    pub top_level: Option<usize>,
    /// Its number among the variables of the VM's main scope.
    pub global: Option<usize>,
    pub position: Position,
}

/// Where a declaration puts its variable.
pub(crate) enum Storage {
    Slot(usize),
    Named(ImmutableString),
    TopLevel(ImmutableString, usize),
}

pub(crate) struct Let {
    pub storage: Storage,
    pub value: Node,
    pub is_constant: bool,
    pub is_exported: bool,
}

pub(crate) struct Assign {
    pub target: Target,
    /// The operator of a compound assignment, such as `+=`.
    pub operator: Option<Operator>,
    pub value: Node,
}

pub(crate) enum Target {
    Variable(Variable),
    Chain(Chain),
}

/// A value and the properties, indexes and method calls that follow it.
pub(crate) struct Chain {
    pub root: Node,
    pub links: Box<[Link]>,
    /// The indexes and arguments of all the links, in order.
    pub operands: Box<[Node]>,
}

pub(crate) struct Link {
    pub kind: LinkKind,
    /// For `?.` and `?[`.
    pub is_optional: bool,
    /// Its part of the chain's operands.
    pub operands: std::ops::Range<usize>,
    pub position: Position,
}

pub(crate) enum LinkKind {
    Property(Property),
    Index,
    Method(Method),
}

pub(crate) struct Property {
    pub name: Name,
    pub getter: Builtin,
    pub setter: Builtin,
    pub number: crate::rhai::fast::number::NumberCache,
}

pub(crate) struct Method {
    pub name: Name,
    pub keyword: Option<Keyword>,
    pub builtin: Builtin,
    /// The last lookup among the script's functions, and the generation that it is valid for.
    pub found: RefCell<(u64, super::call::Found)>,
}

pub(crate) struct Loop {
    /// `None` for `loop`.
    pub condition: Option<Node>,
    /// The loop goes on while the condition has this value: `true` for `while`, `false` for
    /// `until`.
    pub continues_if: bool,
    pub tests_first: bool,
    pub body: Block,
}

pub(crate) struct For {
    pub items: Node,
    pub item: Storage,
    pub counter: Option<Storage>,
    pub body: Block,
}

pub(crate) struct Try {
    pub body: Block,
    pub variable: Option<Storage>,
    pub handler: Block,
}
