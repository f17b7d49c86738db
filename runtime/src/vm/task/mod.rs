//! Tasks: script functions that wait in game time.
//!
//! The order of events is decided here, for every language. A language supplies only a
//! [`Coroutine`](crate::backend::Coroutine), and a way to suspend it when a script asks to wait.

mod clock;
mod future;
mod handles;
mod list;
mod owner;
mod scheduler;
mod script;
mod state;
mod stored;

pub use future::spawn;
pub use handles::{Signal, Task};
pub use list::{TaskCounts, TaskInfo, TaskOwner};
pub(crate) use owner::{ScriptOwner, end_tasks_of, is_task_or_owner, tasks_of};
pub(crate) use scheduler::Scheduler;
pub(crate) use script::{
    AFTER, EVERY, NEXT_FRAME, SCRIPT, SCRIPT_OWNER, SIGNAL, SLEEP, START, START_FOR, TASK, WAIT,
    is_wait, notes_caller,
};
pub(crate) use state::{State, next_id};
pub(crate) use stored::StoredTask;
