//! Sound in `.wav` files. Samples are not scaled, and channels stay interleaved.

use crate::arguments::array::{self, Array};
use crate::arguments::number;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::{Element, Number, Scalar};
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use std::io::Cursor;

/// A file stores 8-bit samples with this added. An array of `unsigned char` holds them so too.
const BIAS: i32 = 128;
const BYTE: Scalar = Scalar::integer(false, 8);

pub fn read(bytes: &[u8], element: &Element, name: &str) -> Result<Array> {
    let refuse = |cause| Error::new(format!("cannot read {name} as a WAV file: {cause}"));
    let mut reader = WavReader::new(bytes).map_err(refuse)?;
    let spec = reader.spec();
    let is_float = spec.sample_format == SampleFormat::Float;
    let ty = element.slots().next().map_or(Scalar::Double, |slot| slot.1);
    // A quiet recording would pass the test of each number, and a loud one would wrap or fail.
    if !ty.is_float() && (is_float || u32::from(spec.bits_per_sample) > 8 * ty.bytes()) {
        let kind = if is_float { "floating-point " } else { "" };
        return Err(Error::new(format!(
            "{name} has {}-bit {kind}samples, which do not fit {}",
            spec.bits_per_sample,
            number::describe(ty)
        )));
    }
    let bias = if ty == BYTE { BIAS } else { 0 };
    let samples: hound::Result<Vec<_>> = if is_float {
        reader.samples().map(|it| it.map(Number::Float)).collect()
    } else {
        let integer = |sample: i32| Number::Integer((sample + bias).into());
        reader.samples().map(|it| it.map(integer)).collect()
    };
    Ok(Array {
        sound: Some(spec),
        ..array::collect(samples.map_err(refuse)?, element, name)?
    })
}

/// Integer samples keep the width of the file that was read, so that they sound as loud.
pub fn write(array: &Array) -> std::result::Result<Vec<u8>, String> {
    let ty = array.uniform_type()?;
    let model = (array.sound).ok_or("no argument is a .wav file, to give the sample rate")?;
    let (sample_format, bits_per_sample) = match (ty, model.sample_format) {
        (Scalar::Float, _) => (SampleFormat::Float, 32),
        (
            Scalar::Integer {
                bits: bits @ ..=32, ..
            },
            _,
        ) => (SampleFormat::Int, model.bits_per_sample.min(bits.into())),
        _ => return Err(format!("a sample cannot be {}", number::describe(ty))),
    };
    let spec = WavSpec {
        sample_format,
        bits_per_sample,
        ..model
    };
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, spec).map_err(|cause| cause.to_string())?;
    let bias = if ty == BYTE { BIAS } else { 0 };
    for (index, number) in array.numbers().enumerate() {
        let written = match number {
            Number::Integer(sample) => (i32::try_from(sample - i128::from(bias)))
                .map_or(Err(hound::Error::TooWide), |it| writer.write_sample(it)),
            _ => writer.write_sample(number::as_double(number) as f32),
        };
        written.map_err(|_| {
            format!("{number}, at index {index}, does not fit a sample of {bits_per_sample} bits")
        })?;
    }
    (writer.finalize())
        .map_err(|_| format!("its samples do not divide among {} channels", spec.channels))?;
    Ok(file.into_inner())
}
