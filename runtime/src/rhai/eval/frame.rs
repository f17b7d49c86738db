//! Call frames: calling a script function, and finding its variables.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rhai::{Dynamic, Engine, EvalAltResult, ImmutableString, Position};
use smallvec::SmallVec;

use super::lower::THIS;
use super::tree::{Function, Storage, Variable, Visibility};
use crate::rhai::Outcome;
use crate::rhai::current::COUNTERS;
use crate::rhai::error::{MAX_TRACEBACK, traceback_line};
use crate::rhai::global_scope::{GlobalScope, SharedVariable, in_use};
use crate::rhai::library::Module;
use crate::rhai::vm::Runtime;

/// How deeply script functions may call each other, through Rust or not.
pub(crate) const MAX_CALL_DEPTH: usize = 500;
/// The stack that one function's expressions, and the native code that they call, may need.
pub(crate) const CALL_STACK: usize = if cfg!(debug_assertions) { 768 } else { 256 } * 1024;

pub(crate) type Values = SmallVec<[Dynamic; 4]>;

/// The state of the script calls on one stack. Each task has its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calls {
    /// How many script functions are running.
    pub depth: usize,
    /// Whether one of Rhai's native functions is among their callers.
    #[cfg_attr(not(feature = "rhai-tasks"), allow(dead_code))]
    pub is_under_native: bool,
}

impl Calls {
    #[inline(always)]
    pub fn current() -> Self {
        COUNTERS.with(|it| it.calls.get())
    }

    #[inline(always)]
    pub fn make_current(self) {
        COUNTERS.with(|it| it.calls.set(self));
    }
}

/// Makes the saved [`Calls`] current again when it is dropped.
pub(crate) struct RestoreCalls(pub Calls);

impl Drop for RestoreCalls {
    #[inline]
    fn drop(&mut self) {
        self.0.make_current();
    }
}

/// Why evaluation stopped early. The value of a `break` or `return` is in [`Frame::exit_value`].
pub(crate) enum Exit {
    Error(Box<EvalAltResult>),
    Break,
    Continue,
    Return,
}

pub(crate) type Run<T = Dynamic> = Result<T, Exit>;

impl From<Box<EvalAltResult>> for Exit {
    #[cold]
    fn from(error: Box<EvalAltResult>) -> Self {
        Self::Error(error)
    }
}

impl From<crate::Error> for Exit {
    #[cold]
    fn from(error: crate::Error) -> Self {
        Self::Error(error.into())
    }
}

impl From<EvalAltResult> for Exit {
    #[cold]
    fn from(error: EvalAltResult) -> Self {
        Self::Error(error.into())
    }
}

/// Gives an error this position, if it has none.
#[inline(always)]
pub(crate) fn located<T>(result: Outcome<T>, position: Position) -> Outcome<T> {
    #[cold]
    fn place(mut error: Box<EvalAltResult>, position: Position) -> Box<EvalAltResult> {
        if error.position().is_none() {
            error.set_position(position);
        }
        error
    }
    result.map_err(|error| place(error, position))
}

/// The content of one local variable's slot.
pub(crate) enum Local {
    Value(Dynamic),
    /// A variable that a closure has captured.
    Shared(Rc<SharedVariable>),
    /// An unbound `this`, or a name that a closure found nothing to capture for.
    Absent,
}

/// A variable that has been found, ready to be read or written.
pub(crate) enum Place<'a> {
    /// A slot that holds a [`Local::Value`].
    Slot(&'a RefCell<Local>),
    Shared(Rc<SharedVariable>),
}

impl Place<'_> {
    #[inline(always)]
    pub fn with<R>(&self, name: &str, body: impl FnOnce(&mut Dynamic) -> Outcome<R>) -> Outcome<R> {
        match self {
            Self::Slot(slot) => match slot.try_borrow_mut().as_deref_mut() {
                Ok(Local::Value(value)) => body(value),
                _ => Err(in_use(name)),
            },
            Self::Shared(variable) => body(&mut *variable.lock(name)?),
        }
    }

    #[inline(always)]
    pub fn into_shared(self) -> Option<Rc<SharedVariable>> {
        match self {
            Self::Slot(_) => None,
            Self::Shared(variable) => Some(variable),
        }
    }

    pub fn is_captured(&self) -> bool {
        matches!(self, Self::Shared(variable) if variable.is_captured.get())
    }
}

