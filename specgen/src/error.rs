//! What is wrong with a spec, rendered as rustc would.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;

/// One or more errors in a tile or ISA file. `Display` shows each with its source line.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    reports: Vec<String>,
}

/// One error, placed in a file's text.
#[derive(Default)]
pub(crate) struct Report {
    pub message: String,
    pub span: Range<usize>,
    pub label: String,
    /// The other side of a conflict.
    pub other: Option<(Range<usize>, String)>,
    pub help: Option<String>,
}

impl Error {
    /// An error with no place in a file.
    pub(crate) fn plain(message: impl fmt::Display) -> Error {
        Error {
            reports: vec![format!("error: {message}")],
        }
    }

    pub(crate) fn in_file(
        path: &str,
        text: &str,
        reports: impl IntoIterator<Item = Report>,
    ) -> Error {
        let render = |report: Report| {
            let label = Some(report.label).filter(|label| !label.is_empty());
            let primary = AnnotationKind::Primary.span(report.span).label(label);
            let other = report
                .other
                .map(|(span, label)| AnnotationKind::Context.span(span).label(label));
            let snippet = Snippet::source(text)
                .path(path)
                .annotation(primary)
                .annotations(other);
            let help = report.help.map(|help| Level::HELP.message(help));
            let group = Level::ERROR
                .primary_title(report.message)
                .element(snippet)
                .elements(help);
            Renderer::plain().render(&[group])
        };
        Error {
            reports: reports.into_iter().map(render).collect(),
        }
    }

    pub(crate) fn and(mut self, other: Error) -> Error {
        self.reports.extend(other.reports);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reports.join("\n\n"))
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` stay readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}

/// Advice for an unknown name: the nearest known one, or else the choices.
pub(crate) fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let name: String = name.to_lowercase().chars().take(64).collect();
    let distance = |other: &str| strsim::damerau_levenshtein(&name, &other.to_lowercase());
    match known.iter().min_by_key(|other| distance(other)) {
        Some(nearest) if distance(nearest) <= name.len().div_ceil(3) => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("the choices are `{}`", known.join("`, `")),
        None => "there are none to choose from".into(),
    }
}
