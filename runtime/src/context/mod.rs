//! Hidden state: what the host gives a VM by type, for the engine's functions to take.

#[allow(missing_docs)]
mod argument;

use std::any::TypeId;
use std::cell::{Cell, RefCell};

pub use argument::{Context, Supplied};

use crate::handle::{Handle, Keep, Raw};
use crate::script::{Shared, VmId};
use crate::{Error, Result, Vm};

thread_local! {
    static INNERMOST: Cell<Option<VmId>> = const { Cell::new(None) };
}

/// Makes a VM the one whose contexts are meant where no script names one: in a view, and in a
/// virtual method that Rust calls.
pub(crate) struct Innermost(Option<VmId>);

impl Innermost {
    #[inline]
    pub fn new(vm: &Shared) -> Self {
        Self(INNERMOST.replace(Some(vm.id)))
    }
}

impl Drop for Innermost {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.with(|innermost| innermost.set(self.0));
    }
}

type Entries = RefCell<Vec<(TypeId, Raw)>>;

/// The contexts of one VM. An engine has a few, so each list is searched from its end.
#[derive(Default)]
pub(crate) struct Contexts {
    provided: Entries,
    /// One for each `with` that is running, the innermost last.
    lent: Entries,
    /// The objects of loans that have ended, so that the next frame allocates none.
    spare: Entries,
}

fn take(entries: &Entries, id: TypeId) -> Option<Raw> {
    let mut entries = entries.borrow_mut();
    let at = entries.iter().rposition(|it| it.0 == id)?;
    Some(entries.remove(at).1)
}

impl Contexts {
    fn find(&self, id: TypeId) -> Option<Keep> {
        [&self.lent, &self.provided].into_iter().find_map(|it| {
            let entries = it.borrow();
            entries.iter().rfind(|it| it.0 == id).map(|it| it.1.keep())
        })
    }

    /// A context may hold script values, which hold their VM, so closing it must let go.
    pub fn clear(&self) {
        drop((self.provided.take(), self.spare.take()));
    }
}

/// Finds a context for a call from a script in `vm`, or for a call on `object`.
fn find(id: TypeId, name: &str, vm: Option<&Shared>, object: Option<&Raw>) -> Result<Keep> {
    let found = match vm {
        Some(vm) => vm.contexts.find(id),
        None => {
            let home = || Some(object?.home()?.0.shared().id);
            let meant = INNERMOST.get().or_else(home);
            let (mut found, mut count) = (None, 0);
            crate::vm::each_open(|vm| {
                if meant.is_none_or(|it| it == vm.id)
                    && let Some(context) = vm.contexts.find(id)
                {
                    (found, count) = (Some(context), count + 1);
                }
            });
            if count > 1 {
                return Err(Error::new(format_args!(
                    "{count} VMs provide the context `{name}`: choose one by calling inside `vm.with`"
                )));
            }
            found
        }
    };
    found.ok_or_else(|| {
        Error::new(format_args!(
            "the context `{name}` is not provided here: the host gives it with `vm.provide` or `vm.with`"
        ))
    })
}

/// The VM whose contexts are meant where nothing names one.
pub(crate) fn innermost() -> Option<VmId> {
    INNERMOST.get()
}

/// Finds a context in the first of `vms` that has it, or else in the only other VM that does.
pub(crate) fn for_save<T: 'static>(vms: impl IntoIterator<Item = VmId>) -> Result<Handle<T>> {
    let (id, open) = (TypeId::of::<T>(), crate::vm::open_vms());
    let of = |vm| {
        open.iter()
            .find(|it| it.shared().id == vm)?
            .shared()
            .contexts
            .find(id)
    };
    let found = vms.into_iter().find_map(of).map_or_else(
        || {
            let _any = Innermost(INNERMOST.take());
            find(id, std::any::type_name::<T>(), None, None)
        },
        Ok,
    )?;
    Ok(Handle::from_raw(Raw::clone(&found)))
}

impl Vm {
    /// Gives the API's functions the context of type `T` from now on, in place of any earlier one.
    ///
    /// `T` may be any type, and needs no script binding. The VM holds the handle until it closes.
    ///
    /// ```
    /// #[derive(Default)]
    /// pub struct Score(u32);
    ///
    /// #[yaga::script_export(module = "game")]
    /// pub fn add_points(#[script(context)] score: &mut Score, points: u32) {
    ///     score.0 += points;
    /// }
    ///
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     vm.install(yaga::module!("game"))?;
    ///     let script = match language {
    ///         yaga::Language::Lua => "require('game').add_points(5)",
    ///         yaga::Language::Python => "import game; game.add_points(5)",
    ///         _ => "game::add_points(5);",
    ///     };
    ///
    ///     let kept = yaga::Handle::new(Score::default());
    ///     vm.provide(kept.clone());
    ///     vm.run(script)?;
    ///
    ///     let mut lent = Score(100);
    ///     vm.with(&mut lent, || vm.run(script))?;
    ///     assert_eq!((kept.borrow()?.0, lent.0), (5, 105));
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    pub fn provide<T: 'static>(&self, context: Handle<T>) {
        let (provided, id) = (
            &self.backend().shared().contexts.provided,
            TypeId::of::<T>(),
        );
        // Dropping it can run a script, which must find the new one.
        let _old = take(provided, id);
        provided.borrow_mut().push((id, context.raw));
    }

    /// Lends the API's functions the context of type `T` until `body` returns. Meanwhile it hides
    /// any other of that type. For several contexts, nest the calls.
    ///
    /// [`provide`](Self::provide) has an example. As with [`Handle::lend`], the process aborts if
    /// Rust code still holds a borrow when the loan ends.
    pub fn with<T: 'static, R>(&self, context: &mut T, body: impl FnOnce() -> R) -> R {
        struct Frame<'a>(&'a Contexts);
        impl Drop for Frame<'_> {
            fn drop(&mut self) {
                let ended = self.0.lent.borrow_mut().pop();
                self.0.spare.borrow_mut().extend(ended);
            }
        }
        let (vm, id) = (self.backend().shared(), TypeId::of::<T>());
        Raw::lend_in(take(&vm.contexts.spare, id), context, |object| {
            vm.contexts.lent.borrow_mut().push((id, object));
            let _scope = (Frame(&vm.contexts), Innermost::new(vm));
            body()
        })
    }
}
