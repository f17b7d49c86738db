//! Notes: a record of the values that a step assigned, as hashes and addresses.
//!
//! Comparing these notes with the live values shows what the game has changed, and comparing them
//! with a new run's shows what was edited. They hold no script value, so they keep nothing alive.

use std::collections::{HashMap, HashSet};

use super::heap::{Heap, Held, Seen, hash_of_name};
use crate::backend::{Shape, Sort, hash_of};
use crate::{Object, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Note {
    /// A value that never changes, by a hash of it.
    Value(u64),
    /// Something that the step did not make, by its address.
    Reference(usize),
    /// Something that the step made, by its index among the nodes.
    Made(usize),
}

#[derive(Clone)]
pub(super) struct NotedValue {
    pub shape: Shape,
    /// The node that it was first seen in, or else the index of its place.
    pub found_in: Result<usize, usize>,
    pub items: Box<[Note]>,
    /// In the order of their keys' hashes.
    pub entries: Box<[(u64, Note)]>,
}

impl NotedValue {
    pub fn entry(&self, key: u64) -> Option<Note> {
        let at = self.entries.binary_search_by_key(&key, |it| it.0).ok()?;
        Some(self.entries[at].1)
    }

    pub fn parts(&self) -> impl Iterator<Item = Note> {
        (self.items.iter().copied()).chain(self.entries.iter().map(|it| it.1))
    }
}

#[derive(Clone, Default)]
pub(super) struct Notes {
    /// One for each place. `None` if it has no value.
    pub places: Vec<Option<Note>>,
    pub nodes: Vec<NotedValue>,
}

struct Taker<'a> {
    notes: Notes,
    values: Vec<Object>,
    by_address: HashMap<usize, usize>,
    is_own: &'a mut dyn FnMut(&Held) -> bool,
}

impl Taker<'_> {
    fn note(&mut self, held: Held, found_in: Result<usize, usize>) -> Note {
        let shape = match held.seen {
            Seen::Value(hash) => return Note::Value(hash),
            Seen::Thing(shape) => shape,
        };
        if let Some(known) = self.by_address.get(&shape.address) {
            return Note::Made(*known);
        }
        if shape.sort == Sort::Foreign || (held.address().is_some() && !(self.is_own)(&held)) {
            return Note::Reference(shape.address);
        }
        (self.by_address)
            .extend((shape.address != 0).then_some((shape.address, self.values.len())));
        self.values.push(held.value);
        self.notes.nodes.push(NotedValue {
            shape,
            found_in,
            items: Box::default(),
            entries: Box::default(),
        });
        Note::Made(self.values.len() - 1)
    }

    fn fill(&mut self, heap: Heap<'_>, index: usize) -> Result<()> {
        let (value, mut items, mut entries) = (self.values[index].clone(), Vec::new(), Vec::new());
        match self.notes.nodes[index].shape.sort {
            Sort::Struct | Sort::Instance => entries = field_notes(heap, &value),
            Sort::Opaque => {}
            _ => {
                // Sorted first, so that equal values number their nodes alike.
                let mut found = Vec::new();
                (heap.language()).parts(value.require()?.token, &mut |key, part| {
                    match (key, heap.see(part)?) {
                        (Some(key), part) => found.push((heap.hash_of_key(key)?, part)),
                        (None, part) => items.push(self.note(part, Ok(index))),
                    }
                    Ok(())
                })?;
                found.sort_unstable_by_key(|it| it.0);
                entries.extend((found.into_iter()).map(|it| (it.0, self.note(it.1, Ok(index)))));
            }
        }
        let node = &mut self.notes.nodes[index];
        (node.items, node.entries) = (items.into(), entries.into());
        Ok(())
    }
}

fn field_notes(heap: Heap<'_>, value: &Object) -> Vec<(u64, Note)> {
    let language = Some(heap.0.state().language);
    let fields = heap.fields(value).unwrap_or_default().into_iter();
    let note = |(field, hash): (&crate::binding::Field, _)| {
        let name = field.about.name.spelled(language);
        (hash_of_name(&name), Note::Value(hash))
    };
    let mut notes: Vec<_> = fields.map(note).collect();
    notes.sort_unstable_by_key(|it| it.0);
    notes
}

