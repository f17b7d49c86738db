//! Function pointers: closures, and pointers to a script's `fn`.
//!
//! Rhai's own functions, such as `map`, call a pointer by its name, but Rhai does not know our
//! functions. So each of our pointers names a *relay*: a small function that Rhai does know, and
//! that calls the [`Closure`] in the pointer's first curried argument.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use rhai::{
    Dynamic, EvalAltResult, EvalContext, FnPtr, ImmutableString, NativeCallContext, Position,
    ScriptFuncDef, Shared,
};

use super::frame::{Calls, Frame, Invocation, RestoreCalls, This, Values, located};
use super::hand_off::{Hook, Stubs};
use super::tree::{Function, Variable};
use crate::Tracer;
use crate::binding::Container;
use crate::rhai::current::current;
use crate::rhai::global_scope::{GlobalScope, SharedVariable};
use crate::rhai::types::instance::Running;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RawArgs};
use crate::sys::thread::ThreadBound;

pub(crate) const RELAY: &str = "anon$relay";
/// The target of one of our function pointers: a closure or a named `fn`.
pub(crate) struct Closure {
    globals: Rc<GlobalScope>,
    body: Body,
    /// A cache of this closure with the code from the latest reload.
    successor: RefCell<Option<Rc<Closure>>>,
}

enum Body {
    /// A `fn`, which is looked up at each call, and so follows a reload.
    Named(ImmutableString),
    Anonymous(Anonymous),
}

/// A closure's code, and what it captured when it was made.
struct Anonymous {
    function: Rc<Function>,
    captures: Box<[Option<Rc<SharedVariable>>]>,
    /// The method that it was made in, which says what `base` means.
    method: Option<Running>,
}

impl Closure {
    fn new(globals: &Rc<GlobalScope>, body: Body) -> Rc<Self> {
        Rc::new(Self {
            globals: Rc::clone(globals),
            body,
            successor: RefCell::default(),
        })
    }

    #[inline]
    pub fn of(pointer: &FnPtr) -> Option<Rc<Self>> {
        Kind::with(pointer.curry().first()?, |kind| match kind {
            Kind::Closure(closure) => Some(Rc::clone(closure)),
            _ => None,
        })
    }

    /// This closure with its newest code, if a reload has replaced its code.
    #[inline]
    fn successor(&self) -> Option<Rc<Self>> {
        let code = &self.anonymous()?.function;
        let is_replaced = code.successor.borrow().is_some();
        is_replaced.then(|| self.remake())?
    }

    #[inline]
    fn anonymous(&self) -> Option<&Anonymous> {
        match &self.body {
            Body::Anonymous(it) => Some(it),
            Body::Named(_) => None,
        }
    }

    #[cold]
    fn remake(&self) -> Option<Rc<Self>> {
        let next = |it: &Rc<Function>| it.successor.borrow().clone();
        let is_current = |it: &Rc<Self>| {
            it.anonymous()
                .is_some_and(|it| next(&it.function).is_none())
        };
        let known = self.successor.borrow().clone().filter(is_current);
        let (None, Some(old)) = (&known, self.anonymous()) else {
            return known;
        };
        let (function, captures) = (&old.function, &old.captures);
        let newest = std::iter::successors(Some(Rc::clone(function)), next).last()?;
        let capture = |wanted: (&ImmutableString, bool)| {
            let own = function.captures().zip(captures).find(|it| it.0 == wanted);
            own.and_then(|it| it.1.clone())
                .or_else(|| self.globals.variable_named(wanted.0))
        };
        let captures: Box<[_]> = newest.captures().map(capture).collect();
        // A missing variable may be declared later in the reload, so only a complete result is
        // cached.
        let is_complete = captures.iter().all(Option::is_some);
        let body = Body::Anonymous(Anonymous {
            function: newest,
            captures,
            method: old.method.clone(),
        });
        let new = Self::new(&self.globals, body);
        self.successor.replace(is_complete.then(|| Rc::clone(&new)));
        Some(new)
    }

    /// The address of the closure's current code, which identifies that code. It is 0 for a `fn`.
    pub fn code(&self) -> usize {
        let successor = self.successor();
        let newest = successor.as_deref().unwrap_or(self).anonymous();
        newest.map_or(0, |it| Rc::as_ptr(&it.function).addr())
    }

