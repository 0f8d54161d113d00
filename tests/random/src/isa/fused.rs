//! Operations whose meanings are random expressions, with `let` and functions.

use super::writer::Writer;
use crate::choice::word;

const CONSTANTS: &str = "1 1 2 3 7 8 15 100 127";

pub fn operations(writer: &mut Writer) {
    for _ in 0..writer.rng.u8(1..=4) {
        operation(writer, "a random fused operation", 1);
    }
}

/// It has one result, or two that share a term.
pub fn operation(writer: &mut Writer, kind: &'static str, results: usize) {
    let (types, inner_types) = writer.pick(&[
        ("1s32", "s64 s64 u32 s16 u8"),
        ("1u32", "u64 u64 s32 u16 s8"),
        ("1s32, 1u32", "s64 u32 s32"),
        ("1s32, 1u32", ""),
        ("computed", ""),
    ]);
    let operands = &["a", "b", "c"][..writer.pick(&[1, 2, 2, 3, 3])];
    let mut scope = Scope {
        unread: operands.iter().rev().copied().collect(),
        names: Vec::new(),
        inner_types,
    };
    let mut meaning = String::new();
    if results > 1 || writer.rng.u8(..3) == 0 {
        meaning += &format!("let shared = {}; ", scope.term(writer, "own", 1));
        scope.unread.extend(vec!["shared"; results]);
    }
    let (declared, value) = match results {
        1 => {
            let depth = writer.pick(&[2, 2, 2, 3]);
            ("", scope.term(writer, "own", depth))
        }
        _ => {
            let [p, q] = [(); 2].map(|()| scope.term(writer, "own", 1));
            (" -> p, q", format!("p = {p}; q = {q}"))
        }
    };
    let read = operands.iter().filter(|it| scope.names.contains(it));
    let mut read: Vec<_> = read.map(|&it| it.to_owned()).collect();
    if let [_, .., last] = &mut read[..]
        && writer.rng.u8(..5) == 0
    {
        last.insert_str(0, "immediate ");
    }
    let (units, operands) = (writer.computers(), read.join(", "));
    writer.add(
        kind,
        units,
        types,
        &format!("{operands}{declared}: {meaning}{value}"),
    );
}

struct Scope {
    /// The names that should be read next, last first.
    unread: Vec<&'static str>,
    /// Those that have been read.
    names: Vec<&'static str>,
    /// The types in which a part may be computed.
    inner_types: &'static str,
}

impl Scope {
    /// A term of the type `element`. It always holds a name, so that its type can be inferred.
    fn term(&mut self, writer: &mut Writer, element: &str, depth: u32) -> String {
        if depth == 0 {
            let name = (self.unread.pop()).unwrap_or_else(|| writer.pick(&self.names));
            self.names.push(name);
            return match element {
                "own" => name.into(),
                _ => format!("{element}({name})"),
            };
        }
        let choice = writer.rng.u8(..20);
        if choice < 3 && element == "own" && !self.inner_types.is_empty() {
            let inner = word(writer.rng, self.inner_types);
            return format!("own({})", self.term(writer, inner, depth));
        }
        let a = self.term(writer, element, depth - 1);
        let mut other = |writer: &mut Writer| {
            let depth = writer.rng.u32(..depth);
            self.term(writer, element, depth)
        };
        let rng = &mut *writer.rng;
        let constant = word(rng, CONSTANTS);
        match choice {
            3 => format!("{}({a})", word(rng, "- ~ abs clz ctz popcount bit_reverse")),
            4 | 5 => format!("({a} {} {})", word(rng, "<< >> >>"), rng.u8(1..8)),
            6 => format!("({a} {} {constant})", word(rng, "+ * & ^")),
            7 => format!(
                "{}({a}, {})",
                word(rng, "shr_round rotate_left"),
                rng.u8(1..8)
            ),
            8 | 9 => format!(
                "{}({a}, {})",
                word(rng, "min max min max add_sat sub_sat"),
                other(writer)
            ),
            10 => {
                let (test, b, c) = (word(rng, "< >= == !="), other(writer), other(writer));
                format!(
                    "select({a} {test} {b}, {c}, {})",
                    writer.pick(&[&*a, &*b, constant])
                )
            }
            11 | 12 => format!("{}({a}, {})", function(writer), other(writer)),
            _ => format!(
                "({a} {} {})",
                word(rng, "+ + + - - * * & | ^ << >> <"),
                other(writer)
            ),
        }
    }
}

/// A new function of two operands, which may call those before it.
fn function(writer: &mut Writer) -> String {
    let mut scope = Scope {
        unread: vec!["y", "x"],
        names: Vec::new(),
        inner_types: "",
    };
    let mut body = scope.term(writer, "own", 1);
    if !scope.unread.is_empty() {
        body = format!("{body} {} y", word(writer.rng, "+ - ^"));
    }
    writer.function("x, y", &body)
}
