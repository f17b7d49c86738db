//! The Rust side of `playground.idl`, which documents what each item does.

#![forbid(unsafe_code)]

pub mod game;
pub mod yagagraphics;

/// Gives the VM's scripts the `game` and `yagagraphics` modules.
///
/// # Errors
/// If the VM already has another module of either name.
pub fn install(vm: &yaga::Vm) -> yaga::Result<()> {
    vm.install(game::module())?;
    vm.install(yagagraphics::module())
}
