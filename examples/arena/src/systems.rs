//! The rules that are in Rust. None of them calls a script.

use glam::Vec2;
use yaga::Result;

use crate::arena::Actor;
use crate::saved::{Body, Health, Kind};
use crate::world::{DOOR_WIDTH, DOORWAY, SIZE, STEP, World};

/// What the player does in a frame. Shots aim themselves.
#[derive(Clone, Copy, Default)]
pub struct Input {
    pub walk: Vec2,
    pub fire: bool,
}

impl Input {
    /// Runs in circles, and fires.
    pub fn autopilot(world: &World) -> Self {
        let walk = Vec2::from_angle(world.time() as f32 * 1.5);
        Self {
            walk: Vec2::new(walk.x, -walk.y),
            fire: true,
        }
    }
}

pub fn control(world: &mut World, input: Input) -> Result<()> {
    let (player, tuning) = (world.player, world.tuning);
    *player.velocity(world)? = input.walk.clamp_length_max(1.0) * tuning.player_speed;

    let from = *player.position(world)?;
    let nearest = (world.bodies().into_iter())
        .filter(|(_, body)| body.kind.is_enemy())
        .map(|(_, body)| body.position - from)
        .min_by(|a, b| a.length().total_cmp(&b.length()));
    if let Some(aim) = nearest
        && input.fire
        && world.time() >= world.next_shot
    {
        world.add_shot(
            Kind::Bolt,
            from,
            aim.normalize_or(Vec2::X) * tuning.shot_speed,
        );
        world.next_shot = world.time() + tuning.shot_interval;
    }
    Ok(())
}

pub fn movement(world: &mut World) {
    for (body, health) in world.ecs.query_mut::<(&mut Body, Option<&Health>)>() {
        body.position += body.velocity * STEP as f32;
        if health.is_some() {
            body.position = body
                .position
                .max(Vec2::splat(body.radius))
                .min(SIZE - body.radius);
        }
    }
}

/// Deals damage, removes spent shots and dead enemies, and gives those that were hurt.
pub fn combat(world: &mut World) -> Result<Vec<Actor>> {
    let (bodies, now) = (world.bodies(), world.time());
    let (mut wounded, mut gone) = (Vec::new(), Vec::new());
    for (attacker, a) in &bodies {
        let victim = bodies.iter().find(|(_, b)| hurts(a, b));
        if let Some(&(victim, _)) = victim {
            let mut health = world.get::<&mut Health>(victim)?;
            // The player is safe for a moment after each hit.
            if victim != world.player || now - health.hurt_at > 0.8 {
                *health = Health {
                    points: health.points - 1,
                    hurt_at: now,
                };
                wounded.push(victim);
            }
        }
        let is_outside = a.position != a.position.clamp(Vec2::ZERO, SIZE);
        if matches!(a.kind, Kind::Bolt | Kind::Arrow) && (victim.is_some() || is_outside) {
            gone.push(*attacker);
        }
    }
    for &actor in &wounded {
        if actor != world.player && actor.health(world)? <= 0 && !gone.contains(&actor) {
            world.score += 1;
            gone.push(actor);
        }
    }
    for actor in gone {
        world.ecs.despawn(actor.0).map_err(yaga::Error::new)?;
    }
    Ok(wounded)
}

fn hurts(a: &Body, b: &Body) -> bool {
    let are_foes = match a.kind {
        Kind::Player => false,
        Kind::Bolt => b.kind.is_enemy(),
        _ => b.kind == Kind::Player,
    };
    are_foes && a.position.distance(b.position) < a.radius + b.radius
}

/// The kind of enemy that comes through the door in this frame, if one does.
pub fn arrival(world: &World) -> Option<Kind> {
    let enemies = world
        .bodies()
        .iter()
        .filter(|(_, body)| body.kind.is_enemy())
        .count();
    let has_room = enemies < world.tuning.max_enemies as usize;
    (has_room && world.door.open >= 1.0 && world.frame.is_multiple_of(30))
        .then(|| Kind::ENEMIES[world.spawned as usize % Kind::ENEMIES.len()])
}

pub fn is_door_blocked(world: &World) -> bool {
    let is_in_doorway = |body: &Body| body.position.distance(DOORWAY) < DOOR_WIDTH / 3.0;
    world.door.closing
        && world.door.open < 0.5
        && world
            .ecs
            .query::<&Body>()
            .with::<&Health>()
            .iter()
            .any(is_in_doorway)
}
