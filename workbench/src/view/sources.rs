//! The source text that a page carries.

use bowyer_runtime::Source;
use bowyer_runtime::inspect::Code;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// Of a file with more lines, only those that gave instructions are shown.
const MOST_LINES: usize = 20_000;
/// In characters. The rest of a line is left out.
const LONGEST_LINE: usize = 400;

#[derive(Serialize)]
pub struct File {
    path: String,
    /// Each with its number.
    lines: Vec<(u32, String)>,
}

/// In the order of [`Code::files`]. A page may be passed on, so of a file that the user did not
/// name, such as a header, it holds only the lines that gave instructions, functions or loops.
pub fn files(code: &Code, given: &[Source]) -> Vec<File> {
    let mut used = vec![BTreeSet::new(); code.files.len()];
    let instructions = code.bundles.iter().flatten().map(|it| it.location);
    let regions = code
        .regions
        .values()
        .flat_map(|it| [it.location, it.site()]);
    for at in instructions.chain(regions).flatten() {
        used[at.file].insert(at.line);
    }
    let file = |(path, used): (&String, BTreeSet<u32>)| {
        let is_this = |it: &&Source| is_same_file(it.path(), Path::new(path));
        let lines = match given.iter().find(is_this) {
            Some(source) if source.text().lines().count() <= MOST_LINES => lines(source, |_| true),
            Some(source) => lines(source, |line| used.contains(&line)),
            None if used.is_empty() || !Path::new(path).is_file() => Vec::new(),
            None => Source::read(path).map_or(Vec::new(), |it| lines(&it, |n| used.contains(&n))),
        };
        let path = path.clone();
        File { path, lines }
    };
    code.files.iter().zip(used).map(file).collect()
}

/// Clang may spell a path otherwise than the user did.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let both = one.canonicalize().ok().zip(other.canonicalize().ok());
    one == other || both.is_some_and(|(one, other)| one == other)
}

fn lines(source: &Source, is_wanted: impl Fn(u32) -> bool) -> Vec<(u32, String)> {
    let wanted = (1..).zip(source.text().lines());
    let shorten = |(number, text): (u32, &str)| match text.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => (number, format!("{}…", &text[..end])),
        None => (number, text.to_owned()),
    };
    wanted.filter(|it| is_wanted(it.0)).map(shorten).collect()
}

/// The names in comments such as `# 12: main bb3`, which the compiler writes, by bundle.
pub fn labels(listing: &Source) -> HashMap<usize, &str> {
    let comments = (listing.text().lines()).filter_map(|line| line.strip_prefix("# "));
    let pairs = comments.filter_map(|comment| comment.split_once(": "));
    let labels = pairs.filter_map(|(bundle, name)| Some((bundle.parse().ok()?, name)));
    labels.collect()
}
