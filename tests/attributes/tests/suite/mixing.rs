//! `mixed.idl` and the attribute, each using the other's types.

use yaga::{Handle, Result, script_export};

use crate::stage::each;
use idl::{Lamp, LampExt, Named, Side, Size};

mod idl {
    use super::{Brush, Color};

    yaga::include_bindings!("mixed");

    pub struct Lamp {
        pub color: Color,
    }

    impl Lamp {
        pub fn new(color: Color) -> Self {
            Self { color }
        }

        pub fn paint(&mut self, brush: &Brush) {
            self.color = brush.color;
        }

        pub fn watts(&self) -> i32 {
            self.color.red.into()
        }
    }
}

#[script_export(value, module = "mixed")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Color {
    pub red: u8,
}

#[script_export(module = "mixed")]
pub struct Brush {
    pub color: Color,
}

#[script_export(module = "mixed")]
fn brush(red: u8) -> Brush {
    Brush {
        color: Color { red },
    }
}

#[script_export(module = "mixed")]
fn edge(size: &Size, side: Side) -> i32 {
    size.width * side as i32
}

#[script_export(module = "mixed")]
fn bill(lamp: &Handle<Lamp>) -> Result<i32> {
    lamp.watts()
}

#[script_export(module = "mixed")]
pub struct Torch(#[script(base)] Lamp);

#[script_export]
impl Torch {
    pub fn new() -> Self {
        Self(Lamp::new(Color::default()))
    }

    #[script(override)]
    pub fn watts(&self) -> i32 {
        500
    }
}

#[script_export]
impl Named for Torch {
    fn name(&self) -> Result<String> {
        Ok("torch".into())
    }
}

#[test]
fn the_attribute_uses_idl_types() {
    each(&yaga::module!("mixed"), |vm| {
        vm.gives(&[
            ("mixed::edge(mixed::Size(3, 4), mixed::Side::Right)", "3"),
            ("mixed::bill(mixed::Torch())", "500"),
            ("mixed::Torch()->name()", r#""torch""#),
        ]);
    });
}

#[test]
fn the_idl_uses_attribute_types() {
    each(&yaga::module!("mixed"), |vm| {
        vm.does("let l = mixed::Lamp(mixed::Color(1)); l.color.red = l.color.red + 1");
        vm.gives(&[
            ("mixed::bill(l)", "2"),
            ("mixed::Swatch(l.color).color", "Color(red=2)"),
        ]);
        vm.does("l->paint(mixed::brush(9))");
        vm.gives(&[("l.color.red", "9")]);
        vm.fails("l->paint(l)", "expected Brush");
    });
}
