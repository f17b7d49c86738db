//! Calls of a global module's functions, which share their names with the engine's functions.
//!
//! They are chosen as if they had been registered with the engine. Ours comes first if the
//! arguments have exactly its types. Then comes any function that Rhai finds for them, and last
//! ours again, which converts them or says why it cannot.

use std::rc::Rc;

use rhai::{Dynamic, FnPtr, NativeCallContext, Position};
use smallvec::SmallVec;

use super::builtin::Builtin;
use super::closure::under_native;
use super::frame::{Frame, Invocation, Values, located};
use crate::rhai::types::module::Path;
use crate::rhai::value::NativeValue;
use crate::rhai::{Outcome, RawArgs};

fn joined<'a>(
    first: Option<&'a mut Dynamic>,
    rest: &'a mut [Dynamic],
) -> SmallVec<[&'a mut Dynamic; 4]> {
    first.into_iter().chain(rest).collect()
}

impl Frame<'_> {
    /// The global of this name, if it can be called.
    pub(crate) fn global_function(&self, name: &str) -> Option<Rc<Path>> {
        let library = self.vm.library.borrow();
        (library
            .global_names
            .get(name)
            .filter(|it| it.target.is_some()))
        .cloned()
    }

    /// Whether a call of `name` could also mean a function of the engine or a native method.
    pub(crate) fn has_rivals(&self, name: &str, global: &Path) -> bool {
        let generation = self.vm.generation.get();
        if global.has_rivals.get().0 != generation {
            let found = self.vm.may_have_function(self.engine, name);
            global.has_rivals.set((generation, found));
        }
        global.has_rivals.get().1 || self.vm.has_host_modules.get()
    }

    /// Whether to call `global` without asking the engine first.
    pub(crate) fn prefers_global(
        &self,
        (global, builtin): (&Path, &Builtin),
        first: Option<&mut Dynamic>,
        rest: &mut [Dynamic],
    ) -> bool {
        let args = joined(first, rest);
        // The engine is also asked about a native value's members and about a view's contents.
        let is_plain = || !args.iter().any(|it| NativeValue::is_in(it));
        !self.has_rivals(&builtin.name, global)
            || (is_plain() && builtin.is_known_missing(self, &args))
            || self
                .vm
                .guarded(|_| Ok(global.is_meant_for(&args)))
                .unwrap_or(true)
    }

    pub(crate) fn call_global(
        &self,
        global: &Path,
        first: Option<&mut Dynamic>,
        rest: &mut [Dynamic],
        position: Position,
    ) -> Outcome {
        self.note_location("", position);
        let args = joined(first, rest);
        located(self.vm.guarded(|vm| global.call(vm, &args)), position)
    }

    /// Calls the script's function, the global or the engine's function that `name` means for
    /// these arguments.
    pub(crate) fn call_by_name(
        &self,
        name: &str,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome {
        if let Some((function, globals)) = self.function_named(name, args.len()) {
            return self.invoke(Invocation::new(&function, &globals, position), None, args);
        }
        let builtin = Builtin::named(name);
        // Rhai's `map` and the like try other numbers of arguments if no function is found.
        let Some(global) = self.global_function(name).filter(|it| it.takes(args.len())) else {
            return Ok(self.call_builtin(&builtin, None, args, position)?.0);
        };
        if !self.prefers_global((&global, &builtin), None, args) {
            match self.call_builtin(&builtin, None, args, position) {
                Err(error) if builtin.is_missing(&error) => {}
                result => return Ok(result?.0),
            }
        }
        self.call_global(&global, None, args, position)
    }

    /// A pointer that calls by this name, if a global can be called so. Rhai itself knows no
    /// globals, so a plain pointer would not find one.
    pub(crate) fn pointer_to_global(&self, name: &str) -> Outcome<Option<FnPtr>> {
        let call = |context: NativeCallContext<'_>, args: &mut RawArgs<'_>| {
            let mut args: Values = args.iter().map(|it| it.flatten_clone()).collect();
            under_native(context.engine(), None, |frame, _| {
                frame.call_by_name(context.fn_name(), &mut args, context.call_position())
            })
        };
        #[expect(deprecated, reason = "Rhai marks its volatile API so")]
        let pointer = self
            .global_function(name)
            .map(|_| FnPtr::from_fn(name, call));
        pointer.transpose()
    }
}
