use yaga::script_export;

#[script_export(strings)]
#[derive(Clone)]
pub enum Shape {
    Circle(f32),
}

#[script_export(untagged)]
#[derive(Clone)]
pub enum Paint {
    Index(u8),
    Pair(u8, u8),
}

#[script_export]
fn first(#[script(rest)] _values: Vec<i32>, _after: i32) {}

#[script_export]
fn scalar(#[script(rest)] _value: i32) {}

#[script_export]
pub trait Sink {
    fn write(&self, #[script(rest)] parts: &[String]) -> yaga::Result<()>;
}

fn main() {}
