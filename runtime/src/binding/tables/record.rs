//! Structs, exceptions and enums with data: values made of named fields.

use std::any::{Any, TypeId};

use super::variant::Finish;
use super::{About, BasePart, Field, Function, Identity, Item, Operator, Variant};
use crate::binding::{
    Args, Codec, Fingerprint, Hidden, In, InlineOps, Native, Nested, Out, Peek, Thrown, Type, View,
    Wanted, deepest, is_list, tag, too_deep, type_of,
};
use crate::sys::{catch_panic, suggestion};
use crate::{Error, ErrorKind, Language, Result, Tracer};

/// Stands for one record in generated code.
pub trait RecordTag: 'static {
    type Rust: Clone + 'static;
    const RECORD: fn() -> &'static Record;
    /// Whether it holds no reference and no `any`, and cannot hold itself.
    const PLAIN: bool;
    /// Whether it is a struct. The other kinds are immutable, so a copy serves for a view.
    const STRUCT: bool;
    const UNTAGGED: bool = false;
    /// Whether its Rust type is `Send`, so that any thread may use it.
    const SEND: bool;
    /// Whether its Rust type is `Copy`, so that nothing in it can change behind a `&`.
    const COPY: bool;

    /// Applies the defaults that `Default` does not know.
    fn preset(_value: &mut Self::Rust) {}
}

/// Tells which traits `T` has. An inherent constant hides that of [`Lacking`] where it applies.
pub struct Traits<T>(std::marker::PhantomData<T>);

impl<T: Send> Traits<T> {
    pub const SEND: bool = true;
}

impl<T: Copy> Traits<T> {
    pub const COPY: bool = true;
}

pub trait Lacking {
    const SEND: bool = false;
    const COPY: bool = false;
}

impl<T> Lacking for Traits<T> {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecordKind {
    Struct,
    Enum,
    Exception,
}

/// The table of one exported value type: a struct, an exception or an enum with data.
pub struct Record {
    pub(crate) about: About,
    /// The module and the types around it, as scripts write them, joined by dots.
    pub(crate) scope: &'static str,
    pub(crate) kind: RecordKind,
    /// An enum that scripts see only as the field of its variant.
    pub(crate) is_untagged: bool,
    pub(crate) variants: &'static [Variant],
    /// The variant that calling the type itself makes.
    pub(crate) default: usize,
    pub(crate) base: Option<&'static Record>,
    /// Where it holds its base. A struct of an IDL repeats the base's fields instead.
    pub(crate) upcast: Option<&'static dyn BasePart>,
    /// Its methods and statics.
    pub(crate) methods: &'static [Function],
    pub(crate) operators: &'static [Operator],
    pub(crate) nested: Nested,
    /// Set where the user's own type may have more than the exported fields.
    pub(crate) hidden: Option<fn() -> Hidden>,
    pub(crate) inline: Option<InlineOps>,
    /// Set for an opaque or a frozen struct, whose equal values are one script value.
    pub(crate) identity: Option<Identity>,
    pub(crate) is_opaque: bool,
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub(crate) is_send: bool,
    pub(crate) is_copy: bool,
    /// The exception class of Python's that an exception also derives from.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub(crate) built_in_base: Option<&'static str>,
    /// That of its Rust type.
    pub(crate) id: TypeId,
    pub(crate) ty: &'static dyn Type,
    pub(crate) codecs: &'static [Codec],
}

impl Record {
    pub const fn structure<E: RecordTag>(
        about: About,
        scope: &'static str,
        only: &'static Variant,
    ) -> Self {
        // A view of a field needs an owner that outlives the script's value.
        let (mut flat, mut index) = (true, 0);
        while index < only.fields.len() {
            flat &= !only.fields[index].viewed;
            index += 1;
        }
        Self {
            kind: RecordKind::Struct,
            inline: if flat && E::SEND && !only.is_plain_data {
                InlineOps::of::<E::Rust>()
            } else {
                None
            },
            ..Self::exception::<E>(about, scope, only)
        }
    }

    pub const fn exception<E: RecordTag>(
        about: About,
        scope: &'static str,
        only: &'static Variant,
    ) -> Self {
        Self {
            kind: RecordKind::Exception,
            ..Self::choice::<E>(about, scope, 0, std::slice::from_ref(only))
        }
    }

    /// An enum with data.
    pub const fn choice<E: RecordTag>(
        about: About,
        scope: &'static str,
        default: usize,
        variants: &'static [Variant],
    ) -> Self {
        let ty = type_of::<tag::Record<E>, E::Rust>();
        Self {
            default,
            is_send: E::SEND,
            is_copy: E::COPY,
            codecs: const { &Codec::family::<tag::Record<E>, E::Rust>() },
            ..Self::bare(about, scope, variants, TypeId::of::<E::Rust>(), ty)
        }
    }

