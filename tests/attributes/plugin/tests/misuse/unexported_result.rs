use yaga::script_export;

#[script_export]
pub fn now() -> std::time::Instant {
    std::time::Instant::now()
}

fn main() {
    now();
}
