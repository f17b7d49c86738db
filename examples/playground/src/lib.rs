//! The Rust side of `playground.idl`, which documents what each item does.

#![forbid(unsafe_code)]

pub mod engine;
pub mod game;
pub mod yagagraphics;

/// Gives the VM's scripts the `game`, `yagagraphics` and `engine` modules, and an empty scene.
///
/// # Errors
/// If the VM already has another module of one of these names.
pub fn install(vm: &yaga::Vm) -> yaga::Result<()> {
    vm.provide(yaga::Handle::new(engine::Scene::default()));
    modules().into_iter().try_for_each(|it| vm.install(it))
}

/// The canonical IDL of all that [`install`] gives scripts.
#[must_use]
pub fn api() -> String {
    yaga::api(modules())
}

fn modules() -> [yaga::Module; 3] {
    [engine::module(), game::module(), yagagraphics::module()]
}
