//! Plain structs, which scripts have as their own tables, dicts or object maps.

use std::any::Any;
use std::collections::BTreeMap;

use super::{Record, Variant};
use crate::Result;
use crate::binding::{Out, Piece, nested, snapshot, tag};

impl Variant {
    pub const fn plain(mut self) -> Self {
        self.is_plain_data = true;
        self
    }
}

impl Record {
    pub(crate) fn is_plain_data(&self) -> bool {
        self.default_variant().is_plain_data
    }

    pub(super) fn emit_plain(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        let (only, language) = (self.default_variant(), out.vm().map(|it| it.language));
        let mut halves = only.stored().flat_map(|it| [(it, true), (it, false)]);
        nested(|| {
            out.map(only.stored().count(), &mut |out| match halves.next() {
                Some((field, true)) => out.text(&field.about.name.spelled(language)),
                Some((field, false)) => Self::emit_field(field, value, out),
                None => out.nil(),
            })
        })
    }

    /// Writes it as a part of something else. That is a read-only map, since a write to a table of
    /// the script's own would be lost.
    pub(crate) fn emit_plain_part(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        let language = out.vm().map(|it| it.language);
        let entries = self.default_variant().stored().filter_map(|field| {
            let part = Piece::copy_of(field.ty, field.access.part(value)?);
            Some((field.about.name.spelled(language).into_owned(), part))
        });
        snapshot::<tag::Map<tag::Text, Piece>, _>(&BTreeMap::from_iter(entries), out)
    }
}
