//! The parts of a stored tuple or plain struct, which scripts see as a read-only list or map.

use std::any::Any;

use super::{Convert, Emit, Type, type_of};
use crate::binding::{In, Out, View};
use crate::{Result, Tracer, Value};

/// A value of any type. It is its own tag.
pub(crate) struct Piece(&'static dyn Type, Box<dyn Any>);

impl Clone for Piece {
    fn clone(&self) -> Self {
        Self(self.0, self.0.copy(&*self.1))
    }
}

impl Emit<Self> for Piece {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        self.0.emit(&*self.1, out)
    }
}

impl Convert<Self> for Piece {
    const PLAIN: bool = false;

    fn name() -> String {
        "any".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        let ty = type_of::<Value, Value>();
        Ok(Self(ty, ty.read(value)?))
    }

    /// A script compares it with what it has read, so the types may differ.
    fn same(&self, other: &Self) -> bool {
        let matches = |typed: &Self, read: &Self| {
            let value = read
                .1
                .downcast_ref::<Value>()
                .map(|it| typed.0.read(In::host(it)));
            value.is_some_and(|it| it.is_ok_and(|it| typed.0.same(&*typed.1, &*it)))
        };
        match (*self.1).type_id() == (*other.1).type_id() {
            true => self.0.same(&*self.1, &*other.1),
            false => matches(self, other) || matches(other, self),
        }
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(&*self.1, tracer);
    }

    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        match self.0.content(&*self.1) {
            Some(content) if self.0.is_viewed() => {
                out.view(View::snapshot(self.0.content_type(&*self.1), content))
            }
            _ => self.0.emit_part(&*self.1, out),
        }
    }
}

impl Piece {
    pub fn copy_of(ty: &'static dyn Type, value: &dyn Any) -> Self {
        Self(ty, ty.copy(value))
    }
}
