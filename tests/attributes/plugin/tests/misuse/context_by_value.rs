use yaga::script_export;

pub struct Scene;

#[script_export]
pub fn clear(#[script(context)] _scene: Scene) {}

fn main() {
    clear(Scene);
}
