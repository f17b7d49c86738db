//! The short way to call an installed function, or to use a member of a variable's value.
//!
//! It skips Rhai's search for a function and its copies of the arguments, and remembers what the
//! name meant last time. `None` is never a verdict here: it leaves the work to Rhai.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rhai::{Dynamic, EvalContext, Expr, ImmutableString, Position, Shared, Stmt};

use super::Outcome;
use super::current::{current, native};
use super::input::{Held, with_values};
use super::instance::Member;
use super::member::Name;
use super::node::{RECEIVER, receiver_expr};
use super::operand::{Made, Operands, Slot};
use super::rewrite::root;
use super::syntax::block_expr;
use super::value::{Kind, Ours};
use super::vm::Runtime;
use crate::api::{Field, Function, Record, RecordKind, Variant};
use crate::error::contain;
use crate::handle::Raw;
use crate::handle::thread::ThreadBound;
use crate::script::{Args, Out};

pub(super) enum Site {
    Function(&'static Function, Operands, Position),
    /// Makes a struct or a variant.
    Value(&'static Record, &'static Variant, Operands, Position),
    /// With the code that it stands in for.
    Member(Shared<Access>, Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Get,
    Set,
    /// `+=` and its like, by their first character.
    Update(u8),
    Call,
}

/// `a.b` or `a.b.c`, and what is done with it.
pub(super) struct Access {
    receiver: Slot,
    names: ThreadBound<(Name, Option<Name>)>,
    verb: Verb,
    operands: Operands,
    position: Position,
    /// The chain or the assignment.
    plain: Stmt,
    /// It has had to [`replay`](Self::replay), which is slow, so it does not try again.
    is_unsuited: AtomicBool,
}

#[inline(always)]
fn placed(result: Outcome, position: Position) -> Outcome {
    result.map_err(|mut error| {
        if error.position().is_none() {
            error.set_position(position);
        }
        error
    })
}

/// Evaluates `expr` as if its statements stood in the caller's own block.
#[inline(always)]
fn in_place(context: &mut EvalContext, expr: &Expr) -> Outcome {
    #[expect(deprecated, reason = "Rhai marks its volatile API so")]
    context.eval_expression_tree_raw(&expr.into(), false)
}

impl Site {
    #[inline(always)]
    pub fn run(&self, context: &mut EvalContext) -> Outcome {
        match self {
            Self::Function(function, operands, at) => call(context, operands, *at, |args, out| {
                function.call(None, args, out)
            }),
            Self::Value(record, variant, operands, at) => {
                call(context, operands, *at, |args, out| {
                    record.construct(variant, args, &[], out)
                })
            }
            Self::Member(access, usual) => match access.receiver.find(context) {
                Some(value) if access.verb == Verb::Get => match access.get(value) {
                    Some(result) => result,
                    None => in_place(context, usual),
                },
                Some(value) if access.suits(value) => access.apply(context),
                _ => in_place(context, usual),
            },
        }
    }
}

#[inline(never)]
fn call(
    context: &mut EvalContext,
    operands: &Operands,
    position: Position,
    body: impl FnOnce(Args<'_>, Out<'_>) -> crate::Result<()>,
) -> Outcome {
    let mut made = Made::default();
    operands.evaluate(context, &mut made)?;
    let values = operands.values(context, &made);
    let result = native(|vm| Ok(with_values(values, |args| vm.make(|out| body(args, out)))?));
    placed(result, position)
}

impl Access {
    pub fn new(
        receiver: Slot,
        (name, inner): (&ImmutableString, Option<&ImmutableString>),
        verb: Verb,
        operands: Operands,
        position: Position,
        plain: Stmt,
    ) -> Self {
        Self {
            receiver,
            names: ThreadBound::new((Name::new(name.clone()), inner.cloned().map(Name::new))),
            verb,
            operands,
            position,
            plain,
            is_unsuited: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    fn suits(&self, value: &Dynamic) -> bool {
        let may_be_ours = value.is_variant() || value.is_shared() && Ours::is_in(value);
        may_be_ours && !self.is_unsuited.load(Relaxed)
    }

    #[inline(never)]
    fn get(&self, value: &Dynamic) -> Option<Outcome> {
        let (name, inner) = self.names.get()?;
        if let Some(map) = value.read_lock::<rhai::Map>() {
            let entry = inner.is_none().then(|| map.get(name.text.as_str()))??;
            return Some(Ok(entry.flatten_clone()));
        }
        let this = Kind::of(value).ok()??;
        let Some(inner) = inner else {
            let result = native(|vm| Ok(vm.get_member(&this, name, false)?));
            return Some(placed(result, self.position));
        };
        let vm = current().ok()?;
        Part::find(&vm, &this, name, inner)?.get(&vm).map(Ok)
    }

    #[inline(never)]
    fn apply(&self, context: &mut EvalContext) -> Outcome {
        let mut made = Made::default();
        self.operands.evaluate(context, &mut made)?;
        // Only now, since the operands may have assigned to the variable.
        let this = self.receiver.find(context).map(Kind::of);
        if let (Some(Ok(Some(this))), Some(names)) = (&this, self.names.get()) {
            let mut is_done = true;
            let result = native(|vm| {
                let mut values = self.operands.values(context, &made);
                let result = match self.verb {
                    Verb::Call => vm.call_own(this, &names.0, values),
                    Verb::Update(_) if !context.engine().fast_operators() => None,
                    verb => values
                        .next()
                        .and_then(|it| write(vm, this, names, verb, it)),
                };
                is_done = result.is_some();
                result.unwrap_or(Ok(Dynamic::UNIT))
            });
            if is_done {
                return placed(result, self.position);
            }
        }
        self.replay(context, &made, this.and_then(|it| it.ok()?))
    }

    /// Has Rhai do it after all, without evaluating the operands again.
    #[cold]
    fn replay(&self, context: &mut EvalContext, made: &Made, this: Option<Kind>) -> Outcome {
        self.is_unsuited.store(true, Relaxed);
        let mut plain = self.plain.clone();
        let mut values = (self.operands.values(context, made))
            .map(|it| Expr::DynamicConstant(it.clone().into(), self.position));
        let chain = match &mut plain {
            Stmt::Assignment(parts) => {
                parts.1.rhs = values.next().unwrap_or_default();
                Some(&mut parts.1.lhs)
            }
            Stmt::Expr(chain) => {
                if let Expr::Dot(parts, ..) = &mut **chain
                    && let Expr::MethodCall(call, _) = &mut parts.rhs
                {
                    call.args = values.by_ref().collect();
                }
                Some(&mut **chain)
            }
            _ => None,
        };
        drop(values);
        let is_shared = self.receiver.find(context).is_some_and(Dynamic::is_shared);
        let mut inner = context.new_frame().rewind_scope(true);
        // Through a copy, so that a captured variable is not locked.
        if let Some((this, root)) = this.filter(|_| is_shared).zip(chain.and_then(root)) {
            *root = receiver_expr(root.position());
            inner.scope_mut().push_dynamic(RECEIVER, this.wrap());
        }
        in_place(&mut inner, &block_expr([plain]))
    }
}

#[inline(always)]
fn write(
    vm: &Runtime,
    this: &Kind,
    (name, inner): &(Name, Option<Name>),
    verb: Verb,
    value: &Dynamic,
) -> Option<Outcome> {
    let part = match inner {
        Some(inner) => Some(Part::find(vm, this, name, inner)?),
        None => None,
    };
    let updated;
    let value = if let Verb::Update(symbol) = verb {
        // Rhai may yet read it again, so reading must have no effect.
        let old = match (&part, vm.field_of(this, name)) {
            (Some(part), _) => part.get(vm)?,
            (_, Some((field, _))) if field.owner.is_none() || field.viewed => return None,
            _ => vm.get_member(this, name, false).ok()?,
        };
        updated = arithmetic(symbol, &old, value)?;
        &updated
    } else {
        value
    };
    let result = match part {
        Some(part) => Ok(part.set(value)?),
        None => vm.set_member(this, name, value),
    };
    Some(result.map(|()| Dynamic::UNIT).map_err(Into::into))
}

/// What Rhai's own operator gives for two numbers, unless that is an error.
fn arithmetic(symbol: u8, left: &Dynamic, right: &Dynamic) -> Option<Dynamic> {
    if left.is_int() {
        let (left, right) = (left.as_int().ok()?, right.as_int().ok()?);
        let result = match symbol {
            b'+' => left.checked_add(right),
            b'-' => left.checked_sub(right),
            b'*' => left.checked_mul(right),
            _ => left.checked_div(right),
        };
        return result.map(Dynamic::from_int);
    }
    let right = right.as_float().or(right.as_int().map(|it| it as f64));
    let (left, right) = (left.as_float().ok()?, right.ok()?);
    Some(Dynamic::from_float(match symbol {
        b'+' => left + right,
        b'-' => left - right,
        b'*' => left * right,
        _ => left / right,
    }))
}

/// A simple field of a struct that an object stores, which can be reached without making a view.
struct Part<'a> {
    object: &'a Raw,
    outer: &'static Field,
    inner: &'static Field,
}

impl<'a> Part<'a> {
    #[inline]
    fn find(vm: &Runtime, this: &'a Kind, outer: &Name, inner: &Name) -> Option<Self> {
        let plain = |member| match member {
            Member::Field(it) if it.owner.is_some() && it.about.deprecated.is_none() => Some(it),
            _ => None,
        };
        let Kind::Instance(object) = this else {
            return None;
        };
        let outer = plain(vm.native_member(object, outer)?).filter(|it| it.viewed)?;
        let inner = inner.member(std::ptr::from_ref(outer).addr(), || {
            let record = (outer.ty)().content_type().shape().record;
            let record = record.filter(|it| it.kind == RecordKind::Struct)?;
            Member::of_record(record, record.default_variant(), &inner.text)
        });
        let inner = plain(inner?).filter(|it| !it.viewed)?;
        Some(Self {
            object,
            outer,
            inner,
        })
    }

    fn get(&self, vm: &Runtime) -> Option<Dynamic> {
        let whole = self.object.keep().lock(self.outer.owner).ok()?;
        let parent = (self.outer.ty)().content(self.outer.access.part(&*whole)?)?;
        let value = self.inner.access.part(parent)?;
        contain(|| vm.make(|out| (self.inner.ty)().emit_part(value, out))).ok()
    }

    fn set(&self, value: &Dynamic) -> Option<()> {
        if self.outer.readonly || self.inner.readonly {
            return None;
        }
        let mut whole = self.object.keep().lock_mut(self.outer.owner).ok()?;
        let parent = (self.outer.ty)().content_mut(self.outer.access.part_mut(&mut *whole)?)?;
        let is_set = self.inner.access.assign(parent, Held::new(value).input());
        is_set.then_some(())
    }
}

impl Runtime {
    /// Calls a native method, or a method that the receiver's script class has.
    #[inline(always)]
    fn call_own<'a>(
        &self,
        this: &Kind,
        name: &Name,
        values: impl Iterator<Item = &'a Dynamic>,
    ) -> Option<Outcome> {
        let native = this.native()?;
        let member = match this {
            Kind::Instance(object) => {
                if let Some(half) = self.half_of(object)
                    && let Some((function, owner)) = Self::find_method(&half, &name.text)
                {
                    let (classes, args) = ((owner, half.class.as_ref()), values.cloned().collect());
                    return Some(self.run_method(object, &function, classes, &name.text, args));
                }
                Member::of_object(object, name)
            }
            Kind::Struct(_) | Kind::View(..) => Member::of_value(&native, name).ok()?,
            _ => None,
        };
        let Member::Method(function) = member? else {
            return None;
        };
        let result = with_values(values, |args| {
            self.make(|out| function.call(Some(&native), args, out))
        });
        Some(result.map_err(Into::into))
    }
}
