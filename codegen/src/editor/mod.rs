//! What script authors read: stubs for their editors, and the reference.
//!
//! These use only what scripts see, in a sorted order, so an IDL and its canonical form give the
//! same files. Rust decides names and types, and a template lays them out.

mod additions;
mod lua;
mod notes;
mod outline;
mod python;
#[cfg(feature = "cli")]
mod reference;
mod refresh;
mod rhai;
#[cfg(test)]
mod tests;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Value, context};

pub(crate) use additions::merge_additions;
#[cfg(feature = "cli")]
pub(crate) use reference::reference;
pub use refresh::write_stubs;

use crate::backend::File;
use crate::model::Model;
use crate::output::{Output, banner};

/// A script language to write stubs for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// `---@meta` files for lua-language-server.
    Lua,
    /// `.pyi` files.
    Python,
    /// `.d.rhai` files.
    Rhai,
}

impl Language {
    const ALL: [Self; 3] = [Self::Lua, Self::Python, Self::Rhai];

    /// Each of `languages` once and in order, or all if there are none.
    pub(crate) fn chosen(languages: &[Self]) -> Vec<Self> {
        let mut chosen = Self::ALL.to_vec();
        chosen.retain(|it| languages.is_empty() || languages.contains(it));
        chosen
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Lua => ".lua",
            Self::Python => ".pyi",
            Self::Rhai => ".d.rhai",
        }
    }
}

/// The stubs of every module, and of `yaga`. No `languages` means all of them.
pub(crate) fn stubs(model: &Model, languages: &[Language]) -> Output {
    let chosen = Language::chosen(languages);
    let files = chosen.iter().flat_map(|language| match language {
        Language::Lua => lua::files(model),
        Language::Python => python::files(model, false),
        Language::Rhai => rhai::files(model),
    });
    let extensions = chosen.iter().map(|it| it.extension());
    Output::bannered(files.collect(), extensions.collect())
}

/// The stubs that go into a wheel.
#[cfg(feature = "cli")]
pub(crate) fn package_stubs(model: &Model) -> Output {
    Output::bannered(python::files(model, true), vec![".pyi", "py.typed"])
}

/// One of our templates. Users' text is only ever its data.
pub(crate) struct Template(Environment<'static>);

impl Template {
    pub fn new(source: &'static str) -> Self {
        let mut syntax = SyntaxConfig::builder();
        syntax.trim_blocks(true).lstrip_blocks(true);
        syntax.keep_trailing_newline(true);
        let mut environment = Environment::new();
        environment.set_syntax(syntax.build().expect("the delimiters are the defaults"));
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        let added = environment.add_template("template", source);
        added.expect("our templates are valid");
        Self(environment)
    }

    pub fn render(&self, name: impl Into<String>, values: Value) -> File {
        let name = name.into();
        let values = context! { banner => banner(&name), ..values };
        let text = self.0.get_template("template");
        let text = text.and_then(|it| it.render(values));
        let text = text.expect("our templates fit their values");
        // A checkout may have given the template itself CRLF.
        let text = text.replace('\r', "");
        File { name, text }
    }
}

/// A file that is the same for every API.
fn fixed(name: &str, source: &'static str) -> File {
    Template::new(source).render(name, context! {})
}
