//! Inserts components whose types are known only at run time.

#![expect(
    unsafe_code,
    reason = "reflection would copy each value, and insert it by itself"
)]

use std::alloc::Layout;
use std::any::Any;
use std::ptr::NonNull;
use std::sync::{Mutex, OnceLock, PoisonError};

use bevy_ecs::component::ComponentId;
use bevy_ecs::ptr::OwningPtr;
use bevy_ecs::world::EntityWorldMut;
use smallvec::SmallVec;

type Few<T> = SmallVec<[T; 4]>;

/// The memory of a box whose value Bevy takes.
struct Emptied(NonNull<u8>, Layout);

impl Drop for Emptied {
    fn drop(&mut self) {
        if self.1.size() > 0 {
            // SAFETY: a box was allocated with this layout.
            unsafe { std::alloc::dealloc(self.0.as_ptr(), self.1) };
        }
    }
}

/// Inserts bundles into one world.
#[derive(Default)]
pub(crate) struct Bundles {
    /// `insert_by_ids` takes a part of a bundle's description out, and does not put it back if an observer
    /// panics. It would write nothing the next time, so these bundles' components are inserted one by one.
    broken: OnceLock<Mutex<Vec<Few<ComponentId>>>>,
}

/// Notes a bundle as broken, unless it is forgotten.
struct OnUnwind<'a>(&'a Bundles, &'a [ComponentId]);

impl Drop for OnUnwind<'_> {
    fn drop(&mut self) {
        self.0
            .broken
            .get_or_init(Mutex::default)
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Few::from_slice(self.1));
    }
}

impl Bundles {
    /// Inserts distinct components as one bundle, so that hooks and observers find all of them.
    pub fn insert(
        &self,
        entity: &mut EntityWorldMut<'_>,
        components: impl IntoIterator<Item = (ComponentId, Box<dyn Any>)>,
    ) {
        let mut values = Few::new();
        for (id, value) in components {
            let declared = entity
                .world()
                .components()
                .get_info(id)
                .and_then(|it| it.type_id());
            assert!(
                declared == Some((*value).type_id()),
                "a component is given its own type"
            );
            let layout = Layout::for_value(&*value);
            values.push((id, Emptied(NonNull::from(Box::leak(value)).cast(), layout)));
        }
        // Bevy keeps a bundle for good for each order of ids.
        values.sort_unstable_by_key(|it| it.0);
        let ids = Few::from_iter(values.iter().map(|it| it.0));
        // SAFETY: nothing else drops the values, and the boxes outlast the calls below.
        let pointers = values.iter().map(|it| unsafe { OwningPtr::new(it.1.0) });
        yaga::unmetered(|| {
            if ids.len() < 2
                || self.broken.get().is_some_and(|it| {
                    it.lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .contains(&ids)
                })
            {
                // SAFETY: each id is this world's for its value's type.
                return ids
                    .iter()
                    .zip(pointers)
                    .for_each(|(&id, value)| _ = unsafe { entity.insert_by_id(id, value) });
            }
            let guard = OnUnwind(self, &ids);
            // SAFETY: as above, and Bevy's description of the bundle is whole.
            unsafe { entity.insert_by_ids(&ids, pointers) };
            std::mem::forget(guard);
        });
    }
}
