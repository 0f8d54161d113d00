//! The values of integer, character and string constants.

use super::dialect::unsupported;
use super::lex::Token;
use super::types::Integer;
use bowyer_ir::diagnostics::{Result, Source};

/// The value, and the first type that C allows it and that holds it.
pub fn integer(source: &Source, token: Token) -> Result<(u64, Integer)> {
    let text = token.text.to_ascii_lowercase();
    let number = text.trim_end_matches(['u', 'l']);
    let suffix = &text[number.len()..];
    let (radix, digits) = match number.as_bytes() {
        [b'0', b'x', ..] => (16, &number[2..]),
        [b'0', b'b', ..] => (2, &number[2..]),
        [b'0', ..] => (8, number),
        _ => (10, number),
    };
    if text.contains('.') || radix == 10 && text.contains('e') {
        return Err(unsupported(source, token.site, "floating point"));
    }
    let is_suffix = ["", "u", "l", "ul", "lu", "ll", "ull", "llu"].contains(&suffix);
    let Some(value) = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| is_suffix)
    else {
        return Err(source.error_in(
            token.site,
            format!("`{}` is not an integer of at most 64 bits", token.text),
        ));
    };
    let is_unsigned = suffix.contains('u');
    let fits = |ty: &Integer| {
        let allowed = if ty.signed {
            !is_unsigned
        } else {
            is_unsigned || radix != 10
        };
        allowed
            && (ty.bits == 64 || !suffix.contains("ll"))
            && value
                .checked_shr(u32::from(ty.bits) - u32::from(ty.signed))
                .unwrap_or(0)
                == 0
    };
    let found = [Integer::INT, Integer::UNSIGNED, Integer::new(true, 64)]
        .into_iter()
        .find(fits);
    Ok((value, found.unwrap_or(Integer::new(false, 64))))
}

pub fn character(source: &Source, token: Token) -> Result<i8> {
    match string(source, token)?[..] {
        [byte] => Ok(byte as i8),
        _ => Err(source.error_in(token.site, "a character constant holds exactly one byte")),
    }
}

/// Without a closing zero.
pub fn string(source: &Source, token: Token) -> Result<Vec<u8>> {
    let mut rest = token.text[1..token.text.len() - 1].bytes().peekable();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let (radix, longest) = if rest.next_if_eq(&b'x').is_some() {
            (16, usize::MAX)
        } else {
            (8, 3)
        };
        let digits =
            std::iter::from_fn(|| rest.next_if(|&digit| char::from(digit).is_digit(radix)));
        let digits: String = digits.take(longest).map(char::from).collect();
        let escaped = if radix == 16 || !digits.is_empty() {
            u8::from_str_radix(&digits, radix).ok()
        } else {
            match rest.next() {
                Some(b'\n') => continue,
                Some(same @ (b'\\' | b'\'' | b'"' | b'?')) => Some(same),
                // The control characters from 7 on, in order.
                letter => b"abtnvfr"
                    .iter()
                    .position(|&known| Some(known) == letter)
                    .map(|index| index as u8 + 7),
            }
        };
        bytes.push(
            escaped.ok_or_else(|| source.error_in(token.site, "this holds an invalid escape"))?,
        );
    }
    Ok(bytes)
}
