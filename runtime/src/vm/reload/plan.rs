//! Groups a file's top-level statements into steps, which a reload runs again or skips as a whole.
//!
//! The statements that build one variable are one step. So in
//!
//! ```lua
//! waves = {}
//! for i = 1, 3 do waves[i] = i end
//! world:add(Orc(3))
//! ```
//!
//! an edit of the loop runs the first two lines again, and leaves the third alone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::calls::{CallGraph, Reach};
use crate::backend::{Place, RESULT, Tag};
use crate::vm::outline::{Outline, label};

#[derive(Default)]
pub(crate) struct Step {
    /// In order.
    pub statements: Vec<usize>,
    /// The places that it gives their values. None is inside another.
    pub places: Vec<Place>,
    /// The other places that it reads.
    pub reads: BTreeSet<Place>,
    /// The places that are not its own, and that it assigns or, with `true`, changes inside.
    pub other_writes: BTreeSet<(Place, bool)>,
    /// The modules of which it imports every variable.
    pub imports_all: Vec<Place>,
    /// The file's functions that it may run.
    pub functions: BTreeSet<usize>,
    /// Those that it passes to another, which may have run them.
    pub passed: BTreeSet<usize>,
    pub outside_calls: BTreeSet<String>,
    /// Whether it is there for what it does to something other than its places.
    pub has_effects: bool,
    /// Whether that is all: it has no places, or is a call whose value is the file's result.
    pub is_only_effect: bool,
    /// Whether it may leave a place as it found it, or read one before it assigns it.
    pub is_conditional: bool,
    /// The statement after which a reload runs it.
    position: usize,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// In the order in which a reload runs them.
    pub steps: Vec<Step>,
    pub step_of_statement: Vec<usize>,
    /// The step of each place, and the place's index in it.
    pub places: BTreeMap<Place, (usize, usize)>,
    /// Every place that a statement may assign, also those that are no step's own.
    pub assigned: HashSet<Place>,
}

/// The statements that give one place its value.
#[derive(Default)]
struct PlaceDefinition {
    statements: Vec<usize>,
    is_container: bool,
    /// Whether a statement reads the place before the first one that assigns it.
    is_read_early: bool,
    /// Whether that first one does so itself, as `count = count + 1` does.
    is_update: bool,
}

type Definitions<'a> = BTreeMap<&'a [String], PlaceDefinition>;

/// Sets of statements. Each is known by its last statement.
struct Groups(Vec<usize>);

impl Groups {
    fn last(&mut self, mut statement: usize) -> usize {
        while self.0[statement] != statement {
            self.0[statement] = self.0[self.0[statement]];
            statement = self.0[statement];
        }
        statement
    }

    /// Returns whether they were apart.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.last(a), self.last(b));
        self.0[a.min(b)] = a.max(b);
        a != b
    }
}

/// From the whole place down to its variable.
pub(super) fn prefixes(place: &[String]) -> impl Iterator<Item = &[String]> {
    (1..=place.len()).rev().map(|len| &place[..len])
}

/// The variables that several loops each use for themselves, as Python's `i`.
fn loop_variables<'a>(outline: &Outline, reaches: &'a [Reach]) -> HashSet<&'a String> {
    let (mut loops, mut is_shared) = (HashMap::<_, usize>::new(), HashSet::new());
    for reach in reaches {
        let mut own = HashSet::new();
        for (tag, place) in &reach.uses {
            if *tag == Tag::AssignInLoop && place.len() == 1 && own.insert(&place[0]) {
                *loops.entry(&place[0]).or_default() += 1;
            } else if !own.contains(&place[0]) {
                is_shared.insert(&place[0]);
            }
        }
    }
    let in_functions = outline.functions.iter().flat_map(|it| &it.uses);
    is_shared.extend(in_functions.map(|it| &it.1[0]));
    loops.retain(|name, count| *count > 1 && !is_shared.contains(name));
    loops.into_keys().collect()
}

fn definitions(reaches: &[Reach]) -> Definitions<'_> {
    let (mut all, mut last_read) = (Definitions::new(), HashMap::new());
    for (statement, reach) in reaches.iter().enumerate() {
        for (tag, place) in &reach.uses {
            let own = all.get(&place[..]);
            let outer = || prefixes(place).find(|it| all.contains_key(it));
            let container = || outer().filter(|it| all[it].is_container);
            let target = match tag {
                Tag::Read => {
                    last_read.extend(prefixes(place).map(|it| (it, statement)));
                    None
                }
                Tag::Change => container(),
                _ if !tag.is_assignment() => None,
                // Its earlier value came from the container, so both are built together.
                _ if own.is_none() && last_read.contains_key(&place[..]) => {
                    container().or(Some(place))
                }
                _ => Some(&place[..]),
            };
            if let Some(target) = target {
                let definition = all.entry(target).or_insert_with(|| PlaceDefinition {
                    is_read_early: last_read.contains_key(target),
                    is_update: last_read.get(target) == Some(&statement),
                    ..PlaceDefinition::default()
                });
                definition.is_container |= *tag == Tag::AssignContainer && *target == **place;
                definition.statements.push(statement);
            }
        }
    }
    all.retain(|_, it| !it.is_update);
    all
}

