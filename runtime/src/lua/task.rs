//! Tasks, as coroutines.

use super::prelude::*;
use crate::backend::{Coroutine, Coroutines, Start, Step, TaskValue, unexpected_yield};
use crate::binding::Out;

const CLOSED: &str = "a script closed the task's coroutine: use the task's `cancel`";

impl Coroutines for Interpreter {
    fn create(&self, start: Start, args: Vec<TaskValue>) -> Result<Box<dyn Coroutine>> {
        Ok(Box::new(TaskThread {
            vm: self.rc(),
            call: Some((start, args)),
            thread: Object::default(),
        }))
    }

    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)> {
        self.with(|stack| {
            stack.call_helper_on("describe", &[function])?;
            let found = stack.top();
            (1..=3).for_each(|at| _ = stack.raw_get_at(found, at));
            let [name, source] = [1, 2].map(|at| stack.text(found + at));
            let origin = Origin {
                file: source.and_then(|it| Some(it.strip_prefix(['@', '='])?.to_owned())),
                line: stack.int(found + 3).and_then(|it| it.try_into().ok()),
                traceback: None,
            };
            Ok((name, origin))
        })
    }

    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()> {
        self.check_can_wait()?;
        out.nothing()
    }
}

struct TaskThread {
    vm: Rc<Interpreter>,
    /// What to call. It is taken when the task first runs.
    call: Option<(Start, Vec<TaskValue>)>,
    thread: Object,
}

impl TaskThread {
    /// Pushes the thread, and above it what it is resumed with.
    fn prepare(&mut self, stack: Stack<'_>, wake: Result<TaskValue>) -> Result<()> {
        if let Some((start, args)) = self.call.take() {
            stack.push_thread()?;
            self.thread = stack.pin_top()?;
            stack.reserve(args.len())?;
            stack.push_resume_prefix(true)?;
            stack.push_handler();
            match &start {
                Start::Function(function, _) => _ = stack.push_root(function.require()?.token),
                Start::Method(owner, name) => {
                    stack.push_method_of(owner.require()?.token, name, "object")?
                }
            }
            return args.iter().try_for_each(|it| it.emit(stack.out()));
        }
        stack.push_root(self.thread.require()?.token);
        stack.push_resume_prefix(false)?;
        stack.push_bool(true);
        let top = stack.top();
        if let Err(error) = wake.and_then(|value| value.emit(stack.out())) {
            stack.set_top(top - 1);
            stack.push_bool(false);
            stack.push_raised(&error)?;
        }
        Ok(())
    }
}

impl Coroutine for TaskThread {
    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step> {
        let vm = self.vm.clone();
        vm.with(|stack| {
            let (thread, is_new) = (stack.top() + 1, self.call.is_some());
            self.prepare(stack, wake)?;
            match stack.resume(thread, is_new)? {
                Resumed::Waiting => Ok(Step::Waiting),
                // We cannot make the script's `coroutine.yield` raise an error, so the task ends.
                Resumed::Yielded => {
                    let origin = stack.thread_position(thread);
                    stack.close_thread(thread)?;
                    Err(unexpected_yield().with_origin(origin))
                }
                Resumed::Ended(api::LUA_OK | api::LUA_YIELD) => stack.pin_top().map(Step::Returned),
                Resumed::Ended(status) => Err(stack.script_error(status)),
                Resumed::Closed => Err(Error::new(CLOSED)),
                Resumed::Failed(status) => Err(stack.unhandled_error(status)),
            }
        })
    }

    fn position(&self) -> Result<Origin> {
        let token = self.thread.require()?.token;
        self.vm
            .with(|stack| Ok(stack.thread_position(stack.push_root(token))))
    }

    fn close(&mut self) -> Result<()> {
        if self.thread.is_nil() {
            return Ok(());
        }
        let token = self.thread.require()?.token;
        self.vm
            .with(|stack| stack.close_thread(stack.push_root(token)))
    }
}
