use yaga::script_export;

#[script_export]
pub struct Log {
    pub file: Option<std::fs::File>,
}

fn main() {
    let _ = Log { file: None };
}
