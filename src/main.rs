//! The `bowyer` command.

mod cli;

/// The compiler makes many small, short-lived lists, which the system's allocator is slow with.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    for name in bowyer_runtime::inspect::SOLVER_TRACE_VARIABLES {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::remove_var(name) };
    }
    cli::main()
}
