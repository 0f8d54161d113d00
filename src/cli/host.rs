//! Connects a running program to this process's standard streams, and to the folder of `--files`.

use super::failure::Failure;
use super::files::Pipe;
use super::terminal;
use bowyer::{Host, RunOptions};
use clap::Args;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

#[derive(Args)]
pub struct Access {
    /// Let the program use the files under this folder, and no others
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
}

impl Access {
    /// Sets the host of a run. `protected` lists the command's own inputs and outputs.
    pub fn grant(
        &self,
        options: &RunOptions,
        protected: impl FnOnce() -> Result<Vec<PathBuf>, Failure>,
    ) -> Result<(), Failure> {
        let host = &options.host;
        host.set_input(Input(options.interrupt.clone()));
        host.set_errors(Pipe(io::stderr()));
        if let Some(folder) = &self.files {
            // The shell may have redirected these to files in the folder.
            let streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].map(Path::new);
            let protected = protected()?;
            let paths = protected.iter().map(PathBuf::as_path).chain(streams);
            host.allow_files(folder, &paths.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

/// Says why a program could not open its files, if it tried.
pub fn explain_refusals(host: &Host) {
    if host.has_refused_files() {
        terminal::tell(
            "note: the program was refused a file; `--files DIR` allows those under DIR",
        );
    }
}

/// Standard input. It is read on another thread, so that Ctrl-C can end the wait.
struct Input(Arc<AtomicBool>);

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (sender, receiver) = mpsc::channel();
        let mut bytes = vec![0; buffer.len()];
        std::thread::spawn(move || sender.send((io::stdin().read(&mut bytes), bytes)));
        while !self.0.load(Ordering::Relaxed) {
            if let Ok((count, bytes)) = receiver.recv_timeout(Duration::from_millis(50)) {
                buffer.copy_from_slice(&bytes);
                return count;
            }
        }
        Err(ErrorKind::Interrupted.into())
    }
}
