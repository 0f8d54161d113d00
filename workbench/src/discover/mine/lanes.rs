//! Candidates that move values between lanes. Each is general: one operation serves every shuffle of its kind.

use super::candidate::{Candidate, Family};
use super::limits::vector_bits;
use crate::discover::definition::Definition;
use bowyer_model::{DataType, Target};
use bowyer_runtime::inspect::dataflow::{Binary, Lanes, Mode, Op, Shape, Step, Type, VectorOp};
use bowyer_runtime::inspect::{Fragment, HotCode, Phase};

pub fn candidates(code: &HotCode, program: usize, tile: &Target) -> Vec<Candidate> {
    let of_fragment = |fragment: &Fragment| match (&fragment.shape, code.phase) {
        (Shape::Computation(cone), Phase::Vectorised) => match &cone.steps[..] {
            [step] => (moves(step, cone.type_of(step.args[0])), fragment.saving),
            _ => (Vec::new(), 0.0),
        },
        // The vectoriser changes widths by shifts while the tile has nothing better, so the narrow
        // accesses of the scalar loop are what shows the need.
        (
            &Shape::Access {
                is_store,
                ty: Type::I32,
                access,
                mode: Mode::Plain,
            },
            Phase::Scalar,
        ) => {
            let bits = 8 * u32::from(access.bytes);
            let narrow = vector_bits(tile).and_then(|all| Lanes::new(all / bits, bits));
            let change = |it| {
                if is_store {
                    pack(it)
                } else {
                    widen(it, access.signed)
                }
            };
            (
                Vec::from_iter(narrow.filter(|_| bits < 32).map(change)),
                fragment.frequency,
            )
        }
        _ => (Vec::new(), 0.0),
    };
    let found = code
        .fragments
        .iter()
        .map(of_fragment)
        .flat_map(|(definitions, promise)| {
            (definitions.into_iter())
                .map(move |it| Candidate::new(it, Family::CrossLane, program, promise))
        });
    found.collect()
}

fn moves(step: &Step, operand: Type) -> Vec<Definition> {
    let (Op::Vector(op), Some(shape)) = (&step.op, operand.lanes().or(step.ty.lanes())) else {
        return Vec::new();
    };
    match *op {
        VectorOp::Shuffle(ref lanes) if step.args.len() == 2 && step.ty == operand => {
            let is_run = lanes.windows(2).all(|it| it[0] + 1 == it[1]);
            [shuffle_two(shape)]
                .into_iter()
                .chain(is_run.then(|| slide(shape)))
                .collect()
        }
        VectorOp::Reduce(op) => Vec::from_iter(reduce(op, shape)),
        VectorOp::Splat => {
            let definition = Definition::new(
                "splat",
                "Puts a scalar in every lane.",
                vec![shape.data_type(false)],
                "a",
            );
            vec![definition.with_operands(&["scalar a"])]
        }
        _ => Vec::new(),
    }
}

fn bytes_of(shape: Lanes) -> (u32, Vec<DataType>) {
    let count = shape.total_bits() / 8;
    (count, vec![DataType::int(false, 8).with_lanes(count)])
}

/// Lane `i` of the lanes of `a` and then of `b`, which have `count` each.
fn joined(count: u32, i: &str) -> String {
    let mask = count - 1;
    format!("select({i} < {count}, a[{i} & {mask}], b[{i} & {mask}])")
}

fn shuffle_two(shape: Lanes) -> Definition {
    let (count, types) = bytes_of(shape);
    let meaning = format!("let i = index & {}\n{}", 2 * count - 1, joined(count, "i"));
    let summary = "Gives each byte the one of two vectors that its index names.";
    Definition::new("shuffle2", summary, types, &meaning).with_operands(&["a", "b", "index"])
}

fn slide(shape: Lanes) -> Definition {
    let (count, types) = bytes_of(shape);
    let meaning = format!("let i = first + lane\n{}", joined(count, "i"));
    let summary = "Gives the bytes of two vectors in a row, from the given one on.";
    Definition::new("slide", summary, types, &meaning).with_operands(&[
        "a",
        "b",
        "immediate scalar first",
    ])
}

fn reduce(op: Binary, shape: Lanes) -> Option<Definition> {
    let (name, summary) = match op {
        Binary::Add => ("reduce_add", "Adds up the lanes, as a scalar."),
        Binary::MinS | Binary::MinU => ("reduce_min", "Gives the least lane, as a scalar."),
        Binary::MaxS | Binary::MaxU => ("reduce_max", "Gives the greatest lane, as a scalar."),
        Binary::And => (
            "reduce_and",
            "Gives the bits that all lanes have, as a scalar.",
        ),
        Binary::Or => (
            "reduce_or",
            "Gives the bits that any lane has, as a scalar.",
        ),
        Binary::Xor => (
            "reduce_xor",
            "Gives the exclusive or of the lanes, as a scalar.",
        ),
        _ => return None,
    };
    let types = vec![shape.data_type(op.is_signed())];
    Some(Definition::new(name, summary, types, &format!("{name}(a)")).with_operands(&["a"]))
}

fn widen(narrow: Lanes, signed: bool) -> Definition {
    let (count, bits) = (narrow.count / 2, 2 * narrow.bits);
    let summary = format!("Extends {count} lanes, from the given one on, to {bits} bits.");
    let (name, meaning) = (
        format!("widen{}", narrow.bits),
        format!("s{bits}(a[first + lane])"),
    );
    Definition {
        result: Some(format!("{count}s{bits} wide")),
        ..Definition::new(&name, &summary, vec![narrow.data_type(signed)], &meaning)
            .with_operands(&["a", "immediate scalar u8 first"])
    }
}

fn pack(narrow: Lanes) -> Definition {
    let (Lanes { count, bits }, half) = (narrow, u32::from(narrow.count / 2));
    let summary = format!("Truncates the lanes of two vectors to {bits} bits.");
    let types = vec![DataType::int(true, 2 * bits).with_lanes(half)];
    let meaning = format!("s{bits}({})", joined(half, "lane"));
    Definition {
        result: Some(format!("{count}s{bits} packed")),
        ..Definition::new(&format!("pack{bits}"), &summary, types, &meaning)
            .with_operands(&["a", "b"])
    }
}
