//! Reuses the `str` of a short text that Rust has given Python before, such as a name or a tag.
//! That saves making it, and for a dict's key, hashing it.

use std::cell::Cell;

use crate::python::prelude::*;

const LONGEST: usize = 16;

/// A text's length, and its bytes as a number.
type Key = (usize, u128);

pub struct TextCache([Cell<Option<(Key, Obj)>>; 64]);

impl TextCache {
    pub fn new() -> Self {
        Self([const { Cell::new(None) }; 64])
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|it| it.set(None));
    }

    #[inline]
    pub fn get(&self, py: Python<'static>, text: &str) -> Result<Obj> {
        if text.len() > LONGEST {
            return object::text(py, text);
        }
        let bytes = text.bytes().fold(0, |all, it| all << 8 | u128::from(it));
        let hash = (bytes as u64 ^ (bytes >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (key, place) = ((text.len(), bytes), &self.0[(hash >> 58) as usize]);
        // SAFETY: nothing writes to the cell while the reference is used.
        match unsafe { &*place.as_ptr() } {
            Some((it, known)) if *it == key => Ok(known.clone()),
            _ => object::text(py, text).inspect(|it| place.set(Some((key, it.clone())))),
        }
    }
}
