use std::process::ExitCode;

fn main() -> ExitCode {
    // The hook runs on every tool call, and building the argument parser would cost more than its work.
    if std::env::args_os().skip(1).eq(["hook"]) {
        return ExitCode::from(unslop_guard::hook::main());
    }
    unslop_guard::cli::main()
}
