//! Array files. The extension tells the format, and any that is not known means text.

mod npy;
mod table;
mod text;
mod wav;

use super::array::Array;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{Element, Scalar};
use std::path::Path;

#[derive(PartialEq)]
enum Format {
    Text { separator: &'static str },
    Raw,
    Npy,
    Wav,
}

impl Format {
    fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.as_encoded_bytes() {
            b"bin" | b"raw" | b"pcm" => Format::Raw,
            b"npy" => Format::Npy,
            b"wav" => Format::Wav,
            b"tsv" => Format::Text { separator: "\t" },
            // The space keeps the comma from reading as part of a number.
            _ => Format::Text { separator: ", " },
        }
    }
}

pub fn read(path: &Path, element: &Element) -> Result<Array> {
    let name = path.display().to_string();
    let array = match Format::of(path) {
        Format::Raw => read_raw(Source::read_bytes(path)?, element, &name)?,
        Format::Npy => npy::read(&Source::read_bytes(path)?, element, &name)?,
        Format::Wav => wav::read(&Source::read_bytes(path)?, element, &name)?,
        Format::Text { .. } => {
            let source = Source::decode(path, &Source::read_bytes(path)?).map_err(|error| {
                error.help("a binary array's name ends in .bin, .raw, .pcm, .npy or .wav")
            })?;
            text::read(&source, element)?
        }
    };
    if array.bytes.is_empty() {
        return Err(Error::new(format!("{name} is empty: it holds no numbers"))
            .help("for an array of N zeros, give `zeros:N`"));
    }
    Ok(array)
}

fn read_raw(mut bytes: Vec<u8>, element: &Element, name: &str) -> Result<Array> {
    let (length, size) = (bytes.len(), element.bytes());
    if !length.is_multiple_of(size) {
        return Err(Error::new(format!(
            "{name} has {length} bytes, which do not fill whole elements of {size} bytes each"
        )));
    }
    for (offset, ty) in element.slots().take_while(|slot| slot.0 < length) {
        if ty == Scalar::Bool {
            bytes[offset] = bytes[offset].min(1);
        }
    }
    Ok(Array::new(element, bytes))
}

impl Array {
    /// The bytes of a file of this name that holds the array. It reads back as the same array.
    pub fn to_file(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let path = path.as_ref();
        let written = match Format::of(path) {
            Format::Raw => Ok(self.bytes.clone()),
            _ if self.element.is_opaque() => {
                Err("numbers cannot describe its elements, so it needs a `.bin` file".into())
            }
            Format::Npy => npy::write(self),
            Format::Wav => wav::write(self),
            Format::Text { separator } => Ok(text::write(self, separator).into_bytes()),
        };
        written.map_err(|cause| {
            Error::new(format!(
                "cannot save the array as {}: {cause}",
                path.display()
            ))
        })
    }

    /// The type of all its numbers, or the cause of refusal if they differ.
    fn uniform_type(&self) -> std::result::Result<Scalar, String> {
        let slots = self.element.slots().take(self.element.width());
        let mut types = slots.map(|(_, ty)| ty);
        let first = types.next().filter(|&first| types.all(|ty| ty == first));
        first.ok_or_else(|| "its members have different types, so it needs text or `.bin`".into())
    }
}
