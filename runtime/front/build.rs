//! Lists the files of the C library, so that all of `libc` becomes part of the binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=libc");
    let mut names = Vec::new();
    list("libc", &mut names)?;
    names.sort();
    let table = |wants_sources: bool| -> String {
        let is_source = |name: &str| name.ends_with(".c") || name.ends_with(".cpp");
        let chosen = names.iter().filter(|name| is_source(name) == wants_sources);
        let row = |name: &String| {
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?})");
            format!("({:?}, include_str!({path})),\n", &name["libc/".len()..])
        };
        chosen.map(row).collect()
    };
    let (headers, sources) = (table(false), table(true));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(out.join("headers.rs"), format!("&[{headers}]"))?;
    fs::write(out.join("sources.rs"), format!("&[{sources}]"))
}

/// Editors' hidden files and backups are left out.
fn list(folder: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let path = format!("{folder}/{name}");
        if Path::new(&path).is_dir() {
            list(&path, names)?;
        } else if !name.starts_with('.') && !name.ends_with('~') {
            names.push(path);
        }
    }
    Ok(())
}
