//! Runs the same small script in each language, against the API in `game.idl`.

#![forbid(unsafe_code)]

use game::{Entity, EntityExt};
use yaga::{Handle, Language, Vm};

mod game {
    // Brings in `Rect`, `EntityExt` and `module()`. The rest of the IDL names the Rust below.
    yaga::include_bindings!("game");

    pub struct Entity {
        pub bounds: Rect,
    }

    impl Entity {
        fn new(bounds: Rect) -> Self {
            Self { bounds }
        }

        fn update(&mut self, seconds: f64) {
            self.bounds.x += (10.0 * seconds) as i32;
        }

        fn draw(&self) -> String {
            format!("a box at x = {}", self.bounds.x)
        }
    }

    fn subber(a: i32, b: i32) -> i32 {
        a - b
    }
}

fn main() -> yaga::Result<()> {
    for language in Language::enabled() {
        println!("{language}");
        let vm = Vm::new(language)?;
        vm.install(game::module())?;
        let folder = env!("CARGO_MANIFEST_DIR");
        vm.run_file(format!("{folder}/scripts/orc.{}", language.extension()))?;

        let difference: i32 = vm.get("difference")?;
        println!("  the script called Rust: subber(10, 3) = {difference}");

        let adder = vm.function::<(i32, i32), i32>("adder")?;
        let sum = adder.call((5, 6))?;
        println!("  Rust called the script: adder(5, 6) = {sum}");

        // The script overrides only `draw`, so `update` stays in Rust.
        let orc: Handle<Entity> = vm.get("orc")?;
        orc.update(0.5)?;
        println!("  the script's subclass drew {}", orc.draw()?);
    }
    Ok(())
}

/// A change to what scripts see fails this test, until `cargo insta review` accepts it.
#[test]
fn script_api() {
    insta::assert_snapshot!(game::module().api());
}
