fn main() -> std::process::ExitCode {
    testtool::commands::main()
}