impl Notes {
    /// `is_own` says whether the step made a value.
    pub fn take(
        heap: Heap<'_>,
        places: &[Option<Held>],
        is_own: &mut dyn FnMut(&Held) -> bool,
    ) -> Result<Self> {
        let mut taker = Taker {
            notes: Self::default(),
            values: Vec::new(),
            by_address: HashMap::new(),
            is_own,
        };
        for (index, value) in places.iter().enumerate() {
            let note = value.clone().map(|it| taker.note(it, Err(index)));
            taker.notes.places.push(note);
        }
        let mut filled = 0;
        while filled < taker.values.len() {
            crate::sys::allocator::ensure_room(0)?;
            taker.fill(heap, filled)?;
            filled += 1;
        }
        taker.notes.nodes.shrink_to_fit();
        Ok(taker.notes)
    }

    /// A hash of the content of each node.
    pub fn hashes(&self) -> Vec<u64> {
        let mut hashes = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let hash = |note| match note {
                Note::Made(inner) => Note::Value(hashes[inner]),
                other => other,
            };
            let parts: Vec<_> = node.parts().map(hash).collect();
            let keys: Vec<_> = node.entries.iter().map(|it| it.0).collect();
            hashes[index] = hash_of((node.shape.sort, node.shape.tag, parts, keys));
        }
        hashes
    }

    /// The note for the value that `keys` lead to. The outer `None` means that it is not known.
    pub fn inside(&self, note: Option<Note>, keys: &[String]) -> Option<Option<Note>> {
        keys.iter().try_fold(note, |note, key| {
            let Note::Made(index) = note? else {
                return None;
            };
            let (node, key) = (&self.nodes[index], hash_of_name(key));
            let is_partial = matches!(node.shape.sort, Sort::Instance | Sort::Opaque);
            (node.entry(key).is_some() || !is_partial).then(|| node.entry(key))
        })
    }

    /// Whether `live` is still what `note` describes.
    pub fn describes(
        &self,
        heap: Heap<'_>,
        note: Option<Note>,
        live: Option<&Held>,
    ) -> Result<bool> {
        let (Some(note), Some(live)) = (note, live) else {
            return Ok(note.is_none() && live.is_none());
        };
        let (mut pending, mut seen) = (vec![(note, live.clone())], HashSet::new());
        while let Some((note, live)) = pending.pop() {
            let (node, shape) = match (note, live.seen) {
                (Note::Value(noted), Seen::Value(hash)) if noted == hash => continue,
                (Note::Reference(address), _) if live.address() == Some(address) => continue,
                (Note::Made(index), Seen::Thing(_)) if !seen.insert(index) => continue,
                (Note::Made(index), Seen::Thing(shape)) => (&self.nodes[index], shape),
                _ => return Ok(false),
            };
            let is_same = node.shape.address == shape.address;
            let fits = (node.shape.sort, node.shape.tag) == (shape.sort, shape.tag)
                && match shape.sort {
                    Sort::Class => is_same,
                    Sort::Opaque => false,
                    Sort::Instance if !is_same => false,
                    Sort::Struct | Sort::Instance => {
                        *node.entries == field_notes(heap, &live.value)
                    }
                    _ => {
                        let level = heap.level(&live.value)?;
                        let fits = level.items.len() == node.items.len()
                            && level.entries.keys().eq(node.entries.iter().map(|it| &it.0));
                        let entries = level.entries.into_values().map(|it| it.1);
                        pending.extend(node.parts().zip(level.items.into_iter().chain(entries)));
                        fits
                    }
                };
            if !fits {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Follows values that have a new address, and functions that have new code.
    pub fn relocate(
        &mut self,
        moved: &dyn Fn(usize) -> Option<usize>,
        recoded: &dyn Fn(u64) -> Option<u64>,
    ) {
        let follow = |address: &mut usize| *address = moved(*address).unwrap_or(*address);
        let follow_note = |note: &mut Note| {
            if let Note::Reference(address) = note {
                follow(address);
            }
        };
        self.places.iter_mut().flatten().for_each(follow_note);
        for node in &mut self.nodes {
            follow(&mut node.shape.address);
            follow(&mut node.shape.base);
            if node.shape.sort == Sort::Function {
                node.shape.tag = recoded(node.shape.tag).unwrap_or(node.shape.tag);
            }
            node.items.iter_mut().for_each(follow_note);
            node.entries
                .iter_mut()
                .for_each(|it| follow_note(&mut it.1));
        }
    }
}
