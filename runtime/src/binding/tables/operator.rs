//! Operators, and the choice between their overloads.

use super::{Class, Function};
use crate::binding::{Args, Comparison, Convert, In, Native, Out, Peek, trying};
use crate::{Error, ErrorKind, Result, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Op {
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
    Display,
    /// With the value on the right, as in `2 * v`.
    AddReflected,
    SubReflected,
    MulReflected,
    DivReflected,
    RemReflected,
    /// In place, as in `v += w`.
    AddAssign,
    SubAssign,
    MulAssign,
    DivAssign,
    RemAssign,
}

impl Op {
    pub(super) const ALL: [Self; 21] = {
        use Op::*;
        [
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
            Display,
            AddReflected,
            SubReflected,
            MulReflected,
            DivReflected,
            RemReflected,
            AddAssign,
            SubAssign,
            MulAssign,
            DivAssign,
            RemAssign,
        ]
    };

    /// Its form with the value on the right, if it is arithmetic.
    pub(crate) fn reflected(self) -> Option<Self> {
        self.like(Self::AddReflected)
    }

    /// Its form that works in place, if it is arithmetic.
    #[cfg(feature = "rhai")]
    pub(crate) fn assigning(self) -> Option<Self> {
        self.like(Self::AddAssign)
    }

    #[cfg(feature = "python")]
    pub(crate) fn is_assigning(self) -> bool {
        self as usize >= Self::AddAssign as usize
    }

    /// Itself in the form that `add` has.
    fn like(self, add: Self) -> Option<Self> {
        (self as usize <= Self::Rem as usize).then(|| Self::ALL[add as usize + self as usize])
    }

    /// Its overload in `table`, if that has exactly one.
    #[inline(always)]
    pub(super) fn only_in(self, table: &'static [Operator]) -> Option<&'static Operator> {
        let mut overloads = table.iter().filter(|it| it.op == self);
        let first = overloads.next()?;
        overloads.next().is_none().then_some(first)
    }

    /// The table of the nearest class that declares it, which is empty if none does.
    pub(super) fn table_in(self, lineage: &[&'static Class]) -> &'static [Operator] {
        let mut tables = lineage.iter().map(|class| class.operators);
        let declares = |table: &&[Operator]| table.iter().any(|it| it.op == self);
        tables.find(declares).unwrap_or_default()
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub | Self::Neg => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::Eq => "==",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Index => "[]",
            Self::Display => "@display",
            Self::AddReflected
            | Self::SubReflected
            | Self::MulReflected
            | Self::DivReflected
            | Self::RemReflected => Self::ALL[self as usize - Self::AddReflected as usize].symbol(),
            Self::AddAssign => "+=",
            Self::SubAssign => "-=",
            Self::MulAssign => "*=",
            Self::DivAssign => "/=",
            Self::RemAssign => "%=",
        }
    }
}

/// One overload.
#[derive(Clone, Copy)]
pub struct Operator {
    pub(crate) op: Op,
    pub(crate) function: Function,
    accepts: fn(In<'_>) -> bool,
    is_exactly: fn(In<'_>) -> bool,
    /// Whether it gets a copy of its operand, and not a reference that it could keep.
    is_copying: bool,
    pub(crate) comparison: Option<Comparison>,
}

impl Operator {
    pub const fn unary(op: Op, function: Function) -> Self {
        Self {
            op,
            function,
            accepts: |_| false,
            is_exactly: |_| false,
            is_copying: true,
            comparison: None,
        }
    }

    /// An overload for operands of IDL type `K`.
    pub const fn binary<K, T: Convert<K>>(op: Op, function: Function) -> Self {
        Self {
            op,
            function,
            accepts: |operand| {
                T::read_fast(operand).is_some() || trying(|| T::read(operand).is_ok())
            },
            is_exactly: T::is_exactly,
            is_copying: T::PLAIN,
            comparison: None,
        }
    }

    /// Says that for two values of its own type, the thunk only calls `compare`.
    pub const fn comparing<T: 'static>(mut self, compare: fn(&T, &T) -> bool) -> Self {
        self.comparison = Some(Comparison::new(compare));
        self
    }
}

impl Class {
    /// The overload of `op`, if the nearest class that declares it has exactly one.
    #[inline(always)]
    pub(crate) fn only_overload(&'static self, op: Op) -> Option<&'static Operator> {
        self.linked().only_overloads[op as usize]
    }
}

impl Native<'_> {
    /// The table that declares `op` for this value, which is empty if none does.
    #[inline(always)]
    fn operators(&self, op: Op) -> &'static [Operator] {
        match self {
            Self::Instance(object) => op.table_in(object.class().map_or(&[], Class::lineage)),
            Self::Enumerator(enumeration, _) => enumeration.operators,
            _ => self.record().map_or(&[], |record| record.operators),
        }
    }

    /// Whether the value's type declares `op`.
    pub(crate) fn declares(&self, op: Op) -> bool {
        self.operators(op).iter().any(|it| it.op == op)
    }

    /// Whether every overload of `op` gets a copy of its operand.
    #[inline]
    pub(crate) fn copies_operand(&self, op: Op) -> bool {
        let mut overloads = self.operators(op).iter();
        overloads.all(|it| it.op != op || it.is_copying)
    }

    /// Whether some overload of `op` takes `operand`.
    pub(crate) fn takes(&self, op: Op, operand: In<'_>) -> bool {
        self.operators(op)
            .iter()
            .any(|it| it.op == op && (it.accepts)(operand))
    }

    /// The overload of `op`, if the value's type declares exactly one.
    #[inline(always)]
    pub(crate) fn only_overload(&self, op: Op) -> Option<&'static Function> {
        let only = match self {
            Self::Instance(object) => object.class()?.only_overload(op),
            _ => op.only_in(self.operators(op)),
        };
        only.map(|it| &it.function)
    }

    /// The overload of a declared operator to apply, with this as its left or only operand: the
    /// only one, or else the first that takes `operand` as it is, or else the first that converts it.
    #[inline(always)]
    pub(crate) fn overload(&self, op: Op, operand: Option<In<'_>>) -> Result<&'static Function> {
        self.only_overload(op)
            .map_or_else(|| self.choose_overload(op, operand), Ok)
    }

    #[inline(never)]
    fn choose_overload(&self, op: Op, operand: Option<In<'_>>) -> Result<&'static Function> {
        let takes = |it: &Operator| it.op == op && operand.is_none_or(it.accepts);
        let all = || self.operators(op).iter();
        let is_exact =
            |it: &&Operator| it.op == op && operand.is_none_or(it.is_exactly) && takes(it);
        let chosen = all().find(is_exact).or_else(|| all().find(|it| takes(it)));
        chosen
            .map(|it| &it.function)
            .ok_or_else(|| self.no_operator(op, operand))
    }

    /// Applies a declared operator, with this as its left or only operand.
    #[inline]
    pub(crate) fn operate(&self, op: Op, operand: Option<In<'_>>, out: Out<'_>) -> Result<()> {
        let chosen = self.overload(op, operand)?;
        let args = [operand];
        let args = Args::Host(&args[..usize::from(operand.is_some())]);
        chosen.call(Some(self), args, out)
    }

    /// Applies `op` for a `left` operand that has no overload for `right`, if `right` has one for it.
    #[cold]
    pub(crate) fn reflect<'o>(
        op: Op,
        [left, right]: [In<'_>; 2],
        out: impl FnOnce() -> Out<'o>,
    ) -> Option<Result<()>> {
        let (reflected, Ok(Peek::Native(this))) = (op.reflected()?, right.peek()) else {
            return None;
        };
        let is_known = match left.peek() {
            Ok(Peek::Native(first)) => !first.takes(op, right) && this.takes(reflected, left),
            _ => this.declares(reflected),
        };
        is_known.then(|| this.operate(reflected, Some(left), out()))
    }

    /// Whether a compound assignment with `operand` can change this value in place.
    #[cfg(any(feature = "python", feature = "rhai"))]
    pub(crate) fn assigns(&self, op: Op, operand: In<'_>) -> bool {
        let is_constant = matches!(self, Self::View(view) if view.is_snapshot());
        !is_constant
            && (self.takes(op, operand)
                || (self.declares(op)
                    && !self.declares(Op::ALL[op as usize - Op::AddAssign as usize])))
    }

    /// `==`, `<` or `<=`. Any two values can be compared with `==`, and `<=` follows from `<`.
    pub(crate) fn compare(&self, op: Op, other: In<'_>) -> Result<bool> {
        match op {
            Op::Eq if !self.takes(op, other) => self.equals(other),
            Op::Le if !self.declares(op) && self.declares(Op::Lt) => {
                Ok(self.compare(Op::Lt, other)? || self.compare(Op::Eq, other)?)
            }
            _ => Ok(Out::capture(|out| self.operate(op, Some(other), out))? == Value::Bool(true)),
        }
    }

    /// The value as text: its `@display`, if it has one.
    pub(crate) fn display(&self) -> Result<String> {
        if !self.declares(Op::Display) {
            return self.show();
        }
        match Out::capture(|out| self.operate(Op::Display, None, out))? {
            Value::String(text) => Ok(text),
            other => Ok(other.to_string()),
        }
    }

    /// Like [`display`](Self::display), but shows the name of a script's `subclass` if there is
    /// one.
    pub(crate) fn display_as(&self, subclass: Option<&str>) -> Result<String> {
        let text = self.display()?;
        Ok(match (self, subclass) {
            (Self::Instance(object), Some(name)) if !self.declares(Op::Display) => {
                text.replacen(object.class_name(), name, 1)
            }
            _ => text,
        })
    }

    #[cold]
    fn no_operator(&self, op: Op, operand: Option<In<'_>>) -> Error {
        let (name, symbol) = (self.type_name(), op.symbol());
        let taking = operand.filter(|_| self.declares(op));
        let taking = taking
            .map(|it| format!(" that takes {}", it.type_name()))
            .unwrap_or_default();
        let message = format_args!("{name} has no operator{symbol}{taking}");
        Error::of(ErrorKind::Type, message)
    }
}
