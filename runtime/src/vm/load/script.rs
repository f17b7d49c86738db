//! [`Script`]: one instance of a script file, with top-level variables of its own.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Author, Tracked, compile, new_scope, run};
use crate::backend::{Callee, Role};
use crate::binding::registry::{codec, find_codec};
use crate::binding::{Argument, Container, In, Pinned, receive};
use crate::sys::Origin;
use crate::vm::{ScriptOwner, enter};
use crate::{
    Arguments, Error, ErrorKind, Function, Handle, Object, Result, Task, Trace, Tracer, Value, Vm,
};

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
pub struct Script(Rc<Loaded>);

/// What a `Script` shares with the hooks that it has given out. It is unloaded with the last of them.
pub(crate) struct Loaded {
    scope: Rc<Pinned>,
    path: Box<Path>,
    /// Tells it from every other instance, in a save.
    pub id: u64,
    owner: OnceCell<Handle<ScriptOwner>>,
    /// The subclasses that its top-level code has defined.
    pub classes: RefCell<Vec<Object>>,
}

impl Loaded {
    pub fn owner(self: &Rc<Self>) -> Handle<ScriptOwner> {
        let new = || Handle::new(ScriptOwner(Rc::downgrade(self), self.path.clone()));
        self.owner.get_or_init(new).clone()
    }

    /// Runs `body`, which calls one of the file's functions.
    pub fn acting<T>(self: &Rc<Self>, body: impl FnOnce() -> T) -> T {
        self.scope
            .vm
            .state()
            .loader
            .on_behalf_of(Some(Rc::downgrade(self)), body)
    }

    /// One of the file's own functions.
    pub fn function(&self, name: &str) -> Result<Option<Rc<Pinned>>> {
        let (Pinned { vm, token, .. }, mut hook) = (&*self.scope, Object::default());
        let mut keep = |value: In<'_>| match value.is_callable() {
            true => value.pin().map(|function| hook = function),
            false if value.is_nil() => Ok(()),
            false => Err(value.mismatch("a function")),
        };
        enter(vm, || vm.scripts().variable(*token, name, &mut keep))
            .map_err(|error| blame(error.in_member(name), &self.path))?;
        Ok(hook.0)
    }

    fn end_tasks(&self) {
        // Nothing keeps it borrowed.
        self.owner
            .get()
            .iter()
            .for_each(|it| drop(Handle::destroy(it)));
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.end_tasks();
    }
}

impl Container for Loaded {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.pinned(&self.scope);
        self.owner.get().iter().for_each(|it| it.trace(tracer));
        self.classes.borrow().iter().for_each(|it| tracer.pin(it));
    }
}

impl Script {
    /// Where its file was found.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// A number that tells it from every other instance, as in [`Message::script`](crate::Message::script).
    #[must_use]
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The number of its tasks and timers that have not ended.
    #[must_use]
    pub fn task_count(&self) -> usize {
        self.0
            .owner
            .get()
            .map_or(0, |it| crate::vm::tasks_of(&it.raw).len())
    }

    /// What the file returned: in Python and Rhai, the value of its last statement if that is an
    /// expression. Without one it is nil.
    ///
    /// # Errors
    /// If it does not fit `T`, or the VM is gone.
    pub fn result<T: 'static>(&self) -> Result<T> {
        let Pinned { vm, token, .. } = &*self.0.scope;
        receive(codec::<T>(Some(vm.state()))?, |sink| {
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
        let Pinned { vm, token, .. } = &*self.0.scope;
        receive(codec::<T>(Some(vm.state()))?, |sink| {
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
        self.set_to(name, &codec::<T>(Some(self.vm().state()))?.encode(&value))
    }

    pub(super) fn vm(&self) -> &Rc<dyn crate::backend::Backend> {
        &self.0.scope.vm
    }

    pub(super) fn acting<T>(&self, body: impl FnOnce() -> T) -> T {
        self.0.acting(body)
    }

    /// Calls one of the file's functions, which is looked up now, and ignores its result. Returns `false` if
    /// the file has none of that name.
    ///
    /// # Errors
    /// As [`function`](Self::function) and [`Function::call`].
    pub fn call<A: Arguments>(&self, name: &str, args: A) -> Result<bool> {
        let Pinned { vm, token, .. } = &*self.0.scope;
        let encode = |((id, name), arg)| Ok(find_codec(id, name, Some(vm.state()))?.encode(arg));
        let encoded: SmallVec<[_; 4]> = A::types()
            .zip(args.values())
            .map(encode)
            .collect::<Result<_>>()?;
        let args: SmallVec<[_; 4]> = encoded.iter().map(|it| it as &dyn Argument).collect();
        let call = || match vm
            .scripts()
            .call_variable(*token, name, &args)
            .map_err(|error| error.in_member(name))?
        {
            Some(has_it) => Ok(has_it),
            None => match self.0.function(name)? {
                Some(function) => vm
                    .call(Callee::Pinned(function.token), &args, &mut [])
                    .map_err(|error| error.in_member(name)),
                None => Ok(false),
            },
        };
        self.acting(|| enter(vm, call))
            .map_err(|error| self.blame(error))
    }

    pub(super) fn hook(&self, name: &str) -> Result<Option<Rc<Pinned>>> {
        self.0.function(name)
    }

    pub(super) fn set_to(&self, name: &str, value: &dyn Argument) -> Result<()> {
        let Pinned { vm, token, .. } = &*self.0.scope;
        enter(vm, || vm.scripts().set_variable(*token, name, value))
            .map_err(|error| self.blame(error.in_member(name)))
    }

    /// Looks up a hook. It is `None` if the file has none, whatever the VM's globals hold. The
    /// handle follows a reload even after this `Script` is dropped.
    ///
    /// # Errors
    /// If the name holds something else, a type has no script binding, or the VM is gone.
    pub fn function<A: Arguments, R: 'static>(&self, name: &str) -> Result<Option<Function<A, R>>> {
        let hook = self.0.function(name)?.map(|it| Function::new(it, name));
        Ok(hook.transpose()?.map(|it| it.in_script(&self.0)))
    }

    /// The names of the functions that its own top level defines, in alphabetical order.
    pub(crate) fn function_names(&self) -> Result<Vec<String>> {
        let Pinned { vm, token, .. } = &*self.0.scope;
        let mut names = enter(vm, || vm.scripts().function_names(*token))?;
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Makes a task of one of its functions. The task ends when this instance is unloaded.
    ///
    /// # Errors
    /// If it has no such function, and as [`Function::start`].
    pub fn start<A: Arguments>(&self, name: &str, args: A) -> Result<Handle<Task>> {
        let missing = || {
            self.blame(Error::of(
                ErrorKind::Member,
                format_args!("the script has no function `{name}`"),
            ))
        };
        let function = Function::<A, ()>::new(self.0.function(name)?.ok_or_else(missing)?, name)?;
        function.start_with(Some(self.0.owner().raw), args)
    }

    /// Ends its tasks and timers now. Dropping it does that once its hooks are dropped too.
    pub fn unload(self) {
        self.end_tasks();
    }

    /// The same as [`unload`](Self::unload), for an instance that is shared. It can own no task afterwards.
    pub fn end_tasks(&self) {
        // With no owner yet, a later task would get a live one.
        drop(self.0.owner());
        self.0.end_tasks();
    }

    fn blame(&self, error: Error) -> Error {
        blame(error, &self.0.path)
    }
}

/// Names the file in an error that names none.
pub(crate) fn blame(error: Error, path: &Path) -> Error {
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
        f.debug_tuple("Script").field(&self.0.path).finish()
    }
}

impl Trace for Script {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.container(&self.0);
    }
}

impl Vm {
    /// Runs a file as a new [`Script`]. The file is read and compiled the first time only;
    /// `reload` picks up changes to it.
    ///
    /// # Errors
    /// If it cannot be read, does not compile, or raises an error.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Script> {
        self.load_with(path.as_ref(), |_| Ok(()))
    }

