//! Pairs the statements, functions or list elements of two versions of a file.

use std::collections::HashMap;
use std::hash::Hash;

use super::plan::Plan;
use crate::vm::outline::{Body, Outline};

pub(super) struct Pairing {
    /// For each new item, its old one.
    pub old_of: Vec<Option<usize>>,
    pub new_of: Vec<Option<usize>>,
}

impl Pairing {
    pub fn new(old_len: usize, new_len: usize) -> Self {
        Self {
            old_of: vec![None; new_len],
            new_of: vec![None; old_len],
        }
    }

    pub fn pair(&mut self, old: usize, new: usize) {
        (self.old_of[new], self.new_of[old]) = (Some(old), Some(new));
    }

    /// Pairs, in order, the items that have no partner yet and have equal keys.
    ///
    /// If a key has more items on one side, the order is only a guess. Those are paired only with
    /// `guesses`, and their old items are returned.
    pub fn by_key<K: Hash + Eq>(
        &mut self,
        old: impl Iterator<Item = (usize, K)>,
        new: impl Iterator<Item = (usize, K)>,
        guesses: bool,
    ) -> Vec<usize> {
        let mut sides = HashMap::<K, (Vec<usize>, Vec<usize>)>::new();
        for (index, key) in old.filter(|it| self.new_of[it.0].is_none()) {
            sides.entry(key).or_default().0.push(index);
        }
        for (index, key) in new.filter(|it| self.old_of[it.0].is_none()) {
            sides.entry(key).and_modify(|it| it.1.push(index));
        }
        let mut doubtful = Vec::new();
        for (old, new) in sides.into_values().filter(|it| !it.1.is_empty()) {
            if old.len() == new.len() || guesses {
                old.iter()
                    .zip(&new)
                    .for_each(|(old, new)| self.pair(*old, *new));
            }
            if old.len() != new.len() {
                doubtful.extend(old);
            }
        }
        doubtful
    }
}

/// Pairs the steps that are the same but for the bodies of their functions.
pub(super) fn steps(old: (&Outline, &Plan), new: (&Outline, &Plan)) -> Pairing {
    let mut pairing = Pairing::new(old.1.steps.len(), new.1.steps.len());
    let hashes: [fn(&Body) -> u64; 2] = [|it| it.text, |it| it.shape];
    for hash in hashes {
        let keys = |(outline, plan): (&Outline, &Plan)| -> Vec<Vec<u64>> {
            let steps = plan.steps.iter().map(|step| step.statements.iter());
            (steps.map(|all| all.map(|&it| hash(&outline.statements[it])).collect())).collect()
        };
        let [old, new] = [old, new].map(|it| keys(it).into_iter().enumerate());
        pairing.by_key(old, new, true);
    }
    pairing
}

/// Pairs each function with its next version, among those in the same outer function. Also returns
/// the old functions for which there are several candidates.
pub(super) fn functions(old: &Outline, new: &Outline) -> (Pairing, Vec<usize>) {
    let mut pairing = Pairing::new(old.functions.len(), new.functions.len());
    let [old_inner, new_inner] = [old, new].map(|outline| {
        let mut inner = HashMap::<_, Vec<_>>::new();
        for (index, function) in outline.functions.iter().enumerate() {
            inner.entry(function.parent).or_default().push(index);
        }
        inner
    });
    let clues: [fn(&Outline, &Body) -> u64; 4] = [
        |_, it| it.text,
        |_, it| it.shape,
        |all, it| it.statement.map_or(0, |it| all.statements[it].shape),
        |_, _| 0,
    ];
    let (mut pending, mut doubtful) = (vec![(None, None)], Vec::new());
    while let Some((old_outer, new_outer)) = pending.pop() {
        let (Some(olds), Some(news)) = (old_inner.get(&old_outer), new_inner.get(&new_outer))
        else {
            continue;
        };
        let mut unsure = Vec::new();
        for (round, clue) in clues.into_iter().enumerate() {
            let [olds, news] = [(old, olds), (new, news)].map(|(outline, indexes)| {
                indexes.iter().map(move |&index| {
                    let function = &outline.functions[index];
                    (index, (&function.name, clue(outline, function)))
                })
            });
            unsure = pairing.by_key(olds, news, round == 0);
        }
        doubtful.append(&mut unsure);
        let paired = olds.iter().filter(|&&it| pairing.new_of[it].is_some());
        pending.extend(paired.map(|&it| (Some(it), pairing.new_of[it])));
    }
    (pairing, doubtful)
}
