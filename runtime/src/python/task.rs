//! Tasks, as coroutines and generators.

use std::rc::Rc;

use pyo3::prelude::*;

use super::error::{no_vm, to_exception};
use super::ffi::object;
use super::ffi::object::Obj;
use super::types::shared::kit;
use super::vm::Interp;
use crate::backend::{Coroutine, Coroutines, Start, Step, TaskValue};
use crate::binding::{Argument, Out};
use crate::handle::Token;
use crate::sys::Origin;
use crate::{Object, Result};

impl Coroutines for Interp {
    fn create(&self, start: Start, args: Vec<TaskValue>) -> Result<Box<dyn Coroutine>> {
        Ok(Box::new(Runner {
            vm: Self::current().ok_or_else(no_vm)?,
            call: Some((start, args)),
            coroutine: Object::default(),
        }))
    }

    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)> {
        let _gil = self.hold()?;
        let (name, place): (_, Obj) = glue("describe", &[self.pinned(function)?])?.extract()?;
        Ok((name, origin(&place)?))
    }

    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()> {
        out.pinned(&self.pin(&object::member(kit().tasks(), "WAIT")?)?)
    }
}

struct Runner {
    vm: Rc<Interp>,
    /// Until it first runs.
    call: Option<(Start, Vec<TaskValue>)>,
    coroutine: Object,
}

/// Calls a function of `glue/tasks.py`.
fn glue(name: &str, args: &[Obj]) -> Result<Obj> {
    object::call(&object::member(kit().tasks(), name)?, args)
}

fn origin(place: &Obj) -> Result<Origin> {
    let (file, line) = place.extract()?;
    Ok(Origin {
        file,
        line,
        traceback: None,
    })
}

impl Coroutine for Runner {
    fn position(&self) -> Result<Origin> {
        let _gil = self.vm.hold()?;
        origin(&glue(
            "position",
            &[self.vm.pinned(self.coroutine.require()?.token)?],
        )?)
    }

    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step> {
        let vm = &*self.vm;
        let _gil = vm.hold()?;
        let make = |value: &TaskValue| vm.make(|out| value.emit(out));
        if let Some((start, args)) = self.call.take() {
            let function = match &start {
                Start::Function(function, _) => vm.pinned(function.require()?.token),
                Start::Method(owner, name) => {
                    object::member(&vm.pinned(owner.require()?.token)?, name)
                }
            };
            let call = [function].into_iter().chain(args.iter().map(make));
            self.coroutine = vm.pin(&glue("begin", &call.collect::<Result<Vec<_>>>()?)?)?;
        }
        let coroutine = vm.pinned(self.coroutine.require()?.token)?;
        let (value, is_error) = match wake.and_then(|it| make(&it)) {
            Ok(value) => (value, false),
            Err(error) => (to_exception(&error)?, true),
        };
        // Other tasks may wait for the same failure, and must not get this one's frames too.
        let key = object::name("__traceback__");
        let traceback = is_error
            .then(|| object::attribute(&value, &key))
            .transpose()?;
        let step = glue(
            "resume",
            &[coroutine, value.clone(), object::boolean(is_error)],
        );
        if let Some(traceback) = traceback.flatten() {
            object::set_attribute(&value, &key, &traceback)?;
        }
        let step = step?;
        Ok(match object::tuple_items(&step) {
            [] => Step::Waiting,
            [result, ..] if result.is_none() => Step::Returned(Object::default()),
            [result, ..] => Step::Returned(vm.pin(result)?),
        })
    }

    fn close(&mut self) -> Result<()> {
        if self.coroutine.is_nil() {
            return Ok(());
        }
        let _gil = self.vm.hold()?;
        let coroutine = self.vm.pinned(self.coroutine.require()?.token)?;
        object::call(&object::member(&coroutine, "close")?, &[]).map(drop)
    }
}
