//! The library's headers, which clang needs as files.

use super::tile_header::tile_header;
use bowyer_model::Target;
use std::fs;
use tempfile::TempDir;

/// The name and text of each file under `libc` that is included rather than compiled.
pub const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// Writes them to a new temporary folder, with the `<tile.h>` of this target.
pub fn write_headers(target: &Target) -> std::io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("bowyer").tempdir()?;
    for (name, text) in HEADERS {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    fs::write(folder.path().join("include/tile.h"), tile_header(target))?;
    Ok(folder)
}
