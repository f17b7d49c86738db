//! One interpreter, in any language.

mod builtins;
mod function;
mod guest;
mod life;
mod results;
mod source;
pub(crate) mod stack;

use std::fmt;
use std::path::Path;
use std::rc::Rc;

pub(crate) use builtins::{YAGA, caller};
pub use function::{Arguments, Function};
pub(crate) use life::{each_open, enter, enter_quietly, open_vms};
pub use results::Results;
pub(crate) use source::SourceText;
pub(crate) use stack::AmpleStack;

use crate::api::registry::codec;
pub(crate) use crate::collect::collect;
use crate::convert::Codec;
use crate::script::{Backend, In, Sink, Source, Token};
use crate::{Collected, Error, ErrorKind, Language, Module, Object, Result, Value};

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
        self.0.shared().language
    }

    /// Makes a module available to scripts. Installing it again does nothing.
    ///
    /// # Errors
    /// If another module of that name is installed, or [`module!`](crate::module) found it empty
    /// or inconsistent. For a [global](Module::global) one, also if one of its names is taken.
    #[expect(
        clippy::needless_pass_by_value,
        reason = "a module is made to be installed"
    )]
    pub fn install(&self, module: Module) -> Result<()> {
        if !module.0.flaws.is_empty() {
            let (name, flaws) = (module.name(), module.0.flaws.join("\n"));
            return Err(Error::new(format_args!("cannot install `{name}`: {flaws}")));
        }
        let installed = &self.0.shared().installed;
        let language = Some(self.language());
        let name = module.0.about.name.spelled(language);
        match installed
            .borrow()
            .iter()
            .find(|it| it.about.name.is(&name, language))
        {
            Some(&same) if std::ptr::eq(same, module.0) => return Ok(()),
            Some(_) => {
                return Err(Error::new(format_args!(
                    "another module `{}` is installed",
                    module.name()
                )));
            }
            None => {}
        }
        let install = || {
            module.0.check_place(&*self.0)?;
            self.0.install(module.0)?;
            match module.0.is_global {
                true => self.0.globals().expose(module.0),
                false => Ok(()),
            }
        };
        (self.0.shared().limits).untimed(|| enter(&self.0, install))?;
        installed.borrow_mut().push(module.0);
        Ok(())
    }

    /// Runs a script. Its globals stay for later ones.
    ///
    /// # Errors
    /// If it does not compile, or raises an error.
    pub fn run(&self, script: &str) -> Result<()> {
        let text = source::normalise(script);
        enter(&self.0, || {
            self.0.run(&Source {
                name: "<string>",
                text: &text,
            })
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
        crate::load::run_file(&self.0, path.as_ref())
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
        struct Found(Object);
        impl Sink for Found {
            fn accept(&mut self, value: In<'_>) -> Result<()> {
                if !value.is_callable() {
                    return Err(value.mismatch("a function"));
                }
                value.pin().map(|function| self.0 = function)
            }
        }
        let mut found = Found(Object::default());
        if !enter(&self.0, || self.0.get(None, name, &mut found))
            .map_err(|error| error.in_member(name))?
        {
            return Err(Error::of(
                ErrorKind::Member,
                format_args!("the script has no function `{name}`"),
            ));
        }
        Function::new(found.0.require()?, name)
    }

    /// Runs the language's collector, frees the cycles that run through both Rust and scripts,
    /// and reports what went and what is left. What cannot be proved dead is never freed.
    ///
    /// # Errors
    /// If it is called during a collection, as from a finalizer.
    pub fn collect(&self) -> Result<Collected> {
        self.0.shared().limits.untimed(|| collect(&self.0))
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

/// Gives the `T` that `read` puts into a sink. `codec` must be `T`'s.
#[inline]
pub(crate) fn receive<T: 'static>(
    codec: &'static Codec,
    read: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<T> {
    let mut value = None::<T>;
    read(&mut codec.decode(&mut value))?;
    value.ok_or_else(|| Error::new("the script gave no value"))
}

/// Reads a global, or a member of `owner`.
pub(crate) fn get<T: 'static>(vm: &Rc<dyn Backend>, owner: Option<Token>, name: &str) -> Result<T> {
    receive(codec::<T>(Some(vm.shared()))?, |sink| {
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
    let value = codec::<T>(Some(vm.shared()))?.encode(value);
    enter(vm, || vm.set(owner, name, &value)).map_err(|error| error.in_member(name))
}
