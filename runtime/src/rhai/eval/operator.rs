//! Unary, binary and compound operators.
//!
//! Arithmetic on numbers has a fast path here. Operators on native values go to the API's
//! overloads. Rhai handles the rest, including overflow errors.

use std::cell::OnceCell;

use rhai::{Dynamic, FLOAT, INT, ImmutableString, Position};

use super::builtin::Builtin;
use super::frame::{Frame, Local, Run, located};
use super::tree::{Node, NodeKind};
use crate::binding::{CountedInline, Native, Op};
use crate::rhai::Outcome;
use crate::rhai::input::Held;
use crate::rhai::value::{Kind, NativeValue};

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Not,
    Range,
    Other,
}

impl Symbol {
    /// The operator of the API that it stands for, if it is arithmetic.
    #[inline(always)]
    fn arithmetic(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::Add,
            Self::Subtract => Op::Sub,
            Self::Multiply => Op::Mul,
            Self::Divide => Op::Div,
            Self::Remainder => Op::Rem,
            _ => return None,
        })
    }
}

/// An operand of arithmetic, which needs no view of a struct field, nor a `Dynamic` around it.
enum Operand {
    Value(Dynamic),
    Struct(CountedInline),
}

impl Operand {
    fn copies_operand(&self, op: Op) -> bool {
        match self {
            Self::Struct(it) => Native::Inline(it.get()).copies_operand(op),
            Self::Value(it) => {
                Kind::with(it, |it| Some(it.native()?.copies_operand(op))) == Some(true)
            }
        }
    }

    fn into_value(self) -> Dynamic {
        match self {
            Self::Value(value) => value,
            Self::Struct(value) => Kind::Struct(value).wrap(),
        }
    }
}

pub(crate) struct Operator {
    symbol: Symbol,
    pub builtin: Builtin,
    /// For a compound assignment such as `+=`, the function that works in place.
    in_place: Option<Builtin>,
    /// Whether it is written `x = x + y`, which must not change what `x` is a view of.
    is_rebinding: bool,
    /// Whether its right operand has no call and no assignment in it.
    right_only_reads: OnceCell<bool>,
    pub position: Position,
}

/// A value that needs no cloning or dropping.
#[derive(Clone, Copy)]
enum Number {
    Int(INT),
    Float(FLOAT),
}

impl Number {
    // Test the type first: on a mismatch, `as_int` and `as_float` spend time on the type's name.
    #[inline(always)]
    fn of(value: &Dynamic) -> Option<Self> {
        if value.is_int() {
            value.as_int().ok().map(Self::Int)
        } else if value.is_float() {
            value.as_float().ok().map(Self::Float)
        } else {
            None
        }
    }

    #[inline(always)]
    fn float(self) -> FLOAT {
        match self {
            Self::Int(it) => it as FLOAT,
            Self::Float(it) => it,
        }
    }
}

impl Operator {
    pub fn new(name: &str, position: Position) -> Self {
        let symbol = match name {
            "+" => Symbol::Add,
            "-" => Symbol::Subtract,
            "*" => Symbol::Multiply,
            "/" => Symbol::Divide,
            "%" => Symbol::Remainder,
            "==" => Symbol::Equal,
            "!=" => Symbol::NotEqual,
            "<" => Symbol::Less,
            "<=" => Symbol::LessOrEqual,
            ">" => Symbol::Greater,
            ">=" => Symbol::GreaterOrEqual,
            "&" => Symbol::And,
            "|" => Symbol::Or,
            "!" => Symbol::Not,
            ".." => Symbol::Range,
            _ => Symbol::Other,
        };
        Self {
            symbol,
            builtin: Builtin::named(name),
            in_place: None,
            is_rebinding: false,
            right_only_reads: OnceCell::new(),
            position,
        }
    }

    /// `x op= y`.
    pub fn assigning(name: &str, position: Position) -> Self {
        Self {
            in_place: Some(Builtin::named(format!("{name}="))),
            ..Self::new(name, position)
        }
    }

    /// `x = x op y`.
    pub fn rebinding(name: &str, position: Position) -> Self {
        Self {
            is_rebinding: true,
            ..Self::assigning(name, position)
        }
    }

    /// `right` must be its own right operand.
    #[inline]
    fn only_reads(&self, right: &Node) -> bool {
        *self.right_only_reads.get_or_init(|| {
            let mut nodes = vec![right];
            while let Some(node) = nodes.pop() {
                match &node.kind {
                    NodeKind::Constant(_) | NodeKind::Variable(_) => {}
                    NodeKind::Chain(chain) if chain.as_property().is_some() => {}
                    NodeKind::Unary(parts) => nodes.push(&parts.1),
                    NodeKind::Binary(parts) if parts.0.symbol != Symbol::Other => {
                        nodes.extend([&parts.1, &parts.2]);
                    }
                    _ => return false,
                }
            }
            true
        })
    }

