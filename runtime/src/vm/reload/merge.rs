//! Carries an edit over into live data.
//!
//! This is a three-way merge. The *base* is the notes of a step's last run, *live* is what the game
//! has made of that since, and *new* is what the step has just made again. Where only new differs
//! from the base, the edit applies. Where both do, the game's value stays and the edit is listed.
//!
//! A live container keeps its identity and takes the edits. Its *twin*, the new container that the
//! step made, is dropped.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::heap::{Heap, Held, Seen, as_argument, hash_of_name};
use super::log::{Changes, Log, Undo};
use super::notes::{Note, Notes};
use super::pairing::Pairing;
use crate::backend::{Sort, hash_of};
use crate::{Object, Result};

/// The stack that merging one container may need.
const ROOM: usize = 256 << 10;

pub(super) const CHANGED: &str = "the game has changed it, so it keeps its value";
pub(super) const OBJECT: &str =
    "it keeps its object, which the edit does not reach: assign the fields that should change";
const OPAQUE: &str =
    "it keeps its value, since a reload cannot tell whether the game has changed it";
const LIST: &str =
    "the game has changed this list, and a reload cannot tell which element is which";
const CLASS: &str =
    "it is a new class, since its base or layout changed: old objects keep the old one";

/// One version's notes, and the hash of each node.
pub(super) struct Version<'a> {
    notes: &'a Notes,
    hashes: &'a [u64],
}

impl<'a> Version<'a> {
    pub fn new(notes: &'a Notes, hashes: &'a [u64]) -> Self {
        Self { notes, hashes }
    }

    fn hash(&self, note: Note) -> u64 {
        match note {
            Note::Made(index) => self.hashes[index],
            other => hash_of(other),
        }
    }
}

/// A container that is being merged, or the place that the merge began at.
struct Frame {
    outer: Option<usize>,
    label: String,
    address: Option<usize>,
}

/// A live container, and its nodes in the base and in the new notes.
struct Pair {
    frame: usize,
    base: usize,
    live: Held,
    new: (usize, Object),
}

pub(super) enum Outcome {
    Keep,
    /// `None` removes it.
    Set(Option<Held>),
}

pub(super) struct Merge<'a> {
    pub heap: Heap<'a>,
    pub base: Version<'a>,
    pub new: Version<'a>,
    pub log: &'a mut Log,
    pub changes: &'a mut Changes,
    pub line: u32,
    /// The nodes of the base and the keys in them that a later step defines, and whether it is sure to.
    pub defined_apart: HashMap<(usize, u64), bool>,
}

/// The state of a merge at one place.
struct Walk<'m, 'a> {
    merge: &'m mut Merge<'a>,
    frames: Vec<Frame>,
    pending: VecDeque<Pair>,
    has_changed_data: bool,
}

impl Merge<'_> {
    /// Also returns whether it has changed any data inside the live value.
    pub fn place(
        &mut self,
        label: &str,
        base: Option<Note>,
        live: Option<&Held>,
        new: Option<(Note, &Held)>,
    ) -> Result<(Outcome, bool)> {
        let mut walk = Walk {
            merge: self,
            frames: Vec::new(),
            pending: VecDeque::new(),
            has_changed_data: false,
        };
        let outcome = walk.value((None, label), base, live, new)?;
        while let Some(pair) = walk.pending.pop_front() {
            walk.container(pair)?;
        }
        Ok((outcome, walk.has_changed_data))
    }
}

/// A frame, and the label of a step from it.
type Location<'l> = (Option<usize>, &'l str);

impl Walk<'_, '_> {
    fn list(&mut self, (frame, label): Location<'_>, reason: &'static str) {
        let outer = std::iter::successors(frame, |&it| self.frames[it].outer);
        let mut labels: Vec<_> = outer.map(|it| self.frames[it].label.as_str()).collect();
        labels.reverse();
        let name = labels.concat() + label;
        (self.merge.log.unapplied).push((self.merge.line, name, reason));
    }

    fn note_change(&mut self, frame: usize) {
        let changes = &mut *self.merge.changes;
        for frame in std::iter::successors(Some(frame), |&it| self.frames[it].outer) {
            (changes.containers).extend(self.frames[frame].address.map(|it| (it, changes.turn)));
        }
        self.has_changed_data = true;
    }

