//! An array argument in the tile's own layout.

use super::number;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::{Element, Number, Scalar};

/// No tile has more memory than this.
const LARGEST: usize = 1 << 30;

/// The contents of an array argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub(crate) element: Element,
    pub(crate) bytes: Vec<u8>,
    /// The dimensions of the `.npy` file that it was read from.
    pub(super) shape: Option<Vec<u64>>,
    /// The format of the `.wav` file that it was read from, or else of another argument's.
    pub(super) sound: Option<hound::WavSpec>,
}

impl Array {
    pub(super) fn new(element: &Element, bytes: Vec<u8>) -> Self {
        Array {
            element: element.clone(),
            bytes,
            shape: None,
            sound: None,
        }
    }

    pub(super) fn zeros(element: &Element, count: usize) -> Result<Self> {
        let size = count.checked_mul(element.bytes());
        let size = size.filter(|&size| size <= LARGEST);
        let size = size.ok_or_else(|| Error::new(TOO_LARGE))?;
        Ok(Array::new(element, vec![0; size]))
    }

    /// Its numbers in the order of memory, with a struct's members one after another.
    pub fn numbers(&self) -> impl Iterator<Item = Number> + '_ {
        self.element.read(&self.bytes).map(|(_, number)| number)
    }
}

const TOO_LARGE: &str = "the array is larger than 1 GiB";

/// Fills an array with one number after another.
pub struct Builder<'e> {
    element: &'e Element,
    slots: Box<dyn Iterator<Item = (usize, Scalar)> + 'e>,
    bytes: Vec<u8>,
    count: usize,
}

impl<'e> Builder<'e> {
    pub fn new(element: &'e Element) -> Result<Self> {
        if element.is_opaque() {
            return Err(Error::new(
                "numbers cannot describe the elements that this parameter points to",
            )
            .note("they are or hold pointers, unions or bit-fields, or their type is incomplete")
            .help("give their bytes in a `.bin` file, or pass `null`"));
        }
        Ok(Builder {
            element,
            slots: Box::new(element.slots()),
            bytes: Vec::new(),
            count: 0,
        })
    }

    /// Appends what `read` gives for the next number's type. An `Err` is the cause of refusal.
    pub fn push(
        &mut self,
        read: impl FnOnce(Scalar) -> std::result::Result<Number, String>,
    ) -> std::result::Result<(), String> {
        let (offset, ty) = self.slots.next().expect("the element holds a number");
        let bits = number::encode(read(ty)?, ty)?;
        if offset >= LARGEST {
            return Err(TOO_LARGE.into());
        }
        self.bytes.resize(offset, 0);
        self.bytes
            .extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
        self.count += 1;
        Ok(())
    }

    /// `name` says where the numbers came from.
    pub fn finish(mut self, name: &str) -> Result<Array> {
        let (count, width) = (self.count, self.element.width());
        if !count.is_multiple_of(width) {
            return Err(Error::new(format!(
                "{name} has {count} numbers, which do not fill whole structs of {width} numbers each"
            )));
        }
        self.bytes.resize(count / width * self.element.bytes(), 0);
        Ok(Array::new(self.element, self.bytes))
    }
}

/// The array of these numbers. `name` says where they came from.
pub fn collect(
    numbers: impl IntoIterator<Item = Number>,
    element: &Element,
    name: &str,
) -> Result<Array> {
    let mut builder = Builder::new(element)?;
    for (index, number) in numbers.into_iter().enumerate() {
        (builder.push(|_| Ok(number)))
            .map_err(|cause| Error::new(format!("at index {index} of {name}, {cause}")))?;
    }
    builder.finish(name)
}
