//! Tasks that belong to an object or a `Script`.

use std::cell::Cell;
use std::rc::Rc;

use super::clock::Time;
use super::state::State;
use crate::backend::{Backend, Start, TaskValue};
use crate::binding::Argument;
use crate::handle::{Dependent, Raw};
use crate::vm::Loaded;
use crate::{Error, Object, Result};

/// What stands for a `Script` as the owner of tasks. It is destroyed when that is unloaded.
pub struct ScriptOwner(
    pub(crate) std::rc::Weak<Loaded>,
    pub(crate) Box<std::path::Path>,
);

/// What a save does with a task whose owner is in it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum InSaves {
    /// The save fails, since the task would be lost.
    #[default]
    Refused,
    Left,
    /// It is a timer, or starts again from its beginning.
    Kept,
}

/// The schedule of a timer, which is a task that only calls a method.
pub(crate) struct Timer {
    /// `None` if the clock never gets there.
    pub(super) due: Cell<Option<Time>>,
    /// In seconds, for one that repeats.
    pub(super) period: Option<f64>,
}

impl Dependent for State {
    fn owner_is_gone(self: Rc<Self>) {
        self.orphan();
    }
}

impl State {
    pub(super) fn owning_script(&self) -> Option<std::rc::Weak<Loaded>> {
        let call = self.call.borrow();
        let owner = call
            .as_ref()?
            .owner
            .as_ref()
            .filter(|it| it.holds::<ScriptOwner>())?;
        Some(owner.borrow::<ScriptOwner>().ok()?.0.clone())
    }
}

/// The tasks and timers of an object that are not done.
pub(crate) fn tasks_of(owner: &Raw) -> Vec<Rc<State>> {
    let all = owner.dependents().into_iter();
    let tasks = all.filter_map(|it| (it as Rc<dyn std::any::Any>).downcast::<State>().ok());
    tasks
        .filter(|it| !it.is_done() && !it.is_cancelled.get())
        .collect()
}

/// Whether it stands for a task or a `Script`, and so is none of the game's own objects.
pub(crate) fn is_task_or_owner(object: &Raw) -> bool {
    object.holds::<super::Task>() || object.holds::<ScriptOwner>()
}

pub(crate) fn end_tasks_of(owner: &Raw) {
    tasks_of(owner).iter().for_each(|it| _ = it.cancel());
}

/// Calls a method by its name: an object's, or a `Script`'s function.
pub(super) fn start_of_method(owner: &Raw, value: Object, name: String) -> Result<Start> {
    let Ok(script) = owner.borrow::<ScriptOwner>().map(|it| it.0.upgrade()) else {
        return Ok(Start::Method(value, name));
    };
    let function = script.map(|it| it.function(&name)).transpose()?.flatten();
    let missing = || Error::new(format_args!("the script has no function `{name}`"));
    function
        .map(|it| Start::Function(Object(Some(it)), Some(name.as_str().into())))
        .ok_or_else(missing)
}

/// Runs a timer's method.
pub(super) fn call(vm: &dyn Backend, start: &Start, args: &[TaskValue]) -> Result<()> {
    let args: Vec<_> = args.iter().map(|it| it as &dyn Argument).collect();
    vm.call(start.callee()?, &args, &mut []).map(drop)
}
