use yaga::script_export;

#[script_export]
pub fn add(#[script(default = 1)] a: i32, b: i32) -> i32 {
    a + b
}

fn main() {
    add(1, 2);
}
