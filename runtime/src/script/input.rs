//! Reading a script value.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Language, Native, each_language};
use crate::convert::Form;
use crate::handle::Inline;
use crate::{Error, ErrorKind, Object, Result, Value};

/// What a script value is. Looking runs no script code.
pub(crate) enum Peek<'a> {
    Nil,
    Bool(bool),
    Int(i64),
    /// An integer outside `i64`: exactly if it fits `u64`, and as the nearest float.
    Big(Option<u64>, f64),
    Float(f64),
    Text(&'a str),
    /// Bytes that are not text in their language.
    Bytes(Cow<'a, [u8]>),
    /// A string that is not valid UTF-8.
    Garbled(Cow<'a, [u8]>),
    /// Something for [`Read::items`].
    List,
    /// Something for [`Read::entries`].
    Map,
    /// A Lua table, which either may read.
    Table,
    Native(Native<'a>),
    Other,
}

/// One language's view of a value that stays alive for `'a`.
pub(crate) trait Read<'a>: Copy {
    /// `None` for a [`Value`] of the host's.
    const LANGUAGE: Option<Language>;

    /// Fails only for a native object that cannot be used, as on the wrong thread.
    fn peek(self) -> Result<Peek<'a>>;

    /// A fast path for `Peek::Int`. `None` only means that `peek` must decide.
    fn int(self) -> Option<i64>;

    /// A fast path for `Peek::Float`. `None` only means that `peek` must decide.
    fn float(self) -> Option<f64>;

    /// A fast path for `Peek::Bool`, on the same terms.
    #[inline(always)]
    fn bool(self) -> Option<bool> {
        None
    }

    /// A fast path for `Peek::Text`, on the same terms.
    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        None
    }

    /// A fast path for `Native::Inline`, on the same terms.
    #[inline(always)]
    fn inline(self) -> Option<Inline<'a>> {
        None
    }

    /// A fast path for [`items`](Self::items): a list or table of at most `bound` elements (0 is
    /// no bound), all of which [`Form::quick`] takes. It runs no script.
    fn quick_items<K, T: Form<K>>(self, _bound: usize) -> Option<Vec<T>> {
        None
    }

    /// Visits the elements of a list or table in order, passing the length too. A table with
    /// holes or other keys is a `Type` error. `each` may allocate, so finalizers may run.
    fn items(self, each: impl FnMut(usize, In<'_>) -> Result<()>) -> Result<()>;

    /// Visits the keys and values of a map or table.
    fn entries(self, each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()>;

    /// The same for a struct's fields. Those in `names` may also be inherited, and not listed.
    fn fields(
        self,
        _names: &mut dyn Iterator<Item = Cow<'_, str>>,
        each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>,
    ) -> Result<()> {
        self.entries(each)
    }

    /// The language's own word for the type of a value that is not native.
    fn type_name(self) -> String;

    fn is_callable(self) -> bool;

    /// Whether its text is a character, in a language that tells one from a string.
    fn is_char(self) -> bool {
        false
    }

    /// A lasting reference to the value.
    fn pin(self) -> Result<Object>;
}

#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    #[cfg(feature = "mlua")]
    Lua(crate::lua::In<'a>),
    #[cfg(feature = "python")]
    Python(crate::python::In<'a>),
    #[cfg(feature = "rhai")]
    Rhai(crate::rhai::In<'a>),
    Host(&'a Value),
}

/// A script value, in any language, on its way to Rust.
#[derive(Clone, Copy)]
pub struct In<'a>(pub(crate) Input<'a>);

impl<'a> In<'a> {
    pub(crate) fn host(value: &'a Value) -> Self {
        Self(Input::Host(value))
    }

    #[inline]
    pub(crate) fn language(self) -> Option<Language> {
        fn of<'a, R: Read<'a>>(_: R) -> Option<Language> {
            R::LANGUAGE
        }
        each_language!(self.0, Input, it => of(it))
    }

    #[inline]
    pub(crate) fn peek(self) -> Result<Peek<'a>> {
        each_language!(self.0, Input, it => it.peek())
    }

    #[inline(always)]
    pub(crate) fn int(self) -> Option<i64> {
        each_language!(self.0, Input, it => it.int())
    }

    #[inline(always)]
    pub(crate) fn float(self) -> Option<f64> {
        each_language!(self.0, Input, it => it.float())
    }

    #[inline(always)]
    pub(crate) fn bool(self) -> Option<bool> {
        each_language!(self.0, Input, it => Read::bool(it))
    }

    #[inline(always)]
    pub(crate) fn text(self) -> Option<&'a str> {
        each_language!(self.0, Input, it => Read::text(it))
    }

    #[inline(always)]
    pub(crate) fn inline(self) -> Option<Inline<'a>> {
        each_language!(self.0, Input, it => Read::inline(it))
    }

    pub(crate) fn quick_items<K, T: Form<K>>(self, bound: usize) -> Option<Vec<T>> {
        each_language!(self.0, Input, it => it.quick_items::<K, T>(bound))
    }

    #[inline]
    pub(crate) fn items(self, each: impl FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        each_language!(self.0, Input, it => it.items(each))
    }

    pub(crate) fn entries(self, each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()> {
        each_language!(self.0, Input, it => it.entries(each))
    }

    pub(crate) fn fields(
        self,
        variant: &crate::api::Variant,
        each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut names = variant
            .stored()
            .map(|it| it.about.name.spelled(self.language()));
        each_language!(self.0, Input, it => it.fields(&mut names, each))
    }

    pub(crate) fn is_callable(self) -> bool {
        each_language!(self.0, Input, it => it.is_callable())
    }

    pub(crate) fn is_char(self) -> bool {
        each_language!(self.0, Input, it => it.is_char())
    }

    pub(crate) fn pin(self) -> Result<Object> {
        each_language!(self.0, Input, it => it.pin())
    }

    pub(crate) fn is_nil(self) -> bool {
        matches!(self.peek(), Ok(Peek::Nil))
    }

    /// Whether this stands for an argument that was left out, as `nil` does in Lua.
    pub(crate) fn is_omitted(self) -> bool {
        self.language() == Some(Language::Lua) && self.is_nil()
    }

    /// The index of a sequence's first element in this value's language.
    pub(crate) fn first_index(self) -> usize {
        usize::from(self.language() == Some(Language::Lua))
    }

    pub(crate) fn type_name(self) -> String {
        match self.peek() {
            Ok(Peek::Native(native)) => native.type_name(),
            _ => each_language!(self.0, Input, it => it.type_name()),
        }
    }

    /// The error for a value that is not the `expected` type.
    #[cold]
    pub(crate) fn mismatch(self, expected: impl Display) -> Error {
        let got = self.type_name();
        Error::of(
            ErrorKind::Type,
            format_args!("expected {expected}, got {got}"),
        )
    }
}

/// The positional arguments of one call in one language.
pub(crate) trait Arguments<'a>: Copy {
    fn count(self) -> usize;

    /// `None` past the end, and for a gap that keywords left.
    fn at(self, index: usize) -> Option<In<'a>>;
}

#[derive(Clone, Copy)]
pub(crate) enum Args<'a> {
    #[cfg(feature = "mlua")]
    Lua(crate::lua::Args<'a>),
    #[cfg(feature = "python")]
    Python(crate::python::Args<'a>),
    #[cfg(feature = "rhai")]
    Rhai(crate::rhai::Args<'a>),
    /// Values that were gathered one by one.
    Host(&'a [Option<In<'a>>]),
}

impl<'a> Arguments<'a> for &'a [Option<In<'a>>] {
    #[inline(always)]
    fn count(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn at(self, index: usize) -> Option<In<'a>> {
        *self.get(index)?
    }
}

impl<'a> Arguments<'a> for Args<'a> {
    #[inline(always)]
    fn count(self) -> usize {
        each_language!(self, Self, it => it.count())
    }

    #[inline(always)]
    fn at(self, index: usize) -> Option<In<'a>> {
        each_language!(self, Self, it => it.at(index))
    }
}
