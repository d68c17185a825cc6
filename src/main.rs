//! Starts the `redraft` command.

fn main() -> std::process::ExitCode {
    redraft::main()
}
