//! Limits on the depth and size of one value.
//!
//! Rhai copies, prints and drops a value by recursion, and Rust aborts if an allocation fails.
//! Rhai's own size limits cost a pass over an array for each `push`. These checks walk only what a
//! script stores, which it has just built or copied anyway.

use rhai::{
    Array, Blob, Dynamic, EvalAltResult, FnPtr, FuncRegistration, INT, ImmutableString, Map,
    Module, NativeCallContext, Position,
};

use crate::rhai::Outcome;
use crate::rhai::current::current;
use crate::rhai::eval::Frame;
use crate::sys::allocator::ensure_room;

/// How many arrays, maps and curried functions may be inside each other.
const MAX_DEPTH: usize = 100;

/// The total size of a value, or a limit on that.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub elements: usize,
    pub entries: usize,
    /// The length of its longest string or blob.
    longest: usize,
    /// The total length of its blobs.
    bytes: usize,
    /// The total length of its strings, counting shared text each time.
    text: usize,
}

#[cold]
fn too_large(what: &str) -> Box<EvalAltResult> {
    EvalAltResult::ErrorDataTooLarge(what.into(), Position::NONE).into()
}

impl Size {
    /// The limit for a VM that has no memory limit.
    pub const DEFAULT_LIMIT: Self = {
        let scale = if usize::BITS > 32 { 4 } else { 1 };
        Self {
            elements: scale << 23,
            entries: scale << 21,
            longest: scale << 25,
            bytes: scale << 27,
            text: usize::MAX,
        }
    };

    /// The limit on one value under a memory limit. It is a small share, since one operation can
    /// double a value, or turn each character into an array element.
    pub fn share_of(memory: usize) -> Self {
        Self {
            elements: memory / 64,
            entries: memory / 256,
            longest: memory / 32,
            bytes: memory / 32,
            text: memory / 32,
        }
    }

    /// Lowers these limits to the engine's own, where the engine has any. In Rhai, 0 means no
    /// limit.
    pub fn within(self, engine: &rhai::Engine) -> Self {
        let lower = |own: usize, host| if host == 0 { own } else { own.min(host) };
        Self {
            elements: lower(self.elements, engine.max_array_size()),
            entries: lower(self.entries, engine.max_map_size()),
            bytes: lower(self.bytes, engine.max_array_size()),
            text: lower(self.text, engine.max_string_size()),
            ..self
        }
    }

    pub fn of_text(len: usize) -> Self {
        Self {
            longest: len,
            text: len,
            ..Self::default()
        }
    }

    /// The size of the value itself, not counting what its elements hold.
    #[inline]
    fn of_outermost(value: &Dynamic) -> Self {
        let mut size = Self::default();
        if let Some(text) = value.read_lock::<ImmutableString>() {
            size = Self::of_text(text.len());
        } else if let Some(items) = value.read_lock::<Array>() {
            size.elements = items.len();
        } else if let Some(map) = value.read_lock::<Map>() {
            size.entries = map.len();
        } else if let Some(bytes) = value.read_lock::<Blob>() {
            size.bytes = bytes.len();
        }
        size
    }

    fn add_times(&mut self, other: Self, times: usize) {
        let add =
            |sum: &mut usize, more: usize| *sum = sum.saturating_add(more.saturating_mul(times));
        add(&mut self.elements, other.elements);
        add(&mut self.entries, other.entries);
        add(&mut self.bytes, other.bytes);
        add(&mut self.text, other.text);
        self.longest = self.longest.max(other.longest);
    }

    /// Adds all of `value`, which is to be inside `depth` arrays and maps.
    #[inline]
    pub fn add(&mut self, value: &Dynamic, depth: usize) -> Outcome<()> {
        if has_no_size(value) {
            return Ok(());
        }
        self.add_parts(value, depth)
    }

    fn add_parts(&mut self, value: &Dynamic, depth: usize) -> Outcome<()> {
        self.add_times(Self::of_outermost(value), 1);
        let mut add = |part: &Dynamic| {
            if depth >= MAX_DEPTH {
                let what =
                    format!("Depth of nested arrays, maps and closures (at most {MAX_DEPTH})");
                return Err(too_large(&what));
            }
            self.add(part, depth + 1)
        };
        if let Some(items) = value.read_lock::<Array>() {
            items.iter().try_for_each(add)
        } else if let Some(map) = value.read_lock::<Map>() {
            map.values().try_for_each(add)
        } else if let Some(function) = value.read_lock::<FnPtr>() {
            function.iter_curry().try_for_each(&mut add)?;
            self.elements += function.curry().len();
            Ok(())
        } else {
            Ok(())
        }
    }

    #[inline]
    fn check(self, limit: Self) -> Outcome<()> {
        if self.longest > limit.longest || self.text > limit.text {
            Err(too_large("Length of string"))
        } else if self.elements > limit.elements || self.bytes > limit.bytes {
            Err(too_large("Size of array/BLOB"))
        } else if self.entries > limit.entries {
            Err(too_large("Size of object map"))
        } else {
            Ok(())
        }
    }
}

#[inline(always)]
fn has_no_size(value: &Dynamic) -> bool {
    value.is_int() || value.is_float() || value.is_variant() || value.is_bool() || value.is_unit()
}

