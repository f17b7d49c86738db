//! Prints the public API that a rustdoc JSON file describes, one item on each line.

/// Auto traits that are not promised. `Send` and `Sync` are.
const UNPROMISED: [&str; 3] = ["Freeze for ", "Unpin for ", "UnwindSafe for "];

/// A trait whose path has one of these is for generated code only.
const LAYERS: [&str; 3] = ["yaga::binding::", "yaga::handle::", "yaga::vm::"];

/// Whether the line is an item of the `impl` above it, and not of a module.
fn is_member(line: &str) -> bool {
    let is_member_kind = ["pub fn ", "pub const ", "pub type ", "pub unsafe fn "]
        .iter()
        .any(|it| line.starts_with(it));
    let name = line.split(['(', '=']).next().unwrap_or_default();
    let after_crate = name.split_once("::").unwrap_or_default().1;
    is_member_kind && !after_crate.starts_with(char::is_lowercase) && after_crate.contains("::")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let json = std::env::args_os().nth(1).ok_or("expected a JSON file")?;
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true);
    let mut is_in_private_impl = false;
    for line in api.build()?.into_items().map(|it| it.to_string()) {
        if line.starts_with("impl") {
            let (implemented, _) = line.split_once(" for ").unwrap_or_default();
            is_in_private_impl = LAYERS.iter().any(|it| implemented.contains(it));
        } else if !is_member(&line) {
            is_in_private_impl = false;
        }
        if !is_in_private_impl && !UNPROMISED.iter().any(|it| line.contains(it)) {
            println!("{line}");
        }
    }
    Ok(())
}
