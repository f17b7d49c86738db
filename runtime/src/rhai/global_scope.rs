//! Variables that outlive a call: top-level ones, captured ones, and containers in script fields.
//!
//! A [`GlobalScope`] holds the top-level variables of one file or `Script`. Each is a
//! [`SharedVariable`].

use std::cell::{Cell, RefCell, RefMut};
use std::rc::{Rc, Weak};

use rhai::{Dynamic, EvalAltResult, ImmutableString, Position};

use super::Outcome;
use super::current::{COUNTERS, THREAD};
use super::library::File;
use super::vm::Runtime;
use crate::binding::Container;
use crate::handle::Population;
use crate::{Error, ErrorKind, Result, Tracer};

/// How many variables may be in the middle of being dropped, one inside the other.
const MAX_DROP_DEPTH: u32 = 4;

/// A variable on the heap, which closures, scopes and fields can share.
pub(super) struct SharedVariable {
    value: RefCell<Dynamic>,
    /// Rhai treats a captured variable differently in a few places, as `is_shared` shows.
    pub is_captured: Cell<bool>,
    /// Set once it is captured, since only then can it be in a cycle that has no object in it.
    counted: Cell<Option<Population>>,
}

#[cold]
pub(super) fn in_use(name: &str) -> Box<EvalAltResult> {
    let name = if name.is_empty() { "this" } else { name };
    EvalAltResult::ErrorDataRace(name.into(), Position::NONE).into()
}

impl SharedVariable {
    pub fn new(value: Dynamic) -> Rc<Self> {
        Rc::new(Self {
            value: value.into(),
            is_captured: Cell::new(false),
            counted: Cell::new(None),
        })
    }

    /// Borrows the value. Fails while a method is running on an array or a map inside it.
    #[inline]
    pub fn lock(&self, name: &str) -> Outcome<RefMut<'_, Dynamic>> {
        self.value.try_borrow_mut().map_err(|_| in_use(name))
    }

    #[inline]
    pub fn copy(&self, name: &str) -> Outcome {
        Ok(self.value.try_borrow().map_err(|_| in_use(name))?.clone())
    }

    /// Looks at the value, unless it is locked.
    pub fn inspect<R>(&self, look: impl FnOnce(&Dynamic) -> R) -> Option<R> {
        Some(look(&*self.value.try_borrow().ok()?))
    }

    /// Stores `value` and returns the old one, or returns `None` if the variable is locked.
    pub fn replace(&self, value: Dynamic) -> Option<Dynamic> {
        let mut place = self.value.try_borrow_mut().ok()?;
        Some(std::mem::replace(&mut place, value))
    }

    pub fn is_constant(&self) -> bool {
        self.inspect(Dynamic::is_read_only) == Some(true)
    }
}

impl Container for SharedVariable {
    fn trace(&self, tracer: &mut Tracer) {
        self.inspect(|value| super::registry::trace(value, tracer));
    }

    fn clear(&self) {
        drop(self.replace(Dynamic::UNIT));
    }
}

// Closures can hold each other in a chain of any length, so recursion could overflow the stack.
impl Drop for SharedVariable {
    fn drop(&mut self) {
        drop_flat(self.value.get_mut().take());
    }
}

/// Drops `value` with bounded recursion. If drops are already nested deeply, the outermost one
/// finishes the job.
pub(super) fn drop_flat(value: Dynamic) {
    struct Nested(u32);
    impl Drop for Nested {
        fn drop(&mut self) {
            COUNTERS.with(|it| it.drop_depth.set(self.0));
        }
    }

    if !(value.is_fnptr() || value.is_array() || value.is_map() || value.is_variant()) {
        return;
    }
    let outer = Nested(COUNTERS.with(|it| it.drop_depth.replace(it.drop_depth.get() + 1)));
    if outer.0 >= MAX_DROP_DEPTH {
        let mut value = Some(value);
        let _ = THREAD.try_with(|it| it.deferred_drops.borrow_mut().extend(value.take()));
        // If the thread is ending, the list is gone. Leaking is then safer than recursing.
        std::mem::forget(value);
        return;
    }
    drop(value);
    while outer.0 == 0
        && let Ok(Some(next)) = THREAD.try_with(|it| it.deferred_drops.borrow_mut().pop())
    {
        drop(next);
    }
}

