//! The playground's API with no IDL: attributes on the engine's own items say what scripts see.

#![forbid(unsafe_code)]

pub mod game;
pub mod yagagraphics;

/// Gives the VM's scripts the `game` and `yagagraphics` modules.
///
/// # Errors
/// If the VM already has another module of either name.
pub fn install(vm: &yaga::Vm) -> yaga::Result<()> {
    vm.install(yaga::module!("game"))?;
    vm.install(yaga::module!("yagagraphics"))
}
