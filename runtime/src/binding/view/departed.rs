//! Tracks elements that moved out of a sequence or map after that container was itself overwritten.
//!
//! In `for p in e.path: e.path = [q for q in e.path if ..]`, the loop goes on over the old sequence
//! while its elements move to the new one. A write to `p` must reach them there.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::View;
use super::children::Place;

#[derive(Default)]
pub(super) struct Departed {
    pub elements: Vec<Option<View>>,
    pub entries: BTreeMap<Rc<str>, View>,
}

impl Departed {
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.elements.iter().flatten().chain(self.entries.values())
    }
}

impl View {
    /// The view of the element that was at `place`, and is now somewhere else.
    #[inline]
    pub(super) fn departed(&self, place: Place<'_>) -> Option<Self> {
        let departed = self.0.departed.borrow();
        match (departed.as_ref()?, place) {
            (all, Place::Index(index)) => all.elements.get(index)?.clone(),
            (all, Place::Key(key)) => all.entries.get(key).cloned(),
            (_, Place::Field(_)) => None,
        }
    }

    pub(super) fn note_departure(&self, place: Place<'_>, element: Self) {
        let mut departed = self.0.departed.borrow_mut();
        let Departed { elements, entries } = &mut **departed.get_or_insert_default();
        match place {
            Place::Index(index) => {
                elements.resize(elements.len().max(index + 1), None);
                elements[index] = Some(element);
            }
            Place::Key(key) => drop(entries.insert(Rc::clone(key), element)),
            Place::Field(_) => {}
        }
    }

    /// Changes the list, if there is one. What `change` gives is dropped after the borrow.
    #[inline]
    pub(super) fn edit_departed<R>(&self, change: impl FnOnce(&mut Departed) -> R) {
        let mut departed = self.0.departed.borrow_mut();
        let _removed = departed.as_deref_mut().map(change);
        drop(departed);
    }
}