    /// The variables that it captures, other than top-level ones.
    pub fn captured(&self) -> Vec<(ImmutableString, Rc<SharedVariable>)> {
        let successor = self.successor();
        let newest = successor.as_deref().unwrap_or(self).anonymous().into_iter();
        let all = newest.flat_map(|it| it.function.captures().zip(&it.captures));
        let own = all.filter(|it| !it.0.1);
        own.filter_map(|it| Some((it.0.0.clone(), it.1.clone()?)))
            .collect()
    }

    pub fn name(&self) -> ImmutableString {
        match &self.body {
            Body::Named(name) => name.clone(),
            Body::Anonymous(it) => it.function.name.clone(),
        }
    }

    /// Its code. A `fn` may have several overloads, of which this is the last.
    fn function(&self) -> Option<Rc<Function>> {
        match &self.body {
            Body::Anonymous(it) => Some(Rc::clone(&it.function)),
            Body::Named(name) => {
                let count = self.globals.file.parameter_counts(name).pop()?;
                self.globals.file.function(name, count, None)
            }
        }
    }

    /// Where its body starts.
    pub fn origin(&self) -> crate::sys::Origin {
        let start = |it: Rc<Function>| crate::rhai::report::origin(&it.source, it.position);
        self.function().map(start).unwrap_or_default()
    }

    /// Its name if it is a `fn`, and where its code starts.
    #[cfg(feature = "rhai-tasks")]
    pub fn describe(&self) -> (Option<String>, crate::sys::Origin) {
        let name = (!self.is_anonymous()).then(|| self.name().to_string());
        let start = |it: Rc<Function>| {
            let position = it.body.statements.first()?.position;
            Some(crate::rhai::report::origin(&it.source, position))
        };
        (name, self.function().and_then(start).unwrap_or_default())
    }

    /// How many arguments each of its overloads takes.
    pub fn parameter_counts(&self) -> Vec<usize> {
        let successor = self.successor();
        match &successor.as_deref().unwrap_or(self).body {
            Body::Anonymous(it) => vec![it.function.params.len() - it.captures.len()],
            Body::Named(name) => self.globals.file.parameter_counts(name),
        }
    }

    pub fn is_defined_in(&self, globals: &Rc<GlobalScope>) -> bool {
        Rc::ptr_eq(&self.globals, globals)
    }

    pub fn is_anonymous(&self) -> bool {
        self.anonymous().is_some()
    }

    /// Whether both run the same code on the same variables.
    pub fn is_same(&self, other: &Self) -> bool {
        let captures = |closure: &Self| -> Vec<_> {
            let all = closure.anonymous().into_iter().flat_map(|it| &it.captures);
            all.map(|it| it.as_ref().map(Rc::as_ptr)).collect()
        };
        Rc::ptr_eq(&self.globals, &other.globals)
            && self.name() == other.name()
            && captures(self) == captures(other)
    }
}

impl Container for Closure {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(successor) = &*self.successor.borrow() {
            tracer.container(successor);
        }
        tracer.container(&self.globals);
        if let Some(own) = self.anonymous() {
            let captures = own.captures.iter().flatten();
            captures.for_each(|it| tracer.container(it));
            let bases = own.method.iter().flat_map(|it| &it.base);
            bases.for_each(|it| tracer.container(it));
        }
    }
}

/// The relays made so far, one name for each set of argument counts. Rhai's `map` and similar
/// functions try several counts in turn, so a relay must exist only for the counts that its target
/// accepts.
#[derive(Default)]
pub(crate) struct Relays {
    template: Option<ScriptFuncDef>,
    pointers: Vec<(Vec<usize>, FnPtr)>,
    pub module: Shared<rhai::Module>,
}

impl Relays {
    #[cold]
    fn add(&mut self, counts: &[usize], stubs: &mut Stubs) -> Outcome<FnPtr> {
        let template = (self.template.take()).map_or_else(|| stubs.make(Hook::Relay), Ok)?;
        let name = format!("{RELAY}{}$", self.pointers.len());
        let relays = counts.iter().map(|&count| {
            let mut relay = template.clone();
            relay.name = name.as_str().into();
            relay.params = (0..=count)
                .map(|it| format!("argument {it}").into())
                .collect();
            let relay = Shared::new(relay);
            Shared::make_mut(&mut self.module).set_script_fn(Shared::clone(&relay));
            relay
        });
        let fewest = relays.min_by_key(|it| it.params.len());
        let pointer = FnPtr::from(fewest.ok_or("a function has no overload")?);
        self.template = Some(template);
        self.pointers.push((counts.to_vec(), pointer.clone()));
        Ok(pointer)
    }
}

