//! Calling script functions, and the limits that keep them on the stack.

use std::cell::Cell;
use std::collections::BTreeMap;

use rhai::{
    AST, Caches, Dynamic, Engine, EvalAltResult, EvalContext, Expr, FnPtr, GlobalRuntimeState,
    ImmutableString, NativeCallContext, Position, Scope, Shared, Stmt,
};
use smallvec::SmallVec;

use super::Outcome;
use super::syntax::body_of;
use super::value::{CALLBACK, Kind};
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
            DEPTH.with(|depth| depth.set(self.0));
        }
    }
    let outer = Restore(DEPTH.get());
    if outer.0 >= DEEPEST_CALL {
        return Err(
            format!("too much recursion: calls are nested over {DEEPEST_CALL} deep").into(),
        );
    }
    DEPTH.with(|depth| depth.set(outer.0 + 1));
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
    /// The functions that it has been asked for, by their number of parameters and their name.
    known: Vec<BTreeMap<ImmutableString, Option<Known>>>,
}

/// A script's function, ready to run without Rhai's hashing of its name.
struct Known {
    params: Vec<ImmutableString>,
    body: Expr,
}

impl Known {
    #[cold]
    fn find(global: &GlobalRuntimeState, name: &str, count: usize) -> Option<Self> {
        let functions = AST::new_from_module(Shared::clone(&global.lib[0]));
        let function = functions
            .iter_fn_def()
            .find(|it| it.name == name && it.params.len() == count && it.this_type.is_none())?;
        match body_of(function).as_slice() {
            [Stmt::Expr(body)] => Some(Self {
                params: function.params.to_vec(),
                body: Expr::clone(body),
            }),
            _ => None,
        }
    }
}

impl Frame {
    /// Does what Rhai's own call would. `None` leaves the call, and the arguments, to Rhai.
    #[inline(always)]
    fn call_known(
        &mut self,
        engine: &Engine,
        function: &FnPtr,
        this: Option<&mut Dynamic>,
        args: &mut [Dynamic],
        level: usize,
    ) -> Option<Outcome> {
        let (name, curry) = (function.fn_name(), function.curry());
        let count = curry.len() + args.len();
        if level > engine.max_call_levels()
            || name == CALLBACK
            || count > engine.max_variables()
            || curry.iter().chain(&*args).any(Dynamic::is_locked)
        {
            return None;
        }
        if self.known.len() <= count {
            self.known.resize_with(count + 1, BTreeMap::new);
        }
        let known = match self.known[count].get(name) {
            Some(known) => known,
            None => self.known[count]
                .entry(name.into())
                .or_insert_with(|| Known::find(&self.global, name, count)),
        };
        let (known, global) = (known.as_ref()?, &mut self.global);
        let values = curry.iter().cloned();
        let values = values.chain(args.iter_mut().map(Dynamic::take));
        for (name, value) in known.params.iter().zip(values) {
            self.scope.push_dynamic(name.clone(), value);
        }
        global.level = level;
        let result = EvalContext::new(engine, global, &mut self.caches, &mut self.scope, this)
            .eval_expression_tree(&(&known.body).into());
        self.scope.clear();
        let source = global.source.take();
        Some(result.or_else(|mut error| match *error {
            EvalAltResult::Return(value, _) => Ok(value),
            _ if error.is_system_exception() || matches!(*error, EvalAltResult::Exit(..)) => {
                error.set_position(Position::NONE);
                Err(error)
            }
            _ => {
                let (name, source) = (name.into(), source.map(String::from).unwrap_or_default());
                Err(EvalAltResult::ErrorInFunctionCall(name, source, error, Position::NONE).into())
            }
        }))
    }

    #[inline(always)]
    fn call(
        &mut self,
        engine: &Engine,
        function: &FnPtr,
        mut this: Option<&mut Dynamic>,
        mut args: Values,
    ) -> Outcome {
        self.global.num_operations = Default::default();
        let is_closure = function.is_anonymous();
        self.global.level = super::task::first_level(is_closure);
        let level = self.global.level + 1 + usize::from(is_closure);
        if let Some(result) =
            self.call_known(engine, function, this.as_deref_mut(), &mut args, level)
        {
            return result;
        }
        self.call_through_rhai(engine, function, this, args)
    }

    #[inline(never)]
    fn call_through_rhai(
        &mut self,
        engine: &Engine,
        function: &FnPtr,
        this: Option<&mut Dynamic>,
        mut args: Values,
    ) -> Outcome {
        if function.is_anonymous() {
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

    #[cold]
    fn new_frame(&self, engine: &Engine) -> Box<Frame> {
        Box::new(Frame {
            global: self.new_global(engine),
            caches: Caches::new(),
            scope: Scope::new(),
            edition: self.library.borrow().edition,
            known: Vec::new(),
        })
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
        let mut frame = spare.unwrap_or_else(|| self.new_frame(&engine));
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
