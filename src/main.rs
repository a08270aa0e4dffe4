fn main() -> std::process::ExitCode {
    testtool::main()
}
