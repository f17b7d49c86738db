//! How a value finds the live views of its parts.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use super::node::Node;
use crate::api::Field;

/// Tells the children of one parent apart.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// The address of a field's table.
    Field(usize),
    Number(usize),
    Key(Rc<str>),
}

impl Place {
    pub fn of_field(field: &'static Field) -> Self {
        Self::Field(std::ptr::from_ref(field).addr())
    }
}

/// The live views of one value's parts.
#[derive(Default)]
pub(crate) struct Children {
    /// One field's, since `e.pos.x` makes a view and drops it at once.
    field: Option<(usize, Weak<Node>)>,
    /// The rest, which for a sequence or map is all of them.
    pub(super) sorted: BTreeMap<Place, Weak<Node>>,
}

impl Children {
    #[inline]
    pub(super) fn get(&self, place: &Place) -> Option<&Weak<Node>> {
        match (place, &self.field) {
            (Place::Field(wanted), Some((field, child))) if wanted == field => Some(child),
            _ if self.sorted.is_empty() => None,
            _ => self.sorted.get(place),
        }
    }

    /// The place must have no live view.
    #[inline]
    pub(super) fn insert(&mut self, place: Place, child: Weak<Node>) {
        match place {
            Place::Field(field) if self.field.is_none() => self.field = Some((field, child)),
            _ => drop(self.sorted.insert(place, child)),
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, place: &Place) -> Option<Weak<Node>> {
        let is_wanted = |it: &mut (usize, _)| *place == Place::Field(it.0);
        match self.field.take_if(is_wanted) {
            Some((_, child)) => Some(child),
            None => self.sorted.remove(place),
        }
    }
}
