//! Prints the public API that a rustdoc JSON file describes, one item on each line.

/// Auto traits that are not promised. `Send` and `Sync` are.
const UNPROMISED: [&str; 3] = ["Freeze for ", "Unpin for ", "UnwindSafe for "];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let json = std::env::args_os().nth(1).ok_or("expected a JSON file")?;
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true);
    let lines = api.build()?.into_items().map(|it| it.to_string());
    for line in lines.filter(|line| !UNPROMISED.iter().any(|it| line.contains(it))) {
        println!("{line}");
    }
    Ok(())
}
