use yaga::script_export;

#[script_export]
pub struct Door {
    #[script(raedonly)]
    pub open: bool,
}

fn main() {
    let _ = Door { open: true };
}
