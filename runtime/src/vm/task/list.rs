//! Counting and listing a VM's tasks.

use std::fmt;
use std::path::PathBuf;

use super::Task;
use super::owner::ScriptOwner;
use super::state::State;
use crate::backend::Start;
use crate::binding::Out;
use crate::handle::VmId;
use crate::sys::Origin;
use crate::vm::{enter, open_vms};
use crate::{Handle, Value, Vm};

/// How many tasks a VM has, from [`Vm::tasks`]. Timers count as tasks.
#[derive(Clone, Copy, Debug, Default, Eq)]
#[non_exhaustive]
pub struct TaskCounts {
    /// Those that are not done.
    pub left: usize,
    /// Those of them that time alone will wake. The others wait for a signal or for a task.
    pub scheduled: usize,
    /// Those that have ended in an error since the VM started.
    pub failed: u64,
    pub(super) vm: Option<VmId>,
}

impl PartialEq for TaskCounts {
    fn eq(&self, other: &Self) -> bool {
        (self.left, self.scheduled, self.failed) == (other.left, other.scheduled, other.failed)
    }
}

/// A task that is not done, from [`TaskCounts::list`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// The name of its function or method.
    pub name: String,
    /// What it belongs to.
    pub owner: Option<TaskOwner>,
    /// The file in which it waits. Before it first runs, this is where its function is, and for a
    /// timer it is where that was set.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// The task itself.
    pub task: Handle<Task>,
}

/// What a task belongs to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TaskOwner {
    /// An object. [`Value::to`] gives its `Handle`.
    Object(Value),
    /// An instance of this file.
    Script(PathBuf),
}

/// A line for a console: `patrol of <Entity 0x55d0> at guard.lua:12`.
impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        match &self.owner {
            Some(TaskOwner::Object(object)) => write!(f, " of {object}")?,
            Some(TaskOwner::Script(path)) => write!(f, " of {}", path.display())?,
            None => {}
        }
        let place = self.file.as_ref().zip(self.line);
        place.map_or(Ok(()), |(file, line)| write!(f, " at {file}:{line}"))
    }
}

impl Vm {
    /// Counts its tasks. [`TaskCounts::list`] describes each.
    #[must_use]
    pub fn tasks(&self) -> TaskCounts {
        TaskCounts::of(self.backend().state())
    }
}

impl TaskCounts {
    pub(crate) fn of(state: &crate::vm::VmState) -> Self {
        Self {
            vm: Some(state.id),
            ..state.tasks.counts()
        }
    }

    /// The VM's tasks that are not done now, in the order in which they were started.
    ///
    /// ```
    /// # #[cfg(feature = "mlua")] {
    /// let vm = yaga::Vm::lua()?;
    /// vm.run("function nap()\n require('yaga').sleep(5)\n end\n require('yaga').start(nap)")?;
    /// vm.advance(0.1)?;
    /// assert_eq!(vm.tasks().list()[0].to_string(), "nap at <string>:2");
    /// # }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    #[must_use]
    pub fn list(&self) -> Vec<TaskInfo> {
        let vm = open_vms()
            .into_iter()
            .find(|it| Some(it.state().id) == self.vm);
        let tasks = vm.iter().flat_map(|it| it.state().tasks.unfinished());
        let info = |task: std::rc::Rc<State>| {
            let ((name, origin), call) = (task.describe(), task.call.borrow().clone());
            let owner = call.and_then(|it| it.owner.clone()).and_then(|owner| {
                let script = owner
                    .borrow::<ScriptOwner>()
                    .map(|it| TaskOwner::Script(it.1.to_path_buf()));
                let object = |class| Out::capture(|out| out.instance(&owner, class)).ok();
                script
                    .ok()
                    .or_else(|| owner.class().and_then(object).map(TaskOwner::Object))
            });
            TaskInfo {
                name,
                owner,
                file: origin.file,
                line: origin.line,
                task: Handle::new(Task(task)),
            }
        };
        tasks.map(info).collect()
    }
}

impl State {
    /// Its name, and where it is.
    pub(super) fn describe(&self) -> (String, Origin) {
        let (Some(vm), Some(call)) = (self.vm.upgrade(), self.call.borrow().clone()) else {
            return Default::default();
        };
        let (name, defined) = match &call.start {
            Start::Method(_, name) => (Some(name.clone()), call.origin.clone()),
            Start::Function(function, name) => {
                let found = enter(&vm, || vm.coroutines().describe(function.require()?.token));
                let (own, defined) = found.unwrap_or_default();
                let in_file = || {
                    vm.state()
                        .loader
                        .function_at(defined.file.as_ref()?, defined.line?)
                };
                let name = name.as_deref().map(str::to_owned).or(own).or_else(in_file);
                let timer_origin = call.timer.as_ref().map(|_| call.origin.clone());
                (name, timer_origin.unwrap_or(defined))
            }
        };
        let coroutine = self.coroutine.take();
        let waiting = coroutine
            .as_ref()
            .and_then(|it| enter(&vm, || it.position()).ok());
        self.coroutine.set(coroutine);
        let origin = waiting.filter(|it| it.line.is_some()).unwrap_or(defined);
        (name.unwrap_or_else(|| "(anonymous)".to_owned()), origin)
    }
}
