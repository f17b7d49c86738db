//! Operators and `for` loops on native values.

use std::any::TypeId;
use std::iter;

use rhai::{Dynamic, Module};

use super::enumeration;
use super::member::register;
use crate::binding::{Native, Op, Out, RecordKind, Role};
use crate::rhai::Outcome;
use crate::rhai::current::native;
use crate::rhai::input::Held;
use crate::rhai::registry::same;
use crate::rhai::value::{Kind, NativeValue, Type};
use crate::rhai::vm::Runtime;
use crate::{Error, ErrorKind, Result};

pub(crate) const BINARY: [&str; 14] = [
    "+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "|", "&", "^",
];

pub(crate) fn register_all(module: &mut Module) {
    for symbol in BINARY {
        register(module, symbol, symbol, 1, |vm, symbol, given| {
            Ok(vm.binary(&symbol.text, given[0], given[1])?)
        });
    }
    register(module, "-", "-", 0, |vm, _, given| {
        Ok(vm.arithmetic(Op::Neg, &Kind::receiver(given[0])?, None)?)
    });
    module.set_iter_result(TypeId::of::<NativeValue>(), |value| {
        let mut steps = match native(|vm| Ok(vm.steps(&Kind::receiver(&value)?)?)) {
            Ok(steps) => Some(steps),
            Err(error) => return Box::new(iter::once(Err(error))),
        };
        Box::new(iter::from_fn(move || {
            // A loop with an empty body does not stop at an error by itself.
            let mut step = steps.take()?;
            let item = native(|vm| Ok(step(vm)?));
            steps = item.is_ok().then_some(step);
            item.transpose()
        }))
    });
}

/// Gives the items of a `for` loop, and then `None`.
pub(crate) type Steps = Box<dyn FnMut(&Runtime) -> Result<Option<Dynamic>>>;

impl Runtime {
    /// The fast path of an operator that has exactly one overload. `None` falls back to
    /// [`binary`](Self::binary).
    #[inline(always)]
    pub(crate) fn apply(&self, op: Op, this: &Native<'_>, operand: Held<'_>) -> Option<Outcome> {
        if let (Op::Lt, Native::Instance(object)) = (op, this)
            && let Some(other) = operand.input().instance()
            && let Some(outcome) = object.compare_fast(op, &other, &self.state)
        {
            return Some(outcome.map(Dynamic::from).map_err(Into::into));
        }
        // Adding a string may mean joining text.
        let function = this.only_overload(op).filter(|_| !operand.is_string())?;
        let call = |out: Out<'_>| function.call(Some(this), operand.as_args(), out);
        let result = self.guarded(|vm| Ok(vm.make(call)?));
        // The operand may have a reflected operator.
        (result.is_ok() || this.takes(op, operand.input())).then_some(result)
    }

    /// The same, for a value that may not be native.
    #[inline(always)]
    pub(crate) fn apply_to_value(
        &self,
        op: Op,
        this: &Dynamic,
        operand: Held<'_>,
    ) -> Option<Outcome> {
        Kind::with(this, |kind| match kind {
            Kind::Enumerator(..) => None,
            _ => self.apply(op, &kind.native()?, operand),
        })
    }

    pub(crate) fn binary(&self, symbol: &str, left: &Dynamic, right: &Dynamic) -> Result<Dynamic> {
        let this = Kind::receiver(left)?;
        let op = match symbol {
            _ if let Some(op) = arithmetic_op(symbol) => op,
            "==" => return equal(&this, left, right).map(Dynamic::from),
            "!=" => return equal(&this, left, right).map(|it| (!it).into()),
            "<" => return less(Op::Lt, left, right).map(Dynamic::from),
            "<=" => return less(Op::Le, left, right).map(Dynamic::from),
            ">" => return less(Op::Lt, right, left).map(Dynamic::from),
            ">=" => return less(Op::Le, right, left).map(Dynamic::from),
            _ => return combine_flags(symbol, &this, right),
        };
        let declared = || {
            this.native()
                .is_some_and(|it| it.takes(op, Held::new(right).input()))
        };
        match &this {
            _ if op == Op::Add && right.is_string() && !declared() => {
                Ok(format!("{}{right}", self.display(&this)?).into())
            }
            Kind::View(view, _) if op == Op::Add && view.record().is_none() => {
                self.joined(view, right)
            }
            _ => self
                .reflected(op, left, right)
                .unwrap_or_else(|| self.arithmetic(op, &this, Some(right))),
        }
    }

    /// Applies the operator that `right` has for being on the right, if that is the one to use.
    fn reflected(&self, op: Op, left: &Dynamic, right: &Dynamic) -> Option<Result<Dynamic>> {
        let operands = [left, right].map(Held::new);
        let made = self.make_with(|out| {
            Native::reflect(op, operands.each_ref().map(Held::input), || out).transpose()
        });
        made.map(|(result, found)| found.map(|()| result))
            .transpose()
    }

    /// `target op= value`, if the target's type can do that in place.
    pub(crate) fn assign_in_place(
        &self,
        op: Op,
        target: &Kind,
        value: &Dynamic,
    ) -> Option<Result<()>> {
        let (op, this, value) = (op.assigning()?, target.native()?, Held::new(value));
        let assign = || {
            self.make(|out| this.operate(op, Some(value.input()), out))
                .map(drop)
        };
        this.assigns(op, value.input()).then(assign)
    }

