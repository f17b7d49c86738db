//! The sampling profiler.
//!
//! A thread of its own counts time, and raises a flag at each tick. If a native function is running,
//! that takes the sample as it returns. Otherwise the script is woken, and takes it.

mod profile;
mod speedscope;

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

pub use profile::{Profile, ProfileEntry};

use super::observe::{self, Remote, calls, running_vms};
use super::open_vms;
use crate::backend::observe::ScriptFrame;
use crate::binding::attention::{Attention, Flag, running_native};
use crate::sys::Instant;
use crate::sys::allocator::unmetered;
use crate::{Error, ErrorKind, Result};

const SHORTEST_INTERVAL: Duration = Duration::from_micros(100);

/// While a native function runs for long, its script is woken only at every so many ticks.
const TICKS_BETWEEN_WAKES: u64 = 16;

#[derive(Default)]
struct Recording {
    /// The samples up to the last call of [`Profiler::frame`], and those since.
    earlier: Profile,
    recent: Profile,
}

thread_local!(static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) });

/// Samples the scripts of every VM on the thread that started it, and the native functions that
/// they call. Dropping it stops it.
///
/// ```
/// # #[cfg(feature = "mlua")] {
/// let vm = yaga::Vm::lua()?;
/// let profiler = yaga::Profiler::start()?;
/// vm.run("local n = 0 for i = 1, 1e6 do n = n + i end")?;
/// let profile = profiler.stop();
/// println!("{profile}");
/// assert!(profile.to_speedscope().contains("speedscope"));
/// # }
/// # Ok::<(), yaga::Error>(())
/// ```
#[derive(Debug)]
pub struct Profiler {
    /// The ticker ends when its sender is dropped.
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Profiler {
    /// Starts to take 1,000 samples a second, from the next call into a script on.
    ///
    /// # Errors
    /// If this thread has a profiler already, or no thread can be started. With a Lua VM on Unix, if the
    /// program has its own use for `SIGURG`.
    pub fn start() -> Result<Self> {
        Self::with_interval(Duration::from_millis(1))
    }

    /// Like [`start`](Self::start), with this time between two samples.
    ///
    /// # Errors
    /// If that is less than 0.1 ms, and as [`start`](Self::start).
    pub fn with_interval(interval: Duration) -> Result<Self> {
        if interval < SHORTEST_INTERVAL {
            let message =
                format!("expected an interval of {SHORTEST_INTERVAL:?} or more, got {interval:?}");
            return Err(Error::of(ErrorKind::Value, message));
        }
        if is_running() {
            return Err(Error::new("this thread already has a profiler"));
        }
        let (remote, (sender, receiver)) = (observe::begin()?, mpsc::channel());
        let builder = std::thread::Builder::new().name("yaga profiler".into());
        let thread = builder.spawn(move || tick(&remote, interval, &receiver));
        let ticker = Some((sender, thread.inspect_err(|_| observe::end())?));
        RECORDING.set(Some(Recording::default()));
        open_vms()
            .iter()
            .for_each(|vm| vm.call_stack().set_sampled(true));
        Ok(Self {
            ticker,
            _stays_on_its_thread: PhantomData,
        })
    }

    /// The samples since the last call of this, or since the start. Call it once in each frame.
    #[must_use]
    pub fn frame(&self) -> Profile {
        settle_time();
        let take = |all: &mut Recording| {
            all.earlier.merge(&all.recent);
            std::mem::take(&mut all.recent)
        };
        unmetered(|| RECORDING.with_borrow_mut(|it| it.as_mut().map(take).unwrap_or_default()))
    }

    /// Stops it, and gives all its samples.
    #[must_use]
    pub fn stop(self) -> Profile {
        let _last = self.frame();
        RECORDING.take().unwrap_or_default().earlier
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.ticker.take() {
            drop(sender);
            let _ = thread.join();
        }
        let _ = RECORDING.try_with(RefCell::take);
        open_vms()
            .iter()
            .for_each(|vm| vm.call_stack().set_sampled(false));
        let attention = Attention::of_this_thread();
        let _ = (
            attention.take(Flag::Tick),
            attention.take(Flag::Sample),
            attention.take_time(),
        );
        observe::end();
    }
}

fn tick(remote: &Arc<Remote>, interval: Duration, stop: &Receiver<()>) {
    let (attention, mut last, mut count) = (&remote.attention, Instant::now(), 0_u64);
    while stop.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        let now = Instant::now();
        let elapsed = (now - std::mem::replace(&mut last, now)).as_nanos() as u64;
        if attention.innermost.load(Relaxed) == 0 {
            continue;
        }
        let was_taken = attention.new_time.fetch_add(elapsed, Relaxed) == 0;
        attention.raise(Flag::Tick);
        attention.raise(Flag::Sample);
        count += 1;
        if was_taken || count.is_multiple_of(TICKS_BETWEEN_WAKES) {
            remote.wake();
        }
    }
}

pub(super) fn is_running() -> bool {
    RECORDING.try_with(|it| it.borrow().is_some()) == Ok(true)
}

/// Adds a sample. Returns `false` if there are no calls to give the time to.
fn record(earlier: Option<Vec<ScriptFrame>>, nanoseconds: u64) -> bool {
    let calls = calls(earlier);
    let add = |all: &mut Recording| all.recent.add(&calls, Duration::from_nanos(nanoseconds));
    !calls.is_empty()
        && RECORDING
            .try_with(|it| it.borrow_mut().as_mut().map(add))
            .is_ok()
}

/// Gives the new time to the running native function, or else keeps it for the script's next sample.
pub(super) fn settle_time() {
    let attention = Attention::of_this_thread();
    if !attention.take(Flag::Tick) {
        return;
    }
    let time = attention.new_time.swap(0, Relaxed);
    unmetered(|| {
        if let Some(vm) = running_vms().first() {
            for (frames, time) in vm.call_stack().take_samples() {
                record(Some(frames), time);
            }
        }
        if time > 0 && !(running_native().is_some() && record(None, time)) {
            attention.script_time.fetch_add(time, Relaxed);
        }
    });
}

pub(super) fn sample_script() {
    let attention = Attention::of_this_thread();
    settle_time();
    if attention.take(Flag::Sample) {
        let time = attention.take_time();
        if time > 0 && !unmetered(|| record(None, time)) {
            attention.script_time.fetch_add(time, Relaxed);
        }
    }
}
