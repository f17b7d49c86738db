//! The files of a new project.

use minijinja::{Value, context};
use yaga_idl::{Input, Options};

use super::source::Source;
use crate::backend::File;
use crate::editor::{self, Template};
use crate::{Language, builder, canonical};

/// Every template ends in `.jinja`, or cargo and git would take some for their own files.
macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("templates/", $name, ".jinja"))
    };
}

pub(super) struct Project {
    pub name: String,
    pub source: Source,
    pub languages: Vec<Language>,
    pub attributes: bool,
    /// Whether there is another `Cargo.toml` above it.
    pub is_nested: bool,
}

impl Project {
    pub fn files(&self) -> Vec<File> {
        let has = |language| self.languages.contains(&language);
        let (lua, python, rhai) = (
            has(Language::Lua),
            has(Language::Python),
            has(Language::Rhai),
        );
        // The attributes export this same API, so it gives their snapshot and stubs too.
        let idl = Input::memory("game.idl", template!("game.idl"));
        let model = builder::load(&[idl], &Options::default()).0;
        let model = model.expect("our IDL is valid");
        let languages = self.languages.iter().map(|it| format!("{it:?}"));
        let values = context! {
            lua, python, rhai,
            name => self.name.as_str(),
            attributes => self.attributes,
            is_nested => self.is_nested,
            languages => Value::from_iter(languages),
            runtime => self.source.keys("yaga-runtime"),
            yagagen => self.source.keys("yagagen"),
            patches => Value::from_iter(self.source.patches()),
            api => canonical::text(&model).trim_end(),
        };
        let krate = self.name.replace('-', "_");
        let snapshot = format!("src/snapshots/{krate}__review__script_api.snap");
        let templates = [
            (true, "Cargo.toml", template!("manifest")),
            (true, "README.md", template!("readme")),
            (true, ".gitignore", template!("gitignore")),
            (true, ".vscode/launch.json", template!("launch")),
            (
                !self.attributes || python,
                "build.rs",
                template!("build.rs"),
            ),
            (!self.attributes, "game.idl", template!("game.idl")),
            (true, "src/main.rs", template!("main.rs")),
            (!self.attributes, "src/game.rs", template!("game.rs")),
            (self.attributes, "src/game.rs", template!("exported.rs")),
            (true, "src/debug.rs", template!("debug.rs")),
            (true, "src/review.rs", template!("review.rs")),
            (true, &snapshot, template!("snapshot")),
            (lua, "scripts/orc.lua", template!("orc.lua")),
            (lua, ".luarc.json", template!("luarc")),
            (python, "scripts/orc.py", template!("orc.py")),
            (python, "pyproject.toml", template!("pyproject")),
            (rhai, "scripts/orc.rhai", template!("orc.rhai")),
        ];
        let wanted = templates.into_iter().filter(|it| it.0);
        let files = wanted.map(|(_, name, text)| Template::new(text).render(name, values.clone()));
        let stubs = editor::stubs(&model, &self.languages).files.into_iter();
        let stubs = stubs.map(|File { name, text }| {
            let name = format!("scripts/stubs/{name}");
            File { name, text }
        });
        files.chain(stubs).collect()
    }
}
