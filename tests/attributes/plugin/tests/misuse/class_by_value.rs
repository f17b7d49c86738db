use yaga::script_export;

#[script_export]
pub struct Door;

#[script_export]
pub fn burn(_door: Door) {}

fn main() {
    burn(Door);
}
