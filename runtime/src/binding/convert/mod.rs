//! Conversions between script values and Rust values.
//!
//! Each IDL type is a tag type `K`. Every Rust type that can stand for it implements
//! [`Convert<K>`], so type inference picks the conversion from the user's own signatures and
//! fields.

mod argument;
mod buffer;
mod callback;
mod closure;
mod codec;
mod erased;
mod exported;
mod fingerprint;
mod idl_type;
mod kept;
mod limit;
mod limited;
mod map;
#[warn(missing_docs)]
mod mapped;
mod mismatch;
mod number;
mod optional;
mod piece;
mod range;
mod result;
mod sequence;
mod set;
mod shared;
mod strings;
mod text;
mod tuple;

use std::any::Any;

pub use argument::{Held, Own, Subject, lent};
// The shared thunks are sound only while no other crate can add a holder.
pub(crate) use argument::{Load, Pass};
pub use buffer::Slice;
pub use callback::{Callback, CallbackTag};
pub use closure::{ClosureArgument, ScriptFunction};
pub use codec::Codec;
pub(crate) use codec::builtin_codecs;
pub(crate) use erased::{Erased, MapOps, SequenceOps, cast, cast_mut, type_of, unbox};
pub use erased::{Shape, Type};
pub(crate) use exported::read_number;
pub use fingerprint::Fingerprint;
pub use idl_type::{
    AsBase, AsMutable, AsParameter, AsResult, AsSent, AsStored, Binding, IdlTypeOf,
};
pub use limit::{AtLeast, AtMost, Bounded, Buffered, Limit, Narrowed};
pub(crate) use limited::spell_limits;
pub use limited::{NO_LIMIT, encode_limit};
pub(crate) use map::read_entries;
pub use mapped::ScriptValue;
pub(crate) use piece::Piece;
pub(crate) use result::raise;
pub use result::{
    Chained, Collected, Owned, Receive, Returned, captured, owned, returned, send, several,
    snapshot,
};
pub(crate) use sequence::{array_name, each_element, is_list};
pub(crate) use set::each_member;
pub use shared::{Made, Reentrant, made};
pub(crate) use tuple::read_parts;

use super::{FastRead, In, LOCAL, NumberKind, Out};
use crate::{Error, ErrorKind, Result, Tracer};

/// The IDL types that are not simply their Rust type. A bound of 0 means none.
pub mod tag {
    use std::marker::PhantomData;

    pub struct Bits<T, const WIDTH: u32>(PhantomData<T>);
    pub struct Text<const BOUND: usize = 0>;
    pub struct Bytes<const BOUND: usize = 0>;
    pub struct Sequence<K, const BOUND: usize = 0>(PhantomData<K>);
    pub struct Array<K, const LEN: usize>(PhantomData<K>);
    pub struct Map<K, V, const BOUND: usize = 0>(PhantomData<(K, V)>);
    pub struct Set<K, const BOUND: usize = 0>(PhantomData<K>);
    pub struct Buffer<K, const BOUND: usize = 0>(PhantomData<K>);
    pub struct Range<K>(PhantomData<K>);
    /// A number whose limits are as [`encode_limit`](super::encode_limit) gives them.
    pub struct Limited<K, const MIN: i128, const MAX: i128>(PhantomData<K>);
    pub struct Path;
    pub struct Optional<K>(PhantomData<K>);
    pub struct Boxed<K>(PhantomData<K>);
    pub struct Iterator<K>(PhantomData<K>);
    /// A [`ScriptValue`](crate::ScriptValue) that crosses as `K`.
    pub struct Mapped<K>(PhantomData<K>);
    /// `K` is a tuple of tags, here and in `Several`.
    pub struct Tuple<K>(PhantomData<K>);
    pub struct Several<K>(PhantomData<K>);
    pub struct Record<E>(PhantomData<E>);
    pub struct Enum<E>(PhantomData<E>);
    pub struct Class<E>(PhantomData<E>);
    pub struct Callback<E>(PhantomData<E>);
}

/// A Rust type that can be written as the IDL type `K`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not match the type that the IDL declares",
    label = "declared at the IDL line in this comment",
    note = "the IDL type is `{K}`"
)]
pub trait Emit<K> {
    /// Whether [`emit_owned`](Self::emit_owned) saves a copy.
    const GIVES_ITSELF: bool = false;

