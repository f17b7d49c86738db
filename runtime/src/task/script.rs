//! The part of the `yaga` module that is about tasks.

use std::rc::Rc;

use super::scheduler::Wait;
use super::{Parcel, Signal, Task, clock};
use crate::api::{Call, Class, ClassTag, Function, about, param};
use crate::convert::{Binding, Form, Made, tag};
use crate::script::{In, Out, Peek, Write};
use crate::vm::caller;
use crate::{Error, ErrorKind, Handle, Object, Result, Trace, Value};

/// Whether a language must suspend the task once this function has returned.
pub(crate) fn is_wait(function: &Function) -> bool {
    [&SLEEP, &NEXT_FRAME, &WAIT]
        .iter()
        .any(|it| std::ptr::eq(*it, function))
}

pub(crate) static START: Function = Function::new(
    about("start").doc("Makes a task of a function. It first runs in the next frame."),
    "start(object function, @rest sequence<object> args)",
    &[param(about("function")), param(about("args")).rest()],
    |call, out| {
        let function = read(call, "function", |it| match it.is_callable() {
            true => it.pin(),
            false => Err(it.mismatch("a function")),
        })?;
        let args: Vec<Object> = call.rest::<tag::Sequence<Object>, _>(1)?.pass()?;
        let args = args.into_iter().map(Parcel::new).collect::<Result<_>>()?;
        let vm = caller(&out)?;
        let task = Task(vm.shared().tasks.start(&vm, function, args)?);
        out.result::<tag::Class<TaskTag>, _>(Handle::new(task))
    },
);

pub(crate) static SLEEP: Function = Function::new(
    about("sleep").doc("In a task, waits for this much game time."),
    "sleep(double seconds)",
    &[param(about("seconds"))],
    |call, out| {
        let seconds = read(call, "seconds", |it| clock::check(Form::<f64>::read(it)?))?;
        request(Wait::Time(seconds), out)
    },
);

pub(crate) static NEXT_FRAME: Function = Function::new(
    about("next_frame").doc("In a task, waits for the next frame, and gives its seconds."),
    "next_frame()",
    &[],
    |_, out| request(Wait::Frame, out),
);

pub(crate) static WAIT: Function = Function::new(
    about("wait").doc("In a task, waits for a signal's value, or for a task's result or error."),
    "wait(object event)",
    &[param(about("event"))],
    |call, out| {
        let wait = read(call, "event", |it| match it.peek()? {
            Peek::Native(it) if SIGNAL.accepts(&it) => {
                Ok(Wait::Signal(it.borrow::<Signal>()?.0.clone()))
            }
            Peek::Native(it) if TASK.accepts(&it) => Ok(Wait::Task(it.borrow::<Task>()?.0.clone())),
            _ => Err(it.mismatch("a Signal or a Task")),
        })?;
        request(wait, out)
    },
);

pub(crate) static TASK: Class = Class::new::<TaskTag>(
    about("Task").doc("A function that can wait in game time, from `start`."),
    "yaga",
)
.methods(&[
    Function::method(
        about("is_done").doc("Whether it has returned, failed or been cancelled."),
        "Task.is_done()",
        &[],
        |call, out| out.bool(this::<Task>(call)?.is_done()?),
    ),
    Function::method(
        about("interrupt").doc("Raises an error where it waits. Gives false if it has ended."),
        "Task.interrupt(object error)",
        &[param(about("error"))],
        |call, out| {
            let value = read(call, "error", |it| match it.is_nil() {
                true => Err(it.mismatch("a value to raise")),
                false => it.pin(),
            })?;
            let error = Error::of(ErrorKind::Script, "the task was interrupted").raised_as(value);
            out.bool(this::<Task>(call)?.interrupt(error)?)
        },
    ),
    Function::method(
        about("cancel").doc("Ends it, and runs its cleanup. Gives false if it has ended."),
        "Task.cancel()",
        &[],
        |call, out| out.bool(this::<Task>(call)?.cancel()?),
    ),
])
.trace(|task, tracer| {
    // Until it is done, the scheduler holds it too.
    if let Some(Task(state)) = task.downcast_ref()
        && Rc::strong_count(state) == 1
    {
        super::state::State::trace(state, tracer);
    }
});

pub(crate) static SIGNAL: Class = Class::new::<SignalTag>(
    about("Signal").doc("Something that tasks can wait for."),
    "yaga",
)
.constructor(&Function::method(
    about("Signal"),
    "Signal()",
    &[],
    |call, out| call.construct::<SignalTag>(out, || Ok(Made::Value(Signal::new()))),
))
.methods(&[Function::method(
    about("fire").doc("Gives a value to the tasks that wait for it now, and counts them."),
    "Signal.fire(object value = null)",
    &[param(about("value")).default(|| Value::Nil)],
    |call, out| {
        let value: Object = call.arg::<Object, _>(0)?.pass()?;
        out.result::<u64, _>(this::<Signal>(call)?.fire(value)?)
    },
)]);

macro_rules! class {
    ($rust:ident, $tag:ident, $table:ident) => {
        pub struct $tag;

        impl ClassTag for $tag {
            type Rust = $rust;
            const CLASS: fn() -> &'static Class = || &$table;
        }

        impl Binding<$tag> for $rust {
            type Kind = tag::Class<$tag>;
        }
    };
}

class!(Task, TaskTag, TASK);
class!(Signal, SignalTag, SIGNAL);

/// Converts the first argument, which is required.
fn read<T>(call: &Call<'_>, name: &str, convert: impl FnOnce(In<'_>) -> Result<T>) -> Result<T> {
    convert(call.given(0).unwrap_or(In::host(&Value::Nil))).map_err(|error| error.at_name(name))
}

fn this<T: 'static>(call: &Call<'_>) -> Result<Handle<T>> {
    call.this().handle::<T>()?.pass()
}

fn request(wait: Wait, out: Out<'_>) -> Result<()> {
    let vm = caller(&out)?;
    vm.shared().tasks.request(&*vm, wait, out)
}