/// One running script function. The evaluator is a set of methods on this type.
pub(crate) struct Frame<'a> {
    pub vm: &'a Runtime,
    pub engine: &'a Engine,
    /// The top-level variables and functions of the file that this code is in.
    pub globals: &'a Rc<GlobalScope>,
    pub source: &'a ImmutableString,
    pub(crate) function: Option<&'a Function>,
    pub(crate) caller: Option<&'a Frame<'a>>,
    /// Where its caller called it.
    pub(crate) called_at: Position,
    pub(crate) locals: SmallVec<[RefCell<Local>; 6]>,
    /// The local variables, if the function [keeps them by name](Function::uses_names). The newest
    /// is last.
    pub(crate) named: RefCell<Vec<(ImmutableString, Rc<SharedVariable>)>>,
    /// The modules that its blocks have imported.
    pub(crate) imports: RefCell<Vec<(ImmutableString, Module)>>,
    /// How many arrays and maps `this` is inside.
    pub(crate) this_depth: usize,
    /// The value of a `break` or a `return`.
    pub(crate) exit_value: Cell<Dynamic>,
    #[cfg(observable)]
    pub(crate) probe: super::probe::Probe,
}

/// The `this` of a call, and how many arrays and maps it is inside.
pub(crate) type This<'t> = Option<(&'t mut Dynamic, usize)>;

/// What is needed to start a call of a script function.
pub(crate) struct Invocation<'i> {
    pub function: &'i Function,
    pub globals: &'i Rc<GlobalScope>,
    pub captures: &'i [Option<Rc<SharedVariable>>],
    /// The caller's variables, for `f!()`.
    pub inherited: Vec<(ImmutableString, Rc<SharedVariable>)>,
    pub position: Position,
}

impl<'i> Invocation<'i> {
    #[inline]
    pub fn new(function: &'i Function, globals: &'i Rc<GlobalScope>, position: Position) -> Self {
        Self {
            function,
            globals,
            captures: &[],
            inherited: Vec::new(),
            position,
        }
    }
}

/// `this` moves into the callee's frame for a call. This guard moves it back, however the call
/// ends.
struct LentThis<'t, 'f>(&'t mut Dynamic, &'f RefCell<Local>);

impl Drop for LentThis<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        if let Local::Value(value) = self.1.replace(Local::Absent) {
            *self.0 = value;
        }
    }
}

impl<'a> Frame<'a> {
    /// A frame with no variables, for calls that come from Rust.
    #[inline]
    pub fn new(
        vm: &'a Runtime,
        engine: &'a Engine,
        globals: &'a Rc<GlobalScope>,
        source: &'a ImmutableString,
    ) -> Self {
        Self {
            vm,
            engine,
            globals,
            source,
            function: None,
            caller: None,
            called_at: Position::NONE,
            locals: SmallVec::new(),
            named: RefCell::default(),
            imports: RefCell::default(),
            this_depth: 0,
            exit_value: Cell::default(),
            #[cfg(observable)]
            probe: Default::default(),
        }
    }

    /// Runs the top-level statement `only` of a file, or with `None` all of them. Returns the last
    /// value, and whether it came from a `return`.
    pub fn run_file(&self, file: &Function, only: Option<usize>) -> Outcome<(Dynamic, bool)> {
        let (all, has_returned) = (&*file.body.statements, Cell::new(false));
        let statements = only.map_or(all, |it| &all[it..=it]);
        let note_return = |_: &Exit| has_returned.set(true);
        let run = |frame: &Frame<'_>| frame.statements(statements).inspect_err(note_return);
        let invocation = Invocation::new(file, self.globals, Position::NONE);
        let value = self.enter(invocation, None, &mut [], run)?;
        Ok((value, has_returned.get()))
    }

    /// Calls a script function, moving the values out of `args`.
    #[inline]
    pub(crate) fn invoke(
        &self,
        invocation: Invocation<'_>,
        this: This<'_>,
        args: &mut [Dynamic],
    ) -> Outcome {
        let (function, position) = (invocation.function, invocation.position);
        let run = |frame: &Frame<'_>| frame.statements(&function.body.statements);
        (self.enter(invocation, this, args, run))
            .map_err(|error| in_call(error, function, position))
    }

