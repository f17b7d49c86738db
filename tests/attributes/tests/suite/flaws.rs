//! What no single attribute can see, and `install` reports.

use yaga::{Language, Module, Vm, script_export};

#[track_caller]
fn refused(module: &Module, parts: &[&str]) {
    for language in Language::enabled() {
        let vm = Vm::new(language).unwrap();
        let error = vm.install(module.clone()).unwrap_err().to_string();
        for part in parts {
            assert!(error.contains(part), "no `{part}` in: {error}");
        }
        assert_eq!(error.lines().count(), parts.len(), "{error}");
    }
}

#[script_export(module = "twice")]
fn open() {}

#[script_export(module = "twice", name = "open")]
pub struct Door {
    pub locked: bool,
}

#[script_export]
impl Door {
    pub fn locked(&self) -> bool {
        self.locked
    }
}

#[test]
fn a_duplicate_name() {
    let item = "`twice.open` is exported twice, by tests";
    refused(
        &yaga::module!("twice"),
        &[item, "`open.locked` is exported twice"],
    );
}

#[script_export(module = "heirs")]
pub struct Base;

#[script_export]
impl Base {
    #[script(virtual)]
    pub fn update(&self, _seconds: f64) {}

    #[script(virtual)]
    pub fn draw(&self) {}
}

#[script_export(module = "heirs")]
pub trait Solid {}

#[script_export(module = "heirs")]
pub trait Wall: Solid {}

#[script_export(module = "heirs")]
pub struct Heir(#[script(base)] Base);

impl Solid for Heir {}

#[script_export]
impl Wall for Heir {}

#[script_export]
impl Heir {
    #[script(override)]
    pub fn updat(&self) {}

    #[script(override)]
    pub fn update(&self, _seconds: f32) {}

    pub fn draw(&self) {}
}

#[test]
fn a_class_that_does_not_fit_its_bases() {
    refused(
        &yaga::module!("heirs"),
        &[
            "`Heir.updat` overrides nothing: no base has a virtual method of that name; did you mean `update`?",
            "`Heir.update` has another signature than `Base.update`",
            "`Heir.draw` hides `Base.draw`: mark it `#[script(override)]`",
            "put `#[script_export]` on `impl Solid for Heir`",
        ],
    );
}

#[script_export(module = "enums")]
#[derive(Clone)]
pub enum Light {
    Off,
}

#[script_export]
impl Light {
    pub fn toggle(&mut self) {}
}

#[test]
fn a_method_that_changes_an_enum_without_data() {
    refused(
        &yaga::module!("enums"),
        &["`Light.toggle` takes `&mut self`"],
    );
}

#[script_export(module = "shapes")]
#[derive(Clone)]
pub enum Shape {
    Circle { radius: f32 },
}

#[script_export]
impl Shape {
    pub fn radius(&self) {}

    pub fn kind(&self) {}
}

#[test]
fn a_method_that_a_variant_would_hide() {
    refused(
        &yaga::module!("shapes"),
        &["`Shape.radius` is a method, and also", "`Shape.kind` is"],
    );
}

#[test]
fn an_empty_module() {
    refused(&yaga::module!("nowhere"), &["`use that_crate as _;`"]);
    refused(&yaga::module!("heir"), &["did you mean `heirs`?"]);
    refused(&yaga::module!("crates.rules"), &["install `crates`"]);
}

#[script_export(setter, module = "variables")]
fn set_lonely(_value: i32) {}

#[script_export(getter, module = "variables")]
fn unlike() -> f32 {
    0.0
}

#[script_export(setter, module = "variables")]
fn set_unlike(_value: &str) {}

#[test]
fn a_setter_that_fits_no_getter() {
    refused(
        &yaga::module!("variables"),
        &["`variables.lonely` has a setter", "takes string"],
    );
}

#[script_export(opaque, module = "ids")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Counter(u32);

#[script_export]
impl Counter {
    pub fn advance(&mut self) {
        self.0 += 1;
    }
}

#[test]
fn a_method_that_would_change_an_id() {
    refused(&yaga::module!("ids"), &["scripts cannot change a Counter"]);
}
