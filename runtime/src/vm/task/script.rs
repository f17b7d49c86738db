//! The part of the `yaga` module that is about tasks.

use std::rc::Rc;

use super::owner::{InSaves, ScriptOwner, Timer, start_of_method};
use super::scheduler::Wait;
use super::{Signal, Task, clock};
use crate::backend::{Start, TaskValue};
use crate::binding::{
    Binding, Call, Class, ClassTag, Convert, Function, In, Made, Native, Out, Param, Peek, about,
    param, tag,
};
use crate::handle::Raw;
use crate::vm::caller;
use crate::{Error, ErrorKind, Handle, Object, Result, Trace, Value};

/// Whether a language must suspend the task once this function has returned.
pub(crate) fn is_wait(function: &Function) -> bool {
    [&SLEEP, &NEXT_FRAME, &WAIT]
        .iter()
        .any(|it| std::ptr::eq(*it, function))
}

/// Whether it asks which line of a script has called it.
pub(crate) fn notes_caller(function: &Function) -> bool {
    [&START_FOR, &AFTER, &EVERY]
        .iter()
        .any(|it| std::ptr::eq(*it, function))
}

pub(crate) static START: Function = Function::new(
    about("start").doc("Makes a task of a function. It first runs in the next frame."),
    "start(object function, @rest sequence<object> args)",
    &[param(about("function")), param(about("args")).rest()],
    |call, out| {
        let start = Start::Function(read(call, "function", function)?, None);
        begin(out, start, arguments(call, 1)?, None, None)
    },
);

pub(crate) static START_FOR: Function = Function::new(
    about("start_for")
        .doc("Makes a task that ends with its owner, of a function or of a method's name."),
    "start_for(object owner, object function, @rest sequence<object> args)",
    &[
        param(about("owner")),
        param(about("function")),
        param(about("args")).rest(),
    ],
    |call, out| {
        let (owner, receiver) = read_at(call, 0, "owner", owner)?;
        let start = read_at(call, 1, "function", |it| match it.peek()? {
            Peek::Text(name) => start_of_method(&owner, receiver, name.to_owned()),
            _ => Ok(Start::Function(function(it)?, None)),
        })?;
        begin(out, start, arguments(call, 2)?, Some(owner), None)
    },
);

const TIMER_PARAMS: &[Param] = &[
    param(about("seconds")),
    param(about("owner")),
    param(about("method")),
    param(about("args")).rest(),
];

pub(crate) static AFTER: Function = Function::new(
    about("after")
        .doc("Calls a method by its name, after this much game time. It is saved with its owner."),
    "after(double seconds, object owner, string method, @rest sequence<object> args)",
    TIMER_PARAMS,
    |call, out| timer(call, out, false),
);

pub(crate) static EVERY: Function = Function::new(
    about("every").doc("Calls a method by its name, each time that this much game time has passed. It is saved with its owner."),
    "every(double seconds, object owner, string method, @rest sequence<object> args)",
    TIMER_PARAMS,
    |call, out| timer(call, out, true),
);

pub(crate) static SCRIPT: Function = Function::new(
    about("script")
        .doc("In the top-level code of a loaded file, gives its instance, as an owner of tasks."),
    "script()",
    &[],
    |_, out| {
        let vm = caller(&out)?;
        let loader = &vm.state().loader;
        let script = loader.running_script().or_else(|| loader.acting_script());
        let why = "only the top-level code of a file that the host has loaded as a `Script` can ask: keep the result in a variable";
        out.result::<tag::Class<ScriptTag>, _>(script.ok_or_else(|| Error::new(why))?.owner())
    },
);

pub(crate) static SCRIPT_OWNER: Class = Class::new::<ScriptTag>(
    about("Script")
        .doc("One instance of a loaded file, from `script`. Its tasks end when it is unloaded."),
    "yaga",
);

