//! The userdata that hold native values, and how they are told from all others.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::trampoline::Body;
use crate::binding::Inline;
use crate::handle::{Keep, Link, ObjectAddress};
use crate::lua::prelude::*;

/// Payloads are aligned to 8, but Lua may align a userdata only as a pointer. Each userdata has
/// this many extra bytes to make up the difference, which on a 64-bit target is none.
pub(super) const PADDING: usize = 8_usize.saturating_sub(align_of::<*mut u8>());

/// Where the payload starts in a userdata's memory.
#[inline(always)]
pub(super) fn payload_in<T>(memory: *mut c_void) -> *mut T {
    const { assert!(align_of::<T>() <= 8) };
    let gap = memory.addr().wrapping_neg() & PADDING;
    memory.wrapping_byte_add(gap).cast()
}

/// The payload of a [`Kind::Entry`] userdata.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct EntryData {
    pub token: Token,
    /// For a wrapper, the object that its entry holds, which saves a look at the registry.
    object: Option<ObjectAddress>,
}

impl EntryData {
    const EMPTY: Self = Self {
        token: NO_TOKEN,
        object: None,
    };

    /// # Safety
    /// It must have just been read from a userdata of a VM that is open.
    #[inline(always)]
    pub unsafe fn object(self) -> Option<Keep> {
        // SAFETY: while its VM is open, an entry goes only after its userdata has been emptied.
        Some(unsafe { self.object?.keep() })
    }
}

/// Replaces a metatable and a table by a wrapper that has as yet no token and no object. The table
/// becomes its [`MEMBERS`], or the metatable of a new table with room for some `fields`.
///
/// # Safety
/// It may raise, and needs three free slots. The metatable must be for [`Kind::Entry`], and with
/// `fields` the table must have no tag.
#[inline(always)]
pub(crate) unsafe fn write_empty_wrapper(state: RawState, user_values: u8, fields: Option<u8>) {
    // SAFETY: promised by the caller. The payload is written before the userdata has its tag.
    unsafe {
        let size = size_of::<EntryData>() + PADDING;
        let memory = api::lua_newuserdatauv(state, size, user_values.into());
        payload_in::<EntryData>(memory).write(EntryData::EMPTY);
        if let Some(fields) = fields {
            api::lua_createtable(state, 0, fields.into());
            api::lua_pushvalue(state, -3);
            api::lua_setmetatable(state, -2);
        } else {
            api::lua_pushvalue(state, -2);
        }
        api::lua_setiuservalue(state, -2, MEMBERS);
        api::lua_pushvalue(state, -3);
        api::lua_setmetatable(state, -2);
        api::lua_copy(state, -1, -3);
        api::lua_pop(state, 2);
    }
}

/// What a value of ours is. A tag in its metatable says so, which scripts cannot read or forge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A userdata with a struct in it.
    Inline,
    /// A userdata with the token of a registry [`Entry`] in it.
    Entry,
    Enumerator,
    /// The table that stands for a type or a subclass.
    Type,
}

impl Kind {
    /// The position of the tag in a metatable.
    pub const POSITION: i64 = 1;

    /// A tag is an address inside the VM's guard, so no other VM or library has the same.
    #[inline(always)]
    pub fn of_tag(tag: *mut c_void, vm: &Interpreter) -> Option<Self> {
        match tag.addr().wrapping_sub(vm.lua.guard.get().addr()) {
            0 => Some(Self::Inline),
            1 => Some(Self::Entry),
            2 => Some(Self::Enumerator),
            3 => Some(Self::Type),
            _ => None,
        }
    }
}

impl<'a> Stack<'a> {
    /// Pushes an empty metatable for values of one kind, with room for `elements` after the tag.
    pub fn push_tagged_table(self, kind: Kind, elements: usize, entries: usize) -> Result<()> {
        self.push_sized_table(elements + 1, entries)?;
        let guard = self.vm().lua.guard.get().cast_mut();
        self.push_pointer(guard.wrapping_byte_add(kind as usize).cast());
        self.raw_set_at(-2, Kind::POSITION)
    }

