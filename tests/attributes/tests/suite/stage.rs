//! Runs one spelling of a script in each language.

use std::ops::Deref;

use yaga::{Language, Module, Value, Vm};

/// A VM whose scripts are written as Rhai, with `->` before a method and `nil` for nothing.
pub struct Stage(Vm);

pub fn each(module: &Module, test: impl Fn(&Stage)) {
    for language in Language::enabled() {
        let (stage, name) = (Stage(Vm::new(language).unwrap()), module.name());
        stage.install(module.clone()).unwrap();
        stage.raw(
            &format!("{name} = require '{name}'; yaga = require 'yaga'"),
            &format!("import {name}"),
            "",
        );
        test(&stage);
    }
}

impl Stage {
    fn pick<T>(&self, lua: T, python: T, rhai: T) -> T {
        match self.language() {
            Language::Lua => lua,
            Language::Python => python,
            _ => rhai,
        }
    }

    fn translate(&self, script: &str) -> String {
        let changes: &[_] = self.pick(
            &[
                ("::", "."),
                ("->", ":"),
                ("[", "{"),
                ("]", "}"),
                ("let ", ""),
            ],
            &[
                ("::", "."),
                ("->", "."),
                ("nil", "None"),
                ("true", "True"),
                ("let ", ""),
            ],
            &[("->", "."), ("nil", "()")],
        );
        let change = |script: String, (from, to): &(&str, &str)| script.replace(from, to);
        changes.iter().fold(script.to_owned(), change)
    }

    #[track_caller]
    pub fn raw(&self, lua: &str, python: &str, rhai: &str) {
        if let Err(error) = self.run(self.pick(lua, python, rhai)) {
            panic!("{}: {error:#}", self.language());
        }
    }

    #[track_caller]
    pub fn does(&self, script: &str) {
        let script = self.translate(script);
        self.raw(&script, &script, &script);
    }

    /// Checks how each expression's value shows.
    #[track_caller]
    pub fn gives(&self, cases: &[(&str, &str)]) {
        for (expression, expected) in cases {
            self.does(&format!("let result = {expression}"));
            let result = self.get::<Value>("result").unwrap().to_string();
            assert_eq!(result, *expected, "{}: {expression}", self.language());
        }
    }

    /// The same, for a call with several results.
    #[track_caller]
    pub fn gives_several(&self, call: &str, expected: &str) {
        let listed = format!("[{call}]");
        self.gives(&[(self.pick(&listed, call, call), expected)]);
    }

    #[track_caller]
    pub fn fails(&self, script: &str, part: &str) {
        let outcome = self.run(&self.translate(script));
        let error = outcome.expect_err(script).to_string();
        assert!(error.contains(part), "{}: {error}", self.language());
    }
}

impl Deref for Stage {
    type Target = Vm;

    fn deref(&self) -> &Vm {
        &self.0
    }
}
