//! The progress of a synthesis: one line of a terminal, and elsewhere a line for each run of Yosys.

use super::terminal::{self, Status};
use bowyer_workbench::synth::Event;
use std::io::IsTerminal;
use std::sync::{Mutex, OnceLock};

#[derive(Default)]
pub struct Log {
    status: OnceLock<Status>,
    sample: Mutex<String>,
}

impl Log {
    pub fn show(&self, event: Event) {
        let mut sample = self.sample.lock().unwrap_or_else(|it| it.into_inner());
        match event {
            Event::Module { name, done, found } => {
                let line = format!("{sample}{done} of {found} modules done; synthesising {name}");
                match std::io::stderr().is_terminal() {
                    true => self.status.get_or_init(|| Status::start("")).say(line),
                    false => terminal::tell(line),
                }
            }
            Event::Sample { done, all } => *sample = format!("sample {} of {all}: ", done + 1),
            Event::Warning(text) => terminal::tell(format!("warning: {text}")),
        }
    }

    /// Clears the line, so that results can be printed.
    pub fn finish(&self) {
        self.status.get().iter().for_each(|it| it.finish());
    }
}
