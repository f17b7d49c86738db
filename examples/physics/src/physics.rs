//! The Rust side of `physics.idl`. rapier's vector, body types and handles bind as they are.

use std::sync::mpsc::{Receiver, channel};

use rapier2d::prelude::{
    ActiveEvents, ChannelEventCollector, ColliderBuilder, ColliderHandle, CollisionEvent,
    PhysicsWorld, QueryFilter, Ray, RigidBody, RigidBodyBuilder, RigidBodyHandle, RigidBodyType,
    Vector,
};
use yaga::{Error, Handle, Result};

yaga::include_bindings!("physics");

const EARTH_GRAVITY: Vector = Vector::new(0.0, -9.81);

pub struct Hit {
    collider: ColliderHandle,
    distance: f32,
    point: Vector,
    normal: Vector,
}

pub struct World {
    inner: PhysicsWorld,
    listener: Option<Handle<dyn ContactListener>>,
    collector: ChannelEventCollector,
    contacts: Receiver<CollisionEvent>,
}

impl World {
    fn new(gravity: Vector) -> Self {
        let (sender, contacts) = channel();
        Self {
            inner: PhysicsWorld {
                gravity,
                ..PhysicsWorld::new()
            },
            listener: None,
            collector: ChannelEventCollector::new(sender, channel().0, channel().0),
            contacts,
        }
    }

    fn gravity(&self) -> Vector {
        self.inner.gravity
    }

    fn set_gravity(&mut self, gravity: Vector) {
        self.inner.gravity = gravity;
        self.inner.wake_up_all(true);
    }

    fn add_body(&mut self, body_type: RigidBodyType, position: Vector) -> RigidBodyHandle {
        let body = RigidBodyBuilder::new(body_type).translation(position);
        self.inner.insert_body(body)
    }

    fn remove_body(&mut self, body: RigidBodyHandle) -> Result<(), Missing> {
        self.inner.remove_body(body).map(drop).ok_or(Missing {})
    }

    fn add_collider(
        &mut self,
        body: RigidBodyHandle,
        shape: Shape,
        material: Material,
    ) -> Result<ColliderHandle> {
        self.body(body)?;
        let collider = match shape {
            Shape::Ball { radius } => ColliderBuilder::ball(positive("radius", radius)?),
            Shape::Box { width, height } => ColliderBuilder::cuboid(
                positive("width", width)? / 2.0,
                positive("height", height)? / 2.0,
            ),
        };
        let collider = collider
            .density(positive("density", material.density)?)
            .friction(material.friction)
            .restitution(material.restitution)
            .active_events(ActiveEvents::COLLISION_EVENTS);
        Ok(self.inner.insert_collider(collider, Some(body)))
    }

    fn body_of(&self, collider: ColliderHandle) -> Result<RigidBodyHandle, Missing> {
        let collider = self.inner.colliders.get(collider);
        collider.and_then(|it| it.parent()).ok_or(Missing {})
    }

    fn position(&self, body: RigidBodyHandle) -> Result<Vector, Missing> {
        self.body(body).map(RigidBody::translation)
    }

    fn velocity(&self, body: RigidBodyHandle) -> Result<Vector, Missing> {
        self.body(body).map(RigidBody::linvel)
    }

    fn set_velocity(&mut self, body: RigidBodyHandle, velocity: Vector) -> Result<(), Missing> {
        self.body_mut(body).map(|it| it.set_linvel(velocity, true))
    }

    fn apply_impulse(&mut self, body: RigidBodyHandle, impulse: Vector) -> Result<(), Missing> {
        self.body_mut(body)
            .map(|it| it.apply_impulse(impulse, true))
    }

    fn step(this: &Handle<Self>, seconds: f32) -> Result<()> {
        {
            let world = &mut *this.borrow_mut()?;
            world.inner.integration_parameters.dt = positive("seconds", seconds)?;
            world.inner.step_with_events(&(), &world.collector);
        }
        // The world is not borrowed while the listener runs, so the script can use it.
        loop {
            let contact = this.borrow()?.contacts.try_recv();
            let Ok(contact) = contact else { return Ok(()) };
            let listener = this.borrow()?.listener.clone();
            match (listener, contact) {
                (Some(listener), CollisionEvent::Started(a, b, _)) => listener.started(a, b)?,
                (Some(listener), CollisionEvent::Stopped(a, b, _)) => listener.stopped(a, b)?,
                (None, _) => {}
            }
        }
    }

    fn cast_ray(&self, origin: Vector, direction: Vector, max_distance: f32) -> Option<Hit> {
        let (ray, all) = (
            Ray::new(origin, direction.try_normalize()?),
            QueryFilter::new(),
        );
        let (collider, hit) = self
            .inner
            .cast_ray_and_get_normal(&ray, max_distance, true, all)?;
        Some(Hit {
            collider,
            distance: hit.time_of_impact,
            point: ray.point_at(hit.time_of_impact),
            normal: hit.normal,
        })
    }

    fn body(&self, body: RigidBodyHandle) -> Result<&RigidBody, Missing> {
        self.inner.bodies.get(body).ok_or(Missing {})
    }

    fn body_mut(&mut self, body: RigidBodyHandle) -> Result<&mut RigidBody, Missing> {
        self.inner.bodies.get_mut(body).ok_or(Missing {})
    }
}

fn positive(name: &str, value: f32) -> Result<f32> {
    if value > 0.0 && value.is_finite() {
        Ok(value)
    } else {
        Err(Error::new(format!("{name} must be positive, not {value}")))
    }
}
