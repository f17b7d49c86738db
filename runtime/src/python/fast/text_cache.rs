//! Reuses the `str` of a short text that Rust has given Python before, such as a name or a tag.
//! That saves making it, and for a dict's key, hashing it.

use std::cell::Cell;

use crate::python::prelude::*;

const LONGEST: usize = 16;

/// A text's length, and its [`ends`].
type Key = (usize, (u64, u64));

/// The first and the last bytes as numbers, which between them have all of a short text.
#[inline(always)]
fn ends(text: &[u8]) -> (u64, u64) {
    if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        (u64::from_ne_bytes(*first), u64::from_ne_bytes(*last))
    } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        (
            u32::from_ne_bytes(*first).into(),
            u32::from_ne_bytes(*last).into(),
        )
    } else {
        let byte = |at: usize| text.get(at).map_or(0, |&it| u64::from(it));
        (byte(0) | byte(1) << 8, byte(2))
    }
}

pub struct TextCache([Cell<Option<(Key, Obj)>>; 64]);

impl TextCache {
    pub fn new() -> Self {
        Self([const { Cell::new(None) }; 64])
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|it| it.set(None));
    }

    #[inline(always)]
    pub fn get(&self, py: Python<'static>, text: &str) -> Result<Obj> {
        if text.len() > LONGEST {
            return crate::sys::out_of_line(|| object::text(py, text));
        }
        let bytes = ends(text.as_bytes());
        let hash = (bytes.0 ^ bytes.1.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (key, place) = ((text.len(), bytes), &self.0[(hash >> 58) as usize]);
        // SAFETY: nothing writes to the cell while the reference is used.
        match unsafe { &*place.as_ptr() } {
            Some((it, known)) if *it == key => Ok(known.clone()),
            _ => crate::sys::out_of_line(move || {
                object::text(py, text).inspect(|it| place.set(Some((key, it.clone()))))
            }),
        }
    }
}
