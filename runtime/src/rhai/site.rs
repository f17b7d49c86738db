//! The short way to call an installed function, or to use a member of a variable's value.
//!
//! It skips Rhai's search for a function and its copies of the arguments, and remembers what the
//! name meant last time. `None` is never a verdict here: it leaves the work to Rhai.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rhai::{Dynamic, EvalContext, Expr, ImmutableString, Position, Shared, Stmt};
use smallvec::SmallVec;

use super::Outcome;
use super::current::{current, native};
use super::frame::Values;
use super::input::with_values;
use super::instance::Member;
use super::member::Name;
use super::node::{RECEIVER, receiver_expr};
use super::operand::{Made, Operands, Slot};
use super::property::{Names, Part, is_number, read_entry, write, write_entry};
use super::rewrite::root;
use super::syntax::block_expr;
use super::value::{Kind, Ours};
use super::vm::Runtime;
use crate::api::{Function, Record, Variant};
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
    /// `a.b()`, or `a.base.c()`.
    Call,
}

/// `a.b` or `a.b.c`, and what is done with it.
pub(super) struct Access {
    receiver: Slot,
    names: ThreadBound<Names>,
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
                _ if access.is_unsuited.load(Relaxed) => in_place(context, usual),
                Some(value) if value.is_variant() || value.is_shared() && Ours::is_in(value) => {
                    access.apply(context)
                }
                Some(value)
                    if access.verb != Verb::Call && !value.is_shared() && value.is_map() =>
                {
                    access.apply_to_map(context)
                }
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

    #[inline(never)]
    fn get(&self, value: &Dynamic) -> Option<Outcome> {
        let names = self.names.get()?;
        if let Some(map) = value.read_lock::<rhai::Map>() {
            return read_entry(&map, names).map(Ok);
        }
        Kind::with(value, |this| {
            let Some(inner) = &names.1 else {
                let result = native(|vm| Ok(vm.get_member(this, &names.0, false)?));
                return Some(placed(result, self.position));
            };
            let vm = current().ok()?;
            Part::find(&vm, this, &names.0, inner)?.get(&vm).map(Ok)
        })
    }

    #[inline(never)]
    fn apply(&self, context: &mut EvalContext) -> Outcome {
        let mut made = Made::default();
        self.operands.evaluate(context, &mut made)?;
        let attempt = |this: &Kind| {
            let (names, mut is_done) = (self.names.get()?, true);
            let result = native(|vm| {
                let mut values = self.operands.values(context, &made);
                let result = match (self.verb, &names.1) {
                    (Verb::Call, None) => vm.call_own(this, &names.0, values),
                    (Verb::Call, Some(name)) => vm.call_base(this, (&names.0, name), values),
                    _ if self.needs_hosts_operator(context) => None,
                    (verb, _) => (values.next()).and_then(|it| write(vm, this, names, verb, it)),
                };
                is_done = result.is_some();
                result.unwrap_or_else(|| Ok(Dynamic::UNIT))
            });
            is_done.then_some(result)
        };
        // Only now, since the operands may have assigned to the variable.
        match (self.receiver.find(context)).and_then(|it| Kind::with(it, attempt)) {
            Some(result) => placed(result, self.position),
            None => self.replay(context, &made),
        }
    }

    #[inline(never)]
    fn apply_to_map(&self, context: &mut EvalContext) -> Outcome {
        let mut made = Made::default();
        self.operands.evaluate(context, &mut made)?;
        let mut attempt = || {
            let value = self.operands.values(context, &made).next();
            let value = value.filter(|it| is_number(it) && !self.needs_hosts_operator(context));
            let (value, map) = (value?.clone(), self.receiver.find_mut(context)?);
            write_entry(map, self.names.get()?, self.verb, &value)
        };
        match attempt() {
            Some(()) => Ok(Dynamic::UNIT),
            None => self.replay(context, &made),
        }
    }

    #[inline(always)]
    fn needs_hosts_operator(&self, context: &EvalContext) -> bool {
        matches!(self.verb, Verb::Update(_)) && !context.engine().fast_operators()
    }

    /// Has Rhai do it after all, without evaluating the operands again.
    #[cold]
    fn replay(&self, context: &mut EvalContext, made: &Made) -> Outcome {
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
                let mut last = &mut **chain;
                while let Expr::Dot(parts, ..) = last {
                    last = &mut parts.rhs;
                }
                if let Expr::MethodCall(call, _) = last {
                    call.args = values.by_ref().collect();
                }
                Some(&mut **chain)
            }
            _ => None,
        };
        drop(values);
        let captured = self.receiver.find(context).filter(|it| it.is_shared());
        let this = captured.and_then(|it| Kind::of(it).ok()?);
        let mut inner = context.new_frame().rewind_scope(true);
        // Through a copy, so that a captured variable is not locked.
        if let Some((this, root)) = this.zip(chain.and_then(root)) {
            *root = receiver_expr(root.position());
            inner.scope_mut().push_dynamic(RECEIVER, this.wrap());
        }
        in_place(&mut inner, &block_expr([plain]))
    }
}

impl Runtime {
    #[inline(never)]
    fn call_base<'a>(
        &self,
        this: &Kind,
        (base, name): (&Name, &Name),
        values: impl Iterator<Item = &'a Dynamic>,
    ) -> Option<Outcome> {
        let Kind::Instance(object) = this else {
            return None;
        };
        if Member::of_object(object, base).is_some() || !self.has_method(object, name) {
            return None;
        }
        let mut values: Values = values.cloned().collect();
        let args: SmallVec<[_; 6]> = values.iter_mut().collect();
        (self.call_on_base(object, self.base_of(object).as_ref(), name, &args)).transpose()
    }

    /// Calls a native method, or a method that the receiver's script class has.
    #[inline(always)]
    fn call_own<'a>(
        &self,
        this: &Kind,
        name: &Name,
        values: impl Iterator<Item = &'a Dynamic>,
    ) -> Option<Outcome> {
        if let Kind::Type(ty) = this {
            let mut values: Values = values.cloned().collect();
            let args: SmallVec<[_; 6]> = values.iter_mut().collect();
            return self.call_on_type(ty, &name.text, &args).transpose();
        }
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
