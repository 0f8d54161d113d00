//! The one call that a build script makes.

use crate::emit::rust;
use crate::error::Error;
use crate::load::Spec;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Turns a tile file, or every `.yaml` and `.yml` file in a folder, into `$OUT_DIR/targets.rs`.
///
/// That file has a list `TARGETS`, and for each tile a module named after it that holds its
/// `TARGET`. The crate that includes it must depend on `bowyer`. Cargo runs the script again when
/// a tile or its instruction set changes. If a tile is not valid, this reports why and ends the
/// script with status 1.
///
/// ```no_run
/// bowyer_specgen::build("my-tile.yaml");
/// ```
pub fn build(tiles: impl AsRef<Path>) {
    if let Err(error) = generate(tiles.as_ref()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn generate(tiles: &Path) -> Result<(), Error> {
    let folder = env::var_os("OUT_DIR")
        .ok_or_else(|| Error::plain("`build` is for build scripts: OUT_DIR is not set"))?;
    watch(tiles);
    let specs = load_all(tiles)?;
    specs
        .iter()
        .flat_map(|spec| &spec.files)
        .for_each(|file| watch(file));
    let source = rust::source(&specs.iter().map(Spec::target).collect::<Vec<_>>());
    let output = Path::new(&folder).join("targets.rs");
    if fs::read(&output).is_ok_and(|old| old == source.as_bytes()) {
        return Ok(());
    }
    fs::write(&output, source)
        .map_err(|cause| Error::plain(format_args!("cannot write {}: {cause}", output.display())))
}

fn watch(path: &Path) {
    // Cargo would take what follows a line break for another directive.
    println!(
        "cargo::rerun-if-changed={}",
        path.display().to_string().replace('\n', " ")
    );
}

/// In order of name, with the errors of every file reported together.
fn load_all(tiles: &Path) -> Result<Vec<Spec>, Error> {
    let paths = tile_files(tiles)
        .map_err(|cause| Error::plain(format_args!("cannot read {}: {cause}", tiles.display())))?;
    let mut specs: Vec<Spec> = Vec::new();
    let mut errors = Vec::new();
    for path in paths {
        match Spec::load(path) {
            Err(error) => errors.push(error),
            Ok(spec) => match specs
                .iter()
                .find(|other| other.target().name == spec.target().name)
            {
                Some(other) => errors.push(spec.name_clash(other)),
                None => specs.push(spec),
            },
        }
    }
    specs.sort_by(|a, b| a.target().name.cmp(&b.target().name));
    // Tiles that share an invalid instruction set would each report it.
    errors.dedup();
    errors.into_iter().reduce(Error::and).map_or(Ok(specs), Err)
}

fn tile_files(tiles: &Path) -> io::Result<Vec<PathBuf>> {
    if !tiles.is_dir() {
        return Ok(vec![tiles.into()]);
    }
    let mut paths = fs::read_dir(tiles)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        // Editors leave hidden copies and locks beside the files that they open.
        let hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !hidden
            && path.extension().is_some_and(|end| {
                end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml")
            })
    });
    paths.sort();
    Ok(paths)
}
