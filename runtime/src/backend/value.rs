//! How a language reads and makes script values. Each language has one small type for each trait
//! here.

use std::any::Any;
use std::borrow::Cow;

use crate::binding::{
    Argument, BindingState, Callable, Class, Convert, Cursor, Enumeration, Fill, In, Inline,
    Memory, Number, Peek, Record, View, Wanted,
};
use crate::handle::{Keep, Raw};
use crate::{Language, Object, Result};

/// Reads one script value, which stays alive for `'a`.
pub(crate) trait Read<'a>: Copy {
    /// `None` for a [`Value`](crate::Value) of the host's.
    const LANGUAGE: Option<Language>;

    /// Fails only for a native object that cannot be used, as on the wrong thread.
    fn peek(self) -> Result<Peek<'a>>;

    /// A fast path for `Peek::Int`. Returns `None` to fall back to `peek`.
    fn int(self) -> Option<i64>;

    /// A fast path for `Peek::Float`. Returns `None` to fall back to `peek`.
    fn float(self) -> Option<f64>;

    /// A fast path for `Peek::Bool`. Returns `None` to fall back to `peek`.
    #[inline(always)]
    fn bool(self) -> Option<bool> {
        None
    }

    /// A fast path for `Peek::Text`. Returns `None` to fall back to `peek`.
    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        None
    }

    /// A fast path for `Native::Inline`. Returns `None` to fall back to `peek`.
    #[inline(always)]
    fn inline(self) -> Option<Inline<'a>> {
        None
    }

    /// A fast path for `Native::Instance`. Returns `None` to fall back to `peek`.
    #[inline(always)]
    fn instance(self) -> Option<Keep> {
        None
    }

    /// A fast path for [`items`](Self::items): a list or table of at most `bound` elements (0 is
    /// no bound), all of which [`Convert::read_fast`] takes. It runs no script.
    fn items_fast<K, T: Convert<K>>(self, _bound: usize) -> Option<Vec<T>> {
        None
    }

    /// Visits the elements of a list or table in order, passing the length too. A table with
    /// holes or other keys is a `Type` error. `each` may allocate, so finalizers may run.
    fn items(self, each: &mut dyn FnMut(usize, In<'_>) -> Result<()>) -> Result<()>;

    /// Visits the keys and values of a map or table.
    fn entries(self, each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()>;

    /// Like [`entries`](Self::entries), for a table of a struct's fields. It also visits those of
    /// `names` that the table only inherits.
    fn fields(
        self,
        _names: &mut dyn Iterator<Item = Cow<'_, str>>,
        each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>,
    ) -> Result<()> {
        self.entries(each)
    }

    /// Lends `body` the value, if it is a lazy view of this record. `None` falls back to [`peek`](Self::peek).
    fn lend_lazy(
        self,
        _record: &Record,
        _body: &dyn Fn(&dyn Any) -> Result<()>,
    ) -> Option<Result<()>> {
        None
    }

    /// Whether a table has a first element, and so is meant as a list.
    fn is_list(self) -> bool {
        false
    }

    /// Asks a value of some other type to stand for a `wanted` one, as Python's `__index__` does, and
    /// gives `read` the answer. Returns `false` if it has none. It may run a script.
    fn coerce(self, _wanted: Wanted, _read: &mut dyn FnMut(In<'_>) -> Result<()>) -> Result<bool> {
        Ok(false)
    }

    /// Whether reading its items uses them up, as it does those of a generator.
    fn is_read_once(self) -> bool {
        false
    }

    /// The numbers of a value that shares its memory, such as a numpy array.
    fn memory(self) -> Option<Memory> {
        None
    }

    /// Fails, saying why, unless [`set_item`](Self::set_item) would reach the script's own value.
    fn check_mutable(self) -> Result<()> {
        Err(crate::Error::of(
            crate::ErrorKind::Type,
            "it is passed as a copy",
        ))
    }

    /// Changes one element of a list, counted from 0.
    fn set_item(self, _index: usize, _value: &dyn Argument) -> Result<()> {
        self.check_mutable()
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

/// The positional arguments of one call in one language.
pub(crate) trait Arguments<'a>: Copy {
    fn count(self) -> usize;

    /// `None` past the end, and for a gap that keywords left.
    fn at(self, index: usize) -> Option<In<'a>>;
}

/// Makes exactly one script value, such as a function's result.
pub(crate) trait Write<'a>: Sized {
    /// The VM that the value is for. `None` for a [`Value`](crate::Value) of the host's.
    fn vm(&self) -> Option<&'a BindingState>;

    fn nil(self) -> Result<()>;
    fn bool(self, value: bool) -> Result<()>;
    fn int(self, value: i64) -> Result<()>;
    /// An integer above `i64::MAX`.
    fn big(self, value: u64) -> Result<()>;
    fn float(self, value: f64) -> Result<()>;
    fn text(self, value: &str) -> Result<()>;
    fn bytes(self, value: &[u8]) -> Result<()>;

    /// A character, in a language that tells one from a string.
    fn character(self, value: char) -> Result<()> {
        self.text(value.encode_utf8(&mut [0; 4]))
    }

    /// A plain table, list or array. Calls `fill` `len` times.
    fn list(self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// Like [`list`](Self::list), with no call for each element.
    fn numbers(self, all: &mut dyn ExactSizeIterator<Item = Number>) -> Result<()> {
        self.list(all.len(), &mut |out| match all.next() {
            Some(Number::Bool(it)) => out.bool(it),
            Some(Number::Int(it)) => out.int(it),
            Some(Number::Float(it)) => out.float(it),
            None => out.nil(),
        })
    }

    /// A plain table, dict or object map. Calls `fill` twice for each of `len` entries.
    fn map(self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// A tuple, in a language that has them.
    fn tuple(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.list(len, fill)
    }

    /// A set, in a language that has them or has a usual way to write one.
    fn set(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.list(len, fill)
    }

    /// A range of integers, in a language that has them.
    fn range(self, start: i64, end: i64) -> Result<()> {
        let mut ends = [start, end].into_iter();
        self.tuple(2, &mut |out| out.int(ends.next().unwrap_or(end)))
    }

    /// Two or more results of one call.
    fn several(self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// The result of a function that has none.
    fn nothing(self) -> Result<()> {
        self.nil()
    }

    /// The object's one wrapper, made now if need be. `class` is its most derived native class.
    fn instance(self, object: &Raw, class: &'static Class) -> Result<()>;
    /// A value of a plain enum, or a set of flags.
    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()>;
    /// A copy of a record that [`Inline::layout`] accepts.
    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        self.view(View::copy_of(record.ty(), value))
    }
    /// A record, sequence or map. The script value must keep [`View::owner`] alive: through the
    /// owner's wrapper or, in a language without wrappers, through a reference to the owner.
    fn view(self, view: View) -> Result<()>;
    fn iterator(self, cursor: Cursor) -> Result<()>;
    /// A callback that is not a function of this VM.
    fn callable(self, callable: Callable) -> Result<()>;
    /// A value that this VM pinned.
    fn pinned(self, object: &Object) -> Result<()>;
}
