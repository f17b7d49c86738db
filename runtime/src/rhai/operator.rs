//! Operators, printing and `for` loops on native values.

use std::any::TypeId;
use std::iter;

use rhai::{Dynamic, FuncRegistration, Module, RhaiFunc, Shared};

use super::current::native;
use super::input::Held;
use super::member::register;
use super::store::same;
use super::value::{Kind, Ours};
use super::vm::Runtime;
use super::{Given, Outcome, enumeration, view};
use crate::api::Op;
use crate::{Error, ErrorKind, Result};

pub(super) const BINARY: [&str; 14] = [
    "+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "|", "&", "^",
];

pub(super) fn register_all(module: &mut Module) {
    for symbol in BINARY {
        register(module, symbol, symbol, 1, |vm, _, symbol, given| {
            Ok(vm.binary(&symbol.text, given[0], given[1])?)
        });
    }
    register(module, "-", "-", 0, |vm, _, _, given| {
        Ok(vm.arithmetic(Op::Neg, &Kind::receiver(given[0])?, None)?)
    });
    for name in ["print", "debug"] {
        register(module, name, "to_string", 0, |vm, _, name, given| {
            let this = Kind::receiver(given[0])?;
            match vm.call_member(&this, name, &[])? {
                Some(text) => Ok(text),
                None => Ok(vm.display(&this)?.into()),
            }
        });
    }
    let func = Shared::new(
        |_: Option<rhai::NativeCallContext<'_>>, given: &mut Given<'_>| add_assign(given),
    );
    let function = RhaiFunc::Method {
        func,
        has_context: false,
        is_pure: true,
        is_volatile: true,
    };
    let types = [TypeId::of::<Ours>(), TypeId::of::<Dynamic>()];
    FuncRegistration::new("+=").set_into_module_raw(module, types, function);
    module.set_iter_result(TypeId::of::<Ours>(), |value| {
        native(|vm| Ok(vm.iterate(&value)?))
            .unwrap_or_else(|error| Box::new(iter::once(Err(error))))
    });
}

/// Left to Rhai, `path += more` would rebind the variable and leave the sequence as it was.
fn add_assign(given: &mut Given<'_>) -> Outcome {
    native(|vm| {
        match Kind::receiver(given[0])? {
            Kind::View(view, _) if view.is_sequence() => view::append(&view, given[1])?,
            _ => *given[0] = vm.binary("+", given[0], given[1])?,
        }
        Ok(Dynamic::UNIT)
    })
}

impl Runtime {
    pub(super) fn display(&self, this: &Kind) -> Result<String> {
        let half = match this {
            Kind::Instance(object) => self.half_of(object),
            _ => None,
        };
        let subclass = half.as_ref().and_then(|it| it.class.as_ref());
        match this.native() {
            Some(native) => native.display_as(subclass.map(|it| it.name.as_str())),
            None => Ok(format!("<{}>", this.type_name())),
        }
    }

    fn binary(&self, symbol: &str, left: &Dynamic, right: &Dynamic) -> Result<Dynamic> {
        let this = Kind::receiver(left)?;
        let op = match symbol {
            "+" => Op::Add,
            "-" => Op::Sub,
            "*" => Op::Mul,
            "/" => Op::Div,
            "%" => Op::Rem,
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
            Kind::View(view, _) if op == Op::Add && view.is_sequence() => {
                let mut all = self.elements(view)?;
                all.extend(match Kind::of(right)? {
                    Some(Kind::View(more, _)) if more.is_sequence() => self.elements(&more)?,
                    _ => right
                        .clone()
                        .into_array()
                        .map_err(|_| Held::new(right).input().mismatch("an array"))?,
                });
                Ok(all.into())
            }
            _ => self.arithmetic(op, &this, Some(right)),
        }
    }

    fn arithmetic(&self, op: Op, this: &Kind, operand: Option<&Dynamic>) -> Result<Dynamic> {
        let native = this.native().ok_or_else(|| no_operator(this, "s"))?;
        let operand = operand.map(Held::new);
        self.make(|out| native.operate(op, operand.as_ref().map(Held::input), out))
    }

    fn iterate(&self, value: &Dynamic) -> Result<Box<dyn Iterator<Item = Outcome>>> {
        fn steps(
            mut step: impl FnMut(&Runtime) -> Result<Option<Dynamic>> + 'static,
        ) -> Box<dyn Iterator<Item = Outcome>> {
            // A loop with an empty body does not stop at an error by itself.
            let mut failed = false;
            Box::new(iter::from_fn(move || {
                let item = (!failed).then(|| native(|vm| Ok(step(vm)?)))?;
                failed = item.is_err();
                item.transpose()
            }))
        }
        match Kind::receiver(value)? {
            Kind::Cursor(cursor) => Ok(steps(move |vm| {
                vm.make_with(|out| cursor.next(out))
                    .map(|(item, more)| more.then_some(item))
            })),
            Kind::View(view, _) if view.is_sequence() => {
                let mut next = 0;
                Ok(steps(move |vm| {
                    next += 1;
                    (next <= view.len()?)
                        .then(|| vm.make(|out| view.get(next - 1, out)))
                        .transpose()
                }))
            }
            Kind::View(view, _) if view.is_map() => {
                Ok(Box::new(self.keys(&view)?.into_iter().map(Ok)))
            }
            other => Err(Error::of(
                ErrorKind::Type,
                format_args!("cannot loop over {}", other.type_name()),
            )),
        }
    }
}

/// An operator with a native value on the right only, such as `==` of an array and a view.
pub(super) fn reversed(symbol: &str, left: &Dynamic, right: &Dynamic) -> Outcome {
    native(|vm| {
        let mirrored = match symbol {
            "==" | "!=" => symbol,
            "<" => ">",
            "<=" => ">=",
            ">" => "<",
            ">=" => "<=",
            _ => {
                let (left, right) = (vm.type_of(left), vm.type_of(right));
                let message =
                    format!("{right}'s operators need it on the left, but got {left} there");
                return Err(Error::of(ErrorKind::Type, message).into());
            }
        };
        Ok(vm.binary(mirrored, right, left)?)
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
    Error::of(
        ErrorKind::Type,
        format_args!("{} has no operator{symbol}", this.type_name()),
    )
}