    /// `prepare` sees the script before its top level runs.
    pub(super) fn load_with(
        &self,
        path: &Path,
        prepare: impl FnOnce(&Script) -> Result<()>,
    ) -> Result<Script> {
        let tracked = self.compiled_once(path)?;
        let (vm, program) = (self.backend(), tracked.program.borrow().clone());
        self.loader().search.look_beside(&tracked.path);
        let loaded = Rc::new(Loaded {
            scope: new_scope(vm, &program, Role::Script)?,
            path: tracked.path.as_path().into(),
            id: RandomState::new().hash_one(()),
            owner: OnceCell::new(),
            classes: RefCell::default(),
        });
        prepare(&Script(Rc::clone(&loaded)))?;
        let author = Author {
            module: Rc::clone(&tracked.module),
            script: Some(Rc::downgrade(&loaded)),
        };
        let (instance, result) = run(vm, (&loaded.scope, author), &program, None);
        result?;
        tracked.add(instance);
        Ok(Script(loaded))
    }

    fn compiled_once(&self, path: &Path) -> Result<Rc<Tracked>> {
        let loader = self.loader();
        if let Some(tracked) = loader.loaded.borrow().get(path) {
            return Ok(Rc::clone(tracked));
        }
        let file = loader.search.find(path)?;
        let tracked = match loader.find(&file.path, Role::Script) {
            Some(tracked) => tracked,
            None => {
                let program = compile(self.backend(), &file, Role::Script, false)?;
                loader.track(file, Role::Script, program, None)
            }
        };
        let mut loaded = loader.loaded.borrow_mut();
        loaded.insert(path.to_owned(), Rc::clone(&tracked));
        Ok(tracked)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Language, Object, Result, Vm};

    #[test]
    fn functions_and_their_arities() -> Result<()> {
        for language in Language::enabled() {
            let (global, file, varied) = [
                (
                    "function common() end",
                    "local function private() end n = 1 native = print alias = common
                     function two(a, b) end function varied(a, ...) end closure = function() end",
                    1..=usize::MAX,
                ),
                (
                    "def common(): pass",
                    "n = 1; native = print; alias = common\nclass C: pass\ndef two(a, b): pass\n\
                     def varied(a, b=1, *, c=2): pass\nclosure = lambda: 0",
                    1..=2,
                ),
                (
                    "fn common() {}",
                    "let n = 1; let native = Fn(\"abs\"); let alias = common; let closure = || n;
                     fn two(a, b) {} fn varied(a) {} fn varied(a, b) {}",
                    1..=2,
                ),
            ][language as usize]
                .clone();
            let vm = Vm::new(language)?;
            vm.run(global)?;
            vm.set_file_source(move |_| Ok(file.into()));
            let script = vm.load("file")?;
            assert_eq!(script.function_names()?, ["closure", "two", "varied"]);
            let arity = |name| script.get::<Object>(name)?.arity();
            assert_eq!(
                (arity("closure")?, arity("two")?),
                (Some(0..=0), Some(2..=2))
            );
            assert_eq!(arity("varied")?, Some(varied));
            assert_eq!(
                [arity("n")?, arity("native")?, arity("missing")?],
                [None, None, None]
            );
        }
        Ok(())
    }
}
