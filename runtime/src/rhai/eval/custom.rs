//! Runs custom syntax that the host has registered with the engine.
//!
//! The host's code expects variables in a Rhai `Scope`, but we keep them in frames. So their values
//! move into a `Scope` while the host's code runs, and move back whenever it evaluates an input.

use std::cell::RefCell;
use std::rc::Rc;

use rhai::{
    Caches, CustomExpr, Dynamic, EvalAltResult, EvalContext, Expr, ImmutableString, Position, Scope,
};

use super::frame::{Exit, Frame, Local, Run};
use super::hand_off::with_callback;
use super::lower::THIS;
use super::tree::{Node, Visibility};
use crate::rhai::Outcome;
use crate::rhai::global_scope::SharedVariable;

pub(crate) struct Custom {
    pub parsed: CustomExpr,
    /// The inputs that are code, by index. The host reads the others (names and literals) itself.
    pub inputs: Vec<(usize, Node)>,
    visibility: Visibility,
}

impl Custom {
    pub fn new(
        parsed: &CustomExpr,
        visibility: Visibility,
        lower: &mut dyn FnMut(&Expr) -> Outcome<Node>,
    ) -> Outcome<Self> {
        let mut inputs = Vec::new();
        for (index, input) in parsed.inputs.iter().enumerate() {
            let is_plain = match input {
                Expr::Variable(parts, ..) => parts.2.is_empty(),
                Expr::DynamicConstant(..) | Expr::Array(..) | Expr::Map(..) | Expr::Stmt(_) => {
                    false
                }
                other => other.is_constant(),
            };
            if !is_plain {
                inputs.push((index, lower(input)?));
            }
        }
        Ok(Self {
            parsed: parsed.clone(),
            inputs,
            visibility,
        })
    }
}

/// The variables whose values have moved into Rhai's scope, in the order of that scope.
type LentVariables = RefCell<Vec<(ImmutableString, Rc<SharedVariable>)>>;

impl Frame<'_> {
    #[inline(never)]
    pub(crate) fn custom(&self, custom: &Custom, position: Position) -> Run {
        let (lent, mut parsed) = (LentVariables::default(), custom.parsed.clone());
        let result = self.with_inputs(custom, &lent, 0, &mut parsed, &mut |parsed| {
            let (mut scope, mut this) = (Scope::new(), Dynamic::UNIT);
            let has_this = matches!(*self.locals[THIS].borrow(), Local::Value(_));
            let state = (&mut self.rhai_state()?, &mut Caches::new());
            let this = has_this.then_some(&mut this);
            self.in_rhai(state, &mut scope, this, |context| {
                self.lend(custom.visibility, &lent, context);
                let expr = Expr::Custom(parsed.clone().into(), position);
                let result = context.eval_expression_tree(&(&expr).into());
                self.take_back(&lent, context);
                result
            })
        });
        result.map(Dynamic::flatten).map_err(|error| match *error {
            EvalAltResult::LoopBreak(false, ..) => Exit::Continue,
            EvalAltResult::LoopBreak(true, value, _) => self.passing(value, Exit::Break),
            EvalAltResult::Return(value, _) => self.passing(value, Exit::Return),
            _ => error.into(),
        })
    }

    fn passing(&self, value: Dynamic, exit: Exit) -> Exit {
        self.exit_value.set(value);
        exit
    }

    /// Replaces the inputs from `first` on with callbacks, and then runs `body`.
    fn with_inputs(
        &self,
        custom: &Custom,
        lent: &LentVariables,
        first: usize,
        parsed: &mut CustomExpr,
        body: &mut dyn FnMut(&CustomExpr) -> Outcome,
    ) -> Outcome {
        let Some((index, input)) = custom.inputs.get(first) else {
            return body(parsed);
        };
        let evaluate = |context: &mut EvalContext| {
            self.take_back(lent, context);
            let (result, at) = (self.evaluate(input), input.position);
            self.lend(custom.visibility, lent, context);
            result.map_err(|exit| match exit {
                Exit::Error(error) => error,
                Exit::Break => EvalAltResult::LoopBreak(true, self.exit_value.take(), at).into(),
                Exit::Continue => EvalAltResult::LoopBreak(false, Dynamic::UNIT, at).into(),
                Exit::Return => EvalAltResult::Return(self.exit_value.take(), at).into(),
            })
        };
        with_callback(&evaluate, |mut callback| {
            callback.set_position(input.position);
            parsed.inputs[*index] = callback;
            self.with_inputs(custom, lent, first + 1, parsed, body)
        })
    }

    fn swap_this(&self, context: &mut EvalContext) {
        if let (Local::Value(own), Some(other)) =
            (&mut *self.locals[THIS].borrow_mut(), context.this_ptr_mut())
        {
            std::mem::swap(own, other);
        }
    }

    fn lend(&self, visibility: Visibility, lent: &LentVariables, context: &mut EvalContext) {
        self.swap_this(context);
        for (name, variable) in self.visible(visibility) {
            let Ok(value) = variable.lock(&name).map(|mut it| it.take()) else {
                continue;
            };
            context.scope_mut().push_dynamic(name.as_str(), value);
            lent.borrow_mut().push((name, variable));
        }
    }

    /// Moves the values back from Rhai's scope. Declares the variables that the host added to the
    /// scope, and drops those that it removed.
    fn take_back(&self, lent: &LentVariables, context: &mut EvalContext) {
        self.swap_this(context);
        let mut lent = lent.take().into_iter().peekable();
        let mut added = Vec::new();
        for (name, value, _) in std::mem::take(context.scope_mut()) {
            match lent.next_if(|it| it.0 == name) {
                Some((_, variable)) => drop(variable.replace(value.flatten())),
                None => added.push((name.into(), SharedVariable::new(value.flatten()))),
            }
        }
        let removed: Vec<_> = lent.map(|it| it.1).collect();
        let mut named = self.named.borrow_mut();
        named.retain(|it| !removed.iter().any(|removed| Rc::ptr_eq(removed, &it.1)));
        named.extend(added);
    }
}
