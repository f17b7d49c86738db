//! Enforces limits on time, memory and operations in Rhai, and sets up its sandbox.

pub(super) mod size;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use rhai::{
    Caches, Dynamic, Engine, EvalAltResult, EvalContext, Expr, FLOAT, INT, Position, Scope,
};

use super::Outcome;
use super::limits::size::Size;
use super::vm::Runtime;
use crate::backend::Limiter;
use crate::sys::allocator::is_metered;
use crate::vm::Stop;
use crate::{GcStep, Result};

/// How many statements run between two readings of the clock.
const CLOCK_INTERVAL: u32 = 8;

#[derive(Default)]
pub(super) struct LimitState {
    /// Whether each statement and each call must check some limit.
    pub checks_limits: Cell<bool>,
    /// Whether the VM has a time limit, a memory limit or an interrupter.
    is_watched: Cell<bool>,
    until_clock: Cell<u32>,
    /// Whether the host has given Rhai a limit on operations, or a callback for them.
    pub counts_operations: Cell<bool>,
    /// The operations and the imports since the latest call from Rust began.
    pub operations: Cell<u64>,
    pub modules: Cell<usize>,
    memory: Cell<Option<usize>>,
    /// The most that one value may hold.
    pub largest: Cell<Size>,
    /// What scripts have stored since a value was last measured in full.
    pub stored: Cell<Size>,
    /// How many arrays and maps the elements of the running function's receiver are inside.
    pub element_depth: Cell<usize>,
}

impl Runtime {
    /// Recomputes which checks are needed, from the VM's limits and the engine's own settings.
    pub(super) fn read_limits(&self, engine: &Engine) {
        let it = &self.limits;
        let own = it.memory.get().map_or(Size::DEFAULT_LIMIT, Size::share_of);
        it.largest.set(own.within(engine));

        // Rhai has no getter for `on_progress`. But it counts operations only if that or a limit is
        // set, so evaluating `()` shows whether there is a callback.
        let mut state = engine.new_global_runtime_state();
        if self.state.has_foreign_bindings.get() && !it.is_watched.get() {
            let (mut caches, mut scope) = (Caches::new(), Scope::new());
            let _ = EvalContext::new(engine, &mut state, &mut caches, &mut scope, None)
                .eval_expression_tree(&(&Expr::Unit(Position::NONE)).into());
        }
        it.counts_operations
            .set(state.num_operations() > 0 || engine.max_operations() > 0);
        let limits_calls = engine.max_call_levels() < super::engine::MAX_CALL_LEVELS
            || engine.max_variables() < usize::MAX;
        it.checks_limits
            .set(it.is_watched.get() || it.counts_operations.get() || limits_calls);
    }

    /// Resets the counts of operations and imports, as a new call from Rust begins.
    #[inline]
    pub(super) fn reset_counts(&self) {
        self.limits.operations.set(0);
        self.limits.modules.set(0);
    }

    /// Fails if the running call is out of time or memory, or has been interrupted.
    pub(super) fn check_limits(&self, position: Position) -> Outcome<()> {
        let (limits, until_clock) = (&self.state.limits, &self.limits.until_clock);
        if !self.limits.is_watched.get() {
            return Ok(());
        }
        if !limits.account.has_room(0) && limits.signal.stop().is_none() {
            // Freeing cycles may be enough to get back under the limit.
            limits.lifted(|| crate::vm::free_cycles(self));
            if !limits.account.has_room(0) {
                limits.signal.order(Stop::OutOfMemory);
            }
        }
        let stop = match until_clock.replace((until_clock.get() + 1) % CLOCK_INTERVAL) {
            0 => limits.signal.poll(),
            _ => limits.signal.stop(),
        };
        match stop {
            Some(_) => Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, position).into()),
            None => Ok(()),
        }
    }
}

impl Limiter for Runtime {
    // Rhai values are reference counted, so only cycles need collecting, and `vm::collect`
    // schedules that.
    fn set_auto_gc(&self, _: bool) -> Result<()> {
        Ok(())
    }

    fn gc_step(&self, _: Duration) -> Result<GcStep> {
        Ok(GcStep::Idle)
    }

    fn count_memory(&self) -> bool {
        is_metered()
    }

    fn limit_memory(&self, bytes: usize) -> Result<()> {
        self.limits.memory.set(Some(bytes));
        self.watch()
    }

    fn watch(&self) -> Result<()> {
        // This stops scripts that the host runs with Rhai's own evaluator.
        if self.state.has_foreign_bindings.get() && !self.limits.is_watched.get() {
            let signal = Arc::clone(&self.state.limits.signal);
            (self.engine_mut()?).on_progress(move |_| signal.poll().map(|_| Dynamic::UNIT));
        }
        self.limits.is_watched.set(true);
        self.read_limits(&*self.engine()?);
        Ok(())
    }

    fn confine(&self) -> Result<()> {
        fn refuse<T>(_: T) -> Outcome<()> {
            Err("a sandbox does not allow `sleep`, which blocks the host".into())
        }
        self.engine_mut()?
            // No limit applies during parsing, so `eval` could use any amount of time and memory.
            .disable_symbol("eval")
            .register_fn("sleep", refuse::<INT>)
            .register_fn("sleep", refuse::<FLOAT>);
        Ok(())
    }
}
