use yaga::script_export;

#[script_export(value)]
#[derive(Clone)]
pub struct Point {
    pub x: f32,
    age: f32,
}

fn main() {
    let _ = Point { x: 1.0, age: 0.0 }.age;
}
