//! `yagagen stubs`.

use clap::{Args, ValueEnum};

use super::Idl;
use super::destination::Destination;
use crate::{Language, editor};

#[derive(Args)]
pub(super) struct Stubs {
    #[command(flatten)]
    idl: Idl,
    #[command(flatten)]
    destination: Destination,
    /// Write only this language's stubs; may be repeated, or a list such as lua,rhai
    #[arg(
        long = "language",
        short,
        value_enum,
        value_name = "LANGUAGE",
        value_delimiter = ','
    )]
    languages: Vec<Choice>,
    /// Write the stubs of a wheel: a Python package for each module, with its own `yaga`
    #[arg(long, conflicts_with = "languages")]
    wheel: bool,
}

/// [`Language`], which is public and so kept free of clap.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Choice {
    Lua,
    Python,
    Rhai,
}

impl Choice {
    pub fn language(self) -> Language {
        match self {
            Self::Lua => Language::Lua,
            Self::Python => Language::Python,
            Self::Rhai => Language::Rhai,
        }
    }
}

impl Stubs {
    pub fn run(self) -> Result<(), u8> {
        let model = self.idl.load()?;
        let stubs = if self.wheel {
            editor::package_stubs(&model)
        } else {
            let languages = Vec::from_iter(self.languages.iter().map(|it| it.language()));
            editor::stubs(&model, &languages)
        };
        self.destination.deliver_stubs(stubs)
    }
}
