//! Types and constants inside other types.

use yaga::{Language, Vm, script_export};

use crate::stage::each;

#[script_export(module = "n", name = "Ship")]
pub struct Vessel;

#[script_export(value, within = Vessel)]
#[derive(Clone, Default)]
pub struct Cargo {
    pub tons: u8,
}

#[script_export(within = Cargo)]
#[derive(Clone)]
pub enum Sort {
    Ore,
    Grain,
}

#[script_export(within = Cargo)]
const MOST: u8 = 9;

#[script_export(within = Cargo)]
type Carrier = Vessel;

#[script_export(within = Vessel)]
pub struct Tug(#[script(base)] Vessel);

#[script_export]
impl Tug {
    pub fn new() -> Self {
        Self(Vessel)
    }
}

#[script_export(module = "n")]
pub trait Port {}

#[script_export(within = dyn Port)]
const BERTHS: u8 = 4;

#[script_export(module = "n")]
fn weigh(cargo: Cargo, sort: Sort) -> u8 {
    cargo.tons + sort as u8
}

#[test]
fn scripts_find_an_item_in_its_outer_type() {
    each(&yaga::module!("n"), |stage| {
        stage.gives(&[
            (
                "n::weigh(n::Ship::Cargo(2), n::Ship::Cargo::Sort::Grain)",
                "3",
            ),
            ("n::Ship::Cargo::MOST", "9"),
            ("n::Port::BERTHS", "4"),
        ]);
        stage.does("let tug = n::Ship::Tug()");
        assert!(stage.get::<yaga::Handle<Vessel>>("tug").is_ok());
        stage.fails("n::Cargo(1)", "Cargo");
        stage.does("let cargo = n::Ship::Cargo(7)");
        assert_eq!(stage.get::<Cargo>("cargo").unwrap().tons, 7);
        let python = "assert isinstance(n.Ship.Tug(), n.Ship.Cargo.Carrier)\n\
                      sort = n.Ship.Cargo.Sort\n\
                      assert f'{sort.__module__}.{sort.__qualname__}' == 'n.Ship.Cargo.Sort'";
        stage.raw("", python, "");
    });
}

#[script_export(module = "crowded")]
pub struct Room;

#[script_export(within = Room)]
pub struct Desk {
    pub legs: u8,
}

#[script_export(within = Desk, name = "legs")]
const LEGS: u8 = 4;

#[test]
fn install_reports_a_flaw_of_an_inner_type() {
    for language in Language::enabled() {
        let vm = Vm::new(language).unwrap();
        let error = vm
            .install(yaga::module!("crowded"))
            .unwrap_err()
            .to_string();
        assert!(error.contains("`Desk.legs` is exported twice"), "{error}");
    }
}
