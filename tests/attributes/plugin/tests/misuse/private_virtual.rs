use yaga::script_export;

#[script_export]
pub struct Door;

#[script_export]
impl Door {
    #[script(virtual)]
    fn open(&mut self) {}
}

fn main() {
    Door.open();
}
