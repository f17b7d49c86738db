//! The variables of a frame that the debugger has stopped.

use std::collections::BTreeSet;
use std::rc::Rc;

use rhai::{Dynamic, ImmutableString, Position};

use super::frame::{Frame, Invocation, Local};
use super::lower::{THIS, lower_only_body};
use super::tree::Visibility;
use crate::backend::observe::{EVALUATED, Scope};
use crate::backend::{RESULT, Role};
use crate::rhai::Outcome;
use crate::rhai::engine::with_parser_room;
use crate::rhai::global_scope::{SharedVariable, in_use};

type Variables = Vec<(ImmutableString, Rc<SharedVariable>)>;

fn order(position: Position) -> (Option<usize>, Option<usize>) {
    (position.line(), position.position())
}

impl Frame<'_> {
    fn visibility(&self) -> Visibility {
        Visibility {
            sees_top_level: true,
            sees_main: matches!(self.globals.file.role, Role::Script | Role::Parameters),
            is_top_level: false,
        }
    }

    /// The name of each slot after `this`. Blocks share slots, so it is that of the last declaration
    /// before the running statement.
    fn slot_names(&self) -> impl Iterator<Item = (usize, &ImmutableString)> {
        let all = self.function.map_or(&[][..], |it| &it.declarations);
        let here = order(self.probe.at.get());
        let name = move |slot| all.iter().rfind(|it| it.1 == slot && order(it.2) <= here);
        (THIS + 1..self.locals.len()).filter_map(move |slot| Some((slot, &name(slot)?.0)))
    }

    /// Copies of the variables. Of those with one name, the last is the visible one.
    pub(crate) fn copy_variables(&self, scope: Scope) -> Vec<(ImmutableString, Outcome)> {
        let copies = |all: Variables| {
            let all = all.into_iter().filter(|it| it.0 != RESULT);
            Vec::from_iter(all.map(|(name, it)| (name.clone(), it.copy(&name))))
        };
        let main = self
            .visibility()
            .sees_main
            .then(|| self.vm.main.variables());
        let mut top_level = main.unwrap_or_default();
        top_level.extend(self.globals.variables());
        if scope == Scope::Globals {
            return copies(top_level);
        }
        let (this, captures) = ("this".into(), self.probe.captures.get());
        let in_slot = |(slot, name): (usize, &ImmutableString)| {
            let value = match self.locals[slot].try_borrow().as_deref() {
                Ok(Local::Value(value)) => Ok(value.clone()),
                Ok(Local::Shared(variable)) => variable.copy(name),
                Ok(Local::Absent) => return None,
                Err(_) => Err(in_use(name)),
            };
            Some(((1..=captures).contains(&slot), (name.clone(), value)))
        };
        let captured = self.function.map_or(&[][..], |it| &it.params[..captures]);
        let named = copies(self.named.borrow().clone()).into_iter();
        let all = [(THIS, &this)]
            .into_iter()
            .chain(self.slot_names())
            .filter_map(in_slot);
        let all = all.chain(named.map(|it| (captured.contains(&it.0), it)));
        let own = all
            .filter(|it| it.0 == (scope == Scope::Captured))
            .map(|it| it.1);
        let is_file = self.defined() == 0 && scope == Scope::Locals;
        let of_file = is_file.then(|| copies(self.globals.variables()));
        of_file.into_iter().flatten().chain(own).collect()
    }

    /// Runs text as a function that has this frame's variables, by name.
    pub(crate) fn evaluate_text(&self, scope: Scope, text: &str) -> Outcome {
        // Rhai parses `this` only in a function, and its strict mode wants the variables declared there.
        let scopes = [Scope::Globals, Scope::Captured, Scope::Locals].into_iter();
        let known = scopes
            .filter(|_| self.engine.strict_variables())
            .flat_map(|it| self.copy_variables(it));
        let known = BTreeSet::from_iter(known.map(|it| it.0.to_string()).filter(|it| it != "this"));
        let text = format!(
            "fn evaluated({}) {{ {text}\n}}",
            Vec::from_iter(known).join(", ")
        );
        let function = with_parser_room(|| {
            let files = (&*self.globals.file, &*self.vm.main.file);
            lower_only_body(
                &self.engine.compile(text)?,
                EVALUATED,
                files,
                self.visibility(),
            )
        })??;

        // A plain local moves to the heap for as long as the text runs.
        let (mut invocation, mut moved) = (
            Invocation::new(&function, self.globals, Position::NONE),
            Vec::new(),
        );
        let mut this = None;
        if scope != Scope::Globals {
            for (slot, name) in self.slot_names() {
                let variable = match self.locals[slot].try_borrow_mut().as_deref_mut() {
                    Ok(Local::Value(value)) => {
                        let variable = SharedVariable::new(value.take());
                        moved.push((slot, Rc::clone(&variable)));
                        variable
                    }
                    Ok(Local::Shared(variable)) => Rc::clone(variable),
                    _ => continue,
                };
                invocation.inherited.push((name.clone(), variable));
            }
            invocation
                .inherited
                .extend(self.named.borrow().iter().cloned());
            this = self.locals[THIS].try_borrow_mut().ok();
        }
        let receiver = match this.as_deref_mut() {
            Some(Local::Value(value)) => Some((value, self.this_depth)),
            _ => None,
        };
        let run = |frame: &Frame<'_>| frame.statements(&function.body.statements);
        let result = self
            .vm
            .guarded(|_| self.enter(invocation, receiver, &mut [], run));
        for (slot, variable) in moved {
            // A closure that has captured it keeps a copy.
            let value = match variable.is_captured.get() {
                true => variable.inspect(|it| {
                    if it.is_read_only() {
                        it.clone().into_read_only()
                    } else {
                        it.clone()
                    }
                }),
                false => variable.replace(Dynamic::UNIT),
            };
            self.locals[slot].replace(Local::Value(value.unwrap_or_default()));
        }
        result
    }
}