impl Runtime {
    /// A pointer to `closure`, which takes one of these numbers of arguments.
    fn pointer(&self, closure: Rc<Closure>, counts: &[usize]) -> Outcome<FnPtr> {
        let mut relays = self.relays.borrow_mut();
        let mut pointer = match relays.pointers.iter().find(|it| it.0 == counts) {
            Some((_, pointer)) => pointer.clone(),
            None => {
                self.invalidate_caches();
                relays.add(counts, &mut self.stubs.borrow_mut())?
            }
        };
        pointer.add_curry(Kind::Closure(closure).wrap());
        Ok(pointer)
    }

    /// A pointer to the `fn` of this name in a file, if it has one.
    pub(crate) fn pointer_to(
        &self,
        globals: &Rc<GlobalScope>,
        name: &str,
    ) -> Outcome<Option<FnPtr>> {
        let counts = globals.file.parameter_counts(name);
        let make = || self.pointer(Closure::new(globals, Body::Named(name.into())), &counts);
        (!counts.is_empty()).then(make).transpose()
    }

    /// Calls `function` from Rust. `label` names it in errors and tracebacks.
    pub(crate) fn invoke(
        &self,
        function: &FnPtr,
        this: Option<&mut Dynamic>,
        mut args: Values,
        label: impl FnOnce() -> Option<String>,
    ) -> Outcome {
        let (engine, callee) = (self.engine()?, Callee::of_pointer(function));
        let frame = Frame::new(self, &engine, &self.main, &self.main.file.name);
        let (given, this) = (args.len(), this.map(|it| (it, 0)));
        let result = self.guarded(|_| frame.call_pointer(&callee, this, &mut args, Position::NONE));
        result.or_else(|error| match (*error, &callee) {
            (EvalAltResult::Exit(value, _), _) => Ok(value),
            (
                EvalAltResult::ErrorInFunctionCall(name, source, inner, at),
                Callee::Script(own, _),
            ) if name == own.name() => {
                let name = label().unwrap_or(name);
                Err(EvalAltResult::ErrorInFunctionCall(name, source, inner, at).into())
            }
            (EvalAltResult::ErrorFunctionNotFound(..), Callee::Script(own, curried)) => {
                Err(miscounted(own, curried.len(), given, label()).into())
            }
            (other, _) => Err(other.into()),
        })
    }
}

#[cold]
fn miscounted(closure: &Closure, curried: usize, given: usize, label: Option<String>) -> String {
    let name = closure.name();
    let count = closure.parameter_counts().into_iter().min();
    let Some(count) = count.map(|it| it.saturating_sub(curried)) else {
        return format!("its file no longer has a function `{name}`");
    };
    let own = (!closure.is_anonymous()).then(|| name.to_string());
    let label = label.or(own).unwrap_or_else(|| "the function".into());
    let plural = if count == 1 { "" } else { "s" };
    format!("{label} takes {count} argument{plural}, got {given}")
}

/// A function pointer that has been taken out of its value, so that calling it holds no lock.
pub(crate) enum Callee {
    /// One of our pointers, with the arguments that a script has curried.
    Script(Rc<Closure>, Values),
    Other(Box<FnPtr>),
}

impl Callee {
    #[inline]
    pub fn of(value: &Dynamic) -> Option<Self> {
        value
            .is_fnptr()
            .then(|| Some(Self::of_pointer(&*value.read_lock::<FnPtr>()?)))?
    }

