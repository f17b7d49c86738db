//! The path from an owner to a view's value, as plain data that a save can hold.

use std::any::TypeId;

use super::View;
use super::computed::Cache;
use super::node::{Parent, Source, Step, VANISHED};
use super::walk::Reading;
use crate::binding::{Field, In, Native, Out, type_of};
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
                Step::Computed(cache) => {
                    is_computed = true;
                    PathStep::Field(cache.field)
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

    /// The view at the end of these names, indexes and keys. It runs a getter only to find an element or an
    /// optional's content. `first` is the field that the first name stands for, if the owner does not know it.
    pub fn follow(
        owner: Native<'_>,
        mut first: Option<&'static Field>,
        steps: &[Value],
    ) -> Result<Self> {
        let (mut parent, mut is_computed) = (super::field::parent(&owner)?, false);
        for step in steps {
            let gone = || {
                Error::of(
                    ErrorKind::Member,
                    format_args!("the save has a view of {step}, which is no longer there"),
                )
            };
            let field = first.take().or_else(|| field_named(&parent, step));
            let is_in_type =
                field.is_some() || matches!(&parent, Parent::View(it) if it.record().is_none());
            is_computed |= field.is_some_and(|it| it.owner.is_none());
            let part = match (&parent, field) {
                (_, Some(field)) => field_part(&parent, field),
                (Parent::View(view), None) => view.element_part(step),
                _ => Ok(None),
            };
            parent = Parent::View(match part {
                Ok(Some(part)) => part,
                // The getter no longer gives it, as when its entity is gone. That is an error only if it is used.
                _ if is_computed && is_in_type => return Ok(Self::lost()),
                part => part?.ok_or_else(gone)?,
            });
        }
        match parent {
            Parent::View(view) => Ok(view),
            Parent::Object(_) => Err(Error::new("a view has no steps")),
        }
    }

    /// A stale view of no known type. It is shown as a map, in which a read of any name fails.
    fn lost() -> Self {
        let ty = type_of::<Value, Value>().content_type(&Value::Map(Vec::new()));
        Self::new(
            ty,
            TypeId::of::<Vec<(Value, Value)>>(),
            Source::Stale(VANISHED),
        )
    }

    fn element_part(&self, step: &Value) -> Result<Option<Self>> {
        let (parent, whole) = (Parent::View(self.current()), self.lock()?);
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

/// The type of what a view of the field would show, if that can be told without its value.
fn blank_content(field: &Field) -> Option<TypeId> {
    Some(
        field
            .ty
            .content(&*Cache::blank_value(field).ok()?)?
            .type_id(),
    )
}

fn field_part(parent: &Parent, field: &'static Field) -> Result<Option<View>> {
    let cache = field.owner.is_none().then(|| Cache::blank(field));
    let step = cache.clone().map_or(Step::Field(field), Step::Computed);
    // A struct is always there, so its view needs no look at the value.
    if let Some(record) = field.ty.shape().record.filter(|_| field.viewed) {
        return Ok(Some(parent.child(step.place(0)).unwrap_or_else(|| {
            parent.clone().new_child((step, 0), field.ty, record.id)
        })));
    }
    match cache {
        Some(cache) if blank_content(field).is_none() || field.ty.name() == "any" => {
            return parent.clone().part(
                (step, 0),
                field.ty,
                &*cache.lock(parent, Reading::Checked)?,
            );
        }
        Some(_) => {
            return parent
                .clone()
                .part((step, 0), field.ty, &*Cache::blank_value(field)?);
        }
        None => {}
    }
    let whole = parent
        .lock(field.owner, Reading::AsItIs)
        .or_else(|_| parent.lock(field.owner, Reading::Checked))?;
    let slot = field.access.part(&*whole);
    slot.map_or(Ok(None), |slot| {
        parent.clone().part((Step::Field(field), 0), field.ty, slot)
    })
}
