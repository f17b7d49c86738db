//! Lends the numbers of a view to a script, as memory that it reads and writes directly.

use std::any::Any;
use std::sync::atomic::Ordering;

use super::View;
use super::node::{Origin, Parent, Source, Step};
use crate::Result;
use crate::binding::{Claim, Numbers};
use crate::handle::{BUFFERS, Ref, State};

/// While this lives, the numbers stay where they are, since their owner is borrowed.
pub(crate) struct ExportedNumbers {
    pub numbers: Numbers,
    pub is_writable: bool,
    _claim: Claim,
    _borrow: Ref<'static, dyn Any>,
}

impl Drop for ExportedNumbers {
    fn drop(&mut self) {
        BUFFERS.fetch_sub(self.is_writable.into(), Ordering::Relaxed);
        crate::handle::note_change();
    }
}

impl View {
    /// Whether a write to its memory is all that a write needs, and the memory can be borrowed for
    /// any length of time.
    fn is_direct(&self) -> bool {
        match self.source() {
            Source::Owned(_, origin) => origin != Origin::Snapshot,
            Source::Part(_, Step::Computed(_)) | Source::Stale(_) => false,
            Source::Part(_, Step::Field(field)) if field.readonly => false,
            Source::Part(Parent::Object(object), _) => {
                object.keep().is_some_and(|it| it.state() == State::Owned)
            }
            Source::Part(Parent::View(next), _) | Source::Merged(next) => next.is_direct(),
        }
    }

    /// Its own numbers if it can lend those, and else a read-only copy.
    pub fn export(&self) -> Result<ExportedNumbers> {
        let ops = self.sequence()?;
        let mut borrow = self.lock()?;
        let is_writable = self.is_direct() && ops.numbers(&*borrow).is_some();
        if !is_writable {
            // A clone of a `VecDeque` is in one piece.
            borrow = Self::copy_of(self.ty(), &*borrow).lock()?;
        }
        let numbers = ops
            .numbers(&*borrow)
            .ok_or_else(|| self.is_not("sequence of numbers"))?;
        BUFFERS.fetch_add(is_writable.into(), Ordering::Relaxed);
        Ok(ExportedNumbers {
            numbers,
            is_writable,
            _claim: Claim::exported(numbers),
            _borrow: borrow,
        })
    }
}
