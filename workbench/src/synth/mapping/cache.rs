//! Keeps each synthesised module in the user's cache folder.
//!
//! An entry appears whole, by a rename, and starts with a digest of the rest. So a run that is
//! killed, or runs beside another, leaves nothing that could be misread.

use super::module::Module;
use std::io::{self, Write};
use std::path::PathBuf;

/// Changes with the form of an entry.
const FOLDER: &str = "bowyer/synth-1";

pub struct Entry(Option<PathBuf>);

impl Entry {
    pub fn of(inputs: &[(&str, &str)]) -> Entry {
        let mut key = blake3::Hasher::new();
        for (_, text) in inputs {
            key.update(blake3::hash(text.as_bytes()).as_bytes());
        }
        let given = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let home = (given.filter(|it| it.is_absolute()))
            .or_else(|| Some(std::env::home_dir()?.join(".cache")));
        Entry(home.map(|it| it.join(FOLDER).join(key.finalize().to_string())))
    }

    pub fn read(&self) -> Option<Module> {
        let bytes = std::fs::read(self.0.as_ref()?).ok()?;
        let (digest, json) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::hash(json) == *digest).then(|| serde_json::from_slice(json).ok())?
    }

    /// An error says why nothing can be kept.
    pub fn write(&self, module: &Module) -> Result<(), String> {
        let path = self.0.as_ref().ok_or("there is no home folder")?;
        let folder = path.parent().unwrap_or(path);
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            let json = serde_json::to_vec(module)?;
            draft.write_all(blake3::hash(&json).as_bytes())?;
            draft.write_all(&json)?;
            draft.persist(path)?;
            Ok(())
        };
        write().map_err(|cause| format!("cannot write in {}: {cause}", folder.display()))
    }
}
