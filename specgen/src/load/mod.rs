//! From YAML to a checked [`Target`].

pub(crate) mod format;
mod isa;
mod tile;
mod timing;

pub use isa::TypeSets;

use crate::error::{Error, Report};
use crate::yaml::{self, Document, NodeId};
use crate::{clusters, encoding, expand, grammar};
use bowyer_model::{Origins, Target};
use std::path::{Path, PathBuf};

/// A tile, checked and expanded, with the files that it came from.
pub struct Spec {
    target: Target,
    /// The files that were read, for a build script to watch.
    pub(crate) files: Vec<PathBuf>,
    type_sets: TypeSets,
    tile: Document,
    name: NodeId,
}

impl Spec {
    /// Reads a tile file, and the instruction set that it names.
    ///
    /// # Errors
    /// If a file cannot be read, or the tile is not valid.
    pub fn load(path: impl AsRef<Path>) -> Result<Spec, Error> {
        let path = path.as_ref();
        let text = yaml::read_text(path).map_err(|cause| {
            Error::plain(format_args!("cannot read {}: {cause}", path.display()))
        })?;
        let mut spec = Spec::parse(&text, path)?;
        spec.files.push(path.into());
        Ok(spec)
    }

    /// Reads a tile from its text. `path` names it in errors, and an ISA path is relative to it.
    ///
    /// # Errors
    /// If the tile is not valid.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Spec, Error> {
        let path = path.as_ref();
        let document = Document::parse(&path.display().to_string(), text)?;
        let tile = tile::read(&document, path)?;
        let tables = expand::tables(&tile.isa, &tile.datapath);
        let grammar = grammar::derive(&tile.isa, &tile.sources.identities, &tables);
        let encoding = encoding::derive(&tile.isa, &tile.datapath);
        let is_valid = |part: &_| tile::is_valid(&document, &tile.isa, part);
        let clusters = clusters::derive(
            &tile.isa,
            &tile.sources.identities,
            &tile.datapath,
            is_valid,
        );
        let origins = Origins {
            isa: tile.isa_reference.into(),
            units: tile
                .units
                .iter()
                .map(|&unit| document.origin(unit).into())
                .collect(),
            operations: tile.sources.operations.into(),
        };
        Ok(Spec {
            target: Target {
                name: tile.name.into(),
                isa: tile.isa,
                datapath: tile.datapath,
                tables,
                grammar,
                encoding,
                clusters: clusters.into(),
                origins,
            },
            files: tile.sources.files,
            type_sets: tile.sources.type_sets,
            tile: document,
            name: tile.name_node,
        })
    }

    /// The expanded tile.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The files that were read: the tile's own, and those of its instruction set.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    #[doc(hidden)]
    pub fn type_sets(&self) -> &TypeSets {
        &self.type_sets
    }

    /// The expanded tile, without its sources.
    pub fn into_target(self) -> Target {
        self.target
    }

    /// The error of a tile that has the same name as `other`.
    pub(crate) fn name_clash(&self, other: &Spec) -> Error {
        let report = Report {
            message: format!("there is already a tile named `{}`", self.target.name),
            span: self.tile.span(self.name),
            help: Some(format!(
                "{} has that name; give this tile another",
                other.tile.path
            )),
            ..Report::default()
        };
        Error::in_file(&self.tile.path, &self.tile.text, [report])
    }
}
