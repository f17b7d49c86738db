//! `arena [--headless] [SEED]`

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use arena::game::Game;
use arena::systems::Input;

#[cfg(feature = "window")]
mod draw;
#[cfg(feature = "window")]
mod window;

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("{error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run() -> Result<(), Box<dyn Error>> {
    let (mut is_headless, mut seed) = (false, 1);
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "--headless" => is_headless = true,
            other => seed = other.parse().or(Err("usage: arena [--headless] [SEED]"))?,
        }
    }
    let game = Game::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts"), seed)?;
    match is_headless {
        true => headless(game)?,
        #[cfg(feature = "window")]
        false => window::open(game),
        #[cfg(not(feature = "window"))]
        false => return Err("build with `--features window`, or pass `--headless`".into()),
    }
    Ok(())
}

/// Lets the autopilot play for up to ten seconds of game time.
fn headless(mut game: Game) -> yaga::Result<()> {
    while game.world.time() < 10.0 && !game.world.is_over() {
        game.step(Input::autopilot(&game.world))?;
        game.messages
            .try_iter()
            .for_each(|message| eprintln!("{message}"));
    }
    let world = &game.world;
    let health = world.player.health(world)?;
    println!(
        "after {:.1} s: score {}, health {health}",
        world.time(),
        world.score
    );
    Ok(())
}
