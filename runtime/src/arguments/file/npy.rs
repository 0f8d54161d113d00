//! NumPy's `.npy` files.

use crate::arguments::array::{self, Array};
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::{Element, Scalar};
use npyz::{DType, Endianness, NpyHeader, TypeChar, TypeStr, WriteOptions, WriterBuilder};

/// The numbers come in C's order, whichever the file has. A complex number is two.
pub fn read(mut bytes: &[u8], element: &Element, name: &str) -> Result<Array> {
    let refuse =
        |cause: String| Error::new(format!("cannot read {name} as a NumPy array: {cause}"));
    check_header(bytes).map_err(|cause| refuse(cause.into()))?;
    let header = NpyHeader::from_reader(&mut bytes).map_err(|cause| refuse(cause.to_string()))?;
    let dtype = header.dtype();
    let (DType::Plain(stored), Some((ty, parts))) = (&dtype, number_type(&dtype)) else {
        return Err(refuse(format!("its type is {}", dtype.descr()))
            .help("convert it to integers, `bool`, `float32` or `float64`, with `astype`"));
    };
    let size = ty.bytes() as usize;
    if Some(bytes.len() as u64) != header.len().checked_mul((size * parts) as u64) {
        let (count, length) = (header.len(), bytes.len());
        return Err(refuse(format!(
            "its header gives {count} elements, but {length} bytes follow"
        )));
    }
    let number = |index: usize| {
        let start = (stored_position(&header, index / parts) * parts + index % parts) * size;
        let mut word = [0; 8];
        word[..size].copy_from_slice(&bytes[start..][..size]);
        if stored.endianness() == Endianness::Big {
            word[..size].reverse();
        }
        ty.read(&word)
    };
    let mut shape = header.shape().to_vec();
    shape.extend((parts > 1).then_some(parts as u64));
    Ok(Array {
        shape: Some(shape),
        ..array::collect((0..bytes.len() / size).map(number), element, name)?
    })
}

/// The header is a Python expression. Its parser recurses on brackets, and multiplies the
/// dimensions unchecked, so both are bounded first.
fn check_header(bytes: &[u8]) -> std::result::Result<(), &'static str> {
    let (length, rest) = match *bytes {
        [0x93, _, _, _, _, _, 1, _, a, b, ref rest @ ..] => ([a, b, 0, 0], rest),
        [0x93, _, _, _, _, _, _, _, a, b, c, d, ref rest @ ..] => ([a, b, c, d], rest),
        _ => return Err("it does not start as a .npy file does"),
    };
    let text = rest.get(..u32::from_le_bytes(length) as usize);
    let text = String::from_utf8_lossy(text.ok_or("it ends within its header")?);
    if text.contains('[') {
        return Err("it holds records; save those with `tofile`, in a .bin file");
    }
    let words = text.split(|c: char| !c.is_alphanumeric());
    let mut numbers = words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let size = numbers.try_fold(1u64, |size, it| {
        size.checked_mul(it.parse::<u64>().ok()?.max(1))
    });
    match size.is_some() && text.matches(['(', '{', '+', '-']).count() <= 4 {
        true => Ok(()),
        false => Err("its header is damaged"),
    }
}

/// The type of the numbers, and how many make an element.
fn number_type(dtype: &DType) -> Option<(Scalar, usize)> {
    let DType::Plain(stored) = dtype else {
        return None;
    };
    Some(match (stored.type_char(), stored.size_field()) {
        (TypeChar::Bool, 1) => (Scalar::Bool, 1),
        (kind @ (TypeChar::Int | TypeChar::Uint), size @ (1 | 2 | 4 | 8)) => {
            (Scalar::integer(kind == TypeChar::Int, 8 * size as u8), 1)
        }
        (TypeChar::Float, 2) => (Scalar::Half, 1),
        (TypeChar::Float, 4) => (Scalar::Float, 1),
        (TypeChar::Float, 8) => (Scalar::Double, 1),
        (TypeChar::Complex, 8) => (Scalar::Float, 2),
        (TypeChar::Complex, 16) => (Scalar::Double, 2),
        _ => return None,
    })
}

/// Where in the file the element lies that C's order puts at `index`.
fn stored_position(header: &NpyHeader, index: usize) -> usize {
    let (mut rest, mut position) = (index as u64, 0);
    for (length, stride) in header.shape().iter().zip(header.strides()).rev() {
        position += rest % length * stride;
        rest /= length;
    }
    position as usize
}

/// An array keeps the shape that it was read with. Otherwise each struct is a row.
pub fn write(array: &Array) -> std::result::Result<Vec<u8>, String> {
    let (ty, element) = (array.uniform_type()?, &array.element);
    let kind = match ty {
        Scalar::Bool => 'b',
        Scalar::Integer { signed: true, .. } => 'i',
        Scalar::Integer { .. } | Scalar::Address => 'u',
        Scalar::Half | Scalar::Float | Scalar::Double => 'f',
        Scalar::BFloat => return Err("NumPy has no `__bf16`".into()),
    };
    let order = if ty.bytes() == 1 { '|' } else { '<' };
    let stored: TypeStr = (format!("{order}{kind}{}", ty.bytes()).parse()).expect("NumPy has it");
    let mut shape = vec![(array.bytes.len() / element.bytes()) as u64];
    shape.extend((element.width() > 1).then_some(element.width() as u64));
    let mut file = WriteOptions::new_header_only()
        .dtype(DType::Plain(stored))
        .shape(array.shape.as_ref().unwrap_or(&shape))
        .writer(Vec::new())
        .write_header_only()
        .map_err(|cause| cause.to_string())?;
    for (offset, _) in element
        .slots()
        .take_while(|slot| slot.0 < array.bytes.len())
    {
        file.extend(&array.bytes[offset..][..ty.bytes() as usize]);
    }
    Ok(file)
}
