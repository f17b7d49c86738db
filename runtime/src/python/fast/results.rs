//! Calling a thunk, with a ready-made `Out` for its result.
//!
//! A thunk starts by copying its `Out` with wide loads. If that was just written with narrow stores,
//! the processor stalls for a quarter of the whole call. So each VM makes one `Out`, and copies it.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ptr;

use crate::binding::{Function, Native, Out, Output};
use crate::python::prelude::*;

pub struct Results {
    place: Cell<Option<Obj>>,
    /// Points to `place` and to `owner`.
    out: UnsafeCell<MaybeUninit<Out<'static>>>,
    /// Null until `out` has been written.
    owner: Cell<*const Interp>,
}

impl Results {
    pub fn new() -> Self {
        Self {
            place: Cell::new(None),
            out: UnsafeCell::new(MaybeUninit::uninit()),
            owner: Cell::new(ptr::null()),
        }
    }

    /// A destructor can make a call after an outer one has written its result.
    #[inline(always)]
    fn is_taken(&self) -> bool {
        // SAFETY: a `Cell` lends no reference to its value.
        unsafe { &*self.place.as_ptr() }.is_some()
    }
}

impl Interp {
    /// Makes the `Out`, once the VM is at its final address.
    pub(crate) fn prepare_results(&self) {
        let (vm, place) = (self, &self.results.place);
        let out = Out(Output::Python(crate::python::Out { vm, place }));
        // SAFETY: nothing holds a reference to it.
        unsafe { self.results.out.get().cast::<Out<'_>>().write(out) };
        self.results.owner.set(self);
    }

    /// Calls a function with positional arguments, and returns its result.
    #[inline(always)]
    pub(crate) fn call_thunk(
        &self,
        function: &'static Function,
        this: Option<&Native<'_>>,
        args: &[Obj],
    ) -> Result<Obj> {
        if self.is_on_other_thread() {
            return self.call_thunk_elsewhere(function, this, args);
        }
        self.call_thunk_here(function, this, args)
    }

    /// The same, for a caller that is on the VM's thread.
    #[inline(always)]
    pub(crate) fn call_thunk_here(
        &self,
        function: &'static Function,
        this: Option<&Native<'_>>,
        args: &[Obj],
    ) -> Result<Obj> {
        if self.results.is_taken() {
            return self.call_thunk_elsewhere(function, this, args);
        }
        self.take_result(
            #[inline(always)]
            || function.call_in(Some(&self.state), this, self.args(args), || self.out()),
        )
    }

    #[cold]
    #[inline(never)]
    fn call_thunk_elsewhere(
        &self,
        function: &'static Function,
        this: Option<&Native<'_>>,
        args: &[Obj],
    ) -> Result<Obj> {
        self.make(|out| function.call_in(Some(&self.state), this, self.args(args), || out))
    }

    /// Calls on different threads do not nest, so only the VM's own may use the one place.
    #[inline(always)]
    fn is_on_other_thread(&self) -> bool {
        crate::binding::HAS_OTHER_THREADS.load(std::sync::atomic::Ordering::Relaxed)
            && !self.is_here()
    }

    /// The same as [`make`](Self::make), for a `write` that only passes its `Out` on.
    #[inline(always)]
    pub(crate) fn make_fast(&self, write: impl FnOnce(Out<'_>) -> Result<()>) -> Result<Obj> {
        if self.is_on_other_thread() || self.results.is_taken() {
            std::hint::cold_path();
            return self.make(write);
        }
        self.take_result(
            #[inline(always)]
            || write(self.out()),
        )
    }

    #[inline(always)]
    fn out(&self) -> Out<'_> {
        assert!(ptr::eq(self.results.owner.get(), self));
        // SAFETY: `prepare_results` wrote it, and it holds only shared references into `self`.
        unsafe { self.results.out.get().cast::<Out<'_>>().read() }
    }

    /// Returns what `write` wrote to [`out`](Self::out).
    #[inline(always)]
    fn take_result(&self, write: impl FnOnce() -> Result<()>) -> Result<Obj> {
        let outcome = write();
        let result = self.results.place.take();
        outcome.map(|()| result.unwrap_or_else(|| self.none()))
    }
}
