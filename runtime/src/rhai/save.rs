//! Rhai's part in saved games. Its arrays and maps are values, so none has an identity.

use std::rc::Rc;

use rhai::{Dynamic, Map};

use super::class::Subclass;
use super::input::Held;
use super::store::Stored;
use super::value::Type;
use super::vm::Runtime;
use crate::api::Class;
use crate::handle::Raw;
use crate::save::{self, Saves, Target, displaced};
use crate::script::{Argument, Out, Sink, Token};
use crate::{Error, ErrorKind, Object, Result, Value};

fn key(class: &'static Class, name: &str) -> (usize, String) {
    (Type::Class(class).address(), name.to_owned())
}

fn no_identity() -> Error {
    Error::of(ErrorKind::Type, "Rhai's arrays and maps cannot be shared")
}

impl Runtime {
    /// Keeps a subclass under its name, since a load may want it when no script still has it.
    pub(super) fn name_subclass(&self, class: &Rc<Subclass>) {
        if class.native.is_saved() {
            let key = key(class.native, &class.name);
            let _earlier = self.named.borrow_mut().insert(key, Rc::clone(class));
        }
    }

    fn subclass_named(&self, class: &'static Class, name: &str) -> Option<Rc<Subclass>> {
        self.named.borrow().get(&key(class, name)).cloned()
    }
}

impl Saves for Runtime {
    fn identity(&self, _: Token) -> Result<usize> {
        Err(no_identity())
    }

    fn describe(
        &self,
        _: &Raw,
        half: Token,
        sink: &mut dyn Sink,
    ) -> Result<Option<save::Subclass>> {
        let _entered = self.enter();
        let half =
            (self.half(half)).ok_or_else(|| Error::of(ErrorKind::Gone, "its VM has closed"))?;
        let fields = half.fields.borrow().clone();
        let copies = fields.into_iter().map(|(name, it)| Ok((name, it.copy()?)));
        let fields = Dynamic::from_map(copies.collect::<Result<Map>>()?);
        sink.accept(Held::new(&fields).input())?;
        let Some(class) = &half.class else {
            return Ok(None);
        };
        match self.subclass_named(class.native, &class.name) {
            Some(named) if Rc::ptr_eq(&named, class) => Ok(Some(save::Subclass {
                name: class.name.to_string(),
                module: None,
            })),
            _ => Err(displaced(&class.name)),
        }
    }

    fn revive(
        &self,
        class: &'static Class,
        wanted: Option<&save::Subclass>,
    ) -> Result<Option<Raw>> {
        let subclass = wanted.and_then(|it| self.subclass_named(class, &it.name));
        if wanted.is_some() && subclass.is_none() {
            return Ok(None);
        }
        let object = class.blank();
        self.add_half(&object, subclass).map(|_| Some(object))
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
        let Value::String(name) = Out::capture(|out| key.emit(out))? else {
            let message = "in Rhai, a field's name must be a string";
            return Err(Error::of(ErrorKind::Type, message));
        };
        let value = Stored::new(&self.make(|out| value.emit(out))?);
        if let Some(half) = self.half(half) {
            let _earlier = half.fields.borrow_mut().insert(name.into(), value);
        }
        Ok(())
    }
}
