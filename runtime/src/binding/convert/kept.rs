//! The codecs for handles and pointers to a class. All classes share this code, which keeps builds
//! small.

use std::any::Any;

use super::Codec;
use super::codec::Way;
use super::exported::{emit_instance, read_instance};
use super::sequence::{each_element, sequence_name};
use crate::Result;
use crate::binding::kept::{Count, Keeping, Kept, PointerRef};
use crate::binding::{Class, In, Out};

/// Converts one of the Rust types that hold objects of a class.
#[derive(Clone, Copy)]
pub(super) struct Objects {
    class: &'static Class,
    keeping: &'static Keeping,
    count: Count,
}

impl Class {
    pub(crate) fn codecs(&'static self) -> Vec<Codec> {
        let family = |keeping: &'static Keeping| {
            [Count::One, Count::Optional, Count::List].map(|count| {
                let objects = Objects {
                    class: self,
                    keeping,
                    count,
                };
                Codec::new(keeping.id(count), Way::Objects(objects))
            })
        };
        self.keepings.iter().flat_map(family).collect()
    }
}

impl Objects {
    pub fn read(&self, value: In<'_>, place: &mut dyn Any) -> Result<()> {
        let Self {
            class,
            keeping,
            count,
        } = *self;
        let keep = |value: In<'_>| keeping.keep(&*read_instance(value, class)?);
        match count {
            Count::Optional if value.is_nil() => keeping.put_one(count, place, None),
            Count::One | Count::Optional => keeping.put_one(count, place, Some(keep(value)?)),
            Count::List => {
                let name = || sequence_name(class.about.name.text.to_owned(), 0);
                let mut list = Vec::new();
                each_element(value, 0, size_of::<Kept>(), &name, &mut |_, it| {
                    keep(it).map(|it| list.push(it))
                })?;
                keeping.put_list(place, list);
            }
        }
        Ok(())
    }

    pub fn emit(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        let emit = |object: Option<PointerRef<'_>>, out: Out<'_>| match object {
            Some(it) => it.with(self.class, |it| emit_instance(it, self.class, out)),
            None => out.nil(),
        };
        let mut objects = self.keeping.objects(self.count, value);
        match self.count {
            Count::One | Count::Optional => emit(objects.next(), out),
            Count::List => out.list(objects.len(), &mut |out| emit(objects.next(), out)),
        }
    }
}
