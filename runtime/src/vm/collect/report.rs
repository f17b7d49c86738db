//! What a collection found.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// What [`Vm::collect`](crate::Vm::collect) freed, and what is still alive on this thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collected {
    /// The objects that went, by class, in order of name.
    pub freed: Vec<Tally>,
    /// The objects that remain, by class, in order of name.
    pub alive: Vec<Tally>,
}

/// The objects of one native class in a [`Collected`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The class's name.
    pub name: String,
    /// How many objects.
    pub count: u64,
    /// The fields that held them, such as `Entity.target`, and their own fields that hold script
    /// values, such as `World.on_added`. A cycle runs through one of these.
    pub held_by: Vec<String>,
}

/// A class, and one of its fields.
pub(super) type Holder = (&'static str, &'static str);

#[derive(Default)]
pub(super) struct Tallies(BTreeMap<&'static str, (u64, BTreeSet<Holder>)>);

impl Tallies {
    pub fn add(&mut self, class: &'static str, holders: &[Holder]) {
        let (count, all) = self.0.entry(class).or_default();
        *count += 1;
        all.extend(holders);
    }

    pub fn finish(self) -> Vec<Tally> {
        let tallies = self.0.into_iter().map(|(name, (count, holders))| Tally {
            name: name.to_owned(),
            count,
            held_by: holders
                .into_iter()
                .map(|(class, field)| format!("{class}.{field}"))
                .collect(),
        });
        tallies.collect()
    }
}

/// One line for each tally: `freed 2 Entity, held by Entity.target`.
impl fmt::Display for Collected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (state, tallies) in [("freed", &self.freed), ("alive", &self.alive)] {
            for Tally {
                name,
                count,
                held_by,
            } in tallies
            {
                let lead = if held_by.is_empty() { "" } else { ", held by " };
                writeln!(f, "{state} {count} {name}{lead}{}", held_by.join(", "))?;
            }
        }
        Ok(())
    }
}
