//! Runs other programs in a temporary folder, so that Ctrl-C ends them and nothing is left behind.

use bowyer_runtime::Error;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use tempfile::TempDir;

/// The file that takes a process's standard error.
const MESSAGES: &str = "messages.txt";

pub struct Workspace<'a> {
    folder: TempDir,
    interrupt: &'a AtomicBool,
}

impl<'a> Workspace<'a> {
    pub fn new(interrupt: &'a AtomicBool) -> Result<Self, Error> {
        let folder = TempDir::with_prefix("bowyer-").map_err(cannot_write)?;
        Ok(Workspace { folder, interrupt })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        fs::write(self.path(name), text).map_err(cannot_write)
    }

    pub fn start(&self, mut command: Command) -> Result<Process<'_>, Error> {
        let messages = File::create(self.path(MESSAGES)).map_err(cannot_write)?;
        command.current_dir(&self.folder).stdin(Stdio::null());
        let mut child =
            (command.stdout(Stdio::piped()).stderr(messages).spawn()).map_err(|cause| {
                Error::new(format!(
                    "cannot run {}: {cause}",
                    command.get_program().display()
                ))
            })?;
        // Another thread reads, so that this one can give up waiting.
        let (sender, chunks) = mpsc::sync_channel(16);
        let mut output = child.stdout.take().expect("it is piped");
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Ok(Process {
            workspace: self,
            child,
            chunks,
            buffer: Vec::new(),
            taken: 0,
        })
    }

    /// Runs a command to its end. If it fails, the error has this `message` and quotes the command's own.
    pub fn complete(&self, command: Command, message: &str) -> Result<(), Error> {
        let mut process = self.start(command)?;
        while process.line()?.is_some() {}
        match process.child.wait() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(Error::new(message).quoting(process.messages())),
        }
    }
}

pub fn cannot_write(cause: io::Error) -> Error {
    Error::new(format!("cannot write to a temporary folder: {cause}"))
}

/// It is ended when it is dropped.
pub struct Process<'a> {
    workspace: &'a Workspace<'a>,
    child: Child,
    chunks: Receiver<Vec<u8>>,
    buffer: Vec<u8>,
    /// The bytes of `buffer` that have been given out.
    taken: usize,
}

impl Process<'_> {
    /// The next line of standard output, without its ending.
    pub fn line(&mut self) -> Result<Option<&[u8]>, Error> {
        loop {
            let start = self.taken;
            if let Some(length) = self.buffer[start..].iter().position(|&it| it == b'\n') {
                self.taken += length + 1;
                return Ok(Some(self.buffer[start..start + length].trim_ascii_end()));
            }
            self.buffer.drain(..std::mem::take(&mut self.taken));
            let chunk = self.chunks.recv_timeout(Duration::from_millis(50));
            if chunk == Err(RecvTimeoutError::Disconnected) && self.has_failed() {
                // A terminal sends Ctrl-C to the process too, and that may see it first.
                std::thread::sleep(Duration::from_millis(50));
            }
            if self.workspace.interrupt.load(Ordering::Relaxed) {
                return Err(Error::new("the command was interrupted"));
            }
            match chunk {
                Ok(chunk) => self.buffer.extend(chunk),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
            }
        }
    }

    fn has_failed(&mut self) -> bool {
        !self.child.wait().is_ok_and(|status| status.success())
    }

    /// The first lines that it has written to standard error.
    pub fn messages(&self) -> String {
        let bytes = fs::read(self.workspace.path(MESSAGES)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.lines().take(30).flat_map(|it| [it, "\n"]).collect()
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        // It may have ended already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