pub(crate) static SLEEP: Function = Function::new(
    about("sleep").doc("In a task, waits for this much game time."),
    "sleep(double seconds)",
    &[param(about("seconds"))],
    |call, out| {
        let seconds = read(call, "seconds", |it| {
            clock::check(Convert::<f64>::read(it)?)
        })?;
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
    Function::method(
        about("restart_after_load").doc("Makes a load of its owner start its method again. Gives the task."),
        "Task.restart_after_load()",
        &[],
        |call, out| {
            let task = this::<Task>(call)?;
            let state = task.borrow()?.0.clone();
            if state.call.borrow().as_ref().is_some_and(|it| matches!(it.start, Start::Function(..))) {
                return Err(Error::new("only a task that `start_for` was given an object and a method's name for can start again"));
            }
            state.in_saves.set(InSaves::Kept);
            out.result::<tag::Class<TaskTag>, _>(task)
        },
    ),
    Function::method(
        about("leave_unsaved").doc("Lets its owner be saved without it. Gives the task."),
        "Task.leave_unsaved()",
        &[],
        |call, out| {
            let task = this::<Task>(call)?;
            task.leave_unsaved()?;
            out.result::<tag::Class<TaskTag>, _>(task)
        },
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
.saved(&crate::binding::Saving::of::<Signal, ()>())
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
class!(ScriptOwner, ScriptTag, SCRIPT_OWNER);
class!(Signal, SignalTag, SIGNAL);

/// Converts the first argument, which is required.
fn read<T>(call: &Call<'_>, name: &str, convert: impl FnOnce(In<'_>) -> Result<T>) -> Result<T> {
    read_at(call, 0, name, convert)
}

fn read_at<T>(
    call: &Call<'_>,
    index: usize,
    name: &str,
    convert: impl FnOnce(In<'_>) -> Result<T>,
) -> Result<T> {
    convert(call.given(index).unwrap_or(In::host(&Value::Nil))).map_err(|error| error.at_name(name))
}

fn function(value: In<'_>) -> Result<Object> {
    match value.is_callable() {
        true => value.pin(),
        false => Err(value.mismatch("a function")),
    }
}

fn owner(value: In<'_>) -> Result<(Raw, Object)> {
    match value.peek()? {
        Peek::Native(Native::Instance(object)) => Ok((Raw::clone(&object), value.pin()?)),
        _ => Err(value.mismatch("an object of a native class, or `yaga.script()`")),
    }
}

fn arguments(call: &Call<'_>, first: usize) -> Result<Vec<TaskValue>> {
    let args: Vec<Object> = call.rest::<tag::Sequence<Object>, _>(first)?.pass()?;
    args.into_iter().map(TaskValue::new).collect()
}

fn timer(call: &Call<'_>, out: Out<'_>, repeats: bool) -> Result<()> {
    let seconds = read(call, "seconds", |it| {
        clock::check(Convert::<f64>::read(it)?)
    })?;
    let (owner, receiver) = read_at(call, 1, "owner", owner)?;
    let start = read_at(call, 2, "method", |it| match it.peek()? {
        Peek::Text(name) => start_of_method(&owner, receiver, name.to_owned()),
        _ => Err(it.mismatch("a method's name, which unlike a function can be saved")),
    })?;
    let timer = Timer {
        due: clock::deadline(caller(&out)?.state().tasks.now(), seconds).into(),
        period: repeats.then_some(seconds),
    };
    begin(out, start, arguments(call, 3)?, Some(owner), Some(timer))
}

fn begin(
    out: Out<'_>,
    start: Start,
    args: Vec<TaskValue>,
    owner: Option<Raw>,
    timer: Option<Timer>,
) -> Result<()> {
    let (vm, is_timer) = (caller(&out)?, timer.is_some());
    let owner = owner.or_else(|| Some(vm.state().loader.acting_script()?.owner().raw));
    let origin = owner
        .as_ref()
        .map(|_| vm.console().caller())
        .unwrap_or_default();
    let call = super::state::TaskCall {
        start,
        args,
        owner,
        timer,
        origin,
    };
    let task = vm.state().tasks.start(&vm, call)?;
    if is_timer {
        task.in_saves.set(InSaves::Kept);
    }
    out.result::<tag::Class<TaskTag>, _>(Handle::new(Task(task)))
}

fn this<T: 'static>(call: &Call<'_>) -> Result<Handle<T>> {
    call.this().handle::<T>()?.pass()
}

fn request(wait: Wait, out: Out<'_>) -> Result<()> {
    let vm = caller(&out)?;
    vm.state().tasks.request(&*vm, wait, out)
}
