//! Numbers as text, and their conversion to a declared type. An `Err` holds the cause of refusal.

use bowyer_ir::{Number, Scalar};

/// Reads a number that is meant for this type, so that a float is rounded only once.
pub fn parse(text: &str, ty: Scalar) -> Result<Number, String> {
    let signed = text.replacen('\u{2212}', "-", 1);
    let sign = if signed.starts_with('-') { -1 } else { 1 };
    let digits = signed.strip_prefix(['-', '+']).unwrap_or(&signed);
    let too_large = || does_not_fit(text, ty);
    if let Some(hex) = (digits.strip_prefix("0x").or(digits.strip_prefix("0X")))
        .filter(|hex| !hex.is_empty() && hex.bytes().all(|it| it.is_ascii_hexdigit()))
    {
        if ty.is_float() {
            return Err(format!(
                "`{text}` may be the value of a floating-point number or its bits: write it in decimal"
            ));
        }
        let magnitude = i128::from_str_radix(hex, 16).map_err(|_| too_large())?;
        return Ok(Number::Integer(sign * magnitude));
    }
    if ty == Scalar::Bool
        && let Ok(truth) = text.to_ascii_lowercase().parse::<bool>()
    {
        return Ok(Number::Integer(truth.into()));
    }
    let double: f64 = (signed.parse()).map_err(|_| format!("`{text}` is not a number"))?;
    let is_named = digits.starts_with(char::is_alphabetic);
    match ty {
        _ if is_named => Ok(Number::Double(double)),
        Scalar::Float => match signed.parse::<f32>() {
            Ok(float) if float.is_finite() => Ok(Number::Float(float)),
            _ => Err(too_large()),
        },
        Scalar::Half | Scalar::BFloat | Scalar::Double | Scalar::Bool if double.is_finite() => {
            Ok(Number::Double(double))
        }
        _ if double.abs() > 1e20 => Err(too_large()),
        _ => (whole(digits).map(|magnitude| Number::Integer(sign * magnitude)))
            .ok_or_else(|| not_whole(text, ty)),
    }
}

/// Whether the text is a number for some type.
pub fn is_number(text: &str) -> bool {
    parse(text, Scalar::Bool).is_ok() || text.parse::<f64>().is_ok()
}

/// The value of an unsigned decimal such as `12`, `12.0` or `1.2e+01`, if it is whole. A double
/// would lose the low digits of a 64-bit integer.
fn whole(decimal: &str) -> Option<i128> {
    let (mantissa, exponent) = decimal.split_once(['e', 'E']).unwrap_or((decimal, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [integer, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros =
        i64::from(exponent.parse::<i32>().ok()?) + integer.len() as i64 - significant.len() as i64;
    let scale = 10i128.checked_pow(zeros.try_into().ok()?)?;
    significant.parse::<i128>().ok()?.checked_mul(scale)
}

/// The number's bits as a value of this type, with a signed integer's sign extended.
///
/// An integer must fit the signed or the unsigned form of the type, and is then converted as in C.
pub fn encode(number: Number, ty: Scalar) -> Result<u64, String> {
    let double = as_double(number);
    let integer = match (number, ty) {
        (_, Scalar::Bool) if !double.is_nan() => return Ok((double != 0.0).into()),
        _ if ty.is_float() => return encode_float(number, ty),
        (Number::Integer(integer), _) => integer,
        _ if double.fract() == 0.0 => double as i128,
        _ => return Err(not_whole(&number.to_string(), ty)),
    };
    let bits = 8 * ty.bytes();
    if !(-1 << (bits - 1)..1 << bits).contains(&integer) {
        return Err(does_not_fit(&number.to_string(), ty));
    }
    match ty.read(&integer.to_le_bytes()) {
        Number::Integer(converted) => Ok(converted as u64),
        _ => unreachable!("the type is an integer's"),
    }
}

fn encode_float(number: Number, ty: Scalar) -> Result<u64, String> {
    let double = as_double(number);
    let bits = match (number, ty) {
        (_, Scalar::Half) => half::f16::from_f64(double).to_bits().into(),
        (_, Scalar::BFloat) => half::bf16::from_f64(double).to_bits().into(),
        (Number::Integer(integer), Scalar::Float) => (integer as f32).to_bits().into(),
        (_, Scalar::Float) => (double as f32).to_bits().into(),
        _ => double.to_bits(),
    };
    if double.is_finite() && as_double(ty.read(&bits.to_le_bytes())).is_infinite() {
        return Err(does_not_fit(&number.to_string(), ty));
    }
    Ok(bits)
}

pub fn as_double(number: Number) -> f64 {
    match number {
        Number::Integer(integer) => integer as f64,
        Number::Float(float) => float.into(),
        Number::Double(double) => double,
    }
}

/// The type, as a message names it.
pub fn describe(ty: Scalar) -> String {
    match ty {
        Scalar::Bool => "a `_Bool`".into(),
        Scalar::Half | Scalar::BFloat => "a floating-point number of 16 bits".into(),
        Scalar::Float => "a `float`".into(),
        Scalar::Double => "a `double`".into(),
        _ => format!("an integer of {} bits", 8 * ty.bytes()),
    }
}

fn does_not_fit(text: &str, ty: Scalar) -> String {
    format!("{text} does not fit {}", describe(ty))
}

fn not_whole(text: &str, ty: Scalar) -> String {
    format!("{text} is not a whole number, as {} must be", describe(ty))
}
