use yaga::script_export;

#[script_export(value)]
#[derive(Clone, Default)]
pub struct Point {
    pub x: f32,
}

#[script_export]
pub fn nudge(point: &mut Point) {
    point.x += 1.0;
}

fn main() {
    nudge(&mut Point::default());
}
