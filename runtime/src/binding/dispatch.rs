//! The enums that pass each read and write on to the right language, and the few other things that
//! only a language can do.
//!
//! This is the only file in the lower layers that names the languages. With enums in place of
//! generics, a thunk is compiled once. With enums in place of trait objects, each call can be
//! inlined.

use std::any::Any;
use std::error::Error as StdError;

use super::{
    Argument, BindingState, Callable, Class, Convert, Cursor, Enumeration, Fill, HostOut, Inline,
    Memory, Number, Peek, Record, View, Wanted,
};
use crate::backend::{Arguments, Read, Write};
use crate::handle::{Keep, Raw};
use crate::{Error, Language, Object, Result, Value};

/// Evaluates `$body` with `$it` bound to whichever language's value `$value` holds.
macro_rules! each_language {
    ($value:expr, $enum:ident, $it:ident => $body:expr) => {
        match $value {
            #[cfg(feature = "mlua")]
            $enum::Lua($it) => $body,
            #[cfg(feature = "python")]
            $enum::Python($it) => $body,
            #[cfg(feature = "rhai")]
            $enum::Rhai($it) => $body,
            $enum::Host($it) => $body,
        }
    };
}

/// Like `each_language`, for the hottest steps of a call. A match of four cases becomes a jump
/// table, which is slower than two comparisons, so only Lua and Python are handled inline.
macro_rules! lua_and_python_inline {
    ($value:expr, $enum:ident, $it:ident => $body:expr) => {
        match $value {
            #[cfg(feature = "mlua")]
            $enum::Lua($it) => $body,
            #[cfg(feature = "python")]
            $enum::Python($it) => $body,
            #[allow(unreachable_patterns)]
            other => $crate::sys::out_of_line(move || {
                each_language!(other, $enum, $it => $body)
            }),
        }
    };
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
        lua_and_python_inline!(self.0, Input, it => Read::bool(it))
    }

    #[inline(always)]
    pub(crate) fn text(self) -> Option<&'a str> {
        each_language!(self.0, Input, it => Read::text(it))
    }

    #[inline(always)]
    pub(crate) fn inline(self) -> Option<Inline<'a>> {
        each_language!(self.0, Input, it => Read::inline(it))
    }

    #[inline(always)]
    pub(crate) fn instance(self) -> Option<Keep> {
        each_language!(self.0, Input, it => Read::instance(it))
    }

    pub(crate) fn lend_lazy(
        self,
        record: &Record,
        body: &dyn Fn(&dyn Any) -> Result<()>,
    ) -> Option<Result<()>> {
        each_language!(self.0, Input, it => it.lend_lazy(record, body))
    }

    pub(crate) fn items_fast<K, T: Convert<K>>(self, bound: usize) -> Option<Vec<T>> {
        each_language!(self.0, Input, it => it.items_fast::<K, T>(bound))
    }

    #[inline]
    pub(crate) fn items(self, mut each: impl FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        each_language!(self.0, Input, it => it.items(&mut each))
    }

    pub(crate) fn entries(self, each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()> {
        each_language!(self.0, Input, it => it.entries(each))
    }

    pub(crate) fn fields(
        self,
        variant: &super::Variant,
        each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut names = variant
            .stored()
            .map(|it| it.about.name.spelled(self.language()));
        each_language!(self.0, Input, it => it.fields(&mut names, each))
    }

    pub(crate) fn is_list(self) -> bool {
        each_language!(self.0, Input, it => Read::is_list(it))
    }

    pub(super) fn coerce(
        self,
        wanted: Wanted,
        read: &mut dyn FnMut(In<'_>) -> Result<()>,
    ) -> Result<bool> {
        each_language!(self.0, Input, it => it.coerce(wanted, read))
    }

    pub(crate) fn is_read_once(self) -> bool {
        each_language!(self.0, Input, it => it.is_read_once())
    }

    #[inline]
    pub(crate) fn memory(self) -> Option<Memory> {
        each_language!(self.0, Input, it => it.memory())
    }

    pub(crate) fn check_mutable(self) -> Result<()> {
        each_language!(self.0, Input, it => it.check_mutable())
    }

    pub(crate) fn set_item(self, index: usize, value: &dyn Argument) -> Result<()> {
        each_language!(self.0, Input, it => it.set_item(index, value))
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

    pub(crate) fn type_name(self) -> String {
        match self.peek() {
            Ok(Peek::Native(native)) => native.type_name(),
            _ => each_language!(self.0, Input, it => it.type_name()),
        }
    }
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

impl<'a> Args<'a> {
    /// Applies `read` to an argument from Lua or Python. More cases would make a jump table.
    #[inline(always)]
    #[allow(
        unused_variables,
        clippy::match_single_binding,
        reason = "without either"
    )]
    pub fn read_inline<T>(
        &self,
        index: usize,
        read: impl FnOnce(In<'a>) -> Option<T>,
    ) -> Option<T> {
        match *self {
            #[cfg(feature = "mlua")]
            Self::Lua(args) => read(args.at(index)?),
            #[cfg(feature = "python")]
            Self::Python(args) => read(args.at(index)?),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        each_language!(self, Self, it => it.count())
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> Option<In<'a>> {
        each_language!(self, Self, it => it.at(index))
    }
}

/// The `repr` gives the enum a separate tag, which is faster to test than a niche.
#[repr(usize)]
pub(crate) enum Output<'a> {
    #[cfg(feature = "mlua")]
    Lua(crate::lua::Out<'a>),
    #[cfg(feature = "python")]
    Python(crate::python::Out<'a>),
    #[cfg(feature = "rhai")]
    Rhai(crate::rhai::Out<'a>),
    Host(HostOut<'a>),
}

/// The place for one value on its way to a script, in any language.
pub struct Out<'a>(pub(crate) Output<'a>);

macro_rules! forward {
    ($each:ident: $(fn $name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        #[inline(always)]
        pub(crate) fn $name(self, $($arg: $ty),*) -> Result<()> {
            $each!(self.0, Output, it => it.$name($($arg),*))
        }
    )*};
}

impl<'a> Out<'a> {
    #[inline(always)]
    pub(crate) fn vm(&self) -> Option<&'a BindingState> {
        each_language!(&self.0, Output, it => it.vm())
    }

    /// Like [`inline`](Self::inline), with no jump table.
    #[inline(always)]
    pub(crate) fn inline_for_script(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        match self.0 {
            #[cfg(feature = "python")]
            Output::Python(it) => it.inline_struct(record, value),
            #[allow(unreachable_patterns)]
            other => record.emit(value, Self(other)),
        }
    }

    forward! {
        lua_and_python_inline:
        fn bool(value: bool);
        fn int(value: i64);
        fn float(value: f64);
        fn nothing();
        fn instance(object: &Raw, class: &'static Class);
    }

    forward! {
        each_language:
        fn nil();
        fn big(value: u64);
        fn text(value: &str);
        fn bytes(value: &[u8]);
        fn character(value: char);
        fn list(len: usize, fill: Fill<'_>);
        fn numbers(all: &mut dyn ExactSizeIterator<Item = Number>);
        fn map(len: usize, fill: Fill<'_>);
        fn several(len: usize, fill: Fill<'_>);
        fn tuple(len: usize, fill: Fill<'_>);
        fn set(len: usize, fill: Fill<'_>);
        fn range(start: i64, end: i64);
        fn enumerator(enumeration: &'static Enumeration, number: i64);
        fn inline(record: &'static Record, value: &dyn Any);
        fn view(view: View);
        fn iterator(cursor: Cursor);
        fn callable(callable: Callable);
        fn pinned(object: &Object);
    }
}

/// Runs `body` while other threads may use the interpreter, if `language` has a lock to release.
pub(crate) fn without_lock(language: Option<Language>, body: &mut (dyn FnMut() + Send)) {
    match language {
        #[cfg(feature = "python")]
        Some(Language::Python) => crate::python::without_gil(body),
        _ => body(),
    }
}

/// Issues a deprecation through the language's own warnings. `None` if it has none.
pub(crate) fn deprecate(language: Language, _text: &dyn Fn() -> String) -> Option<Result<()>> {
    match language {
        #[cfg(feature = "python")]
        Language::Python => Some(crate::python::deprecate(&_text())),
        _ => None,
    }
}

/// `error`, if it is of the type that a language's own crate returns.
pub(crate) fn as_language_error(_error: &dyn Any) -> Option<&(dyn StdError + 'static)> {
    let found = None;
    #[cfg(feature = "mlua")]
    let found = found.or_else(|| super::as_std::<mlua::Error>(_error));
    #[cfg(feature = "python")]
    let found = found.or_else(|| super::as_std::<pyo3::PyErr>(_error));
    #[cfg(feature = "rhai")]
    let found = found.or_else(|| Some(&**_error.downcast_ref::<Box<rhai::EvalAltResult>>()? as _));
    found
}

/// Converts such an error, keeping what the script raised.
pub(crate) fn from_language(_error: &(dyn StdError + 'static)) -> Option<Error> {
    let made = None;
    #[cfg(feature = "mlua")]
    let made = made.or_else(|| Some(_error.downcast_ref::<mlua::Error>()?.clone().into()));
    #[cfg(feature = "python")]
    let made = made.or_else(|| Some(crate::python::copy_error(_error.downcast_ref()?)));
    #[cfg(feature = "rhai")]
    let made = made.or_else(|| Some(crate::rhai::copy_error(_error.downcast_ref()?)));
    made
}
