//! The top of the stack as a place for results.

use std::any::Any;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::userdata::{PADDING, payload_in};
use crate::binding::{Fill, Inline, Number, Out, Output};
use crate::lua::prelude::*;

/// A place for exactly one value.
const ONE: usize = 0;
/// A place for a function's results, of which there may be any number.
const MANY: usize = 1;

/// The top of the stack. After a failure, whoever made it resets the top.
pub(crate) struct LuaOut<'a> {
    pub(in crate::lua) stack: Stack<'a>,
    /// [`ONE`], [`MANY`], or the exposed address of a [`Deferred`] that lives for `'a`, which also
    /// means many. It is not a reference, because the copy in [`OutCache`] outlives `'a`.
    results: usize,
}

/// The `Out` of the last thunk, which the next one can nearly always reuse.
///
/// A thunk starts by copying its `Out` with wide loads. The processor stalls on those if the
/// fields have only just been stored one by one.
pub(super) struct OutCache {
    key: Cell<(RawState, usize)>,
    out: UnsafeCell<MaybeUninit<Out<'static>>>,
}

impl Default for OutCache {
    fn default() -> Self {
        Self {
            key: Cell::default(),
            out: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }
}

/// Enough for a 4 by 4 matrix of `f32`, behind the prefix that [`Inline`] adds.
#[repr(align(8))]
struct Buffer(UnsafeCell<MaybeUninit<[u8; 80]>>);

/// A struct that a function returns, before it has a userdata.
///
/// Allocating can raise, and `lua_pcall` costs more than the rest of the call. So a small result
/// waits here until every Rust frame that owns something has returned.
pub(crate) struct Deferred {
    /// Zero while it is empty.
    size: Cell<usize>,
    buffer: Buffer,
}

impl Deferred {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            size: Cell::new(0),
            buffer: Buffer(UnsafeCell::new(MaybeUninit::uninit())),
        }
    }

    /// Moves a waiting struct into a userdata. Returns the function's final count of results.
    ///
    /// # Safety
    /// It may raise, and needs two free slots. A waiting struct's metatable must be on top.
    #[inline(always)]
    pub(super) unsafe fn deliver(&self, state: RawState, results: c_int) -> c_int {
        let size = self.size.get();
        if size == 0 {
            return results;
        }
        // SAFETY: promised by the caller. An inline value may move, and needs no dropping.
        unsafe {
            let place = payload_in::<u8>(api::lua_newuserdatauv(state, size + PADDING, 0));
            place.copy_from_nonoverlapping(self.buffer.0.get().cast(), size);
            api::lua_pushvalue(state, -2);
            api::lua_setmetatable(state, -2);
        }
        1
    }
}

impl<'a> Stack<'a> {
    #[inline(always)]
    fn out_for(self, results: usize) -> Out<'a> {
        let stack = self;
        Out(Output::Lua(LuaOut { stack, results }))
    }

    /// A place that pushes exactly one value.
    #[inline]
    pub fn out(self) -> Out<'a> {
        self.out_for(ONE)
    }

    /// The place for all of a function's results. If the only one is a struct, it waits in `deferred`.
    #[inline(always)]
    pub fn out_through(self, deferred: &'a Deferred) -> Out<'a> {
        let OutCache { key, out } = &self.vm().lua.out_cache;
        let wanted = (self.raw, std::ptr::from_ref(deferred).expose_provenance());
        let out = out.get().cast::<Out<'a>>();
        // SAFETY: it is written before its key matches, and a match means that it holds what
        // would be written now. It is only ever copied.
        unsafe {
            if key.get() != wanted {
                key.set(wanted);
                out.write(self.out_for(wanted.1));
            }
            out.read()
        }
    }

    /// Lets `write` push a function's results, and counts them.
    #[inline]
    pub fn results(self, write: impl FnOnce(Out<'a>) -> Result<()>) -> Result<c_int> {
        let base = self.top();
        write(self.out_for(MANY))?;
        Ok(self.top() - base)
    }

    /// Pushes a table of `len` elements, each of which `fill` pushes.
    pub fn push_list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.reserve(1)?;
        self.push_sized_table(len, 0)?;
        let table = self.top();
        for at in 1..=len {
            fill(self.out())?;
            assert!(self.top() == table + 1, "an element is one value");
            // SAFETY: the table is still in its slot and has room, so nothing is allocated.
            unsafe { api::lua_rawseti(self.raw, table, position(at)) };
        }
        Ok(())
    }

    /// Pushes a table of these numbers.
    #[inline]
    pub fn push_numbers(self, all: impl ExactSizeIterator<Item = Number>) -> Result<()> {
        let len = all.len();
        self.push_sized_table(len, 0)?;
        for (at, number) in (1..=len).zip(all) {
            match number {
                Number::Bool(it) => self.push_bool(it),
                Number::Int(it) => self.push_int(it),
                Number::Float(it) => self.push_float(it),
            }
            // SAFETY: the table is below the number and has room, so nothing is allocated.
            unsafe { api::lua_rawseti(self.raw, -2, position(at)) };
        }
        Ok(())
    }
}

impl LuaOut<'_> {
    #[inline(always)]
    pub fn is_single(&self) -> bool {
        self.results == ONE
    }

    /// Pushes a copy of a struct that can be stored inline.
    #[inline(always)]
    pub fn push_inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        let (stack, layout) = (self.stack, Inline::layout(record));
        let size = layout.expect("the struct can be inline").size();
        if self.results > MANY && size <= size_of::<Buffer>() {
            // SAFETY: `out_through` exposed the address, and the buffer is large and aligned enough.
            unsafe {
                let deferred = &*std::ptr::with_exposed_provenance::<Deferred>(self.results);
                Inline::write(NonNull::from(&deferred.buffer).cast(), record, value);
                deferred.size.set(size);
            }
            return stack.push_inline_metatable(record);
        }
        stack.push_raw_userdata(size + PADDING, 0)?;
        // SAFETY: the userdata has room for the aligned struct, and gets that struct's metatable.
        unsafe {
            let place = NonNull::new_unchecked(payload_in(api::lua_touserdata(stack.raw, -1)));
            Inline::write(place, record, value);
            stack.push_inline_metatable(record)?;
            api::lua_setmetatable(stack.raw, -2);
        }
        Ok(())
    }
}
