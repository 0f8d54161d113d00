//! The one folder in which a program may use files. `cap-std` keeps every name inside it, through
//! `..` and symbolic links too.

use super::protocol::{Failure, Mode};
use cap_std::fs::{Dir, OpenOptions};
use same_file::Handle;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub struct Folder {
    directory: Dir,
    /// Its canonical path.
    root: PathBuf,
    /// The canonical paths of the files that the program must not change. Some may not exist yet.
    protected: Vec<PathBuf>,
}

impl Folder {
    pub fn new(path: &Path) -> io::Result<Self> {
        Ok(Folder {
            directory: Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
            root: path.canonicalize()?,
            protected: Vec::new(),
        })
    }

    pub fn protect(&mut self, path: &Path) {
        let resolved = std::path::absolute(path).map(|path| resolve(&path));
        self.protected.extend(resolved.ok().flatten());
    }

    pub fn open(&self, name: &Path, mode: Mode) -> Result<File, Failure> {
        if mode.has(Mode::TEMPORARY) {
            return Ok(tempfile::tempfile_in(&self.root)?);
        }
        let name = self.relative(name);
        // Opening a pipe or a device could wait for ever.
        match self.directory.metadata(name) {
            Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => return Err(Failure::DENIED),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        let writes = mode.has(Mode::WRITE);
        if writes {
            self.check_name(name)?;
        }
        let mut options = OpenOptions::new();
        options
            .read(mode.has(Mode::READ))
            .write(writes)
            .append(writes && mode.has(Mode::APPEND))
            .create(mode.has(Mode::CREATE))
            .create_new(mode.has(Mode::EXCLUSIVE));
        let file = self.directory.open_with(name, &options)?.into_std();
        if writes {
            self.check_identity(&file, name)?;
            if mode.has(Mode::TRUNCATE) {
                file.set_len(0)?;
            }
        }
        Ok(file)
    }

    pub fn remove(&self, name: &Path) -> Result<(), Failure> {
        let name = self.relative(name);
        let found = self.directory.symlink_metadata(name)?;
        self.check_name(name)?;
        Ok(match found.is_dir() {
            true => self.directory.remove_dir(name),
            false => self.directory.remove_file(name),
        }?)
    }

    pub fn rename(&self, old: &Path, new: &Path) -> Result<(), Failure> {
        let [old, new] = [old, new].map(|name| self.relative(name));
        self.check_name(old)?;
        self.check_name(new)?;
        Ok(self.directory.rename(old, &self.directory, new)?)
    }

    /// An absolute name is allowed if it starts with the folder's own.
    fn relative<'a>(&self, name: &'a Path) -> &'a Path {
        name.strip_prefix(&self.root).unwrap_or(name)
    }

    /// Refuses the name of a protected file, or of a folder that holds one. A name outside the
    /// folder passes, since `cap-std` refuses it.
    fn check_name(&self, name: &Path) -> Result<(), Failure> {
        let path = resolve(&self.root.join(name)).filter(|path| path.starts_with(&self.root));
        match path {
            Some(path) if self.protected.iter().any(|it| it.starts_with(&path)) => {
                Err(refusal(name))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a protected file under another name, such as a hard link's.
    fn check_identity(&self, file: &File, name: &Path) -> Result<(), Failure> {
        let opened = Handle::from_file(file.try_clone()?)?;
        let is_opened =
            |path: &PathBuf| path.is_file() && Handle::from_path(path).is_ok_and(|it| it == opened);
        match self.protected.iter().any(is_opened) {
            true => Err(refusal(name)),
            false => Ok(()),
        }
    }
}

/// The canonical form of an absolute path, whose last part need not exist.
fn resolve(path: &Path) -> Option<PathBuf> {
    let in_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_parent)
}

fn refusal(name: &Path) -> Failure {
    Failure::Fatal(format!(
        "the program may not change {name:?}, which is or holds an input or output of this run"
    ))
}