    /// The fast path for two numbers. Returns `None` to fall back to Rhai, which reports any error.
    #[inline(always)]
    fn on_numbers(&self, left: Number, right: Number) -> Option<Dynamic> {
        let (Number::Int(a), Number::Int(b)) = (left, right) else {
            return self.on_floats(left.float(), right.float());
        };
        Some(match self.symbol {
            Symbol::Add => a.checked_add(b)?.into(),
            Symbol::Subtract => a.checked_sub(b)?.into(),
            Symbol::Multiply => a.checked_mul(b)?.into(),
            Symbol::Divide => a.checked_div(b)?.into(),
            Symbol::Remainder => a.checked_rem(b)?.into(),
            Symbol::And => (a & b).into(),
            Symbol::Or => (a | b).into(),
            Symbol::Range => (a..b).into(),
            _ => self.ordered(a.cmp(&b))?.into(),
        })
    }

    #[inline(always)]
    fn on_floats(&self, a: FLOAT, b: FLOAT) -> Option<Dynamic> {
        Some(match self.symbol {
            Symbol::Add => (a + b).into(),
            Symbol::Subtract => (a - b).into(),
            Symbol::Multiply => (a * b).into(),
            Symbol::Divide => (a / b).into(),
            Symbol::Remainder => (a % b).into(),
            _ => {
                // Rhai treats nearly equal floats as equal, so close calls are left to Rhai.
                let (gap, scale) = ((a - b).abs(), a.abs().max(b.abs()).max(1.0));
                let is_clear = gap == 0.0 || (gap.is_finite() && gap > scale * 1e-12);
                self.ordered(a.partial_cmp(&b).filter(|_| is_clear)?)?
                    .into()
            }
        })
    }

    #[inline(always)]
    fn ordered(&self, order: std::cmp::Ordering) -> Option<bool> {
        Some(match self.symbol {
            Symbol::Equal => order.is_eq(),
            Symbol::NotEqual => order.is_ne(),
            Symbol::Less => order.is_lt(),
            Symbol::LessOrEqual => order.is_le(),
            Symbol::Greater => order.is_gt(),
            Symbol::GreaterOrEqual => order.is_ge(),
            _ => return None,
        })
    }

    /// The fast path for `target op= value` on numbers. Returns the new value, or `None` to fall
    /// back.
    #[inline(always)]
    pub fn updated(&self, frame: &Frame<'_>, target: &Dynamic, value: &Dynamic) -> Option<Dynamic> {
        let (old, value) = (Number::of(target)?, Number::of(value)?);
        let is_simple = frame.engine.fast_operators() && target.tag() == 0;
        is_simple.then(|| self.on_numbers(old, value))?
    }
}

