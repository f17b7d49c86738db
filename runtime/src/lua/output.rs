//! Making Lua values.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;

use super::ffi::deferred::Deferred;
use super::ffi::protect::State;
use super::ffi::registry::{Entry, Shelf, position};
use super::ffi::stack::Stack;
use super::types::metatable::{Builtin, Type};
use crate::backend::{Backend, Write};
use crate::binding::BindingState;
use crate::binding::{
    Callable, Class, Cursor, Enumeration, Fill, Inline, Output, Record, View, weight,
};
use crate::handle::Raw;
use crate::{Error, ErrorKind, Object, Result};

/// A place for exactly one value.
const ONE: usize = 0;
/// A place for a function's results, of which there may be any number.
const OPEN: usize = 1;

/// The top of the stack. After a failure, whoever made it resets the top.
pub(crate) struct Out<'a> {
    stack: Stack<'a>,
    /// [`ONE`], [`OPEN`], or for results of which a lone struct may wait, the exposed address of a
    /// `Deferred` that lives for `'a`. A reference would go stale in [`Standing`].
    results: usize,
}

/// The `Out` of the last thunk, which is nearly always that of the next.
///
/// A thunk starts by copying its `Out` in wide pieces, and the processor stalls on that if they
/// were just stored as narrow ones.
pub(super) struct Standing {
    key: Cell<(State, usize)>,
    out: UnsafeCell<MaybeUninit<crate::binding::Out<'static>>>,
}

impl Default for Standing {
    fn default() -> Self {
        Self {
            key: Cell::new((std::ptr::null_mut(), 0)),
            out: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }
}

impl<'a> Stack<'a> {
    /// A place that pushes exactly one value.
    #[inline]
    pub fn out(self) -> crate::binding::Out<'a> {
        crate::binding::Out(Output::Lua(Out {
            stack: self,
            results: ONE,
        }))
    }

    /// The place for all of a function's results, of which a lone struct waits in `deferred`.
    #[inline(always)]
    pub fn out_through(self, deferred: &'a Deferred) -> crate::binding::Out<'a> {
        let Standing { key, out } = &self.vm.standing;
        let (wanted, out) = (
            (self.state, std::ptr::from_ref(deferred).expose_provenance()),
            out.get().cast::<crate::binding::Out<'a>>(),
        );
        // SAFETY: it is written before its key matches, and a match means that it holds what
        // would be written now. It is only ever copied.
        unsafe {
            if key.get() != wanted {
                key.set(wanted);
                out.write(crate::binding::Out(Output::Lua(Out {
                    stack: self,
                    results: wanted.1,
                })));
            }
            out.read()
        }
    }

    /// Lets `write` push a function's results, and counts them.
    #[inline]
    pub fn results(
        self,
        write: impl FnOnce(crate::binding::Out<'a>) -> Result<()>,
    ) -> Result<std::ffi::c_int> {
        let base = self.top();
        write(crate::binding::Out(Output::Lua(Out {
            stack: self,
            results: OPEN,
        })))?;
        Ok(self.top() - base)
    }
}

impl<'a> Write<'a> for Out<'a> {
    #[inline(always)]
    fn vm(&self) -> Option<&'a BindingState> {
        Some(self.stack.vm.state())
    }

    #[inline(always)]
    fn nil(self) -> Result<()> {
        self.stack.push_nil();
        Ok(())
    }

    #[inline(always)]
    fn bool(self, value: bool) -> Result<()> {
        self.stack.push_bool(value);
        Ok(())
    }

    #[inline(always)]
    fn int(self, value: i64) -> Result<()> {
        self.stack.push_int(value);
        Ok(())
    }

    fn big(self, value: u64) -> Result<()> {
        self.int(value.cast_signed())
    }

    #[inline(always)]
    fn float(self, value: f64) -> Result<()> {
        self.stack.push_float(value);
        Ok(())
    }

