//! The IDL's `object`: any script value, by reference.

use std::fmt;
use std::rc::Rc;

use super::{AnyVm, BindingState, Convert, Emit, Hooks, In, Out};
use crate::handle::{Hooks as _, Population, Token, Upper};
use crate::{Error, ErrorKind, Result, Tracer};

/// A value that a VM keeps alive for Rust.
pub(crate) struct Pinned {
    pub vm: Rc<AnyVm>,
    pub token: Token,
    _counted: Population,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        Upper::release(&*self.vm, self.token);
    }
}

/// A reference to any script value: a table, an instance, a function.
///
/// It keeps the value alive, and is the same value again when it returns to its VM. The default
/// one is nil. Once the VM is gone, using it is an error.
#[derive(Clone, Default)]
pub struct Object(pub(crate) Option<Rc<Pinned>>);

impl Object {
    pub(crate) fn pinned(vm: Rc<AnyVm>, token: Token) -> Self {
        Self(Some(Rc::new(Pinned {
            vm,
            token,
            _counted: Population::one(),
        })))
    }

    /// Its token, if it belongs to `vm`.
    pub(crate) fn token_in(&self, vm: &BindingState) -> Option<Token> {
        self.0
            .as_ref()
            .filter(|it| Upper::bindings(&it.vm).id == vm.id)
            .map(|it| it.token)
    }

    /// Whether both are clones of one reference.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// A count of its own, since a script may overwrite the field that this one is in.
    #[inline]
    pub(crate) fn require(&self) -> Result<Rc<Pinned>> {
        self.0
            .clone()
            .ok_or_else(|| Error::of(ErrorKind::Type, "the object is nil"))
    }

    /// Whether it is `nil`, `None` or `()`.
    #[must_use]
    pub fn is_nil(&self) -> bool {
        self.0.is_none()
    }
}

/// Whether both refer to the same script value.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(a), Some(b)) => {
                let vm = Upper::bindings(&a.vm);
                Rc::ptr_eq(a, b)
                    || (vm.id == Upper::bindings(&b.vm).id
                        && vm.open.get()
                        && Upper::same(&a.vm, a.token, b.token))
            }
            (a, b) => a.is_none() && b.is_none(),
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(it) => write!(f, "Object({})", Upper::bindings(&it.vm).language),
            None => f.write_str("Object(nil)"),
        }
    }
}

impl Emit<Self> for Object {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        let Some(it) = &self.0 else { return out.nil() };
        let home = Upper::bindings(&it.vm);
        match out.vm() {
            Some(_) if !home.open.get() => {
                Err(Error::of(ErrorKind::Gone, "the object's VM has closed"))
            }
            Some(vm) if vm.id != home.id => Err(Error::of(
                ErrorKind::Type,
                format_args!(
                    "the object belongs to another VM ({}); `any` would copy it",
                    home.language
                ),
            )),
            _ => out.pinned(self),
        }
    }
}

impl Convert<Self> for Object {
    const PLAIN: bool = false;

    fn name() -> String {
        "object".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        if value.is_nil() {
            Ok(Self(None))
        } else {
            value.pin()
        }
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.pin(self);
    }
}
