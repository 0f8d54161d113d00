//! What the compiler knows of `printf`'s formats, so that a program links no more than it needs.

use bowyer_ir::{Function, FunctionId, Global, GlobalId, Op, Operand, Symbol, Value};
use bowyer_model::DataType;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;

/// Whether every format that can reach the second parameter of `interpreter` is constant and plain.
/// Formats are traced backwards through calls, so a program's own wrapper of `vprintf` hides none.
pub fn are_all_plain(
    functions: &PrimaryMap<FunctionId, Function>,
    globals: &PrimaryMap<GlobalId, Global>,
    entry: FunctionId,
    interpreter: FunctionId,
    constant_string: impl Fn(Operand) -> Option<Vec<u8>>,
) -> bool {
    // What all the calls of a function pass for a parameter, unless it has callers that are unknown.
    let passed = |callee, index: usize| {
        let (symbol, mut uses) = (Symbol::Function(callee), 0);
        let mut passed = Vec::new();
        for (id, function) in functions {
            function.for_each_operand(|it| {
                uses += usize::from(matches!(it, Operand::Address(to, _) if to == symbol));
            });
            let calls = function.insts().filter(|it| it.callee() == Some(callee));
            passed.extend(calls.map(|call| (id, call.args[1 + index])));
        }
        let mut relocations = globals.values().flat_map(|it| &it.relocations);
        let is_stored = relocations.any(|it| it.symbol == symbol);
        (callee != entry && uses == passed.len() && !is_stored).then_some(passed)
    };
    let trace = || {
        let (mut pending, mut seen) = (passed(interpreter, 1)?, FxHashSet::default());
        while let Some((id, operand)) = pending.pop() {
            if !seen.insert((id, operand)) {
                continue;
            }
            let Some(value) = operand.as_value() else {
                constant_string(operand).filter(|text| is_plain(text))?;
                continue;
            };
            let function = &functions[id];
            match function.params().iter().position(|&it| it == value) {
                Some(index) => pending.extend(passed(id, index)?),
                None => pending.extend(choices(function, value)?.into_iter().map(|it| (id, it))),
            }
        }
        Some(())
    };
    trace().is_some()
}

/// The operands of which a value is one, if it is a copy, a selection or a block's parameter.
fn choices(function: &Function, value: Value) -> Option<Vec<Operand>> {
    for &block in &function.layout {
        if let Some(index) = (function.blocks[block].params.iter()).position(|&it| it == value) {
            let edges = &function.incoming_edges()[block];
            return Some(edges.iter().map(|edge| edge.args[index]).collect());
        }
    }
    let inst = function.insts().find(|it| it.result() == Some(value))?;
    match inst.op {
        Op::Copy => Some(inst.args.to_vec()),
        Op::Select => Some(inst.args[1..].to_vec()),
        _ => None,
    }
}

/// Whether the format does without the features that the library's `format.h` calls rare.
fn is_plain(format: &[u8]) -> bool {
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
