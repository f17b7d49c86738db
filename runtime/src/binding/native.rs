//! [`Native`], a Rust value that a script holds, and the operations on it that all languages share.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use super::{Args, Enumeration, Function, In, Inline, Out, Peek, Record, Role, View};
use crate::handle::{Keep, Ref, RefMut};
use crate::sys::catch_panic;
use crate::{Error, ErrorKind, Result};

/// A native value found in a script value.
///
/// It holds its own count, so it stays valid even if a finalizer empties the wrapper meanwhile.
#[derive(Clone)]
pub(crate) enum Native<'a> {
    Instance(Keep),
    Inline(Inline<'a>),
    /// A record, sequence or map: a part of another value, or one that the script owns.
    View(View),
    Enumerator(&'static Enumeration, i64),
    Callable(Callable),
}

impl Native<'_> {
    #[inline(always)]
    pub(crate) fn record(&self) -> Option<&'static Record> {
        match self {
            Self::Inline(inline) => Some(inline.record()),
            Self::View(view) => view.record(),
            _ => None,
        }
    }

    pub(crate) fn type_name(&self) -> String {
        match self {
            Self::Instance(object) => object.class_name().to_owned(),
            Self::Inline(inline) => inline.record().about.name.text.to_owned(),
            Self::View(view) => view.ty().name(),
            Self::Enumerator(enumeration, _) => enumeration.about.name.text.to_owned(),
            Self::Callable(callable) => callable.function.label().to_owned(),
        }
    }

    /// The module and the types around its type, joined by dots.
    pub(crate) fn scope(&self) -> &'static str {
        match self {
            Self::Instance(object) => object.class().map_or("", |it| it.scope),
            Self::Enumerator(enumeration, _) => enumeration.scope,
            _ => self.record().map_or("", |it| it.scope),
        }
    }

    /// What its methods are called on. That is itself, unless it is the value of an enum.
    pub(crate) fn into_receiver(self) -> Self {
        match self {
            Self::Enumerator(of, number) => of.receiver(number).map_or(self, Self::View),
            _ => self,
        }
    }

    /// Borrows the whole of a record, sequence or map.
    pub(crate) fn lock(&self) -> Result<Ref<'_, dyn Any>> {
        match self {
            Self::Inline(inline) => inline.lock(),
            Self::View(view) | Self::Callable(Callable { value: view, .. }) => view.lock(),
            _ => Err(self.unrelated()),
        }
    }

    #[inline(always)]
    pub(crate) fn borrow<T: 'static>(&self) -> Result<Ref<'_, T>> {
        let fast = match self {
            Self::Instance(object) => object.try_borrow(),
            Self::Inline(inline) => inline.try_borrow(),
            _ => None,
        };
        fast.map_or_else(|| self.borrow_slow(), Ok)
    }

    #[inline(never)]
    fn borrow_slow<T: 'static>(&self) -> Result<Ref<'_, T>> {
        match self {
            Self::Instance(object) => object.borrow(),
            Self::Inline(inline) => inline.borrow(),
            _ => Ref::narrow(self.lock()?, <dyn Any>::downcast_ref).ok_or_else(|| self.unrelated()),
        }
    }

    /// Borrows exclusively. Follow a change with [`commit`](Self::commit).
    #[inline(always)]
    pub(crate) fn borrow_mut<T: 'static>(&self) -> Result<RefMut<'_, T>> {
        let fast = match self {
            Self::Instance(object) => object.try_borrow_mut(),
            Self::Inline(inline) => inline.try_borrow_mut(),
            _ => None,
        };
        fast.map_or_else(|| self.borrow_mut_slow(), Ok)
    }

    #[inline(never)]
    fn borrow_mut_slow<T: 'static>(&self) -> Result<RefMut<'_, T>> {
        match self {
            Self::Instance(object) => object.borrow_mut(),
            Self::Inline(inline) => inline.borrow_mut(),
            Self::View(view) => RefMut::narrow(view.lock_mut()?, <dyn Any>::downcast_mut)
                .ok_or_else(|| self.unrelated()),
            _ => Err(self.unrelated()),
        }
    }

    /// Sends a change back through the computed field that this is a view of, if any.
    #[inline]
    pub(crate) fn commit(&self) -> Result<()> {
        match self {
            Self::View(view) => view.commit(),
            _ => Ok(()),
        }
    }

    #[cold]
    pub(crate) fn unrelated(&self) -> Error {
        let name = self.type_name();
        let message = format_args!("the member does not belong to {name}");
        Error::of(ErrorKind::Type, message)
    }

    /// Writes a value that shares nothing with this one: a plain list or map, or a new record.
    /// Enum values and callbacks never change, so they stand for themselves.
    pub(crate) fn copy(&self, out: Out<'_>) -> Result<()> {
        match self {
            _ if let Some(clone) = self.role(Role::Clone) => match self {
                Self::Instance(object) if object.has_script_half() => {
                    let (name, method) = (object.class_name(), clone.about.name.text);
                    let message = format!(
                        "cannot copy this {name}: `{method}` would leave out its subclass and its script fields"
                    );
                    Err(Error::of(ErrorKind::Type, message))
                }
                _ => clone.call(Some(self), Args::Host(&[]), out),
            },
            Self::Instance(object) => {
                let message = format!(
                    "cannot copy {}: a class is a reference",
                    object.class_name()
                );
                Err(Error::of(ErrorKind::Type, message))
            }
            Self::Inline(inline) => out.inline(inline.record(), &*inline.lock()?),
            Self::View(view) => view.ty().emit(&*view.lock()?, out),
            Self::Enumerator(enumeration, number) => out.enumerator(enumeration, *number),
            Self::Callable(callable) => out.callable(callable.clone()),
        }
    }

    /// Equality when the type declares no `operator==`: objects by identity, records by their
    /// fields, and a sequence or map with anything that converts to an equal one.
    pub(crate) fn equals(&self, other: In<'_>) -> Result<bool> {
        if let Self::View(view) = self
            && view.record().is_none()
        {
            // A list does not equal a range or a generator that has its elements.
            if !view.is_set() && matches!(other.peek()?, Peek::Other) {
                return Ok(false);
            }
            let Ok(other) = super::trying(|| view.ty().read(other)) else {
                return Ok(false);
            };
            return Ok(view.ty().same(&*view.lock()?, &*other));
        }
        let other = match other.inline() {
            Some(inline) => Native::Inline(inline),
            None if let Peek::Native(other) = other.peek()? => other,
            None => return Ok(false),
        };
        Ok(match (self, &other) {
            (Self::Instance(a), Native::Instance(b)) => a.address() == b.address(),
            (Self::Enumerator(a, x), Native::Enumerator(b, y)) => std::ptr::eq(*a, *b) && x == y,
            (Self::Callable(a), Native::Callable(b)) => {
                std::ptr::eq(a.function, b.function)
                    && a.value.ty().same(&*a.value.lock()?, &*b.value.lock()?)
            }
            _ => match (self.record(), other.record()) {
                (Some(a), Some(b)) if std::ptr::eq(a, b) => {
                    let own = self.lock()?;
                    if let Ok(other) = other.lock() {
                        return Ok(a.same(&*own, &*other));
                    }
                    // Getters that lend both may need one context exclusively.
                    let copy = a.ty().copy(&*own);
                    drop(own);
                    a.same(&*copy, &*other.lock()?)
                }
                _ => false,
            },
        })
    }

    /// Follows an exclusive borrow that is not committed.
    #[cold]
    pub(crate) fn abandon_change(&self) {
        if let Self::View(view) = self {
            view.abandon_change();
        }
    }

    /// The text for a value whose type declares no `@display`, such as `Vec2(x=1.0, y=2.0)`.
    pub(crate) fn show(&self) -> Result<String> {
        match self {
            Self::Instance(object) => {
                let gone = if object.is_gone() { " (destroyed)" } else { "" };
                let (name, address) = (object.class_name(), object.address());
                Ok(format!("<{name} {address:#x}{gone}>"))
            }
            Self::Enumerator(enumeration, number) => Ok(enumeration.show(*number)),
            Self::Callable(callable) => Ok(format!("<{}>", callable.function.signature())),
            Self::Inline(_) | Self::View(_) => match self.record() {
                Some(record) => record.show(&*self.lock()?),
                None => Ok(Out::capture(|out| self.copy(out))?.to_string()),
            },
        }
    }
}

