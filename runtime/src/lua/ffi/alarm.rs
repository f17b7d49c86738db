//! Sets Lua's hook only once a call must stop, since a hook about doubles the cost of a script.
//!
//! Lua lets a signal handler set a hook, but not another thread. So one thread watches every VM's
//! deadline, and sends `SIGURG` to the thread of a call that must stop. Programs ignore that signal
//! by default, and seldom use it.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst, fence};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::thread::Thread;
use std::time::Duration;

use crate::lua::prelude::*;
use crate::vm::StopSignal;

/// A signal can come just as Lua changes threads, and so be missed. It is sent again this often.
const RETRY_INTERVAL: Duration = Duration::from_millis(5);
/// Keeps a very short time limit from making the watchdog spin.
const SHORTEST_SLEEP: Duration = Duration::from_micros(500);

thread_local! {
    /// The innermost VM with an alarm that is running a call.
    static RUNNING: AtomicPtr<Interpreter> = const { AtomicPtr::new(ptr::null_mut()) };
}

/// Whether this process is the child of a `fork`, which has no watchdog, and may never get its lock.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

extern "C" fn after_fork() {
    IS_FORKED.store(true, SeqCst);
}

struct Watched {
    signal: Arc<StopSignal>,
    /// Its `pthread_t`.
    thread: usize,
    /// Whether the watchdog may be about to signal that thread, which must then not end.
    is_ringing: AtomicBool,
}

struct Watchdog {
    all: Vec<Arc<Watched>>,
    /// It runs for as long as there is a VM to watch.
    thread: Option<Thread>,
}

fn watchdog() -> MutexGuard<'static, Watchdog> {
    static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog {
        all: Vec::new(),
        thread: None,
    });
    WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_deadlines() {
    loop {
        let mut watchdog = watchdog();
        let Some(sleep) = watchdog.all.iter().map(|it| it.check()).min() else {
            watchdog.thread = None;
            return;
        };
        drop(watchdog);
        std::thread::park_timeout(sleep.max(SHORTEST_SLEEP));
    }
}

impl Watched {
    /// Signals a call that must stop. Returns how long the watchdog may sleep.
    fn check(&self) -> Duration {
        if self.signal.poll().is_none() {
            return self.signal.slack();
        }
        self.is_ringing.store(true, SeqCst);
        fence(SeqCst);
        if self.signal.stop().is_some() {
            // SAFETY: the thread is still in its call, or waits in `Alarm::leave` for the lock.
            unsafe { libc::pthread_kill(self.thread as libc::pthread_t, libc::SIGURG) };
        }
        RETRY_INTERVAL
    }
}

/// Visits the VMs with an alarm that are running a call on this thread.
fn each_running(visit: impl Fn(&Interpreter)) {
    let mut next = RUNNING.with(|it| it.load(SeqCst));
    // SAFETY: a VM is on this list only during a call, which keeps it alive.
    while let Some(vm) = unsafe { next.as_ref() } {
        visit(vm);
        next = (vm.limits.alarm.get()).map_or(ptr::null_mut(), |it| it.outer.load(SeqCst));
    }
}

extern "C" fn on_signal(_: c_int) {
    #[cfg(observable)]
    super::wake::on_signal();
    each_running(|vm| {
        // Any other VM has its hook already, and another thread may be using its Lua.
        if vm.relies_on_alarm() && vm.state().limits.signal.stop().is_some() {
            vm.hook_unlocked();
        }
    });
}

/// Runs as Lua allocates a coroutine, which then copies its maker's hook. No signal could reach it
/// later, since we are not told when it runs.
#[cold]
pub(super) fn before_new_coroutine() {
    each_running(|vm| {
        if vm.relies_on_alarm() {
            vm.hook_unlocked();
        }
    });
}

/// Installs the handler. Returns `false` if the host uses the signal, or blocks it on this thread.
pub(super) fn claim_signal() -> bool {
    let handler = on_signal as extern "C" fn(c_int) as libc::sighandler_t;
    // SAFETY: zeroes are valid for both records, and the handler only does what a signal may.
    unsafe {
        let (mut action, mut blocked): (libc::sigaction, libc::sigset_t) = std::mem::zeroed();
        libc::sigaction(libc::SIGURG, ptr::null(), &raw mut action);
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &raw mut blocked);
        if ![libc::SIG_DFL, handler].contains(&action.sa_sigaction)
            || libc::sigismember(&raw const blocked, libc::SIGURG) != 0
        {
            return false;
        }
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART);
        libc::sigaction(libc::SIGURG, &raw const action, ptr::null_mut()) == 0
    }
}

/// One VM's place on the watchdog's list.
pub(crate) struct Alarm {
    watched: Arc<Watched>,
    /// The VM that was innermost when this one's call began.
    outer: AtomicPtr<Interpreter>,
}

impl Alarm {
    /// `None` if this thread cannot be signalled.
    pub fn start(signal: &Arc<StopSignal>) -> Option<Self> {
        static WATCHES_FORKS: Once = Once::new();
        // SAFETY: the handler only sets a flag.
        WATCHES_FORKS
            .call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(after_fork)) });
        let mut watchdog = Self::works().then(watchdog)?;
        claim_signal().then_some(())?;
        if watchdog.thread.is_none() {
            let builder = std::thread::Builder::new().name("yaga watchdog".into());
            watchdog.thread = Some(builder.spawn(watch_deadlines).ok()?.thread().clone());
        }
        signal.watchdog.set(watchdog.thread.clone()?).ok()?;
        let watched = Arc::new(Watched {
            signal: Arc::clone(signal),
            // SAFETY: it has no requirements.
            thread: unsafe { libc::pthread_self() } as usize,
            is_ringing: AtomicBool::new(false),
        });
        watchdog.all.push(Arc::clone(&watched));
        let outer = AtomicPtr::default();
        Some(Self { watched, outer })
    }

    #[inline]
    pub(super) fn works() -> bool {
        !IS_FORKED.load(SeqCst)
    }

    /// Notes that the outermost call into `vm`, whose alarm this is, has begun.
    pub(super) fn enter(&self, vm: &Interpreter) {
        RUNNING.with(|running| {
            self.outer.store(running.load(SeqCst), SeqCst);
            running.store(ptr::from_ref(vm).cast_mut(), SeqCst);
        });
    }

    /// Notes that it has ended, and that its stop signal has been cleared.
    pub(super) fn leave(&self) {
        RUNNING.with(|it| it.store(self.outer.load(SeqCst), SeqCst));
        if self.watched.is_ringing.load(SeqCst) && Self::works() {
            let _watchdog = watchdog();
            self.watched.is_ringing.store(false, SeqCst);
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if Self::works() {
            watchdog().all.retain(|it| !Arc::ptr_eq(it, &self.watched));
            self.watched.signal.wake_watchdog();
        }
    }
}