    pub(super) fn enter(
        &self,
        invocation: Invocation<'_>,
        this: This<'_>,
        args: &mut [Dynamic],
        run: impl FnOnce(&Frame<'_>) -> Run,
    ) -> Outcome {
        let (function, globals) = (invocation.function, invocation.globals);
        let outer = RestoreCalls(Calls::current());
        let depth = outer.0.depth + 1;
        if depth > MAX_CALL_DEPTH || self.vm.limits.checks_limits.get() {
            self.check_call(depth, function, invocation.position)?;
        }
        Calls { depth, ..outer.0 }.make_current();

        let mut frame = Frame::new(self.vm, self.engine, globals, &function.source);
        (frame.caller, frame.function) = (Some(self), Some(function));
        frame.called_at = invocation.position;
        #[cfg(feature = "debugger")]
        frame.probe.captures.set(invocation.captures.len());
        frame.named = invocation.inherited.into();
        frame.locals.push(Local::Absent.into());
        let captures = invocation.captures.iter();
        let captures = captures.map(|it| it.clone().map_or(Local::Absent, Local::Shared));
        let args = args.iter_mut().map(|it| Local::Value(it.take()));
        if function.uses_names {
            frame.name_parameters(function, captures.chain(args));
        } else {
            frame.locals.reserve(function.slots.saturating_sub(1));
            captures.for_each(|it| frame.locals.push(it.into()));
            args.for_each(|it| frame.locals.push(it.into()));
            (frame.locals.len()..function.slots)
                .for_each(|_| frame.locals.push(Local::Absent.into()));
        }
        frame.this_depth = this.as_ref().map_or(0, |it| it.1);
        let _lent = this.map(|(this, _)| {
            frame.locals[THIS].replace(Local::Value(this.take()));
            LentThis(this, &frame.locals[THIS])
        });
        let run = || run(&frame);
        #[cfg(observable)]
        let run = || crate::rhai::ffi::frames::listed(&frame, run);
        match crate::sys::stack::with_room(CALL_STACK, run)? {
            Ok(value) => Ok(value),
            Err(Exit::Error(error)) => Err(error),
            Err(Exit::Return | Exit::Break | Exit::Continue) => Ok(frame.exit_value.take()),
        }
    }

    #[cold]
    fn check_call(&self, depth: usize, function: &Function, position: Position) -> Outcome<()> {
        if depth > MAX_CALL_DEPTH {
            let why = format!("too much recursion: calls are nested over {MAX_CALL_DEPTH} deep");
            return Err(why.into());
        }
        // Rhai does not count a file's top-level statements as a call, but `depth` does.
        if depth > self.engine.max_call_levels().saturating_add(1) {
            return Err(EvalAltResult::ErrorStackOverflow(position).into());
        }
        if function.slots - 1 > self.engine.max_variables() {
            return Err(EvalAltResult::ErrorTooManyVariables(position).into());
        }
        self.tick(position)
    }

    #[inline(never)]
    fn name_parameters(&mut self, function: &Function, params: impl Iterator<Item = Local>) {
        for (name, param) in function.params.iter().zip(params) {
            let variable = match param {
                Local::Value(value) => SharedVariable::new(value),
                Local::Shared(variable) => variable,
                Local::Absent => continue,
            };
            self.named.get_mut().push((name.clone(), variable));
        }
    }

    /// A line for `position` and for each call that led there, as far back as a call from Rust.
    #[cold]
    pub(crate) fn traceback(&self, mut position: Position) -> String {
        let frames = std::iter::successors(Some(self), |it| it.caller);
        let mut lines = frames.filter_map(|frame| {
            let line = std::mem::replace(&mut position, frame.called_at).line()?;
            Some(traceback_line(frame.source, line, &frame.function?.name) + "\n")
        });
        let mut text: String = lines.by_ref().take(MAX_TRACEBACK).collect();
        text.extend(lines.next().map(|_| "  ...\n"));
        text
    }

    /// Checks the limits on time, memory and operations, if the VM has any.
    #[inline(always)]
    pub(crate) fn tick(&self, position: Position) -> Outcome<()> {
        if self.vm.limits.checks_limits.get() {
            return self.tick_slow(position);
        }
        Ok(())
    }

    #[inline(never)]
    fn tick_slow(&self, position: Position) -> Outcome<()> {
        self.vm.check_limits(position)?;
        if self.vm.limits.counts_operations.get() {
            // Only Rhai can run the host's `on_progress`, and count its operations.
            let _ = self.hand_off(None, &rhai::Expr::Unit(position))?;
        }
        Ok(())
    }

    /// Finds a variable. Returns `None` if no variable of that name is visible.
    #[inline(always)]
    pub(crate) fn place(&self, variable: &Variable) -> Option<Place<'_>> {
        if let Some(slot) = variable.slot.map(|it| &self.locals[it]) {
            match slot.try_borrow().as_deref() {
                Ok(Local::Shared(shared)) => return Some(Place::Shared(Rc::clone(shared))),
                Ok(Local::Absent) => {}
                _ => return Some(Place::Slot(slot)),
            }
        }
        let own = self.own_variable(variable);
        let found = own.or_else(|| self.vm.main.variable(variable.global?));
        found.map(Place::Shared)
    }

