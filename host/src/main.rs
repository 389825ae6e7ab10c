//! The `planbox` command.

fn main() -> std::process::ExitCode {
    planbox::main()
}
