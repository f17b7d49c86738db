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
    vm.install(engine::module())?;
    vm.install(game::module())?;
    vm.install(yagagraphics::module())
}
