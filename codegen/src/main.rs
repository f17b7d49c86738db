//! The `yagagen` command.

#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    yagagen::__private::main()
}
