//! Works out what a statement may do through its calls, by following them by name into the
//! functions of the same file.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use crate::backend::{Place, Tag};
use crate::vm::outline::{Outline, plain};

/// The methods that run when a class is called, or when Rhai's `create` is.
const CONSTRUCTORS: [&str; 5] = ["init", "__init__", "__post_init__", "__new__", "__call"];

/// What running a statement may do, with the functions that it calls.
#[derive(Default)]
pub(super) struct Reach {
    pub uses: Vec<(Tag, Place)>,
    pub functions: BTreeSet<usize>,
    /// The functions that it passes to another.
    pub passed: BTreeSet<usize>,
    /// The last names in the calls that lead to no function of this file.
    pub outside_calls: BTreeSet<String>,
}

/// The name by which a function or a class is known in a call.
pub(super) fn called_name(place: &[String]) -> &str {
    match place {
        [.., owner, last] if CONSTRUCTORS.contains(&last.as_str()) => plain(owner),
        [.., owner, last] if matches!(last.as_str(), "create" | "call") => plain(owner),
        [.., last] => plain(last),
        [] => "",
    }
}

pub(super) struct CallGraph<'a> {
    outline: &'a Outline,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// For each variable, the places that the statements which assign it read, such as base classes.
    sources: HashMap<&'a str, Vec<&'a Place>>,
    known: HashMap<&'a Place, Rc<Reach>>,
}

impl<'a> CallGraph<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        let (mut by_name, mut sources) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, function) in outline.functions.iter().enumerate() {
            let name = called_name(&function.name);
            by_name.entry(name).or_default().push(index);
        }
        for statement in &outline.statements {
            if let Some((Tag::Assign, place)) = statement.uses.last() {
                let reads = statement.uses.iter().filter(|it| it.0 == Tag::Read);
                (sources.entry(called_name(place)).or_default()).extend(reads.map(|it| &it.1));
            }
        }
        Self {
            outline,
            by_name,
            sources,
            known: HashMap::new(),
        }
    }

    /// The functions that a call of `place` may run.
    fn targets(&self, place: &Place) -> Vec<usize> {
        let numbered = |it: &String| it.strip_prefix('#')?.parse().ok();
        if let Some(index) = place.get(1).and_then(numbered) {
            return Vec::from_iter((index < self.outline.functions.len()).then_some(index));
        }
        let (mut names, mut found) = (vec![called_name(place)], Vec::new());
        let mut at = 0;
        while let Some(&name) = names.get(at) {
            found.extend(self.by_name.get(name).into_iter().flatten());
            for source in self.sources.get(name).into_iter().flatten() {
                // `Elf = Entity:extend(..)` reads `Entity.extend`.
                let source = match &source[..] {
                    [owner @ .., last] if last == "extend" => called_name(owner),
                    source => called_name(source),
                };
                if !names.contains(&source) {
                    names.push(source);
                }
            }
            at += 1;
        }
        let is_exact = |it: &usize| self.outline.functions[*it].name == *place;
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        found
    }

    fn of_call(&mut self, place: &'a Place) -> Rc<Reach> {
        if let Some(known) = self.known.get(place) {
            return Rc::clone(known);
        }
        let (mut reach, mut seen) = (Reach::default(), HashSet::new());
        let first = (Tag::Call, place.clone());
        let mut pending = vec![std::slice::from_ref(&first).iter()];
        while let Some(uses) = pending.last_mut() {
            match uses.next() {
                None => drop(pending.pop()),
                Some(repeated) if !seen.insert(repeated) => {}
                Some((Tag::Call, callee)) => {
                    let targets = self.targets(callee);
                    if targets.is_empty() || callee.len() > 1 {
                        reach.outside_calls.insert(called_name(callee).to_owned());
                    }
                    let new = targets.into_iter().filter(|it| reach.functions.insert(*it));
                    pending.extend(new.map(|it| self.outline.functions[it].uses.iter()));
                }
                Some((tag, place)) if tag.is_assignment() => {
                    reach.uses.push((Tag::AssignSometimes, place.clone()));
                }
                Some((Tag::Pass, _)) => {}
                Some(other) => reach.uses.push(other.clone()),
            }
        }
        Rc::clone(self.known.entry(place).or_insert(Rc::new(reach)))
    }

    pub fn reach(&mut self, uses: &'a [(Tag, Place)]) -> Reach {
        let mut reach = Reach::default();
        for (tag, place) in uses {
            if *tag == Tag::Pass {
                let is_function =
                    |it: &usize| place[0].is_empty() || self.outline.functions[*it].name == *place;
                let targets = self.targets(place).into_iter();
                reach.passed.extend(targets.filter(is_function));
                continue;
            }
            reach.uses.push((*tag, place.clone()));
            if *tag == Tag::Call {
                let called = self.of_call(place);
                reach.uses.extend(called.uses.iter().cloned());
                reach.functions.extend(&called.functions);
                (reach.outside_calls).extend(called.outside_calls.iter().cloned());
            }
        }
        reach
    }
}
