//! One running function, and its variables.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rhai::{Dynamic, Engine, EvalAltResult, ImmutableString, Position};
use smallvec::SmallVec;

use super::lower::THIS;
use super::tree::{Function, Home, Reach, Variable};
use crate::rhai::Outcome;
use crate::rhai::global_scope::{Realm, SharedVariable, in_use};
use crate::rhai::library::Module;
use crate::rhai::vm::Runtime;

/// How deeply script functions may call each other, through Rust or not.
pub(crate) const DEEPEST_CALL: usize = 500;
/// The stack that one function's expressions, and the native code that they call, may need.
pub(crate) const ROOM: usize = if cfg!(debug_assertions) { 768 } else { 256 } * 1024;

pub(crate) type Values = SmallVec<[Dynamic; 4]>;

/// What is known of the calls on one stack. Each task has its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calls {
    /// How many script functions are running.
    pub depth: usize,
    /// Whether one of Rhai's native functions is among their callers.
    pub is_under_native: bool,
}

thread_local! {
    pub(crate) static CALLS: Cell<Calls> = const {
        Cell::new(Calls { depth: 0, is_under_native: false })
    };
}

/// Puts the earlier value of [`CALLS`] back.
pub(crate) struct RestoreCalls(pub Calls);

impl Drop for RestoreCalls {
    #[inline]
    fn drop(&mut self) {
        CALLS.with(|it| it.set(self.0));
    }
}

/// Why a node did not give a value. A value that goes with it is in [`Frame::passed`].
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
pub(crate) fn placed<T>(result: Outcome<T>, position: Position) -> Outcome<T> {
    #[cold]
    fn place(mut error: Box<EvalAltResult>, position: Position) -> Box<EvalAltResult> {
        if error.position().is_none() {
            error.set_position(position);
        }
        error
    }
    result.map_err(|error| place(error, position))
}

pub(crate) enum Local {
    Value(Dynamic),
    /// A closure has captured it.
    Shared(Rc<SharedVariable>),
    /// An unbound `this`, or a name that a closure found nothing to capture for.
    Absent,
}

/// Where a variable is.
pub(crate) enum Place<'a> {
    /// It holds a [`Local::Value`].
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

    pub fn is_captured(&self) -> bool {
        matches!(self, Self::Shared(variable) if variable.is_captured.get())
    }
}

pub(crate) struct Frame<'a> {
    pub vm: &'a Runtime,
    pub engine: &'a Engine,
    /// The top-level variables, and through them the file.
    pub realm: &'a Rc<Realm>,
    pub source: &'a ImmutableString,
    pub(crate) function: Option<&'a Function>,
    pub(crate) caller: Option<&'a Frame<'a>>,
    pub(crate) locals: SmallVec<[RefCell<Local>; 6]>,
    /// The variables of a function that keeps them by name, the latest last.
    pub(crate) named: RefCell<Vec<(ImmutableString, Rc<SharedVariable>)>>,
    /// The modules that its blocks have imported.
    pub(crate) imports: RefCell<Vec<(ImmutableString, Module)>>,
    /// How many arrays and maps `this` is inside.
    pub(crate) this_depth: usize,
    /// The value of a `break` or a `return`.
    pub(crate) passed: Cell<Dynamic>,
}

/// The `this` of a call, and how many arrays and maps it is inside.
pub(crate) type This<'t> = Option<(&'t mut Dynamic, usize)>;

/// All that a call of a script function starts with.
pub(crate) struct Invocation<'i> {
    pub function: &'i Function,
    pub realm: &'i Rc<Realm>,
    pub captures: &'i [Option<Rc<SharedVariable>>],
    /// The caller's variables, for `f!()`.
    pub inherited: Vec<(ImmutableString, Rc<SharedVariable>)>,
    pub position: Position,
}

impl<'i> Invocation<'i> {
    #[inline]
    pub fn new(function: &'i Function, realm: &'i Rc<Realm>, position: Position) -> Self {
        Self {
            function,
            realm,
            captures: &[],
            inherited: Vec::new(),
            position,
        }
    }
}

/// Gives `this` back to its place, however the call ends.
struct Lent<'t, 'f>(&'t mut Dynamic, &'f RefCell<Local>);