    /// An enum with data and nothing else, from which the other kinds are made.
    pub(crate) const fn bare(
        about: About,
        scope: &'static str,
        variants: &'static [Variant],
        id: TypeId,
        ty: &'static dyn Type,
    ) -> Self {
        Self {
            about,
            scope,
            kind: RecordKind::Enum,
            is_untagged: false,
            variants,
            default: 0,
            base: None,
            upcast: None,
            methods: &[],
            operators: &[],
            nested: Nested::new(&[]),
            hidden: None,
            inline: None,
            identity: None,
            is_opaque: false,
            is_send: false,
            is_copy: false,
            built_in_base: None,
            id,
            ty,
            codecs: &[],
        }
    }

    setters! {
        fn base(base: &'static Record) = Some(base);
        fn built_in_base(built_in_base: &'static str) = Some(built_in_base);
        fn operators(operators: &'static [Operator]);
        fn nested(nested: &'static [Item]) = Nested::new(nested);
        fn hiding(hidden: fn() -> Hidden) = Some(hidden);
    }

    pub const fn methods(mut self, methods: &'static [Function]) -> Self {
        self.methods = methods;
        let mut index = 0;
        while index < methods.len() {
            // Only a view leads back to the script's value, which such a method returns.
            if methods[index].chains {
                self.inline = None;
            }
            index += 1;
        }
        self
    }

    /// The error that raises the exception `value` in a script.
    pub fn raise<E: RecordTag>(value: E::Rust) -> Error {
        E::RECORD().throw(Box::new(value))
    }

    /// The text of an exception: its name and fields.
    pub fn describe<E: RecordTag>(value: &E::Rust) -> String {
        E::RECORD()
            .show(value)
            .unwrap_or_else(|error| error.to_string())
    }

    pub(crate) fn throw(&'static self, value: Box<dyn Any>) -> Error {
        match self.show(&*value) {
            Ok(text) => Error::new(text).throwing(Thrown {
                record: self,
                value,
            }),
            Err(error) => error,
        }
    }

    pub(crate) fn ty(&self) -> &'static dyn Type {
        self.ty
    }

    /// Whether it is `other`, or a struct derived from it.
    #[inline]
    pub(crate) fn derives_from(&self, other: &Record) -> bool {
        std::iter::successors(Some(self), |it| it.base).any(|it| std::ptr::eq(it, other))
    }

    #[inline]
    pub(crate) fn default_variant(&self) -> &'static Variant {
        &self.variants[self.default]
    }

    pub(crate) fn variant_of(&self, value: &dyn Any) -> Result<&'static Variant> {
        let found = self.variants.iter().find(|it| it.maker.matches(value));
        found.ok_or_else(|| {
            let name = self.about.name.text;
            let message = format!("this {name} is a variant that is not exported");
            Error::of(ErrorKind::Value, message)
        })
    }

    /// Writes a copy of `value`.
    #[inline(never)]
    pub(crate) fn emit(&'static self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        if self.inline.is_some() || out.is_stream() {
            out.inline(self, value)
        } else if self.is_plain_data() {
            self.emit_plain(value, out)
        } else if let Some(identity) = self.identity {
            self.emit_id(identity, value, out)
        } else {
            out.view(View::copy_of(self.ty(), value))
        }
    }

