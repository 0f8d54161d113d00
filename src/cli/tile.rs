//! `targets`, `check` and `gen`, and what a TILE argument means.

use super::arguments::TileFormat;
use super::outputs::{self, Output};
use super::{Failure, files};
use bowyer::Target;
use bowyer_specgen::{Format, Spec};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// The tile of a command that names none.
pub const DEFAULT: &str = "black-arrow";

pub struct Tile {
    pub target: Cow<'static, Target>,
    /// Those that it was just read from, its own last.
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

pub fn list() -> Result<(), Failure> {
    let names: String = bowyer::targets()
        .iter()
        .map(|target| format!("{}\n", target.name))
        .collect();
    files::write(None, &names)
}

pub fn check(tile: &Path) -> Result<(), Failure> {
    let target = find(tile)?.target;
    let (units, buses) = (target.datapath.units.len(), target.datapath.buses);
    let plural = if buses == 1 { "" } else { "es" };
    files::write(
        None,
        &format!(
            "{} is valid: {units} units, {buses} bus{plural}\n",
            target.name
        ),
    )
}

pub fn generate(tile: &Path, format: TileFormat, output: &Option<PathBuf>) -> Result<(), Failure> {
    let mut tile = find(tile)?;
    let is_yaml = matches!(format, TileFormat::Tile | TileFormat::Specsgen);
    let extension = if is_yaml { "yaml" } else { "txt" };
    outputs::check(Output::of(output, extension), &tile.files)?;
    let output = output.as_deref();
    if let (TileFormat::Tile, Some(file)) = (format, output.filter(|it| !files::is_stream(it))) {
        tile.target.to_mut().origins.isa = tile.isa_seen_from(file).into();
    }
    let format = match format {
        TileFormat::Rust => Format::Rust,
        TileFormat::Instructions => Format::Instructions,
        TileFormat::Classes => Format::Classes,
        TileFormat::Tile => Format::Tile,
        TileFormat::Specsgen => Format::Specsgen,
        TileFormat::Svg => Format::Svg,
        TileFormat::Grammar => Format::Grammar,
    };
    files::write(output, &bowyer_specgen::emit(&tile.target, format))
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
