//! A VM in someone else's interpreter: a Python extension module or a Lua C module.
//!
//! The interpreter owns the `Vm`, and closes it on shutdown even if other references to it remain.

use super::life;
use crate::sys::catch_panic;
use crate::{Error, Result, Vm};

impl Vm {
    /// Closes it now, since its interpreter cannot wait for the last count to go.
    pub(crate) fn evict(&self) {
        // There is no caller to tell of a panic in a destructor, and the panic hook has printed it.
        let _ = catch_panic(|| {
            life::abandon(&self.0);
            Ok(())
        });
    }

    /// Fails for a guest, which must leave `what` to the program that loaded it.
    pub(crate) fn check_owns(&self, what: &str) -> Result<()> {
        self.0.state().guest.get().map_or(Ok(()), |name| {
            Err(Error::new(format_args!(
                "the module `{name}` does not own its interpreter, so it cannot {what}"
            )))
        })
    }
}