    /// Makes a value from positional arguments, keywords, or one table of fields.
    #[inline]
    pub(crate) fn construct(
        &'static self,
        variant: &'static Variant,
        args: Args<'_>,
        keywords: &[(&str, In<'_>)],
        out: Out<'_>,
    ) -> Result<()> {
        if let Some(vm) = out.vm() {
            vm.note_use(&self.about)?;
            vm.note_use(&variant.about)?;
        }
        let mut out = Some(out);
        catch_panic(|| {
            variant.make(
                |value| match keywords.is_empty() && variant.initialise_fast(value, &args) {
                    true => Ok(()),
                    false => variant.initialise(value, args, keywords),
                },
                &mut |value| out.take().map_or(Ok(()), |out| self.emit(value, out)),
            )
        })
        .map_err(|error| error.in_member(self.label(variant)))
    }

    /// Whether `value` is a record, or a table that names its fields.
    pub(crate) fn is_exactly(&self, value: In<'_>) -> bool {
        if self.is_untagged {
            return self.has_exact_variant(value);
        }
        value.inline().is_some()
            || match value.peek() {
                Ok(Peek::Native(native)) => native.record().is_some(),
                Ok(Peek::Map | Peek::Table) => !value.is_list(),
                _ => false,
            }
    }

    /// Lends `body` the value that `from` is, or that it converts to. `is_plain` is [`RecordTag::PLAIN`].
    #[inline(never)]
    pub(crate) fn read(&self, from: In<'_>, is_plain: bool, body: &dyn Fn(&dyn Any)) -> Result<()> {
        let lend = |value: &dyn Any| {
            if !is_plain && Tracer::depth_of(|tracer| self.trace(value, tracer)) > deepest() {
                return Err(too_deep());
            }
            body(value);
            Ok(())
        };
        if let Some(outcome) = from.lend_lazy(self, &lend) {
            return outcome;
        }
        match from.peek()? {
            Peek::Native(it) if it.record().is_some_and(|it| it.id == self.id) => {
                lend(&*it.lock()?)
            }
            _ => self.convert(from, &mut |value| {
                body(value);
                Ok(())
            }),
        }
    }

    /// Converts what is not a value of this record itself: a table or a list of its fields, or a
    /// derived struct.
    pub(crate) fn convert(&self, from: In<'_>, finish: Finish<'_>) -> Result<()> {
        let only = self.default_variant();
        let has_fields = self.kind != RecordKind::Enum && !self.is_opaque();
        match from.peek()? {
            _ if has_fields && is_list(from) => only.make(
                |value| crate::binding::nested(|| only.fill_in_order(value, from)),
                finish,
            ),
            Peek::Other if has_fields => {
                let mut forms = [Wanted::Map, Wanted::Tuple].into_iter();
                let made = forms.find_map(|it| from.coerced(it, |it| self.convert(it, finish)));
                made.unwrap_or_else(|| Err(from.mismatch(self.about.name.text)))
            }
            Peek::Map | Peek::Table if has_fields => only.make(
                |value| crate::binding::nested(|| only.fill(value, from)),
                finish,
            ),
            Peek::Native(Native::View(view)) if self.is_plain_data() && view.is_map() => {
                self.convert(In::host(&view.to_value()?), finish)
            }
            Peek::Native(native) if native.record().is_some_and(|it| it.derives_from(self)) => {
                // A base that is held whole keeps the fields that scripts do not see.
                if let Some(mut base) = self.copy_from_derived(&native)? {
                    return finish(&mut *base);
                }
                let derived = native.record().map_or(only, Record::default_variant);
                only.make(
                    |value| {
                        // A derived struct starts with its base's fields.
                        for (own, inherited) in only.stored().zip(derived.stored()) {
                            let part = Out::capture(|out| {
                                Self::emit_field(inherited, &*native.lock()?, out)
                            })?;
                            Variant::assign(own, value, In::host(&part))?;
                        }
                        Ok(())
                    },
                    finish,
                )
            }
            _ => Err(from.mismatch(self.about.name.text)),
        }
    }

    /// Copies the base of this type out of the struct `derived`, if that stores its base whole.
    fn copy_from_derived(&self, derived: &Native<'_>) -> Result<Option<Box<dyn Any>>> {
        let whole = derived.lock()?;
        let first = derived.record().map(|it| (it, &*whole));
        let mut parts = std::iter::successors(first, |&(record, value)| {
            Some((record.base?, record.upcast?.get(value)?))
        });
        let Some((_, part)) = parts.find(|it| std::ptr::eq(it.0, self)) else {
            return Ok(None);
        };
        if Tracer::depth_of(|tracer| self.trace(part, tracer)) > deepest() {
            return Err(too_deep());
        }
        Ok(Some(self.ty().copy(part)))
    }

    pub(crate) fn emit_field(field: &Field, owner: &dyn Any, out: Out<'_>) -> Result<()> {
        match field.access.part(owner) {
            Some(part) => field.ty.emit(part, out),
            None => out.nil(),
        }
    }

    pub(crate) fn same(&self, a: &dyn Any, b: &dyn Any) -> bool {
        if let Some(identity) = self.identity {
            return (identity.same)(a, b);
        }
        self.same_fields(a, b)
    }

    pub(super) fn same_fields(&self, a: &dyn Any, b: &dyn Any) -> bool {
        let Ok(variant) = self.variant_of(a) else {
            return false;
        };
        variant.maker.matches(b)
            && variant
                .stored()
                .all(|field| match (field.access.part(a), field.access.part(b)) {
                    (Some(a), Some(b)) => field.ty.same(a, b),
                    _ => false,
                })
    }

    pub(crate) fn fingerprint(&self, value: &dyn Any, print: &mut Fingerprint) {
        if let Some(identity) = self.identity {
            return print.add((identity.hash)(value));
        }
        self.fingerprint_fields(value, print);
    }

    pub(super) fn fingerprint_fields(&self, value: &dyn Any, print: &mut Fingerprint) {
        let Ok(variant) = self.variant_of(value) else {
            return;
        };
        print.add(std::ptr::from_ref(variant));
        for field in variant.stored() {
            if let Some(part) = field.access.part(value).filter(|_| !print.is_complete()) {
                field.ty.fingerprint(part, print);
            }
        }
    }

    pub(crate) fn trace(&self, value: &dyn Any, tracer: &mut Tracer) {
        if let Ok(variant) = self.variant_of(value) {
            tracer.nest(|tracer| {
                variant
                    .stored()
                    .for_each(|field| field.trace(value, tracer))
            });
        }
    }

    /// Whether `name` is one of its own, which a script cannot give another meaning.
    #[cfg(any(feature = "mlua", feature = "python"))]
    pub(crate) fn has_member(&self, name: &str, language: Language) -> bool {
        let is = |about: &About| about.name.is(name, Some(language));
        let is_enum = self.kind == RecordKind::Enum;
        (is_enum && name == "kind")
            || self
                .variants
                .iter()
                .any(|it| (is_enum && is(&it.about)) || it.fields.iter().any(|it| is(&it.about)))
            || self.methods.iter().any(|it| is(&it.about))
            || self.nested.items().iter().any(|it| is(it.about()))
    }

    fn label(&self, variant: &Variant) -> String {
        match self.kind {
            RecordKind::Enum => format!("{}.{}", self.about.name.text, variant.about.name.text),
            RecordKind::Struct | RecordKind::Exception => self.about.name.text.to_owned(),
        }
    }

    /// `Vec2(x=1.0, y=2.0)`, `Shape.Circle(radius=2.0)` or `Shape.Point`.
    pub(crate) fn show(&self, value: &dyn Any) -> Result<String> {
        if let Some(identity) = self.identity.filter(|_| self.is_opaque) {
            let (name, hash) = (self.about.name.text, (identity.hash)(value));
            return Ok(format!("<{name} {hash:#018x}>"));
        }
        let variant = self.variant_of(value)?;
        let mut fields = Vec::new();
        for field in variant.stored() {
            let part = Out::capture(|out| Self::emit_field(field, value, out))?;
            fields.push(format!("{}={}", field.about.name.text, part.displayed()));
        }
        Ok(match self.label(variant) {
            label if fields.is_empty() && self.kind == RecordKind::Enum => label,
            label => format!("{label}({})", fields.join(", ")),
        })
    }
}

impl Native<'_> {
    /// The present variant of a record, whose fields are the ones that it has.
    pub(crate) fn variant(&self) -> Result<Option<&'static Variant>> {
        match self.record() {
            Some(record) if record.kind == RecordKind::Enum => {
                record.variant_of(&*self.lock()?).map(Some)
            }
            record => Ok(record.map(Record::default_variant)),
        }
    }

