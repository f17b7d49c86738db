//! Values with a base.

use yaga::script_export;

use crate::stage::each;

#[script_export(value, module = "b")]
#[derive(Clone, Copy, Default)]
pub struct Spot {
    #[script(default = 1)]
    pub x: i32,
    secret: u8,
}

#[script_export(value, module = "b")]
#[derive(Clone, Copy, Default)]
pub struct Disc {
    pub radius: i32,
    #[script(base)]
    centre: Spot,
}

#[script_export(value, module = "b")]
#[derive(Clone, Default)]
pub struct Zone {
    #[script(base)]
    disc: Disc,
    pub door: Spot,
    pub name: String,
}

#[script_export(value, module = "b")]
#[derive(Clone, Default)]
pub struct Town(#[script(base)] Zone);

#[script_export(module = "b")]
fn secret_town() -> Town {
    let mut town = Town::default();
    town.0.disc.centre = Spot { x: 2, secret: 40 };
    town
}

#[script_export(module = "b")]
fn sum(spot: Spot) -> i32 {
    spot.x + i32::from(spot.secret)
}

#[test]
fn the_fields_of_the_base_come_first() {
    each(&yaga::module!("b"), |vm| {
        vm.gives(&[
            ("b::Disc(3, 4)", "Disc(x=3, radius=4)"),
            ("b::Town().x", "1"),
        ]);
        vm.does("let d = b::Disc(); d.x = 7");
        assert_eq!(vm.get::<Disc>("d").unwrap().centre.x, 7);
        vm.fails(r#"d.x = "a""#, "Disc.x");
        vm.does(r#"let t = b::Town(); t.x = 5; t.door.x = 6; t.name = "Ur""#);
        let Town(zone) = vm.get("t").unwrap();
        assert_eq!((zone.disc.centre.x, zone.door.x, &*zone.name), (5, 6, "Ur"));
    });
}

#[test]
fn a_value_converts_to_its_whole_base() {
    each(&yaga::module!("b"), |vm| {
        vm.gives(&[
            ("b::sum(b::Disc(3, 4))", "3"),
            ("b::sum(b::secret_town())", "42"),
        ]);
        vm.does("let z = b::Zone(9); z.door = z");
        vm.gives(&[("z.door.x", "9")]);
    });
}
