use yaga::script_export;

#[script_export]
pub fn largest<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

fn main() {
    largest(1, 2);
}
