//! One file, many instances.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use super::{Role, Tracked, compile};
use crate::api::registry::codec;
use crate::error::Origin;
use crate::object::Pinned;
use crate::script::{Backend, In, Sink};
use crate::vm::{enter, receive};
use crate::{Arguments, Error, ErrorKind, Function, Object, Result, Trace, Tracer, Value, Vm};

/// One instance of a script file, from [`Vm::load`]. It has its own top-level variables, and
/// reads the VM's globals where it has none of that name.
///
/// ```
/// for language in yaga::Language::enabled() {
///     let vm = yaga::Vm::new(language)?;
///     let door = match language {
///         yaga::Language::Lua => "angle = 0 function on_update(dt) angle = angle + dt end",
///         yaga::Language::Python => "angle = 0\ndef on_update(dt): global angle; angle += dt",
///         _ => "let angle = 0; fn on_update(dt) { angle += dt; }",
///     };
///     vm.set_file_source(move |_| Ok(door.into()));
///
///     let (front, back) = (vm.load("door")?, vm.load("door")?);
///     if let Some(hook) = front.function::<(i32,), ()>("on_update")? {
///         hook.call((90,))?;
///     }
///     assert_eq!((front.get("angle")?, back.get("angle")?), (90, 0));
/// }
/// # Ok::<(), yaga::Error>(())
/// ```
pub struct Script {
    unit: Rc<Pinned>,
    path: Box<Path>,
}

impl Script {
    fn start(vm: &Rc<dyn Backend>, code: &Object, role: Role, path: &Path) -> Result<Self> {
        let code = code.require()?;
        vm.shared().loader.search.look_beside(path);
        enter(vm, || {
            let script = Self {
                unit: vm.scripts().new_unit(code.token, role)?.require()?,
                path: path.into(),
            };
            vm.scripts().run_unit(script.unit.token, code.token)?;
            Ok(script)
        })
    }

    /// Where its file was found.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the file returned: in Python and Rhai, the value of its last statement if that is an
    /// expression. Without one it is nil.
    ///
    /// # Errors
    /// If it does not fit `T`, or the VM is gone.
    pub fn result<T: 'static>(&self) -> Result<T> {
        let Pinned { vm, token, .. } = &*self.unit;
        receive(codec::<T>(Some(vm.shared()))?, |sink| {
            enter(vm, || vm.scripts().result(*token, sink))
        })
        .map_err(|error| self.blame(error.in_member("result")))
    }

    /// Reads a top-level variable, or else the VM's global. A missing one counts as nil, so an
    /// `Option` can test for it. A Lua `local` is private to the file.
    ///
    /// # Errors
    /// If it does not fit `T`, or the VM is gone.
    pub fn get<T: 'static>(&self, name: &str) -> Result<T> {
        let Pinned { vm, token, .. } = &*self.unit;
        receive(codec::<T>(Some(vm.shared()))?, |sink| {
            let read =
                || Ok(vm.scripts().variable(*token, name, sink)? || vm.get(None, name, sink)?);
            if enter(vm, read).map_err(|error| error.in_member(name))? {
                return Ok(());
            }
            sink.accept(In::host(&Value::Nil)).map_err(|_| {
                let message = format!("the script has no variable `{name}`");
                Error::of(ErrorKind::Member, message)
            })
        })
        .map_err(|error| self.blame(error))
    }

    /// Writes a top-level variable of this instance alone, and makes it if need be.
    ///
    /// # Errors
    /// If `T` has no script binding, the variable is a Rhai constant, or the VM is gone.
    pub fn set<T: 'static>(&self, name: &str, value: T) -> Result<()> {
        let Pinned { vm, token, .. } = &*self.unit;
        let value = codec::<T>(Some(vm.shared()))?.encode(&value);
        enter(vm, || vm.scripts().set_variable(*token, name, &value))
            .map_err(|error| self.blame(error.in_member(name)))
    }

    /// Looks up a hook. It is `None` if the file has none, whatever the VM's globals hold. The
    /// handle follows a [reload](Vm::reload) even after this `Script` is dropped.
    ///
    /// # Errors
    /// If the name holds something else, a type has no script binding, or the VM is gone.
    pub fn function<A: Arguments, R: 'static>(&self, name: &str) -> Result<Option<Function<A, R>>> {
        struct Hook(Object);
        impl Sink for Hook {
            fn accept(&mut self, value: In<'_>) -> Result<()> {
                if value.is_callable() {
                    self.0 = value.pin()?;
                } else if !value.is_nil() {
                    return Err(value.mismatch("a function"));
                }
                Ok(())
            }
        }
        let (Pinned { vm, token, .. }, mut hook) = (&*self.unit, Hook(Object::default()));
        enter(vm, || vm.scripts().variable(*token, name, &mut hook))
            .map_err(|error| self.blame(error.in_member(name)))?;
        let hook = hook.0.0.map(|it| Function::new(it, name)).transpose()?;
        Ok(hook.map(|it| it.in_unit(&self.unit)))
    }

    fn blame(&self, error: Error) -> Error {
        blame(error, &self.path)
    }
}

