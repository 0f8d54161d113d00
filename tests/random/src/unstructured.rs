//! Random MIR with unstructured control flow, over every computation of the instruction set at any
//! of its types.

use crate::choice::pick;
use bowyer_model::{DataType, Isa, OperandKind, Operation};
use fastrand::Rng;

const VARIABLES: i32 = 6;
const BRANCHES: [&str; 6] = [
    "brz.w",
    "brz.1s32",
    "brnz.1u32",
    "brlz.1s32",
    "brlez.1u32",
    "brgz.1s32",
];

/// It takes one integer. Every backward branch counts down a budget, so the program ends.
pub fn program(rng: &mut Rng, isa: &Isa) -> String {
    let is_plain = |it: &&Operation| {
        it.meaning.computation().is_some()
            && !it.can_fault()
            && it.operands.iter().all(|&kind| kind == OperandKind::Any)
    };
    let computations: Vec<_> = isa.operations.iter().filter(is_plain).collect();
    let mut text = String::from("reserve: 128\nbody: |\nbb.99:\n%fuel = const.1s32 30\n");
    text.extend((0..VARIABLES).map(|it| format!("%{it} = imul.1s32 %r5_0, {}\n", it * 77 - 80)));
    let last = pick(rng, &[2, 4, 8]);
    for block in 0..last {
        text += &format!("bb.{block}:\n");
        for _ in 0..rng.u32(..5) {
            let operation = pick(rng, &computations);
            text += &instruction(rng, operation);
        }
        let to = rng.u32(..=last);
        if to <= block {
            text += &format!("%fuel = isub.1s32 %fuel, 1\nbrlz.1s32 %fuel, %bb.{last}\n");
        }
        text += &format!("{} {}, %bb.{to}\n", pick(rng, &BRANCHES), operand(rng));
    }
    text += &format!("bb.{last}:\n");
    text.extend((0..VARIABLES).map(|it| format!("vprintLn.4u32 %{it}\n")));
    text
}

/// The operation, or an access at one of its types.
fn instruction(rng: &mut Rng, operation: &Operation) -> String {
    let (any, result) = (pick(rng, &operation.types), rng.i32(0..VARIABLES));
    // Arguments that find no register lie in the first words.
    let address = 16 + rng.u32(..3) * any.bytes();
    match rng.u32(..8) {
        0 if any.bits() != 64 => format!("st.{any} {}, 0, {address}\n", operand(rng)),
        1 if any.bits() != 64 => format!("%{result} = ld.{any} {address}, 0\n"),
        _ => {
            let wanted = pick(rng, &[any, DataType::S32, DataType::S32, DataType::U32]);
            let data_type = if operation.types.contains(&wanted) {
                wanted
            } else {
                any
            };
            let operands: Vec<_> = operation.operands.iter().map(|_| operand(rng)).collect();
            let (name, operands) = (&operation.name, operands.join(", "));
            format!("%{result} = {name}.{data_type} {operands}\n")
        }
    }
}

fn operand(rng: &mut Rng) -> String {
    match rng.u32(..4) {
        0 => pick(rng, &[0, 1, 2, -1, 31, 200, i32::MIN]).to_string(),
        _ => format!("%{}", rng.i32(0..VARIABLES)),
    }
}
