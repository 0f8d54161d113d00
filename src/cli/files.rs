//! Writes output so that a failure leaves the old file whole, and a closed pipe is no error.

use super::failure::Failure;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Writes to standard output if there is no path. A file is replaced whole or not at all.
pub fn write(path: Option<&Path>, contents: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    let bytes = contents.as_ref();
    let path = path.unwrap_or(Path::new("-"));
    let written = if path == "-" {
        let mut stdout = Pipe(io::stdout());
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    } else if is_stream(path) {
        OpenOptions::new()
            .append(true)
            .open(path)
            .and_then(|file| Pipe(file).write_all(bytes))
    } else {
        draft(path, bytes)
            .and_then(|(draft, path)| Ok(draft.persist(path)?))
            .map(drop)
    };
    written.map_err(|cause| cannot_write(path, &cause))
}

/// Writes a file whole, unless there is one already.
pub fn create(path: &Path, text: &str) -> Result<(), Failure> {
    let created =
        draft(path, text.as_bytes()).and_then(|(draft, path)| Ok(draft.persist_noclobber(path)?));
    created.map(drop).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Failure::message(format!(
            "{} already exists; `--force` replaces it",
            path.display()
        )),
        _ => cannot_write(path, &cause),
    })
}

/// Standard output, a device or a pipe, which must be written to and not replaced.
pub fn is_stream(path: &Path) -> bool {
    let own_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name));
    path == "-"
        || own_descriptor
        || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// This goes by the device's name, since opening a pipe would disturb it.
pub fn is_terminal(path: &Path) -> bool {
    let is_device = || {
        resolve(path).is_ok_and(|it| {
            it.starts_with("/dev/pts") || it.to_string_lossy().starts_with("/dev/tty")
        })
    };
    match path == "-" {
        true => io::stdout().is_terminal(),
        false => is_device(),
    }
}

/// The file that the path names, through any links, whether or not it exists yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(existing), ..) if !existing.is_dir() => Ok(existing),
        (Err(cause), ..) if cause.kind() != ErrorKind::NotFound => Err(cause),
        (Err(_), Some(folder), Some(name)) => match fs::read_link(&path) {
            Ok(destination) => resolve(&folder.join(destination)),
            Err(_) => Ok(folder.canonicalize()?.join(name)),
        },
        _ => Err(ErrorKind::IsADirectory.into()),
    }
}

/// The bytes in a temporary file, and the file beside it that it is meant to become.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = resolve(path)?;
    // Opened as any new file is, so that it gets the usual permissions.
    let create = |draft: &Path| OpenOptions::new().write(true).create_new(true).open(draft);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    if let Ok(old) = fs::metadata(&path) {
        if old.permissions().readonly() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    Ok((draft, path))
}

pub fn cannot_write(path: &Path, cause: &io::Error) -> Failure {
    let name = if path == "-" {
        Path::new("standard output")
    } else {
        path
    };
    Failure::message(format!("cannot write {}: {cause}", name.display()))
}

/// A stream whose reader may close it early, as `head` does. The process then ends quietly.
pub struct Pipe<W>(pub W);

impl<W: Write> Write for Pipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect_err(exit_if_closed)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().inspect_err(exit_if_closed)
    }
}

fn exit_if_closed(cause: &io::Error) {
    if cause.kind() == ErrorKind::BrokenPipe {
        std::process::exit(0);
    }
}
