use yaga::script_export;

#[script_export(value)]
#[derive(Clone, Default)]
pub struct Tile {
    #[script(bits = 9)]
    pub kind: u8,
}

fn main() {}