impl Drop for Lent<'_, '_> {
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
        realm: &'a Rc<Realm>,
        source: &'a ImmutableString,
    ) -> Self {
        Self {
            vm,
            engine,
            realm,
            source,
            function: None,
            caller: None,
            locals: SmallVec::new(),
            named: RefCell::default(),
            imports: RefCell::default(),
            this_depth: 0,
            passed: Cell::default(),
        }
    }

    /// Runs one of a file's top-level statements, or else all. Returns the value of the last, and
    /// whether a `return` gave that.
    pub fn run_file(&self, file: &Function, only: Option<usize>) -> Outcome<(Dynamic, bool)> {
        let (all, has_returned) = (&*file.body.statements, Cell::new(false));
        let statements = only.map_or(all, |it| &all[it..=it]);
        let run = |frame: &Frame<'_>| {
            frame
                .statements(statements)
                .inspect_err(|_| has_returned.set(true))
        };
        let value = self.enter(
            Invocation::new(file, self.realm, Position::NONE),
            None,
            &mut [],
            run,
        )?;
        Ok((value, has_returned.get()))
    }

    /// Calls a script function. It takes `args`.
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

    fn enter(
        &self,
        invocation: Invocation<'_>,
        this: This<'_>,
        args: &mut [Dynamic],
        run: impl FnOnce(&Frame<'_>) -> Run,
    ) -> Outcome {
        let Invocation {
            function, realm, ..
        } = invocation;
        let outer = RestoreCalls(CALLS.get());
        let depth = outer.0.depth + 1;
        if depth > DEEPEST_CALL || self.vm.governing.is_ticking.get() {
            self.check_call(depth, function, invocation.position)?;
        }
        CALLS.with(|it| it.set(Calls { depth, ..outer.0 }));

        let mut frame = Frame::new(self.vm, self.engine, realm, &function.source);
        (frame.caller, frame.function) = (Some(self), Some(function));
        frame.named = invocation.inherited.into();
        frame.locals.push(Local::Absent.into());
        let captures = invocation.captures.iter();
        let captures = captures.map(|it| it.clone().map_or(Local::Absent, Local::Shared));
        let params = captures.chain(args.iter_mut().map(|it| Local::Value(it.take())));
        if function.uses_names {
            frame.name_parameters(function, params);
        } else {
            frame.locals.extend(params.map(RefCell::new));
            (frame.locals).resize_with(function.slots, || Local::Absent.into());
        }
        frame.this_depth = this.as_ref().map_or(0, |it| it.1);
        let _lent = this.map(|(this, _)| {
            frame.locals[THIS].replace(Local::Value(this.take()));
            Lent(this, &frame.locals[THIS])
        });
        match crate::sys::stack::with_room(ROOM, || run(&frame))? {
            Ok(value) => Ok(value),
            Err(Exit::Error(error)) => Err(error),
            Err(Exit::Return | Exit::Break | Exit::Continue) => Ok(frame.passed.take()),
        }
    }

    #[cold]
    fn check_call(&self, depth: usize, function: &Function, position: Position) -> Outcome<()> {
        if depth > DEEPEST_CALL {
            let why = format!("too much recursion: calls are nested over {DEEPEST_CALL} deep");
            return Err(why.into());
        }
        // A file's top-level statements are no call to Rhai.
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

    /// Checks the limits on time, memory and operations, if the VM has any.
    #[inline(always)]
    pub(crate) fn tick(&self, position: Position) -> Outcome<()> {
        if self.vm.governing.is_ticking.get() {
            return self.tick_slowly(position);
        }
        Ok(())
    }

    #[inline(never)]
    fn tick_slowly(&self, position: Position) -> Outcome<()> {
        self.vm.check_limits(position)?;
        if self.vm.governing.counts_operations.get() {
            // Only Rhai can run the host's `on_progress`, and count its operations.
            let _ = self.hand_off(None, &rhai::Expr::Unit(position))?;
        }
        Ok(())
    }

    /// `None` for a name that is no variable here.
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
        let found = own.or_else(|| self.vm.globals.variable(variable.global?));
        found.map(Place::Shared)
    }

    /// One that is kept by name, or a top-level one of this file.
    #[inline]
    fn own_variable(&self, variable: &Variable) -> Option<Rc<SharedVariable>> {
        let named = self.named.borrow();
        match named.iter().rfind(|it| it.0 == variable.name) {
            Some((_, found)) => Some(Rc::clone(found)),
            None => self.realm.variable(variable.top_level?),
        }
    }

    /// The place to assign to. A `Script` that assigns to a global gets a variable of its own.
    #[inline(always)]
    pub(crate) fn place_to_assign(&self, variable: &Variable) -> Outcome<Option<Place<'_>>> {
        let place = self.place(variable);
        if let (Some(Place::Shared(found)), Some(own), Some(global)) =
            (&place, variable.top_level, variable.global)
            && (self.vm.globals.variable(global)).is_some_and(|it| Rc::ptr_eq(&it, found))
        {
            let copy = SharedVariable::new(found.copy(&variable.name)?);
            self.realm.insert(own, Rc::clone(&copy));
            return Ok(Some(Place::Shared(copy)));
        }
        Ok(place)
    }

    /// Shares a variable with a closure. `None` for a name that is no variable of this code's own.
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
    pub(crate) fn declare(&self, home: &Home, value: Dynamic) {
        match home {
            Home::Slot(slot) => drop(self.locals[*slot].replace(Local::Value(value))),
            Home::Named(name) => {
                let variable = SharedVariable::new(value);
                self.named.borrow_mut().push((name.clone(), variable));
            }
            Home::TopLevel(name, number) => {
                let variable = self.vm.declare(name, value);
                self.realm.insert(*number, variable);
            }
        }
    }

    /// The variable that [`declare`](Self::declare) has just made, other than a top-level one.
    pub(crate) fn declared(&self, home: &Home) -> Variable {
        let (name, slot) = match home {
            Home::Slot(slot) => (ImmutableString::default(), Some(*slot)),
            Home::Named(name) | Home::TopLevel(name, _) => (name.clone(), None),
        };
        Variable {
            name,
            slot,
            top_level: None,
            global: None,
            position: Position::NONE,
        }
    }

    /// Every variable that code here can name, of a function that keeps them by name. Later ones
    /// hide earlier ones.
    pub(crate) fn visible(&self, reach: Reach) -> Vec<(ImmutableString, Rc<SharedVariable>)> {
        let globals = reach.sees_globals.then(|| self.vm.globals.variables());
        let own = reach.sees_top_level.then(|| self.realm.variables());
        let top_level = globals.into_iter().chain(own).flatten();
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