    /// Finds a local variable that is kept by name, or else a top-level variable of this file.
    #[inline]
    fn own_variable(&self, variable: &Variable) -> Option<Rc<SharedVariable>> {
        let named = self.named.borrow();
        match named.iter().rfind(|it| it.0 == variable.name) {
            Some((_, found)) => Some(Rc::clone(found)),
            None => self.globals.variable(variable.top_level?),
        }
    }

    /// The place to assign to. A `Script` that assigns to a global gets a variable of its own.
    #[inline(always)]
    pub(crate) fn place_to_assign(&self, variable: &Variable) -> Outcome<Option<Place<'_>>> {
        let place = self.place(variable);
        if let (Some(Place::Shared(found)), Some(own), Some(global)) =
            (&place, variable.top_level, variable.global)
            && (self.vm.main.variable(global)).is_some_and(|it| Rc::ptr_eq(&it, found))
        {
            let copy = SharedVariable::new(found.copy(&variable.name)?);
            self.globals.insert(own, Rc::clone(&copy));
            return Ok(Some(Place::Shared(copy)));
        }
        Ok(place)
    }

    /// Moves a variable to the heap, to share it with a closure. Returns `None` unless the name is
    /// a local or a top-level variable of this file.
    pub(crate) fn capture(&self, variable: &Variable) -> Option<Rc<SharedVariable>> {
        let local = variable.slot.and_then(|slot| {
            let mut local = self.locals[slot].try_borrow_mut().ok()?;
            if let Local::Value(value) = &mut *local {
                *local = Local::Shared(SharedVariable::new(value.take()));
            }
            match &*local {
                Local::Shared(shared) => Some(Rc::clone(shared)),
                _ => None,
            }
        });
        let shared = local.or_else(|| self.own_variable(variable))?;
        self.vm.note_captured(&shared);
        Some(shared)
    }

    /// Makes a new variable.
    #[inline]
    pub(crate) fn declare(&self, storage: &Storage, value: Dynamic) {
        match storage {
            Storage::Slot(slot) => drop(self.locals[*slot].replace(Local::Value(value))),
            Storage::Named(name) => {
                let variable = SharedVariable::new(value);
                self.named.borrow_mut().push((name.clone(), variable));
            }
            Storage::TopLevel(name, number) => {
                let variable = self.vm.declare(name, value);
                self.globals.insert(*number, variable);
            }
        }
    }

    /// The variable that [`declare`](Self::declare) has just made, other than a top-level one.
    pub(crate) fn declared(&self, storage: &Storage) -> Variable {
        let (name, slot) = match storage {
            Storage::Slot(slot) => (ImmutableString::default(), Some(*slot)),
            Storage::Named(name) | Storage::TopLevel(name, _) => (name.clone(), None),
        };
        Variable {
            name,
            slot,
            top_level: None,
            global: None,
            position: Position::NONE,
        }
    }

    /// Every variable that this code can name, for a function that keeps its locals by name. Later
    /// entries shadow earlier ones.
    pub(crate) fn visible(
        &self,
        visibility: Visibility,
    ) -> Vec<(ImmutableString, Rc<SharedVariable>)> {
        let main = visibility.sees_main.then(|| self.vm.main.variables());
        let own = visibility.sees_top_level.then(|| self.globals.variables());
        let top_level = main.into_iter().chain(own).flatten();
        top_level.chain(self.named.borrow().clone()).collect()
    }
}

/// Adds a call to the trace of an error that has left `function`.
#[cold]
fn in_call(
    mut error: Box<EvalAltResult>,
    function: &Function,
    position: Position,
) -> Box<EvalAltResult> {
    if error.is_system_exception() || matches!(*error, EvalAltResult::Exit(..)) {
        error.set_position(position);
        return error;
    }
    let (name, source) = (function.name.to_string(), function.source.to_string());
    EvalAltResult::ErrorInFunctionCall(name, source, error, position).into()
}
