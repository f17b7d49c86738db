use yaga::script_export;

#[script_export(save)]
pub struct Chest {
    pub gold: u32,
}

fn main() {}
