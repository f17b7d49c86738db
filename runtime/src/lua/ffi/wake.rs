//! Lets another thread make a running script call its hook, which costs nothing until then.
//!
//! Lua allows setting a hook at any instant, provided that the script's thread is not running meanwhile.
//! On Unix a signal handler does that. On Windows the waking thread suspends the script's.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

use crate::backend::observe::Waker;
use crate::lua::prelude::*;
use crate::vm::observe::lock;

type Running = AtomicPtr<api::lua_State>;

thread_local! {
    /// The innermost Lua thread that runs a script, in any VM.
    static RUNNING: Running = const { AtomicPtr::new(ptr::null_mut()) };
    static REACHABLE: Reachable = Reachable(Arc::new(Mutex::new(system::Thread::current())));
}

/// Makes a Lua thread the one that is woken, until this is dropped. It must not outlive that thread.
pub(super) struct Wakeable(RawState);

impl Wakeable {
    #[inline(always)]
    pub fn new(thread: RawState) -> Self {
        RUNNING.with(|it| {
            let outer = it.load(Acquire);
            it.store(thread, Release);
            Self(outer)
        })
    }
}

impl Drop for Wakeable {
    #[inline(always)]
    fn drop(&mut self) {
        RUNNING.with(|it| it.store(self.0, Release));
    }
}

/// # Safety
/// The thread that owns `running` must be alive, and interrupted or suspended.
unsafe fn hook_running(running: &Running) {
    let thread = running.load(Acquire);
    if !thread.is_null() {
        // SAFETY: it is listed only while it is alive, and nothing else uses it now.
        unsafe { super::hook::set_count(thread, 1) };
    }
}

#[cfg(unix)]
pub(super) fn on_signal() {
    // SAFETY: the handler has interrupted this thread.
    RUNNING.with(|it| unsafe { hook_running(it) });
}

/// Empties itself as its thread ends.
struct Reachable(Arc<Mutex<Option<system::Thread>>>);

impl Drop for Reachable {
    fn drop(&mut self) {
        lock(&self.0).take();
    }
}

/// Wakes the script that is running on this thread.
pub(crate) fn waker() -> Result<Waker> {
    let own = REACHABLE.try_with(|it| Arc::clone(&it.0)).ok();
    let own = own
        .filter(|it| lock(it).is_some())
        .ok_or_else(|| Error::new(system::UNREACHABLE))?;
    Ok(Arc::new(move || {
        if let Some(thread) = &*lock(&own) {
            // SAFETY: the thread cannot end while this holds the lock.
            unsafe { thread.wake() };
        }
    }))
}

#[cfg(unix)]
mod system {
    pub const UNREACHABLE: &str =
        "watching Lua needs the signal SIGURG, which this program uses or blocks";

    pub struct Thread(usize);

    impl Thread {
        pub fn current() -> Option<Self> {
            // SAFETY: it has no requirements.
            super::super::alarm::claim_signal()
                .then(|| Self(unsafe { libc::pthread_self() } as usize))
        }

        /// # Safety
        /// The thread must be alive.
        pub unsafe fn wake(&self) {
            // SAFETY: promised by the caller.
            unsafe { libc::pthread_kill(self.0 as libc::pthread_t, libc::SIGURG) };
        }
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle, RawHandle};

    use super::{RUNNING, Running, hook_running};

    pub const UNREACHABLE: &str =
        "watching Lua needs a handle to its thread, which Windows refuses";

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThread() -> RawHandle;
        safe fn GetCurrentThreadId() -> u32;
        fn SuspendThread(thread: RawHandle) -> u32;
        fn ResumeThread(thread: RawHandle) -> u32;
        fn GetThreadContext(thread: RawHandle, context: *mut Context) -> i32;
    }

    /// Room for the `CONTEXT` of any processor.
    #[repr(C, align(16))]
    struct Context([u32; 512]);

    /// The position of `ContextFlags`, and `CONTEXT_CONTROL`.
    const FLAGS: (usize, u32) = match (cfg!(target_arch = "x86_64"), cfg!(target_arch = "x86")) {
        (true, _) => (12, 0x10_0001),
        (_, true) => (0, 0x1_0001),
        _ => (0, 0x40_0001),
    };

    pub struct Thread {
        handle: OwnedHandle,
        id: u32,
        /// The address of its `RUNNING`.
        running: usize,
    }

    impl Thread {
        pub fn current() -> Option<Self> {
            // SAFETY: this handle is always open. Its copy names this thread on any other too.
            let own = unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) };
            Some(Self {
                handle: own.try_clone_to_owned().ok()?,
                id: GetCurrentThreadId(),
                running: RUNNING.with(|it| std::ptr::from_ref(it).expose_provenance()),
            })
        }

        /// # Safety
        /// The thread must be alive.
        pub unsafe fn wake(&self) {
            let (thread, mut context) = (self.handle.as_raw_handle(), Context([0; 512]));
            context.0[FLAGS.0] = FLAGS.1;
            // SAFETY: its `RUNNING` lives as long as it does. Reading its context waits until it has
            // really stopped, and nothing here takes a lock that it could hold.
            unsafe {
                if self.id != GetCurrentThreadId() && SuspendThread(thread) != u32::MAX {
                    if GetThreadContext(thread, &raw mut context) != 0 {
                        hook_running(&*std::ptr::with_exposed_provenance::<Running>(self.running));
                    }
                    ResumeThread(thread);
                }
            }
        }
    }
}
