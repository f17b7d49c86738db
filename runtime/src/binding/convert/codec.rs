//! Codecs: conversions that are looked up by `TypeId`, for host calls such as `Vm::get`.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use super::erased::{cast, cast_mut};
use super::kept::Objects;
use super::{Convert, tag};
use crate::binding::{Argument, In, Out, Sink};
use crate::{Error, ErrorKind, Object, Result, Value};

/// Converts one Rust type in both directions.
#[derive(Clone, Copy)]
pub struct Codec {
    pub(crate) id: TypeId,
    way: Way,
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    Own {
        /// Fills an `Option` of the type.
        read: fn(In<'_>, &mut dyn Any) -> Result<()>,
        emit: fn(&dyn Any, Out<'_>) -> Result<()>,
    },
    Objects(Objects),
}

impl Codec {
    pub(super) const fn new(id: TypeId, way: Way) -> Self {
        Self { id, way }
    }

    pub const fn of<K, T: Convert<K>>() -> Self {
        let way = Way::Own {
            read: |value, place| T::read(value).map(|it| *cast_mut(place) = Some(it)),
            emit: |value, out| cast::<T>(value).emit(out),
        };
        Self::new(TypeId::of::<T>(), way)
    }

    /// The codecs of `T`, `Option<T>` and `Vec<T>`, in that order.
    pub const fn family<K: 'static, T: Convert<K>>() -> [Self; 3] {
        [
            Self::of::<K, T>(),
            Self::of::<tag::Optional<K>, Option<T>>(),
            Self::of::<tag::Sequence<K>, Vec<T>>(),
        ]
    }

    /// `value`, which must be of this codec's type, as an argument.
    #[inline]
    pub(crate) fn encode<'a>(&'static self, value: &'a dyn Any) -> Encoded<'a> {
        Encoded(self, value)
    }

    /// A sink that fills `place`, which must be the `None` of an `Option` of this codec's type.
    #[inline]
    pub(crate) fn decode<'a>(&'static self, place: &'a mut dyn Any) -> Decoded<'a> {
        Decoded(self, place)
    }
}

pub(crate) struct Encoded<'a>(&'static Codec, &'a dyn Any);

impl Argument for Encoded<'_> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match &self.0.way {
            Way::Own { emit, .. } => emit(self.1, out),
            Way::Objects(it) => it.emit(self.1, out),
        }
    }
}

pub(crate) struct Decoded<'a>(&'static Codec, &'a mut dyn Any);

impl Sink for Decoded<'_> {
    fn accept(&mut self, value: In<'_>) -> Result<()> {
        match &self.0.way {
            Way::Own { read, .. } => read(value, self.1),
            Way::Objects(it) => it.read(value, self.1),
        }
    }
}

type Text = tag::Text;

/// The codecs that need no declaration. The first for a type wins.
pub(crate) fn builtin_codecs() -> impl Iterator<Item = &'static [Codec]> {
    macro_rules! families {
        ($($tag:ty => $rust:ty),*) => {
            [$(const { &Codec::family::<$tag, $rust>() }),*]
        };
    }
    macro_rules! maps {
        ($($tag:ty => $rust:ty),*) => {
            &[$(
                Codec::of::<tag::Map<Text, $tag>, BTreeMap<String, $rust>>(),
                Codec::of::<tag::Map<Text, $tag>, HashMap<String, $rust>>(),
            )*]
        };
    }
    static SPECIAL: [Codec; 3] = [
        Codec::of::<(), ()>(),
        Codec::of::<tag::Bytes, Vec<u8>>(),
        Codec {
            id: TypeId::of::<&'static str>(),
            way: Way::Own {
                read: |_, _| {
                    let message = "a script's string is read as a `String`, not a `&str`";
                    Err(Error::of(ErrorKind::Type, message))
                },
                emit: |value, out| out.text(cast::<&str>(value)),
            },
        },
    ];
    static MAPS: &[Codec] = maps!(
        bool => bool, i32 => i32, i64 => i64, f32 => f32, f64 => f64, Text => String, Value => Value
    );
    let families: [&'static [Codec]; 20] = families!(
        bool => bool, char => char, Text => String, Value => Value, Object => Object,
        i8 => i8, i16 => i16, i32 => i32, i64 => i64, f32 => f32, f64 => f64,
        u8 => u8, u16 => u16, u32 => u32, u64 => u64, u64 => usize,
        tag::Mapped<f64> => Duration, tag::Mapped<i64> => isize,
        tag::Mapped<tag::Path> => PathBuf, tag::Mapped<Text> => Box<str>
    );
    [&SPECIAL[..], MAPS].into_iter().chain(families)
}

/// Lets [`Vm::get`](crate::Vm::get), [`Vm::function`](crate::Vm::function) and their like convert
/// these containers, which can hold any type that an exported field can have.
///
/// Write it once, anywhere in the program. Those methods take any `T: 'static`, so that they work
/// for other crates' types, and from that alone Rust cannot tell what a container holds.
///
/// ```
/// use std::collections::{BTreeSet, HashMap};
///
/// yaga::convertible!(HashMap<String, Vec<(i32, i32)>>, BTreeSet<u8>);
///
/// let paths = HashMap::from([("home".to_owned(), vec![(0, 0), (1, 2)])]);
/// for language in yaga::Language::enabled() {
///     let vm = yaga::Vm::new(language)?;
///     vm.set("paths", paths.clone())?;
///     assert_eq!(vm.get::<HashMap<String, Vec<(i32, i32)>>>("paths")?, paths);
/// }
/// # Ok::<(), yaga::Error>(())
/// ```
#[macro_export]
macro_rules! convertible {
    ($($container:ty),+ $(,)?) => {
        const _: () = {
            use $crate::__private as __p;
            static __CODECS: &[__p::Codec] =
                &[$(__p::Codec::of::<__p::resolve!(AsStored::Kind, $container), $container>()),+];
            __p::inventory::submit!(__p::Registration::Codecs(__CODECS));
        };
    };
}