    /// Whether `live` is what the base's node was made from, and the new node is its next version.
    fn corresponds(&self, base: usize, live: &Held, new: usize) -> Result<bool> {
        let Merge { heap, log, .. } = &*self.merge;
        let old = self.merge.base.notes.nodes[base].shape;
        let new = self.merge.new.notes.nodes[new].shape;
        let Some(now) = live.shape().filter(|it| !log.kept.contains(&it.address)) else {
            return Ok(false);
        };
        let kept_base = log.twins.get(&new.base).and_then(|it| it.1.address());
        let is_alike = (old.sort, now.sort) == (new.sort, new.sort)
            && (now.tag == new.tag || new.sort == Sort::Instance)
            && (now.base == kept_base.unwrap_or(new.base) || new.sort == Sort::Instance);
        let describes =
            || (self.merge.base.notes).describes(*heap, Some(Note::Made(base)), Some(live));
        Ok(is_alike && (old.identity() == now.identity() || describes()?))
    }

    fn value(
        &mut self,
        at: Location<'_>,
        base: Option<Note>,
        live: Option<&Held>,
        new: Option<(Note, &Held)>,
    ) -> Result<Outcome> {
        let twin = new.and_then(|it| self.merge.log.twins.get(&it.1.address()?));
        let kept = twin.map(|it| it.1.clone());
        let new = kept
            .as_ref()
            .map_or(new, |it| Some((Note::Reference(it.address()?), it)));
        if live
            .and_then(Held::address)
            .is_some_and(|it| new.is_some_and(|new| new.1.address() == Some(it)))
        {
            return Ok(Outcome::Keep);
        }
        if let (Some(Note::Made(base)), Some(live), Some((Note::Made(node), new))) =
            (base, live, new)
            && self.corresponds(base, live, node)?
        {
            return self.pair(at, base, live, (node, new));
        }
        let Merge {
            heap,
            base: old,
            new: fresh,
            log,
            ..
        } = &*self.merge;
        let sort_of = |it: Option<&Held>| Some(it?.shape()?.sort);
        let is_class =
            sort_of(live) == Some(Sort::Class) && sort_of(new.map(|it| it.1)) == Some(Sort::Class);
        // The edit has parted what was one container into two.
        let is_split = matches!(new, Some((Note::Made(_), _)))
            && matches!(base, Some(Note::Made(it)) if live.and_then(Held::address)
                .is_some_and(|live| live == old.notes.nodes[it].shape.address && log.kept.contains(&live)));
        let is_edited = base.map(|it| old.hash(it)) != new.map(|it| fresh.hash(it.0));
        let is_new_class = is_class && matches!(new, Some((Note::Made(_), _)));
        if !is_edited && !is_split && !is_new_class {
            return Ok(Outcome::Keep);
        }
        if is_split || old.notes.describes(*heap, base, live)? {
            if is_new_class {
                self.list(at, CLASS);
            }
            return Ok(Outcome::Set(new.map(|it| it.1.clone())));
        }
        if !fresh.notes.describes(*heap, new.map(|it| it.0), live)? {
            self.list(at, CHANGED);
        } else if let Some((live, (Note::Made(_), new))) = live.zip(new) {
            self.keep(live, new);
        }
        Ok(Outcome::Keep)
    }

    fn keep(&mut self, live: &Held, twin: &Held) {
        if let Some((kept, address)) = live.address().zip(twin.address()) {
            self.merge.log.kept.insert(kept);
            (self.merge.log.twins).insert(address, (twin.value.clone(), live.clone()));
        }
    }

    fn pair(
        &mut self,
        at: Location<'_>,
        base: usize,
        live: &Held,
        new: (usize, &Held),
    ) -> Result<Outcome> {
        self.keep(live, new.1);
        let node = &self.merge.new.notes.nodes[new.0];
        let sort = node.shape.sort;
        match sort {
            Sort::Instance => self.list(at, OBJECT),
            Sort::Opaque => self.list(at, OPAQUE),
            _ if self.merge.base.hashes[base] == self.merge.new.hashes[new.0]
                && !node.parts().any(|it| matches!(it, Note::Made(_))) => {}
            _ => {
                self.frames.push(Frame {
                    outer: at.0,
                    label: at.1.to_owned(),
                    address: live.address(),
                });
                let pair = Pair {
                    frame: self.frames.len() - 1,
                    base,
                    live: live.clone(),
                    new: (new.0, new.1.value.clone()),
                };
                if sort == Sort::Copied {
                    let changed = crate::sys::stack::with_room(ROOM, || self.container(pair))??;
                    let held = changed.map(|value| Held {
                        value,
                        ..live.clone()
                    });
                    return Ok(held.map_or(Outcome::Keep, |it| Outcome::Set(Some(it))));
                }
                self.pending.push_back(pair);
            }
        }
        Ok(Outcome::Keep)
    }

