//! The world, which holds entities and calls their overrides.

use yaga::{Handle, Result};

use super::{Entity, EntityExt, Full, Listener};

pub struct World {
    pub entities: Vec<Handle<Entity>>,
    pub on_added: Option<Listener>,
    capacity: u32,
}

impl World {
    pub fn new(capacity: u32) -> Self {
        Self {
            entities: Vec::new(),
            on_added: None,
            capacity,
        }
    }

    pub fn add(this: &Handle<Self>, entity: &Handle<Entity>) -> Result<()> {
        let listener = {
            let mut world = this.borrow_mut()?;
            let capacity = world.capacity;
            if world.entities.len() >= capacity as usize {
                return Err(Full { capacity }.into());
            }
            world.entities.push(entity.clone());
            world.on_added.clone()
        };
        listener.map_or(Ok(()), |listener| listener.call(entity))
    }

    pub fn find(&self, sprite: &str) -> Option<Handle<Entity>> {
        let matches =
            |entity: &&Handle<Entity>| entity.borrow().is_ok_and(|it| it.sprite == sprite);
        self.entities.iter().find(matches).cloned()
    }

    pub fn kill(&mut self, entity: &Handle<Entity>) -> Result<()> {
        Handle::destroy(entity)?;
        self.entities.retain(|other| other != entity);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.entities.clear();
    }

    pub fn tick(this: &Handle<Self>, seconds: f64) -> Result<()> {
        Self::living(this)?.try_for_each(|entity| entity.update(seconds))
    }

    pub fn draw_all(this: &Handle<Self>) -> Result<Vec<String>> {
        Self::living(this)?.map(|entity| entity.draw()).collect()
    }

    pub fn total_armor(this: &Handle<Self>) -> Result<u32> {
        Self::living(this)?.try_fold(0_u32, |total, entity| {
            Ok(total.saturating_add(entity.armor()?.into()))
        })
    }

    /// Goes over a copy of the list, since an override may add or kill entities on the way.
    fn living(this: &Handle<Self>) -> Result<impl Iterator<Item = Handle<Entity>>> {
        let entities = this.borrow()?.entities.clone();
        Ok(entities.into_iter().filter(Handle::is_alive))
    }
}
