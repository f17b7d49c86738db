use yaga::script_export;

#[script_export]
pub async fn load() {}

fn main() {
    drop(load());
}
