//! What scripts can do to a view of a sequence or array. Indexes count from 0.

use std::any::Any;
use std::ops::Range;

use super::View;
use super::children::Place;
use super::departed::Departed;
use super::moves::Moves;
use super::node::{Parent, Step};
use crate::binding::{In, Native, Out, Peek, SequenceOps, check_bound};
use crate::handle::Ref;
use crate::sys::allocator::ensure_room;
use crate::{Error, ErrorKind, Result};

/// An element that is ready to be stored, and the views that go with it.
struct Converted(Box<dyn Any>, Moves);

#[cold]
fn out_of_range(len: usize) -> Error {
    let message = format_args!("the index is out of range for a sequence of length {len}");
    Error::of(ErrorKind::Index, message)
}

impl View {
    pub(super) fn sequence(&self) -> Result<&'static dyn SequenceOps> {
        self.0.shape.sequence.ok_or_else(|| self.is_not("sequence"))
    }

    /// Writes an element: a view of a struct, sequence or map, and a copy of the rest.
    pub fn get(&self, index: usize, out: Out<'_>) -> Result<()> {
        match self.try_get(index, out)? {
            true => Ok(()),
            false => Err(out_of_range(self.len()?)),
        }
    }

    /// The same, but past the end it writes nothing and returns `false`.
    pub fn try_get(&self, index: usize, out: Out<'_>) -> Result<bool> {
        let (ops, whole) = (self.sequence()?, self.lock()?);
        let ty = ops.element();
        if !ty.is_viewed() {
            return match ops.get(&*whole, index) {
                Some(element) => ty.emit_part(element, out).map(|()| true),
                None => Ok(false),
            };
        }
        let this = self.current();
        this.note_length(&*whole);
        this.0.from_one.set(out.conventions().first_index == 1);
        let parent = Parent::View(this);
        if let Some(child) = parent.child(Place::Index(index)) {
            // If it fails, it leaves the place to a new view.
            let _ = child.check_element(&parent, &*whole, true);
        }
        let Some(slot) = Ref::narrow(whole, |it| ops.get(it, index)) else {
            return Ok(false);
        };
        (parent.emit_part((Step::Element, index), ty, slot, out)).map(|()| true)
    }

    fn convert(&self, index: usize, value: In<'_>) -> Result<Converted> {
        let (ty, place) = (self.sequence()?.element(), value.first_index());
        let new = (ty.read(value))
            .map_err(|error| self.locate(error.at_key(index.saturating_add(place))))?;
        let moves = Moves::find(value, ty, &*new);
        Ok(Converted(new, moves))
    }

    pub fn set(&self, index: usize, value: In<'_>) -> Result<()> {
        // Converting comes first, so that a stale view is refused even in its own slot.
        let (mut new, ops) = (self.convert(index, value)?, self.sequence()?);
        if !ops.element().is_viewed() {
            let mut whole = self.edit()?;
            let Some(element) = ops.get_mut(&mut *whole, index) else {
                return Err(self.locate(out_of_range(ops.len(&*whole))));
            };
            ops.element().swap(element, &mut *new.0);
            drop(whole);
            return self.commit();
        }
        if Parent::View(self.clone()).is_child(Place::Index(index), value)? {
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
        let range = index..index.saturating_add(1);
        let Some(out) = out else {
            return self.remove_range(range);
        };
        let (ops, whole) = (self.sequence()?, self.lock()?);
        self.note_length(&*whole);
        self.check_elements_in(range.clone(), &*whole);
        let view = Parent::View(self.current()).view_of(Step::Element, index);
        let copy =
            (ops.get(&*whole, index).filter(|_| view.is_none())).map(|it| ops.element().copy(it));
        drop(whole);
        self.remove_range(range)?;
        match (view, copy) {
            (Some(view), _) => out.view(view),
            (None, Some(copy)) => ops.element().emit(&*copy, out),
            (None, None) => out.nil(),
        }
    }

    pub fn remove_range(&self, range: Range<usize>) -> Result<()> {
        self.splice(range, Vec::new())
    }

    /// Replaces the elements in `range` by those of a list, a table or a view.
    pub fn replace(&self, range: Range<usize>, list: In<'_>) -> Result<()> {
        match list.peek()? {
            Peek::List | Peek::Table => {}
            Peek::Native(Native::View(view)) if view.is_sequence() => {
                let list = view.to_list()?;
                return self.replace(range, In::host(&list));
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

    /// Stores each value at its index, or none of them if one does not convert.
    pub fn set_each<'a>(&self, values: impl Iterator<Item = (usize, In<'a>)>) -> Result<()> {
        let converted = values.map(|(index, value)| Ok((index, self.convert(index, value)?)));
        let mut converted = converted.collect::<Result<Vec<_>>>()?.into_iter();
        converted.try_for_each(|(index, new)| self.splice(index..index + 1, vec![new]))
    }

    /// The live views of the elements in `range`, with their indexes.
    fn elements_in(&self, range: Range<usize>) -> Vec<(usize, Self)> {
        let this = self.current();
        let children = this.0.children.borrow();
        let all = (children.items().into_iter()).flat_map(|it| it.elements.within(range.clone()));
        let live = all.filter_map(|(index, view)| Some((index, Self(view.upgrade()?))));
        live.collect()
    }

    /// Makes stale the views in `range` whose elements Rust may have moved.
    fn check_elements_in(&self, range: Range<usize>, sequence: &dyn Any) {
        let parent = Parent::View(self.current());
        for (_, child) in self.elements_in(range) {
            let _ = child.check_element(&parent, sequence, false);
        }
    }

    fn check_new_length(&self, len: usize, new_len: usize, new: &[Converted]) -> Result<()> {
        match self.sequence()?.bound() {
            Some(bound) => check_bound(new_len, bound, "elements")?,
            None if new_len == len => {}
            None => {
                let message = format!("an array has a fixed length, which is {len}");
                return Err(Error::of(ErrorKind::Type, message));
            }
        }
        match new.first().filter(|_| new_len > len) {
            // Its capacity may double.
            Some(element) => ensure_room(new_len.saturating_mul(size_of_val(&*element.0))),
            None => Ok(()),
        }
    }

    fn splice(&self, range: Range<usize>, new: Vec<Converted>) -> Result<()> {
        let (this, ops, added) = (self.current(), self.sequence()?, new.len());
        let mut whole = this.edit()?;
        this.note_length(&*whole);
        let len = this.0.len.get();
        if range.start > range.end || range.end > len {
            return Err(self.locate(out_of_range(len)));
        }
        let new_len = len - range.len() + added;
        (self.check_new_length(len, new_len, &new)).map_err(|error| self.locate(error))?;
        this.check_elements_in(range.clone(), &*whole);
        let (values, moves): (_, Vec<_>) = new.into_iter().map(|it| (it.0, it.1)).unzip();
        let old = ops.splice(&mut *whole, range.clone(), values);
        drop(whole);

        // Dropping an old value can run a script, so none goes until the tree is whole again.
        let mut old: Vec<_> = old.into_iter().map(Some).collect();
        let removed = this.elements_in(range.clone());
        if !this.0.children.borrow().is_empty() {
            let mut children = this.0.children.borrow_mut();
            children.items_mut().elements.splice(range.clone(), added);
        }
        this.0.len.set(new_len);
        this.edit_departed(|Departed { elements, .. }| {
            elements.resize(len, None);
            elements
                .splice(range.clone(), vec![None; added])
                .collect::<Vec<_>>()
        });
        // If a setter refuses the change, the views find at their next use that it was undone.
        let committed = this.commit();
        for (index, child) in removed {
            match old[index - range.start].take() {
                Some(value) if committed.is_ok() => child.lose_place(ops.element(), value),
                _ => child.go_stale(),
            }
        }
        committed?;
        let parent = Parent::View(this);
        for (moves, index) in moves.into_iter().zip(range.start..) {
            moves.arrive(&parent, Step::Element, index);
        }
        Ok(())
    }

    /// Keeps only the elements at `order`, in that order.
    pub fn rearrange(&self, order: &[usize]) -> Result<()> {
        let len = self.len()?;
        (self.check_new_length(len, order.len(), &[])).map_err(|error| self.locate(error))?;
        let mut is_kept = vec![false; len];
        for &index in order.iter().filter(|&&it| it < len) {
            is_kept[index] = true;
        }
        let dropped = (0..len).filter(|&it| !is_kept[it]);
        let all = order.iter().copied().chain(dropped);
        self.permute(&all.collect::<Vec<_>>())?;
        match order.len() < len {
            true => self.remove_range(order.len()..len),
            false => Ok(()),
        }
    }

    /// Reorders the elements, so that position `i` gets the one that was at `order[i]`.
    pub fn permute(&self, order: &[usize]) -> Result<()> {
        let (this, ops) = (self.current(), self.sequence()?);
        let mut whole = this.edit()?;
        this.note_length(&*whole);
        let mut targets = vec![usize::MAX; this.0.len.get()];
        for (new, &old) in order.iter().enumerate() {
            if let Some(target) = targets.get_mut(old) {
                *target = new;
            }
        }
        if order.len() != targets.len() || targets.contains(&usize::MAX) {
            let message = "the sequence changed while it was being reordered";
            return Err(Error::of(ErrorKind::Value, message));
        }
        this.check_elements_in(0..targets.len(), &*whole);
        let mut pending = targets.clone();
        for index in 0..pending.len() {
            while pending[index] != index {
                let target = pending[index];
                ops.swap(&mut *whole, index, target);
                pending.swap(index, target);
            }
        }
        drop(whole);
        let mut moved = this.elements_in(0..targets.len());
        moved.sort_unstable_by_key(|it| targets[it.0]);
        let mut children = super::children::Children::default();
        for (index, child) in &moved {
            let place = Place::Index(targets[*index]);
            children.insert(place, std::rc::Rc::downgrade(&child.0));
        }
        this.0.children.replace(children);
        this.edit_departed(|Departed { elements, .. }| {
            let moved = order.iter().map(|&old| elements.get_mut(old)?.take());
            *elements = moved.collect();
        });
        this.commit()
    }
}
