//! A small game whose enemies are scripts. `game.rs` has the frame, and is the place to start.

pub mod arena;
mod enemy;
pub mod game;
pub mod saved;
pub mod systems;
pub mod world;
