//! What contexts and ids cost, and their odd corners. `conformance` has their behaviour.

use std::hash::{Hash, Hasher};

use allocation_counter::measure;
use yaga::{Language, script_export};

use crate::stage::each;

pub struct Clock(u32);

#[script_export(module = "engines")]
fn tick(#[script(context)] clock: &mut Clock) -> u32 {
    clock.0 += 1;
    clock.0
}

#[script_export(module = "engines")]
fn idle() -> u32 {
    0
}

#[test]
fn a_context_allocates_nothing() {
    each(&yaga::module!("engines"), |vm| {
        vm.raw(
            "tick, idle = engines.tick, engines.idle",
            "tick, idle = engines.tick, engines.idle",
            "fn tick() { engines::tick() } fn idle() { engines::idle() }",
        );
        let [tick, idle] = ["tick", "idle"].map(|it| vm.function::<(), u32>(it).unwrap());
        let mut clock = Clock(0);
        let mut frame = || assert!(vm.with(&mut clock, || tick.call(())).is_ok());
        let plain = || assert!(idle.call(()).is_ok());
        for _ in 0..3 {
            frame();
            plain();
        }
        assert_eq!(measure(frame).count_total, measure(plain).count_total);
        assert_eq!(clock.0, 4);
    });
}

#[script_export(opaque, module = "engines")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Serial(u32);

#[script_export(module = "engines")]
fn serial(number: u32) -> Serial {
    Serial(number)
}

#[test]
fn ids_that_scripts_drop_are_not_kept() {
    each(&yaga::module!("engines"), |vm| {
        vm.raw(
            "function churn(from) for i = from, from + 9999 do engines.serial(i) end end",
            "def churn(start):\n for i in range(10000): engines.serial(start + i)",
            "fn churn(from) { for i in 0..10000 { engines::serial(from + i); } }",
        );
        let churn = vm.function::<(u32,), ()>("churn").unwrap();
        churn.call((0,)).unwrap();
        let growth = measure(|| (1..4).for_each(|it| churn.call((it * 10_000,)).unwrap()));
        // Under 10 bytes an id.
        assert!(growth.bytes_current < 300_000, "{growth:?}");
    });
}

/// All of these hash alike.
#[script_export(opaque, module = "engines")]
#[derive(Clone, PartialEq, Eq)]
pub struct Colliding(String);

impl Hash for Colliding {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[script_export]
impl Colliding {
    pub fn named(name: String) -> Self {
        Self(name)
    }

    #[script(getter)]
    pub fn name(&self) -> &str {
        &self.0
    }

    #[script(setter)]
    pub fn set_name(&mut self, name: String) {
        self.0 = name;
    }
}

#[script_export(value, module = "engines")]
#[derive(Clone, Default)]
pub struct Shelf {
    pub rows: std::collections::HashMap<Colliding, Vec<i32>>,
}

#[test]
fn ids_with_one_hash_stay_apart_and_never_change() {
    each(&yaga::module!("engines"), |vm| {
        vm.does(
            "let a = engines::Colliding::named(\"a\"); let b = engines::Colliding::named(\"b\")",
        );
        vm.fails("a.name = \"b\"", "never changes");
        vm.gives(&[("a == b", "false"), ("[a.name, b.name]", "[\"a\", \"b\"]")]);
        vm.does("let shelf = engines::Shelf()");
        let list = |it| {
            if vm.language() == Language::Lua {
                format!("{{{it}}}")
            } else {
                format!("[{it}]")
            }
        };
        let local = if vm.language() == Language::Rhai {
            "let "
        } else {
            ""
        };
        let script = format!(
            "shelf.rows[a] = {}; shelf.rows[b] = {}; {local}first = shelf.rows[a]; {local}second = shelf.rows[b]",
            list(1),
            list(2)
        );
        vm.run(&script).unwrap();
        vm.gives(&[("[first, second]", "[[1], [2]]")]);
    });
}

#[script_export(getter, module = "engines", name = "end")]
fn finish(#[script(context)] clock: &Clock) -> String {
    clock.0.to_string()
}

#[script_export(setter, module = "engines", name = "end")]
fn put_finish(
    text: &str,
    #[script(context)] clock: &mut Clock,
) -> Result<(), std::num::ParseIntError> {
    text.parse().map(|it| clock.0 = it)
}

#[test]
fn a_variable_with_a_reserved_name_and_a_failing_setter() {
    each(&yaga::module!("engines"), |vm| {
        vm.provide(yaga::Handle::new(Clock(0)));
        vm.raw(
            "engines.end_ = '7'; assert(not pcall(function() engines.end_ = 'x' end)); got = engines.end_",
            "engines.end = '7'\ntry: engines.end = 'x'\nexcept Exception: got = engines.end",
            r#"engines::set_end("7"); let got; try { engines::set_end("x"); } catch { got = engines::end(); }"#,
        );
        vm.gives(&[("got", "\"7\"")]);
    });
}

/// How loud it is.
#[script_export(getter, module = "mixer")]
fn volume(#[script(context)] clock: &Clock) -> u32 {
    clock.0
}

#[script_export(setter, module = "mixer")]
fn set_volume(#[script(context)] clock: &mut Clock, volume: u32) {
    clock.0 = volume;
}

#[script_export(opaque, module = "mixer")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Voice(pub u32);

#[test]
fn the_canonical_idl_hides_contexts_and_an_ids_fields() {
    let api = yaga::module!("mixer").api();
    let words = api.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        words,
        "module mixer { @opaque struct Voice {}; /// How loud it is. attribute uint32_t volume; };"
    );
}