/// Names the file in an error that names none.
pub(super) fn blame(error: Error, path: &Path) -> Error {
    if error.file().is_some() {
        return error;
    }
    error.with_origin(Origin {
        file: Some(path.display().to_string()),
        ..Origin::default()
    })
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Script").field(&self.path).finish()
    }
}

impl Trace for Script {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.pinned(&self.unit);
    }
}

impl Vm {
    /// Runs a file as a new [`Script`]. The file is read and compiled the first time only;
    /// [`reload`](Self::reload) picks up changes to it.
    ///
    /// # Errors
    /// If it cannot be read, does not compile, or raises an error.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Script> {
        let tracked = self.compiled_once(path.as_ref())?;
        let code = tracked.code.borrow().clone();
        let script = Script::start(self.backend(), &code, Role::Script, &tracked.path)?;
        tracked.add(&script.unit);
        Ok(script)
    }

    fn compiled_once(&self, path: &Path) -> Result<Rc<Tracked>> {
        let loader = self.loader();
        if let Some(tracked) = loader.loaded.borrow().get(path) {
            return Ok(Rc::clone(tracked));
        }
        let file = loader.search.find(path)?;
        let key = (loader.search.identity(&file.path), Role::Script);
        let known = loader.tracked.borrow().get(&key).cloned();
        let tracked = match known {
            Some(tracked) => tracked,
            None => {
                let code = compile(self.backend(), &file, Role::Script)?;
                loader.track(file, Role::Script, code, Object::default())
            }
        };
        let mut loaded = loader.loaded.borrow_mut();
        loaded.insert(path.to_owned(), Rc::clone(&tracked));
        Ok(tracked)
    }

    /// Runs a parameter file apart from the VM's globals, and reads it as a `T`, such as an
    /// exported struct. Each call reads the file anew.
    ///
    /// The fields are the file's top-level variables, without functions, imports and names that
    /// start with `_`. A file that has a [result](Script::result) gives that instead.
    ///
    /// # Errors
    /// As [`load`](Self::load), and if a name is no field or a value does not fit. The error names
    /// the file and the field.
    pub fn read_parameters<T: 'static>(&self, path: impl AsRef<Path>) -> Result<T> {
        let vm = self.backend();
        let codec = codec::<T>(Some(vm.shared()))?;
        let file = self.loader().search.find(path.as_ref())?;
        let code = compile(vm, &file, Role::Parameters)?;
        let script = Script::start(vm, &code, Role::Parameters, &file.path)?;
        receive(codec, |sink| {
            enter(vm, || vm.scripts().parameters(script.unit.token, sink))
        })
        .map_err(|error| script.blame(error))
    }
}
