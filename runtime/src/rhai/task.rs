//! Runs tasks. Rhai has no coroutines, so each task runs on a fiber: a native stack of its own.

use std::cell::Cell;
use std::rc::Rc;

use rhai::{Dynamic, EvalAltResult, ImmutableString, Position};

use super::current::COUNTERS;
use super::eval::{CALL_STACK, Closure};
use super::global_scope::GlobalScope;
use super::registry::Stored;
use super::types::instance::Running;
use super::vm::Runtime;
use super::{Outcome, eval};
use crate::backend::{Backend, Coroutine, Coroutines, Start, Step, TaskValue, under_native_call};
use crate::binding::{Argument, Convert, In, Out};
use crate::handle::Token;
use crate::sys::allocator::{Charge, ensure_room};
use crate::sys::fiber::Fiber;
use crate::sys::{Origin, catch_panic, fiber, stack};
use crate::{Error, ErrorKind, Object, Result};

/// The size of a task's stack. Only the pages that the task touches take up memory.
const STACK: usize = CALL_STACK + CALL_STACK / 2;

/// How much each stack counts towards the VM's memory limit, at least.
const STACK_CHARGE: usize = 64 << 10;

/// How much the running task's stack counts beyond [`STACK_CHARGE`] while the task waits.
fn surcharge() -> usize {
    stack::used().saturating_sub(STACK_CHARGE)
}

/// The result of a wait, set just before the task resumes. `None` means that the task is being
/// cancelled.
pub(super) type Wake = Cell<Option<Result<TaskValue>>>;

impl Coroutines for Runtime {
    fn create(&self, start: Start, args: Vec<TaskValue>) -> Result<Box<dyn Coroutine>> {
        Ok(Box::new(Task {
            vm: self.strong(),
            call: Some((start, args)),
            fiber: None,
            charge: None,
            calls: TaskCalls::default(),
            #[cfg(observable)]
            frames: super::ffi::frames::TaskFrames::new(),
            result: Rc::default(),
        }))
    }

    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)> {
        let closure = match self.pinned(function)? {
            Stored::Function(pointer) => Closure::of(&pointer),
            _ => None,
        };
        Ok(closure.map(|it| it.describe()).unwrap_or_default())
    }

    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()> {
        if eval::Calls::current().is_under_native {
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

/// The part of the VM's state that describes running calls. It is swapped at each switch of task.
#[derive(Default)]
struct TaskCalls {
    calls: eval::Calls,
    calling: Option<Rc<GlobalScope>>,
    methods: Vec<Running>,
    location: Option<(ImmutableString, Position)>,
}

impl TaskCalls {
    fn swap(&mut self, vm: &Runtime) {
        self.calls = COUNTERS.with(|it| it.calls.replace(self.calls));
        self.calling = vm.calling.replace(self.calling.take());
        std::mem::swap(&mut self.methods, &mut vm.running.borrow_mut());
        self.location = vm.location.replace(self.location.take());
    }
}

struct Task {
    vm: Rc<Runtime>,
    /// What to call. It is taken when the task first runs.
    call: Option<(Start, Vec<TaskValue>)>,
    fiber: Option<Fiber>,
    charge: Option<Charge>,
    calls: TaskCalls,
    #[cfg(observable)]
    frames: super::ffi::frames::TaskFrames,
    result: Rc<Cell<Option<Result<Object>>>>,
}

impl Task {
    fn switch(&mut self, wake: Option<Result<TaskValue>>) {
        let Some(fiber) = self.fiber.as_mut().filter(|it| !it.is_done()) else {
            return;
        };
        let _entered = self.vm.enter();
        self.vm.wake.set(wake);
        self.calls.swap(&self.vm);
        #[cfg(observable)]
        self.frames.resume(fiber);
        #[cfg(not(observable))]
        fiber.resume();
        self.calls.swap(&self.vm);
    }

    /// Ends the task by making each wait fail with an error that `try` cannot catch.
    fn unwind(&mut self) {
        while self.fiber.as_ref().is_some_and(|it| !it.is_done()) {
            self.switch(None);
        }
    }
}

fn call(vm: &Runtime, start: &Start, args: &[TaskValue]) -> Result<Object> {
    let args: Vec<_> = args.iter().map(|it| it as &dyn Argument).collect();
    let mut result = Object::default();
    let mut keep = |value: In<'_>| Convert::<Object>::read(value).map(|it| result = it);
    Backend::call(vm, start.callee()?, &args, &mut [&mut keep])?;
    Ok(result)
}

impl Coroutine for Task {
    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step> {
        if let Some((start, args)) = self.call.take() {
            ensure_room(STACK_CHARGE)?;
            self.charge = Some(Charge::new(&self.vm.state.limits.account, STACK_CHARGE));
            let (vm, result) = (self.vm.clone(), self.result.clone());
            let body = move || result.set(Some(catch_panic(|| call(&vm, &start, &args))));
            self.fiber = Some(Fiber::new(STACK, body).map_err(stack::no_memory)?);
        }
        self.switch(Some(wake));
        self.result
            .take()
            .map_or(Ok(Step::Waiting), |it| it.map(Step::Returned))
    }

    fn position(&self) -> Result<Origin> {
        Ok(super::report::origin_of(self.calls.location.as_ref()))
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
    let charge = Charge::new(&vm.state.limits.account, surcharge());
    fiber::suspend();
    drop(charge);
    vm.reset_counts();
    match vm.wake.take() {
        Some(wake) => Ok(wake.and_then(|value| vm.make(|out| value.emit(out)))?),
        None => {
            let why = Dynamic::from("the task was cancelled");
            Err(EvalAltResult::ErrorTerminated(why, Position::NONE).into())
        }
    }
}
