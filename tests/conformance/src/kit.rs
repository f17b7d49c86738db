//! The Rust side of `globals.idl`.

use std::cell::Cell;

yaga::include_bindings!("tools");

thread_local!(static VOLUME: Cell<i32> = const { Cell::new(0) });

fn volume() -> i32 {
    VOLUME.get()
}

fn set_volume(volume: i32) {
    VOLUME.set(volume);
}

fn origin() -> Point {
    Point::default()
}

fn centre() -> Point {
    origin()
}

fn log(number: i32) -> i32 {
    -number
}
