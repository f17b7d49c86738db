//! How a value finds the live views of its parts.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::View;
use super::elements::Elements;
use super::node::ViewNode;
use crate::binding::Field;

/// Tells the children of one parent apart.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Field(&'static Field),
    Index(usize),
    /// The text of a map's key.
    Key(&'a Rc<str>),
}

/// The live views of one value's parts.
#[derive(Default)]
pub(crate) struct Children {
    fields: SmallVec<[(&'static Field, Weak<ViewNode>); 1]>,
    /// Boxed, since objects and structs have none.
    items: Option<Box<Items>>,
}

/// The live views of a sequence's elements or a map's values.
#[derive(Default)]
pub(super) struct Items {
    pub elements: Elements,
    pub entries: BTreeMap<Rc<str>, Weak<ViewNode>>,
}

impl Children {
    pub(super) fn items(&self) -> Option<&Items> {
        self.items.as_deref()
    }

    pub(super) fn items_mut(&mut self) -> &mut Items {
        self.items.get_or_insert_default()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        let is_empty = |it: &Items| it.elements.is_empty() && it.entries.is_empty();
        self.fields.is_empty() && self.items().is_none_or(is_empty)
    }

    #[inline(always)]
    pub(super) fn get(&self, place: Place<'_>) -> Option<&Weak<ViewNode>> {
        match place {
            Place::Field(field) => {
                let mut all = self.fields.iter();
                all.find(|it| std::ptr::eq(it.0, field)).map(|it| &it.1)
            }
            Place::Index(index) => self.items()?.elements.get(index),
            Place::Key(text) => self.items()?.entries.get(text),
        }
    }

    /// The place must have no view.
    #[inline(always)]
    pub(super) fn insert(&mut self, place: Place<'_>, child: Weak<ViewNode>) {
        match place {
            Place::Field(field) => self.fields.push((field, child)),
            Place::Index(index) => self.items_mut().elements.insert(index, child),
            Place::Key(text) => drop(self.items_mut().entries.insert(Rc::clone(text), child)),
        }
    }

    /// Forgets the view of `place`, if it is `child`.
    #[inline(always)]
    pub(super) fn remove(&mut self, place: Place<'_>, child: &ViewNode) {
        let is_child = |it: &Weak<ViewNode>| std::ptr::eq(it.as_ptr(), child);
        match (place, &mut self.items) {
            (Place::Field(field), _) => {
                let mut all = self.fields.iter();
                if let Some(at) = all.position(|it| std::ptr::eq(it.0, field) && is_child(&it.1)) {
                    self.fields.swap_remove(at);
                }
            }
            (Place::Index(index), Some(items)) => items.elements.remove(index, is_child),
            (Place::Key(text), Some(items)) if items.entries.get(text).is_some_and(is_child) => {
                items.entries.remove(text);
            }
            _ => {}
        }
    }

    pub(super) fn all(&self) -> Vec<View> {
        let items = self.items().into_iter().flat_map(|items| {
            let elements = items.elements.within(0..usize::MAX).map(|it| it.1);
            elements.chain(items.entries.values())
        });
        let all = self.fields.iter().map(|it| &it.1).chain(items);
        all.filter_map(Weak::upgrade).map(View).collect()
    }
}
