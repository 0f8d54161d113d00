//! Refuses an output that would destroy something. Every command checks all of its outputs here,
//! before it writes anything.

use super::failure::Failure;
use super::files;
use same_file::Handle;
use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The extensions of files that people write by hand, apart from YAML.
const SOURCE_EXTENSIONS: [&str; 17] = [
    "kc", "c", "h", "cpp", "cc", "cxx", "c++", "hpp", "hh", "hxx", "inc", "inl", "ll", "mir", "il",
    "ir", "s",
];

/// The kinds of YAML file, each with a top-level key that only it has.
const YAML_KINDS: [(&str, &str); 5] = [
    ("tile", "isa:"),
    ("isa", "extends:"),
    ("isa", "operations:"),
    ("space", "programs:"),
    ("specsgen", "instruction-set:"),
];

/// A file that a command is going to write.
#[derive(Clone)]
pub struct Output<'a> {
    pub path: &'a Path,
    kind: &'a str,
}

impl<'a> Output<'a> {
    /// `kind` is the usual extension for what is written, or one of the [`YAML_KINDS`]. Some outputs
    /// are also languages that Bowyer reads, and each may replace a file of its own kind: a listing
    /// replaces an `.s` file, and a tile replaces a tile.
    pub fn new(path: &'a Path, kind: &'a str) -> Self {
        Output { path, kind }
    }

    /// For an option that may not have been given.
    pub fn of(path: &'a Option<PathBuf>, kind: &'a str) -> Option<Self> {
        Some(Output::new(path.as_deref()?, kind))
    }

    fn is_source_of_other_kind(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension != "yaml" && extension != "yml" {
            return extension != self.kind && SOURCE_EXTENSIONS.iter().any(|&it| extension == it);
        }
        let text = bowyer_specgen::yaml::read_text(path).unwrap_or_default();
        let has_key = |key| text.lines().any(|line| line.starts_with(key));
        YAML_KINDS.iter().all(|it| it.0 != self.kind)
            || (YAML_KINDS.iter()).any(|&(kind, key)| kind != self.kind && has_key(key))
    }
}

/// Refuses an output that is an input, a source file or another output, or could never be written.
pub fn check<'a>(
    outputs: impl IntoIterator<Item = Output<'a>>,
    inputs: &[impl AsRef<Path>],
) -> Result<(), Failure> {
    let mut earlier: Vec<PathBuf> = Vec::new();
    for output in outputs.into_iter().filter(|it| it.path != "-") {
        let path = output.path;
        let refuse = |cause| {
            Err(Failure::Usage(format!(
                "the output {} {cause}",
                path.display()
            )))
        };
        (inputs.iter()).try_for_each(|input| check_differs(path, input.as_ref()))?;
        // A stream is appended to, so several outputs can share one.
        if files::is_stream(path) {
            continue;
        }
        let resolved = files::resolve(path).map_err(|cause| files::cannot_write(path, &cause))?;
        if is_redirected(path, Handle::stdin()) {
            return refuse("is also an input");
        }
        let is_taken = |other: &PathBuf| *other == resolved || is_same_file(path, other);
        if earlier.iter().any(is_taken)
            || is_redirected(path, Handle::stdout())
            || is_redirected(path, Handle::stderr())
        {
            return refuse("is also another output");
        }
        if path.is_file()
            && [path, &resolved]
                .iter()
                .any(|it| output.is_source_of_other_kind(it))
        {
            return refuse(
                "would replace a source file; delete that first, or choose another name",
            );
        }
        earlier.push(resolved);
    }
    Ok(())
}

pub fn check_differs(output: &Path, input: &Path) -> Result<(), Failure> {
    match output != "-" && is_same_file(output, input) {
        true => Err(Failure::Usage(format!(
            "the output {} is also an input",
            output.display()
        ))),
        false => Ok(()),
    }
}

type Check = dyn Fn(&Path) -> Result<(), bowyer::Error>;

/// Refuses an output that is an included header, which is only known once clang has run.
pub struct HeaderGuard {
    /// `None` if no output exists yet, so that none can be included.
    check: Option<Box<Check>>,
    refusal: Rc<OnceCell<String>>,
}

impl HeaderGuard {
    pub fn new(outputs: &[Output]) -> Self {
        let paths = outputs.iter().map(|output| output.path.to_owned());
        let existing: Vec<_> = paths.filter(|path| path != "-" && path.is_file()).collect();
        let (refusal, is_needed) = (Rc::new(OnceCell::new()), !existing.is_empty());
        let shared = refusal.clone();
        let check = move |header: &Path| match existing.iter().find(|it| is_same_file(it, header)) {
            Some(path) => {
                let cause = || format!("the output {} is also an input", path.display());
                Err(bowyer::Error::new(shared.get_or_init(cause)))
            }
            None => Ok(()),
        };
        let check = is_needed.then(|| Box::new(check) as Box<Check>);
        HeaderGuard { check, refusal }
    }

    pub fn check(&self) -> Option<&Check> {
        self.check.as_deref()
    }

    /// Present once the check has failed.
    pub fn refusal(&self) -> Option<Failure> {
        self.refusal.get().cloned().map(Failure::Usage)
    }
}

/// Only regular files are compared, since opening a pipe would disturb it.
fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

/// Whether the shell has connected one of the standard streams to this file.
fn is_redirected(path: &Path, stream: io::Result<Handle>) -> bool {
    path.is_file()
        && stream.is_ok_and(|stream| Handle::from_path(path).is_ok_and(|it| it == stream))
}
