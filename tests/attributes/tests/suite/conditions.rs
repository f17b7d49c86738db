//! `#[cfg]` and `#[cfg_attr]`. Here `test` holds, and `not(test)` does not.

use yaga::script_export;

use crate::stage::each;

#[script_export(module = "k")]
pub struct Panel {
    #[cfg(test)]
    #[cfg_attr(test, script(readonly))]
    pub width: u8,
    #[cfg(not(test))]
    pub width: Missing,
    #[cfg_attr(not(test), script(skip))]
    pub height: u8,
}

#[script_export]
impl Panel {
    pub fn new(#[cfg(not(test))] debug: Missing, width: u8) -> Self {
        Self { width, height: 2 }
    }

    #[cfg(test)]
    #[cfg_attr(test, cfg_attr(any(unix, not(unix)), script(name = "present")))]
    pub fn mode(&self) -> Mode {
        Mode::On
    }

    #[cfg(not(test))]
    pub async fn absent(&self) -> Missing {}
}

#[script_export(module = "k")]
#[derive(Clone)]
pub enum Mode {
    #[cfg(not(test))]
    Traced(Missing),
    On,
}

#[script_export(module = "k")]
#[cfg(not(test))]
fn level() -> Missing {}

#[cfg(test)]
#[script_export(module = "k")]
fn level() -> u8 {
    1
}

#[test]
fn only_what_is_compiled_is_exported() {
    each(&yaga::module!("k"), |vm| {
        vm.does("let p = k::Panel(5)");
        vm.gives(&[
            ("p.width + p.height", "7"),
            ("p->present() == k::Mode::On", "true"),
            ("k::level()", "1"),
        ]);
        vm.fails("p.width = 1", "read-only");
        vm.fails("p->absent()", "absent");
    });
}
