//! Entities: plain structs, whose public fields are the ones that the IDL names.

use std::cell::Cell;
use std::collections::BTreeMap;

use yaga::{Handle, Result, Save, SaveFields, Trace, Tracer};

use super::{EntityExt, Item, Layers, MAX_HP, Shape, State, StateExt, Team, Vec2};

thread_local! {
    static LIVE: Cell<u32> = const { Cell::new(0) };
}

pub struct Entity {
    pub sprite: String,
    pub pos: Vec2,
    pub hp: i32,
    pub team: Team,
    pub layers: Layers,
    pub shape: Shape,
    pub tint: [f32; 4],
    pub path: Vec<Vec2>,
    pub bag: Vec<Item>,
    pub stats: BTreeMap<String, i32>,
    pub target: Option<Handle<Entity>>,
    pub age: f64,
    state: Option<Handle<dyn State>>,
}

impl Entity {
    pub fn new(sprite: &str, x: f32, y: f32) -> Self {
        LIVE.set(LIVE.get() + 1);
        Self {
            sprite: sprite.to_owned(),
            pos: Vec2 { x, y },
            hp: 10,
            team: Team::Neutral,
            layers: Layers::empty(),
            shape: Shape::Point,
            tint: [0.0; 4],
            path: Vec::new(),
            bag: Vec::new(),
            stats: BTreeMap::new(),
            target: None,
            age: 0.0,
            state: None,
        }
    }

    pub fn alive(&self) -> bool {
        self.hp > 0
    }

    pub fn update(&mut self, seconds: f64) {
        self.age += seconds;
    }

    pub fn draw(&self) -> String {
        self.sprite.clone()
    }

    pub fn armor(&self) -> u8 {
        10
    }

    pub fn on_hurt(&mut self, _amount: i32) {}

    /// A `@reentrant` method takes the handle, and holds no borrow while a script may run.
    pub fn take_damage(this: &Handle<Self>, amount: i32) -> Result<()> {
        let hp = this.borrow()?.hp.saturating_sub(amount);
        this.borrow_mut()?.hp = hp;
        this.on_hurt(amount)
    }

    pub fn heal(&mut self, amount: i32) {
        self.hp = self.hp.saturating_add(amount).min(MAX_HP);
    }

    pub fn absorb(&mut self, other: &mut Entity) {
        self.hp = self.hp.saturating_add(std::mem::take(&mut other.hp));
    }

    pub fn advance(&mut self) {
        if !self.path.is_empty() {
            self.pos = self.path.remove(0);
        }
    }

    pub fn change_state(this: &Handle<Self>, next: Handle<dyn State>) -> Result<()> {
        let present = this.borrow()?.state.clone();
        if let Some(present) = &present {
            present.leave(this)?;
        }
        this.borrow_mut()?.state = Some(next.clone());
        next.enter(this)
    }

    pub fn think(this: &Handle<Self>) -> Result<()> {
        let present = this.borrow()?.state.clone();
        present.map_or(Ok(()), |state| state.execute(this))
    }

    pub fn live_count() -> u32 {
        LIVE.get()
    }
}

impl Drop for Entity {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
    }
}

/// Exported fields are traced already. This lets `collect` free a cycle through the private one.
impl Trace for Entity {
    fn trace(&self, tracer: &mut Tracer) {
        self.state.trace(tracer);
    }
}

/// Exported fields are saved already.
impl Save for Entity {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        fields.set("state", &self.state)
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        let mut entity = Self::new("", 0.0, 0.0);
        entity.state = fields.get("state")?;
        Ok(entity)
    }
}

pub struct MovableEntity {
    entity: Entity,
    pub vel: Vec2,
}

impl MovableEntity {
    pub fn new(sprite: &str, vel: Vec2) -> Self {
        Self {
            entity: Entity::new(sprite, 0.0, 0.0),
            vel,
        }
    }

    pub fn update(&mut self, seconds: f64) {
        self.entity.update(seconds);
        self.entity.pos = self.entity.pos + self.vel * seconds as f32;
    }
}

impl AsRef<Entity> for MovableEntity {
    fn as_ref(&self) -> &Entity {
        &self.entity
    }
}

impl AsMut<Entity> for MovableEntity {
    fn as_mut(&mut self) -> &mut Entity {
        &mut self.entity
    }
}

impl Save for MovableEntity {
    fn save(&self, _: &mut SaveFields) -> Result<()> {
        Ok(())
    }

    fn load(_: &SaveFields) -> Result<Self> {
        Ok(Self::new("", Vec2::default()))
    }
}
