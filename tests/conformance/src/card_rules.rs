//! The functions that `cards.idl` and its twin in attributes share.

use std::io;
use std::path::Path;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use yaga::{Error, ErrorKind, Object};

pub fn total(numbers: &[f32]) -> f64 {
    numbers.iter().copied().map(f64::from).sum()
}

pub fn address_of(numbers: &[f32]) -> usize {
    numbers.as_ptr().addr()
}

pub fn double_all(numbers: &mut [f32]) {
    numbers.iter_mut().for_each(|it| *it *= 2.0);
}

pub fn ramp(count: u32) -> Vec<f32> {
    (0..count).map(|it| it as f32).collect()
}

/// It gives up, so that a test fails where it would hang.
pub fn meet() -> Result<(), &'static str> {
    static ARRIVED: Mutex<u32> = Mutex::new(0);
    static CHANGED: Condvar = Condvar::new();
    let mut arrived = ARRIVED.lock().unwrap();
    *arrived += 1;
    let full = arrived.next_multiple_of(2);
    CHANGED.notify_all();
    let waited = CHANGED.wait_timeout_while(arrived, Duration::from_secs(60), |it| *it < full);
    match waited.unwrap().1.timed_out() {
        true => Err("no other thread came"),
        false => Ok(()),
    }
}

pub fn read_rules(file: &Path) -> io::Result<String> {
    std::fs::read_to_string(file)
}

pub fn refuse(kind: &str) -> yaga::Result<()> {
    Err(match kind {
        "key" => Error::of(ErrorKind::Key, "no such seat"),
        _ => Error::of(ErrorKind::Value, "a bad hand")
            .caused_by(io::Error::from(io::ErrorKind::TimedOut)),
    })
}

/// Returns the script's error as a boxed standard one.
pub fn relay(action: &Object) -> Result<(), Box<dyn std::error::Error>> {
    Ok(action.call::<(), ()>(())?)
}
