//! The scene of `scripts/drop.py` and `scripts/drop.lua`, on rapier alone.

use std::sync::mpsc::channel;

use rapier2d::prelude::*;

/// Nine digits tell any two `f32`s apart.
fn show(label: &str, at: Vector) {
    println!("{label} {:.9} {:.9}", at.x, at.y);
}

fn main() {
    let mut world = PhysicsWorld::new();
    world.integration_parameters.dt = 1.0 / 60.0;
    let (_, floor) = world.insert(
        RigidBodyBuilder::fixed(),
        ColliderBuilder::cuboid(20.0, 0.5),
    );
    let (ball, skin) = world.insert(
        RigidBodyBuilder::dynamic()
            .translation(Vector::new(0.0, 5.0))
            .linvel(Vector::new(1.0, 0.0)),
        ColliderBuilder::ball(0.5)
            .restitution(0.8)
            .active_events(ActiveEvents::COLLISION_EVENTS),
    );
    let name = |collider| match collider {
        it if it == floor => "floor",
        it if it == skin => "ball",
        _ => "?",
    };

    let (sender, contacts) = channel();
    let collector = ChannelEventCollector::new(sender, channel().0, channel().0);
    for frame in 1..=240 {
        world.step_with_events(&(), &collector);
        for contact in contacts.try_iter() {
            let verb = if contact.started() { "meets" } else { "leaves" };
            let (a, b) = (name(contact.collider1()), name(contact.collider2()));
            println!("frame {frame}: {a} {verb} {b}");
        }
    }

    let position = world.bodies[ball].translation();
    show("position", position);
    let ray = Ray::new(position + Vector::new(0.25, 4.0), Vector::NEG_Y);
    let hit = world.cast_ray_and_get_normal(&ray, 10.0, true, QueryFilter::new());
    let (collider, hit) = hit.expect("the ray points at the ball");
    println!(
        "ray hits {} after {:.9}",
        name(collider),
        hit.time_of_impact
    );
    show("normal", hit.normal);
}
