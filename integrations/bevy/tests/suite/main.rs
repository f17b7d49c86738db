//! The plugin, as a game uses it. One binary, since each would link Bevy again.

mod example;
mod game;
mod mods;
mod reflection;
mod saves;
mod scripts;
mod tools;
mod world;

#[global_allocator]
static ALLOCATOR: yaga::Metered = yaga::Metered(std::alloc::System);
