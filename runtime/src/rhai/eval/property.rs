//! Fast paths for the commonest chains on a native value: `variable.property` and `variable.method()`.
//! Each returns `None`, having changed nothing, to fall back to the general walk in `chain`.

use rhai::Dynamic;

use super::frame::{Frame, Local, located};
use super::operator::Operator;
use super::tree::{Chain, Link, LinkKind, Node, NodeKind, Property, Variable};
use crate::binding::CountedInline;
use crate::rhai::Outcome;
use crate::rhai::fast::property;
use crate::rhai::value::Kind;

impl Chain {
    #[inline(always)]
    pub(super) fn as_property(&self) -> Option<(&Variable, &Property)> {
        match (&self.root.kind, &*self.links) {
            (
                NodeKind::Variable(variable),
                [
                    Link {
                        kind: LinkKind::Property(it),
                        ..
                    },
                ],
            ) => Some((variable, it)),
            _ => None,
        }
    }
}

impl Frame<'_> {
    /// Runs `body` on the native value in a variable.
    #[inline(always)]
    fn with_native<R>(
        &self,
        variable: &Variable,
        body: impl FnOnce(&Kind) -> Option<R>,
    ) -> Option<R> {
        let (local, shared, guard);
        local = variable
            .slot
            .and_then(|it| self.locals[it].try_borrow().ok());
        let value = match local.as_deref() {
            Some(Local::Value(value)) => value,
            _ => {
                shared = self.place(variable)?.into_shared()?;
                guard = shared.lock("").ok()?;
                &*guard
            }
        };
        value.is_variant().then(|| Kind::with(value, body))?
    }

    #[inline(never)]
    pub(super) fn read_number(&self, chain: &Chain) -> Option<Dynamic> {
        let (variable, Property { name, number, .. }) = chain.as_property()?;
        self.with_native(variable, |this| number.get(self.vm, this, name))
    }

    /// `variable.method(args)` or `variable.base.method(args)`, for the value's own method.
    #[inline(always)]
    pub(super) fn call_method_of(&self, chain: &Chain, args: &mut [Dynamic]) -> Option<Outcome> {
        let (last, rest) = chain.links.split_last()?;
        let (NodeKind::Variable(variable), LinkKind::Method(method)) =
            (&chain.root.kind, &last.kind)
        else {
            return None;
        };
        // The method may run a script, which must find the variable unlocked.
        let this = self.with_native(variable, |it| match rest {
            [] => Some(it.clone()),
            [
                Link {
                    kind: LinkKind::Property(base),
                    ..
                },
            ] => self.vm.base_named(it, &base.name),
            _ => None,
        })?;
        self.note_location("", last.position);
        Some(located(
            self.call_own_fast(&this, method, args)?,
            last.position,
        ))
    }

    #[inline(never)]
    pub(super) fn write_number(
        &self,
        chain: &Chain,
        operator: Option<&Operator>,
        value: &Dynamic,
    ) -> Option<()> {
        let (variable, Property { name, number, .. }) = chain.as_property()?;
        let new = |old: &Dynamic| match operator {
            Some(operator) => operator.updated(self, old, value),
            None => (value.is_int() || value.is_float() || value.is_bool()).then(|| value.clone()),
        };
        self.with_native(variable, |this| {
            number
                .set((self.vm, this, name), new)
                .or_else(|| number.add((self.vm, this, name), operator.is_none().then_some(value)?))
        })
    }

    /// The small struct in a variable or a field. It is a copy unless a script owns it, so
    /// `may_copy` is asked first.
    #[inline(always)]
    pub(super) fn read_struct(
        &self,
        node: &Node,
        may_copy: impl FnOnce() -> bool,
    ) -> Option<CountedInline> {
        match &node.kind {
            NodeKind::Variable(variable) => self.with_native(variable, |this| match this {
                Kind::Struct(value) => Some(value.clone()),
                Kind::View(view, _) if may_copy() => property::copy_view(view),
                _ => None,
            }),
            NodeKind::Chain(chain) => {
                let (variable, Property { name, .. }) = chain.as_property()?;
                self.with_native(variable, |this| {
                    property::copy_field(self.vm, this, name, may_copy)
                })
            }
            _ => None,
        }
    }
}
