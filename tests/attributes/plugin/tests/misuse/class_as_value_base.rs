use yaga::script_export;

#[script_export]
#[derive(Clone, Default)]
pub struct Ship;

#[script_export(value)]
#[derive(Clone, Default)]
pub struct Tug(#[script(base)] Ship);

fn main() {}
