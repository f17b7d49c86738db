//! A Rust future as a task, which [`Vm::advance`](crate::Vm::advance) polls once it has been woken.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use super::Task;
use super::script::TaskTag;
use super::state::{Id, State, TaskCall};
use crate::backend::{Backend, Coroutine, Start, Step, TaskValue};
use crate::binding::{Call, Out, Returned, returned, tag};
use crate::sys::Origin;
use crate::vm::caller;
use crate::{Handle, Object, Result};

/// The tasks whose futures have been woken, from any thread.
#[derive(Default)]
pub(super) struct Woken(Mutex<BTreeSet<Id>>);

impl Woken {
    pub fn take(&self) -> BTreeSet<Id> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct TaskWaker(Arc<Woken>, Id);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.0
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(self.1);
    }
}

struct Polled<F, K, M> {
    future: Pin<Box<F>>,
    waker: Waker,
    vm: Weak<dyn Backend>,
    origin: Origin,
    result: PhantomData<fn() -> (K, M)>,
}

impl<K, M, F: Future<Output: Returned<K, M>>> Coroutine for Polled<F, K, M> {
    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step> {
        wake?;
        match (
            self.future
                .as_mut()
                .poll(&mut Context::from_waker(&self.waker)),
            self.vm.upgrade(),
        ) {
            (Poll::Ready(result), Some(vm)) => vm
                .saves()
                .make_pinned(&returned(result))
                .map(Step::Returned),
            _ => Ok(Step::Waiting),
        }
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }

    fn position(&self) -> Result<Origin> {
        Ok(self.origin.clone())
    }
}

/// Writes a new task that runs `future`, as the result of `call`.
pub fn spawn<K: 'static, M: 'static, F>(call: &Call<'_>, future: F, out: Out<'_>) -> Result<()>
where
    F: Future<Output: Returned<K, M>> + 'static,
{
    let vm = caller(&out)?;
    let (task, origin) = (State::new(&vm), vm.console().caller());
    let waker = Arc::new(TaskWaker(vm.state().tasks.woken(), task.id)).into();
    let polled = Polled {
        future: Box::pin(future),
        waker,
        vm: Rc::downgrade(&vm),
        origin: origin.clone(),
        result: PhantomData,
    };
    let start = Start::Function(Object::default(), Some(call.label().into()));
    let call = TaskCall {
        start,
        args: Vec::new(),
        owner: None,
        timer: None,
        origin,
    };
    vm.state()
        .tasks
        .schedule_future(&task, call, Box::new(polled))?;
    out.result::<tag::Class<TaskTag>, _>(Handle::new(Task(task)))
}