    #[inline]
    fn of_pointer(pointer: &FnPtr) -> Self {
        match Closure::of(pointer) {
            Some(closure) if pointer.curry().len() == 1 => Self::Script(closure, Values::new()),
            Some(closure) => Self::Script(closure, pointer.iter_curry().skip(1).cloned().collect()),
            None => Self::Other(pointer.clone().into()),
        }
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(crate) fn closure(&self, function: &Rc<Function>, names: &[Variable]) -> Outcome {
        crate::vm::when_due(self.vm);
        let captures = names.iter().map(|variable| match self.capture(variable) {
            // In a `Script`, the variable may be declared after the closure is made.
            None if variable.global.is_none() => self.free_name(variable).map(|_| None),
            captured => Ok(captured),
        });
        let body = Body::Anonymous(Anonymous {
            function: Rc::clone(function),
            captures: captures.collect::<Outcome<_>>()?,
            method: self.vm.running.borrow().last().cloned(),
        });
        let count = function.params.len() - names.len();
        let closure = Closure::new(self.globals, body);
        Ok(self.vm.pointer(closure, &[count])?.into())
    }

    /// A pointer to the `fn` or the global that code here would call by this name, if there is one.
    pub(crate) fn pointer_to(&self, name: &str) -> Outcome<Option<FnPtr>> {
        match self.globals_defining(name) {
            Some(globals) => self.vm.pointer_to(globals, name),
            None => self.pointer_to_global(name),
        }
    }

    #[inline]
    pub(crate) fn call_pointer(
        &self,
        callee: &Callee,
        this: This<'_>,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome {
        match callee {
            Callee::Script(closure, curried) if curried.is_empty() => {
                self.call_closure(closure, this, args, position)
            }
            Callee::Script(closure, curried) => {
                let given = args.iter_mut().map(Dynamic::take);
                let all = curried.iter().cloned().chain(given);
                self.call_closure(closure, this, &mut all.collect::<Values>(), position)
            }
            Callee::Other(pointer) => self.call_other(pointer, this, args, position),
        }
    }

    fn call_closure(
        &self,
        closure: &Closure,
        this: This<'_>,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome {
        let successor = closure.successor();
        let closure = successor.as_deref().unwrap_or(closure);
        match &closure.body {
            Body::Anonymous(own)
                if own.function.params.len() == own.captures.len() + args.len() =>
            {
                let mut invocation = Invocation::new(&own.function, &closure.globals, position);
                invocation.captures = &own.captures;
                let (method, receiver) = (own.method.as_ref(), this.as_ref().map(|it| &*it.0));
                let _running = method.and_then(|it| self.vm.resume_method(it, receiver));
                self.invoke(invocation, this, args)
            }
            Body::Named(name)
                if let Some(function) = closure.globals.file.function(name, args.len(), None) =>
            {
                let invocation = Invocation::new(&function, &closure.globals, position);
                self.invoke(invocation, this, args)
            }
            Body::Named(name) if self.global_function(name).is_some() => {
                let this = this.map(|it| it.0.clone());
                let all = this.into_iter().chain(args.iter_mut().map(Dynamic::take));
                self.call_by_name(name, &mut all.collect::<Values>(), position)
            }
            _ => {
                let types: Vec<_> = args.iter().map(|it| self.vm.type_of(it)).collect();
                let signature = format!("{} ({})", closure.name(), types.join(", "));
                Err(EvalAltResult::ErrorFunctionNotFound(signature, position).into())
            }
        }
    }

    /// Calls a native callback, or a pointer that has only a name.
    #[inline(never)]
    fn call_other(
        &self,
        pointer: &FnPtr,
        this: This<'_>,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome {
        let (name, count) = (pointer.fn_name(), pointer.curry().len() + args.len());
        let is_callback = Kind::of_function(pointer).is_some();
        if let Some((function, globals)) = self.function_named(name, count).filter(|_| !is_callback)
        {
            let given = args.iter_mut().map(Dynamic::take);
            let all = pointer.iter_curry().cloned().chain(given);
            let invocation = Invocation::new(&function, &globals, position);
            return self.invoke(invocation, this, &mut all.collect::<Values>());
        }
        let depth = this.as_ref().map_or(0, |it| it.1);
        for arg in &*args {
            located(self.check_storable(arg, depth + 1), position)?;
        }
        let (state, _calling) = (self.rhai_state()?, self.calling());
        let context = NativeCallContext::from((self.engine, name, None, &state, position));
        let mut this = this.map(|it| it.0).filter(|_| !is_callback);
        let result = pointer.call_raw(&context, this.as_deref_mut(), args);
        let result = located(result, position)?;
        this.map_or(Ok(()), |it| self.check_growth(it))?;
        self.check_storable(&result, 0).map(|()| result.flatten())
    }
}

/// Runs a call from one of Rhai's native functions into our evaluator. The arguments are the last
/// `count` variables in the scope of `context`.
fn from_native(
    context: &mut EvalContext,
    count: usize,
    call: impl FnOnce(&Frame<'_>, This<'_>, &mut [Dynamic]) -> Outcome,
) -> Outcome {
    let scope = context.scope_mut();
    let names: smallvec::SmallVec<[rhai::Identifier; 4]> =
        scope.iter_raw().take(count).map(|it| it.0.into()).collect();
    let mut take = |name: &rhai::Identifier| match scope.get_mut(name) {
        Some(value) => value.take().flatten(),
        None => scope
            .get(name)
            .map_or(Dynamic::UNIT, Dynamic::flatten_clone),
    };
    let mut args: Values = names.iter().rev().map(&mut take).collect();
    let engine = context.engine();
    under_native(engine, context.this_ptr_mut(), |frame, this| {
        call(frame, this, &mut args)
    })
}

/// Runs `call` in a frame for a script function that one of Rhai's native functions calls.
#[inline(always)]
pub(super) fn under_native(
    engine: &rhai::Engine,
    this: Option<&mut Dynamic>,
    call: impl FnOnce(&Frame<'_>, This<'_>) -> Outcome,
) -> Outcome {
    let vm = current()?;
    let outer = RestoreCalls(Calls::current());
    let mut calls = outer.0;
    calls.is_under_native = true;
    calls.make_current();
    let caller = vm.calling.borrow().clone();
    let globals = caller.unwrap_or_else(|| Rc::clone(&vm.main));
    let frame = Frame::new(&vm, engine, &globals, &globals.file.name);
    let depth = vm.limits.element_depth.get();
    let result = call(&frame, this.map(|it| (it, depth)))?;
    // The native function may store the result in a container.
    frame.check_storable(&result, depth.max(1)).map(|()| result)
}

/// Makes one of our pointers lead straight to its closure, which is much faster than a relay. It
/// suits only a function that passes no `this`, tries one number of arguments and keeps no pointer.
pub(super) fn bypass_relay(value: &mut Dynamic) {
    let Some(Callee::Script(closure, curried)) = Callee::of(value) else {
        return;
    };
    let closure = ThreadBound::new(closure);
    let call = move |context: NativeCallContext<'_>, args: &mut RawArgs<'_>| {
        let closure = closure
            .get()
            .ok_or("this function belongs to another thread")?;
        let mut values = Values::new();
        args.iter_mut()
            .for_each(|it| values.push(it.take().flatten()));
        under_native(context.engine(), None, |frame, _| {
            frame.call_closure(closure, None, &mut values, Position::NONE)
        })
    };
    #[expect(deprecated, reason = "Rhai marks its volatile API so")]
    if let Ok(mut pointer) = FnPtr::from_fn("comparer", call) {
        pointer.extend(curried);
        *value = pointer.into();
    }
}

/// The body of a relay.
pub(crate) fn relay(context: &mut EvalContext) -> Outcome {
    let count = context.scope().len();
    from_native(context, count, |frame, this, args| {
        let closure = args.first().and_then(|it| Kind::of(it).ok()?);
        let Some(Kind::Closure(closure)) = closure else {
            return Err("this function has lost its script".into());
        };
        frame.call_closure(&closure, this, &mut args[1..], Position::NONE)
    })
}

/// The body of a stub, through which Rhai calls the script's `function` by name.
pub(crate) fn stub(context: &mut EvalContext, function: &Weak<Function>) -> Outcome {
    let function = function
        .upgrade()
        .ok_or("this function has been replaced")?;
    from_native(context, function.params.len(), |frame, this, args| {
        let (name, this_type) = (&function.name, function.this_type.as_deref());
        let own = frame.globals.file.function(name, args.len(), this_type);
        let globals = own.map_or(&frame.vm.main, |_| frame.globals);
        let invocation = Invocation::new(&function, globals, Position::NONE);
        frame.invoke(invocation, this, args)
    })
}
