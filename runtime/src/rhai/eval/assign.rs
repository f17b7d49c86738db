//! Declarations and assignments.

use rhai::{Dynamic, EvalAltResult, Position};

use super::frame::{Frame, Local, Run, located};
use super::lower::THIS;
use super::operator::Operator;
use super::tree::{Assign, Let, NodeKind, Storage, Target, Variable};
use crate::rhai::Outcome;
use crate::rhai::value::NativeValue;

/// The right-hand side of an assignment, with what is needed to store it.
pub(crate) struct Store<'a> {
    pub value: Dynamic,
    /// The operator of a compound assignment, such as `+=`.
    pub operator: Option<&'a Operator>,
    /// The name of the variable that the target starts with, for errors.
    pub root: &'a str,
    pub position: Position,
}

impl Store<'_> {
    #[cold]
    pub fn refused(&self) -> Box<EvalAltResult> {
        EvalAltResult::ErrorAssignmentToConstant(self.root.into(), self.position).into()
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(crate) fn declaration(&self, declaration: &Let) -> Run {
        let mut value = self.value(&declaration.value)?;
        if declaration.is_constant {
            let frozen = self.vm.freeze(&mut value).map_err(Into::into);
            located(frozen, declaration.value.position)?;
            value = value.into_read_only();
        }
        self.declare(&declaration.storage, value);
        if let (true, Storage::TopLevel(name, number)) =
            (declaration.is_exported, &declaration.storage)
        {
            self.globals.file.export(name.clone(), *number);
        }
        Ok(Dynamic::UNIT)
    }

    #[inline(never)]
    pub(crate) fn assignment(&self, assignment: &Assign) -> Run {
        let (value, operator) = (self.value(&assignment.value)?, assignment.operator.as_ref());
        let root = match &assignment.target {
            Target::Variable(variable) => Some(variable),
            Target::Chain(chain) if self.write_number(chain, operator, &value).is_some() => {
                return Ok(Dynamic::UNIT);
            }
            Target::Chain(chain) => match &chain.root.kind {
                NodeKind::Variable(variable) => Some(&**variable),
                _ => None,
            },
        };
        let store = Store {
            value,
            operator,
            root: root.map_or("", |it| &it.name),
            position: root.map_or(assignment.value.position, |it| it.position),
        };
        match &assignment.target {
            Target::Variable(variable) => self.assign(variable, store)?,
            Target::Chain(chain) => drop(self.chain(chain, Some(store))?),
        }
        Ok(Dynamic::UNIT)
    }

    #[inline(always)]
    pub(crate) fn assign(&self, variable: &Variable, mut store: Store<'_>) -> Outcome<()> {
        let Some(place) = self.place_to_assign(variable)? else {
            let _ = self.free_name(variable)?;
            return Err(store.refused());
        };
        let (name, depth) = (&variable.name, self.depth_of(variable));
        // An operator of the API may run a script, which must find the variable unlocked.
        if let Some(operator) = store.operator
            && let Some(mut copy) = place.with(name, |it| {
                Ok((NativeValue::is_in(it) && !it.is_read_only()).then(|| it.clone()))
            })?
        {
            self.update(operator, (&mut copy, depth), store.value)?;
            (store.value, store.operator) = (copy, None);
        }
        let position = store.position;
        // Dropping the old value can run a script too.
        let old = place.with(name, |it| self.store(it, depth, store));
        located(old, position).map(drop)
    }

    /// How many arrays and maps a variable is inside.
    #[inline(always)]
    pub(crate) fn depth_of(&self, variable: &Variable) -> usize {
        if variable.slot == Some(THIS) {
            self.this_depth
        } else {
            0
        }
    }

    /// Stores a value in `target`, which is inside `depth` arrays and maps. Returns the old value.
    #[inline(always)]
    pub(crate) fn store(&self, target: &mut Dynamic, depth: usize, store: Store<'_>) -> Outcome {
        if target.is_read_only() {
            return Err(store.refused());
        }
        let value = match store.operator {
            None if depth == 0 => store.value,
            None => {
                located(self.check_storable(&store.value, depth), store.position)?;
                store.value
            }
            Some(operator) => match operator.updated(self, target, &store.value) {
                Some(number) => number,
                None => {
                    self.update(operator, (target, depth), store.value)?;
                    return Ok(Dynamic::UNIT);
                }
            },
        };
        Ok(std::mem::replace(target, value))
    }

    /// Sets a loop's variable.
    #[inline(always)]
    pub(crate) fn overwrite(&self, variable: &Variable, value: Dynamic) -> Outcome<()> {
        if let Some(slot) = variable.slot
            && let Ok(mut local) = self.locals[slot].try_borrow_mut()
            && let Local::Value(old) = &mut *local
        {
            *old = value;
            return Ok(());
        }
        let set = |old: &mut Dynamic| Ok(std::mem::replace(old, value));
        let place = self.place(variable);
        place.map_or(Ok(()), |it| it.with(&variable.name, set).map(drop))
    }
}