impl Frame<'_> {
    /// Reads a number from a constant or a local variable, without cloning a `Dynamic`.
    #[inline(always)]
    fn peek_number(&self, node: &Node) -> Option<Number> {
        match &node.kind {
            NodeKind::Constant(value) => Number::of(value),
            NodeKind::Variable(variable) => {
                match &*self.locals[variable.slot?].try_borrow().ok()? {
                    Local::Value(value) => Number::of(value),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    #[inline(never)]
    pub(crate) fn unary(&self, operator: &Operator, operand: &Node) -> Run {
        let mut value = self.value(operand)?;
        let simple = match (operator.symbol, Number::of(&value)) {
            (Symbol::Not, _) if value.is_bool() => value.as_bool().ok().map(|it| (!it).into()),
            (Symbol::Subtract, Some(Number::Int(it))) => it.checked_neg().map(Dynamic::from),
            (Symbol::Subtract, Some(Number::Float(it))) => Some((-it).into()),
            _ => None,
        };
        let (builtin, position) = (&operator.builtin, operator.position);
        match simple.filter(|_| self.engine.fast_operators()) {
            Some(result) => Ok(result),
            None => Ok(builtin.call(self, &mut [&mut value], false, position)?.0),
        }
    }

    #[inline(never)]
    pub(crate) fn binary(&self, operator: &Operator, left: &Node, right: &Node) -> Run {
        let is_fast = self.engine.fast_operators();
        if is_fast
            && let Some(a) = self.peek_number(left)
            && let Some(b) = self.peek_number(right)
            && let Some(result) = operator.on_numbers(a, b)
        {
            return Ok(result);
        }
        let Some(op) = operator.symbol.arithmetic() else {
            return self.on_values(operator, self.value(left)?, self.value(right)?);
        };
        // A view would show what the right operand changes.
        let left = self.operand(left, || operator.only_reads(right))?;
        let right = self.operand(right, || left.copies_operand(op))?;
        match (left, right) {
            (Operand::Value(left), Operand::Value(right)) => self.on_values(operator, left, right),
            (left, right) => self.on_structs(operator, op, left, right),
        }
    }

    /// `may_copy` says whether a copy of a struct can stand for a view of it.
    #[inline(always)]
    fn operand(&self, node: &Node, may_copy: impl FnOnce() -> bool) -> Run<Operand> {
        match self.read_struct(node, may_copy) {
            Some(value) => Ok(Operand::Struct(value)),
            None => self.value(node).map(Operand::Value),
        }
    }

    #[inline(never)]
    fn on_structs(&self, operator: &Operator, op: Op, left: Operand, right: Operand) -> Run {
        let held = match &right {
            Operand::Value(value) => Held::new(value),
            Operand::Struct(value) => Held::of_struct(value.clone()),
        };
        let applied = match &left {
            Operand::Value(left) => self.vm.apply_to_value(op, left, held),
            Operand::Struct(it) => self.vm.apply(op, &Native::Inline(it.get()), held),
        };
        match applied {
            Some(result) => Ok(located(result, operator.position)?),
            None => self.on_values(operator, left.into_value(), right.into_value()),
        }
    }

    #[inline(always)]
    fn on_values(&self, operator: &Operator, mut left: Dynamic, mut right: Dynamic) -> Run {
        if self.engine.fast_operators()
            && let Some((a, b)) = Number::of(&left).zip(Number::of(&right))
            && let Some(result) = operator.on_numbers(a, b)
        {
            return Ok(result);
        }
        Ok(self.operate(operator, &mut left, &mut right, false)?)
    }

    #[inline(never)]
    fn operate(
        &self,
        operator: &Operator,
        left: &mut Dynamic,
        right: &mut Dynamic,
        is_place: bool,
    ) -> Outcome {
        let (builtin, position) = (&operator.builtin, operator.position);
        let overload = match operator.symbol {
            _ if !left.is_variant() => None,
            Symbol::Less => Some((Op::Lt, &*left, &*right)),
            Symbol::Greater => Some((Op::Lt, &*right, &*left)),
            other => other.arithmetic().map(|op| (op, &*left, &*right)),
        };
        if let Some((op, this, operand)) = overload
            && let Some(result) = self.vm.apply_to_value(op, this, Held::new(operand))
        {
            return located(result, position);
        }
        if self.engine.fast_operators()
            && let Some((a, b)) =
                (left.read_lock::<ImmutableString>()).zip(right.read_lock::<ImmutableString>())
            && let Some(result) = operator.ordered(a.as_str().cmp(b.as_str()))
        {
            return Ok(result.into());
        }
        if NativeValue::is_in(left)
            && crate::rhai::types::operator::BINARY.contains(&builtin.name.as_str())
        {
            let name = &builtin.name;
            let result = self.vm.guarded(|vm| Ok(vm.binary(name, left, right)?));
            return located(result, position);
        }
        if operator.symbol == Symbol::Add && (left.is_array() || left.is_map()) {
            self.vm.expand_view(right)?;
        }
        let (result, _) = builtin.call(self, &mut [left, right], is_place, position)?;
        located(self.check_storable(&result, 0), position)?;
        Ok(result)
    }

    /// `target op= value`, where the target is inside `depth` arrays and maps.
    #[inline(never)]
    pub(crate) fn update(
        &self,
        operator: &Operator,
        (target, depth): (&mut Dynamic, usize),
        mut value: Dynamic,
    ) -> Outcome<()> {
        let position = operator.position;
        if let Some(kind) = Kind::of(target)? {
            if operator.symbol == Symbol::Add
                && !operator.is_rebinding
                && let Kind::View(view, _) = &kind
                && view.record().is_none()
            {
                return located(self.vm.guarded(|vm| Ok(vm.append(view, &value)?)), position);
            }
            if let Some(op) = operator
                .symbol
                .arithmetic()
                .filter(|_| !operator.is_rebinding)
            {
                let assign = |vm: &crate::rhai::vm::Runtime| {
                    Ok(vm.assign_in_place(op, &kind, &value).transpose()?)
                };
                if located(self.vm.guarded(assign), position)?.is_some() {
                    return Ok(());
                }
            }
        } else if let Some(in_place) = &operator.in_place {
            if operator.symbol == Symbol::Add && (target.is_array() || target.is_map()) {
                self.vm.expand_view(&mut value)?;
                // An array added to an array, or a map to a map, is merged. Anything else nests one
                // deeper.
                let is_merged =
                    value.is_array() == target.is_array() && value.is_map() == target.is_map();
                let depth = depth + usize::from(!is_merged);
                located(self.check_storable(&value, depth), position)?;
            }
            if (in_place.try_call(self, &mut [target, &mut value], position)?).is_some() {
                return located(self.check_growth(target), position);
            }
        }
        let result = self.operate(operator, target, &mut value, true)?;
        located(self.check_storable(&result, depth), position)?;
        *target = result;
        Ok(())
    }
}
