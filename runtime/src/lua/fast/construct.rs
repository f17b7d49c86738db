//! The `__call` of a class, which allocates the new wrapper before any Rust frame owns anything.
//! Lua may then raise its memory error there, and the allocation needs no `lua_pcall`.

use crate::lua::ffi::write_empty_wrapper;
use crate::lua::prelude::*;

impl Stack<'_> {
    /// Sets the `__call` in the metatable of a native class, or of a subclass of that. `construct`
    /// finds an empty wrapper above its arguments, and must leave its result on top.
    pub fn define_construction<const IS_SUBCLASS: bool>(
        self,
        meta: c_int,
        class: &'static Class,
        values: c_int,
        construct: impl Fn(Stack<'_>) -> Result<()> + Copy + 'static,
    ) -> Result<()> {
        let (meta, user_values) = (self.absolute(meta), self.user_values_of(class));
        assert!(self.tag(values) == Some(Kind::Entry) && self.tag(meta) == Some(Kind::Type));
        self.push_copy(values);
        // SAFETY: `allocate` owns nothing, and starts with 20 free slots. Under rule 2 in the docs of
        // `ffi`, its first argument has the metatable `meta`. It uses the VM only before it allocates.
        unsafe {
            let allocate = move |stack: Stack<'_>| {
                let (state, fields) = (stack.raw(), IS_SUBCLASS.then(|| stack.expected_fields(1)));
                api::lua_pushvalue(state, upvalue(1));
                match IS_SUBCLASS {
                    true => stack.push_meta(1, Meta::Extra),
                    false => api::lua_rawgeti(state, -1, Meta::Members as i64),
                };
                write_empty_wrapper(state, user_values, fields);
                Lookup::Slow
            };
            self.push_with_fast_path(allocate, move |stack, _| construct(stack))?;
        }
        self.set_field(meta, "__call")
    }
}