    /// The kind of the values that have this metatable.
    #[inline]
    pub fn tag(self, metatable: c_int) -> Option<Kind> {
        // SAFETY: the value is used at once.
        if let Some(table) = unsafe { self.value(metatable) }.and_then(|it| it.table())
            && let Some(tag) = table.in_array(Kind::POSITION)
        {
            return Kind::of_tag(tag.pointer()?, self.vm());
        }
        self.raw_get_at(metatable, Kind::POSITION);
        let tag = self.userdata(-1);
        self.pop(1);
        Kind::of_tag(tag, self.vm())
    }

    /// `None` for a value that is not this VM's.
    #[inline(always)]
    pub fn kind(self, index: c_int) -> Option<Kind> {
        if self.direct().is_some() {
            // SAFETY: the value is used at once.
            let metatable = unsafe { self.value(index) }?.metatable()??;
            return self.vm().kind_under(metatable);
        }
        let kind = self.push_metatable(index).then(|| self.tag(-1))?;
        self.pop(1);
        kind
    }

    /// Pops a table or nil, and makes it the metatable of a table or of a [`Kind::Entry`] userdata.
    /// It panics if the tag would misdescribe the value.
    pub fn set_metatable(self, index: c_int) {
        let fits = match (!self.is_nil(-1)).then(|| self.tag(-1)).flatten() {
            None | Some(Kind::Type) => self.is_table(index),
            kind => kind == Some(Kind::Entry) && kind == self.kind(index),
        };
        assert!(fits, "this metatable is for another kind of value");
        // SAFETY: both values have been checked, and it never raises.
        unsafe { api::lua_setmetatable(self.raw, index) };
    }

    /// From a finalizer, asks Lua to finalize the value again in a later collection.
    pub fn finalize_again(self) {
        if self.push_metatable(1) {
            // SAFETY: the value gets the metatable that it already has.
            unsafe { api::lua_setmetatable(self.raw, 1) };
        }
    }

    /// Pushes a userdata that holds `value`.
    #[inline]
    pub(super) fn push_plain<T: Copy>(self, value: T, user_values: u8) -> Result<()> {
        let memory = self.push_memory(size_of::<T>(), user_values)?;
        // SAFETY: the userdata has room for an aligned `T`.
        unsafe { payload_in::<T>(memory).write(value) };
        Ok(())
    }

    /// Pushes a userdata with room for a payload of this size, and gives its memory.
    #[inline(never)]
    fn push_memory(self, size: usize, user_values: u8) -> Result<*mut c_void> {
        self.push_raw_userdata(size + PADDING, user_values)?;
        Ok(self.userdata(-1))
    }

    /// Replaces the metatable on top, which must be for `kind`, by a userdata that has it.
    ///
    /// # Safety
    /// `T` must be the payload that [`native_of`](Self::native_of) reads for `kind`.
    unsafe fn push_tagged<T: Copy>(self, kind: Kind, value: T, user_values: u8) -> Result<()> {
        assert!(self.tag(-1) == Some(kind), "wrong kind of metatable");
        self.push_plain(value, user_values)?;
        self.insert(-2);
        // SAFETY: `tag` checked that it is a table.
        unsafe { api::lua_setmetatable(self.raw, -2) };
        Ok(())
    }

    /// Replaces the metatable on top by an enum value that has it.
    pub fn push_new_enumerator(self, of: &'static Enumeration, number: i64) -> Result<()> {
        // SAFETY: this is the kind's payload.
        unsafe { self.push_tagged(Kind::Enumerator, (of, number), 0) }
    }

    /// Replaces the metatable on top by a userdata that has it and holds a new entry.
    pub fn push_entry(self, user_values: u8, entry: impl FnOnce(Token) -> Entry) -> Result<Token> {
        // SAFETY: this is the kind's payload.
        unsafe { self.push_tagged(Kind::Entry, EntryData::EMPTY, user_values) }?;
        self.vm().limits.pressure.has_destructor.set(true);
        let token = self.new_token()?;
        self.vm().registry.fill(token, entry(token));
        // SAFETY: the userdata is on the stack.
        unsafe { (*self.entry_data(-1)).token = token };
        Ok(token)
    }

