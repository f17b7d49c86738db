use std::process::Command;

const RESULTS: &str = "  the script called Rust: subber(10, 3) = 7
  Rust called the script: adder(5, 6) = 11
  the script's subclass drew an orc at x = 5
";

#[test]
fn every_language_gives_the_same_results_from_any_directory() {
    let output = Command::new(env!("CARGO_BIN_EXE_quickstart"))
        .current_dir(std::env::temp_dir())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    let expected = yaga::Language::enabled().map(|language| format!("{language}\n{RESULTS}"));
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        expected.collect::<String>()
    );
}
