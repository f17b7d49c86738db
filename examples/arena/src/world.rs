//! The ECS and what goes with it. Scripts get all of this as their context.

use glam::{Vec2, vec2};
use yaga::{Error, Result};

use crate::arena::{Actor, Door, Tuning};
use crate::saved::{Body, Health, Kind};

/// The seconds in a frame. They are fixed, so that a seed always gives the same game.
pub const STEP: f64 = 1.0 / 60.0;
/// The floor reaches from zero to here.
pub const SIZE: Vec2 = vec2(760.0, 420.0);
pub const DOORWAY: Vec2 = vec2(SIZE.x / 2.0, 0.0);
pub const DOOR_WIDTH: f32 = 100.0;

pub struct World {
    pub ecs: hecs::World,
    pub player: Actor,
    pub door: Door,
    pub tuning: Tuning,
    pub random: fastrand::Rng,
    pub frame: u32,
    pub score: u32,
    pub spawned: u32,
    pub next_shot: f64,
}

impl World {
    pub fn new(seed: u64, tuning: Tuning) -> Self {
        let mut ecs = hecs::World::new();
        let player = fighter(Kind::Player, SIZE * vec2(0.5, 0.75), tuning.player_health);
        Self {
            player: Actor(ecs.spawn(player)),
            ecs,
            door: Door::default(),
            tuning,
            random: fastrand::Rng::with_seed(seed),
            frame: 0,
            score: 0,
            spawned: 0,
            next_shot: 0.0,
        }
    }

    pub fn time(&self) -> f64 {
        f64::from(self.frame) * STEP
    }

    pub fn is_over(&self) -> bool {
        !self.player.health(self).is_ok_and(|points| points > 0)
    }

    /// A component, or the error that a script gets for an id that it has kept too long.
    pub fn get<'a, T: hecs::ComponentRef<'a>>(&'a self, actor: Actor) -> Result<T::Ref> {
        self.ecs.get::<T>(actor.0).map_err(Error::new)
    }

    /// A copy of each body. They are in order of id, since a load changes the order of a query.
    pub fn bodies(&self) -> Vec<(Actor, Body)> {
        let mut query = self.ecs.query::<(hecs::Entity, &Body)>();
        let mut bodies: Vec<_> = query
            .iter()
            .map(|(id, body)| (Actor(id), body.clone()))
            .collect();
        bodies.sort_by_key(|(actor, _)| *actor);
        bodies
    }

    pub fn add_enemy(&mut self, kind: Kind) -> Actor {
        self.spawned += 1;
        Actor(
            self.ecs
                .spawn(fighter(kind, DOORWAY, self.tuning.enemy_health)),
        )
    }

    pub fn add_shot(&mut self, kind: Kind, position: Vec2, velocity: Vec2) {
        self.ecs.spawn((Body {
            kind,
            position,
            velocity,
            radius: 4.0,
        },));
    }
}

fn fighter(kind: Kind, position: Vec2, points: i32) -> (Body, Health) {
    let body = Body {
        kind,
        position,
        velocity: Vec2::ZERO,
        radius: 14.0,
    };
    (
        body,
        Health {
            points,
            ..Health::default()
        },
    )
}

impl Kind {
    pub const ENEMIES: [Self; 3] = [Self::Brute, Self::Archer, Self::Slime];

    pub fn is_enemy(self) -> bool {
        Self::ENEMIES.contains(&self)
    }
}
