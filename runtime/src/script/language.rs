//! The script languages, and the few conventions in which the shared rules differ.

use std::fmt;
use std::path::Path;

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
    const ALL: [Self; 3] = [Self::Lua, Self::Python, Self::Rhai];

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
        match self {
            Self::Lua => "lua",
            Self::Python => "py",
            Self::Rhai => "rhai",
        }
    }

    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL
            .into_iter()
            .find(|it| extension.eq_ignore_ascii_case(it.extension()))
    }

    /// Whether its lists and maps are references, which two places can share.
    pub(crate) fn shares_containers(self) -> bool {
        self != Self::Rhai
    }

    /// How a subclass of `class` calls the native constructor.
    pub(crate) fn base_init(self, class: &str) -> String {
        match self {
            Self::Lua => format!("`{class}.init(self, ...)` in the subclass's `init`"),
            Self::Python => "`super().__init__(...)` in the subclass's `__init__`".to_owned(),
            Self::Rhai => "`this.base.init(...)` in the subclass's `init`".to_owned(),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
