//! The tool that checks, simulates, draws and follows trees.

fn main() -> std::process::ExitCode {
    bt_executor::cli::run(bt_executor::Registry::new())
}
