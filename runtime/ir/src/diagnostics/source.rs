//! A user's text file, decoded, and the errors that point into it.

use super::error::{Error, Place, Result};
use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The largest file that is read, in bytes.
const SIZE_LIMIT: u64 = 64 << 20;

/// A named text, such as a program or a listing.
#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    text: String,
    /// The text is the listing of the image at `path`.
    is_disassembled: bool,
}

impl Source {
    /// Reads a file of up to 64 MiB: UTF-8, or UTF-16 with a byte-order mark.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::decode(path.as_ref(), &Self::read_bytes(path.as_ref())?)
    }

    /// Reads a file of up to 64 MiB, which need not be text.
    #[doc(hidden)]
    pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
        let name = path.display();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::new(format!("cannot read {name}: {cause}")))?;
        if bytes.len() as u64 > SIZE_LIMIT {
            let limit = SIZE_LIMIT >> 20;
            return Err(Error::new(format!("{name} is larger than {limit} MiB")));
        }
        Ok(bytes)
    }

    #[doc(hidden)]
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        let name = path.display();
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(
                Error::new(format!("{name} is not text: it holds a zero byte"))
                    .help("save it as UTF-8, or as UTF-16 with a byte-order mark"),
            );
        }
        Ok(Source::new(path, text))
    }

    /// A text that is already in memory. The extension of `path` tells its language.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let path = path.into();
        Source {
            path,
            text,
            is_disassembled: false,
        }
    }

    /// The listing of an image, whatever the extension of its `path`.
    #[doc(hidden)]
    pub fn disassembled(path: &Path, listing: String) -> Self {
        Source {
            is_disassembled: true,
            ..Source::new(path, listing)
        }
    }

    /// The path that it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text, with every line ending made `\n`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The extension that tells its language, in lower case; empty if there is none.
    #[doc(hidden)]
    pub fn extension(&self) -> String {
        if self.is_disassembled {
            return "s".into();
        }
        let extension = self.path.extension().unwrap_or_default();
        extension.to_string_lossy().to_lowercase()
    }

    /// An error that underlines these bytes of the text, as far as the end of their first line.
    #[doc(hidden)]
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at(Some(self.place(span)))
    }

    /// An error that underlines `part`, which is a slice of the text.
    #[doc(hidden)]
    pub fn error_in(&self, part: &str, message: impl Into<String>) -> Error {
        let start = (part.as_ptr() as usize).wrapping_sub(self.text.as_ptr() as usize);
        self.error(start..start.saturating_add(part.len()), message)
    }

    /// An error that underlines a whole line, counted from 1. Line 0 gives no place.
    #[doc(hidden)]
    pub fn error_on_line(&self, line: u32, message: impl Into<String>) -> Error {
        let text = line
            .checked_sub(1)
            .and_then(|n| self.text.lines().nth(n as usize));
        match text {
            Some(text) => self.error_in(text.trim(), message),
            None => Error::new(message),
        }
    }

    fn place(&self, span: Range<usize>) -> Place {
        // The end of the file is shown after its last word, not on an empty line.
        let start = self
            .text
            .floor_char_boundary(span.start.min(self.text.trim_end().len()));
        let before = &self.text[..start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let text = self.text[line_start..].lines().next().unwrap_or_default();
        let end = text.ceil_char_boundary(span.end.max(start) - line_start);
        Place {
            file: self.path.display().to_string(),
            line: before.matches('\n').count() as u32 + 1,
            text: text.to_owned(),
            span: start - line_start..end,
        }
    }
}

/// A line of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// Index into the program's files.
    pub file: u32,
    /// From 1, or 0 if unknown.
    pub line: u32,
    /// The innermost inlined call that the line lies in. `None` in the function's own code.
    pub inlined: PackedOption<InlinedCallId>,
}

/// An index into the inlined calls of the function that holds the location.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InlinedCallId(u32);
entity_impl!(InlinedCallId, "inlined");

impl Location {
    /// A line of a function's own code.
    pub fn new(file: u32, line: u32) -> Self {
        let inlined = None.into();
        Location {
            file,
            line,
            inlined,
        }
    }

    /// An error at this line of one of a program's `files`, which is read again unless it is `given`.
    #[doc(hidden)]
    pub fn error(self, files: &[String], given: &[Source], message: String) -> Error {
        let Some(file) = files.get(self.file as usize).filter(|_| self.line > 0) else {
            return Error::new(message);
        };
        let known = given.iter().find(|source| source.path() == file.as_str());
        match known.cloned().or_else(|| Source::read(file).ok()) {
            Some(source) => source.error_on_line(self.line, message),
            None => Error::new(format!("{file}:{}: {message}", self.line)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_file_line_and_text() {
        let source = Source::new("a.kc", "int x;\r\nitn y;\r\n");
        let error = source
            .error(7..10, "unknown type")
            .suggest("itn", ["char", "int"]);
        let expected = "error: unknown type\n --> a.kc:2:1\n  |\n2 | itn y;\n  | ^^^\n  |\n  \
                        = help: did you mean `int`?";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn every_span_can_be_shown() {
        for text in ["", "\n", "é\n\n\tzß \n"] {
            let source = Source::new("a.kc", text);
            for (start, end) in (0..12).flat_map(|start| (0..12).map(move |end| (start, end))) {
                assert!(
                    source
                        .error(start..end, "cause")
                        .to_string()
                        .contains("cause")
                );
            }
        }
    }

    #[test]
    fn utf16_reads_as_utf8_does() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let units = "\u{feff}é\r\n".encode_utf16();
        std::fs::write(&file, units.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        assert_eq!(Source::read(&file).unwrap().text(), "é\n");
    }
}
