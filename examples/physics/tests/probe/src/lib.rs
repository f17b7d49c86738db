//! A second module for the tests, with what the physics API lacks.

#![forbid(unsafe_code)]

use std::rc::Rc;

use yaga::{Error, Handle, Result, Vm};

pub mod probe {
    use super::{Handle, Rc, Result, Vm};

    yaga::include_bindings!("probe");

    pub struct Host {
        pub vm: Rc<Vm>,
        pub level: i32,
        pub kept: Vec<Handle<Witness>>,
    }

    pub struct Witness {
        name: String,
        other: Option<Handle<Self>>,
    }

    impl Witness {
        fn new(name: String) -> Self {
            Self { name, other: None }
        }

        fn speak(&self) -> String {
            self.name.clone()
        }
    }

    impl Drop for Witness {
        fn drop(&mut self) {
            println!("dropped {}", self.name);
        }
    }

    pub fn ask(witness: Handle<Witness>) -> Result<String> {
        witness.speak()
    }

    fn level(host: &Host) -> i32 {
        host.level
    }

    fn set_level(host: &mut Host, level: i32) {
        host.level = level;
    }

    fn keep(host: &mut Host, witness: Handle<Witness>) {
        host.kept.push(witness);
    }

    fn advance(host: &Handle<Host>, seconds: f64) -> Result<()> {
        let vm = Rc::clone(&host.borrow()?.vm);
        vm.advance(seconds)
    }

    fn limit_memory(host: &Host) -> Result<()> {
        host.vm.set_memory_limit(1 << 30)
    }

    fn run_file(host: &Host, path: &str) -> Result<i32> {
        host.vm.load(path)?.result()
    }
}

/// Fails the first time if `PROBE_FAILS_ONCE` is set.
pub fn set_up(vm: &Rc<Vm>) -> Result<()> {
    use std::sync::atomic::{AtomicBool, Ordering};

    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    if std::env::var_os("PROBE_FAILS_ONCE").is_some() && !HAS_FAILED.swap(true, Ordering::Relaxed) {
        return Err(Error::new("no device"));
    }
    vm.provide(Handle::new(probe::Host {
        vm: Rc::clone(vm),
        level: 1,
        kept: Vec::new(),
    }));
    Ok(())
}

#[cfg(feature = "python")]
mod python {
    use yaga::pyo3::prelude::*;

    use super::{Handle, probe};

    #[pyfunction(crate = "yaga::pyo3")]
    fn by_hand(witness: Handle<probe::Witness>) -> PyResult<String> {
        Ok(probe::ask(witness)?)
    }

    yaga::python_module!(probe, probe::module(), |vm, module| {
        module.add_function(wrap_pyfunction!(by_hand, module)?)?;
        super::set_up(vm)
    });
}

/// Outlasts the Lua. Were that still in reach, dropping an mlua value would write to freed memory.
#[cfg(feature = "lua")]
struct Survivor(Rc<Vm>, mlua::WeakLua);

#[cfg(feature = "lua")]
impl Drop for Survivor {
    fn drop(&mut self) {
        let is_in_reach = self.0.as_lua().is_some() || self.1.try_upgrade().is_some();
        println!("in reach: {is_in_reach}");
    }
}

#[cfg(feature = "lua")]
yaga::lua_module!(probe, probe::module(), |vm, module| {
    let lua = vm.as_lua().expect("a Lua VM");
    let by_hand = lua.create_function(|_, witness| Ok(probe::ask(witness)?))?;
    module.set("by_hand", by_hand)?;
    if std::env::var_os("PROBE_SURVIVES").is_some() {
        thread_local!(static KEPT: std::cell::Cell<Option<Survivor>> = Default::default());
        KEPT.set(Some(Survivor(Rc::clone(vm), lua.weak())));
    }
    set_up(vm)
});
