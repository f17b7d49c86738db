use yaga::script_export;

pub struct Door;

#[script_export]
impl Door {
    pub fn open(&mut self) {}
}

fn main() {
    Door.open();
}
