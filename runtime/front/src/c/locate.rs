//! Finds the clang to run.

use bowyer_ir::diagnostics::{Error, Result};
use std::env;
use std::path::{Path, PathBuf};

/// Names the program to run instead of the one on the `PATH`.
const VARIABLE: &str = "BOWYER_CLANG";
/// The versions to look for under a name such as `clang-19`, if there is no plain `clang`.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=23;

pub fn find_clang() -> Result<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &Path| {
        let candidates = env::split_paths(&folders).map(|folder| folder.join(name));
        candidates
            .flat_map(|path| [path.with_added_extension(env::consts::EXE_EXTENSION), path])
            .find(|path| path.is_file())
    };
    match env::var_os(VARIABLE)
        .filter(|name| !name.is_empty())
        .map(PathBuf::from)
    {
        Some(name) => {
            let found = if name.components().count() > 1 {
                Some(name.clone()).filter(|path| path.is_file())
            } else {
                on_path(&name)
            };
            found.ok_or_else(|| {
                missing(format!(
                    "{VARIABLE} names {}, which was not found",
                    name.display()
                ))
            })
        }
        None => std::iter::once("clang".to_owned())
            .chain(VERSIONS.rev().map(|version| format!("clang-{version}")))
            .find_map(|name| on_path(name.as_ref()))
            .ok_or_else(|| {
                missing("C and its library are compiled by clang, which was not found".into())
            }),
    }
}

fn missing(message: String) -> Error {
    Error::new(message).help(format!(
        "install clang 14 or later (on Debian or Ubuntu: `sudo apt install clang`), or set {VARIABLE} to its path"
    ))
}
