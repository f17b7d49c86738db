//! What scripts can do to a view of a sequence or array. Indexes count from 0.

use std::any::Any;
use std::ops::Range;
use std::rc::Rc;

use super::View;
use super::children::Place;
use super::node::{Parent, Source, Step};
use crate::convert::{SequenceOps, check_bound};
use crate::handle::Ref;
use crate::limits::ensure_room;
use crate::script::{In, Native, Out, Peek, Write};
use crate::{Error, ErrorKind, Language, Result};

#[cold]
fn out_of_range(len: usize) -> Error {
    Error::of(
        ErrorKind::Index,
        format_args!("the index is out of range for a sequence of length {len}"),
    )
}

impl View {
    pub(super) fn sequence(&self) -> Result<&'static dyn SequenceOps> {
        self.0.shape.sequence.ok_or_else(|| self.is_not("sequence"))
    }

    /// Writes an element: a view of a struct, sequence or map, and a copy of the rest.
    pub fn get(&self, index: usize, out: Out<'_>) -> Result<()> {
        let (ops, whole) = (self.sequence()?, self.lock()?);
        self.sync(&*whole);
        let language = out.vm().map(|vm| vm.language);
        self.0.from_one.set(language == Some(Language::Lua));
        let slot = Ref::narrow(whole, |it| ops.get(it, index))
            .ok_or_else(|| out_of_range(self.0.len.get()))?;
        Parent::View(self.clone()).emit_part(Step::Index(index), ops.element(), slot, out)
    }

    fn convert(&self, index: usize, value: In<'_>) -> Result<Box<dyn Any>> {
        let place = index.saturating_add(value.first_index());
        self.sequence()?
            .element()
            .read(value)
            .map_err(|error| self.locate(error.at_key(place)))
    }

    pub fn set(&self, index: usize, value: In<'_>) -> Result<()> {
        // Converting comes first, so that a stale view is refused even in its own slot.
        let new = self.convert(index, value)?;
        if Parent::View(self.clone()).is_child(&Place::Number(index), value)? {
            return Ok(());
        }
        self.splice(index..index.saturating_add(1), vec![new])
    }

    pub fn insert(&self, index: usize, value: In<'_>) -> Result<()> {
        self.splice(index..index, vec![self.convert(index, value)?])
    }

    pub fn push(&self, value: In<'_>) -> Result<()> {
        self.insert(self.len()?, value)
    }

    /// Removes an element, and writes it to `out` if there is one.
    pub fn remove(&self, index: usize, out: Option<Out<'_>>) -> Result<()> {
        let ops = self.sequence()?;
        let copy = ops
            .get(&*self.lock()?, index)
            .filter(|_| out.is_some())
            .map(|it| ops.element().copy(it));
        self.remove_range(index..index.saturating_add(1))?;
        out.zip(copy)
            .map_or(Ok(()), |(out, copy)| ops.element().emit(&*copy, out))
    }

    pub fn remove_range(&self, range: Range<usize>) -> Result<()> {
        self.splice(range, Vec::new())
    }

    /// Replaces the elements in `range` by those of a list, a table or a view.
    pub fn replace(&self, range: Range<usize>, list: In<'_>) -> Result<()> {
        match list.peek()? {
            Peek::List | Peek::Table => {}
            Peek::Native(Native::View(view)) if view.is_sequence() => {
                return self.replace(range, In::host(&view.to_value()?));
            }
            _ => return Err(list.mismatch("a sequence")),
        }
        let mut new = Vec::new();
        list.items(|_, item| {
            new.push(self.convert(range.start.saturating_add(new.len()), item)?);
            Ok(())
        })?;
        self.splice(range, new)
    }

    fn splice(&self, range: Range<usize>, new: Vec<Box<dyn Any>>) -> Result<()> {
        let (ops, added) = (self.sequence()?, new.len());
        let mut whole = self.lock_mut()?;
        self.sync(&*whole);
        let len = self.0.len.get();
        if range.start > range.end || range.end > len {
            return Err(self.locate(out_of_range(len)));
        }
        let new_len = len - range.len() + added;
        match ops.bound() {
            Some(bound) => {
                check_bound(new_len, bound, "elements").map_err(|error| self.locate(error))?
            }
            None if new_len == len => {}
            None => {
                let message = format!("an array has a fixed length, which is {len}");
                return Err(self.locate(Error::of(ErrorKind::Type, message)));
            }
        }
        if let Some(element) = new.first().filter(|_| new_len > len) {
            // Its capacity may double.
            ensure_room(new_len.saturating_mul(size_of_val(&**element)))
                .map_err(|error| self.locate(error))?;
        }
        let old = ops.splice(&mut *whole, range.clone(), new);
        drop(whole);
        self.commit()?;
        self.0.len.set(new_len);

        // Dropping an old value can run a script, so none goes until the tree is whole again.
        let mut old: Vec<_> = old.into_iter().map(Some).collect();
        let end = if new_len == len {
            range.end
        } else {
            usize::MAX
        };
        let mut moved = Vec::new();
        for (index, child) in self.take_children(range.start..end) {
            match old.get_mut(index - range.start).and_then(Option::take) {
                Some(value) => child.become_copy(ops.element(), value),
                None => moved.push((index - range.len() + added, child)),
            }
        }
        self.place_children(moved);
        Ok(())
    }

    /// Reorders the elements, so that position `i` gets the one that was at `order[i]`.
    pub fn permute(&self, order: &[usize]) -> Result<()> {
        let ops = self.sequence()?;
        let mut whole = self.lock_mut()?;
        self.sync(&*whole);
        let mut targets = vec![usize::MAX; self.0.len.get()];
        for (new, &old) in order.iter().enumerate() {
            if let Some(target) = targets.get_mut(old) {
                *target = new;
            }
        }
        if order.len() != targets.len() || targets.contains(&usize::MAX) {
            return Err(Error::of(
                ErrorKind::Value,
                "the sequence changed while it was being reordered",
            ));
        }
        let mut pending = targets.clone();
        for index in 0..pending.len() {
            while pending[index] != index {
                let target = pending[index];
                ops.swap(&mut *whole, index, target);
                pending.swap(index, target);
            }
        }
        drop(whole);
        self.commit()?;
        let children = self.take_children(0..targets.len());
        self.place_children(
            children
                .into_iter()
                .map(|(index, child)| (targets[index], child))
                .collect(),
        );
        Ok(())
    }

    fn take_children(&self, range: Range<usize>) -> Vec<(usize, View)> {
        let mut children = self.0.children.borrow_mut();
        let range = Place::Number(range.start)..Place::Number(range.end);
        let taken =
            children
                .sorted
                .extract_if(range, |_, _| true)
                .filter_map(|child| match child {
                    (Place::Number(index), node) => Some((index, View(node.upgrade()?))),
                    (Place::Field(_) | Place::Key(_), _) => None,
                });
        taken.collect()
    }

    fn place_children(&self, children: Vec<(usize, View)>) {
        for (index, child) in children {
            if let Source::Part { step, .. } = &mut *child.0.source.borrow_mut() {
                *step = Step::Index(index);
            }
            self.0
                .children
                .borrow_mut()
                .sorted
                .insert(Place::Number(index), Rc::downgrade(&child.0));
        }
    }
}
