//! A [`Script`] of a kind that the API declares: its hooks are checked as it loads.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use super::Script;
use crate::backend::Callee;
use crate::binding::{About, Argument, Out, Pinned, Sink};
use crate::sys::Origin;
use crate::vm::enter;
use crate::{Error, ErrorKind, Message, MessageKind, Object, Result, Trace, Tracer, Vm};

/// A function that the host calls by its name.
pub struct Hook {
    pub about: About,
    /// As errors show it.
    pub signature: &'static str,
    pub params: usize,
    pub is_optional: bool,
}

/// What the generated type for a kind of script holds.
pub struct Hooked {
    pub script: Script,
    hooks: &'static [Hook],
    /// The function of each hook whose parameters were last checked.
    found: RefCell<Vec<Option<Rc<Pinned>>>>,
    /// The kind and the variables, which tell this instance from the others of its file.
    label: String,
}

impl Hooked {
    pub fn load(
        vm: &Vm,
        path: &Path,
        (kind, hooks): (&str, &'static [Hook]),
        names: &[About],
        values: &[&dyn Argument],
    ) -> Result<Self> {
        let show = |(name, value): (&About, &&dyn Argument)| {
            let value = Out::capture(|out| value.emit(out)).unwrap_or_default();
            format!("{}={}", name.name.text, value.displayed())
        };
        let label = format!(
            "{kind}({})",
            Vec::from_iter(names.iter().zip(values).map(show)).join(", ")
        );
        let set = |script: &Script| {
            names.iter().zip(values).try_for_each(|(it, value)| {
                script.set_to(&it.name.spelled(Some(vm.language())), *value)
            })
        };
        let script = vm
            .load_with(path, set)
            .map_err(|error| error.noted(&label))?;
        let this = Self {
            script,
            hooks,
            found: vec![None; hooks.len()].into(),
            label,
        };
        this.check().map_err(|error| this.blame(error))?;
        Ok(this)
    }

    fn name(&self, index: usize) -> std::borrow::Cow<'static, str> {
        self.hooks[index]
            .about
            .name
            .spelled(Some(self.script.vm().state().language))
    }

    /// A hook is looked up at each call, since a script or a reload may replace it.
    fn find(&self, index: usize) -> Result<Option<Rc<Pinned>>> {
        let Some(found) = self.script.hook(&self.name(index))? else {
            return Ok(None);
        };
        let checked = self.found.borrow()[index].clone();
        if Object(checked) == Object(Some(Rc::clone(&found))) {
            return Ok(Some(found));
        }
        let (hook, state) = (&self.hooks[index], found.vm.state());
        if let Some(takes) = Object(Some(Rc::clone(&found))).arity()?
            && (*takes.start() > hook.params
                || (*takes.end() < hook.params && !state.language.conventions().nil_is_omitted))
        {
            let (name, count) = (
                self.name(index),
                hook.params.clamp(*takes.start(), *takes.end()),
            );
            let message = format!(
                "the script's `{name}` has {count} parameter(s), but the hook is {}",
                hook.signature
            );
            return Err(Error::of(ErrorKind::Type, message));
        }
        let _old = self.found.borrow_mut()[index].replace(Rc::clone(&found));
        Ok(Some(found))
    }

    fn check(&self) -> Result<()> {
        let names = Vec::from_iter((0..self.hooks.len()).map(|it| self.name(it)));
        let own = self.script.function_names()?;
        let others = || {
            own.iter()
                .map(String::as_str)
                .filter(|it| names.iter().all(|name| name != it))
        };
        for (index, hook) in self.hooks.iter().enumerate() {
            if self.find(index)?.is_some() {
                continue;
            }
            let (name, near) = (
                &names[index],
                others().find(|it| crate::vm::near_miss::is_near_miss(it, &names[index])),
            );
            match near {
                _ if !hook.is_optional => {
                    let hint = near
                        .map(|it| format!(": is `{it}` a misspelling?"))
                        .unwrap_or_default();
                    return Err(Error::of(
                        ErrorKind::Member,
                        format_args!("the script must define {}{hint}", hook.signature),
                    ));
                }
                Some(near) => {
                    let origin = Origin {
                        file: Some(self.script.path().display().to_string()),
                        ..Origin::default()
                    };
                    let text = format!(
                        "`{near}` is no hook, so it is never called: did you mean `{name}`?"
                    );
                    self.script.vm().state().report(&Message::new(
                        MessageKind::Warning,
                        text,
                        origin,
                    ));
                }
                None => {}
            }
        }
        Ok(())
    }

    fn blame(&self, error: Error) -> Error {
        super::blame(error, self.script.path()).noted(&self.label)
    }

    pub fn has(&self, index: usize) -> Result<bool> {
        Ok(self
            .find(index)
            .map_err(|error| self.blame(error))?
            .is_some())
    }

    pub fn call(
        &self,
        index: usize,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<()> {
        let called = self.find(index).and_then(|hook| match hook.as_deref() {
            Some(Pinned { vm, token, .. }) => self
                .script
                .acting(|| enter(vm, || vm.call(Callee::Pinned(*token), args, results)))
                .map(drop),
            None => Ok(()),
        });
        called.map_err(|error| self.blame(error.in_member(self.name(index))))
    }
}

impl Trace for Hooked {
    fn trace(&self, tracer: &mut Tracer) {
        self.script.trace(tracer);
        self.found
            .borrow()
            .iter()
            .flatten()
            .for_each(|it| tracer.pinned(it));
    }
}

impl std::fmt::Debug for Hooked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.label)
    }
}
