//! The [`Script`] component.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bevy_asset::Handle;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use crate::{Saved, ScriptAsset};

/// Runs a file for this entity, with top-level variables of its own and the entity as `me`.
///
/// It starts in the next `PreUpdate`. Removing or replacing the component ends it, and its tasks. A file in a
/// mod's folder runs in that mod's sandbox, whoever adds it.
#[derive(Component, Debug)]
#[require(Saved)]
#[component(on_discard = end)]
pub struct Script {
    asset: Handle<ScriptAsset>,
    /// Scripts start in the order in which they were made.
    pub(crate) order: u64,
    /// Set once the plugin has tried to start it.
    pub(crate) run: Option<Arc<Run>>,
}

impl Script {
    /// A script from the asset server, as in `Script::new(assets.load("guard.lua"))`.
    #[must_use]
    pub fn new(asset: Handle<ScriptAsset>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            asset,
            order: NEXT.fetch_add(1, Ordering::Relaxed),
            run: None,
        }
    }

    /// Its file.
    #[must_use]
    pub fn asset(&self) -> &Handle<ScriptAsset> {
        &self.asset
    }
}

/// A clone starts from the beginning.
impl Clone for Script {
    fn clone(&self) -> Self {
        Self::new(self.asset.clone())
    }
}

/// The runs that have ended, and whose instances the VMs' thread has not dropped yet.
pub(crate) type Ended = Arc<Mutex<Vec<Arc<Run>>>>;

/// Ties the component, which any thread may remove, to its instance in a VM.
#[derive(Debug)]
pub(crate) struct Run {
    pub entity: Entity,
    is_over: AtomicBool,
    ended: std::sync::Weak<Mutex<Vec<Arc<Run>>>>,
}

impl Run {
    pub fn new(entity: Entity, ended: &Ended) -> Arc<Self> {
        Arc::new(Self {
            entity,
            is_over: AtomicBool::new(false),
            ended: Arc::downgrade(ended),
        })
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }
}

fn end(mut world: DeferredWorld<'_>, context: HookContext) {
    if let Some(run) = world
        .get_mut::<Script>(context.entity)
        .and_then(|mut it| it.run.take())
    {
        run.is_over.store(true, Ordering::Relaxed);
        if let Some(ended) = run.ended.upgrade() {
            ended
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(run);
        }
    }
}
