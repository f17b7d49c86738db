//! A Python VM: the state of one `Vm` while it has the use of the process's interpreter.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::ptr;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU32, Ordering};

use super::fast::construct::Recipes;
use super::fast::enum_cache::EnumCache;
use super::fast::method_cache::{Method, MethodCache};
use super::fast::results::Results;
use super::fast::text_cache::TextCache;
use super::fast::type_cache::TypeCache;
use super::ffi::interpreter::{self, Lease};
use super::ffi::payload::{PayloadCell, PayloadStore};
use super::ffi::{ByAddress, payload, version};
use super::prelude::*;
use super::types::shared;
use crate::backend::{Backend, Callee, Source, Suspect};
use crate::binding::{
    Argument, Class, Enumeration, ModuleDef, Override, Record, RootedHalf, Sink, SlotRef, View,
};
use crate::handle::{Token, WrapperAddress};
use crate::sys::catch_panic;
use crate::vm::{VmState, enter_fast};
use crate::{Language, Object, Vm};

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

pub(crate) struct Interp {
    pub(super) state: VmState,
    /// For hot paths. It is valid only inside a slot, or inside `hold`.
    pub(super) py: Python<'static>,
    /// Tells the functions and inline structs of this VM from those of earlier ones. It is never 0.
    pub(super) stamp: u32,
    pub(super) payloads: PayloadStore,
    pub(super) limit_state: super::limits::LimitState,
    #[cfg(observable)]
    pub(super) observed: super::observe::Observed,
    /// No Python code runs while this is borrowed.
    pub(super) held: RefCell<Held>,
    pub(super) type_cache: TypeCache,
    pub(super) text_cache: Box<TextCache>,
    pub(super) enum_cache: Box<EnumCache>,
    pub(super) method_cache: Box<MethodCache>,
    pub(super) recipes: Box<Recipes>,
    pub(super) results: Results,
    /// Whether a script has replaced a virtual method of a native class.
    pub(super) has_patches: Cell<bool>,
    /// Whether another thread has called into it. Only the holder of the GIL uses this.
    pub(super) has_had_visit: Cell<bool>,
    this: Weak<Self>,
    lease: Cell<Option<Lease>>,
    /// The state of its thread, which the lease keeps alive. Null once it has closed.
    pub(super) thread: Cell<*mut pyo3::ffi::PyThreadState>,
}

pub(crate) fn start() -> Result<Vm> {
    let (started, vm) = start_with(|watcher| glue::HOST.call("Session", &[watcher]))?;
    catch_panic(|| super::load::add_importer(&vm.session()?))?;
    catch_panic(|| glue::KINDS.call("show_deprecations", &[]))?;
    Ok(started)
}

/// `session` makes a `Session` of `glue/host.py`, given the entry for `gc.callbacks`.
pub(super) fn start_with(session: impl FnOnce(Obj) -> Result<Obj>) -> Result<(Vm, Rc<Interp>)> {
    static NEXT_STAMP: AtomicU32 = AtomicU32::new(1);
    let lease = Lease::take()?;
    let session = match catch_panic(|| {
        shared::prepare()?;
        let watcher = wrap_pyfunction!(payload::watch_collector, py())?;
        session(watcher.into_any())
    }) {
        Ok(session) => session,
        Err(error) => {
            lease.give_back(|| ());
            return Err(error);
        }
    };
    let vm = Rc::new_cyclic(|this| Interp {
        state: VmState::new(Language::Python, this),
        py: py(),
        stamp: NEXT_STAMP.fetch_add(1, Ordering::Relaxed),
        payloads: PayloadStore::default(),
        limit_state: Default::default(),
        #[cfg(observable)]
        observed: Default::default(),
        held: RefCell::new(Held {
            session: Some(session),
            ..Held::default()
        }),
        type_cache: TypeCache::new(),
        text_cache: Box::new(TextCache::new()),
        enum_cache: Box::default(),
        method_cache: Box::default(),
        recipes: Box::default(),
        results: Results::new(),
        has_patches: Cell::new(false),
        has_had_visit: Cell::new(false),
        this: Weak::clone(this),
        thread: Cell::new(lease.thread),
        lease: Cell::new(Some(lease)),
    });
    vm.prepare_results();
    vm.open();
    Ok((Vm::from_backend(Rc::clone(&vm) as _)?, vm))
}

impl Interp {
    #[inline]
    pub(super) fn none(&self) -> Obj {
        object::none(self.py)
    }

    #[inline]
    pub(super) fn boolean(&self, value: bool) -> Obj {
        object::boolean(self.py, value)
    }

    #[inline]
    pub(super) fn text(&self, value: &str) -> Result<Obj> {
        object::text(self.py, value)
    }

    /// The native object with this token, unless Python has freed it.
    #[inline]
    pub(super) fn object(&self, token: Token) -> Option<Obj> {
        self.payloads.get(token).object(self.py)
    }

