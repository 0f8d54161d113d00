//! What the compiler knows of `printf`'s formats, so that a program links no more than it needs.

use bowyer_model::DataType;

/// Which argument is the format, if the function belongs to the `printf` family.
pub fn position(function: &str) -> Option<usize> {
    match function.strip_prefix('v').unwrap_or(function) {
        "printf" => Some(0),
        "fprintf" | "sprintf" => Some(1),
        "snprintf" => Some(2),
        _ => None,
    }
}

/// Whether the format does without the features that the library's `format.h` calls rare.
pub fn is_plain(format: &[u8]) -> bool {
    fn skip<'a>(text: &'a [u8], set: &[u8]) -> &'a [u8] {
        &text[text.iter().take_while(|byte| set.contains(byte)).count()..]
    }
    fn skip_count(text: &[u8]) -> &[u8] {
        text.strip_prefix(b"*").unwrap_or(skip(text, b"0123456789"))
    }
    let mut bytes = format.iter();
    while bytes.any(|&byte| byte == b'%') {
        let field = bytes.as_slice();
        let rest = skip_count(skip(field, b"-+ #0'"));
        let rest = rest.strip_prefix(b".").map_or(rest, skip_count);
        let sizes = ["hh", "ll", "h", "l", "j", "z", "t", "L"];
        let sized = (sizes.iter()).find_map(|size| rest.strip_prefix(size.as_bytes()));
        bytes = match (field, rest, sized.unwrap_or(rest)) {
            ([b'%', rest @ ..], ..) | (_, [b'c' | b's', rest @ ..], _) => rest.iter(),
            (.., [letter, rest @ ..]) if b"diouxXpaAeEfFgG".contains(letter) => rest.iter(),
            _ => return false,
        };
    }
    true
}

/// A part of a format that the tile can print by itself.
pub enum Piece<'a> {
    Text(&'a [u8]),
    Number(DataType),
    Byte,
    String,
}

/// `None` unless the tile can print every part by itself.
pub fn pieces(mut format: &[u8]) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        pieces.push(Piece::Text(&format[..percent]));
        let (piece, rest) = match &format[percent + 1..] {
            [b'd' | b'i', rest @ ..] | [b'l' | b'z', b'd' | b'i', rest @ ..] => {
                (Piece::Number(DataType::S32), rest)
            }
            [b'u', rest @ ..] | [b'l' | b'z', b'u', rest @ ..] => {
                (Piece::Number(DataType::U32), rest)
            }
            [b'c', rest @ ..] => (Piece::Byte, rest),
            [b's', rest @ ..] => (Piece::String, rest),
            [b'%', rest @ ..] => (Piece::Text(b"%"), rest),
            _ => return None,
        };
        pieces.push(piece);
        format = rest;
    }
    pieces.push(Piece::Text(format));
    Some(pieces)
}

#[cfg(test)]
mod tests {
    use super::is_plain;

    #[test]
    fn rare_features_are_told_from_plain_ones() {
        for plain in ["", "100%% $", "%-08.3lld %*.*s", "%hhx%c%Lg", "%%n"] {
            assert!(is_plain(plain.as_bytes()), "{plain}");
        }
        for rare in [
            "%", "%d %2$d", "%*1$d", "%ls", "%lc", "%n", "%b", "%5%", "%1-d", "%hhhd",
        ] {
            assert!(!is_plain(rare.as_bytes()), "{rare}");
        }
    }
}
