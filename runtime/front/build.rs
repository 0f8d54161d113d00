//! Lists the files of the C library and the names that they define, so that all of `libc` becomes
//! part of the binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=libc");
    let mut names = Vec::new();
    list("libc", &mut names)?;
    names.sort();
    let is_source = |name: &String| name.ends_with(".c") || name.ends_with(".cpp");
    let (sources, headers): (Vec<_>, Vec<_>) = names.into_iter().partition(is_source);
    let mut defined = Vec::new();
    for (index, name) in sources.iter().enumerate() {
        let text = fs::read_to_string(name)?;
        defined.extend(
            text.lines()
                .filter_map(definition)
                .map(|it| (it.to_owned(), index)),
        );
    }
    defined.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(out.join("headers.rs"), table(&headers))?;
    fs::write(out.join("sources.rs"), table(&sources))?;
    fs::write(out.join("definitions.rs"), format!("&{defined:?}"))
}

fn table(names: &[String]) -> String {
    let row = |name: &String| {
        let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?})");
        format!("({:?}, include_str!({path})),\n", &name["libc/".len()..])
    };
    format!("&[{}]", names.iter().map(row).collect::<String>())
}

/// The name that a line exports. In the library's sources each exported definition starts a line,
/// and so does each declaration that gives one another name with a label.
fn definition(line: &str) -> Option<&str> {
    let is_private = ["static", "typedef", "enum", "STAND_IN"].map(|word| line.starts_with(word));
    if !line.starts_with(char::is_alphabetic) || is_private.contains(&true) {
        return None;
    }
    if let Some((_, label)) = line.split_once("__asm__(\"") {
        return label.split('"').next();
    }
    let (before, rest) = line.split_at(line.find(['(', '='])?);
    let is_prototype = rest.starts_with('(') && !rest.contains('{') && rest.ends_with(';');
    before
        .trim_end()
        .rsplit([' ', '*'])
        .next()
        .filter(|_| !is_prototype)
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
