//! `module forms`.

use std::collections::BTreeMap;

use yaga::{Handle, Result};

yaga::include_bindings!("forms");

#[derive(Default)]
pub struct Text {
    pub words: Vec<String>,
    pub align: Align,
    pub history: Vec<Align>,
    pub margins: BTreeMap<Align, i32>,
    pub paint: Paint,
    pub layers: Vec<Paint>,
}

impl Text {
    fn new(words: Vec<String>) -> Self {
        Self {
            words,
            ..Self::default()
        }
    }

    fn add(&mut self, words: &[String]) -> usize {
        self.words.extend_from_slice(words);
        self.words.len()
    }

    fn flow(&self, align: Align) -> Align {
        align
    }

    fn shade(&self, paint: Paint) -> Paint {
        paint
    }
}

fn turn(align: Align) -> Align {
    match align {
        Align::Left => Align::Center,
        Align::Center => Align::Right,
        Align::Right => Align::End,
        Align::End => Align::Left,
    }
}

fn lay_out(text: &Handle<Text>) -> Result<String> {
    let align = text.flow(Align::Left)?;
    Ok(format!(
        "{align:?} {:?}",
        text.shade(Paint::Index { index: 1 })?
    ))
}

fn describe(paint: &Paint) -> String {
    format!("{paint:?}")
}

fn aim(target: Target) -> Result<String> {
    Ok(match target {
        Target::Held { token } => format!("token {}", token.borrow()?.id),
        Target::At { point } => format!("at {}", point.x),
    })
}

fn echo(json: Json) -> Json {
    json
}

fn join(separator: &str, parts: &[String]) -> String {
    parts.join(separator)
}

fn sum(scale: i32, values: &[u8]) -> i32 {
    scale * values.iter().copied().map(i32::from).sum::<i32>()
}

fn mix(paints: Vec<Paint>) -> String {
    format!("{paints:?}")
}
