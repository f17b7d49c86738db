//! Game time, as an integer, so that adding up frames loses nothing however long a game runs.

use crate::{Error, ErrorKind, Result};

/// Attoseconds since the VM started.
pub(crate) type Time = u128;

const PER_SECOND: f64 = 1e18;
/// A little over the rounding of two `f32`s. Sixty steps of `1.0 / 60.0` must make a second.
const SLACK: f64 = 2e-7;
/// In seconds. It stays far below a frame.
const MAX_SLACK: f64 = 1e-4;

pub(super) fn check(seconds: f64) -> Result<f64> {
    if seconds >= 0.0 {
        return Ok(seconds);
    }
    let message = format!("expected a time of 0 seconds or more, got {seconds}");
    Err(Error::of(ErrorKind::Value, message))
}

/// `None` if the clock can never get there. It is always later than `now`.
pub(super) fn after(now: Time, seconds: f64) -> Option<Time> {
    let then = now.checked_add(((seconds * PER_SECOND) as Time).max(1))?;
    (then < Time::MAX).then_some(then)
}

/// When a sleep that starts now is over.
pub(super) fn deadline(now: Time, seconds: f64) -> Option<Time> {
    after(now, seconds - (seconds * SLACK).min(MAX_SLACK))
}