    /// Returns the container, or a changed copy of one that is passed by value, if it has changed.
    fn container(&mut self, pair: Pair) -> Result<Option<Object>> {
        let (heap, frame, mut live) = (self.merge.heap, pair.frame, pair.live.clone());
        let base = &self.merge.base.notes.nodes[pair.base];
        let node = &self.merge.new.notes.nodes[pair.new.0];
        if node.shape.sort == Sort::Struct {
            return self.fields(&pair).map(|()| None);
        }
        let (now, new) = (heap.level(&live.value)?, heap.level(&pair.new.1)?);
        if live.address().is_none() {
            // The original is needed if the reload is taken back.
            let items: Vec<_> = now.items.iter().map(|it| it.value.clone()).collect();
            live.value = heap
                .language()
                .with_items(live.value.require()?.token, &items)?;
        }
        let (token, mut has_changed) = (live.value.require()?.token, false);
        let keys = (base.entries.iter().chain(&node.entries)).map(|it| it.0);
        for hash in keys.collect::<BTreeSet<_>>() {
            let (old, fresh) = (now.entries.get(&hash), new.entries.get(&hash));
            let Some((key, _)) = old.or(fresh) else {
                continue;
            };
            let later = self.merge.defined_apart.get(&(pair.base, hash));
            if later.is_some_and(|&is_sure| is_sure || node.entry(hash).is_none()) {
                continue;
            }
            let old = old.map(|it| &it.1);
            let fresh = node.entry(hash).zip(fresh.map(|it| &it.1));
            let Outcome::Set(value) =
                self.value((Some(frame), &key.label), base.entry(hash), old, fresh)?
            else {
                continue;
            };
            let earlier = old.map(|it| it.value.clone());
            (self.merge.log.undo).push(Undo::Entry(live.value.clone(), key.value.clone(), earlier));
            let stored = value.as_ref().map(|it| &it.value);
            (heap.language()).set_entry(token, &as_argument(&key.value), stored)?;
            let turn = self.merge.changes.turn;
            (self.merge.changes.slots).extend(live.address().map(|it| ((it, hash), turn)));
            has_changed = true;
            if !value.as_ref().or(old).is_some_and(is_code) {
                self.note_change(frame);
            }
        }
        let fresh: Vec<_> = node.items.iter().copied().zip(&new.items).collect();
        if let Some(items) = self.items(frame, &base.items, &now.items, &fresh)? {
            if live.address().is_some() {
                let earlier = now.items.into_iter().map(|it| it.value).collect();
                (self.merge.log.undo).push(Undo::Items(live.value.clone(), earlier));
            }
            self.note_change(frame);
            return heap.language().with_items(token, &items).map(Some);
        }
        Ok(has_changed.then_some(live.value))
    }

    fn fields(&mut self, pair: &Pair) -> Result<()> {
        let (heap, base) = (self.merge.heap, &self.merge.base.notes.nodes[pair.base]);
        let (live, new) = (&pair.live.value, &pair.new.1);
        for ((field, now), (_, fresh)) in heap.fields(live)?.into_iter().zip(heap.fields(new)?) {
            let name = field.about.name.spelled(Some(heap.0.state().language));
            let key = hash_of_name(&name);
            let noted = base.entry(key);
            let later = self.merge.defined_apart.get(&(pair.base, key));
            if noted == Some(Note::Value(fresh)) || now == fresh || later == Some(&true) {
                continue;
            }
            if noted != Some(Note::Value(now)) {
                self.list((Some(pair.frame), &format!(".{name}")), CHANGED);
                continue;
            }
            (self.merge.log.undo).push(Undo::Field(live.clone(), field, heap.field(live, field)?));
            heap.set_field(live, field, &heap.field(new, field)?)?;
            let (slot, turn) = (pair.live.address(), self.merge.changes.turn);
            (self.merge.changes.slots).extend(slot.map(|it| ((it, key), turn)));
            self.note_change(pair.frame);
        }
        Ok(())
    }

