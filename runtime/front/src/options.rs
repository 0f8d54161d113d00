//! What a caller can choose about reading.

use bowyer_ir::diagnostics::Result;
use bowyer_model::Target;
use std::path::{Path, PathBuf};

/// The part of `bowyer::Options` that the readers need. Fields of the same name are described there.
#[derive(Default)]
pub struct Options<'a> {
    /// Whether clang may optimise.
    pub optimise: bool,
    pub entry: Option<&'a str>,
    pub include_folders: &'a [PathBuf],
    pub definitions: &'a [String],
    pub listing_tile: Option<&'a Target>,
    pub known_tiles: &'a [&'a Target],
    pub on_warning: Option<&'a dyn Fn(&str)>,
    pub check_header: Option<HeaderCheck<'a>>,
}

pub type HeaderCheck<'a> = &'a dyn Fn(&Path) -> Result<()>;
