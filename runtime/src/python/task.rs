//! Tasks, as coroutines and generators.

use std::rc::Rc;

use super::error::to_exception;
use super::ffi::layout::outlived;
use super::prelude::*;
use super::report::origin;
use crate::Object;
use crate::backend::{Coroutine, Coroutines, Start, Step, TaskValue};
use crate::binding::{Argument, Out};
use crate::handle::Token;
use crate::sys::Origin;

impl Coroutines for Interp {
    fn create(&self, start: Start, args: Vec<TaskValue>) -> Result<Box<dyn Coroutine>> {
        Ok(Box::new(Runner {
            vm: Self::current().ok_or_else(outlived)?,
            call: Some((start, args)),
            coroutine: Object::default(),
        }))
    }

    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)> {
        self.hold(|| {
            let (name, place) = glue::TASKS
                .call("describe", &[self.pinned(function)?])?
                .extract()?;
            Ok((name, origin(place)))
        })
    }

    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()> {
        out.pinned(&self.pin(&glue::TASKS.get("WAIT")?)?)
    }
}

struct Runner {
    vm: Rc<Interp>,
    /// Until it first runs.
    call: Option<(Start, Vec<TaskValue>)>,
    coroutine: Object,
}

impl Coroutine for Runner {
    fn position(&self) -> Result<Origin> {
        self.vm.hold(|| {
            let coroutine = self.vm.pinned(self.coroutine.require()?.token)?;
            Ok(origin(
                glue::TASKS.call("position", &[coroutine])?.extract()?,
            ))
        })
    }

    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step> {
        let vm = &*self.vm;
        vm.hold(|| {
            let make = |value: &TaskValue| vm.make(|out| value.emit(out));
            if let Some((start, args)) = self.call.take() {
                let function = match &start {
                    Start::Function(function, _) => vm.pinned(function.require()?.token),
                    Start::Method(owner, name) => {
                        object::member(&vm.pinned(owner.require()?.token)?, name)
                    }
                };
                let call = [function].into_iter().chain(args.iter().map(make));
                self.coroutine =
                    vm.pin(&glue::TASKS.call("begin", &call.collect::<Result<Vec<_>>>()?)?)?;
            }
            let coroutine = vm.pinned(self.coroutine.require()?.token)?;
            let (value, is_error) = match wake.and_then(|it| make(&it)) {
                Ok(value) => (value, false),
                Err(error) => (to_exception(&error)?, true),
            };
            // Other tasks may wait for the same failure, and must not get this one's frames too.
            let key = object::name("__traceback__")?;
            let traceback = is_error
                .then(|| object::attribute(&value, &key))
                .transpose()?;
            let step =
                glue::TASKS.call("resume", &[coroutine, value.clone(), vm.boolean(is_error)]);
            if let Some(traceback) = traceback.flatten() {
                object::set_attribute(&value, &key, &traceback)?;
            }
            let step = step?;
            Ok(match object::tuple_items(&step) {
                [] => Step::Waiting,
                [result, ..] if result.is_none() => Step::Returned(Object::default()),
                [result, ..] => Step::Returned(vm.pin(result)?),
            })
        })
    }

    fn close(&mut self) -> Result<()> {
        if self.coroutine.is_nil() {
            return Ok(());
        }
        self.vm.hold(|| {
            let coroutine = self.vm.pinned(self.coroutine.require()?.token)?;
            object::call_member(&coroutine, "close", &[]).map(drop)
        })
    }
}
