//! The base class of the enemies: a state machine in Rust, whose states are in script.

use yaga::{Handle, Result, Save, SaveFields, Trace, Tracer};

use crate::arena::{Actor, State, StateExt};
use crate::world::{STEP, World};

pub struct Enemy {
    pub actor: Actor,
    pub state_time: f32,
    state: Option<Handle<dyn State>>,
}

impl Enemy {
    pub fn new(actor: Actor) -> Self {
        Self {
            actor,
            state_time: 0.0,
            state: None,
        }
    }

    /// Runs the machine for a frame. The state will use the enemy, so no borrow is held meanwhile.
    pub fn think(this: &Handle<Self>) -> Result<()> {
        this.borrow_mut()?.state_time += STEP as f32;
        let Some(state) = this.borrow()?.state.clone() else {
            return Ok(());
        };
        match state.update(this)? {
            Some(next) => Self::change_state(this, next),
            None => Ok(()),
        }
    }

    pub fn change_state(this: &Handle<Self>, next: Handle<dyn State>) -> Result<()> {
        this.borrow_mut()?.state_time = 0.0;
        let _old = this.borrow_mut()?.state.replace(next.clone());
        next.enter(this)
    }

    pub fn wounded(&mut self, world: &mut World) -> Result<()> {
        let away = world.player.toward(world, self.actor)?;
        *self.actor.position(world)? += away * 12.0;
        Ok(())
    }
}

impl Save for Enemy {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        let Self {
            actor: _,
            state_time: _,
            state,
        } = self;
        fields.set("state", state)
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        Ok(Self {
            state: fields.get("state")?,
            ..Self::new(fields.get("actor")?)
        })
    }
}

/// Lets `vm.collect()` free an enemy whose state refers back to it.
impl Trace for Enemy {
    fn trace(&self, tracer: &mut Tracer) {
        self.state.trace(tracer);
    }
}
