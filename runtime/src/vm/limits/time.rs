//! Stopping a call: when its time is up, or from another thread.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use crate::sys::Instant;
use crate::{Error, ErrorKind, Result, Vm};

/// Why a call must stop.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Stop {
    Interrupted = 1,
    OutOfTime,
    OutOfMemory,
}

const IDLE: u64 = 0;
const EARLIEST: u64 = Stop::OutOfMemory as u64 + 1;
const NEVER: u64 = u64::MAX;

/// Whether the running call may go on. Once it may not, that holds until the call has ended.
#[derive(Debug)]
pub(crate) struct StopSignal {
    /// `IDLE`, a `Stop`, or the running call's deadline. In one word, so that a stop that was
    /// meant for one call cannot land on the next.
    state: AtomicU64,
    /// In nanoseconds.
    limit: AtomicU64,
    epoch: Instant,
    /// The nanoseconds that its clock has stood still.
    #[cfg(feature = "debugger")]
    paused: AtomicU64,
    /// For a language that cannot poll, the thread that does.
    pub watchdog: OnceLock<Thread>,
}

impl Default for StopSignal {
    fn default() -> Self {
        Self {
            state: AtomicU64::new(IDLE),
            limit: AtomicU64::new(NEVER),
            epoch: Instant::now(),
            #[cfg(feature = "debugger")]
            paused: AtomicU64::new(0),
            watchdog: OnceLock::new(),
        }
    }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(NEVER)
}

#[inline]
fn stop_in(state: u64) -> Option<Stop> {
    [Stop::Interrupted, Stop::OutOfTime, Stop::OutOfMemory]
        .into_iter()
        .find(|&it| it as u64 == state)
}

impl StopSignal {
    fn now(&self) -> u64 {
        let now = nanoseconds(self.epoch.elapsed());
        #[cfg(feature = "debugger")]
        let now = now.saturating_sub(self.paused.load(SeqCst));
        now.saturating_add(EARLIEST)
    }

    /// Stops its clock while `body` runs. An interrupt that comes meanwhile stays.
    #[cfg(feature = "debugger")]
    pub fn paused(&self, body: impl FnOnce()) {
        let (before, start) = (self.state.swap(NEVER, SeqCst), Instant::now());
        body();
        self.paused.fetch_add(nanoseconds(start.elapsed()), SeqCst);
        let _ = self.state.compare_exchange(NEVER, before, SeqCst, SeqCst);
        self.wake_watchdog();
    }

    /// Inside [`paused`](Self::paused), gives `body` a time limit of its own. Only an interrupt
    /// stops the paused call too.
    #[cfg(feature = "debugger")]
    pub fn timed_apart<R>(&self, body: impl FnOnce() -> R) -> R {
        let before = self.state.load(SeqCst);
        self.arm(true);
        self.wake_watchdog();
        let result = body();
        let interrupted = Stop::Interrupted as u64;
        let _ = self
            .state
            .fetch_update(SeqCst, SeqCst, |it| (it != interrupted).then_some(before));
        result
    }

    pub(super) fn arm(&self, timed: bool) {
        let deadline = match self.limit.load(Relaxed) {
            limit if timed && limit != NEVER => self.now().saturating_add(limit),
            _ => NEVER,
        };
        self.state.store(deadline, SeqCst);
    }

    pub(super) fn disarm(&self) -> Option<Stop> {
        stop_in(self.state.swap(IDLE, SeqCst))
    }

    pub(super) fn suspended<R>(&self, body: impl FnOnce() -> R) -> R {
        let state = self.state.swap(IDLE, SeqCst);
        let result = body();
        self.state.store(state, SeqCst);
        // It may have found no call running, and gone to sleep for longer than this one has.
        self.wake_watchdog();
        result
    }

    /// The stop that has been ordered, without a look at the clock.
    #[inline]
    pub fn stop(&self) -> Option<Stop> {
        stop_in(self.state.load(Relaxed))
    }

    /// The same, with one.
    #[inline]
    pub fn poll(&self) -> Option<Stop> {
        let state = self.state.load(Relaxed);
        if (EARLIEST..NEVER).contains(&state) && self.now() >= state {
            let late = Stop::OutOfTime as u64;
            let _ = self.state.compare_exchange(state, late, SeqCst, SeqCst);
        }
        self.stop()
    }

