//! Runs one script against the playground's API: `cargo run -p playground -- FILE`.
//!
//! `--debug PORT` before the file waits for an editor, and `--profile OUT` writes a profile. With
//! `--api` in place of the file, it prints that API as canonical IDL.

#![forbid(unsafe_code)]

mod command;

fn main() -> std::process::ExitCode {
    command::main(playground::api, playground::install)
}
