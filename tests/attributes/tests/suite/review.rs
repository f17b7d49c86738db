//! `Module::api` of what attributes export.

use std::collections::HashMap;
use std::time::Duration;

use yaga::{Handle, script_export};

/// All that is awkward to print.
#[script_export(module = "reviewed")]
mod docs {}

#[script_export(value, module = "reviewed.math")]
#[derive(Clone, Copy, Default)]
pub struct Point {
    #[script(default = 0.1)]
    pub x: f32,
    #[script(bits = 3)]
    pub layer: u8,
}

#[script_export]
impl Point {
    pub const ORIGIN: Self = Self { x: 0.0, layer: 0 };
    pub const LAYERS: u8 = 8;

    pub fn new(x: f32) -> Self {
        Self { x, layer: 0 }
    }
}

#[script_export(within = Point)]
#[derive(Clone, Copy, Default)]
pub enum Side {
    Left = -1,
    /// The usual one.
    #[default]
    Right = 4,
}

#[script_export(strings, module = "reviewed")]
#[derive(Clone, Copy)]
pub enum Pace {
    Slow,
    #[script(name = "default")]
    Usual,
}

#[script_export(module = "reviewed")]
#[derive(Clone)]
pub enum Figure {
    Dot,
    Circle(f32),
}

#[script_export]
impl Figure {
    pub const UNIT: Self = Self::Circle(1.0);
    pub const SIZES: [u8; 2] = [1, 2];

    pub fn is_dot(&self) -> bool {
        matches!(self, Self::Dot)
    }
}

#[script_export(error, module = "reviewed")]
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("no")]
    No,
}

type WalkResult<T> = Result<T, Refusal>;

#[script_export(module = "reviewed")]
pub fn walk(
    #[script(default = Point::ORIGIN)] from: Point,
    #[script(default = f64::INFINITY)] limit: f64,
    #[script(default = Side::Left)] side: Side,
    #[script(default = Pace::Usual)] pace: Pace,
    #[script(default = Duration::from_millis(1500))] wait: Duration,
    #[script(default = '\'')] mark: char,
    #[script(default = vec![1, 2])] bytes: Vec<u8>,
) -> WalkResult<impl Iterator<Item = [f32; 2]>> {
    let _ = (from, limit, side, pace, wait, mark, bytes);
    Err::<std::iter::Empty<_>, _>(Refusal::No)
}

#[script_export(module = "reviewed")]
#[deprecated = "use \"walk\""]
pub fn pairs(same: (u8, u8), mixed: HashMap<String, (bool, String)>) -> (u8, usize, bool) {
    (same.0, mixed.len(), true)
}

#[script_export(module = "reviewed")]
pub trait Counter {
    #[script(getter)]
    fn count(&self) -> yaga::Result<u32>;
    #[script(results = carry, raises = Refusal)]
    fn step(&mut self, by: u8, #[script(inout)] total: &mut u8) -> yaga::Result<(u8, bool)>;
}

#[script_export(callback, module = "reviewed.math")]
pub type Visit = fn(counter: &Handle<dyn Counter>) -> Option<Point>;

#[script_export(getter, module = "reviewed")]
pub fn gravity() -> f32 {
    9.8
}

#[script_export(setter, module = "reviewed")]
pub fn set_gravity(_value: f32) {}

#[script_export(module = "reviewed")]
pub type Place = Point;

fn check_snapshot(name: &str, api: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../../snapshots/canonical");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, api));
}

#[test]
fn awkward_exports_print_as_valid_idl() {
    let api = yaga::module!("reviewed").api();
    check_snapshot("attributes", &api);
    yagagen::assert_compatible(&api, &api);
}

#[test]
#[should_panic(expected = "reviewed.Figure.is_dot: method removed")]
fn losing_a_method_of_an_enum_is_a_break() {
    let api = yaga::module!("reviewed").api();
    yagagen::assert_compatible(&api, &api.replace("is_dot", "is_point"));
}

#[test]
fn an_idl_and_attributes_print_as_one_module() {
    let api = yaga::module!("mixed").api();
    check_snapshot("mixed", &api);
    yagagen::assert_compatible(&api, &api);
}

#[script_export(value, module = "left")]
#[derive(Clone, Default)]
pub struct Glove;

#[script_export(value, module = "right")]
#[derive(Clone, Default)]
pub struct Pair {
    pub other: Glove,
}

#[test]
fn a_new_name_reaches_the_modules_that_use_it() {
    let (left, right) = (yaga::module!("left"), yaga::module!("right"));
    let plain = yaga::api([right.clone(), left.clone()]);
    assert_eq!(plain, [left.api(), right.api()].concat());
    let swapped = yaga::api([left.named("right"), right.named("left")]);
    assert!(swapped.starts_with("module left {"), "{swapped}");
    assert!(swapped.contains("right::Glove other"), "{swapped}");
    yagagen::assert_compatible(&swapped, &swapped);
}

#[test]
fn the_modules_of_the_other_tests_print_as_valid_idl() {
    for name in [
        "b", "c", "crates", "f", "k", "l", "n", "s", "sh", "told", "v",
    ] {
        let api = yaga::module!(name).api();
        assert!(api.lines().count() > 2, "{api}");
        // A callback that names no module is in the crate's.
        let api = [api, yaga::module!().api()].concat();
        yagagen::assert_compatible(&api, &api);
    }
}
