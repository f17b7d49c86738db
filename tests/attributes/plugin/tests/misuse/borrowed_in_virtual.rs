use yaga::script_export;

#[script_export]
pub struct Door;

#[script_export]
impl Door {
    #[script(virtual)]
    pub fn link(&mut self, _other: &Door) {}
}

fn main() {
    Door.link(&Door);
}