    pub(super) fn backend(&self) -> Result<Rc<dyn Backend>> {
        self.state.check_thread()?;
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
    pub(super) fn gil<T>(&self, body: impl FnOnce() -> T) -> T {
        interpreter::with_gil(self.thread.get(), body)
    }

    /// Whether [`hold`](Self::hold) would have nothing to do.
    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        interpreter::has_gil_as(self.thread.get()) && !payload::has_pending()
    }

    /// Runs a call from Rust. It first takes the GIL, and drops what other threads have freed.
    #[inline(always)]
    pub(super) fn hold<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_open()?;
        self.gil(|| {
            self.payloads.drop_pending();
            body()
        })
    }

    pub(super) fn session(&self) -> Result<Obj> {
        self.held.borrow().session.clone().ok_or_else(outlived)
    }

    /// Calls a method of the session.
    pub(super) fn call_session(&self, method: &str, args: &[Obj]) -> Result<Obj> {
        object::call_member(&self.session()?, method, args)
    }

    pub(super) fn main(&self) -> Result<Obj> {
        object::member(&self.session()?, "main")
    }

    #[inline(always)]
    pub(super) fn table_of(&self, ty: *mut pyo3::ffi::PyTypeObject) -> Option<Table> {
        self.held.borrow().tables.get(&ty.addr()).copied()
    }

    /// Records a new type. Its members are added afterwards, since they may refer to it.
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
        let value = self.held.borrow().pins.get(token).cloned();
        value.flatten().ok_or_else(outlived)
    }

    fn owner(&self, owner: Option<Token>) -> Result<Obj> {
        owner.map_or_else(|| self.main(), |token| self.pinned(token))
    }

    /// Releases every Python object that Rust keeps alive: script halves and pinned values.
    fn release_roots(&self) {
        for cell in self.payloads.cells() {
            let object = match &*cell.payload() {
                Payload::Instance(link) => link.object().keep(),
                _ => continue,
            };
            if object
                .home()
                .is_some_and(|(vm, _)| vm.state().id == self.state.id)
            {
                let classes = object.class().into_iter().chain(object.added_interfaces());
                let slots = classes.flat_map(Class::all_slots);
                let overridden = cell.object(self.py).map(|wrapper| {
                    let slots = slots.filter(|slot| self.has_override(&wrapper, *slot));
                    slots.map(|slot| slot.id).collect()
                });
                object.lose_half(overridden);
            }
            object.unroot_in(self.state.id);
        }
        // The tokens stay taken, since their owners will still release them.
        let empty = vec![None; self.held.borrow().pins.len()];
        let pins = std::mem::replace(&mut self.held.borrow_mut().pins, empty);
        drop(pins);
    }

    /// Runs a step of closing. A failure is ignored, since closing cannot report one.
    fn finish(&self, step: &str) {
        let _ = catch_panic(|| self.call_session(step, &[]));
        self.payloads.drop_pending();
    }
}

