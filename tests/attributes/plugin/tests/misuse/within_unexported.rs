use yaga::script_export;

pub struct Ship;

#[script_export(within = Ship)]
const MOST: u8 = 9;

fn main() {}
