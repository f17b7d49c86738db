use yaga::script_export;

#[script_export]
pub struct Pool<T> {
    #[script(readonly)]
    pub items: Vec<T>,
}

fn main() {
    let _ = Pool { items: vec![1] };
}
