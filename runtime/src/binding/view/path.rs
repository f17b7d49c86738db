//! The path from an owner to a view's value, as plain data that a save can hold.

use super::View;
use super::computed::Cache;
use super::node::{Parent, Source, Step};
use super::walk::Reading;
use crate::binding::{Field, In, Native, Out};
use crate::handle::Keep;
use crate::{Error, ErrorKind, Result, Value};

pub(crate) enum PathRoot {
    Object(Keep),
    /// A value that is a part of nothing else.
    Value(View),
}

pub(crate) enum PathStep {
    Field(&'static Field),
    Index(usize),
    Key(Value),
}

impl View {
    /// `None` for a view that is no part, or that [`follow`](Self::follow) could not reach.
    pub fn path(&self) -> Option<(PathRoot, Vec<PathStep>)> {
        let (mut steps, mut view, mut is_computed) = (Vec::new(), self.current(), false);
        let root = loop {
            let (parent, step) = match view.source() {
                Source::Part(parent, step) => (parent, step),
                Source::Owned(..) if !steps.is_empty() => break PathRoot::Value(view),
                _ => return None,
            };
            steps.push(match step {
                Step::Field(field) => PathStep::Field(field),
                // Only a getter knows what elements there are, and a load runs none.
                Step::Computed(cache) => {
                    let (ty, blank) = (cache.field.ty, Cache::blank_value(cache.field).ok()?);
                    let has_fields_only = steps.iter().all(|it| matches!(it, PathStep::Field(_)));
                    is_computed = has_fields_only && ty.content(&*blank)?.type_id() == view.0.id;
                    is_computed.then_some(PathStep::Field(cache.field))?
                }
                Step::Element => PathStep::Index(view.0.index.get()),
                Step::Key(key, _) => {
                    let Parent::View(map) = &parent else {
                        return None;
                    };
                    PathStep::Key(Out::capture(|out| map.map()?.key().emit(&*key, out)).ok()?)
                }
            });
            match parent {
                Parent::Object(object) => break PathRoot::Object(object.keep()?),
                Parent::View(next) => view = next.current(),
            }
        };
        steps.reverse();
        // A stale view has no way to its value.
        (is_computed || self.lock().is_ok()).then_some((root, steps))
    }

    /// The view at the end of these names, indexes and keys. It runs no getter. `first` is the field
    /// that the first name stands for, if the owner does not know it.
    pub fn follow(
        owner: Native<'_>,
        mut first: Option<&'static Field>,
        steps: &[Value],
    ) -> Result<Self> {
        let mut parent = super::field::parent(&owner)?;
        for step in steps {
            let gone = || {
                Error::of(
                    ErrorKind::Member,
                    format_args!("the save has a view of {step}, which is no longer there"),
                )
            };
            let part = match (&parent, first.take().or_else(|| field_named(&parent, step))) {
                (_, Some(field)) => field_part(&parent, field)?,
                (Parent::View(view), None) => view.element_part(step)?,
                _ => None,
            };
            parent = Parent::View(part.ok_or_else(gone)?);
        }
        match parent {
            Parent::View(view) => Ok(view),
            Parent::Object(_) => Err(Error::new("a view has no steps")),
        }
    }

    fn element_part(&self, step: &Value) -> Result<Option<Self>> {
        let (parent, whole) = (Parent::View(self.current()), self.read(Reading::AsItIs)?);
        let (step, index) = match (self.0.shape.map, step) {
            (Some(map), _) => {
                let key = map.read_key(In::host(step))?;
                let text = self.key_text(&*key)?;
                (Step::Key(key.into(), text), 0)
            }
            (None, Value::Int(index)) => {
                (Step::Element, usize::try_from(*index).unwrap_or(usize::MAX))
            }
            _ => return Ok(None),
        };
        self.note_length(&*whole);
        let ty = parent.slot_type(&step);
        match ty.zip(parent.slot(&step, index, &*whole)) {
            Some((ty, slot)) => parent.part((step, index), ty, slot),
            None => Ok(None),
        }
    }
}

fn field_named(parent: &Parent, name: &Value) -> Option<&'static Field> {
    let is_named = |it: &&Field| matches!(name, Value::String(name) if it.about.name.text == name);
    match parent {
        Parent::Object(object) => {
            let lineage = object.keep()?.class()?.lineage();
            lineage.iter().flat_map(|it| it.fields).find(is_named)
        }
        Parent::View(view) => {
            let fields = view.record()?.default_variant().fields;
            fields.iter().find(is_named)
        }
    }
}

fn field_part(parent: &Parent, field: &'static Field) -> Result<Option<View>> {
    if field.owner.is_none() {
        let step = Step::Computed(Cache::blank(field)?);
        return parent.part((step, 0), field.ty, &*Cache::blank_value(field)?);
    }
    let whole = parent.lock(field.owner, Reading::AsItIs)?;
    let slot = field.access.part(&*whole);
    slot.map_or(Ok(None), |slot| {
        parent.part((Step::Field(field), 0), field.ty, slot)
    })
}
