//! The playground's command, with this package's API: `cargo run -p playground-macros -- FILE`.

#![forbid(unsafe_code)]

#[path = "../../playground/src/command.rs"]
mod command;

fn main() -> std::process::ExitCode {
    command::main(playground_macros::api, playground_macros::install)
}
