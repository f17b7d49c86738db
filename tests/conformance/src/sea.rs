//! The future that `port.idl` and its twin in attributes share.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

/// What the futures of one thread wait for.
#[derive(Default)]
pub struct Tide {
    has_turned: bool,
    wakers: Vec<Waker>,
    pub polls: u32,
}

thread_local!(pub static TIDE: RefCell<Arc<Mutex<Tide>>> = RefCell::default());

impl Tide {
    pub fn turn(&mut self) {
        self.has_turned = true;
        self.wakers.drain(..).for_each(Waker::wake);
    }
}

pub fn tide(height: i32) -> impl Future<Output = Result<i32, &'static str>> {
    let tide = TIDE.with_borrow(Arc::clone);
    std::future::poll_fn(move |context| {
        let mut tide = tide.lock().unwrap();
        tide.polls += 1;
        tide.wakers.push(context.waker().clone());
        match tide.has_turned {
            true => Poll::Ready(if height < 0 {
                Err("it ran aground")
            } else {
                Ok(height)
            }),
            false => Poll::Pending,
        }
    })
}
