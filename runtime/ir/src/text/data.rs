//! The initial contents of memory: numbers, strings, zeros and addresses between braces.

use super::cursor::{Cursor, integer, wrap};
use super::names::{SymbolNames, SymbolTable};
use crate::diagnostics::Result;
use crate::{Relocation, sign_extend};

/// The most bytes that the contents in one file may add up to. `zero` could ask for any number.
pub const MOST_BYTES: usize = 1 << 28;
/// A shorter run of zeros is printed as numbers.
const SHORTEST_ZERO_RUN: usize = 32;
const NUMBERS_PER_LINE: usize = 16;
const CHARACTERS_PER_LINE: usize = 72;

#[derive(Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// Reads `{ ... }`, and takes its size from `budget`.
pub fn parse(cursor: &mut Cursor, symbols: &SymbolTable, budget: &mut usize) -> Result<Contents> {
    let mut contents = Contents::default();
    let Contents { bytes, relocations } = &mut contents;
    let mut width = 4;
    cursor.expect("{")?;
    while !cursor.eat("}") {
        let token = cursor.token;
        if cursor.eat("\n") || cursor.eat(",") {
        } else if let "i8" | "i16" | "i32" | "i64" = token {
            width = cursor.advance()[1..].parse::<usize>().expect("digits") / 8;
        } else if cursor.eat("zero") {
            let count: u32 = cursor.integer("a number of bytes")?;
            let length = bytes.len().saturating_add(count as usize);
            if length > *budget {
                let cause = format!("the file's data exceeds {} MiB", MOST_BYTES >> 20);
                return Err(cursor.error(token, cause));
            }
            bytes.resize(length, 0);
        } else if token.starts_with('"') {
            bytes.extend(cursor.take(
                "a string whose escapes are \\n or \\ and two hex digits",
                unquote,
            )?);
        } else if token.starts_with('@') && width == 4 {
            relocations.push(Relocation {
                offset: bytes.len() as u32,
                symbol: symbols.resolve(cursor)?,
                addend: cursor.offset()?,
            });
            bytes.extend([0; 4]);
        } else {
            let bits = 8 * width as u32;
            let what = format!("a number of {bits} bits, a string, `zero` or `}}`");
            let number = cursor.take(&what, |token| wrap(integer(token)?, bits))?;
            bytes.extend(&number.to_le_bytes()[..width]);
        }
    }
    *budget = budget.saturating_sub(bytes.len());
    Ok(contents)
}

fn unquote(token: &str) -> Option<Vec<u8>> {
    let mut pieces = token.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (byte, rest) = match piece.strip_prefix('n') {
            Some(rest) => (b'\n', rest),
            None => {
                let (hex, rest) = piece.split_at_checked(2)?;
                (u8::from_str_radix(hex, 16).ok()?, rest)
            }
        };
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

/// Prints ` { ... }`, or nothing for no contents. Numbers have `width` bytes where they can.
pub fn print(
    bytes: &[u8],
    relocations: &[Relocation],
    width: usize,
    names: &SymbolNames,
) -> String {
    let mut relocations = relocations.to_vec();
    relocations.sort_by_key(|relocation| relocation.offset);
    let (mut lines, mut start) = (Vec::new(), 0);
    for relocation in relocations {
        let end = (relocation.offset as usize).max(start);
        let gap: Vec<_> = (start..end)
            .map(|at| *bytes.get(at).unwrap_or(&0))
            .collect();
        print_bytes(&gap, width, &mut lines);
        let address = names.address(relocation.symbol, relocation.addend);
        lines.push(format!("i32 {address}"));
        start = end + 4;
    }
    print_bytes(bytes.get(start..).unwrap_or_default(), width, &mut lines);
    match &lines[..] {
        [] => String::new(),
        [line] => format!(" {{ {line} }}"),
        _ => format!(" {{\n    {}\n}}", lines.join("\n    ")),
    }
}

fn print_bytes(bytes: &[u8], width: usize, lines: &mut Vec<String>) {
    let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n');
    if width == 1 && bytes.iter().all(is_text) {
        return lines.extend(bytes.chunks(CHARACTERS_PER_LINE).map(quote));
    }
    let mut rest = bytes;
    while !rest.is_empty() {
        let zeros = rest.iter().take_while(|&&byte| byte == 0).count() / width * width;
        if zeros >= SHORTEST_ZERO_RUN {
            lines.push(format!("zero {zeros}"));
            rest = &rest[zeros..];
            continue;
        }
        let width = if rest.len() < width { 1 } else { width };
        let (row, later) = rest.split_at((rest.len() / width).min(NUMBERS_PER_LINE) * width);
        let number = |bytes: &[u8]| {
            let bits = bytes.iter().rfold(0, |bits, &b| bits << 8 | u64::from(b));
            sign_extend(bits, 8 * width as u32).to_string()
        };
        let numbers: Vec<_> = row.chunks(width).map(number).collect();
        lines.push(format!("i{} {}", 8 * width, numbers.join(", ")));
        rest = later;
    }
}

fn quote(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' => format!("\\{byte:02x}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", String::from_iter(bytes.iter().map(escape)))
}
