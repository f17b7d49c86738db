//! How an `Entity` is saved, and gets its new id in a load.

use std::cell::RefCell;
use std::collections::BTreeSet;

use bevy_ecs::entity::{Entity, EntityHashMap};
use yaga::{Result, Save, SaveFields};

use crate::error;

thread_local! {
    /// During a save, the ids that have been written.
    static MENTIONED: RefCell<Option<BTreeSet<u64>>> = const { RefCell::new(None) };
    /// During a load, the new ids. A script's own `yaga.load` keeps ids as they are.
    static NEW_IDS: RefCell<Option<EntityHashMap<Entity>>> = const { RefCell::new(None) };
}

pub(super) fn from_bits(bits: u64) -> Result<Entity> {
    Entity::try_from_bits(bits).ok_or_else(|| error!(Value, "{bits} is not an entity's id"))
}

impl Save<super::Saved> for Entity {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        MENTIONED.with_borrow_mut(|all| all.as_mut().map(|it| it.insert(self.to_bits())));
        fields.set("id", &self.to_bits())
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        let old = from_bits(fields.get("id")?)?;
        NEW_IDS.with_borrow(|new| match new {
            Some(new) if old != Self::PLACEHOLDER => new
                .get(&old)
                .copied()
                .ok_or_else(|| error!(Value, "the save does not list the entity {old}")),
            _ => Ok(old),
        })
    }
}

/// Saves `value`, and adds the ids in it to `mentioned`.
pub(super) fn save<T: 'static>(value: &T, mentioned: &mut BTreeSet<u64>) -> Result<Vec<u8>> {
    MENTIONED.set(Some(std::mem::take(mentioned)));
    let saved = yaga::save(value);
    *mentioned = MENTIONED.take().unwrap_or_default();
    saved
}

pub(super) fn load<T: 'static>(
    bytes: &[u8],
    vms: &[&yaga::Vm],
    new_ids: &mut EntityHashMap<Entity>,
) -> Result<T> {
    NEW_IDS.set(Some(std::mem::take(new_ids)));
    let loaded = yaga::load(bytes, vms);
    *new_ids = NEW_IDS.take().unwrap_or_default();
    loaded
}