impl Frame<'_> {
    #[inline]
    pub(crate) fn check_size(&self, size: Size) -> Outcome<()> {
        size.check(self.vm.limits.largest.get())
    }

    /// Fails if `value` is too large, or would be too deep inside `depth` arrays and maps.
    #[inline]
    pub(crate) fn check_storable(&self, value: &Dynamic, depth: usize) -> Outcome<()> {
        if has_no_size(value) {
            return Ok(());
        }
        let (mut size, stored) = (Size::default(), &self.vm.limits.stored);
        size.add_parts(value, depth)?;
        let mut total = stored.get();
        total.add_times(size, 1);
        stored.set(total);
        self.check_size(size)
    }

    /// Fails if a function of the engine has made too large a value.
    #[inline]
    pub(crate) fn check_result(&self, value: &Dynamic) -> Outcome<()> {
        if has_no_size(value) {
            return Ok(());
        }
        self.check_size(Size::of_outermost(value))?;
        if value.is_shared() {
            return Ok(());
        }
        self.engine.ensure_data_size_within_limits(value)
    }

    /// Fails if `value` has grown too large. A full walk happens only after scripts have stored as
    /// much as one value may hold, so the cost for each store is constant on average.
    #[inline]
    pub(crate) fn check_growth(&self, value: &Dynamic) -> Outcome<()> {
        self.check_result(value)?;
        let stored = &self.vm.limits.stored;
        if self.check_size(stored.get()).is_err() && (value.is_array() || value.is_map()) {
            let mut size = Size::default();
            size.add_parts(value, 0)?;
            stored.take();
            return self.check_size(size);
        }
        Ok(())
    }
}

/// Fails if a value that is about to be made would be too large.
fn check_ahead(size: Size) -> Outcome<()> {
    let vm = current();
    let checked = size.check(vm.map_or(Size::DEFAULT_LIMIT, |it| it.limits.largest.get()));
    // Nothing has grown yet, so the error is wrapped as one from a call, which a script can catch.
    let (name, source) = (String::new(), String::new());
    checked.map_err(|it| EvalAltResult::ErrorInFunctionCall(name, source, it, Position::NONE))?;
    let bytes = size.elements.saturating_mul(size_of::<Dynamic>());
    Ok(ensure_room(bytes.saturating_add(size.bytes))?)
}

/// A script's count as a `usize`. A negative one is 0, and one that does not fit saturates.
pub(crate) fn count(len: INT) -> usize {
    usize::try_from(len.max(0)).unwrap_or(usize::MAX)
}

pub(crate) fn check_padding(len: usize, added: usize, item: &Dynamic) -> Outcome<()> {
    let (mut size, mut each) = (Size::default(), Size::default());
    each.add(item, 1)?;
    size.add_times(each, added);
    size.elements = size.elements.saturating_add(len.saturating_add(added));
    check_ahead(size)
}

fn pad_array(array: &mut Array, len: INT, item: Dynamic) -> Outcome<()> {
    let added = count(len).saturating_sub(array.len());
    if added > 0 {
        check_padding(array.len(), added, &item)?;
        array.resize(count(len), item);
    }
    Ok(())
}

fn pad_blob(blob: &mut Blob, len: INT, byte: INT) -> Outcome<()> {
    let bytes = count(len).max(blob.len());
    check_ahead(Size {
        bytes,
        ..Size::default()
    })?;
    blob.resize(bytes, byte.to_le_bytes()[0]);
    Ok(())
}

fn new_blob(len: INT, byte: INT) -> Outcome<Blob> {
    let mut blob = Blob::new();
    pad_blob(&mut blob, len, byte).map(|()| blob)
}

fn pad_text(text: &mut ImmutableString, len: INT, padding: &str) -> Outcome<()> {
    let missing = count(len).saturating_sub(text.chars().count());
    let letters = padding.chars().count();
    if missing > 0 && letters > 0 {
        let added = (missing / letters).saturating_mul(padding.len());
        check_ahead(Size::of_text(text.len().saturating_add(added)))?;
        text.make_mut()
            .extend(padding.chars().cycle().take(missing));
    }
    Ok(())
}

fn replace(text: &mut ImmutableString, old: &str, new: &str) -> Outcome<()> {
    if !text.is_empty() {
        check_ahead(Size::of_text(
            text.matches(old).count().saturating_mul(new.len()),
        ))?;
        *text = text.replace(old, new).into();
    }
    Ok(())
}

/// Replaces `pad`, `replace` and `blob`, whose versions in Rhai allocate without any limit.
pub(crate) fn register_bounded(module: &mut Module) {
    let mutating = |name| FuncRegistration::new(name).with_purity(false);
    let letter = |it: char| it.encode_utf8(&mut [0; 4]).to_owned();
    mutating("pad").set_into_module(module, pad_array);
    mutating("pad").set_into_module(module, pad_blob);
    mutating("pad").set_into_module(module, pad_text);
    mutating("pad").set_into_module(
        module,
        move |text: &mut ImmutableString, len: INT, it: char| pad_text(text, len, &letter(it)),
    );
    mutating("replace").set_into_module(module, replace);
    mutating("replace").set_into_module(
        module,
        move |text: &mut ImmutableString, old: char, new: &str| replace(text, &letter(old), new),
    );
    FuncRegistration::new("blob").set_into_module(module, new_blob);
    FuncRegistration::new("blob")
        .set_into_module(module, |_: NativeCallContext, len: INT| new_blob(len, 0));
}
