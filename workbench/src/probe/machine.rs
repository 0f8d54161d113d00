//! What a probe can do with a machine: give it a listing, and see its output and whether it failed.

use super::error::Result;
use bowyer_runtime::{Program, RunOptions, Source, Target};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Far more than any of our listings prints.
const OUTPUT_LIMIT: u64 = 16 << 20;

pub trait Machine {
    /// An error means that the machine gave no answer, which is not the same as a refusal.
    fn run(&mut self, listing: &str) -> Result<Answer>;

    /// The last listing's standard error, for the user to read if the probe cannot start.
    fn error_output(&self) -> String {
        String::new()
    }
}

pub struct Answer {
    /// Whether the exit status was 0.
    pub accepted: bool,
    pub output: String,
}

/// Bowyer's own simulator, with a tile that the probe cannot see.
pub struct Simulator<'t>(pub &'t Target);

impl Machine for Simulator<'_> {
    fn run(&mut self, listing: &str) -> Result<Answer> {
        let mut output = Vec::new();
        let ending = Program::from_assembly(&Source::new("probe.s", listing), self.0)
            .and_then(|program| program.run(&[], &mut output, RunOptions::default()));
        Ok(Answer {
            accepted: ending.is_ok(),
            output: String::from_utf8_lossy(&output).into(),
        })
    }
}

/// A command that is started once for each listing, without a shell.
pub struct Process {
    program: OsString,
    arguments: Vec<OsString>,
    timeout: Duration,
    folder: TempDir,
}

impl Process {
    /// The listing's path takes the place of each argument `{}`, or else comes last.
    pub fn new(program: &OsStr, arguments: &[OsString], timeout: Duration) -> Result<Process> {
        let folder = tempfile::tempdir()
            .map_err(|cause| format!("cannot make a folder for the listings: {cause}"))?;
        let mut process = Process {
            program: program.into(),
            arguments: arguments.into(),
            timeout,
            folder,
        };
        if !arguments.iter().any(|argument| argument == "{}") {
            process.arguments.push("{}".into());
        }
        Ok(process)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Its streams go to files, so that it can neither fill a pipe nor leave one open.
    fn start(&self, listing: &str) -> io::Result<Child> {
        let path = self.path("probe.s").into_os_string();
        fs::write(&path, listing)?;
        let arguments = (self.arguments.iter()).map(|it| if it == "{}" { &path } else { it });
        Command::new(&self.program)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(File::create(self.path("output"))?)
            .stderr(File::create(self.path("errors"))?)
            .spawn()
    }

    fn finish(&self, child: &mut Child) -> io::Result<ExitStatus> {
        let start = Instant::now();
        let is_too_long =
            |name| fs::metadata(self.path(name)).is_ok_and(|it| it.len() > OUTPUT_LIMIT);
        let cause = loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            } else if start.elapsed() > self.timeout {
                let seconds = self.timeout.as_secs_f64();
                break format!("it gave no answer in {seconds} s; `--timeout` allows it longer");
            } else if is_too_long("output") || is_too_long("errors") {
                break format!("it wrote more than {} MiB", OUTPUT_LIMIT >> 20);
            }
            std::thread::sleep(Duration::from_millis(1));
        };
        child.kill()?;
        child.wait()?;
        Err(io::Error::other(cause))
    }

    fn read(&self, name: &str, limit: u64) -> io::Result<String> {
        let mut bytes = Vec::new();
        (File::open(self.path(name))?.take(limit)).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    fn answer(&self, listing: &str) -> io::Result<Answer> {
        let status = self.finish(&mut self.start(listing)?)?;
        // A crash says nothing about the listing.
        if status.code().is_none() {
            return Err(io::Error::other(format!("it was ended by {status}")));
        }
        Ok(Answer {
            accepted: status.success(),
            output: self.read("output", OUTPUT_LIMIT)?,
        })
    }
}

impl Machine for Process {
    fn run(&mut self, listing: &str) -> Result<Answer> {
        let name = self.program.display();
        (self.answer(listing)).map_err(|cause| format!("cannot run `{name}`: {cause}"))
    }

    fn error_output(&self) -> String {
        self.read("errors", 2000).unwrap_or_default()
    }
}
