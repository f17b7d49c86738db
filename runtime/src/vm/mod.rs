//! What a VM does alike in every language: calls, loading, reloading, saves, tasks, limits and
//! the collection of cycles. It reaches its interpreter only through the traits in `backend`.

mod builtins;
mod collect;
mod context;
#[cfg(feature = "debugger")]
pub(crate) mod debugger;
mod function;
mod guest;
mod hooks;
mod inspect;
mod install;
mod life;
mod limits;
mod load;
mod near_miss;
mod object;
#[cfg(observable)]
pub(crate) mod observe;
#[cfg(feature = "profiler")]
mod profiler;
#[cfg_attr(not(feature = "reload"), path = "no_reload.rs")]
mod reload;
mod report;
mod results;
mod save;
mod state;
mod task;

use std::fmt;
use std::path::Path;
use std::rc::Rc;

#[cfg(feature = "rhai")]
pub(crate) use builtins::TRACEBACK;
pub(crate) use builtins::{YAGA, caller};
pub use collect::*;
#[cfg(feature = "debugger")]
pub use debugger::Debugger;
pub use function::{Arguments, Function};
pub(crate) use life::{each_open, enter, enter_fast, open_vms};
pub use limits::*;
pub use load::*;
#[cfg(feature = "profiler")]
pub use profiler::{Profile, ProfileEntry, Profiler};
pub use reload::*;
pub use report::*;
pub use results::Results;
pub use save::*;
pub(crate) use state::VmState;
pub use task::*;

use crate::backend::{Backend, Source, source};
use crate::binding::registry::codec;
use crate::binding::{In, Sink, receive};
use crate::handle::Token;
use crate::{Error, ErrorKind, Language, Object, Result, Value};

/// What errors call a script that came from text and was given no name.
const UNNAMED: &str = "<string>";

/// A Lua, Python or Rhai interpreter that generated APIs can be installed in.
///
/// It stays on the thread that made it. Only one Python `Vm` is alive at a time.
///
/// ```
/// for language in yaga::Language::enabled() {
///     let vm = yaga::Vm::new(language)?;
///     vm.run(match language {
///         yaga::Language::Lua => "function adder(a, b) return a + b end",
///         yaga::Language::Python => "def adder(a, b): return a + b",
///         _ => "fn adder(a, b) { a + b }",
///     })?;
///     let adder = vm.function::<(i32, i32), i32>("adder")?;
///     assert_eq!(adder.call((5, 6))?, 11);
/// }
/// # Ok::<(), yaga::Error>(())
/// ```
pub struct Vm(Rc<dyn Backend>);

impl Vm {
    pub(crate) fn from_backend(backend: Rc<dyn Backend>) -> Result<Self> {
        life::register(&backend);
        let vm = Self(backend);
        vm.install(YAGA.module())?;
        Ok(vm)
    }

    pub(crate) fn backend(&self) -> &Rc<dyn Backend> {
        &self.0
    }

    /// The language that it runs.
    #[must_use]
    pub fn language(&self) -> Language {
        self.0.state().language
    }

    /// Runs a script. Its globals stay for later ones.
    ///
    /// # Errors
    /// If it does not compile, or raises an error.
    pub fn run(&self, script: &str) -> Result<()> {
        self.run_named(UNNAMED, script)
    }

    /// Like [`run`](Self::run), with a name that errors and reports give as the script's file.
    ///
    /// # Errors
    /// If it does not compile, or raises an error.
    pub fn run_named(&self, name: &str, script: &str) -> Result<()> {
        self.run_text(name, script, None)
    }

