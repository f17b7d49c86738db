//! Tasks. Rhai has no coroutines, so each task's calls stay on a stack of their own.

use std::cell::Cell;
use std::rc::Rc;

use rhai::{Dynamic, EvalAltResult, EvalContext, ImmutableString, Position};

use super::Outcome;
use super::current::current;
use super::frame::{DEPTH, ROOM};
use super::instance::Running;
use super::vm::Runtime;
use crate::convert::Form;
use crate::error::contain;
use crate::handle::fiber::{self, Fiber};
use crate::handle::meter::Charge;
use crate::limits::ensure_room;
use crate::script::{Argument, Backend, Callee, In, Out, Sink, Write};
use crate::task::{Coroutine, Coroutines, Parcel, Step, under_native_call};
use crate::{Error, ErrorKind, Object, Result};

/// Only the pages that a task touches take up memory.
const STACK: usize = ROOM + ROOM / 2;

/// The least that a stack counts for in the VM's memory.
const STACK_CHARGE: usize = 64 << 10;

thread_local! {
    /// Whether one of Rhai's native functions is among the running task's callers.
    static BARRED: Cell<bool> = const { Cell::new(false) };
}

/// What the running task's stack counts for beyond that, while it waits.
fn surcharge() -> usize {
    fiber::used_stack().saturating_sub(STACK_CHARGE)
}

/// What a wait gives. A task that finds none is being closed.
pub(super) type Wake = Cell<Option<Result<Parcel>>>;

impl Coroutines for Runtime {
    fn create(&self, function: Object, args: Vec<Parcel>) -> Result<Box<dyn Coroutine>> {
        Ok(Box::new(Task {
            vm: self.strong(),
            call: Some((function, args)),
            fiber: None,
            charge: None,
            calls: Calls::default(),
            result: Rc::default(),
        }))
    }

    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()> {
        if BARRED.get() {
            return Err(under_native_call());
        }
        ensure_room(surcharge())?;
        let Some(most) = fiber::exceeded_limit() else {
            return out.nothing();
        };
        let message = format!("too many Rhai tasks are waiting: the limit is {most} stacks");
        Err(Error::of(ErrorKind::Memory, message))
    }
}

/// What the VM knows of the calls that are running. Each task has its own.
#[derive(Default)]
struct Calls {
    depth: usize,
    barred: bool,
    methods: Vec<Running>,
    here: Option<(ImmutableString, Position)>,
}

impl Calls {
    fn swap(&mut self, vm: &Runtime) {
        self.depth = DEPTH.replace(self.depth);
        self.barred = BARRED.replace(self.barred);
        std::mem::swap(&mut self.methods, &mut vm.running.borrow_mut());
        self.here = vm.here.replace(self.here.take());
    }
}

struct Task {
    vm: Rc<Runtime>,
    /// Until it first runs.
    call: Option<(Object, Vec<Parcel>)>,
    fiber: Option<Fiber>,
    charge: Option<Charge>,
    calls: Calls,
    result: Rc<Cell<Option<Result<Object>>>>,
}

impl Task {
    fn switch(&mut self, wake: Option<Result<Parcel>>) {
        let Some(fiber) = self.fiber.as_mut().filter(|it| !it.is_done()) else {
            return;
        };
        let _entered = self.vm.enter();
        self.vm.wake.set(wake);
        self.calls.swap(&self.vm);
        fiber.resume();
        self.calls.swap(&self.vm);
    }

    /// Makes each wait fail, in a way that `try` does not catch, until the function has ended.
    fn unwind(&mut self) {
        while self.fiber.as_ref().is_some_and(|it| !it.is_done()) {
            self.switch(None);
        }
    }
}

fn call(vm: &Runtime, function: &Object, args: &[Parcel]) -> Result<Object> {
    struct Keep(Object);
    impl Sink for Keep {
        fn accept(&mut self, value: In<'_>) -> Result<()> {
            Form::<Object>::read(value).map(|it| self.0 = it)
        }
    }
    let args: Vec<_> = args.iter().map(|it| it as &dyn Argument).collect();
    let (callee, mut result) = (
        Callee::Pinned(function.require()?.token),
        Keep(Object::default()),
    );
    Backend::call(vm, callee, &args, &mut [&mut result])?;
    Ok(result.0)
}

impl Coroutine for Task {
    fn resume(&mut self, wake: Result<Parcel>) -> Result<Step> {
        if let Some((function, args)) = self.call.take() {
            ensure_room(STACK_CHARGE)?;
            self.charge = Some(Charge::new(&self.vm.shared.limits.ledger, STACK_CHARGE));
            let (vm, result) = (self.vm.clone(), self.result.clone());
            let body = move || result.set(Some(contain(|| call(&vm, &function, &args))));
            self.fiber = Some(Fiber::new(STACK, body).map_err(|why| {
                Error::of(
                    ErrorKind::Memory,
                    format_args!("no stack for the task: {why}"),
                )
            })?);
        }
        self.switch(Some(wake));
        self.result
            .take()
            .map_or(Ok(Step::Waiting), |it| it.map(Step::Returned))
    }

    fn close(&mut self) -> Result<()> {
        self.unwind();
        Ok(())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.unwind();
    }
}

/// Suspends the running task, whose wait the scheduler has accepted.
pub(super) fn suspend(vm: &Runtime) -> Outcome {
    let charge = Charge::new(&vm.shared.limits.ledger, surcharge());
    fiber::suspend();
    drop(charge);
    match vm.wake.take() {
        Some(wake) => Ok(wake.and_then(|value| vm.make(|out| value.emit(out)))?),
        None => {
            let why = Dynamic::from("the task was cancelled");
            Err(EvalAltResult::ErrorTerminated(why, Position::NONE).into())
        }
    }
}

/// The level at which a call from Rust starts. In a task, Rhai's level then stays one above our
/// count of script functions, unless a native function is among the callers.
#[inline]
pub(super) fn first_level(is_closure: bool) -> usize {
    // Rhai counts our call of a closure twice.
    if fiber::is_inside() {
        DEPTH.get() + usize::from(!is_closure)
    } else {
        0
    }
}

/// Puts the earlier value of `BARRED` back.
pub(super) struct Barred(bool);

impl Drop for Barred {
    fn drop(&mut self) {
        BARRED.set(self.0);
    }
}

/// For a script function that is about to run. A method that it calls starts at a new level, and
/// so could not tell that a native function is further up.
#[inline]
pub(super) fn bar_waits_under_native(context: &EvalContext) -> Option<Barred> {
    let is_under = fiber::is_inside() && context.call_level() != DEPTH.get() + 2;
    is_under.then(|| Barred(BARRED.replace(true)))
}

/// Evaluates `call`, which waits.
pub(super) fn wait(
    context: &mut EvalContext,
    position: Position,
    call: impl FnOnce(&mut EvalContext) -> Outcome,
) -> Outcome {
    if fiber::is_inside() && context.call_level() != DEPTH.get() + 1 {
        let message = under_native_call().to_string();
        return Err(EvalAltResult::ErrorRuntime(message.into(), position).into());
    }
    let result = call(context);
    // Meanwhile, later runs may have made closures that this task will be handed.
    let global = context.global_runtime_state_mut();
    global.lib[..2].clone_from_slice(&current()?.library.borrow().modules());
    global.num_operations = Default::default();
    result
}
