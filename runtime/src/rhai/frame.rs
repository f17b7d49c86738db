//! Calling script functions, and the limits that keep them on the stack.

use std::cell::Cell;

use rhai::{
    Caches, Dynamic, Engine, EvalAltResult, EvalContext, FnPtr, GlobalRuntimeState,
    NativeCallContext, Position, Scope,
};
use smallvec::SmallVec;

use super::Outcome;
use super::value::Kind;
use super::vm::Runtime;
use crate::error::contain;

/// How deeply script functions may call each other, through Rust or not.
pub(super) const DEEPEST_CALL: usize = 500;

/// How deeply expressions and blocks may nest, by Rhai's count.
pub(super) const DEEPEST_EXPRESSION: usize = 128;

/// The stack that one function's expressions may need.
pub(super) const ROOM: usize = if cfg!(debug_assertions) { 1024 } else { 512 } * 1024;

/// Runs `body` with enough stack for one script function, on a new segment if need be.
#[inline]
pub(super) fn with_room<R>(body: impl FnOnce() -> R) -> R {
    crate::vm::stack::maybe_grow(ROOM, 8 * ROOM, body)
}

thread_local! {
    /// How many script functions are running on this stack.
    pub(super) static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Runs the body of a script function.
#[inline]
pub(super) fn descend<T>(body: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    let outer = Restore(DEPTH.get());
    if outer.0 >= DEEPEST_CALL {
        return Err(
            format!("too much recursion: calls are nested over {DEEPEST_CALL} deep").into(),
        );
    }
    DEPTH.set(outer.0 + 1);
    with_room(body)
}

pub(super) type Values = SmallVec<[Dynamic; 4]>;

/// What Rhai needs to run a function. Frames are reused for the lookups that they have cached.
pub(super) struct Frame {
    global: GlobalRuntimeState,
    caches: Caches,
    scope: Scope<'static>,
    /// That of the library which it was made from.
    edition: u64,
}

impl Frame {
    fn call(
        &mut self,
        engine: &Engine,
        function: &FnPtr,
        this: Option<&mut Dynamic>,
        mut args: Values,
    ) -> Outcome {
        self.global.num_operations = Default::default();
        let is_closure = function.is_anonymous();
        self.global.level = super::task::first_level(is_closure);
        if is_closure {
            args.insert_many(0, function.iter_curry().cloned());
            let is_method = this.is_some();
            let mut all: SmallVec<[_; 6]> = this.into_iter().chain(&mut args).collect();
            let Self {
                global,
                caches,
                scope,
                ..
            } = self;
            let mut context = EvalContext::new(engine, global, caches, scope, None);
            return context.call_fn_raw(function.fn_name(), is_method, is_method, &mut all);
        }
        let name = function.fn_name();
        let context = NativeCallContext::from((engine, name, None, &self.global, Position::NONE));
        if Kind::of_function(function).is_some() {
            return function.call_raw(&context, None, args);
        }
        // Looked up as a method, a `fn update` that serves as an override would lead back to
        // the object's `update`.
        match self.global.lib[0].get_script_fn(name, function.curry().len() + args.len()) {
            Some(definition) => {
                let mut direct = FnPtr::from(definition.clone());
                direct.extend(function.iter_curry().cloned());
                direct.call_raw(&context, this, args)
            }
            None => function.call_raw(&context, this, args),
        }
    }

    /// Rhai reports the wrong number of arguments as a function that is not found.
    #[cold]
    fn miscounted(&self, function: &FnPtr, given: usize) -> Option<String> {
        const MOST_PARAMETERS: usize = 64;
        let (name, curried) = (function.fn_name(), function.curry().len());
        let takes = |count: &usize| {
            self.global.lib[0]
                .get_script_fn(name, curried + count)
                .is_some()
        };
        let count = (0..MOST_PARAMETERS).find(takes)?;
        let plural = if count == 1 { "" } else { "s" };
        Some(format!("takes {count} argument{plural}, got {given}"))
    }
}

impl Runtime {
    /// The state for running code that sees the functions and imports of all earlier runs.
    pub(super) fn new_global(&self, engine: &Engine) -> GlobalRuntimeState {
        let mut global = engine.new_global_runtime_state();
        let library = self.library.borrow();
        global.lib.extend(library.modules());
        library.main().expose(&mut global);
        global
    }

    /// Calls `function`. `label` names it in errors and tracebacks.
    pub(super) fn invoke(
        &self,
        function: &FnPtr,
        this: Option<&mut Dynamic>,
        args: Values,
        label: impl FnOnce() -> Option<String>,
    ) -> Outcome {
        let engine = self.engine()?;
        let spare = self.library.borrow_mut().frames.pop();
        let mut frame = spare.unwrap_or_else(|| Frame {
            global: self.new_global(&engine),
            caches: Caches::new(),
            scope: Scope::new(),
            edition: self.library.borrow().edition,
        });
        let given = args.len();
        let result =
            contain(|| Ok(frame.call(&engine, function, this, args)))?.or_else(
                |error| match *error {
                    EvalAltResult::Exit(value, _) => Ok(value),
                    EvalAltResult::ErrorInFunctionCall(name, source, inner, position) => {
                        let name = if name == function.fn_name() {
                            label().unwrap_or(name)
                        } else {
                            name
                        };
                        Err(
                            EvalAltResult::ErrorInFunctionCall(name, source, inner, position)
                                .into(),
                        )
                    }
                    EvalAltResult::ErrorFunctionNotFound(..) => {
                        Err(match frame.miscounted(function, given) {
                            Some(why) => {
                                format!("{} {why}", label().as_deref().unwrap_or("the function"))
                                    .into()
                            }
                            None => error,
                        })
                    }
                    _ => Err(error),
                },
            );
        let mut library = self.library.borrow_mut();
        if frame.edition == library.edition {
            library.frames.push(frame);
        }
        result
    }
}
