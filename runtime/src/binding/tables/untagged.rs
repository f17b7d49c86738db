//! Untagged enums, which scripts see as the bare value inside whichever variant is set.

use std::any::Any;

use smallvec::SmallVec;

use super::variant::{Finish, Make};
use super::{About, Field, Record, Variant};
use crate::binding::{In, LOCAL, Out, Peek, View, Wanted, deepest, nested, too_deep, trying};
use crate::sys::listed;
use crate::{Error, ErrorKind, Result};

/// Makes a variant of `T` from the value of its one field, and recognises one.
pub struct Bare<T>(pub fn(In<'_>) -> Result<T>, pub fn(&T) -> bool);

impl<T: 'static> Make for Bare<T> {
    fn with_default(&self, _: Finish<'_>) -> Result<()> {
        let message = "an untagged enum has no constructor";
        Err(Error::of(ErrorKind::Type, message))
    }

    fn matches(&self, value: &dyn Any) -> bool {
        value.downcast_ref().is_some_and(self.1)
    }

    fn around(&self, field: In<'_>) -> Option<Result<Box<dyn Any>>> {
        Some(self.0(field).map(|it| Box::new(it) as _))
    }

    fn read(&self, value: In<'_>, place: &mut dyn Any) -> Result<()> {
        if let Some(place) = place.downcast_mut() {
            *place = Some(self.0(value)?);
        }
        Ok(())
    }
}

impl Variant {
    /// A variant of an untagged enum.
    pub const fn bare<T: 'static>(
        about: About,
        maker: &'static Bare<T>,
        fields: &'static [Field; 1],
    ) -> Self {
        Self {
            about,
            fields,
            maker,
            is_plain_data: false,
        }
    }

    fn is_exactly(&self, value: In<'_>) -> bool {
        self.fields[0].ty.is_exactly(value)
    }

    fn type_name(&self) -> String {
        self.fields[0].ty.name()
    }
}

/// Runs one level of an enum that may hold itself.
fn deeper(level: impl FnOnce() -> Result<()>) -> Result<()> {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            LOCAL.with(|it| it.untagged_depth.set(self.0));
        }
    }
    let outer = Restore(LOCAL.with(|it| it.untagged_depth.replace(it.untagged_depth.get() + 1)));
    if outer.0 > deepest() {
        Err(too_deep())
    } else {
        level()
    }
}

impl Record {
    pub const fn untagged(mut self) -> Self {
        self.is_untagged = true;
        self
    }

    pub(super) fn has_exact_variant(&self, value: In<'_>) -> bool {
        let mut has = false;
        // This bounds the depth, as reading does.
        let _ = nested(|| {
            has = self.variants.iter().any(|it| it.is_exactly(value));
            Ok(())
        });
        has
    }

    /// Fills `place`, an `Option` of the enum, with the first variant that takes `value` as it is, or
    /// else with the first that converts it.
    pub(crate) fn read_bare(&self, value: In<'_>, place: &mut dyn Any) -> Result<()> {
        match value.peek()? {
            _ if value.is_read_once()
                && let Some(outcome) =
                    value.coerced(Wanted::List, |it| self.read_bare(it, place)) =>
            {
                outcome
            }
            // Counting the containers also bounds the work of trying each variant at each depth.
            Peek::List | Peek::Map | Peek::Table => nested(|| self.try_variants(value, place)),
            _ => deeper(|| self.try_variants(value, place)),
        }
    }

    fn try_variants(&self, value: In<'_>, place: &mut dyn Any) -> Result<()> {
        let mut nearest = None;
        let mut variants = SmallVec::<[_; 8]>::from_iter(
            self.variants.iter().map(|it| (!it.is_exactly(value), it)),
        );
        variants.sort_by_key(|it| it.0);
        for (_, variant) in variants {
            let Err(error) = trying(|| variant.maker.read(value, place)) else {
                return Ok(());
            };
            match error.kind() {
                ErrorKind::Type if error.is_plain_mismatch() => {}
                ErrorKind::Type | ErrorKind::Range | ErrorKind::Value | ErrorKind::Other => {
                    nearest.get_or_insert((variant, error));
                }
                // The value is unusable, whichever variant is tried.
                _ => return Err(error),
            }
        }
        if value.is_lenient()
            && self
                .variants
                .iter()
                .any(|it| it.maker.read(value, place).is_ok())
        {
            return Ok(());
        }
        Err(self.fits_no_variant(value, nearest))
    }

    /// The error for a value that fits no variant. `nearest` is the first variant that had the
    /// right type but failed for another reason.
    #[cold]
    fn fits_no_variant(&self, value: In<'_>, nearest: Option<(&Variant, Error)>) -> Error {
        let forms = listed(self.variants.iter().map(Variant::type_name));
        let mismatch = value.mismatch(format_args!("{} ({forms})", self.about.name.text));
        match nearest {
            None => mismatch,
            // The fault is further in, where the error already says all that is needed.
            Some((_, error)) if error.has_place() && error.message().contains("; as ") => error,
            Some((variant, error)) => {
                let (mismatch, form) = (mismatch.message(), variant.type_name());
                let message = format!("{mismatch}; as {form}: {}", error.message());
                Error::of(error.kind(), message)
            }
        }
    }

    /// Writes the field of `value`. As a part of something else it is read-only, since scripts
    /// get a copy and a write to that would be lost.
    pub(crate) fn emit_bare(
        &'static self,
        value: &dyn Any,
        is_part: bool,
        out: Out<'_>,
    ) -> Result<()> {
        // The bare value might convert to an earlier variant, so a save keeps the tag.
        if out.is_stream() {
            return self.emit(value, out);
        }
        let field = &self.variant_of(value)?.fields[0];
        let (ty, Some(part)) = (field.ty, field.access.part(value)) else {
            return out.nil();
        };
        deeper(|| match ty.content(part) {
            _ if !is_part => ty.emit(part, out),
            Some(content) if ty.is_viewed() => {
                out.view(View::snapshot(ty.content_type(part), content))
            }
            _ => ty.emit_part(part, out),
        })
    }
}
