//! The binary runs the scripts of `playground`. The `conformance` crate checks the rest.

use std::path::Path;
use std::process::Command;

#[test]
fn it_runs_the_scripts_of_the_other_playground() {
    for language in yaga::Language::enabled() {
        let file = Path::new("../playground/scripts/orc").with_extension(language.extension());
        let mut command = Command::new(env!("CARGO_BIN_EXE_playground-macros"));
        let output = command.arg(file).output().unwrap();
        assert!(output.status.success(), "{language}: {output:?}");
        assert_eq!(output.stdout, b"rage 4\n", "{language}");
    }
}

#[test]
fn it_prints_its_api() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_playground-macros"));
    let output = command.arg("--api").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(output.stdout, playground_macros::api().as_bytes());
}