    /// The fields that a record unpacks into. Anything else has none.
    pub(crate) fn stored_fields(&self) -> Result<Vec<&'static Field>> {
        Ok(self
            .variant()?
            .into_iter()
            .flat_map(Variant::stored)
            .collect())
    }

    /// The error that this is, if it is a declared exception that a script raised.
    pub(crate) fn as_exception(&self) -> Option<Error> {
        let record = self
            .record()
            .filter(|it| it.kind == RecordKind::Exception)?;
        Some(record.throw(record.ty().copy(&*self.lock().ok()?)))
    }

    /// The error for a name that is no member of this value, with a suggestion.
    #[cold]
    pub(crate) fn no_member(&self, name: &str, language: Language) -> Error {
        let mut owner = self.type_name();
        let mut known: Vec<&About> = Vec::new();
        if let Self::Instance(object) = self {
            for class in object.class().map_or(&[][..], |it| it.lineage()) {
                known.extend(class.fields.iter().map(|it| &it.about));
                known.extend(class.methods.iter().map(|it| &it.about));
            }
        } else if let Self::Enumerator(enumeration, _) = self {
            known.extend(enumeration.methods.iter().map(|it| &it.about));
        } else if let (Some(record), Ok(Some(variant))) = (self.record(), self.variant()) {
            owner = record.label(variant);
            known.extend(variant.fields.iter().map(|it| &it.about));
            known.extend(record.methods.iter().map(|it| &it.about));
        }
        let hint = suggestion(name, known.iter().map(|it| it.name.spelled(Some(language))));
        let message = format_args!("{owner} has no member `{name}`{hint}");
        Error::of(ErrorKind::Member, message)
    }
}
