//! Writes a value that is known bit by bit as a short Verilog expression.

use super::module::{joined, number, part};
use crate::hardware::{Bit, Signal};

/// `signal` gives a signal's name and width.
pub fn expression(bits: &[Bit], signal: &impl Fn(Signal) -> (String, usize)) -> String {
    let (mut pieces, mut rest) = (Vec::new(), bits);
    while !rest.is_empty() {
        let length = run(rest);
        let (run, constant) = (&rest[..length], rest[0].signal().is_none());
        let copies = rest.chunks(length).take_while(|&it| it == run).count();
        let text = piece(run, signal);
        let copies = if constant { 1 } else { copies };
        pieces.push(match copies {
            1 => text,
            _ => format!("{{{copies}{{{text}}}}}"),
        });
        rest = &rest[length * copies..];
    }
    joined(pieces)
}

/// How many bits from the first make one number or one part of a signal.
fn run(bits: &[Bit]) -> usize {
    let follows = |pair: &[Bit]| match (pair[0], pair[1]) {
        (Bit::Constant(_), Bit::Constant(_)) => true,
        (
            Bit::Wire {
                signal,
                index,
                is_inverted,
            },
            next,
        ) => {
            next == Bit::Wire {
                signal,
                index: index + 1,
                is_inverted,
            }
        }
        _ => false,
    };
    let length = 1 + bits.windows(2).take_while(|it| follows(it)).count();
    if bits[0].signal().is_none() {
        length.min(128)
    } else {
        length
    }
}

fn piece(run: &[Bit], name_of: &impl Fn(Signal) -> (String, usize)) -> String {
    let Bit::Wire {
        signal,
        index,
        is_inverted,
    } = run[0]
    else {
        let value = run.iter().rev().fold(0, |all, &it| {
            all << 1 | u128::from(it == Bit::Constant(true))
        });
        return number(run.len(), value);
    };
    let (name, width) = name_of(signal);
    let text = if run.len() == width {
        name
    } else {
        part(&name, index.into(), run.len())
    };
    if is_inverted {
        format!("~{text}")
    } else {
        text
    }
}
