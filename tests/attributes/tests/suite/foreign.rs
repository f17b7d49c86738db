//! Types of other crates, and types that cross as something else.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use yaga::{Error, Result, ScriptValue, script_export};

use crate::stage::each;

#[script_export(value, display, remote = glam::Vec2, module = "f")]
struct Vec2 {
    pub x: f32,
    pub y: f32,
}

#[script_export]
impl Vec2 {
    pub const ONE: glam::Vec2 = glam::Vec2::ONE;

    pub fn length(this: &glam::Vec2) -> f32 {
        this.length()
    }

    pub fn flip(this: &mut glam::Vec2) {
        *this = -*this;
    }

    #[script(operator = Add)]
    pub fn add(this: glam::Vec2, other: glam::Vec2) -> glam::Vec2 {
        this + other
    }
}

#[script_export(remote = std::cmp::Ordering, module = "f")]
enum Ordering {
    Less,
    Equal,
    Greater,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rgb(u32);

#[script_export]
impl ScriptValue for Rgb {
    type Repr = String;

    fn to_script(&self) -> Result<String> {
        Ok(format!("#{:06x}", self.0))
    }

    fn from_script(text: String) -> Result<Self> {
        let number = text
            .strip_prefix('#')
            .and_then(|it| u32::from_str_radix(it, 16).ok());
        number
            .map(Self)
            .ok_or_else(|| Error::new("expected a colour such as #ff0000"))
    }
}

#[derive(Clone)]
pub struct Heading(f32);

impl ScriptValue for Heading {
    type Repr = glam::Vec2;

    fn to_script(&self) -> Result<glam::Vec2> {
        Ok(glam::Vec2::from_angle(self.0))
    }

    fn from_script(direction: glam::Vec2) -> Result<Self> {
        Ok(Self(direction.to_angle()))
    }
}

#[script_export(module = "f")]
pub struct Sprite {
    pub pos: glam::Vec2,
    pub tint: Rgb,
    pub heading: Heading,
}

#[script_export]
impl Sprite {
    pub fn new(pos: glam::Vec2, #[script(default = Rgb(255))] tint: Rgb) -> Self {
        Self {
            pos,
            tint,
            heading: Heading(0.0),
        }
    }

    pub fn compare(&self, others: &[Rgb]) -> BTreeMap<Rgb, std::cmp::Ordering> {
        others
            .iter()
            .map(|it| (it.clone(), self.tint.cmp(it)))
            .collect()
    }
}

#[test]
fn a_foreign_type_has_fields_methods_and_operators() {
    each(&yaga::module!("f"), |vm| {
        vm.does("let s = f::Sprite(f::Vec2(1, 3) + f::Vec2::ONE); s.pos.x = 3; s.pos->flip()");
        vm.gives(&[("s.pos->length()", "5.0")]);
        vm.raw(
            "t = tostring(s.pos)",
            "t = str(s.pos)",
            "let t = s.pos.to_string();",
        );
        vm.gives(&[("t", r#""[-3, -4]""#)]);
        vm.does("let pos = s.pos");
        assert_eq!(vm.get::<glam::Vec2>("pos").unwrap(), glam::vec2(-3.0, -4.0));
    });
}

#[test]
fn a_mapped_type_crosses_as_its_representation() {
    each(&yaga::module!("f"), |vm| {
        vm.does("let s = f::Sprite(f::Vec2())");
        vm.gives(&[
            ("s.tint", r##""#0000ff""##),
            (
                r##"s->compare(["#1"])"##,
                r##"{"#000001": Ordering.Greater}"##,
            ),
            ("s.heading.x", "1.0"),
        ]);
        vm.fails(r#"s.tint = "red""#, "Sprite.tint: expected a colour");
        vm.fails("s.heading.x = 0", "read-only");
    });
}

#[test]
fn the_host_passes_mapped_types() {
    each(&yaga::module!("f"), |vm| {
        vm.set("wait", Duration::from_millis(1500)).unwrap();
        vm.set("file", PathBuf::from("a/b")).unwrap();
        vm.set("tints", vec![Rgb(255)]).unwrap();
        vm.gives(&[
            ("wait", "1.5"),
            ("file", r#""a/b""#),
            ("tints", r##"["#0000ff"]"##),
        ]);
        assert_eq!(vm.get::<Duration>("wait").unwrap().as_millis(), 1500);
        let error = vm.get::<Rgb>("file").err().unwrap().to_string();
        assert!(error.contains("expected a colour"), "{error}");
        vm.raw(
            "function same(it) return it end",
            "def same(it): return it",
            "fn same(it) { it }",
        );
        let same = vm.function::<(PathBuf,), Rgb>("same").unwrap();
        assert_eq!(same.call(("#10".into(),)).unwrap().0, 16);
    });
}