    fn arithmetic(&self, op: Op, this: &Kind, operand: Option<&Dynamic>) -> Result<Dynamic> {
        let native = this.native().ok_or_else(|| no_operator(this, "s"))?;
        let operand = operand.map(Held::new);
        self.make(|out| native.operate(op, operand.as_ref().map(Held::input), out))
    }

    pub(crate) fn steps(&self, items: &Kind) -> Result<Steps> {
        let listed = |all: Vec<Dynamic>| {
            let mut rest = all.into_iter();
            Ok(Box::new(move |_: &Runtime| Ok(rest.next())) as Steps)
        };
        if let Some(items) = self.call_role(items, Role::Iterate, &[])? {
            return match Kind::of(&items)? {
                Some(kind @ (Kind::Cursor(_) | Kind::View(..)))
                    if kind.native().is_none_or(|it| it.record().is_none()) =>
                {
                    self.steps(&kind)
                }
                _ => listed(items.into_array().map_err(|it| {
                    Error::of(ErrorKind::Type, format_args!("cannot loop over {it}"))
                })?),
            };
        }
        if let Some(this) = items.native().filter(|it| {
            it.record()
                .is_some_and(|it| it.kind == RecordKind::Struct && !it.is_opaque())
        }) {
            let fields = this.stored_fields()?.into_iter();
            return listed(
                fields
                    .map(|it| self.make(|out| it.get(&this, out)))
                    .collect::<Result<_>>()?,
            );
        }
        match items.clone() {
            Kind::Type(Type::Enumeration(of)) => listed(
                of.values
                    .iter()
                    .map(|it| Kind::Enumerator(of, it.1).wrap())
                    .collect(),
            ),
            Kind::Cursor(cursor) => Ok(Box::new(move |vm| {
                vm.make_with(|out| cursor.next(out))
                    .map(|(item, more)| more.then_some(item))
            })),
            // As with an array, the loop sees the elements that are there when it starts.
            Kind::View(view, owner) if view.is_sequence() => {
                let mut elements = self.elements(&view, 0..view.len()?)?.into_iter();
                Ok(Box::new(move |_| {
                    owner.as_ref().map_or(Ok(()), |it| it.check_usable())?;
                    Ok(elements.next())
                }))
            }
            Kind::View(view, _) if view.is_map() => listed(self.keys(&view)?),
            other => Err(Error::of(
                ErrorKind::Type,
                format_args!("cannot loop over {}", other.type_name()),
            )),
        }
    }
}

/// An operator with a native value on the right only, such as `==` of an array and a view.
pub(crate) fn reversed(symbol: &str, left: &Dynamic, right: &Dynamic) -> Outcome {
    native(|vm| {
        let mirrored = match symbol {
            "==" | "!=" => symbol,
            "<" => ">",
            "<=" => ">=",
            ">" => "<",
            ">=" => "<=",
            _ if let Some(result) =
                arithmetic_op(symbol).and_then(|op| vm.reflected(op, left, right)) =>
            {
                return Ok(result?);
            }
            _ => {
                let (left, right) = (vm.type_of(left), vm.type_of(right));
                let message = format!("{right} has no operator{symbol} for {left} on the left");
                return Err(Error::of(ErrorKind::Type, message).into());
            }
        };
        Ok(vm.binary(mirrored, right, left)?)
    })
}

fn arithmetic_op(symbol: &str) -> Option<Op> {
    Some(match symbol {
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "/" => Op::Div,
        "%" => Op::Rem,
        _ => return None,
    })
}

fn equal(this: &Kind, left: &Dynamic, right: &Dynamic) -> Result<bool> {
    match this.native() {
        Some(native) => native.compare(Op::Eq, Held::new(right).input()),
        None => Ok(same(left, right)),
    }
}

fn less(op: Op, left: &Dynamic, right: &Dynamic) -> Result<bool> {
    let left_in = Held::new(left);
    match Kind::of(left)? {
        Some(Kind::Enumerator(ty, left)) => {
            let right = enumeration::operand(ty, right)?;
            Ok(left < right || (op == Op::Le && left == right))
        }
        Some(this) => this
            .native()
            .ok_or_else(|| no_operator(&this, "<"))?
            .compare(op, Held::new(right).input()),
        None => Err(left_in
            .input()
            .mismatch(Held::new(right).input().type_name())),
    }
}

fn combine_flags(symbol: &str, this: &Kind, right: &Dynamic) -> Result<Dynamic> {
    let Kind::Enumerator(ty, left) = this else {
        return Err(no_operator(this, symbol));
    };
    if !ty.is_flags {
        return Err(no_operator(this, symbol));
    }
    let right = enumeration::operand(ty, right)?;
    let bits = match symbol {
        "|" => left | right,
        "&" => left & right,
        _ => left ^ right,
    };
    Ok(Kind::Enumerator(ty, bits).wrap())
}

#[cold]
fn no_operator(this: &Kind, symbol: &str) -> Error {
    let message = format_args!("{} has no operator{symbol}", this.type_name());
    Error::of(ErrorKind::Type, message)
}
