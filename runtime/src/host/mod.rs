//! The computer beside the tile, which gives a program standard input, standard error and files.
//!
//! A program sends it requests of two words, and gets one word back. `protocol` names them,
//! `system` carries them out, and `connection` records the answers so that a run can be repeated.

mod connection;
mod file;
mod folder;
mod protocol;
mod system;

pub(crate) use connection::{Record, Transcript};

use bowyer_ir::channel::Channel;
use bowyer_ir::diagnostics::{Error, Result};
use connection::{Connection, Peer};
use folder::Folder;
use std::cell::{Cell, OnceCell, RefCell};
use std::io::{BufReader, LineWriter, Read, Write};
use std::path::Path;
use std::rc::Rc;
use system::System;

/// What a running program can reach besides standard output. By default its input is empty, what
/// it writes to standard error is dropped, and it can open no file. Clones are the same host.
#[derive(Clone, Default)]
pub struct Host(Rc<Shared>);

#[derive(Default)]
struct Shared {
    system: RefCell<System>,
    repeats: Cell<bool>,
    first_run: OnceCell<Transcript>,
}

impl Host {
    /// Sets standard input. It is read only when the program asks for a byte. An error of the kind
    /// `Interrupted` stops the run.
    pub fn set_input(&self, input: impl Read + 'static) {
        self.0.system.borrow_mut().input = BufReader::new(Box::new(input));
    }

    /// Sets standard error.
    pub fn set_errors(&self, errors: impl Write + 'static) {
        self.0.system.borrow_mut().errors = LineWriter::new(Box::new(errors));
    }

    /// Lets the program use the files under a folder, and no others. An attempt to change one of
    /// the `protected` files, or one of the program's own, stops the run.
    pub fn allow_files(&self, folder: &Path, protected: &[&Path]) -> Result<()> {
        let opened = Folder::new(folder).map_err(|cause| {
            Error::new(format!(
                "cannot open the folder {}: {cause}",
                folder.display()
            ))
        })?;
        self.0.system.borrow_mut().folder = Some(opened);
        self.protect(protected.iter().copied());
        Ok(())
    }

    /// Makes every run after the next one a repetition of it: the same program with the same
    /// arguments then gets the same input, and writes nothing to standard error or to files.
    pub fn repeat_first_run(&self) {
        self.0.repeats.set(true);
    }

    /// Whether a program has asked for a file, though none was allowed.
    pub fn has_refused_files(&self) -> bool {
        self.0.system.borrow().lacked_folder
    }

    pub(crate) fn protect<'p>(&self, paths: impl Iterator<Item = &'p Path>) {
        if let Some(folder) = &mut self.0.system.borrow_mut().folder {
            paths.for_each(|path| folder.protect(path));
        }
    }

    /// Serves one run, whose prints go to `output`. Its transcript is kept if `is_repeated`.
    pub(crate) fn serve<T>(
        &self,
        output: &mut dyn Write,
        is_repeated: bool,
        run: impl FnOnce(&mut dyn Channel) -> T,
    ) -> Result<(T, Record)> {
        if let Some(transcript) = self.0.first_run.get() {
            return replay(transcript.clone(), output, run);
        }
        let repeats = self.0.repeats.get();
        let peer = Peer::Live {
            system: self.0.system.borrow_mut(),
            exchanges: (is_repeated || repeats).then(Vec::new),
        };
        let (ending, record) = connect(peer, output, run)?;
        if let Some(transcript) = record.transcript.as_ref().filter(|_| repeats) {
            self.0.first_run.get_or_init(|| transcript.clone());
        }
        Ok((ending, record))
    }
}

/// Gives a run the answers that an earlier one got.
pub(crate) fn replay<T>(
    transcript: Transcript,
    output: &mut dyn Write,
    run: impl FnOnce(&mut dyn Channel) -> T,
) -> Result<(T, Record)> {
    connect(
        Peer::Replay {
            transcript,
            next: 0,
        },
        output,
        run,
    )
}

fn connect<'a, T>(
    peer: Peer<'a>,
    output: &'a mut dyn Write,
    run: impl FnOnce(&mut dyn Channel) -> T,
) -> Result<(T, Record)> {
    let mut connection = Connection::new(peer, output);
    let ending = run(&mut connection);
    let record = (connection.close())
        .map_err(|cause| Error::new(format!("cannot write the program's output: {cause}")))?;
    Ok((ending, record))
}
