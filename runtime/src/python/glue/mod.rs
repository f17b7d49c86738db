//! The parts of the runtime that are written in Python.

use std::sync::OnceLock;

use pyo3::call::PyCallArgs;

use super::prelude::*;

macro_rules! modules {
    ($($(#[$condition:meta])* $constant:ident = $name:literal;)*) => {$(
        $(#[$condition])*
        pub static $constant: Glue = Glue {
            file: concat!("<yaga ", $name, ">"),
            source: include_str!(concat!($name, ".py")),
            module: OnceLock::new(),
        };
    )*};
}

modules! {
    KINDS = "kinds";
    ROLES = "roles";
    VIEWS = "views";
    HOST = "host";
    TASKS = "tasks";
    SAVES = "saves";
    LIMITS = "limits";
    SCOPES = "scopes";
    OUTLINE = "outline";
    RELOAD = "reload";
    REPORT = "report";
    CONSOLE = "console";
    #[cfg(feature = "debugger")]
    DEBUGGER = "debugger";
}

/// One of the files in this folder. It runs once for the process, and stays out of `sys.modules`.
pub struct Glue {
    file: &'static str,
    source: &'static str,
    module: OnceLock<Py<PyAny>>,
}

impl Glue {
    /// The module, which is run on first use.
    pub fn load(&self) -> Result<&Obj> {
        let py = py();
        if let Some(module) = self.module.get() {
            return Ok(module.bind(py));
        }
        let (builtins, module) = (py.import("builtins")?, PyModule::new(py, "yaga")?);
        let code = builtins.call_method1("compile", (self.source, self.file, "exec"))?;
        builtins.call_method1("exec", (code, module.dict()))?;
        let module = module.into_any().unbind();
        Ok(self.module.get_or_init(|| module).bind(py))
    }

    pub fn get(&self, name: &str) -> Result<Obj> {
        object::member(self.load()?, name)
    }

    /// Calls a function through [`object::call`], which does not panic when memory runs out.
    pub fn call(&self, name: &str, args: &[Obj]) -> Result<Obj> {
        object::call(&self.get(name)?, args)
    }

    /// Calls a function with Rust values, which PyO3 converts.
    pub fn call_with(&self, name: &str, args: impl PyCallArgs<'static>) -> Result<Obj> {
        Ok(self.get(name)?.call1(args)?)
    }
}
