//! The options that narrow a type.

use yaga::script_export;

use crate::stage::each;

#[script_export(value, module = "l")]
#[derive(Clone, Copy, Default)]
pub struct Tile {
    #[script(bits = 3, default = 2)]
    pub kind: u8,
    #[script(bits = 4)]
    pub slope: i16,
}

#[test]
fn a_field_holds_what_fits_in_its_bits() {
    each(&yaga::module!("l"), |vm| {
        vm.gives(&[("l::Tile().kind", "2")]);
        vm.does("let t = l::Tile(7); t.slope = -8");
        vm.fails("t.kind = 8", "bitfield<3, uint8_t>");
        vm.fails("t.slope = 8", "bitfield<4, int16_t>");
        vm.fails("l::Tile(0, -9)", "bitfield<4, int16_t>");
        vm.gives(&[("t", "Tile(kind=7, slope=-8)")]);
    });
}
