//! Blocks, loops and `try`.

use std::cell::{Cell, RefCell};

use rhai::{
    Array, Dynamic, EvalAltResult, EvalContext, Expr, FlowControl, INT, Ident, Position, Stmt,
};

use super::frame::{Exit, Frame, Local, Run, located};
use super::hand_off::{block, block_expr, with_callback};
use super::tree::{Block, For, Loop, Node, Try};
use crate::rhai::Outcome;
use crate::rhai::value::Kind;

/// The name of the one variable in a statement that is handed to Rhai.
const VARIABLE: &str = "it";

fn take_variable(context: &mut EvalContext) -> Dynamic {
    let variable = context.scope_mut().get_mut(VARIABLE);
    variable.map(Dynamic::take).unwrap_or_default()
}

impl Frame<'_> {
    #[inline]
    pub(crate) fn statements(&self, statements: &[Node]) -> Run {
        let Some((last, earlier)) = statements.split_last() else {
            return Ok(Dynamic::UNIT);
        };
        for statement in earlier {
            let _ = self.statement(statement)?;
        }
        self.statement(last)
    }

    #[inline(always)]
    fn statement(&self, statement: &Node) -> Run {
        self.tick(statement.position)?;
        #[cfg(observable)]
        return self.probed(statement);
        #[cfg(not(observable))]
        self.evaluate(statement)
    }

    #[inline]
    pub(crate) fn block(&self, block: &Block) -> Run {
        if block.adds_names {
            return self.block_with_names(block);
        }
        let result = self.statements(&block.statements);
        self.clear_slots(block);
        result
    }

    #[inline(always)]
    fn clear_slots(&self, block: &Block) {
        for slot in block.slots.clone() {
            self.locals[slot].replace(Local::Absent);
        }
    }

    #[inline(never)]
    fn block_with_names(&self, block: &Block) -> Run {
        let (named, imports) = (self.named.borrow().len(), self.imports.borrow().len());
        let result = self.statements(&block.statements);
        self.clear_slots(block);
        // Dropping a value can run a script, so the borrow ends first.
        let left = named.min(self.named.borrow().len());
        let _ended = self.named.borrow_mut().split_off(left);
        self.imports.borrow_mut().truncate(imports);
        result
    }

    #[inline(never)]
    pub(crate) fn leave_with(&self, value: &Node, exit: Exit) -> Run {
        self.exit_value.set(self.value(value)?);
        Err(exit)
    }

    #[inline(never)]
    pub(crate) fn throw(&self, value: &Node, position: Position) -> Run {
        Err(EvalAltResult::ErrorRuntime(self.value(value)?, position).into())
    }

    /// Runs a loop's body once. `Some` is the value of a `break`.
    #[inline(always)]
    fn turn(&self, body: &Block, position: Position) -> Run<Option<Dynamic>> {
        if body.statements.is_empty() {
            self.tick(position)?;
            #[cfg(observable)]
            self.probe_empty_turn(position);
        }
        match self.block(body) {
            Ok(_) | Err(Exit::Continue) => Ok(None),
            Err(Exit::Break) => Ok(Some(self.exit_value.take())),
            Err(exit) => Err(exit),
        }
    }

    #[inline(never)]
    pub(crate) fn repeat(&self, repetition: &Loop, position: Position) -> Run {
        let continues = || match &repetition.condition {
            Some(condition) => Ok::<_, Exit>(self.test(condition)? == repetition.continues_if),
            None => Ok(true),
        };
        if !repetition.tests_first {
            loop {
                self.tick(position)?;
                #[cfg(observable)]
                if repetition.body.statements.is_empty() {
                    self.probe_empty_turn(position);
                }
                // In Rhai, `continue` skips the test of a `do` loop.
                match self.block(&repetition.body) {
                    Err(Exit::Continue) => {}
                    Err(Exit::Break) => return Ok(self.exit_value.take()),
                    Err(exit) => return Err(exit),
                    Ok(_) if continues()? => {}
                    Ok(_) => return Ok(Dynamic::UNIT),
                }
            }
        }
        while continues()? {
            if let Some(value) = self.turn(&repetition.body, position)? {
                return Ok(value);
            }
        }
        Ok(Dynamic::UNIT)
    }

    #[inline(never)]
    pub(crate) fn iterate(&self, iteration: &For, position: Position) -> Run {
        let items = self.value(&iteration.items)?;
        // As in Rhai, all iterations share one variable. A closure that captures it can see the
        // difference.
        let [counter, item] = [iteration.counter.as_ref(), Some(&iteration.item)].map(|storage| {
            storage.inspect(|it| self.declare(it, Dynamic::UNIT));
            storage.map(|it| self.declared(it))
        });
        let count = Cell::new(0);
        let turn = |value: Dynamic| {
            if let Some(counter) = &counter {
                self.overwrite(counter, Dynamic::from_int(count.replace(count.get() + 1)))?;
            }
            if let Some(item) = &item {
                self.overwrite(item, value)?;
            }
            self.turn(&iteration.body, position)
        };
        let at = iteration.items.position;
        macro_rules! each {
            ($items:expr) => {{
                for value in $items {
                    if let Some(result) = turn(value)? {
                        return Ok(result);
                    }
                }
                Ok(Dynamic::UNIT)
            }};
        }
        if let Some(range) = items.read_lock::<std::ops::Range<INT>>() {
            return each!(range.clone().map(Dynamic::from_int));
        }
        if let Some(kind) = located(Kind::of(&items).map_err(Into::into), at)? {
            let mut steps = located(self.vm.steps(&kind).map_err(Into::into), at)?;
            while let Some(value) = located(self.vm.guarded(|vm| Ok(steps(vm)?)), at)? {
                if let Some(result) = turn(value)? {
                    return Ok(result);
                }
            }
            return Ok(Dynamic::UNIT);
        }
        match items.try_cast_result::<Array>() {
            Ok(array) => each!(array),
            Err(other) => self.iterate_in_rhai(other, &turn, at),
        }
    }

    /// Runs the loop inside Rhai, since only Rhai can find the iterator that is registered for a
    /// type.
    fn iterate_in_rhai(
        &self,
        mut items: Dynamic,
        turn: &dyn Fn(Dynamic) -> Run<Option<Dynamic>>,
        position: Position,
    ) -> Run {
        let ending = RefCell::new(Ok(Dynamic::UNIT));
        let body = |context: &mut EvalContext| match turn(take_variable(context)).transpose() {
            None => Ok(Dynamic::UNIT),
            Some(result) => {
                drop(ending.replace(result));
                Err(EvalAltResult::LoopBreak(true, Dynamic::UNIT, position).into())
            }
        };
        let _ = with_callback(&body, |body| {
            let flow = FlowControl {
                expr: Expr::ThisPtr(position),
                body: block([Stmt::Expr(body.into())]),
                branch: block([]),
            };
            let (name, pos) = (VARIABLE.into(), position);
            let whole = Stmt::For((Ident { name, pos }, None, flow).into(), position);
            self.hand_off(Some(&mut items), &block_expr([whole]))
        })?;
        ending.into_inner()
    }

    #[inline(never)]
    pub(crate) fn attempt(&self, attempt: &Try) -> Run {
        #[cfg(feature = "debugger")]
        self.probe.attempts.update(|it| it + 1);
        let outcome = self.block(&attempt.body);
        #[cfg(feature = "debugger")]
        self.probe.attempts.update(|it| it - 1);
        let mut error = match outcome {
            Err(Exit::Error(error)) if error.is_catchable() => error,
            other => return other,
        };
        if let Some(variable) = &attempt.variable {
            let caught;
            (caught, error) = self.caught(error);
            self.declare(variable, caught);
        }
        match self.block(&attempt.handler) {
            Ok(_) => Ok(Dynamic::UNIT),
            // A bare `throw` raises the same error again.
            Err(Exit::Error(thrown)) if is_bare_throw(&thrown) => {
                error.set_position(thrown.position());
                Err(error.into())
            }
            Err(exit) => Err(exit),
        }
    }

    /// Returns the value that a `catch` block receives for `error`, and hands the error back.
    fn caught(&self, error: Box<EvalAltResult>) -> (Dynamic, Box<EvalAltResult>) {
        if let EvalAltResult::ErrorRuntime(value, _) = error.unwrap_inner() {
            return (value.clone(), error);
        }
        // Rhai turns its own errors into maps only inside `catch`, so we have Rhai throw and catch
        // this one.
        let (error, caught) = (Cell::new(Some(error)), Cell::new(Dynamic::UNIT));
        let raise = |_: &mut EvalContext| error.take().map_or(Ok(Dynamic::UNIT), Err);
        let keep = |context: &mut EvalContext| -> Outcome {
            caught.set(take_variable(context));
            Err(EvalAltResult::ErrorRuntime(Dynamic::UNIT, Position::NONE).into())
        };
        let result = with_callback(&raise, |raise| {
            with_callback(&keep, |keep| {
                let name = (None, VARIABLE.into(), rhai::Namespace::NONE, 0);
                let flow = FlowControl {
                    expr: Expr::Variable(name.into(), None, Position::NONE),
                    body: block([Stmt::Expr(raise.into())]),
                    branch: block([Stmt::Expr(keep.into())]),
                };
                let whole = Stmt::TryCatch(flow.into(), Position::NONE);
                self.hand_off(None, &block_expr([whole]))
            })
        });
        let error = error.take().or(result.err());
        let error = error.unwrap_or_else(|| "the error was lost".into());
        (caught.take(), error)
    }
}

fn is_bare_throw(error: &EvalAltResult) -> bool {
    matches!(error, EvalAltResult::ErrorRuntime(value, _) if value.is_unit())
}