/// The top-level variables of the VM's main scope, of an imported module, or of one `Script`.
pub(super) struct GlobalScope {
    pub file: Rc<File>,
    /// Indexed by [`File::number`].
    variables: RefCell<Vec<Option<Rc<SharedVariable>>>>,
    _counted: Population,
}

impl GlobalScope {
    pub fn new(file: Rc<File>) -> Rc<Self> {
        Rc::new(Self {
            file,
            variables: RefCell::default(),
            _counted: Population::one(),
        })
    }

    #[inline]
    pub fn variable(&self, number: usize) -> Option<Rc<SharedVariable>> {
        self.variables.borrow().get(number)?.clone()
    }

    pub fn variable_named(&self, name: &str) -> Option<Rc<SharedVariable>> {
        self.variable(self.file.known_number(name)?)
    }

    pub fn exported(&self, alias: &str) -> Option<Rc<SharedVariable>> {
        self.variable(self.file.exported(alias)?)
    }

    /// Every variable, in order of name.
    pub fn variables(&self) -> Vec<(ImmutableString, Rc<SharedVariable>)> {
        let names = self.file.names().into_iter();
        names
            .filter_map(|(name, number)| Some((name, self.variable(number)?)))
            .collect()
    }

    fn put(&self, number: usize, variable: Option<Rc<SharedVariable>>) {
        let mut all = self.variables.borrow_mut();
        if all.len() <= number {
            all.resize(number + 1, None);
        }
        let old = std::mem::replace(&mut all[number], variable);
        drop(all);
        drop(old);
    }

    pub fn insert(&self, number: usize, variable: Rc<SharedVariable>) {
        self.put(number, Some(variable));
    }

    pub fn remove(&self, name: &ImmutableString) {
        self.put(self.file.number(name), None);
    }

    pub fn get(&self, name: &str) -> Result<Option<Dynamic>> {
        let value = self.variable_named(name).map(|it| it.copy(name));
        value.transpose().map_err(|_| locked(name))
    }

    pub fn set(&self, name: &str, value: Dynamic) -> Result<()> {
        let Some(variable) = self.variable_named(name) else {
            self.insert(self.file.number(&name.into()), SharedVariable::new(value));
            return Ok(());
        };
        if variable.is_constant() {
            let message = format!("`{name}` is a constant");
            return Err(Error::of(ErrorKind::Member, message));
        }
        // Written in place, so that the closures that captured it see the new value.
        let old = variable.replace(value);
        old.map(drop).ok_or_else(|| locked(name))
    }
}

pub(super) fn locked(name: &str) -> Error {
    Error::of(ErrorKind::Borrow, format_args!("`{name}` is in use"))
}

impl Container for GlobalScope {
    fn trace(&self, tracer: &mut Tracer) {
        for variable in self.variables.borrow().iter().flatten() {
            tracer.container(variable);
        }
    }

    fn clear(&self) {
        drop(self.variables.take());
    }
}

/// Scopes, classes and captured variables. They can form cycles that no object is in, so the cycle
/// collector starts from them too.
#[derive(Default)]
pub(super) struct Candidates(RefCell<Vec<Weak<dyn Container>>>);

impl Candidates {
    pub fn add(&self, container: &Rc<impl Container>) {
        let mut all = self.0.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
            let room = all.len();
            all.reserve(room);
        }
        all.push(Rc::downgrade(container) as _);
    }

    pub fn all(&self) -> Vec<Rc<dyn Container>> {
        self.0.borrow().iter().filter_map(Weak::upgrade).collect()
    }
}

impl Runtime {
    pub(super) fn note_captured(&self, variable: &Rc<SharedVariable>) {
        if !variable.is_captured.replace(true) {
            variable.counted.set(Some(Population::one()));
            self.candidates.add(variable);
        }
    }
}
