//! Inline views of an object's struct fields.
//!
//! A wrapper has one user value for each such field, which holds its view. So reading the field
//! again allocates nothing, and a view's memory lasts for as long as its wrapper's. The view
//! holds the wrapper in turn.

use std::ptr::NonNull;

use crate::binding::{Inline, InlineField};
use crate::handle::Raw;
use crate::lua::prelude::*;
use crate::lua::types::instance::EDGES;

/// Each costs every wrapper of the class a user value. Later fields have ordinary views.
const MAX_FIELDS: usize = 8;

impl Stack<'_> {
    /// The fields of `class` whose views its wrappers hold, after their other user values.
    pub fn inline_fields(self, class: &'static Class) -> &'static [InlineField] {
        let all = class.inline_fields();
        let has_any = self.direct().is_some() && !class.is_interface();
        &all[..if has_any {
            all.len().min(MAX_FIELDS)
        } else {
            0
        }]
    }

    /// Pushes the view of `field`. Returns `None` to fall back to the slow path.
    ///
    /// # Safety
    /// It may raise. Call it only from the `__index` of a class whose [`inline_fields`](Self::inline_fields)
    /// are `all`, where no Rust frame owns anything.
    #[inline(always)]
    pub(super) unsafe fn push_inline_view(
        self,
        all: &'static [InlineField],
        field: &Field,
    ) -> Option<Lookup> {
        let at = all.iter().position(|it| std::ptr::eq(it.field, field))?;
        let slot = EDGES + 1 + at as c_int;
        // SAFETY: promised by the caller. Only `push_new_view` writes this user value.
        unsafe {
            match self.listed_view(slot) {
                Some(view) if InlineField::is_readable(&*self.instance(1)?) => {
                    self.push_value(view)
                }
                // Allocating may run a finalizer, which could close a VM that has not been entered.
                None if self.state().running.get() > 0 => self.push_new_view(&all[at], slot)?,
                _ => return None,
            }
        }
        Some(Lookup::Done)
    }

    /// Stores the third argument in `field`, if that is one of `all`. Returns `None` to fall back to the slow path.
    #[inline(never)]
    pub(super) fn assign_inline(
        self,
        all: &[InlineField],
        field: &Field,
        object: &Raw,
    ) -> Option<()> {
        let field = all.iter().find(|it| std::ptr::eq(it.field, field))?;
        field.assign(object, self.input(3).inline()?)
    }

    /// The wrapper's view, unless it has none or an assignment has made that a copy.
    #[inline(always)]
    unsafe fn listed_view(self, slot: c_int) -> Option<super::layout::Value> {
        // SAFETY: the wrapper is on the stack, and this user value is nil or an inline struct.
        unsafe {
            let view = self.value(1)?.userdata()?.user_value(slot)?;
            Inline::at(view.userdata()?.memory())
                .is_live_view()
                .then_some(view)
        }
    }

    #[inline(never)]
    unsafe fn push_new_view(self, field: &'static InlineField, slot: c_int) -> Option<()> {
        let size = InlineField::layout(field.record)?.size();
        // SAFETY: promised by the caller. Allocating may run finalizers, so it comes first.
        unsafe {
            let place = NonNull::new(api::lua_newuserdatauv(self.raw(), size, 1))?.cast();
            let metatable = self.inline_metatable(field.record);
            let object = self
                .instance(1)
                .filter(|it| field.suits(it) && self.listed_view(slot).is_none());
            let (Some(object), Some(metatable)) = (object, metatable) else {
                self.pop(1);
                return None;
            };
            // The wrapper that the core lists the view under must be the one that holds it.
            let list = object.view_list(self.state().id);
            let Some((_, list)) = list.filter(|it| it.0 == self.token(1)) else {
                self.pop(1);
                return None;
            };
            field.write_view(place, list);
            self.push_value(metatable);
            api::lua_setmetatable(self.raw(), -2);
            api::lua_pushvalue(self.raw(), 1);
            api::lua_setiuservalue(self.raw(), -2, 1);
            api::lua_pushvalue(self.raw(), -1);
            api::lua_setiuservalue(self.raw(), 1, slot);
        }
        Some(())
    }
}
