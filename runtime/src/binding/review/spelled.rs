//! The IDL type that a tag stands for, as constant data: it adds no code to a build.

use yaga_idl::outline::{Kind, Node};

use crate::binding::{
    About, CallbackTag, Class, ClassTag, EnumTag, Enumeration, Function, Record, RecordTag, tag,
};
use crate::{Object, Value};

pub enum Spelling {
    /// A word of the IDL, the types in its `<..>`, and a bound or 0.
    BuiltIn(&'static str, &'static [&'static Spelling], usize),
    /// A kind of node, its number and its children.
    Other(Kind, usize, &'static [&'static Spelling]),
    /// A number and its limits, as its tag has them.
    Limited(&'static Spelling, [i128; 2]),
    Record(fn() -> &'static Record),
    Enumeration(fn() -> &'static Enumeration),
    Class(fn() -> &'static Class),
    Callback(&'static str, fn() -> &'static Function),
}

/// A tag that `Module::api` can print. Every tag is one.
pub trait Spelled {
    const TYPE: &'static Spelling;
}

pub(crate) fn named(scope: &str, about: &About) -> Node {
    Node::new(Kind::Named, format!("{scope}.{}", about.name.text))
}

impl Spelling {
    pub(crate) fn node(&self) -> Node {
        match *self {
            Self::BuiltIn(word, inside, bound) => Node::new(Kind::BuiltIn, word)
                .with(inside.iter().map(|it| it.node()))
                .with((bound > 0).then(|| Node::new(Kind::BuiltIn, bound))),
            Self::Other(kind, number, inside) => {
                Node::new(kind, number).with(inside.iter().map(|it| it.node()))
            }
            Self::Limited(number, limits) => {
                let number = number.node();
                let text = crate::binding::spell_limits(limits, number.text == "float");
                Node::new(Kind::Limited, text).with([number])
            }
            Self::Record(it) => named(it().scope, &it().about),
            Self::Enumeration(it) => {
                named(it().scope, &it().about).with([Node::new(Kind::Word, "enum")])
            }
            Self::Class(it) => named(it().scope, &it().about),
            Self::Callback(scope, it) => named(scope, &it().about),
        }
    }
}

macro_rules! spelled {
    ($([$($generics:tt)*] $tag:ty => $spelling:expr;)*) => {$(
        impl<$($generics)*> Spelled for $tag {
            const TYPE: &'static Spelling = $spelling;
        }
    )*};
    ($($tag:ty => $word:literal),*) => {
        spelled!($([] $tag => &Spelling::BuiltIn($word, &[], 0);)*);
    };
}

spelled!(
    () => "void", bool => "bool", char => "char", f32 => "float", f64 => "double",
    i8 => "int8_t", i16 => "int16_t", i32 => "int32_t", i64 => "int64_t",
    u8 => "uint8_t", u16 => "uint16_t", u32 => "uint32_t", u64 => "uint64_t",
    Value => "any", Object => "object", tag::Path => "path"
);

spelled! {
    [const N: usize] tag::Text<N> => &Spelling::BuiltIn("string", &[], N);
    [const N: usize] tag::Bytes<N> => &Spelling::BuiltIn("sequence", &[u8::TYPE], N);
    [K: Spelled, const N: usize] tag::Sequence<K, N> => &Spelling::BuiltIn("sequence", &[K::TYPE], N);
    [K: Spelled, V: Spelled, const N: usize]
        tag::Map<K, V, N> => &Spelling::BuiltIn("map", &[K::TYPE, V::TYPE], N);
    [K: Spelled] tag::Optional<K> => &Spelling::BuiltIn("optional", &[K::TYPE], 0);
    [K: Spelled] tag::Iterator<K> => &Spelling::BuiltIn("iterator", &[K::TYPE], 0);
    [K: Spelled, const N: usize] tag::Array<K, N> => &Spelling::Other(Kind::Array, N, &[K::TYPE]);
    [K: Spelled, const N: u32] tag::Bits<K, N> => &Spelling::Other(Kind::Bits, N as usize, &[K::TYPE]);
    [K: Spelled, const N: usize] tag::Set<K, N> => &Spelling::BuiltIn("set", &[K::TYPE], N);
    [K: Spelled, const N: usize] tag::Buffer<K, N> => &Spelling::BuiltIn("buffer", &[K::TYPE], N);
    [K: Spelled] tag::Range<K> => &Spelling::BuiltIn("range", &[K::TYPE], 0);
    [K: Spelled, const MIN: i128, const MAX: i128]
        tag::Limited<K, MIN, MAX> => &Spelling::Limited(K::TYPE, [MIN, MAX]);
    [K: Spelled] tag::Boxed<K> => K::TYPE;
    [K: Spelled] tag::Mapped<K> => K::TYPE;
    [E: RecordTag] tag::Record<E> => &Spelling::Record(E::RECORD);
    [E: EnumTag] tag::Enum<E> => &Spelling::Enumeration(E::ENUMERATION);
    [E: ClassTag] tag::Class<E> => &Spelling::Class(E::CLASS);
    [E: CallbackTag] tag::Callback<E> => &Spelling::Callback(E::SCOPE, E::FUNCTION);
}

macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($K:ident)+) => {
        spelled! {
            [$first: Spelled, $($K: Spelled),+] tag::Tuple<($first, $($K),+)> =>
                &Spelling::BuiltIn("tuple", &[$first::TYPE, $($K::TYPE),+], 0);
            [$first: Spelled, $($K: Spelled),+] tag::Several<($first, $($K),+)> =>
                &Spelling::Other(Kind::Several, 0, &[$first::TYPE, $($K::TYPE),+]);
        }
        tuples!($($K)+);
    };
}

tuples!(K0 K1 K2 K3 K4 K5 K6 K7);
