use super::bench::Bench;
use super::definition::Definition;
use super::mine::{self, Candidate, Family};
use super::pattern::{Role, translate};
use crate::space::Space;
use bowyer_model::Operation;
use bowyer_runtime::inspect::Phase;
use bowyer_runtime::inspect::dataflow::{
    Arg, Binary, Cone, Goal, Lanes, Op, Type, Unary, VectorOp,
};
use fastrand::Rng;
use std::sync::Arc;

const BASE: &str = "{name: base, isa: black-arrow-0.5, buses: 2, registers: 16, neighbours: thesis,
    units: [BR, {type: MEM, latency: 2}, ALU, DIST, ALU, SHIFT]}";

fn space(programs: &[&str]) -> Space {
    let folder = tempfile::tempdir().unwrap();
    let mut space = String::from("base: base.yaml\nprograms:\n");
    for (number, program) in programs.iter().enumerate() {
        std::fs::write(folder.path().join(format!("p{number}.kc")), program).unwrap();
        space += &format!("  - p{number}.kc\n");
    }
    for (name, text) in [("base.yaml", BASE), ("s.yaml", &space)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    Space::load(&folder.path().join("s.yaml"), &[], None).unwrap()
}

/// A loop over arrays whose contents the compiler cannot know.
fn program(element: &str, body: &str) -> String {
    format!(
        "{element} x[200]; {element} y[200]; {element} z[200];
        int main() {{
          int i, round, sum = 0;
          for (i = 0; i < 200; i++) {{ sum = sum * 75 + 74; x[i] = sum >> 3; y[i] = sum >> 9; }}
          for (round = 0; round < 20; round++) {{
            for (i = 0; i < 160; i++) {{ {body} }}
            x[round] = z[round] + sum;
          }}
          return sum;
        }}"
    )
}

fn candidates(programs: &[String]) -> Vec<Candidate> {
    let space = space(&Vec::from_iter(programs.iter().map(String::as_str)));
    let bench = Bench::new(&space, &Arc::default()).unwrap();
    let tile = bench.tile(&[]).unwrap();
    let phases = [Phase::Scalar, Phase::Vectorised, Phase::Legal];
    let values = mine::most_registers(&tile.target);
    let hot =
        (0..programs.len()).map(|it| (it, bench.hot_code(&tile, it, values, &phases).unwrap()));
    let found = mine::candidates(
        &Vec::from_iter(hot),
        &tile.target,
        &vec![1.0; programs.len()],
        |_| true,
    );
    // The base must be able to take each.
    let definitions = Vec::from_iter(found.iter().map(|it| it.definition.clone()));
    bench.tile(&definitions).unwrap();
    found
}

#[test]
fn each_kind_of_hot_code_suggests_its_operation() {
    let found = candidates(&[
        program("char", "sum += x[i] * y[i];"),
        program(
            "short",
            "int v = x[i] + (y[i] * y[i] >> 15); z[i] = v > 32767 ? 32767 : v < -32768 ? -32768 : v;",
        ),
        program("int", "z[i] = x[i + round] + y[i + 1];"),
        program(
            "int",
            "if (x[y[i] & 127] == sum) printLn(i); sum = (sum ^ i) + (sum >> 7);",
        ),
    ]);
    for (family, wanted) in [
        (Family::Reduction, "let terms = s32(a) * s32(b)"),
        (Family::Widening, "0x7fff"),
        (Family::CrossLane, "first + lane"),
        (Family::Access, "unaligned load"),
        (Family::Access, "base = base + step"),
        (Family::Access, "load(base + ("),
        (Family::Branch, "branch(a == b, target)"),
        (Family::Fused, ">> 7"),
    ] {
        let mut own = found
            .iter()
            .filter(|it| it.family == family)
            .map(|it| &it.definition.meaning);
        assert!(own.any(|it| it.contains(wanted)), "{wanted}");
    }
}

#[test]
fn patterns_that_differ_in_a_constant_or_a_type_become_one_operation() {
    let found = candidates(&[
        program("int", "sum = (sum >> 3) ^ x[i];"),
        program("int", "sum = x[i] ^ (sum >> 5);"),
        program("int", "z[i] = (y[i] >> 9) ^ x[i];"),
    ]);
    let shared = found
        .iter()
        .find(|it| it.definition.meaning == "(a >> count) ^ b")
        .unwrap();
    assert_eq!(shared.definition.operands, ["a", "b", "immediate count"]);
    assert_eq!(
        Vec::from_iter(shared.definition.types.iter().map(|it| it.to_string())),
        ["1s32", "4s32"]
    );
    assert_eq!(Vec::from_iter(shared.promise.keys().copied()), [0, 1, 2]);
}

/// Its steps are on scalars of 32 and 64 bits, or on one shape of vector.
fn random_cone(random: &mut Rng) -> Cone {
    let shape = random
        .bool()
        .then(|| 8 << random.u32(..3))
        .and_then(|bits| Lanes::new(128 / bits, bits));
    let (mut cone, own) = (Cone::new(Goal::Value), shape.map_or(Type::I32, Type::from));
    let mut values = Vec::from_iter((0..random.usize(1..=3)).map(|_| cone.unknown(own)));
    for _ in 0..random.usize(1..=6) {
        let a = values[values.len() - 1];
        let ty = cone.type_of(a);
        let other = |cone: &mut Cone, random: &mut Rng| {
            let number = [0, 1, 8, 16, 24, u64::MAX, random.u64(..)][random.usize(..7)];
            let alike = Vec::from_iter(values.iter().copied().filter(|&it| cone.type_of(it) == ty));
            match (random.u8(..3), shape) {
                (0, Some(_)) => cone.step(
                    Op::Vector(VectorOp::Splat),
                    &[Arg::Constant(Type::I32, number as u32 as u64)],
                    ty,
                ),
                (0, None) => Arg::Constant(ty, number & u64::MAX >> (64 - ty.bits())),
                _ => alike[random.usize(..alike.len())],
            }
        };
        let (b, c, signed) = (
            other(&mut cone, random),
            other(&mut cone, random),
            random.bool(),
        );
        let op = *random
            .choice(Vec::from_iter(
                Binary::ALL.iter().filter(|it| !it.is_division()),
            ))
            .unwrap();
        let next = match (random.u8(..8), shape) {
            (0, Some(_)) => cone.step(Op::Vector(VectorOp::Select), &[b, a, c], ty),
            (1, Some(_)) => cone.step(Op::Vector(VectorOp::Permute), &[a, values[0]], ty),
            (_, Some(_)) => cone.step(Op::Vector(VectorOp::Binary(op)), &[a, b], ty),
            (0, None) => cone.step(Op::Select, &[values[0], a, b], ty),
            (1, None) if ty == Type::I32 => cone.step(
                Op::Extend {
                    signed,
                    bits: 8 << random.u8(..2),
                },
                &[a],
                ty,
            ),
            (2, None) if ty == Type::I32 => {
                cone.step(Op::Unary(*random.choice(&Unary::ALL).unwrap()), &[a], ty)
            }
            (3, None) => cone.step(
                Op::Convert { signed },
                &[a],
                if ty == Type::I32 {
                    Type::I64
                } else {
                    Type::I32
                },
            ),
            _ => cone.step(
                Op::Binary(op),
                &[a, b],
                if op.is_comparison() { Type::I32 } else { ty },
            ),
        };
        values.push(next);
    }
    cone
}

/// Whether some choice of a leaf for each operand makes the operation give what the cone does.
fn computes(operation: &Operation, cone: &Cone, random: &mut Rng) -> bool {
    let (leaves, operands) = (cone.leaves.len(), operation.operands.len() as u32);
    let value =
        |random: &mut Rng| random.u128(..) >> (128 - cone.leaves[0].ty.bits()) >> random.u32(..8);
    let samples =
        Vec::from_iter((0..24).map(|_| Vec::from_iter((0..leaves).map(|_| value(random)))));
    (0..leaves.pow(operands)).any(|choice| {
        samples.iter().all(|sample| {
            let given = Vec::from_iter(
                (0..operands).map(|it| Some(sample[choice / leaves.pow(it) % leaves])),
            );
            let result = operation
                .compute(operation.types[0], &given)
                .unwrap()
                .unwrap();
            result.map(|it| it & u128::MAX >> (128 - cone.goal_bits())) == cone.evaluate(sample)
        })
    })
}

#[test]
fn a_written_meaning_computes_what_its_cone_does() {
    let (space, random) = (space(&["int main() { return 1; }"]), &mut Rng::with_seed(1));
    let cones = (0..600).map(|_| random_cone(random)).filter_map(|cone| {
        let (pattern, lanes) = translate(&cone, Role::Value)?;
        let definition = Definition {
            units: vec![2],
            ..pattern.define(vec![pattern.data_type(lanes)])
        };
        Some((cone, definition))
    });
    let (cones, definitions): (Vec<_>, Vec<_>) = cones.unzip();
    assert!(cones.len() > 500);
    let tile = Bench::new(&space, &Arc::default())
        .unwrap()
        .tile(&definitions)
        .unwrap_or_else(|it| panic!("{}", it.0));
    for ((cone, definition), &opcode) in cones.iter().zip(&definitions).zip(&tile.opcodes) {
        assert!(
            computes(tile.target.isa.operation(opcode), cone, random),
            "{}",
            definition.meaning
        );
    }
}
