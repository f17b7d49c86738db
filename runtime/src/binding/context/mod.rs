//! Contexts: state that the host gives a VM by type, and that exported functions take as a hidden
//! parameter.

mod argument;

use std::any::TypeId;
use std::cell::RefCell;

pub use argument::{Context, Supplied};

use super::{Hooks, LOCAL};
use crate::binding::BindingState;
use crate::handle::{Handle, Keep, Lent, Raw, Upper, VmId};
use crate::{Error, Result};

/// Makes a VM the default source of contexts until it is dropped. The default is needed where there
/// is no calling script: in a view's getter, and in a virtual method that Rust calls.
pub(crate) struct Innermost(Option<VmId>);

impl Innermost {
    #[inline]
    pub fn new(vm: &BindingState) -> Self {
        Self(LOCAL.with(|it| it.innermost.replace(Some(vm.id))))
    }
}

impl Drop for Innermost {
    #[inline]
    fn drop(&mut self) {
        LOCAL.with(|it| it.innermost.set(self.0));
    }
}

type ContextList = RefCell<Vec<(TypeId, Raw)>>;

/// The contexts of one VM. An engine has a few, so each list is searched from its end.
#[derive(Default)]
pub(crate) struct Contexts {
    provided: ContextList,
    /// One for each `with` that is running, the innermost last.
    lent: ContextList,
    /// The objects of loans that have ended. They are reused, so that lending in each frame
    /// allocates nothing.
    free_list: ContextList,
}

fn take(entries: &ContextList, id: TypeId) -> Option<Raw> {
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

    pub fn provide(&self, id: TypeId, context: Raw) {
        // Dropping it can run a script, which must find the new one.
        let _old = take(&self.provided, id);
        self.provided.borrow_mut().push((id, context));
    }

    /// Makes `context` the one of its type until `body` returns.
    pub fn lend<T: 'static, R>(&self, context: Lent<'_, T>, body: impl FnOnce() -> R) -> R {
        struct Frame<'a>(&'a Contexts);
        impl Drop for Frame<'_> {
            fn drop(&mut self) {
                let ended = self.0.lent.borrow_mut().pop();
                self.0.free_list.borrow_mut().extend(ended);
            }
        }
        let id = TypeId::of::<T>();
        Raw::lend_in(take(&self.free_list, id), context, |object| {
            self.lent.borrow_mut().push((id, object));
            let _frame = Frame(self);
            body()
        })
    }

    /// Drops the contexts as the VM closes. A context may hold script values, which hold the VM.
    pub fn clear(&self) {
        drop((self.provided.take(), self.free_list.take()));
    }
}

/// Finds a context for a call from a script in `vm`, or for a call on `object`.
fn find_context(
    id: TypeId,
    name: &str,
    vm: Option<&BindingState>,
    object: Option<&Raw>,
) -> Result<Option<Keep>> {
    Ok(match vm {
        Some(vm) => vm.contexts.find(id),
        None => {
            let home = || Some(Upper::bindings(&object?.home()?.0).id);
            let meant = LOCAL.with(|it| it.innermost.get()).or_else(home);
            let (mut found, mut count) = (None, 0);
            Upper::each_open(meant, |vm| {
                if let Some(context) = vm.contexts.find(id) {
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
    })
}

#[cold]
fn missing(name: &str) -> Error {
    Error::new(format_args!(
        "the context `{name}` is not provided here: the host gives it with `vm.provide` or `vm.with`"
    ))
}

/// The VM that is the default source of contexts now. See [`Innermost`].
pub(crate) fn innermost() -> Option<VmId> {
    LOCAL.with(|it| it.innermost.get())
}

/// Finds a context in the first of `vms` that has it, or else in the only other VM that does.
pub(crate) fn for_save<T: 'static>(vms: impl IntoIterator<Item = VmId>) -> Result<Handle<T>> {
    let (id, name) = (TypeId::of::<T>(), std::any::type_name::<T>());
    let mut found = vms.into_iter().map(Some).chain([None]).map(|vm| {
        let _meant = Innermost(LOCAL.with(|it| it.innermost.replace(vm)));
        (
            vm,
            find_context(id, name, None, None).and_then(|it| it.ok_or_else(|| missing(name))),
        )
    });
    let found = found.find(|(vm, context)| context.is_ok() || vm.is_none());
    let context = found.expect("the last is always taken").1?;
    Ok(Handle::from_raw(Raw::clone(&context)))
}
