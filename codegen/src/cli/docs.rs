//! `yagagen docs`.

use clap::Args;

use super::Idl;
use super::destination::Destination;
use crate::editor;

#[derive(Args)]
pub(super) struct Docs {
    #[command(flatten)]
    idl: Idl,
    #[command(flatten)]
    destination: Destination,
    /// The book's title
    #[arg(long, value_name = "TEXT", default_value = "Script reference")]
    title: String,
}

impl Docs {
    pub fn run(self) -> Result<(), u8> {
        self.destination
            .deliver(&editor::reference(&self.idl.load()?, &self.title))
    }
}
