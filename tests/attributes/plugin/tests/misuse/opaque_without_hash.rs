use yaga::script_export;

#[script_export(opaque)]
#[derive(Clone, PartialEq, Eq)]
pub struct Node(pub u32);

fn main() {
    let _ = Node(1);
}