/// A callback that wraps a Rust closure or a function of another VM, or a function as a value.
#[derive(Clone)]
pub(crate) struct Callable {
    pub(crate) function: &'static Function,
    pub(crate) value: View,
}

impl Callable {
    #[cfg(feature = "rhai")]
    pub(crate) fn of_function(function: &'static Function) -> Self {
        let value = View::snapshot(super::type_of::<(), ()>(), &());
        Self { function, value }
    }

    pub(crate) fn call(
        &self,
        args: Args<'_>,
        keywords: &[(&str, In<'_>)],
        out: Out<'_>,
    ) -> Result<()> {
        let this = Native::Callable(self.clone());
        self.function.call_with(Some(&this), args, keywords, out)
    }
}

type Next = Box<dyn FnMut(Out<'_>) -> Result<bool>>;

/// A Rust iterator that a script steps through. Clones share one position.
#[derive(Clone)]
pub(crate) struct Cursor(Rc<RefCell<Option<Next>>>);

impl Cursor {
    pub fn new(next: Next) -> Self {
        Self(Rc::new(RefCell::new(Some(next))))
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// Writes the next item, or writes nothing and returns `false`. After its end or an error,
    /// the Rust iterator is dropped.
    pub fn next(&self, out: Out<'_>) -> Result<bool> {
        let running = |_| Error::of(ErrorKind::Borrow, "this iterator is already running");
        let mut slot = self.0.try_borrow_mut().map_err(running)?;
        catch_panic(|| {
            let Some(mut next) = slot.take() else {
                return Ok(false);
            };
            let more = next(out)?;
            *slot = more.then_some(next);
            Ok(more)
        })
    }
}
