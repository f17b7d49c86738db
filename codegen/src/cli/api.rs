//! `yagagen api`.

use clap::Args;

use super::{EXIT_STATUS, Idl, output};
use crate::canonical;

pub(super) const ABOUT: &str =
    "Print the canonical IDL: all that scripts can see, and nothing else.

Declarations are sorted by name and have one layout, so a change to the API is a few lines of a \
diff. The output is valid IDL for every other command, and is what `Module::api` returns.";

#[derive(Args)]
#[command(after_help = EXIT_STATUS)]
pub(super) struct Api {
    #[command(flatten)]
    idl: Idl,
}

impl Api {
    pub fn run(self) -> Result<(), u8> {
        output(&canonical::text(&self.idl.load()?))
    }
}
