//! The world, which holds entities and calls their overrides.

use yaga::{Handle, Result, script_export};

use super::{Entity, EntityExt, Full, Listener};

#[script_export(module = "game")]
pub struct World {
    #[script(readonly)]
    pub entities: Vec<Handle<Entity>>,
    pub on_added: Option<Listener>,
    capacity: u32,
}

#[script_export]
impl World {
    pub fn new(#[script(default = 1_000_000)] capacity: u32) -> Self {
        Self {
            entities: Vec::new(),
            on_added: None,
            capacity,
        }
    }

    /// Appends the entity, then calls `on_added`.
    #[script(raises = Full)]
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

    /// The first entity with this sprite.
    pub fn find(&self, sprite: &str) -> Option<Handle<Entity>> {
        let matches =
            |entity: &&Handle<Entity>| entity.borrow().is_ok_and(|it| it.sprite == sprite);
        self.entities.iter().find(matches).cloned()
    }

    /// Removes the entity and destroys it, whoever else holds it.
    pub fn kill(&mut self, entity: &Handle<Entity>) -> Result<()> {
        Handle::destroy(entity)?;
        self.entities.retain(|other| other != entity);
        Ok(())
    }

    /// Lets go of every entity.
    pub fn clear(&mut self) {
        self.entities.clear();
    }

    /// Calls `update` on the entities present at the start, skipping those destroyed
    /// meanwhile. Stops at the first error and passes it on.
    pub fn tick(this: &Handle<Self>, seconds: f64) -> Result<()> {
        Self::living(this)?.try_for_each(|entity| entity.update(seconds))
    }

    /// What `draw` returns for each entity.
    pub fn draw_all(this: &Handle<Self>) -> Result<Vec<String>> {
        Self::living(this)?.map(|entity| entity.draw()).collect()
    }

    /// The sum of `armor` over all entities.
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
