use yaga::script_export;

#[script_export]
pub struct Door {
    #[script(raedonly)]
    pub open: bool,
}

#[script_export]
impl Door {
    pub fn copy(&self) -> Self {
        Self { ..*self }
    }
}

fn main() {
    let _ = Door { open: true };
}
