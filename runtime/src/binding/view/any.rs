//! Views of what an `any` holds.

use std::any::TypeId;

use super::View;
use super::node::{Parent, Source, Step};
use crate::binding::{BindingState, In, Out};
use crate::{Result, Value};

impl View {
    pub fn is_list_of_any(&self) -> bool {
        self.0.id == TypeId::of::<Vec<Value>>()
    }

    /// Stores an empty map in this view's place, and gives its view. `None` if it has no place.
    pub fn replace_by_map(&self, vm: &BindingState) -> Result<Option<Self>> {
        let this = self.current();
        let Source::Part(parent, step) = this.source() else {
            return Ok(None);
        };
        let (map, index) = (Value::Map(Vec::new()), this.0.index.get());
        match (&parent, &step) {
            (_, Step::Field(field)) => field.set(&parent.native()?, In::host(&map), vm)?,
            (_, Step::Computed(cache)) => cache.field.set(&parent.native()?, In::host(&map), vm)?,
            (Parent::View(whole), Step::Element) => whole.set(index, In::host(&map))?,
            (Parent::View(whole), Step::Key(key, _)) => {
                let key = Out::capture(|out| whole.map()?.key().emit(&**key, out))?;
                whole.store(In::host(&key), In::host(&map))?;
            }
            (Parent::Object(_), _) => return Ok(None),
        }
        let step = match step {
            Step::Computed(old) => {
                Step::Computed(super::computed::Cache::new(old.field, &parent, Some(vm))?)
            }
            other => other,
        };
        Ok(parent.view_of(step, index))
    }
}
