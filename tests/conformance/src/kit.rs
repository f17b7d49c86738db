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

/// The module `rivals`. Each result differs from that of a language's function of the same name.
pub mod rivals {
    yaga::include_bindings!("rivals");

    impl Span {
        fn length(&self) -> f32 {
            self.width
        }
    }

    pub fn tag_of(number: u32) -> Tag {
        Tag { number }
    }

    pub fn name_of(tag: Tag) -> String {
        format!("tag {}", tag.number)
    }

    pub fn min(a: f64, b: f64) -> f64 {
        a.min(b) - 100.0
    }

    pub fn log(text: &str) -> String {
        format!("logged {text}")
    }

    pub fn twice(number: i64) -> i64 {
        number * 2
    }

    pub fn length(text: &str) -> i64 {
        text.len() as i64
    }

    pub fn push(text: &str, number: i64) -> i64 {
        length(text) + number
    }

    pub fn half(number: f64) -> f64 {
        number / 2.0
    }
}
