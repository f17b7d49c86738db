//! How the debugger's and the profiler's threads ask for the attention of a thread that runs scripts.
//!
//! They only set flags here. The script's thread reads those wherever it is safe to look at its
//! calls: as a native call or a call from Rust starts or ends, and between a script's lines.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::{BindingState, Function, Hooks, LOCAL};
use crate::handle::Upper;

/// One thread's flags. All its VMs share them.
#[derive(Default)]
pub(crate) struct Attention {
    flags: AtomicU8,
    /// The number of the VM that was entered last, or 0 while the thread is in none.
    pub innermost: AtomicU64,
    /// The nanoseconds that the profiler has counted since the thread last changed sides.
    pub new_time: AtomicU64,
    /// Those that are known to be a script's, and wait for a look at its calls.
    pub script_time: AtomicU64,
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// There is new time, which belongs to the side that the thread is on.
    Tick = 1,
    /// The profiler wants to see a script's calls.
    Sample = 2,
    /// The editor has changed something, or a step is under way.
    Editor = 4,
}

impl Attention {
    pub fn of_this_thread() -> Arc<Self> {
        thread_local!(static OWN: Arc<Attention> = Arc::default());
        OWN.try_with(Arc::clone).unwrap_or_default()
    }

    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        self.flags.load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.load(Relaxed) & flag as u8 != 0
    }

    pub fn raise(&self, flag: Flag) {
        self.flags.fetch_or(flag as u8, SeqCst);
    }

    /// Lowers a flag, and returns whether it was up.
    pub fn take(&self, flag: Flag) -> bool {
        self.has(flag) && self.flags.fetch_and(!(flag as u8), SeqCst) & flag as u8 != 0
    }

    /// Takes all the time that no sample has yet.
    pub fn take_time(&self) -> u64 {
        self.new_time.swap(0, Relaxed) + self.script_time.swap(0, Relaxed)
    }
}

/// The native function that is running, unless it has called a script.
pub(crate) fn running_native() -> Option<&'static Function> {
    LOCAL.with(|it| it.native.get())
}

#[inline(always)]
pub(crate) fn replace_running_native(new: Option<&'static Function>) -> Option<&'static Function> {
    LOCAL.with(|it| it.native.replace(new))
}

/// Whether the running native function has called a script before.
#[inline(always)]
pub(crate) fn has_called_back() -> bool {
    LOCAL.with(|it| it.native.get().is_some() && it.has_called_back.get())
}

/// Makes `native` the running function again, after a script that it has called.
#[inline(always)]
pub(crate) fn return_to(native: Option<&'static Function>) {
    replace_running_native(native);
    LOCAL.with(|it| it.has_called_back.set(true));
}

/// Marks a native function as the running one, until it is dropped.
pub(super) struct NativeCall<'a> {
    vm: Option<&'a BindingState>,
    outer: Option<&'static Function>,
}

impl<'a> NativeCall<'a> {
    #[inline(always)]
    pub fn start(vm: Option<&'a BindingState>, function: &'static Function) -> Self {
        settle_time(vm);
        let outer = replace_running_native(Some(function));
        LOCAL.with(|it| it.has_called_back.set(false));
        Self { vm, outer }
    }
}

impl Drop for NativeCall<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        settle_time(self.vm);
        replace_running_native(self.outer);
    }
}

#[inline(always)]
fn settle_time(vm: Option<&BindingState>) {
    if cfg!(feature = "profiler") && vm.is_some_and(|vm| vm.attention.has(Flag::Tick)) {
        Upper::settle_time();
    }
}
