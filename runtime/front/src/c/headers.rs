//! The library's headers, which clang needs as files.

use super::tile_header::tile_header;
use bowyer_model::Target;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The name and text of each file under `libc` that is included rather than compiled.
pub const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// One folder of `libc` under `root`, which is written when it is first asked for. `include` gets
/// the `<tile.h>` of this target too.
pub fn header_folder(root: &Path, folder: &str, target: &Target) -> io::Result<PathBuf> {
    let path = root.join(folder);
    if path.exists() {
        return Ok(path);
    }
    for (name, text) in HEADERS
        .iter()
        .filter(|it| Path::new(it.0).starts_with(folder))
    {
        let file = root.join(name);
        fs::create_dir_all(file.parent().unwrap_or(root))?;
        fs::write(file, text)?;
    }
    if folder == "include" {
        fs::write(path.join("tile.h"), tile_header(target))?;
    }
    Ok(path)
}
