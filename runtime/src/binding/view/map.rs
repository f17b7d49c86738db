//! What scripts can do to a view of a map.

use std::any::Any;

use super::View;
use super::children::Place;
use super::moves::Moves;
use super::node::{Parent, Source, Step};
use crate::Result;
use crate::binding::{In, MapOps, Out, Type, check_bound};
use crate::handle::Ref;

impl View {
    pub(super) fn map(&self) -> Result<&'static dyn MapOps> {
        self.0.shape.map.ok_or_else(|| self.is_not("map"))
    }

    fn key(&self, key: In<'_>) -> Result<Box<dyn Any>> {
        self.map()?
            .read_key(key)
            .map_err(|error| self.locate(error.at_key("key")))
    }

    pub(super) fn key_text(&self, key: &dyn Any) -> Result<std::rc::Rc<str>> {
        let ty = self.map()?.key();
        let text = Out::capture(|out| ty.emit(key, out))?.to_string();
        // Of the keys, only an id or a frozen struct is a record.
        Ok(match ty.shape().record {
            Some(_) => self.id_text(ty, key, text),
            None => text.into(),
        })
    }

    /// An id's text is its hash, which another key may share. Marks at its end tell them apart.
    fn id_text(&self, ty: &dyn Type, id: &dyn Any, mut text: String) -> std::rc::Rc<str> {
        let this = self.current();
        let children = this.0.children.borrow();
        let Some(entries) = children.items().map(|it| &it.entries) else {
            return text.into();
        };
        let alike = entries.range(std::rc::Rc::from(text.as_str())..);
        let alike = alike.take_while(|it| it.0.starts_with(&text));
        for child in alike.filter_map(|it| it.1.upgrade()) {
            if let Source::Part(_, Step::Key(key, text)) = &*child.source.borrow()
                && ty.same(&**key, id)
            {
                return text.clone();
            }
        }
        while entries.contains_key(text.as_str()) {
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
            let step = Step::Key(key.into(), text);
            Parent::View(self.current()).emit_part((step, 0), ops.value(), slot, out)?;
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
        if let Some(text) = self.watched_key(&*key)?
            && Parent::View(self.clone()).is_child(Place::Key(&text), value)?
        {
            return Ok(());
        }
        let moves = Moves::find(value, self.map()?.value(), &*new);
        self.put(&*key, Some(new))?;
        if !matches!(moves, Moves::None) {
            let text = self.key_text(&*key)?;
            let step = Step::Key(key.into(), text);
            moves.arrive(&Parent::View(self.current()), step, 0);
        }
        Ok(())
    }

    /// Stores each entry of a table, dict or object map, or none of them if one does not convert.
    pub fn store_all(&self, entries: In<'_>) -> Result<()> {
        self.ty()
            .read(entries)
            .map_err(|error| self.locate(error))?;
        entries.entries(&mut |key, value| self.store(key, value))
    }

    /// Removes an entry and writes its value to `out`, or writes nothing and returns `false`.
    pub fn delete(&self, key: In<'_>, out: Option<Out<'_>>) -> Result<bool> {
        let (ops, key) = (self.map()?, std::rc::Rc::<dyn Any>::from(self.key(key)?));
        let (whole, ty) = (self.lock()?, ops.value());
        let old = ops.get(&*whole, &*key);
        let view = match old.filter(|_| out.is_some() && ty.is_viewed()) {
            Some(old) => {
                let step = Step::Key(key.clone(), self.key_text(&*key)?);
                Parent::View(self.current()).part((step, 0), ty, old)?
            }
            None => None,
        };
        let is_wanted = |_: &_| out.is_some() && view.is_none();
        let (was_there, copy) = (old.is_some(), old.filter(is_wanted).map(|it| ty.copy(it)));
        drop(whole);
        self.put(&*key, None)?;
        match (out, view, copy) {
            (Some(out), Some(view), _) => out.view(view)?,
            (Some(out), _, Some(copy)) => ty.emit(&*copy, out)?,
            _ => {}
        }
        Ok(was_there)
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
        let mut whole = self.edit()?;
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

    /// The text of `key`, unless no entry has a view.
    fn watched_key(&self, key: &dyn Any) -> Result<Option<std::rc::Rc<str>>> {
        let is_watched = !self.resolved().0.children.borrow().is_empty();
        is_watched.then(|| self.key_text(key)).transpose()
    }

    fn put(&self, key: &dyn Any, value: Option<Box<dyn Any>>) -> Result<()> {
        let (ops, mut whole) = (self.map()?, self.edit()?);
        if value.is_some() && ops.get(&*whole, key).is_none() {
            check_bound(ops.len(&*whole) + 1, ops.bound(), "entries")
                .and_then(|()| crate::sys::allocator::ensure_room(0))
                .map_err(|error| self.locate(error))?;
        }
        let old = ops.put(&mut *whole, key, value);
        drop(whole);
        self.commit()?;
        self.release(key, old)
    }

    /// Hands an entry's old value to its view, if it has one.
    fn release(&self, key: &dyn Any, old: Option<Box<dyn Any>>) -> Result<()> {
        let this = self.current();
        if this.0.departed.borrow().is_some() {
            let text = self.key_text(key)?;
            this.edit_departed(|it| it.entries.remove(&text));
        }
        if let Some((text, old)) = self.watched_key(key)?.zip(old)
            && let Some(child) = Parent::View(self.clone()).child(Place::Key(&text))
        {
            child.lose_place(self.map()?.value(), old);
        }
        Ok(())
    }
}
