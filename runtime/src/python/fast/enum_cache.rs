//! Recognising the enum members that scripts have passed lately, without a look at their attributes.

use std::cell::RefCell;

use crate::binding::{Enumeration, Native};
use crate::python::prelude::*;

/// A member, its enum and its number.
type Entry = (Obj, &'static Enumeration, i64);

/// By a hash of the member's address. An entry holds its member, so that the address is not reused.
#[derive(Default)]
pub struct EnumCache(RefCell<[Option<Entry>; 32]>);

#[inline(always)]
fn place(member: &Obj) -> usize {
    (member.as_ptr().addr() as u32).wrapping_mul(0x9e37_79b9) as usize >> 27
}

impl EnumCache {
    #[inline(always)]
    pub fn get(&self, member: &Obj) -> Option<Native<'static>> {
        let entries = self.0.try_borrow().ok()?;
        let (_, of, number) = entries[place(member)]
            .as_ref()
            .filter(|it| it.0.is(member))?;
        Some(Native::Enumerator(of, *number))
    }

    pub fn note(&self, member: &Obj, of: &'static Enumeration, number: i64) {
        let _old = self.0.borrow_mut()[place(member)].replace((member.clone(), of, number));
    }

    pub fn clear(&self) {
        self.0.take();
    }
}
