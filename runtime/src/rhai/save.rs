//! Implements [`Saves`] for Rhai. Its arrays and maps are copied on assignment, so a save never
//! shares one.

use std::rc::Rc;

use rhai::{Dynamic, Map};

use super::input::Held;
use super::registry::Stored;
use super::vm::Runtime;
use crate::backend::{Saves, Target};
use crate::binding::{Argument, Class, Sink};
use crate::handle::{Raw, Token};
use crate::{Error, ErrorKind, Object, Result};

fn no_identity() -> Error {
    Error::of(ErrorKind::Type, "Rhai's arrays and maps cannot be shared")
}

impl Saves for Runtime {
    fn identity(&self, _: Token) -> Result<usize> {
        Err(no_identity())
    }

    fn describe(&self, half: Token, sink: &mut dyn Sink) -> Result<Option<usize>> {
        let _entered = self.enter();
        let half =
            (self.half(half)).ok_or_else(|| Error::of(ErrorKind::Gone, "its VM has closed"))?;
        let fields = half.fields.borrow().clone();
        let copies = fields
            .iter()
            .map(|(name, it)| Ok((name.as_str().into(), it.copy()?)));
        let fields = Dynamic::from_map(copies.collect::<Result<Map>>()?);
        sink.accept(Held::new(&fields).input())?;
        Ok(half.class.as_ref().map(|it| Rc::as_ptr(it).addr()))
    }

    fn revive(&self, class: &'static Class, subclass: Option<Token>) -> Result<Raw> {
        let subclass = subclass.map(|it| self.pinned(it)?.copy()).transpose()?;
        let subclass = subclass.as_ref().and_then(super::types::class::class_of);
        let object = class.blank();
        self.add_half(&object, subclass).map(|_| object)
    }

    fn make_pinned(&self, value: &dyn Argument) -> Result<Object> {
        let _entered = self.enter();
        Ok(self.pin(&self.make(|out| value.emit(out))?))
    }

    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()> {
        let _entered = self.enter();
        let Target::Field(half, key) = target else {
            return Err(no_identity());
        };
        let Ok(name) = self.make(|out| key.emit(out))?.into_immutable_string() else {
            let message = "in Rhai, a field's name must be a string";
            return Err(Error::of(ErrorKind::Type, message));
        };
        let value = Stored::new(&self.make(|out| value.emit(out))?);
        if let Some(half) = self.half(half) {
            let _earlier = half.set(&name, value);
        }
        Ok(())
    }
}
