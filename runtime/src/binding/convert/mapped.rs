//! [`ScriptValue`], for types that scripts see as some other type, and its standard
//! implementations.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Convert, Emit, snapshot, tag};
use crate::binding::{In, Out, Wanted};
use crate::{Error, ErrorKind, Result};

/// Maps a type of yours onto one that scripts already know, for use with `#[script_export]`.
///
/// With that attribute on the `impl`, [`Vm::get`](crate::Vm::get) and its like know the type too.
///
/// ```
/// #[derive(Clone)]
/// struct Percent(u8);
///
/// impl yaga::ScriptValue for Percent {
///     type Repr = u8;
///
///     fn to_script(&self) -> yaga::Result<u8> {
///         Ok(self.0)
///     }
///
///     fn from_script(number: u8) -> yaga::Result<Self> {
///         match number {
///             0..=100 => Ok(Self(number)),
///             _ => Err(yaga::Error::new("expected at most 100")),
///         }
///     }
/// }
/// ```
pub trait ScriptValue: Clone + 'static {
    /// What scripts see: any type that an exported field could have.
    type Repr;

    /// The value for a script.
    ///
    /// # Errors
    /// If `Repr` cannot express it.
    fn to_script(&self) -> Result<Self::Repr>;

    /// The value that a script gave.
    ///
    /// # Errors
    /// If it is not valid. The script sees the message behind the argument's or field's name.
    fn from_script(repr: Self::Repr) -> Result<Self>;
}

impl<K, T: ScriptValue<Repr: Emit<K>>> Emit<tag::Mapped<K>> for T {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        self.to_script()?.emit(out)
    }
}

impl<K: 'static, T: ScriptValue<Repr: Convert<K>>> Convert<tag::Mapped<K>> for T {
    fn name() -> String {
        T::Repr::name()
    }

    fn is_exactly(value: In<'_>) -> bool {
        T::Repr::is_exactly(value)
    }

    fn read(value: In<'_>) -> Result<Self> {
        T::from_script(Convert::read(value)?)
    }

    fn parse(text: &str) -> Option<Self> {
        T::from_script(Convert::parse(text)?).ok()
    }

    fn same(&self, other: &Self) -> bool {
        matches!((self.to_script(), other.to_script()), (Ok(a), Ok(b)) if a.same(&b))
    }

    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        snapshot(&self.to_script()?, out)
    }
}

/// Seconds.
impl ScriptValue for Duration {
    type Repr = f64;

    fn to_script(&self) -> Result<f64> {
        Ok(self.as_secs_f64())
    }

    fn from_script(seconds: f64) -> Result<Self> {
        Self::try_from_secs_f64(seconds).map_err(|_| {
            let message = format!("{seconds:?} is out of range for a duration in seconds");
            Error::of(ErrorKind::Range, message)
        })
    }
}

fn path_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        let message = format!("the path {} is not UTF-8", path.display());
        Error::of(ErrorKind::Value, message)
    })
}

/// A path as scripts see it: a string, for which Python may also pass an `os.PathLike`.
#[doc(hidden)]
#[derive(Clone)]
pub struct PathText(String);

impl Emit<tag::Path> for PathText {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        out.text(&self.0)
    }
}

impl Convert<tag::Path> for PathText {
    fn name() -> String {
        "path".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        let read = <String as Convert<tag::Text>>::read;
        value
            .coerced(Wanted::Path, read)
            .unwrap_or_else(|| read(value))
            .map(Self)
    }

    fn same(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl ScriptValue for PathBuf {
    type Repr = PathText;

    fn to_script(&self) -> Result<PathText> {
        path_text(self).map(|it| PathText(it.to_owned()))
    }

    fn from_script(text: PathText) -> Result<Self> {
        Ok(text.0.into())
    }
}

impl Emit<tag::Mapped<tag::Path>> for Path {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        out.text(path_text(self)?)
    }
}

impl ScriptValue for isize {
    type Repr = i64;

    fn to_script(&self) -> Result<i64> {
        Ok(*self as i64)
    }

    fn from_script(number: i64) -> Result<Self> {
        Self::try_from(number).map_err(|_| {
            let message = format!("{number} is out of range for an offset");
            Error::of(ErrorKind::Range, message)
        })
    }
}

impl ScriptValue for Box<str> {
    type Repr = String;

    fn to_script(&self) -> Result<String> {
        Ok(self.to_string())
    }

    fn from_script(text: String) -> Result<Self> {
        Ok(text.into())
    }
}

impl<T: Clone + 'static> ScriptValue for Box<[T]> {
    type Repr = Vec<T>;

    fn to_script(&self) -> Result<Vec<T>> {
        Ok(self.to_vec())
    }

    fn from_script(elements: Vec<T>) -> Result<Self> {
        Ok(elements.into())
    }
}
