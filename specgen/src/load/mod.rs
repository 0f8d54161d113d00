//! From YAML to a checked [`Target`].

mod isa;
mod meaning;
mod operation;
mod reader;
mod syntax;
mod tile;
mod validity;
mod yaml;

use crate::error::Report;
use crate::{Error, expand, grammar};
use bowyer_model::Target;
use std::path::{Path, PathBuf};
use yaml::{Document, NodeId};
pub(crate) use yaml::scalar;

/// A tile, checked and expanded, with the files that it came from.
pub struct Spec {
    target: Target,
    /// The tile's `isa` key, as written.
    pub(crate) isa_reference: String,
    /// The files that were read, for a build script to watch.
    pub(crate) files: Vec<PathBuf>,
    tile: Document,
    name: NodeId,
    units: Vec<NodeId>,
    isa: isa::Sources,
}

impl Spec {
    /// Reads a tile file, and the instruction set that it names.
    ///
    /// # Errors
    /// If a file cannot be read, or the tile is not valid.
    pub fn load(path: impl AsRef<Path>) -> Result<Spec, Error> {
        let path = path.as_ref();
        let text = yaml::read_text(path)
            .map_err(|cause| Error::plain(format_args!("cannot read {}: {cause}", path.display())))?;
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
        Ok(Spec {
            target: Target { name: tile.name.into(), isa: tile.isa, datapath: tile.datapath, tables, grammar },
            isa_reference: tile.isa_reference,
            files: tile.sources.files.clone(),
            tile: document,
            name: tile.name_node,
            units: tile.units,
            isa: tile.sources,
        })
    }

    /// The expanded tile.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The expanded tile, without its sources.
    pub fn into_target(self) -> Target {
        self.target
    }

    /// The fault of a tile that has the same name as `other`.
    pub(crate) fn name_clash(&self, other: &Spec) -> Error {
        let report = Report {
            message: format!("there is already a tile named `{}`", self.target.name),
            span: self.tile.span(self.name),
            help: Some(format!("{} has that name; give this tile another", other.tile.path)),
            ..Report::default()
        };
        Error::in_file(&self.tile.path, &self.tile.text, [report])
    }

    /// Where a unit is declared, as `file:line`.
    pub(crate) fn unit_origin(&self, unit: usize) -> String {
        origin(&self.tile, self.units[unit])
    }

    pub(crate) fn operation_origin(&self, opcode: usize) -> String {
        let (document, node) = self.isa.operations[opcode];
        origin(&self.isa.documents[document], node)
    }
}

/// Without the folder, so that generated code does not depend on where it was made.
fn origin(document: &Document, node: NodeId) -> String {
    let file = Path::new(&document.path).file_name().unwrap_or_default();
    format!("{}:{}", file.display(), document.line(node))
}