    /// Writes a copy.
    fn emit(&self, out: Out<'_>) -> Result<()>;

    /// The value as scripts get it, if the type is a plain number or boolean.
    const AS_NUMBER: Option<fn(&Self) -> super::Number> = None;

    /// The value as scripts get it, if the type is text with no bound.
    const AS_TEXT: Option<fn(&Self) -> &str> = None;

    /// Like [`emit`](Self::emit), for a value that the script may take over.
    #[inline(always)]
    fn emit_owned(self, out: Out<'_>) -> Result<()>
    where
        Self: Sized,
    {
        self.emit(out)
    }

    /// Like [`emit`](Self::emit), but inlined for numbers. It is for callers that are compiled only
    /// once.
    #[inline(always)]
    fn emit_inline(&self, out: Out<'_>) -> Result<()> {
        self.emit(out)
    }
}

/// A Rust type that can hold the IDL type `K`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not match the type that the IDL declares",
    label = "declared at the IDL line in this comment",
    note = "the IDL type is `{K}`"
)]
pub trait Convert<K>: Emit<K> + Clone + 'static {
    /// Whether it holds no reference to an object or a script value, and nests no deeper than its
    /// type shows.
    const PLAIN: bool = true;
    /// Whether reading it out of a field gives a view.
    const VIEWED: bool = false;
    /// Whether [`read_fast`](Self::read_fast) can ever succeed.
    const HAS_FAST_PATH: bool = false;

    /// Set if it is a plain number, so that a buffer of its kind can be used in place.
    const NUMBER: Option<NumberKind> = None;

    /// Whether it is an `optional`, which a call may leave out if it comes last.
    const IS_OPTIONAL: bool = false;

    /// The type's IDL spelling.
    fn name() -> String;

    /// Whether `value` is this type's own form, and not another that [`read`](Self::read) would
    /// convert. Where several types would do, such a one comes first.
    fn is_exactly(_value: In<'_>) -> bool {
        true
    }

    fn read(value: In<'_>) -> Result<Self>;

    /// A fast path for `read`. Returns `None` to fall back to `read`, which reports any error.
    #[inline(always)]
    fn read_fast(_value: impl FastRead) -> Option<Self> {
        None
    }

    /// Reads a map key from the text that a [`Value`](crate::Value) shows for it.
    fn parse(text: &str) -> Option<Self> {
        Self::read(In::host(&crate::Value::parse_key(text)?)).ok()
    }

    fn same(&self, other: &Self) -> bool;

    /// Adds the value to `print`. A type that owns heap memory overrides this, which also avoids
    /// the copy.
    fn fingerprint(&self, print: &mut Fingerprint) {
        if let Ok(value) = Out::capture(|out| self.emit(out)) {
            value.add_content(print);
        }
    }

    /// Writes the value as a field or an element of something else. A mutable type that has no
    /// views must write a read-only copy here, since a script's change to the copy would be lost.
    #[inline]
    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        self.emit(out)
    }

    /// Fails if the value holds an `Rc<RefCell<T>>` or `Arc<Mutex<T>>` that a running call has
    /// locked. The Rust function that is about to receive it would deadlock or panic.
    #[inline]
    fn check_unlocked(&self) -> Result<()> {
        Ok(())
    }

    /// Reports its references to the cycle collector. A [`PLAIN`](Self::PLAIN) type has none.
    fn trace(&self, _tracer: &mut Tracer) {}

    fn shape() -> Shape {
        Shape::OTHER
    }

    /// What a view of it shows: itself, or the content of an `Option`, a `Box` or an `any`.
    fn content(&self) -> Option<&dyn Any> {
        Some(self)
    }

    fn content_mut(&mut self) -> Option<&mut dyn Any> {
        Some(self)
    }

    fn into_content(self) -> Option<Box<dyn Any>> {
        Some(Box::new(self))
    }

    /// The type of that content, if it is not this one.
    fn content_type(&self) -> Option<&'static dyn Type> {
        None
    }
}

/// How deeply a value may nest when it crosses. Cloning, comparing and dropping a value all
/// recurse, so without a limit a script could overflow the stack.
pub(crate) const MAX_VALUE_DEPTH: usize = 64;

#[cold]
pub(crate) fn too_deep() -> Error {
    let message = format!(
        "the value is nested over {} deep, or contains itself",
        deepest()
    );
    Error::of(ErrorKind::Recursion, message)
}

/// How many lists and maps one nested value may hold. A table that is mentioned twice is copied
/// twice, so without a limit forty small tables would fill all memory.
const MAX_CONTAINERS: usize = 1 << 20;

/// How deeply a value may be nested now.
pub(crate) fn deepest() -> usize {
    LOCAL.with(|it| it.deepest.get())
}

/// Whether a save or a load is running.
pub(crate) fn is_saving() -> bool {
    deepest() != MAX_VALUE_DEPTH
}

/// Runs a save or a load. Through views, a script can build a larger and deeper value than it can
/// pass in one piece, so these have no limit on the number of containers, and a higher one on depth.
pub(crate) fn with_save_limits<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = LOCAL.with(|it| it.deepest.replace(8 * MAX_VALUE_DEPTH));
    let result = crate::sys::catch_panic(body);
    LOCAL.with(|it| it.deepest.set(outer));
    result
}

/// Runs one level of a conversion whose depth the script chooses.
pub(crate) fn nested<T>(level: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            LOCAL.with(|it| it.depth.set(self.0));
        }
    }
    let outer = Restore(LOCAL.with(|it| it.depth.get()));
    if outer.0 >= deepest() || (outer.0 > 0 && crate::sys::stack::is_low()) {
        return Err(too_deep());
    }
    let containers = LOCAL.with(|it| {
        it.containers
            .update(|count| if outer.0 == 0 { 1 } else { count + 1 });
        it.containers.get()
    });
    if containers > MAX_CONTAINERS && !is_saving() {
        let message = format!("the value holds over {MAX_CONTAINERS} lists and maps");
        return Err(Error::of(ErrorKind::Recursion, message));
    }
    LOCAL.with(|it| it.depth.set(outer.0 + 1));
    level()
}

/// Fails if `len` is past `bound`.
#[inline]
pub(crate) fn check_bound(len: usize, bound: usize, unit: &str) -> Result<()> {
    if bound == 0 || len <= bound {
        return Ok(());
    }
    let message = format_args!("expected at most {bound} {unit}, got {len}");
    Err(Error::of(ErrorKind::Value, message))
}

/// The end of a bounded type's spelling.
fn bound_suffix(bound: usize) -> String {
    if bound == 0 {
        String::new()
    } else {
        format!(", {bound}")
    }
}
