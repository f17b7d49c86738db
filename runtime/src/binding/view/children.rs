//! How a value finds the live views of its parts.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::View;
use super::elements::Elements;
use super::node::ViewNode;
use crate::binding::Field;

/// Tells the children of one parent apart.
#[derive(Clone)]
pub(super) enum Place {
    Field(&'static Field),
    Index(usize),
    /// The text of a map's key.
    Key(Rc<str>),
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

    pub(crate) fn is_empty(&self) -> bool {
        let is_empty = |it: &Items| it.elements.is_empty() && it.entries.is_empty();
        self.fields.is_empty() && self.items().is_none_or(is_empty)
    }

    #[inline]
    pub(super) fn get(&self, place: &Place) -> Option<&Weak<ViewNode>> {
        match place {
            Place::Field(field) => {
                let mut all = self.fields.iter();
                all.find(|it| std::ptr::eq(it.0, *field)).map(|it| &it.1)
            }
            Place::Index(index) => self.items()?.elements.get(*index),
            Place::Key(text) => self.items()?.entries.get(text),
        }
    }

    /// The place must have no view.
    #[inline]
    pub(super) fn insert(&mut self, place: Place, child: Weak<ViewNode>) {
        match place {
            Place::Field(field) => self.fields.push((field, child)),
            Place::Index(index) => self.items_mut().elements.insert(index, child),
            Place::Key(text) => drop(self.items_mut().entries.insert(text, child)),
        }
    }

    /// Forgets the view of `place`, if it is `child`.
    #[inline]
    pub(super) fn remove(&mut self, place: &Place, child: &ViewNode) {
        let is_child = |it: &Weak<ViewNode>| std::ptr::eq(it.as_ptr(), child);
        match (place, &mut self.items) {
            (Place::Field(field), _) => {
                let mut all = self.fields.iter();
                if let Some(at) = all.position(|it| std::ptr::eq(it.0, *field) && is_child(&it.1)) {
                    self.fields.swap_remove(at);
                }
            }
            (Place::Index(index), Some(items)) => items.elements.remove(*index, is_child),
            (Place::Key(text), Some(items)) if items.entries.get(text).is_some_and(is_child) => {
                items.entries.remove(text);
            }
            _ => {}
        }
    }

    /// Every view, with its place.
    pub(super) fn all(&self) -> Vec<(Place, View)> {
        let fields = self.fields.iter().map(|it| (Place::Field(it.0), &it.1));
        let items = self.items().into_iter().flat_map(|items| {
            let elements = items.elements.within(0..usize::MAX);
            let entries = items.entries.iter();
            (elements.map(|it| (Place::Index(it.0), it.1)))
                .chain(entries.map(|it| (Place::Key(Rc::clone(it.0)), it.1)))
        });
        let live = |(place, view): (Place, &Weak<ViewNode>)| Some((place, View(view.upgrade()?)));
        fields.chain(items).filter_map(live).collect()
    }
}
