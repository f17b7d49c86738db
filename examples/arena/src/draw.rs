//! Shapes for the world, so that the game needs no image files.

use ::glam::{Vec2, vec2};
use arena::saved::{Body, Health, Kind};
use arena::world::{DOOR_WIDTH, DOORWAY, SIZE, World};
use macroquad::prelude::*;

pub const WINDOW: Vec2 = vec2(800.0, 520.0);
/// Where the floor starts in the window.
const CORNER: Vec2 = vec2(20.0, 64.0);

const NIGHT: Color = Color::from_hex(0x14121f);
const STONE: Color = Color::from_hex(0x524b6b);
const TILES: [Color; 2] = [Color::from_hex(0x27243a), Color::from_hex(0x2c2941)];

fn color(kind: Kind) -> Color {
    Color::from_hex(match kind {
        Kind::Player | Kind::Bolt => 0x6fd8ff,
        Kind::Brute => 0xf0605d,
        Kind::Archer | Kind::Arrow => 0xffc857,
        Kind::Slime => 0x7bdc6b,
    })
}

pub fn world(world: &World) {
    clear_background(NIGHT);
    room(world.door.open as f32);
    // The player has the first id, and is drawn on top.
    for (actor, body) in world.bodies().into_iter().rev() {
        match world.get::<&Health>(actor) {
            Ok(health) => fighter(&body, &health, world.time()),
            Err(_) => shot(&body),
        }
    }
}

fn room(open: f32) {
    for (row, column) in (0..16).flat_map(|row| (0..21).map(move |column| (row, column))) {
        let at = vec2((column * 40 - row % 2 * 20) as f32, (row * 30 + 30) as f32);
        draw_rectangle(at.x + 1.0, at.y + 1.0, 38.0, 28.0, STONE);
    }
    draw_rectangle(0.0, CORNER.y + SIZE.y + 10.0, WINDOW.x, 40.0, NIGHT);
    for (row, column) in (0..12).flat_map(|row| (0..20).map(move |column| (row, column))) {
        let tile = SIZE / vec2(20.0, 12.0);
        let at = CORNER + vec2(column as f32, row as f32) * tile;
        draw_rectangle(at.x, at.y, tile.x, tile.y, TILES[(row + column) % 2]);
    }

    let (middle, half) = (CORNER + DOORWAY, DOOR_WIDTH / 2.0);
    let (top, leaf) = (middle.y - 32.0, half * (1.0 - open * 0.85));
    draw_rectangle(middle.x - half, top, DOOR_WIDTH, 32.0, BLACK);
    for x in [middle.x - half, middle.x + half - leaf] {
        draw_rectangle(x, top, leaf, 32.0, Color::from_hex(0xa8703c));
        draw_rectangle_lines(x, top, leaf, 32.0, 3.0, DARKBROWN);
    }
    for x in [middle.x - half - 20.0, middle.x + half + 20.0] {
        draw_circle(x, top + 14.0, 15.0, ORANGE.with_alpha(0.25));
        draw_circle(x, top + 14.0, 6.0, GOLD);
    }
}

fn fighter(body: &Body, health: &Health, time: f64) {
    let (at, radius) = (CORNER + body.position, body.radius);
    let facing = body.velocity.normalize_or(Vec2::Y);
    let skin = if time - health.hurt_at < 0.08 {
        WHITE
    } else {
        color(body.kind)
    };
    draw_ellipse(
        at.x,
        at.y + radius * 0.9,
        radius,
        radius * 0.4,
        0.0,
        BLACK.with_alpha(0.35),
    );
    match body.kind {
        Kind::Brute => draw_poly(at.x, at.y, 4, radius * 1.3, 45.0, skin),
        Kind::Archer => draw_poly(at.x, at.y + 3.0, 3, radius * 1.5, -90.0, skin),
        Kind::Slime => draw_ellipse(at.x, at.y + 2.0, radius * 1.15, radius * 0.85, 0.0, skin),
        _ => draw_circle(at.x, at.y, radius, skin),
    }
    for side in [-5.0, 5.0] {
        let eye = at + vec2(side, 0.0) + facing * 2.0;
        draw_circle(eye.x, eye.y, 4.0, WHITE);
        draw_circle(eye.x + facing.x * 1.5, eye.y + facing.y * 1.5, 2.2, NIGHT);
    }
    if body.kind.is_enemy() {
        for point in 0..health.points {
            let x = at.x + (point * 2 - health.points) as f32 * 4.0;
            draw_rectangle(x, at.y - radius - 12.0, 6.0, 3.0, skin);
        }
    }
}

fn shot(body: &Body) {
    let (at, color) = (CORNER + body.position, color(body.kind));
    let tail = at - body.velocity * 0.06;
    draw_line(tail.x, tail.y, at.x, at.y, 3.0, color.with_alpha(0.5));
    draw_circle(at.x, at.y, body.radius, color);
}

pub fn status(world: &World, notice: Option<&String>) {
    let health = world.player.health(world).unwrap_or(0);
    for point in 0..world.tuning.player_health {
        let fill = if point < health {
            color(Kind::Player)
        } else {
            STONE
        };
        draw_rectangle(20.0 + point as f32 * 15.0, 9.0, 12.0, 13.0, fill);
    }
    draw_text(format!("SCORE {}", world.score), 690.0, 21.0, 24.0, WHITE);
    for (x, kind, file) in [
        (250.0, Kind::Brute, "brute.lua"),
        (355.0, Kind::Archer, "archer.py"),
        (460.0, Kind::Slime, "slime.rhai"),
    ] {
        draw_text(file, x, 20.0, 20.0, color(kind));
    }

    let help =
        "WASD move    SPACE fire    F5 save    F9 load    R restart    Edit a script to reload it";
    let (text, ink) = notice.map_or((help, LIGHTGRAY), |notice| (notice, GOLD));
    draw_text(text, 20.0, WINDOW.y - 9.0, 16.0, ink);
    if world.is_over() {
        draw_text("GAME OVER", 275.0, 280.0, 64.0, WHITE);
    }
}
