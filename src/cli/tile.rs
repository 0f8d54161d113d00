//! What a TILE argument means: the name of a built-in tile, or else a path.

use super::failure::Failure;
use bowyer::Target;
use bowyer_specgen::Spec;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// The tile of a command that names none.
pub const DEFAULT: &str = "black-arrow";

pub struct Tile {
    pub target: Cow<'static, Target>,
    /// The files of its instruction set, and last its own. A built-in tile has none.
    pub files: Vec<PathBuf>,
}

impl Tile {
    /// Its `isa` key, as a file at `path` must write it.
    pub fn isa_seen_from(&self, path: &Path) -> String {
        let isa = &self.target.origins.isa;
        match self.files.last().and_then(|own| own.parent()) {
            Some(folder) => isa_seen_from(path, isa, folder),
            None => isa.to_string(),
        }
    }
}

/// An instruction set that is named from within `folder`, as a file at `path` must name it.
pub fn isa_seen_from(path: &Path, isa: &str, folder: &Path) -> String {
    let rebased = || {
        let file = folder
            .join(isa)
            .canonicalize()
            .ok()
            .filter(|it| it.is_file())?;
        let home = std::path::absolute(path)
            .ok()?
            .parent()?
            .canonicalize()
            .ok()?;
        pathdiff::diff_paths(file, home).filter(|_| Path::new(isa).is_relative())
    };
    rebased().map_or(isa.into(), |path| path.display().to_string())
}

/// A built-in tile's name, or else a path.
pub fn find(tile: &Path) -> Result<Tile, Failure> {
    match tile.to_str().and_then(bowyer::target) {
        Some(target) => Ok(Tile {
            target: Cow::Borrowed(target),
            files: Vec::new(),
        }),
        None => load(tile).map(|spec| Tile {
            files: spec.files().into(),
            target: Cow::Owned(spec.into_target()),
        }),
    }
}

fn load(path: &Path) -> Result<Spec, Failure> {
    if !path.exists() && path.extension().is_none() {
        let names: Vec<_> = bowyer::targets()
            .iter()
            .map(|target| &*target.name)
            .collect();
        let (name, names) = (path.display(), names.join(", "));
        return Err(Failure::message(format!(
            "`{name}` is neither a file nor a built-in tile ({names})"
        )));
    }
    Spec::load(path).map_err(|error| Failure::Input(error.to_string()))
}