impl Backend for Interp {
    #[inline]
    fn state(&self) -> &VmState {
        &self.state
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

    #[cfg(observable)]
    fn call_stack(&self) -> &dyn crate::backend::observe::CallStack {
        self
    }

    #[cfg(feature = "debugger")]
    fn debuggee(&self) -> &dyn crate::backend::observe::Debuggee {
        self
    }

    fn limiter(&self) -> &dyn crate::backend::Limiter {
        self
    }

    fn install(&self, module: &'static ModuleDef) -> Result<()> {
        self.with_gil(|| self.install_module(module, "").map(drop))
    }

    fn run(&self, source: &Source<'_>, result: Option<&mut dyn Sink>) -> Result<()> {
        self.hold(|| {
            let (text, name) = (self.text(source.text)?, self.text(source.name)?);
            let Some(result) = result else {
                return self.call_session("run", &[text, name]).map(drop);
            };
            let value = catch_panic(|| {
                glue::CONSOLE.call(
                    "evaluate",
                    &[text, name, object::member(&self.main()?, "__dict__")?],
                )
            })?;
            result.accept(self.input(&value))
        })
    }

    #[cfg(feature = "reload")]
    fn reloads(&self) -> &dyn crate::backend::Reloads {
        self
    }

    fn scripts(&self) -> &dyn crate::backend::Scripts {
        self
    }

    fn get(&self, owner: Option<Token>, name: &str, result: &mut dyn Sink) -> Result<bool> {
        self.hold(|| {
            let (object, name) = (self.owner(owner)?, self.text(name)?);
            // A dict's members are its entries, as a Lua table's are.
            let value = if object.is_instance_of::<pyo3::types::PyDict>() {
                object::entry_of(&object, &name)
            } else {
                object::attribute(&object, &name)?
            };
            value.map_or(Ok(false), |value| {
                result.accept(self.input(&value)).map(|()| true)
            })
        })
    }

    fn set(&self, owner: Option<Token>, name: &str, value: &dyn Argument) -> Result<()> {
        self.hold(|| {
            let (object, value) = (self.owner(owner)?, self.make(|out| value.emit(out))?);
            if object.is_instance_of::<pyo3::types::PyDict>() {
                return object::call_member(&object, "__setitem__", &[self.text(name)?, value])
                    .map(drop);
            }
            object::set_attribute(&object, &self.text(name)?, &value)
        })
    }

    fn call(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        self.hold(|| {
            let Some(result) = self.invoke(callee, args)? else {
                return Ok(false);
            };
            self.deliver(&result, results).map(|()| true)
        })
    }

    fn call_fast(
        self: Rc<Self>,
        function: Token,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Option<Result<()>> {
        if !self.is_ready() {
            std::hint::cold_path();
            return None;
        }
        enter_fast(
            &self,
            #[inline(always)]
            || self.deliver(&self.call_by_token(function, args)?, results),
        )
    }

    fn run_override(
        self: Rc<Self>,
        half: RootedHalf<'_>,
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
        let overrides = || (self.object(half)).is_some_and(|it| self.has_override(&it, slot));
        self.hold(|| Ok(overrides())).unwrap_or(false)
    }

    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()> {
        self.hold(|| result.accept(self.input(&self.pinned(pinned)?)))
    }

    fn arity(&self, pinned: Token) -> Result<Option<RangeInclusive<usize>>> {
        self.with_gil(|| {
            let found = glue::CONSOLE.call("arity", &[self.pinned(pinned)?])?;
            let found: Option<(usize, Option<usize>)> = found.extract()?;
            Ok(found.map(|(least, most)| least..=most.unwrap_or(usize::MAX)))
        })
    }

    fn same(&self, a: Token, b: Token) -> bool {
        let same = self.hold(|| {
            let (a, b) = (self.pinned(a)?, self.pinned(b)?);
            // Each `orc.growl` is a new object, yet it is the same callback.
            let parts = |it| version::bound_method(it).map(|parts| parts.map(|it| it.as_ptr()));
            Ok(a.is(&b) || parts(&a).is_some_and(|a| Some(a) == parts(&b)))
        });
        same.unwrap_or(a == b)
    }

    fn release(&self, token: Token) {
        if self.thread.get().is_null() {
            return;
        }
        self.gil(|| {
            let mut held = self.held.borrow_mut();
            let value = held.pins.get_mut(token).and_then(Option::take);
            held.free_pins.push(token);
            drop(held);
            drop(value);
        });
    }

    fn is_held_by_script(&self, wrapper: Token) -> bool {
        self.gil(|| {
            // One count is the root, and one is made here.
            self.object(wrapper)
                .is_some_and(|it| object::count(&it) > 2)
        })
    }

    fn carriers(&self) -> Vec<(Token, View)> {
        let carried = |cell: &PayloadCell| match &*cell.try_payload()? {
            Payload::View(view) => Some((cell.token(), view.clone())),
            Payload::Callable(callable) => Some((cell.token(), callable.value.clone())),
            _ => None,
        };
        self.payloads.cells().filter_map(carried).collect()
    }

    fn root(&self, wrapper: Token) -> Option<WrapperAddress> {
        if self.thread.get().is_null() {
            return None;
        }
        self.gil(|| self.payloads.get(wrapper).root(self.py))
    }

    fn unroot(&self, wrapper: Token) {
        self.gil(|| {
            self.payloads.get(wrapper).unroot(self.py);
        });
    }

    fn collect_garbage(&self) -> Result<()> {
        self.hold(|| self.call_session("collect", &[]).map(drop))
    }

    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        self.check_open()?;
        self.gil(|| Ok(super::collect::reachable(self, suspects)))
    }

    fn saves(&self) -> &dyn crate::backend::Saves {
        self
    }

    fn prepare_to_close(&self) {
        let _ = self.hold(|| {
            self.finish("run_exit_handlers");
            Ok(())
        });
    }

    fn close(&self) {
        let Some(lease) = self.lease.take() else {
            return;
        };
        lease.give_back(|| {
            self.lift_limits();
            #[cfg(observable)]
            self.end_observation();
            // In this order, as many finalizers as possible still find their globals and the engine.
            self.finish("withdraw");
            self.release_roots();
            self.finish("clear");
            self.thread.set(ptr::null_mut());
            self.release_roots();
            let _this = self.close_payloads();
            self.type_cache.clear();
            self.text_cache.clear();
            self.enum_cache.clear();
            let session = self.held.take().session;
            if let Some(session) = session {
                let _ = catch_panic(|| Ok(session.call_method0("close")?));
            }
        });
    }
}
