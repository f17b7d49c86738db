//! Values that may travel between threads but be touched on only one.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// A value on its way back to its own thread.
struct Returning(#[expect(dead_code, reason = "held to be dropped")] Box<dyn Any>);

// SAFETY: only `drain`, on the owning thread, ever takes one out of its mailbox.
unsafe impl Send for Returning {}

/// Its address also identifies the thread: it outlives every value bound to it.
#[derive(Default)]
struct Mailbox {
    waiting: Mutex<Vec<ManuallyDrop<Returning>>>,
    /// Spares each call into a script the lock.
    has_mail: AtomicBool,
}

thread_local! {
    static MAILBOX: Arc<Mailbox> = Arc::default();
}

/// Drops what other threads have sent back to this one.
#[inline]
pub(crate) fn drain() {
    if MAILBOX.try_with(|mailbox| mailbox.has_mail.load(Ordering::Acquire)) == Ok(true) {
        empty_mailbox();
    }
}

#[cold]
fn empty_mailbox() {
    let returned = MAILBOX.try_with(|mailbox| {
        let mut waiting = mailbox
            .waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        mailbox.has_mail.store(false, Ordering::Release);
        std::mem::take(&mut *waiting)
    });
    for value in returned.unwrap_or_default() {
        drop(ManuallyDrop::into_inner(value));
    }
}

/// Makes a single-threaded value `Send + Sync` by hiding it from every other thread.
///
/// Dropped elsewhere, the value waits for its own thread's next [`drain`]. If that thread has
/// ended, the value leaks.
pub(crate) struct ThreadBound<T: 'static> {
    value: ManuallyDrop<T>,
    /// `None` when made while the thread was ending.
    home: Option<Arc<Mailbox>>,
}

// SAFETY: every access to the value, its drop included, first checks the thread.
unsafe impl<T> Send for ThreadBound<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for ThreadBound<T> {}

impl<T> ThreadBound<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: ManuallyDrop::new(value),
            home: MAILBOX.try_with(Arc::clone).ok(),
        }
    }

    /// The value, on its own thread.
    pub fn get(&self) -> Option<&T> {
        let home = self.home.as_ref()?;
        let here = MAILBOX.try_with(|mailbox| Arc::ptr_eq(mailbox, home));
        (here == Ok(true)).then_some(&self.value)
    }
}

impl<T> Drop for ThreadBound<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: this is the value's thread, and the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        } else if let Some(home) = &self.home {
            // SAFETY: the value is not used again, and moving it runs none of its code.
            let value = Box::new(unsafe { ManuallyDrop::take(&mut self.value) });
            let mut waiting = home.waiting.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.push(ManuallyDrop::new(Returning(value)));
            home.has_mail.store(true, Ordering::Release);
        }
    }
}
