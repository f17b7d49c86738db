//! Variables and arguments, read where they are. Rhai would copy each, and a copy of a native
//! value or of an array allocates.

use std::num::NonZeroUsize;

use rhai::{Dynamic, EvalContext, Expr, ImmutableString};

use super::Outcome;

/// The most arguments that a [`Site`](super::site::Site) takes.
const MOST: usize = 6;

/// `this` or a variable.
pub(super) enum Slot {
    This,
    /// With its distance from the end of the scope, if the parser knew that.
    Variable(Option<NonZeroUsize>, ImmutableString),
}

impl Slot {
    pub fn of(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::ThisPtr(_) => Some(Self::This),
            Expr::Variable(parts, near, _) if parts.2.is_empty() => {
                let distance = near.map(NonZeroUsize::from).or(parts.0);
                Some(Self::Variable(distance, parts.1.clone()))
            }
            _ => None,
        }
    }

    /// `None` leaves the search to Rhai.
    #[inline(always)]
    pub fn find<'a>(&self, context: &'a EvalContext) -> Option<&'a Dynamic> {
        match self {
            Self::This => context.this_ptr(),
            Self::Variable(Some(distance), _)
                if !context.global_runtime_state().always_search_scope =>
            {
                Some(context.scope().iter_raw().nth(distance.get() - 1)?.2)
            }
            Self::Variable(_, name) => context.scope().get(name),
        }
    }

    /// `None` also for a constant.
    #[inline]
    pub fn find_mut<'a>(&self, context: &'a mut EvalContext) -> Option<&'a mut Dynamic> {
        match self {
            Self::This => context.this_ptr_mut().filter(|it| !it.is_read_only()),
            Self::Variable(_, name) => context.scope_mut().get_mut(name),
        }
    }
}

enum Operand {
    Constant(Dynamic),
    /// One that no later operand can change.
    Variable(Slot, Expr),
    Other(Expr),
}

pub(super) struct Operands(Box<[Operand]>);

/// The operands that could not be read in place.
pub(super) type Made = [Option<Dynamic>; MOST];

impl Operands {
    pub fn of(exprs: &[Expr]) -> Option<Self> {
        if exprs.len() > MOST {
            return None;
        }
        let mut is_settled = true;
        let operand = |expr: &Expr| {
            let constant = match expr {
                Expr::IntegerConstant(..)
                | Expr::FloatConstant(..)
                | Expr::BoolConstant(..)
                | Expr::StringConstant(..) => expr.get_literal_value(None),
                _ => None,
            };
            match (constant, Slot::of(expr)) {
                (Some(value), _) => Operand::Constant(value),
                (_, Some(slot)) if is_settled => Operand::Variable(slot, expr.clone()),
                _ => {
                    is_settled = false;
                    Operand::Other(expr.clone())
                }
            }
        };
        let mut all: Box<[_]> = exprs.iter().rev().map(operand).collect();
        all.reverse();
        Some(Self(all))
    }

    #[inline(always)]
    pub fn evaluate(&self, context: &mut EvalContext, made: &mut Made) -> Outcome<()> {
        for (operand, place) in self.0.iter().zip(made) {
            match operand {
                Operand::Constant(_) => {}
                // The call may run a script that writes to a shared variable.
                Operand::Variable(slot, _)
                    if slot.find(context).is_some_and(|it| !it.is_shared()) => {}
                Operand::Variable(_, expr) | Operand::Other(expr) => {
                    *place = Some(context.eval_expression_tree(&expr.into())?.flatten());
                }
            }
        }
        Ok(())
    }

    /// Their values, after [`evaluate`](Self::evaluate).
    #[inline(always)]
    pub fn values<'a>(
        &'a self,
        context: &'a EvalContext,
        made: &'a Made,
    ) -> impl Iterator<Item = &'a Dynamic> {
        let all = self.0.iter().zip(made);
        all.filter_map(move |both| match both {
            (Operand::Constant(value), _) => Some(value),
            (Operand::Variable(slot, _), None) => slot.find(context),
            (_, made) => made.as_ref(),
        })
    }
}
