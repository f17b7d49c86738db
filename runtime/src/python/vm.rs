//! A Python VM: one turn with the process's interpreter.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;

use super::fast::method_cache::{Memo, Method};
use super::ffi::interpreter::{Gil, Lease};
use super::ffi::layout::outlived;
use super::ffi::object::{ByAddress, Obj};
use super::ffi::payload::{Nodes, Payload};
use super::ffi::{object, payload as node};
use super::output::Results;
use super::types::shared as kit;
use super::types::shared::kit;
use crate::backend::{Backend, Callee, Source, Suspect};
use crate::binding::{
    Argument, Class, Enumeration, ModuleDef, Override, Record, Sink, SlotRef, View,
};
use crate::handle::Token;
use crate::sys::catch_panic;
use crate::vm::{VmState, enter_fast};
use crate::{Error, Language, Object, Result, Vm};

thread_local! {
    /// The open VM, on its own thread only. The pointer owns a count.
    static CURRENT: Cell<*const Interp> = const { Cell::new(ptr::null()) };
}

/// The table that a Python type was made from.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Class(&'static Class),
    Record(&'static Record),
    Enumeration(&'static Enumeration),
}

/// Every Python reference that a VM holds. They all go when it closes.
#[derive(Default)]
pub(super) struct Held {
    /// By the address of their table.
    pub types: ByAddress<Obj>,
    /// By the address of their type.
    pub tables: ByAddress<Table>,
    /// By the address of their table, then by number.
    pub enumerators: ByAddress<ByAddress<Obj>>,
    /// The names of virtual members, by slot id.
    pub slot_names: Vec<Option<Obj>>,
    pins: Vec<Option<Obj>>,
    free_pins: Vec<Token>,
    /// A `Session` of `glue/host.py`.
    session: Option<Obj>,
}

/// The address of a table, and its type.
type RecentType = Cell<Option<(usize, NonNull<pyo3::ffi::PyObject>)>>;

pub(crate) struct Interp {
    pub(super) shared: VmState,
    /// Marks the functions and flat structs of this VM. It is never 0.
    pub(super) stamp: u64,
    pub(super) nodes: Nodes,
    pub(super) governing: super::limits::LimitState,
    /// No Python code runs while this is borrowed.
    pub(super) held: RefCell<Held>,
    /// Some of the types in `held`, by a hash of their table's address.
    recent_types: [RecentType; 64],
    pub(super) memo: Box<Memo>,
    pub(super) results: Results,
    this: Weak<Self>,
    lease: Cell<Option<Lease>>,
    /// The state of its thread, which the lease keeps alive. Null once it has closed.
    thread: Cell<*mut pyo3::ffi::PyThreadState>,
}

pub(crate) fn start() -> Result<Vm> {
    let (started, vm) =
        start_with(|watcher| Ok(kit().host().call_method1("Session", (watcher,))?))?;
    catch_panic(|| super::load::add_importer(&vm.session()?))?;
    Ok(started)
}

/// `session` makes a `Session` of `glue/host.py`, given the collector's watcher.
pub(super) fn start_with(session: impl FnOnce(Obj) -> Result<Obj>) -> Result<(Vm, Rc<Interp>)> {
    static NEXT_STAMP: AtomicU64 = AtomicU64::new(1);
    let lease = Lease::take()?;
    let session = match catch_panic(|| {
        kit::prepare()?;
        let watcher = wrap_pyfunction!(node::watch_collector, object::py())?;
        session(watcher.into_any())
    }) {
        Ok(session) => session,
        Err(error) => {
            lease.give_back(&Gil::hold());
            return Err(error);
        }
    };
    let vm = Rc::new_cyclic(|this| Interp {
        shared: VmState::new(Language::Python),
        stamp: NEXT_STAMP.fetch_add(1, Ordering::Relaxed),
        nodes: Nodes::default(),
        governing: Default::default(),
        held: RefCell::new(Held {
            session: Some(session),
            ..Held::default()
        }),
        recent_types: [const { Cell::new(None) }; 64],
        memo: Box::default(),
        // SAFETY: it is prepared just below.
        results: unsafe { Results::new() },
        this: Weak::clone(this),
        lease: Cell::new(Some(lease)),
        // SAFETY: the interpreter is running.
        thread: Cell::new(unsafe { pyo3::ffi::PyGILState_GetThisThreadState() }),
    });
    vm.prepare_results();
    CURRENT.set(Rc::into_raw(Rc::clone(&vm)));
    Ok((Vm::from_backend(Rc::clone(&vm) as _)?, vm))
}

impl Interp {
    /// The open VM, if this is its thread.
    #[inline]
    pub(super) fn current() -> Option<Rc<Self>> {
        let current = CURRENT.get();
        // SAFETY: the pointer came from `Rc::into_raw`, and still owns that count.
        (!current.is_null()).then(|| unsafe {
            Rc::increment_strong_count(current);
            Rc::from_raw(current)
        })
    }

    /// The same without a count.
    ///
    /// # Safety
    /// It must not be used after any code has run that could close it.
    #[inline(always)]
    pub(super) unsafe fn current_briefly<'a>() -> Option<&'a Self> {
        // SAFETY: the pointer owns a count until the VM closes.
        unsafe { CURRENT.get().as_ref() }
    }

    pub(super) fn backend(&self) -> Result<Rc<dyn Backend>> {
        Ok(self.this.upgrade().ok_or_else(outlived)?)
    }

    #[inline]
    pub(super) fn check_open(&self) -> Result<()> {
        if self.thread.get().is_null() {
            Err(outlived())
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn gil(&self) -> Gil {
        Gil::hold_as(self.thread.get())
    }

    /// Whether [`hold`](Self::hold) would have nothing to do.
    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        Gil::is_held_by(self.thread.get()) && !node::has_orphans()
    }

    /// Starts a call from Rust.
    #[inline(always)]
    pub(super) fn hold(&self) -> Result<Gil> {
        self.check_open()?;
        let gil = self.gil();
        self.nodes.adopt_orphans();
        Ok(gil)
    }

    pub(super) fn session(&self) -> Result<Obj> {
        self.held.borrow().session.clone().ok_or_else(outlived)
    }

    /// Calls a method of the session.
    pub(super) fn ask(&self, method: &str, args: &[Obj]) -> Result<Obj> {
        object::call(&object::member(&self.session()?, method)?, args)
    }

    pub(super) fn main(&self) -> Result<Obj> {
        object::member(&self.session()?, "main")
    }

    #[inline(always)]
    pub(super) fn known_type<T>(&self, table: &'static T) -> Option<Obj> {
        let address = object::address(table);
        let recent = &self.recent_types[(address as u32).wrapping_mul(0x9e37_79b9) as usize >> 26];
        match recent.get() {
            // SAFETY: `held` has it, since closing forgets these first.
            Some((it, ty)) if it == address => {
                Some(unsafe { Obj::from_borrowed_ptr(object::py(), ty.as_ptr()) })
            }
            _ => self.find_type(address, recent),
        }
    }

    #[cold]
    #[inline(never)]
    fn find_type(&self, table: usize, recent: &RecentType) -> Option<Obj> {
        let ty = self.held.borrow().types.get(&table)?.clone();
        recent.set(NonNull::new(ty.as_ptr()).map(|it| (table, it)));
        Some(ty)
    }

    #[inline(always)]
    pub(super) fn table_of(&self, ty: *mut pyo3::ffi::PyTypeObject) -> Option<Table> {
        self.held.borrow().tables.get(&ty.addr()).copied()
    }

    /// Records a new type. Its members come afterwards, since they may refer to it.
    pub(super) fn add_type(&self, table: Table, ty: &Obj) -> Result<()> {
        self.check_open()?;
        let address = match table {
            Table::Class(it) => object::address(it),
            Table::Record(it) => object::address(it),
            Table::Enumeration(it) => object::address(it),
        };
        let mut held = self.held.borrow_mut();
        if held.types.contains_key(&address) {
            return Err(Error::new(
                "a finalizer used a type while it was being set up",
            ));
        }
        held.types.insert(address, ty.clone());
        held.tables.insert(ty.as_ptr().addr(), table);
        Ok(())
    }

    pub(super) fn pin(&self, value: &Obj) -> Result<Object> {
        self.check_open()?;
        let backend = self.backend()?;
        let held = &mut *self.held.borrow_mut();
        let token = held.free_pins.pop().unwrap_or_else(|| {
            held.pins.push(None);
            held.pins.len() - 1
        });
        held.pins[token] = Some(value.clone());
        Ok(Object::pinned(backend, token))
    }

    #[inline]
    pub(super) fn pinned(&self, token: Token) -> Result<Obj> {
        self.held
            .borrow()
            .pins
            .get(token)
            .cloned()
            .flatten()
            .ok_or_else(outlived)
    }

    fn owner(&self, owner: Option<Token>) -> Result<Obj> {
        owner.map_or_else(|| self.main(), |token| self.pinned(token))
    }

    /// Lets go of all that Rust holds in Python: script halves and pinned values.
    fn cut_ties(&self) {
        for node in self.nodes.snapshot() {
            let object = match &*node.payload.borrow() {
                Payload::Instance(link) => link.object().keep(),
                _ => continue,
            };
            if object
                .home()
                .is_some_and(|(vm, _)| vm.state().id == self.shared.id)
            {
                let classes = object.class().into_iter().chain(object.added_interfaces());
                let overridden = node.object().map(|wrapper| {
                    let slots = classes.flat_map(Class::all_slots);
                    slots
                        .filter(|slot| self.has_override(&wrapper, *slot))
                        .map(|slot| slot.id)
                        .collect()
                });
                object.lose_half(overridden);
            }
            object.unroot_in(self.shared.id);
        }
        // The tokens stay taken, since their owners will still release them.
        let pins: Vec<_> = self
            .held
            .borrow_mut()
            .pins
            .iter_mut()
            .map(Option::take)
            .collect();
        drop(pins);
    }

    /// Runs a step of closing. No caller is left to hear of a failure.
    fn finish(&self, step: &str) {
        let _ = catch_panic(|| self.ask(step, &[]));
        self.nodes.adopt_orphans();
    }
}

impl Backend for Interp {
    #[inline]
    fn state(&self) -> &VmState {
        &self.shared
    }

    fn coroutines(&self) -> &dyn crate::backend::Coroutines {
        self
    }

    fn globals(&self) -> &dyn crate::backend::Globals {
        self
    }

    fn console(&self) -> &dyn crate::backend::Console {
        self
    }

    fn limiter(&self) -> &dyn crate::backend::Limiter {
        self
    }

    fn install(&self, module: &'static ModuleDef) -> Result<()> {
        let _gil = self.hold()?;
        catch_panic(|| self.install_module(module, "").map(drop))
    }

    fn run(&self, source: &Source<'_>) -> Result<()> {
        let _gil = self.hold()?;
        let args = [object::text(source.text)?, object::text(source.name)?];
        self.ask("run", &args).map(drop)
    }

    fn reloads(&self) -> &dyn crate::backend::Reloads {
        self
    }

    fn scripts(&self) -> &dyn crate::backend::Scripts {
        self
    }

    fn get(&self, owner: Option<Token>, name: &str, result: &mut dyn Sink) -> Result<bool> {
        let _gil = self.hold()?;
        let (object, name) = (self.owner(owner)?, object::text(name)?);
        // A dict's members are its entries, as a Lua table's are.
        let value = if object.is_instance_of::<pyo3::types::PyDict>() {
            object::entry_of(&object, &name)
        } else {
            object::attribute(&object, &name)?
        };
        value.map_or(Ok(false), |value| {
            result.accept(self.input(&value)).map(|()| true)
        })
    }

    fn set(&self, owner: Option<Token>, name: &str, value: &dyn Argument) -> Result<()> {
        let _gil = self.hold()?;
        let (object, value) = (self.owner(owner)?, self.make(|out| value.emit(out))?);
        if object.is_instance_of::<pyo3::types::PyDict>() {
            let set = object::member(&object, "__setitem__")?;
            return object::call(&set, &[object::text(name)?, value]).map(drop);
        }
        object::set_attribute(&object, &object::text(name)?, &value)
    }

    fn call(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        let _gil = self.hold()?;
        let Some(result) = self.invoke(callee, args)? else {
            return Ok(false);
        };
        self.deliver(&result, results).map(|()| true)
    }

    fn run_override(
        self: Rc<Self>,
        half: Token,
        slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        let outcome = match self.known_method(half, slot) {
            Some((_, Method::Native)) => return Ok(false),
            Some((wrapper, Method::Override(function))) => enter_fast(
                &self,
                #[inline(always)]
                || self.call_known(function, wrapper, call),
            ),
            None => None,
        };
        match outcome {
            Some(Ok(())) => Ok(true),
            Some(Err(error)) => Err(call.failed(error)),
            None => {
                std::hint::cold_path();
                call.run_slow()
            }
        }
    }

    fn overrides(&self, half: Token, slot: SlotRef) -> bool {
        let Ok(_gil) = self.hold() else { return false };
        self.nodes
            .get(half)
            .object()
            .is_some_and(|wrapper| self.has_override(&wrapper, slot))
    }

    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()> {
        let _gil = self.hold()?;
        let value = self.pinned(pinned)?;
        result.accept(self.input(&value))
    }

    fn same(&self, a: Token, b: Token) -> bool {
        let Ok(_gil) = self.hold() else { return a == b };
        let (Ok(a), Ok(b)) = (self.pinned(a), self.pinned(b)) else {
            return a == b;
        };
        // Each `orc.growl` is a new object, yet it is the same callback.
        a.is(&b)
            || super::call::bound_method(&a)
                .is_some_and(|a| Some(a) == super::call::bound_method(&b))
    }

    fn release(&self, token: Token) {
        if self.thread.get().is_null() {
            return;
        }
        let _gil = self.gil();
        let mut held = self.held.borrow_mut();
        let value = held.pins.get_mut(token).and_then(Option::take);
        held.free_pins.push(token);
        drop(held);
        drop(value);
    }

    fn is_held_by_script(&self, wrapper: Token) -> bool {
        let _gil = self.gil();
        // One count is the root, and one is made here.
        (self.nodes.get(wrapper).object()).is_some_and(|it| object::count(&it) > 2)
    }

    fn carriers(&self) -> Vec<(Token, View)> {
        let carried = |node: Rc<node::Node>| match &*node.payload.try_borrow().ok()? {
            Payload::View(view) => Some((node.token(), view.clone())),
            Payload::Callable(callable) => Some((node.token(), callable.value.clone())),
            _ => None,
        };
        self.nodes
            .snapshot()
            .into_iter()
            .filter_map(carried)
            .collect()
    }

    fn root(&self, wrapper: Token) -> bool {
        if self.thread.get().is_null() {
            return false;
        }
        let _gil = self.gil();
        self.nodes
            .get(wrapper)
            .object()
            .map(Obj::into_ptr)
            .is_some()
    }

    fn unroot(&self, wrapper: Token) {
        let _gil = self.gil();
        if let Some(wrapper) = self.nodes.get(wrapper).object() {
            // SAFETY: `root` left this count, and `wrapper` holds another.
            unsafe { pyo3::ffi::Py_DECREF(wrapper.as_ptr()) };
        }
    }

    fn collect_garbage(&self) -> Result<()> {
        let _gil = self.hold()?;
        self.ask("collect", &[]).map(drop)
    }

    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        self.check_open()?;
        let _gil = self.gil();
        Ok(super::collect::reachable(self, suspects))
    }

    fn saves(&self) -> &dyn crate::backend::Saves {
        self
    }

    fn prepare_to_close(&self) {
        if let Ok(_gil) = self.hold() {
            self.finish("run_exit_handlers");
        }
    }

    fn close(&self) {
        let Some(lease) = self.lease.take() else {
            return;
        };
        let gil = Gil::hold();
        self.lift_limits();
        // In this order, as many finalizers as possible still find their globals and the engine.
        self.finish("withdraw");
        self.cut_ties();
        self.finish("clear");
        self.thread.set(ptr::null_mut());
        self.cut_ties();
        self.nodes.empty();
        // SAFETY: `start` stored this count, and only the holder of the lease gets here.
        let _current = unsafe { Rc::from_raw(CURRENT.replace(ptr::null())) };
        self.recent_types.iter().for_each(|it| it.set(None));
        let session = self.held.take().session;
        if let Some(session) = session {
            let _ = catch_panic(|| Ok(session.call_method0("close")?));
        }
        lease.give_back(&gil);
    }
}
