//! A headless game: raiders march on a keep, and a guard and a healer defend it.
//!
//! It plays twenty seconds, and prints the score. With a folder as its argument, it writes the stubs there.

mod game;

use yaga_bevy::{ScriptReport, YagaPlugin};

#[global_allocator]
static ALLOCATOR: yaga::Metered = yaga::Metered(std::alloc::System);

fn main() {
    let plugin = std::env::args_os()
        .nth(1)
        .into_iter()
        .fold(YagaPlugin::default(), YagaPlugin::stubs);
    let mut app = game::new(plugin);
    app.add_systems(
        bevy_app::Last,
        |mut reports: bevy_ecs::message::MessageReader<ScriptReport>| {
            reports.read().for_each(|it| println!("{}", it.text));
        },
    );
    (0..game::FRAMES).for_each(|_| app.update());
    println!("{:?}", app.world().resource::<game::Score>());
}