    /// Fails if the call must stop.
    pub fn check(&self) -> Result<()> {
        self.poll().map_or(Ok(()), |stop| Err(self.error(stop)))
    }

    /// Stops the running call. Returns `false` if there is none.
    pub fn order(&self, stop: Stop) -> bool {
        let running = |state| (state >= EARLIEST).then_some(stop as u64);
        self.state.fetch_update(SeqCst, SeqCst, running) != Err(IDLE)
    }

    /// How long a watchdog may sleep without missing a deadline.
    pub fn slack(&self) -> Duration {
        let limit = self.limit.load(Relaxed);
        Duration::from_nanos(match self.state.load(Relaxed) {
            deadline @ EARLIEST.. => deadline.saturating_sub(self.now()).min(limit),
            _ => limit,
        })
    }

    pub fn wake_watchdog(&self) {
        self.watchdog.get().inspect(|it| it.unpark());
    }

    #[cold]
    pub fn error(&self, stop: Stop) -> Error {
        let limit = Duration::from_nanos(self.limit.load(Relaxed));
        match stop {
            Stop::Interrupted => Error::of(ErrorKind::Interrupted, "the script was interrupted"),
            Stop::OutOfTime => Error::of(
                ErrorKind::Interrupted,
                format_args!("the script ran past its time limit of {limit:?}"),
            ),
            Stop::OutOfMemory => crate::sys::allocator::out_of_memory(),
        }
    }
}

impl super::Limits {
    /// In a sandbox, gives a test for whether a call that started now would have run out of time.
    pub fn sandbox_deadline(&self) -> impl Fn() -> bool {
        let limit = self.signal.limit.load(Relaxed);
        let applies = self.sandboxed.get() && limit != NEVER;
        let deadline = applies.then(|| self.signal.now().saturating_add(limit));
        move || deadline.is_some_and(|it| self.signal.now() >= it)
    }
}

/// Stops a VM's running call from any thread. [`Vm::interrupter`] gives one.
#[derive(Clone, Debug)]
pub struct Interrupter(Arc<StopSignal>);

impl Interrupter {
    /// Makes the call that is running fail with [`ErrorKind::Interrupted`]. If none is running,
    /// this does nothing and returns `false`.
    pub fn interrupt(&self) -> bool {
        let running = self.0.order(Stop::Interrupted);
        self.0.wake_watchdog();
        running
    }
}

impl Vm {
    /// Sets how long each later call from Rust may take, with all the calls inside it. One that
    /// takes longer fails with [`ErrorKind::Interrupted`], which scripts cannot swallow.
    ///
    /// ```
    /// # #[cfg(feature = "mlua")] {
    /// let vm = yaga::Vm::lua()?;
    /// vm.set_time_limit(Some(std::time::Duration::from_millis(5)))?;
    /// let error = vm.run("while true do end").unwrap_err();
    /// assert_eq!(error.kind(), yaga::ErrorKind::Interrupted);
    /// # }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`interrupter`](Self::interrupter).
    pub fn set_time_limit(&self, limit: Option<Duration>) -> Result<()> {
        if limit.is_some() {
            self.watch()?;
        }
        let signal = &self.backend().state().limits.signal;
        signal
            .limit
            .store(limit.map_or(NEVER, nanoseconds), Relaxed);
        signal.wake_watchdog();
        Ok(())
    }

    /// A handle with which another thread can stop this VM's calls.
    ///
    /// It cannot stop a Lua coroutine that a script has already made, unless that is a task.
    ///
    /// # Errors
    /// If a Rhai VM is first asked while it runs a script or has a task that waits, or Python's
    /// watchdog thread cannot start.
    pub fn interrupter(&self) -> Result<Interrupter> {
        self.watch()?;
        let signal = &self.backend().state().limits.signal;
        Ok(Interrupter(Arc::clone(signal)))
    }

    fn watch(&self) -> Result<()> {
        self.backend().limiter().watch()?;
        self.backend().state().limits.active.set(true);
        Ok(())
    }
}
