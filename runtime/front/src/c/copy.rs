//! A temporary copy of a source, for when clang cannot be given the file itself: the text is only in
//! memory or in UTF-16, its name looks like an option, or a line must be added to it.

use super::language::Language;
use bowyer_ir::diagnostics::Source;
use std::fs;
use std::path::Path;
use tempfile::TempDir;

/// Deep enough that an `#include "../x.h"` finds nothing of anyone else's.
pub const COPY: &str = "1/2/3/4/copy.c";

/// The file as it is stored, if that is the source and clang can read it. Its strings then keep
/// their bytes in any encoding.
pub fn stored_bytes(source: &Source) -> Option<Vec<u8>> {
    let same = source.path().is_file()
        && Source::read(source.path()).is_ok_and(|stored| stored.text() == source.text());
    same.then(|| fs::read(source.path()).ok())?
        .filter(|bytes| !bytes.contains(&0))
}

/// Whether clang would take the path for an option or a file of options.
pub fn looks_like_option(path: &Path) -> bool {
    let names = [path.as_os_str(), path.file_name().unwrap_or_default()];
    (names.iter()).any(|name| matches!(name.as_encoded_bytes(), [b'-' | b'@', ..]))
}

/// Writes the copy at [`COPY`] in a new folder. It uses the address of the function to `keep`.
pub fn write_copy(
    source: &Source,
    stored: Option<Vec<u8>>,
    keep: Option<&str>,
) -> std::io::Result<TempDir> {
    // Clang 23 takes no numeric escape here, so every other character stands for itself.
    let name = (source.path().display().to_string())
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
        .replace('\r', "\\r");
    let bytes = stored.as_deref().unwrap_or(source.text().as_bytes());
    let mut text = format!("#line 1 \"{name}\"\n").into_bytes();
    text.extend(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    if let Some(name) = keep {
        let pointer = match Language::of(source) {
            Some(Language::Cpp) => "auto __entry = &",
            _ => "void *__entry = (void *)",
        };
        let name = name.replace("(anonymous namespace)::", "");
        text.extend(format!("\n\n__attribute__((used)) static {pointer}{name};\n").bytes());
    }
    let folder = tempfile::Builder::new().prefix("bowyer").tempdir()?;
    let path = folder.path().join(COPY);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    fs::write(path, text)?;
    Ok(folder)
}
