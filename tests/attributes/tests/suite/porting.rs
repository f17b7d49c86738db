//! Foreign members that are listed by signature, guards that lend, and overloads that clash.

use std::cell::{Ref, RefCell, RefMut};

use yaga::script_export;

use crate::stage::each;

#[script_export(value, remote = glam::DVec2, module = "listed")]
struct Pair {
    pub x: f64,
    pub y: f64,
}

#[script_export]
impl Pair {
    pub const ONE: Self;
    pub fn splat(v: f64) -> Self;
    pub fn dot(self, other: Self) -> f64;
    #[script(getter)]
    pub fn length(&self) -> f64;
    #[script(operator = Add)]
    pub fn add(self, other: Self) -> Self;
    #[script(operator = Mul, reflected)]
    pub fn scale(self, left: f64) -> Self;
    #[script(operator = Neg)]
    pub fn neg(self) -> Self;
    #[script(operator = Index)]
    pub fn part(&self, index: usize) -> f64;
}

#[script_export(module = "listed")]
pub struct Probe(RefCell<glam::DVec2>);

#[script_export]
impl Probe {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    #[script(getter)]
    pub fn place(&self) -> Ref<'_, glam::DVec2> {
        self.0.borrow()
    }

    #[script(getter)]
    pub fn place_mut(&self) -> RefMut<'_, glam::DVec2> {
        self.0.borrow_mut()
    }

    pub fn name_later(&self, text: &str) -> impl Future<Output = String> + use<> {
        std::future::ready(text.to_owned())
    }
}

#[test]
fn members_by_signature() {
    each(&yaga::module!("listed"), |vm| {
        vm.does("let v = listed::Pair(3, 4); let w = -(2 * v + listed::Pair::ONE)");
        vm.gives(&[
            ("v.length", "5.0"),
            ("v->dot(listed::Pair::splat(2))", "14.0"),
            ("w.y", "-9.0"),
        ]);
    });
}

#[test]
fn a_guard_lends() {
    each(&yaga::module!("listed"), |vm| {
        vm.does("let probe = listed::Probe(); let place = probe.place; place.x = 3; probe.place.y = place.x + 1");
        vm.gives(&[("probe.place.length", "5.0")]);
    });
}

#[test]
fn a_function_may_return_a_future() {
    each(&yaga::module!("listed"), |vm| {
        vm.does(r#"let task = listed::Probe()->name_later("x")"#);
        vm.advance(0.0).unwrap();
        let task: yaga::Handle<yaga::Task> = vm.get("task").unwrap();
        assert_eq!(task.result::<String>().unwrap().as_deref(), Some("x"));
    });
}

#[script_export]
mod clashing {
    pub fn wait(_frames: u32) {}

    #[script_export(name = "wait")]
    pub fn wait_long(_frames: i64, _why: Option<String>) {}
}

#[test]
fn an_ambiguous_pair_is_refused() {
    for language in yaga::Language::enabled() {
        let error = yaga::Vm::new(language)
            .unwrap()
            .install(yaga::module!("clashing"))
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("`wait(uint32_t frames)` and `wait(int64_t frames,"),
            "{error}"
        );
    }
}