    /// The payload of a [`Kind::Entry`] userdata, which is valid while that stays on the stack.
    #[inline(always)]
    fn entry_data(self, index: c_int) -> *mut EntryData {
        assert!(self.kind(index) == Some(Kind::Entry), "it holds no token");
        payload_in(self.userdata(index))
    }

    /// Gives the empty wrapper on top a token, by which it can be found. That may run finalizers.
    /// Then it ties the wrapper to its object, if `link` makes a link for that token.
    #[inline(always)]
    pub fn link_wrapper(self, link: impl FnOnce(Token) -> Option<Link>) -> Result<bool> {
        let (data, token) = (self.entry_data(-1), self.new_token()?);
        // SAFETY: the userdata is still on the stack.
        unsafe { (*data).token = token };
        self.store(Wrappers, token, -1)?;
        let Some(link) = link(token) else {
            return Ok(false);
        };
        // SAFETY: as above.
        unsafe { (*data).object = Some(link.object().uncounted()) };
        self.vm().registry.fill(token, Entry::Instance(link));
        Ok(true)
    }

    /// Empties the userdata at `index`, and gives the token that it had. For a wrapper it does so only
    /// if `is_due` holds for the object.
    #[inline(always)]
    pub fn take_token(self, index: c_int, is_due: impl FnOnce(&Keep) -> bool) -> Option<Token> {
        let data = self.entry_data(index);
        // SAFETY: the userdata is on the stack of an open VM.
        unsafe {
            let is_due = (*data).object().is_none_or(|it| is_due(&it));
            is_due.then(|| data.replace(EntryData::EMPTY).token)
        }
    }

    /// Pushes a userdata that exists only to run `finalizer`. It has one user value.
    pub fn push_sentinel(self, finalizer: impl Body) -> Result<()> {
        self.push_plain((), 1)?;
        self.push_table()?;
        self.define_finalizer(-1, finalizer)?;
        // SAFETY: it is a table, and has no tag.
        unsafe { api::lua_setmetatable(self.raw, -2) };
        Ok(())
    }

    /// The token in a [`Kind::Entry`] userdata, or else [`NO_TOKEN`].
    #[inline(always)]
    pub fn token(self, index: c_int) -> Token {
        match self.kind(index) {
            // SAFETY: this is the kind's payload.
            Some(Kind::Entry) => unsafe { payload_in::<Token>(self.userdata(index)).read() },
            _ => NO_TOKEN,
        }
    }

    /// The native value at an absolute index, if it is one. It must stay there while it is used.
    #[inline(always)]
    pub fn native(self, index: c_int) -> Result<Option<Native<'a>>> {
        match self.kind(index) {
            // SAFETY: the value is of this kind.
            Some(kind) => unsafe { self.native_of(kind, index) },
            None => Ok(None),
        }
    }

    /// # Safety
    /// The value at `index` must be of `kind`, and stay there while the result is used.
    #[inline(always)]
    pub unsafe fn native_of(self, kind: Kind, index: c_int) -> Result<Option<Native<'a>>> {
        // SAFETY: promised by the caller. A userdata is filled before it gets its metatable.
        unsafe {
            let payload = payload_in::<u8>(api::lua_touserdata(self.raw, index));
            Ok(match kind {
                Kind::Inline => NonNull::new(payload).map(|it| Native::Inline(Inline::at(it))),
                Kind::Entry => return self.native_in_entry(index, payload.cast::<Token>().read()),
                Kind::Enumerator => {
                    let (of, number) = payload.cast::<(&Enumeration, i64)>().read();
                    Some(Native::Enumerator(of, number))
                }
                Kind::Type => None,
            })
        }
    }
}
