//! The Rust side of `saved.idl`: the world as plain data, and back.

use yaga::{Error, Result};

use crate::arena::{Actor, Tuning};
use crate::world::World;

yaga::include_bindings!("saved");

pub fn entity(id: u64) -> Result<hecs::Entity> {
    hecs::Entity::from_bits(id).ok_or_else(|| Error::new("not an entity's id"))
}

impl World {
    pub fn snapshot(&self) -> Snapshot {
        let entities = self.bodies().into_iter().map(|(actor, body)| Entity {
            id: actor.0.to_bits().get(),
            body,
            health: self.get::<&Health>(actor).ok().map(|health| *health),
        });
        Snapshot {
            entities: entities.collect(),
            free_ids: self.ecs.freelist().map(|id| id.to_bits().get()).collect(),
            player: self.player.0.to_bits().get(),
            door: self.door,
            random: self.random.get_seed(),
            frame: self.frame,
            score: self.score,
            spawned: self.spawned,
            next_shot: self.next_shot,
        }
    }

    pub fn restore(saved: Snapshot, tuning: Tuning) -> Result<Self> {
        let mut ecs = hecs::World::new();
        for Entity { id, body, health } in saved.entities {
            match health {
                Some(health) => ecs.spawn_at(entity(id)?, (body, health)),
                None => ecs.spawn_at(entity(id)?, (body,)),
            }
        }
        // Without this, an id that a script kept of a dead entity could come to name a new one.
        let free_ids: Result<Vec<_>> = saved.free_ids.into_iter().map(entity).collect();
        ecs.set_freelist(&free_ids?);
        Ok(Self {
            ecs,
            player: Actor(entity(saved.player)?),
            door: saved.door,
            tuning,
            random: fastrand::Rng::with_seed(saved.random),
            frame: saved.frame,
            score: saved.score,
            spawned: saved.spawned,
            next_shot: saved.next_shot,
        })
    }
}
