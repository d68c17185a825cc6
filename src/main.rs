fn main() -> std::process::ExitCode {
    redraft::main()
}
