//! The window's loop: keys, a fixed step, and a look at the scripts twice a second.

use arena::game::Game;
use arena::systems::Input;
use arena::world::STEP;
use macroquad::prelude::*;
use yaga::Result;

use crate::draw;

const SAVE_FILE: &str = "arena.save";

pub fn open(game: Game) {
    let config = Conf {
        window_title: "Arena".into(),
        window_width: draw::WINDOW.x as i32,
        window_height: draw::WINDOW.y as i32,
        window_resizable: false,
        sample_count: 4,
        ..Conf::default()
    };
    macroquad::Window::from_config(config, async move {
        if let Err(error) = play(game).await {
            eprintln!("{error:#}");
            std::process::exit(1);
        }
    });
}

async fn play(mut game: Game) -> Result<()> {
    let (mut is_demo, mut owed, mut next_reload) = (true, 0.0, 0.0);
    let (mut notice, mut notice_ends) = (String::new(), 0.0);
    while !is_key_pressed(KeyCode::Escape) {
        if get_time() >= next_reload {
            game.reload()?;
            next_reload = get_time() + 0.5;
        }

        let key = get_last_key_pressed();
        if is_demo && (key.is_some() || game.world.is_over()) {
            is_demo = key.is_none();
            game.restart()?;
        }
        let outcome = key.and_then(|key| command(&mut game, key).transpose());
        let outcome = outcome.map(|it| it.map_or_else(|error| error.to_string(), String::from));

        owed = f64::min(owed + f64::from(get_frame_time()), 0.25);
        while owed >= STEP && !game.world.is_over() {
            game.step(if is_demo {
                Input::autopilot(&game.world)
            } else {
                keys()
            })?;
            owed -= STEP;
        }

        for message in game.messages.try_iter().chain(outcome) {
            if message != notice {
                eprintln!("{message}");
            }
            (notice, notice_ends) = (message, get_time() + 4.0);
        }
        draw::world(&game.world);
        draw::status(&game.world, (get_time() < notice_ends).then_some(&notice));
        next_frame().await;
    }
    Ok(())
}

/// Does what a key stands for, and says so.
fn command(game: &mut Game, key: KeyCode) -> Result<Option<&'static str>> {
    Ok(Some(match key {
        KeyCode::F9 if !std::fs::exists(SAVE_FILE)? => "Nothing is saved yet",
        KeyCode::F5 => std::fs::write(SAVE_FILE, game.save()?).map(|()| "Saved")?,
        KeyCode::F9 => game.load(&std::fs::read(SAVE_FILE)?).map(|()| "Loaded")?,
        KeyCode::R => game.restart().map(|()| "New game")?,
        _ => return Ok(None),
    }))
}

fn keys() -> Input {
    let held = |a, b| f32::from(is_key_down(a) || is_key_down(b));
    let x = held(KeyCode::D, KeyCode::Right) - held(KeyCode::A, KeyCode::Left);
    let y = held(KeyCode::S, KeyCode::Down) - held(KeyCode::W, KeyCode::Up);
    Input {
        walk: ::glam::vec2(x, y),
        fire: is_key_down(KeyCode::Space),
    }
}
