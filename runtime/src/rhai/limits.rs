//! Rhai's limits, and its sandbox.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use rhai::{
    Array, Dynamic, Engine, EvalAltResult, FLOAT, FuncRegistration, INT, ImmutableString,
    NativeCallContext, OptimizationLevel, Position,
};

use super::Outcome;
use super::cells::Cells;
use super::current::current;
use super::vm::Runtime;
use crate::handle::meter::is_metered;
use crate::limits::{Governor, Stop, ensure_room};
use crate::{GcStep, Result};

/// How many operations run between two looks at the clock.
const OPERATIONS: u32 = 16;

#[derive(Default)]
pub(super) struct Governing {
    watched: Cell<bool>,
    pub cells: RefCell<Cells>,
}

fn too_large(what: &str) -> Box<EvalAltResult> {
    EvalAltResult::ErrorDataTooLarge(what.into(), Position::NONE).into()
}

fn pad_array(
    context: NativeCallContext,
    array: &mut Array,
    len: INT,
    item: Dynamic,
) -> Outcome<()> {
    let (len, vm) = (usize::try_from(len).unwrap_or(0), current()?);
    if (1..len).contains(&context.engine().max_array_size()) {
        return Err(too_large("Size of array"));
    }
    while array.len() < len {
        vm.shared.limits.signal.check()?;
        ensure_room(0)?;
        array.push(item.clone());
    }
    Ok(())
}

fn pad_text(
    context: NativeCallContext,
    text: &mut ImmutableString,
    len: INT,
    padding: &str,
) -> Outcome<()> {
    let len = usize::try_from(len).unwrap_or(0);
    if (1..len).contains(&context.engine().max_string_size()) {
        return Err(too_large("Length of string"));
    }
    let missing = len.saturating_sub(text.chars().count());
    text.make_mut()
        .extend(padding.chars().cycle().take(missing));
    Ok(())
}

fn replace(
    context: &NativeCallContext,
    text: &mut ImmutableString,
    old: &str,
    new: &str,
) -> Outcome<()> {
    if !text.is_empty() {
        let added = text.matches(old).count().saturating_mul(new.len());
        if (1..added).contains(&context.engine().max_string_size()) {
            return Err(too_large("Length of string"));
        }
        *text = text.replace(old, new).into();
    }
    Ok(())
}

/// Rhai's own versions of these check their size too late, or with an empty padding never end.
fn replace_unbounded(engine: &mut Engine) {
    let mutating = |name| FuncRegistration::new(name).with_purity(false);
    mutating("pad").register_into_engine(engine, pad_array);
    mutating("pad").register_into_engine(engine, pad_text);
    mutating("replace").register_into_engine(
        engine,
        |context: NativeCallContext, text: &mut ImmutableString, old: &str, new: &str| {
            replace(&context, text, old, new)
        },
    );
    mutating("replace").register_into_engine(
        engine,
        |context: NativeCallContext, text: &mut ImmutableString, old: char, new: &str| {
            replace(&context, text, old.encode_utf8(&mut [0; 4]), new)
        },
    );
}

// Rhai counts references, so it has no collector to pace.
impl Governor for Runtime {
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
        self.watch()?;
        let mut engine = match self.engine_mut() {
            // A task is waiting. The limit on the total can change even so.
            Err(_) if is_metered() => return Ok(()),
            engine => engine?,
        };
        // One operation can make an element of each character, or double a value. To Rhai, zero
        // is no limit.
        engine
            .set_max_string_size((bytes / 32).max(1))
            .set_max_array_size((bytes / 64).max(1))
            .set_max_map_size((bytes / 256).max(1));
        Ok(())
    }

    fn watch(&self) -> Result<()> {
        thread_local!(static UNTIL_CLOCK: Cell<u32> = const { Cell::new(0) });
        if self.governing.watched.get() {
            return Ok(());
        }
        let limits = &self.shared.limits;
        let (signal, ledger) = (Arc::clone(&limits.signal), Arc::clone(&limits.ledger));
        let mut engine = self.engine_mut()?;
        engine.on_progress(move |_| {
            if !ledger.has_room(0) {
                // Captured variables that nothing holds any more may be all that is too much.
                let _ = current().map(|vm| vm.sweep_cells());
                if !ledger.has_room(0) {
                    signal.order(Stop::OutOfMemory);
                }
            }
            let stop = match UNTIL_CLOCK.replace((UNTIL_CLOCK.get() + 1) % OPERATIONS) {
                0 => signal.poll(),
                _ => signal.stop(),
            };
            stop.map(|_| Dynamic::UNIT)
        });
        replace_unbounded(&mut engine);
        self.governing.watched.set(true);
        Ok(())
    }

    fn confine(&self) -> Result<()> {
        fn refuse<T>(_: T) -> Outcome<()> {
            Err("a sandbox does not allow `sleep`, which blocks the host".into())
        }
        self.library.borrow_mut().sandboxed = true;
        self.engine_mut()?
            // Its code would not get the checks that ours is rewritten to have.
            .disable_symbol("eval")
            // Folding constants can take any time and memory, with no limit watching.
            .set_optimization_level(OptimizationLevel::None)
            .register_fn("sleep", refuse::<INT>)
            .register_fn("sleep", refuse::<FLOAT>);
        Ok(())
    }

    fn call_ended(&self) {
        self.sweep_cells_if_due();
    }
}