    fn text(self, value: &str) -> Result<()> {
        self.stack.push_text(value)
    }

    fn bytes(self, value: &[u8]) -> Result<()> {
        self.stack.push_bytes(value)
    }

    fn list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let stack = self.stack;
        stack.reserve(1)?;
        stack.push_sized_table(len, 0)?;
        let table = stack.top();
        (1..=len)
            .try_for_each(|at| fill(stack.out()).map(|()| stack.overwrite_at(table, position(at))))
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let stack = self.stack;
        stack.reserve(2)?;
        stack.push_sized_table(0, len)?;
        let table = stack.top();
        (0..len).try_for_each(|_| {
            fill(stack.out())?;
            fill(stack.out())?;
            stack.raw_set(table)
        })
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if self.results == ONE {
            return self.list(len, fill);
        }
        self.stack.reserve(len)?;
        (0..len).try_for_each(|_| fill(self.stack.out()))
    }

    #[inline(always)]
    fn nothing(self) -> Result<()> {
        if self.results != ONE {
            Ok(())
        } else {
            self.nil()
        }
    }

    fn instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        self.stack.push_instance(object, class)
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        self.stack.push_enumerator(enumeration, number)
    }

    #[inline]
    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        // SAFETY: `out_through` exposed it, and it outlives this value.
        let deferred = (self.results > OPEN)
            .then(|| unsafe { &*std::ptr::with_exposed_provenance::<Deferred>(self.results) });
        if deferred.is_some_and(|it| it.keep(record, value)) {
            return self.stack.push_inline_metatable(record);
        }
        let Some(layout) = Inline::layout(record) else {
            return self.view(View::copy_of(record.ty(), value));
        };
        let place = self.stack.push_userdata(layout.size(), 0)?;
        // SAFETY: the userdata has the layout's size, and Lua aligns it to 8.
        unsafe { Inline::write(place, record, value) };
        self.stack.push_inline_metatable(record)?;
        self.stack.set_metatable(-2);
        Ok(())
    }

    fn view(self, view: View) -> Result<()> {
        let stack = self.stack;
        // One place is one userdata for as long as a script holds it, so it works as a key.
        if !view.is_unique() && stack.push_carrier(&view) {
            return Ok(());
        }
        match view.record() {
            Some(record) if record.is_opaque() => return stack.push_id(record, view),
            Some(record) => stack.push_metatable_for(Type::Record(record))?,
            None if view.is_sequence() => stack.push_builtin(Builtin::Sequence),
            None if view.is_map() => stack.push_builtin(Builtin::Map),
            None => return view.ty().emit(&*view.lock()?, stack.out()),
        }
        let owner = view.owner();
        if view.is_owned() {
            let weight = || view.lock().map_or(0, |it| weight::weight(view.ty(), &*it));
            stack.vm.governing.scale.weigh(weight);
        }
        stack.push_carrying(owner.is_some().into(), |token| {
            view.carrier().set(token);
            Entry::View(view)
        })?;
        if let Some(owner) = owner
            && let Some(class) = owner.class()
        {
            stack.push_instance(&owner, class)?;
            stack.set_user_value(-2, 1);
        }
        Ok(())
    }

    fn iterator(self, cursor: Cursor) -> Result<()> {
        self.stack.push_builtin(Builtin::Iterator);
        self.stack.push_held(0, |_| Entry::Cursor(cursor)).map(drop)
    }

    fn callable(self, callable: Callable) -> Result<()> {
        self.stack.push_builtin(Builtin::Callable);
        self.stack.push_carrying(0, |_| Entry::Callable(callable))
    }

    fn pinned(self, object: &Object) -> Result<()> {
        let foreign = || Error::of(ErrorKind::Value, "this value belongs to another VM");
        let token = object.token_in(self.stack.vm.state()).ok_or_else(foreign)?;
        self.stack.fetch(Shelf::Roots, token);
        Ok(())
    }
}
