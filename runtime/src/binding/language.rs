//! The script languages.

use std::fmt;
use std::path::Path;

use super::Conventions;

/// A script language. Each needs its cargo feature before a [`Vm`](crate::Vm) can run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// Lua, in files that end in `.lua`.
    Lua,
    /// Python, in files that end in `.py`.
    Python,
    /// Rhai, in files that end in `.rhai`.
    Rhai,
}

impl Language {
    pub(crate) const ALL: [Self; 3] = [Self::Lua, Self::Python, Self::Rhai];

    /// The languages whose cargo features are on.
    pub fn enabled() -> impl Iterator<Item = Self> {
        let on = [
            cfg!(feature = "mlua"),
            cfg!(feature = "python"),
            cfg!(feature = "rhai"),
        ];
        Self::ALL
            .into_iter()
            .zip(on)
            .filter_map(|(language, on)| on.then_some(language))
    }

    /// The extension of its script files, without the dot.
    #[must_use]
    pub fn extension(self) -> &'static str {
        self.conventions().extension
    }

    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL
            .into_iter()
            .find(|it| extension.eq_ignore_ascii_case(it.extension()))
    }

    #[inline]
    pub(crate) fn conventions(self) -> &'static Conventions {
        Conventions::of(Some(self))
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
