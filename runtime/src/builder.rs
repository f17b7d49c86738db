//! Starting a VM. It is above the languages, since it picks one of them.

use std::path::Path;
use std::time::Duration;

use crate::sys::allocator::is_metered;
use crate::{Conversions, Error, Language, Result, Vm};

const SANDBOX_MEMORY: usize = 64 << 20;
const SANDBOX_TIME: Duration = Duration::from_secs(1);

/// The choices for a new VM, from [`Vm::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct VmBuilder {
    language: Language,
    sandbox: bool,
    scripts_own_tasks: bool,
    conversions: Conversions,
    memory_limit: Option<usize>,
    time_limit: Option<Duration>,
}

impl Vm {
    /// Starts an interpreter for `language`.
    ///
    /// # Errors
    /// If the language's cargo feature is off, or this thread already has a Python `Vm` and
    /// asks for another.
    pub fn new(language: Language) -> Result<Self> {
        match language {
            #[cfg(feature = "mlua")]
            Language::Lua => crate::lua::start(),
            #[cfg(feature = "python")]
            Language::Python => crate::python::start(),
            #[cfg(feature = "rhai")]
            Language::Rhai => crate::rhai::start(),
            #[allow(unreachable_patterns)]
            _ => {
                let feature = language.to_string().to_lowercase();
                Err(Error::new(format_args!(
                    "{language} needs yaga-runtime's `{feature}` feature"
                )))
            }
        }
    }

    /// Starts Lua. See [`new`](Self::new) for errors.
    #[cfg(feature = "mlua")]
    pub fn lua() -> Result<Self> {
        Self::new(Language::Lua)
    }

    /// Starts Python. While another thread has a Python `Vm`, this waits for it to be dropped.
    /// See [`new`](Self::new) for errors.
    #[cfg(feature = "python")]
    pub fn python() -> Result<Self> {
        Self::new(Language::Python)
    }

    /// Starts Rhai. See [`new`](Self::new) for errors.
    #[cfg(feature = "rhai")]
    pub fn rhai() -> Result<Self> {
        Self::new(Language::Rhai)
    }

    /// Starts an interpreter for the language of a `.lua`, `.py` or `.rhai` file. It does not
    /// run the file.
    ///
    /// # Errors
    /// For any other extension, and as [`new`](Self::new).
    pub fn for_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::new(Language::of_path(path).ok_or_else(|| {
            let path = path.display();
            Error::new(format_args!(
                "cannot tell the language of {path}: expected .lua, .py or .rhai"
            ))
        })?)
    }

    /// Prepares a VM with limits, or a sandbox.
    ///
    /// ```
    /// use std::time::Duration;
    /// use yaga::{ErrorKind, Language, Metered, Vm};
    ///
    /// #[global_allocator]
    /// static ALLOCATOR: Metered = Metered(std::alloc::System);
    ///
    /// # #[cfg(feature = "mlua")] {
    /// let vm = Vm::builder(Language::Lua)
    ///     .sandbox()
    ///     .memory_limit(16 << 20)
    ///     .time_limit(Duration::from_millis(5))
    ///     .start()?;
    /// let error = vm.run("while true do pcall(function() while true do end end) end");
    /// assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
    /// # }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    pub fn builder(language: Language) -> VmBuilder {
        VmBuilder {
            language,
            sandbox: false,
            scripts_own_tasks: false,
            conversions: Conversions::Strict,
            memory_limit: None,
            time_limit: None,
        }
    }
}

impl VmBuilder {
    /// Makes it fit for scripts that are not trusted. They get no files, processes, environment
    /// or native code. Unless other limits are given, the VM has 64 MiB, and each call a second.
    pub fn sandbox(mut self) -> Self {
        self.sandbox = true;
        self
    }

    /// Chooses whether it also accepts what hand-written bindings usually do.
    pub fn conversions(mut self, conversions: Conversions) -> Self {
        self.conversions = conversions;
        self
    }

    /// Gives each task that `yaga.start` makes to the [`Script`](crate::Script) whose top level, function or
    /// task is running, so that it ends with that instance. `yaga.script()` then works in those too.
    pub fn scripts_own_tasks(mut self) -> Self {
        self.scripts_own_tasks = true;
        self
    }

    /// See [`Vm::set_memory_limit`].
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// See [`Vm::set_time_limit`].
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Starts the VM.
    ///
    /// # Errors
    /// As [`Vm::new`]. For a sandbox, also if the language is Python, or the global allocator
    /// is not [`Metered`](crate::Metered).
    pub fn start(self) -> Result<Vm> {
        let vm = if self.sandbox {
            start_sandbox(self.language)?
        } else {
            Vm::new(self.language)?
        };
        vm.backend()
            .state()
            .leniency
            .conversions
            .set(self.conversions);
        vm.backend()
            .state()
            .loader
            .scripts_own_tasks
            .set(self.scripts_own_tasks);
        if let Some(bytes) = self.memory_limit.or(self.sandbox.then_some(SANDBOX_MEMORY)) {
            vm.set_memory_limit(bytes)?;
        }
        vm.set_time_limit(self.time_limit.or(self.sandbox.then_some(SANDBOX_TIME)))?;
        Ok(vm)
    }
}

fn start_sandbox(language: Language) -> Result<Vm> {
    if let Some(why) = language.conventions().no_sandbox {
        return Err(Error::new(format!(
            "{language} cannot be sandboxed, since {why}"
        )));
    }
    if !is_metered() {
        return Err(Error::new(
            "a sandbox must count Rust's memory too: add `#[global_allocator] static ALLOCATOR: yaga::Metered = yaga::Metered(std::alloc::System);` to the program",
        ));
    }
    let vm = Vm::new(language)?;
    vm.backend().state().limits.sandboxed.set(true);
    vm.backend().limiter().confine()?;
    Ok(vm)
}
