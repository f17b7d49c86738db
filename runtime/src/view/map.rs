//! What scripts can do to a view of a map.

use std::any::Any;

use super::View;
use super::children::Place;
use super::node::{Parent, Source, Step};
use crate::Result;
use crate::convert::{MapOps, Type, check_bound};
use crate::handle::Ref;
use crate::script::{In, Out, Write};

impl View {
    fn map(&self) -> Result<&'static dyn MapOps> {
        self.0.shape.map.ok_or_else(|| self.is_not("map"))
    }

    fn key(&self, key: In<'_>) -> Result<Box<dyn Any>> {
        self.map()?
            .read_key(key)
            .map_err(|error| self.locate(error.at_key("key")))
    }

    fn key_text(&self, key: &dyn Any) -> Result<std::rc::Rc<str>> {
        let ty = self.map()?.key();
        let text = Out::capture(|out| ty.emit(key, out))?.to_string();
        // Of the keys, only an id is a record.
        Ok(match ty.shape().record {
            Some(_) => self.id_text(ty, key, text),
            None => text.into(),
        })
    }

    /// An id's text is its hash, which another key may share. Marks at its end tell them apart.
    fn id_text(&self, ty: &dyn Type, id: &dyn Any, mut text: String) -> std::rc::Rc<str> {
        let children = &self.0.children.borrow().sorted;
        let alike = children.range(Place::Key(text.as_str().into())..);
        let alike = alike.take_while(|it| matches!(it.0, Place::Key(it) if it.starts_with(&text)));
        for child in alike.filter_map(|it| it.1.upgrade()) {
            if let Source::Part {
                step: Step::Key(key, text),
                ..
            } = &*child.source.borrow()
                && ty.same(&**key, id)
            {
                return text.clone();
            }
        }
        while children.contains_key(&Place::Key(text.as_str().into())) {
            text.push('\'');
        }
        text.into()
    }

    pub fn contains(&self, key: In<'_>) -> Result<bool> {
        let key = self.key(key)?;
        Ok(self.map()?.get(&*self.lock()?, &*key).is_some())
    }

    /// Writes the value for `key`, or writes nothing and returns `false`.
    pub fn lookup(&self, key: In<'_>, out: Out<'_>) -> Result<bool> {
        let (ops, key) = (self.map()?, self.key(key)?);
        let Some(slot) = Ref::narrow(self.lock()?, |it| ops.get(it, &*key)) else {
            return Ok(false);
        };
        if ops.value().is_viewed() {
            let text = self.key_text(&*key)?;
            Parent::View(self.clone()).emit_part(
                Step::Key(key.into(), text),
                ops.value(),
                slot,
                out,
            )?;
        } else {
            ops.value().emit_part(&*slot, out)?;
        }
        Ok(true)
    }

    pub fn store(&self, key: In<'_>, value: In<'_>) -> Result<()> {
        let key = self.key(key)?;
        let new = match self.map()?.value().read(value) {
            Ok(new) => new,
            Err(error) => return Err(self.locate(error.at_key(self.key_text(&*key)?))),
        };
        if let Some(place) = self.watched_place(&*key)?
            && Parent::View(self.clone()).is_child(&place, value)?
        {
            return Ok(());
        }
        self.put(&*key, Some(new))
    }

    /// Removes an entry and writes its value to `out`, or writes nothing and returns `false`.
    pub fn delete(&self, key: In<'_>, out: Option<Out<'_>>) -> Result<bool> {
        let (ops, key) = (self.map()?, self.key(key)?);
        let copy = ops
            .get(&*self.lock()?, &*key)
            .map(|it| ops.value().copy(it));
        self.put(&*key, None)?;
        let Some(copy) = copy else { return Ok(false) };
        out.map_or(Ok(()), |out| ops.value().emit(&*copy, out))
            .map(|()| true)
    }

    /// Writes a list of the keys, in the map's order.
    pub fn keys(&self, out: Out<'_>) -> Result<()> {
        let ops = self.map()?;
        let mut keys = ops.keys(&*self.lock()?).into_iter();
        out.list(keys.len(), &mut |out| match keys.next() {
            Some(key) => ops.key().emit(&*key, out),
            None => out.nil(),
        })
    }

    pub(super) fn clear_map(&self) -> Result<()> {
        let ops = self.map()?;
        let mut whole = self.lock_mut()?;
        let keys = ops.keys(&*whole);
        let old: Vec<_> = keys
            .iter()
            .map(|key| ops.put(&mut *whole, &**key, None))
            .collect();
        drop(whole);
        self.commit()?;
        keys.iter()
            .zip(old)
            .try_for_each(|(key, old)| self.release(&**key, old))
    }

    /// The place of `key`, unless no entry has a view.
    fn watched_place(&self, key: &dyn Any) -> Result<Option<Place>> {
        let unwatched = self.0.children.borrow().sorted.is_empty();
        if unwatched {
            Ok(None)
        } else {
            Ok(Some(Place::Key(self.key_text(key)?)))
        }
    }

    fn put(&self, key: &dyn Any, value: Option<Box<dyn Any>>) -> Result<()> {
        let (ops, mut whole) = (self.map()?, self.lock_mut()?);
        if value.is_some() && ops.get(&*whole, key).is_none() {
            check_bound(ops.len(&*whole) + 1, ops.bound(), "entries")
                .and_then(|()| crate::limits::ensure_room(0))
                .map_err(|error| self.locate(error))?;
        }
        let old = ops.put(&mut *whole, key, value);
        drop(whole);
        self.commit()?;
        self.release(key, old)
    }

    /// Hands an entry's old value to its view, if it has one.
    fn release(&self, key: &dyn Any, old: Option<Box<dyn Any>>) -> Result<()> {
        if let Some((place, old)) = self.watched_place(key)?.zip(old) {
            Parent::View(self.clone()).detach(&place, self.map()?.value(), old);
        }
        Ok(())
    }
}
