//! Scripts a Bevy game in Lua, Python and Rhai.
//!
//! Add [`YagaPlugin`], name the types that scripts see with [`ScriptApp`], and give an entity a [`Script`].
//! The manual is `docs/bevy.md`, in yagagen's repository.
//!
//! No language is on by default. The features are `lua` or `lua55`, `python` and `rhai`, and `stubs`,
//! `debugger` and `profiler` for the plugin's settings of those names.

#![deny(unsafe_code)]
#![warn(missing_docs)]

// Other crates' signatures find `Entity` and `Transform` through their stand-ins, which must be public.
#[doc(hidden)]
pub mod api;
mod asset;
mod bundles;
mod catalog;
mod components;
mod host;
mod mods;
mod plugin;
mod reflect;
mod save;
mod script;
mod settings;
mod world;

pub use asset::ScriptAsset;
pub use host::ScriptReport;
pub use mods::Permissions;
pub use plugin::{ScriptSystems, YagaPlugin};
pub use save::Saved;
pub use script::Script;
pub use settings::ScriptApp;
pub use world::{Error, ScriptWorld};
pub use yaga;

/// What most games need.
pub mod prelude {
    pub use crate::{Permissions, Saved, Script, ScriptApp, ScriptWorld, YagaPlugin};
}

/// An error of this kind, with the text that `format!` would give.
macro_rules! error {
    ($kind:ident, $($text:tt)*) => {
        yaga::Error::of(yaga::ErrorKind::$kind, format_args!($($text)*))
    };
}
use error;

/// The end of an error about `name`, if one of `known` is close to it.
fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // A comparison takes the product of the two lengths.
    const LONGEST: usize = 100;
    let name = name
        .chars()
        .take(LONGEST)
        .collect::<String>()
        .to_lowercase();
    let distances = known
        .into_iter()
        .filter(|it| it.len() <= LONGEST)
        .take(10_000)
        .map(|it| (strsim::osa_distance(&name, &it.to_lowercase()), it));
    let nearest = distances
        .filter(|it| it.0 <= name.len().div_ceil(4).max(3))
        .min();
    nearest
        .map(|it| format!("; did you mean `{}`?", it.1))
        .unwrap_or_default()
}
