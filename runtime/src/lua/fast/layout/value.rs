//! Values, short strings and userdata.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use super::{IS_5_5, Table, api};

/// A type in the low four bits, a variant in the next two, and then whether it is collected.
pub(super) mod tag {
    pub const NIL: u8 = 0x00;
    pub const FALSE: u8 = 0x01;
    pub const TRUE: u8 = 0x11;
    pub const POINTER: u8 = 0x02;
    pub const INTEGER: u8 = 0x03;
    pub const FLOAT: u8 = 0x13;
    pub const SHORT_STRING: u8 = 0x44;
    pub const TABLE: u8 = 0x45;
    pub const LUA_FUNCTION: u8 = 0x46;
    pub const C_CLOSURE: u8 = 0x66;
    pub const USERDATA: u8 = 0x47;
}

/// The data of a value. For nil and the booleans it is uninitialised.
pub(super) type Payload = MaybeUninit<*mut u8>;

/// `TValue`, which is also a stack slot.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(super) payload: Payload,
    pub(super) tag: u8,
}

/// `Udata0`, up to its memory.
#[repr(C)]
struct UserdataData {
    next: usize,
    marks: [u8; 2],
    user_values: u16,
    len: usize,
    metatable: Option<Table>,
}

/// Where a userdata with no user values has its memory.
pub(super) const BARE_MEMORY: usize = size_of::<UserdataData>();

/// Where a `Udata` has its user values, which its memory follows.
const USER_VALUES: usize = if IS_5_5 { 48 } else { 40 };

/// A short `TString`, up to its bytes.
#[repr(C)]
struct StringData {
    next: usize,
    marks: [u8; 3],
    len: u8,
    hash: u32,
    chain: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Userdata(NonNull<UserdataData>);

/// A short string. Equal ones are one object.
#[derive(Clone, Copy)]
pub(crate) struct Name(NonNull<StringData>);

impl Value {
    pub const NIL: Self = Self::new(tag::NIL, ptr::null_mut());

    #[inline(always)]
    const fn new(tag: u8, payload: *mut u8) -> Self {
        let payload = MaybeUninit::new(payload);
        Self { payload, tag }
    }

    #[inline(always)]
    pub fn of_bool(value: bool) -> Self {
        Self::new(if value { tag::TRUE } else { tag::FALSE }, ptr::null_mut())
    }

    #[inline(always)]
    pub fn of_int(value: i64) -> Self {
        Self::new(tag::INTEGER, ptr::without_provenance_mut(value as usize))
    }

    #[inline(always)]
    pub fn of_float(value: f64) -> Self {
        let bits = value.to_bits() as usize;
        Self::new(tag::FLOAT, ptr::without_provenance_mut(bits))
    }

    #[inline(always)]
    pub fn of_table(table: Table) -> Self {
        Self::new(tag::TABLE, table.0.as_ptr().cast())
    }

    /// The payload, if the tag is `tag`, which must be one that has a payload.
    #[inline(always)]
    fn payload(self, tag: u8) -> Option<*mut u8> {
        // SAFETY: the tag says that there is one.
        (self.tag == tag).then(|| unsafe { self.payload.assume_init() })
    }

    #[inline(always)]
    fn object<T>(self, tag: u8) -> Option<NonNull<T>> {
        // SAFETY: a collected value is the address of its object.
        Some(unsafe { NonNull::new_unchecked(self.payload(tag)?.cast()) })
    }

    /// What `lua_type` returns.
    #[inline(always)]
    pub fn kind(self) -> c_int {
        (self.tag & 0x0f).into()
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.kind() == api::LUA_TNIL
    }

    /// `None` for any nil. Tables use special variants of nil, which must not reach a stack.
    #[inline(always)]
    pub(super) fn present(self) -> Option<Self> {
        (!self.is_nil()).then_some(self)
    }

    #[inline(always)]
    pub fn bool(self) -> Option<bool> {
        (self.kind() == api::LUA_TBOOLEAN).then_some(self.tag == tag::TRUE)
    }

    #[inline(always)]
    pub fn int(self) -> Option<i64> {
        Some(self.payload(tag::INTEGER)?.addr() as i64)
    }

    #[inline(always)]
    pub fn number(self) -> Option<f64> {
        match self.payload(tag::FLOAT) {
            Some(bits) => Some(f64::from_bits(bits.addr() as u64)),
            None => Some(self.int()? as f64),
        }
    }

    /// A light userdata.
    #[inline(always)]
    pub fn pointer(self) -> Option<*mut c_void> {
        Some(self.payload(tag::POINTER)?.cast())
    }

    #[inline(always)]
    pub fn name(self) -> Option<Name> {
        self.object(tag::SHORT_STRING).map(Name)
    }

    #[inline(always)]
    pub fn table(self) -> Option<Table> {
        self.object(tag::TABLE).map(Table)
    }

    #[inline(always)]
    pub fn userdata(self) -> Option<Userdata> {
        self.object(tag::USERDATA).map(Userdata)
    }

    /// `None` unless this is a table or a userdata, which keep their own metatables.
    #[inline(always)]
    pub fn metatable(self) -> Option<Option<Table>> {
        match self.userdata() {
            Some(userdata) => Some(userdata.metatable()),
            None => Some(self.table()?.metatable()),
        }
    }

    #[inline(always)]
    pub fn is_lua_function(self) -> bool {
        self.tag == tag::LUA_FUNCTION
    }

    /// The identity of a C function that has upvalues, as all of ours do.
    #[inline(always)]
    pub fn c_closure(self) -> Option<*mut u8> {
        self.payload(tag::C_CLOSURE)
    }
}

impl Name {
    #[inline(always)]
    pub(super) fn hash(self) -> usize {
        // SAFETY: the string is alive.
        unsafe { (*self.0.as_ptr()).hash as usize }
    }

    #[inline(always)]
    pub(super) fn as_key(self) -> Value {
        Value::new(tag::SHORT_STRING, self.0.as_ptr().cast())
    }

    /// # Safety
    /// The string must stay alive for `'a`.
    #[inline(always)]
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the bytes follow the header, and never change.
        unsafe {
            let len = (*self.0.as_ptr()).len;
            std::slice::from_raw_parts(self.0.add(1).cast().as_ptr(), len.into())
        }
    }
}

impl Userdata {
    #[inline(always)]
    fn user_values(self) -> usize {
        // SAFETY: the userdata is alive.
        unsafe { (*self.0.as_ptr()).user_values.into() }
    }

    #[inline(always)]
    pub fn metatable(self) -> Option<Table> {
        // SAFETY: the userdata is alive.
        unsafe { (*self.0.as_ptr()).metatable }
    }

    #[inline(always)]
    pub fn memory(self) -> NonNull<u8> {
        let offset = match self.user_values() {
            0 => BARE_MEMORY,
            count => USER_VALUES + count * size_of::<Value>(),
        };
        // SAFETY: the memory is part of the same allocation.
        unsafe { self.0.byte_add(offset).cast() }
    }

    /// `which` counts from 1.
    #[inline(always)]
    pub fn user_value(self, which: c_int) -> Option<Value> {
        let index = (which as usize).wrapping_sub(1);
        // SAFETY: it has that many.
        (index < self.user_values())
            .then(|| unsafe { self.0.byte_add(USER_VALUES).cast().add(index).read() })
    }
}
