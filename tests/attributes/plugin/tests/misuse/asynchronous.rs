use yaga::script_export;

#[script_export]
pub async fn load(_file: &str) {}

fn main() {
    drop(load(""));
}
