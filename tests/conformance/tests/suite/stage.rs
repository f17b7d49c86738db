//! The VM that a case runs in, and helpers for the cases that are written in Rust.

use std::ops::Deref;

use super::playground::game::{Entity, World};
use yaga::{Error, Handle, Language, Result, Vm};

use crate::cases::{self, Case};

/// The Rust part of a case. It owns the VM, so that it can drop it early.
pub type Driver = fn(Stage) -> Result<()>;

/// Pairs each function with its name.
macro_rules! drivers {
    ($($driver:ident),* $(,)?) => {
        pub const DRIVERS: &[(&str, super::stage::Driver)] = &[$((stringify!($driver), $driver)),*];
    };
}
pub(crate) use drivers;

pub struct Stage(Vm);

impl Stage {
    /// A fresh VM that has run the prelude, and then the script of this name if there is one.
    pub fn new(language: Language, name: &str) -> Result<Self> {
        Self::on(Vm::new(language)?, name)
    }

    /// The same, for a VM that the caller has started.
    pub fn on(vm: Vm, name: &str) -> Result<Self> {
        let language = vm.language();
        super::playground::install(&vm)?;
        if name.starts_with("extras") {
            vm.install(conformance::extras::module())?;
            vm.install(conformance::forms::module())?;
            vm.install(conformance::members::module())?;
            vm.install(conformance::audio::module())?;
        }
        if name.starts_with("cards") {
            vm.install(super::cards_api::module())?;
        }
        if name.starts_with("port") {
            vm.install(super::port_api::module())?;
            vm.provide(Handle::new(super::port_api::Sea::default()));
        }
        if name.starts_with("ecs") {
            vm.install(super::ecs_api::module())?;
            vm.provide(Handle::new(hecs::World::new()));
            vm.provide(Handle::new(super::ecs_api::Weather::default()));
        }
        vm.run_file(cases::path(language, "prelude"))?;
        if let Some(case) = Case::find(language, name) {
            vm.run(&case.source)?;
        }
        Ok(Self(vm))
    }

    /// The prelude's `e`.
    pub fn entity(&self) -> Result<Handle<Entity>> {
        self.get("e")
    }

    /// The prelude's `w`.
    pub fn world(&self) -> Result<Handle<World>> {
        self.get("w")
    }

    /// The one for this VM's language.
    pub fn pick<T>(&self, lua: T, python: T, rhai: T) -> T {
        match self.language() {
            Language::Lua => lua,
            Language::Python => python,
            _ => rhai,
        }
    }

    /// Evaluates an expression that is spelled alike in every language.
    pub fn eval<T: 'static>(&self, expression: &str) -> Result<T> {
        self.run(&format!(
            "{}result = {expression};",
            self.pick("", "", "let ")
        ))?;
        let result = self.get("result");
        self.forget("result")?;
        result
    }

    /// Sets a global to nil.
    pub fn forget(&self, name: &str) -> Result<()> {
        self.set(name, None::<i32>)
    }

    /// Makes an instance of the prelude's `Orc`.
    pub fn orc(&self, rage: i32) -> Result<Handle<Entity>> {
        self.eval(&format!(
            "{}({rage})",
            self.pick("Orc", "Orc", "Orc.create")
        ))
    }
}

impl Deref for Stage {
    type Target = Vm;

    fn deref(&self) -> &Vm {
        &self.0
    }
}

/// Returns the error, whose text must have every part.
#[track_caller]
pub fn fails<T>(result: Result<T>, parts: &[&str]) -> Error {
    let Err(error) = result else {
        panic!("it did not fail with {parts:?}")
    };
    for part in parts {
        assert!(
            error.to_string().contains(part),
            "no `{part}` in: {error:#}"
        );
    }
    error
}