/// Joins the statements that must run together, and drops the places that are built with a larger one.
fn group(definitions: &mut Definitions<'_>, reaches: &[Reach]) -> Groups {
    let mut groups = Groups((0..reaches.len()).collect());
    let mut defines = vec![false; reaches.len()];
    for definition in definitions.values() {
        for &statement in &definition.statements {
            groups.join(statement, definition.statements[0]);
            defines[statement] = true;
        }
    }
    loop {
        let mut has_joined = false;
        let mut in_order: Vec<_> =
            (definitions.iter().map(|it| (it.1.statements[0], *it.0))).collect();
        in_order.sort_unstable();
        for (first, place) in in_order {
            let outer = prefixes(place).skip(1).filter_map(|it| definitions.get(it));
            let outer = (outer.map(|it| it.statements[0])).find(|&it| first <= groups.last(it));
            if let Some(outer) = outer {
                has_joined |= groups.join(first, outer);
                definitions.remove(place);
            }
        }
        let mut spans_inside = HashMap::<_, Vec<_>>::new();
        for (place, definition) in definitions.iter() {
            if let [first, .., last] = definition.statements[..] {
                for outer in prefixes(place).skip(1) {
                    spans_inside.entry(outer).or_default().push(first..last);
                }
            }
        }
        // A statement that reads a half-built value must see it half built again.
        for (statement, reach) in reaches.iter().enumerate().filter(|it| defines[it.0]) {
            let reads = reach.uses.iter().filter(|it| it.0 == Tag::Read);
            let spans = reads.clone().filter_map(|it| spans_inside.get(&it.1[..]));
            for span in spans.flatten().filter(|it| it.contains(&statement)) {
                has_joined |= groups.join(statement, span.end);
            }
            for read in reads.flat_map(|it| prefixes(&it.1)) {
                if let Some(last) = definitions.get(read).and_then(|it| it.statements.last())
                    && statement < groups.last(*last)
                {
                    has_joined |= groups.join(statement, *last);
                }
            }
        }
        if !has_joined {
            return groups;
        }
    }
}

impl Plan {
    pub fn new(outline: &Outline) -> Self {
        let mut calls = CallGraph::new(outline);
        let reaches = outline.statements.iter().map(|it| calls.reach(&it.uses));
        let mut reaches: Vec<_> = reaches.collect();
        let own_to_loops: HashSet<_> =
            (loop_variables(outline, &reaches).into_iter().cloned()).collect();
        for reach in &mut reaches {
            reach.uses.retain(|it| !own_to_loops.contains(&it.1[0]));
        }
        let mut definitions = definitions(&reaches);
        let mut groups = group(&mut definitions, &reaches);

        let mut steps = BTreeMap::<usize, Step>::new();
        let mut in_order: Vec<_> = definitions.iter().collect();
        in_order.sort_by_key(|it| it.1.statements[0]);
        for (place, definition) in in_order {
            let step = steps
                .entry(groups.last(definition.statements[0]))
                .or_default();
            step.places.push(place.to_vec());
            step.is_conditional |= definition.is_read_early;
        }
        for (statement, reach) in reaches.iter().enumerate() {
            let last = groups.last(statement);
            let step = steps.entry(last).or_default();
            step.position = step.position.max(last);
            step.statements.push(statement);
            let is_last_call = matches!(&outline.statements[statement].uses[..], [.., (Tag::Call, _), (Tag::Assign, place)] if place[0] == RESULT);
            step.is_only_effect =
                step.places.is_empty() || (is_last_call && step.places.len() == 1);
            step.functions.extend(&reach.functions);
            step.passed.extend(&reach.passed);
            (step.outside_calls).extend(reach.outside_calls.iter().cloned());
            for (tag, place) in &reach.uses {
                let builders = prefixes(place).filter_map(|it| definitions.get(it));
                let builders: Vec<_> = builders.map(|it| groups.last(it.statements[0])).collect();
                match tag {
                    Tag::AssignSometimes | Tag::AssignInLoop if builders.contains(&last) => {
                        step.is_conditional = true;
                    }
                    _ if builders.contains(&last) => {}
                    Tag::Read => {
                        step.reads.insert(place.clone());
                        step.position = builders.into_iter().fold(step.position, usize::max);
                    }
                    Tag::ImportAll => step.imports_all.push(place.clone()),
                    Tag::Call => step.has_effects |= step.is_only_effect,
                    _ => {
                        step.has_effects = true;
                        step.other_writes
                            .insert((place.clone(), *tag == Tag::Change));
                    }
                }
            }
        }

        let mut steps: Vec<_> = steps.into_values().collect();
        steps.sort_by_key(|it| (it.position, it.places.is_empty()));
        let assignments =
            (reaches.iter().flat_map(|it| &it.uses)).filter(|it| it.0.is_assignment());
        let loop_variables = own_to_loops.into_iter().map(|it| vec![it]);
        let mut plan = Self {
            assigned: assignments
                .map(|it| it.1.clone())
                .chain(loop_variables)
                .collect(),
            step_of_statement: vec![0; reaches.len()],
            ..Self::default()
        };
        for (index, step) in steps.iter().enumerate() {
            (step.statements.iter()).for_each(|&it| plan.step_of_statement[it] = index);
            let places = step.places.iter().cloned().zip(0..);
            (plan.places).extend(places.map(|(place, at)| (place, (index, at))));
        }
        plan.steps = steps;
        plan
    }
}

impl Step {
    pub fn last_statement(&self) -> usize {
        self.statements[self.statements.len() - 1]
    }

    /// What to call it in a message: what its first statement assigns, changes or calls.
    pub fn name(&self, outline: &Outline) -> String {
        let uses = &outline.statements[self.statements[0]].uses;
        let last = uses
            .iter()
            .rfind(|it| it.0 != Tag::Read && it.1[0] != RESULT);
        (last.map(|it| &it.1).or(self.places.first()))
            .map(|it| label(it))
            .unwrap_or_default()
    }

    /// The last thing that its first statement calls, which for `boss = Orc(level())` is `Orc`.
    pub fn callee<'a>(&self, outline: &'a Outline) -> Option<&'a Place> {
        let uses = &outline.statements[self.statements[0]].uses;
        uses.iter().rfind(|it| it.0 == Tag::Call).map(|it| &it.1)
    }
}
