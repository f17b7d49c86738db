//! Tables.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::value::{Payload, tag};
use super::{IS_5_5, Name, Value};

#[repr(C)]
pub(super) struct TableData {
    next: usize,
    marks: [u8; 2],
    flags: u8,
    log2_nodes: u8,
    /// In Lua 5.4 the array may be longer than this.
    limit: u32,
    array: *mut u8,
    nodes: *mut HashNode,
    /// Lua 5.4 has one more field before the metatable.
    rest: [MaybeUninit<Option<Table>>; 2],
}

#[repr(C)]
struct HashNode {
    payload: Payload,
    tag: u8,
    key_tag: u8,
    next: c_int,
    key: Payload,
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Table(pub(super) NonNull<TableData>);

impl Table {
    #[inline(always)]
    pub fn metatable(self) -> Option<Self> {
        // SAFETY: the table is alive, and this is its version's field.
        unsafe { (*self.0.as_ptr()).rest[usize::from(!IS_5_5)].assume_init() }
    }

    /// # Safety
    /// `index` must be within the array.
    #[inline(always)]
    unsafe fn element(self, index: usize) -> Value {
        // SAFETY: Lua 5.5 keeps payloads below the pointer, and tags behind a length above it.
        unsafe {
            let array = (*self.0.as_ptr()).array;
            if IS_5_5 {
                let payload = array.cast::<Payload>().sub(index + 1).read();
                let tag = array.add(size_of::<u32>() + index).read();
                Value { payload, tag }
            } else {
                array.cast::<Value>().add(index).read()
            }
        }
    }

    #[inline(always)]
    fn node_count(self) -> usize {
        // SAFETY: the table is alive.
        1 << unsafe { (*self.0.as_ptr()).log2_nodes }
    }

    /// Follows the chain of nodes that starts at `first`, to the one with this key.
    #[inline(always)]
    fn node(self, first: usize, key: Value) -> Option<*mut HashNode> {
        // SAFETY: `first` is below the count, a chain stays among the nodes, and both of the
        // callers' tags have a payload.
        unsafe {
            let mut node = (*self.0.as_ptr()).nodes.add(first);
            while (*node).key_tag != key.tag
                || (*node).key.assume_init() != key.payload.assume_init()
            {
                if (*node).next == 0 {
                    return None;
                }
                node = node.offset((*node).next as isize);
            }
            Some(node)
        }
    }

    #[inline(always)]
    fn find(self, first: usize, key: Value) -> Option<Value> {
        let node = self.node(first, key)?;
        // SAFETY: the node is one of the live table's.
        let (payload, tag) = unsafe { ((*node).payload, (*node).tag) };
        Value { payload, tag }.present()
    }

    /// Replaces the value that a name has by a number or a boolean, which needs no write barrier.
    /// Returns `false`, having done nothing, in any other case.
    #[inline(always)]
    pub fn overwrite_with_plain(self, name: Name, value: Value) -> bool {
        if !matches!(
            value.tag,
            tag::INTEGER | tag::FLOAT | tag::FALSE | tag::TRUE
        ) {
            return false;
        }
        let node = self.node(name.hash() & (self.node_count() - 1), name.as_key());
        // SAFETY: the node is one of the live table's. Only Lua's shared, empty node must not be written to.
        unsafe {
            let node = node.filter(|&it| (*it).tag & 0x0f != tag::NIL);
            node.inspect(|&it| ((*it).payload, (*it).tag) = (value.payload, value.tag))
                .is_some()
        }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    /// How many entries it has outside its array.
    #[inline]
    pub fn count_names(self) -> usize {
        // SAFETY: the table is alive, and has that many nodes.
        let is_used = |at| unsafe { (*(*self.0.as_ptr()).nodes.add(at)).tag & 0x0f != tag::NIL };
        (0..self.node_count()).filter(|&at| is_used(at)).count()
    }

    /// The value for a name, without metamethods. `None` is nil.
    #[inline(always)]
    pub fn get(self, name: Name) -> Option<Value> {
        self.find(name.hash() & (self.node_count() - 1), name.as_key())
    }

    /// The value at a position in the array part. `None` if the position may be outside it.
    #[inline(always)]
    pub fn in_array(self, position: i64) -> Option<Value> {
        let index = (position as usize).wrapping_sub(1);
        // SAFETY: the table is alive, and its array is at least as long as the limit.
        unsafe { (index < (*self.0.as_ptr()).limit as usize).then(|| self.element(index)) }
            .map(|it| it.present().unwrap_or(Value::NIL))
    }

    /// The value at a position, in the array or not. `None` if it was not found.
    #[inline(always)]
    pub fn at(self, position: i64) -> Option<Value> {
        if let found @ Some(_) = self.in_array(position) {
            return found;
        }
        let first = position as usize % ((self.node_count() - 1) | 1);
        self.find(first, Value::of_int(position))
    }

    /// The array up to its last value, holes included, if the table has no other keys.
    ///
    /// # Safety
    /// Nothing may change the table while the result is in use.
    pub unsafe fn array(self) -> Option<impl ExactSizeIterator<Item = Value>> {
        const LIMIT_IS_SHORT: u8 = 0x80;
        // SAFETY: the table is alive, and these are the lengths of its two parts.
        unsafe {
            let table = self.0.as_ptr();
            let nodes = (*table).nodes;
            if (0..self.node_count()).any(|index| (*nodes.add(index)).tag & 0x0f != tag::NIL) {
                return None;
            }
            let mut len = (*table).limit as usize;
            if !IS_5_5 && (*table).flags & LIMIT_IS_SHORT != 0 && len > 0 {
                len = len.next_power_of_two();
            }
            while len > 0 && self.element(len - 1).is_nil() {
                len -= 1;
            }
            Some((0..len).map(move |index| self.element(index)))
        }
    }
}
