//! One module from two crates.

use attribute_plugin::{Cell, Piece, PieceExt};
use yaga::{Handle, script_export};

use crate::stage::each;

#[script_export(module = "crates")]
pub struct Knight {
    #[script(base)]
    piece: Piece,
}

#[script_export]
impl Knight {
    pub fn new(cell: Cell) -> Self {
        Self {
            piece: Piece { cell },
        }
    }

    #[script(override)]
    pub fn reach(&self) -> u8 {
        self.piece.reach() + 10
    }
}

#[test]
fn a_module_and_a_hierarchy_span_crates() {
    each(&yaga::module!("crates"), |vm| {
        vm.does("let k = crates::Knight(crates::Cell(1)); k.cell.column = 2");
        vm.gives(&[("crates::rules::charge(k)", "26")]);
        assert_eq!(vm.get::<Handle<Knight>>("k").unwrap().reach().unwrap(), 13);
        vm.install(yaga::module!("crates")).unwrap();
    });
}

#[test]
fn the_default_module_is_the_crate() {
    each(&attribute_plugin::module(), |vm| {
        vm.gives(&[("attribute_plugin::VERSION", r#""1.2""#)]);
    });
}