    /// Gives the value of an expression. It also runs statements, and then gives what Lua's
    /// `return` gives. In Python and Rhai it gives the last one's value if that is an expression.
    /// Without such a value it is nil.
    ///
    /// ```
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     assert_eq!(vm.eval::<i32>("6 * 7")?, 42);
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it does not compile or raises an error, or its value does not fit `T`.
    pub fn eval<T: 'static>(&self, script: &str) -> Result<T> {
        self.eval_named(UNNAMED, script)
    }

    /// Like [`eval`](Self::eval), with a name that errors and reports give as the script's file.
    ///
    /// # Errors
    /// If it does not compile or raises an error, or its value does not fit `T`.
    pub fn eval_named<T: 'static>(&self, name: &str, script: &str) -> Result<T> {
        receive(codec::<T>(Some(self.0.state()))?, |sink| {
            self.run_text(name, script, Some(sink))
        })
    }

    fn run_text(&self, name: &str, script: &str, result: Option<&mut dyn Sink>) -> Result<()> {
        let text = &source::normalise(script);
        #[cfg(feature = "debugger")]
        debugger::note_source(self.0.state(), name, text.as_bytes());
        enter(&self.0, || {
            let outcome = self.0.run(&Source { name, text }, result);
            self.0.state().report_near_misses();
            outcome
        })
    }

    /// Runs a script file, with any line ends. A byte order mark picks its encoding. With none, Lua
    /// and Python read it as their own interpreters do, and Rhai as UTF-8.
    ///
    /// A relative path is looked for in the [search path](Self::set_search_path) first.
    ///
    /// # Errors
    /// If it cannot be read, does not compile, or raises an error.
    pub fn run_file(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::vm::run_file(&self.0, path.as_ref())
    }

    /// Reads a global. A missing one counts as nil, so an `Option` can test for it.
    ///
    /// # Errors
    /// If it does not fit `T`, or `T` has no script binding.
    pub fn get<T: 'static>(&self, name: &str) -> Result<T> {
        get(&self.0, None, name)
    }

    /// Writes a global.
    ///
    /// # Errors
    /// If `T` has no script binding.
    pub fn set<T: 'static>(&self, name: &str, value: T) -> Result<()> {
        set(&self.0, None, name, &value)
    }

    /// Looks up a global function, and the bindings of its argument and result types, once.
    ///
    /// # Errors
    /// If there is no such function, or a type has no script binding.
    pub fn function<A: Arguments, R: 'static>(&self, name: &str) -> Result<Function<A, R>> {
        let mut found = Object::default();
        let mut keep = |value: In<'_>| match value.is_callable() {
            true => value.pin().map(|function| found = function),
            false => Err(value.mismatch("a function")),
        };
        let exists = enter(&self.0, || self.0.get(None, name, &mut keep));
        if !exists.map_err(|error| error.in_member(name))? {
            let message = format_args!("the script has no function `{name}`");
            return Err(Error::of(ErrorKind::Member, message));
        }
        Function::new(found.require()?, name)
    }

    /// Runs the language's collector, frees the cycles that run through both Rust and scripts,
    /// and reports what went and what is left. What cannot be proved dead is never freed.
    ///
    /// # Errors
    /// If it is called during a collection, as from a finalizer.
    pub fn collect(&self) -> Result<Collected> {
        self.0.state().limits.untimed(|| collect(&self.0))
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        life::abandon(&self.0);
    }
}

impl fmt::Debug for Vm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Vm").field(&self.language()).finish()
    }
}

/// Reads a global, or a member of `owner`.
pub(crate) fn get<T: 'static>(vm: &Rc<dyn Backend>, owner: Option<Token>, name: &str) -> Result<T> {
    receive(codec::<T>(Some(vm.state()))?, |sink| {
        if enter(vm, || vm.get(owner, name, sink)).map_err(|error| error.in_member(name))? {
            return Ok(());
        }
        sink.accept(In::host(&Value::Nil)).map_err(|_| {
            let place = if owner.is_some() {
                "the object has no member"
            } else {
                "the script has no global"
            };
            Error::of(ErrorKind::Member, format_args!("{place} `{name}`"))
        })
    })
}

pub(crate) fn set<T: 'static>(
    vm: &Rc<dyn Backend>,
    owner: Option<Token>,
    name: &str,
    value: &T,
) -> Result<()> {
    let value = codec::<T>(Some(vm.state()))?.encode(value);
    enter(vm, || vm.set(owner, name, &value)).map_err(|error| error.in_member(name))
}