    /// Which new element is which old one. Also returns the old ones for which that is a guess.
    fn align(&self, base: &[Note], new: &[(Note, &Held)]) -> (Pairing, Vec<usize>) {
        let mut pairing = Pairing::new(base.len(), new.len());
        let old: Vec<_> = base.iter().map(|it| self.merge.base.hash(*it)).collect();
        let fresh: Vec<_> = new.iter().map(|it| self.merge.new.hash(it.0)).collect();
        let is_same_length = old.len() == fresh.len();
        let same_length = if is_same_length { old.len() } else { 0 };
        for index in 0..same_length {
            if old[index] == fresh[index] || matches!(base[index], Note::Value(_)) {
                pairing.pair(index, index);
            }
        }
        let [old, fresh] = [old, fresh].map(|it| it.into_iter().enumerate());
        let doubtful = pairing.by_key(old, fresh, true);
        for index in 0..same_length {
            if pairing.new_of[index].is_none() && pairing.old_of[index].is_none() {
                pairing.pair(index, index);
            }
        }
        (pairing, doubtful)
    }

    /// Whether each old element is still at its index. The game may have changed it, or added more.
    fn is_in_order(&self, base: &[Note], live: &[Held]) -> Result<bool> {
        let (heap, old) = (self.merge.heap, &self.merge.base);
        let mut others = None::<HashSet<u64>>;
        for (&note, now) in base.iter().zip(live) {
            let address = match note {
                Note::Made(index) => old.notes.nodes[index].shape.identity(),
                Note::Reference(address) => Some(address),
                Note::Value(_) => None,
            };
            if (address.is_some() && now.address() == address)
                || old.notes.describes(heap, Some(note), Some(now))?
            {
                continue;
            }
            if address.is_some() || live.len() != base.len() {
                return Ok(false);
            }
            // A copy has no address. If it equals another old element, it may be that one.
            if let Seen::Thing(_) = now.seen {
                let notes = Notes::take(heap, &[Some(now.clone())], &mut |_| true)?;
                let others =
                    others.get_or_insert_with(|| base.iter().map(|it| old.hash(*it)).collect());
                if notes.hashes().first().is_some_and(|it| others.contains(it)) {
                    return Ok(false);
                }
            }
        }
        Ok(live.len() >= base.len())
    }

    /// Returns the elements that the live list should have, if they are not those that it has.
    fn items(
        &mut self,
        frame: usize,
        base: &[Note],
        live: &[Held],
        new: &[(Note, &Held)],
    ) -> Result<Option<Vec<Object>>> {
        let (pairing, doubtful) = self.align(base, new);
        let (heap, notes) = (self.merge.heap, self.merge.base.notes);
        let first = heap.0.state().language.conventions().first_index;
        let mut is_clear = self.is_in_order(base, live)?;
        let dropped = (0..base.len()).filter(|&it| pairing.new_of[it].is_none());
        for index in dropped.chain(doubtful) {
            is_clear = is_clear && notes.describes(heap, Some(base[index]), live.get(index))?;
        }
        let is_moved =
            base.len() != new.len() || (0..).zip(&pairing.old_of).any(|it| Some(it.0) != *it.1);
        if is_clear {
            let (mut items, mut has_changed) = (Vec::new(), is_moved);
            for (index, (&fresh, old)) in new.iter().zip(pairing.old_of).enumerate() {
                let label = format!("[{}]", index + first);
                let (noted, now) = (old.map(|it| base[it]), old.map(|it| &live[it]));
                let value = match self.value((Some(frame), &label), noted, now, Some(fresh))? {
                    Outcome::Keep => now.cloned(),
                    Outcome::Set(value) => value.inspect(|_| has_changed = true),
                };
                items.extend(value.map(|it| it.value));
            }
            items.extend(live[base.len()..].iter().map(|it| it.value.clone()));
            return Ok(has_changed.then_some(items));
        }
        // The list stays as it is, and edits reach the containers that are still in it.
        let by_address: HashMap<_, _> = live
            .iter()
            .filter_map(|it| Some((it.address()?, it)))
            .collect();
        let mut is_lost = is_moved;
        for (index, (&fresh, old)) in new.iter().zip(pairing.old_of).enumerate() {
            let Some(noted) = old.map(|it| base[it]) else {
                continue;
            };
            let is_edited = self.merge.base.hash(noted) != self.merge.new.hash(fresh.0);
            let label = format!("[{}]", index + first);
            is_lost |= match noted {
                Note::Made(node)
                    if let Some(now) = by_address.get(&notes.nodes[node].shape.address) =>
                {
                    let outcome =
                        self.value((Some(frame), &label), Some(noted), Some(now), Some(fresh))?;
                    matches!(outcome, Outcome::Set(_))
                }
                _ => is_edited,
            };
        }
        if is_lost {
            self.list((Some(frame), ""), LIST);
        }
        Ok(None)
    }
}

pub(super) fn is_code(value: &Held) -> bool {
    (value.shape()).is_some_and(|it| matches!(it.sort, Sort::Function | Sort::Class))
}
