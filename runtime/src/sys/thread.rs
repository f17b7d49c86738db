//! Values that may travel between threads but be touched on only one.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::LOCAL;

/// A value on its way back to its own thread.
struct Returning(#[expect(dead_code, reason = "held to be dropped")] Box<dyn Any>);

// SAFETY: only `drain`, on the owning thread, ever takes one out of its mailbox.
unsafe impl Send for Returning {}

#[derive(Default)]
struct Mailbox {
    waiting: Mutex<Vec<ManuallyDrop<Returning>>>,
    /// Spares each call into a script the lock.
    has_mail: AtomicBool,
}

/// The mailboxes of the threads that have not ended, by their numbers.
fn mailboxes() -> MutexGuard<'static, BTreeMap<u64, Arc<Mailbox>>> {
    static ALL: Mutex<BTreeMap<u64, Arc<Mailbox>>> = Mutex::new(BTreeMap::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread's own mailbox. The thread has a number for as long as it has this.
struct Enrolled(Arc<Mailbox>);

impl Enrolled {
    fn new() -> Self {
        let mailbox = Arc::default();
        LOCAL.with(|it| it.number.set(id()));
        mailboxes().insert(LOCAL.with(|it| it.number.get()), Arc::clone(&mailbox));
        Self(mailbox)
    }
}

impl Drop for Enrolled {
    fn drop(&mut self) {
        mailboxes().remove(&LOCAL.with(|it| it.number.replace(UNNUMBERED)));
    }
}

const UNNUMBERED: u64 = 0;
/// The home of a value that was made while its thread was ending.
const NOWHERE: u64 = u64::MAX;

thread_local!(static MAILBOX: Enrolled = Enrolled::new());

/// Identifies this thread, even while it ends. No other thread ever has the same id.
#[inline]
pub(crate) fn id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(UNNUMBERED + 1);
    LOCAL.with(|it| {
        if it.id.get() == UNNUMBERED {
            it.id.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        it.id.get()
    })
}

#[cold]
fn enrol() -> u64 {
    MAILBOX
        .try_with(|_| LOCAL.with(|it| it.number.get()))
        .unwrap_or(NOWHERE)
}

/// Whether other threads have sent anything back to this one.
#[inline]
pub(crate) fn has_mail() -> bool {
    MAILBOX.try_with(|Enrolled(mailbox)| mailbox.has_mail.load(Ordering::Acquire)) == Ok(true)
}

/// Drops what they have.
#[inline]
pub(crate) fn drain() {
    if has_mail() {
        empty_mailbox();
    }
}

#[cold]
fn empty_mailbox() {
    let returned = MAILBOX.try_with(|Enrolled(mailbox)| {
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
    /// The number of its thread.
    home: u64,
}

// SAFETY: every access to the value, its drop included, first checks the thread.
unsafe impl<T> Send for ThreadBound<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for ThreadBound<T> {}

impl<T> ThreadBound<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        let home = match LOCAL.with(|it| it.number.get()) {
            UNNUMBERED => enrol(),
            number => number,
        };
        Self {
            value: ManuallyDrop::new(value),
            home,
        }
    }

    /// The value, on its own thread.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        (self.home == LOCAL.with(|it| it.number.get())).then_some(&self.value)
    }
}

#[cold]
fn mailbox_of(thread: u64) -> Option<Arc<Mailbox>> {
    mailboxes().get(&thread).cloned()
}

impl<T> Drop for ThreadBound<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: this is the value's thread, and the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        } else if let Some(home) = mailbox_of(self.home) {
            // SAFETY: the value is not used again, and moving it runs none of its code.
            let value = Box::new(unsafe { ManuallyDrop::take(&mut self.value) });
            let mut waiting = home.waiting.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.push(ManuallyDrop::new(Returning(value)));
            home.has_mail.store(true, Ordering::Release);
        }
    }
}
