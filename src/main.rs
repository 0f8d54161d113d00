//! The `bowyer` command.

mod cli;

fn main() -> std::process::ExitCode {
    for name in bowyer_runtime::inspect::SOLVER_TRACE_VARIABLES {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::remove_var(name) };
    }
    cli::main()
}
