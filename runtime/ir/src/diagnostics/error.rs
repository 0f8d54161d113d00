//! The one error type: a cause, and the place in the user's text where there is one.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;

pub type Result<T> = std::result::Result<T, Error>;

const INTERNAL: &str = "this is a bug in Bowyer, not in the program";

/// Bad input, or a fault in a running program. It displays as rustc's errors do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    place: Option<Place>,
    note: Option<String>,
    help: Option<String>,
    quotation: Option<String>,
}

/// One line of a file, with a part of it underlined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    pub text: String,
    /// Bytes of `text`.
    pub span: Range<usize>,
}

impl Error {
    /// An error with no place. `Source::error` makes one with a place.
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Error(Box::new(Details {
            message: message.into(),
            place: None,
            note: None,
            help: None,
            quotation: None,
        }))
    }

    /// A fault of Bowyer's own, caught before it could do harm.
    #[doc(hidden)]
    pub fn internal(message: String) -> Self {
        Error::new(message).note(INTERNAL)
    }

    #[doc(hidden)]
    pub fn is_internal(&self) -> bool {
        self.0.note.as_deref() == Some(INTERNAL)
    }

    /// Adds a fact that helps to understand it.
    #[doc(hidden)]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        let earlier = self.0.note.take().map(|it| it + "\n");
        self.0.note = Some(earlier.unwrap_or_default() + &note.into());
        self
    }

    pub(super) fn at(mut self, place: Option<Place>) -> Self {
        self.0.place = place;
        self
    }

    /// Adds what the user might do about it.
    #[doc(hidden)]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds what another program said, to be shown first and as it stands.
    #[doc(hidden)]
    pub fn quoting(mut self, text: String) -> Self {
        self.0.quotation = Some(text);
        self
    }

    /// Whether it shows a line of this text.
    #[doc(hidden)]
    pub fn is_in(&self, text: &str) -> bool {
        let shown = |place: &Place| text.lines().nth(place.line as usize - 1) == Some(&place.text);
        self.0.place.as_ref().is_some_and(shown)
    }

    /// Suggests the candidate nearest to a misspelt `word`, if any is near.
    #[doc(hidden)]
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let word = word.to_lowercase();
        let near = word.len().div_ceil(3);
        let nearest = candidates
            .into_iter()
            .filter(|candidate| candidate.len().abs_diff(word.len()) <= near)
            .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
            .min();
        match nearest {
            Some((distance, name)) if distance <= near => {
                self.help(format!("did you mean `{name}`?"))
            }
            _ => self,
        }
    }

    /// The cause alone, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line at fault, counted from 1, if the error has a place.
    pub fn line(&self) -> Option<u32> {
        self.0.place.as_ref().map(|place| place.line)
    }

    /// What [`fmt::Display`] gives, in a terminal's colours.
    pub fn coloured(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let details = &*self.0;
        let mut group = Group::with_title(Level::ERROR.primary_title(&details.message));
        if let Some(place) = &details.place {
            group = group.element(
                Snippet::source(&place.text)
                    .path(&place.file)
                    .line_start(place.line as usize)
                    .annotation(AnnotationKind::Primary.span(place.span.clone())),
            );
        }
        if let Some(note) = &details.note {
            group = group.element(Level::NOTE.message(note));
        }
        if let Some(help) = &details.help {
            group = group.element(Level::HELP.message(help));
        }
        details.quotation.clone().unwrap_or_default() + &renderer.render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl std::error::Error for Error {}
