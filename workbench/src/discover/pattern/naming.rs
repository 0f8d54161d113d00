//! A name and a summary for a pattern, from its operators in the order in which they apply.

use super::meaning::unary_spelling;
use super::role::{Pattern, Role};
use super::term::{Element, Kind, Term};
use crate::prose::{capitalised, listed};
use bowyer_runtime::inspect::dataflow::{Binary, FloatBinary, Unary};

const MOST_WORDS: usize = 4;

pub fn describe(pattern: &Pattern, lanes: u32) -> (String, String) {
    let (mut words, mut verbs): (Vec<_>, Vec<_>) = steps(pattern).into_iter().unzip();
    let terms = pattern.term.postorder();
    let bits = pattern.element.bits();
    let widest = terms
        .iter()
        .map(|it| it.element.bits())
        .max()
        .unwrap_or(bits);
    if words.len() > MOST_WORDS {
        words.drain(MOST_WORDS - 1..words.len() - 1);
    }
    let (mut name, mut tail) = (words.join("_"), String::new());
    match pattern.role {
        Role::Sum => {
            name = match name.as_str() {
                "mul" => format!("dot{}", 32 / bits),
                "" => format!("sum{}", 32 / bits),
                _ => format!("sum_{name}"),
            };
            verbs.push("adds neighbouring lanes to a 32-bit total");
        }
        Role::Branch { if_zero } => {
            name = format!("br_{name}{}", if if_zero { "_zero" } else { "" });
            verbs.push(if if_zero {
                "branches if that gives 0"
            } else {
                "branches unless that gives 0"
            });
        }
        Role::Address { is_store } => {
            name = format!("{}_{name}", if is_store { "store" } else { "load" });
            verbs.push(if is_store {
                "stores that far above a base"
            } else {
                "loads from that far above a base"
            });
        }
        Role::Value if pattern.element == Element::Float => {
            name.insert(0, 'f');
            tail = ", on floats".into();
        }
        Role::Value if widest > bits && !name.contains("convert") => {
            name += "_wide";
            tail = format!(", computing in {widest} bits");
        }
        Role::Value => {}
    }
    if lanes > 1 && bits < 32 && widest > bits {
        tail = format!(", on lanes of {bits} bits{tail}");
    }
    (name, format!("{}{tail}.", capitalised(&listed(&verbs))))
}

/// A word and a verb for each step. Like steps in a row count once.
fn steps(pattern: &Pattern) -> Vec<(&'static str, &'static str)> {
    let mut steps = Vec::new();
    let terms = pattern.term.postorder();
    for step in terms.into_iter().filter_map(|it| step(it, pattern)) {
        match (steps.last(), step.0) {
            (Some(&("min", _)), "max") | (Some(&("max", _)), "min") => {
                *steps.last_mut().expect("it was just read") = ("clamp", "clamps");
            }
            _ if steps.contains(&step) => {}
            _ => steps.push(step),
        }
    }
    if steps.is_empty() && pattern.role != Role::Sum {
        steps.push(("convert", "converts"));
    }
    steps
}

fn step(term: &Term, pattern: &Pattern) -> Option<(&'static str, &'static str)> {
    Some(match term.kind {
        Kind::Operand(_) | Kind::Constant(_) => return None,
        // Other conversions only say how wide the computation is.
        Kind::Convert { .. } if term.is_extension() && term.args[0].element < pattern.element => {
            ("ext", "extends the low bits")
        }
        Kind::Convert { .. } => return None,
        Kind::Negate => ("neg", "negates"),
        Kind::Not => ("not", "inverts"),
        Kind::Abs => ("abs", "takes the magnitude"),
        Kind::Select => ("select", "selects"),
        Kind::Permute => ("shuffle", "shuffles"),
        Kind::Unary(op) => (unary_spelling(op), unary_verb(op)),
        Kind::Binary(op) => binary(op),
        Kind::Float(FloatBinary::Div) => binary(Binary::DivS),
        Kind::Float(op) => binary(Binary::of(op.operator(), true)?),
    })
}

fn unary_verb(op: Unary) -> &'static str {
    match op {
        Unary::LeadingZeros => "counts leading zeros",
        Unary::TrailingZeros => "counts trailing zeros",
        Unary::Popcount => "counts ones",
        Unary::BitReverse => "reverses the bits",
        Unary::ByteSwap => "reverses the bytes",
    }
}

fn binary(op: Binary) -> (&'static str, &'static str) {
    use Binary::*;
    match op {
        Add => ("add", "adds"),
        Sub => ("sub", "subtracts"),
        Mul => ("mul", "multiplies"),
        MulHighS | MulHighU => ("mulhigh", "takes the upper half of a product"),
        AddSatS | AddSatU => ("addsat", "adds with saturation"),
        SubSatS | SubSatU => ("subsat", "subtracts with saturation"),
        DivS | DivU => ("div", "divides"),
        RemS | RemU => ("rem", "takes the remainder"),
        And => ("and", "masks"),
        Or => ("or", "takes a bitwise or"),
        Xor => ("xor", "takes an exclusive or"),
        Shl => ("shl", "shifts left"),
        ShrS | ShrU => ("shr", "shifts right"),
        RotateLeft | RotateRight => ("rotate", "rotates"),
        MinS | MinU => ("min", "takes the lesser"),
        MaxS | MaxU => ("max", "takes the greater"),
        Eq => ("eq", "tests for equal"),
        Ne => ("ne", "tests for unequal"),
        LtS | LtU => ("lt", "tests for less"),
        LeS | LeU => ("le", "tests for less or equal"),
        GtS | GtU => ("gt", "tests for greater"),
        GeS | GeU => ("ge", "tests for greater or equal"),
    }
}
