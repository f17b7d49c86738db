//! The storage behind a `&[&str]` argument.

/// Strings, and a slice of references to them.
pub struct Texts {
    /// They point into `_owned`, whose strings never move or change.
    borrowed: Vec<*const str>,
    _owned: Vec<String>,
}

impl Texts {
    pub(crate) fn new(owned: Vec<String>) -> Self {
        Self {
            borrowed: owned
                .iter()
                .map(|it| std::ptr::from_ref(it.as_str()))
                .collect(),
            _owned: owned,
        }
    }

    pub(crate) fn as_slice(&self) -> &[&str] {
        // SAFETY: a reference has the layout of a pointer, and the strings live as long as `self`.
        unsafe { std::slice::from_raw_parts(self.borrowed.as_ptr().cast(), self.borrowed.len()) }
    }
}
