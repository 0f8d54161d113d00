//! Every translated form of an operation against the model's evaluator.

use super::decode::decode;
use super::fast_path::FastPath;
use super::link::Linker;
use super::machine::Machine;
use super::stop::{Cause, Stop};
use bowyer_machine::asm::{Instruction, Kind, Listing, Operand, RegisterNumbers};
use bowyer_model::{
    Contents, DataType, Effect, Environment, Fault, Opcode, OperandKind, Outcome, Storage, Target,
};
use bowyer_testing::{showcase, tile};

/// The bundles of a test's listing, which outlast any latency. A branch leads to the last.
const BUNDLES: usize = 20;

/// It reads result registers, whether or not they are its neighbours'.
fn instruction(target: &Target, opcode: Opcode, data_type: DataType) -> Option<Instruction> {
    let operation = target.isa.operation(opcode);
    let operand = |(index, kind): (u16, &OperandKind)| match *kind {
        OperandKind::Any => Operand::Result(index),
        OperandKind::Immediate => Operand::Immediate(0x0123_4565 + u32::from(index)),
        OperandKind::Label => Operand::Immediate(BUNDLES as u32 - 1),
        OperandKind::State(state) => Operand::State(state, 0),
    };
    let destinations = operation
        .meaning
        .destinations()
        .iter()
        .map(|it| match it.storage {
            Storage::State(state) => Operand::State(state, 0),
            _ => Operand::File(0),
        });
    let unit = target.placements(opcode, data_type).next()?.unit;
    Some(Instruction {
        kind: Kind::Main {
            unit,
            opcode,
            data_type,
        },
        operands: (0..).zip(operation.operands.iter()).map(operand).collect(),
        destinations: destinations.collect(),
        location: Default::default(),
        claim: None,
    })
}

/// What a run leaves: the registers that were written, the first bytes of memory, and the next bundle.
type Effects = Result<(Vec<Contents>, Vec<u8>, usize), Fault>;

fn memory() -> Vec<u8> {
    (0..=255_u8).map(|it| it.wrapping_mul(157)).collect()
}

/// `None` if the access lies outside memory.
fn expected(target: &Target, instruction: &Instruction, operands: &[Contents]) -> Option<Effects> {
    let Kind::Main {
        opcode, data_type, ..
    } = instruction.kind
    else {
        return None;
    };
    let (operation, mut memory, mut next) = (target.isa.operation(opcode), memory(), 1);
    let mut environment = Environment {
        next_bundle: 1,
        ..Environment::default()
    };
    match operation.evaluate(data_type, operands, environment) {
        Err(fault) => return Some(Err(fault)),
        Ok(Outcome::Load { address, bytes, .. }) => {
            let bytes = memory.get(address as usize..)?.get(..bytes as usize)?;
            environment.response = bytes.iter().rfold(0, |all, &it| all << 8 | u128::from(it));
        }
        Ok(Outcome::Store {
            address,
            bytes,
            value,
            mask,
        }) => {
            let bytes = memory
                .get_mut(address as usize..)?
                .get_mut(..bytes as usize)?;
            for (at, byte) in bytes
                .iter_mut()
                .enumerate()
                .filter(|it| mask >> it.0 & 1 == 1)
            {
                *byte = value.unwrap_or(0).to_le_bytes()[at];
            }
        }
        Ok(Outcome::Branch(true)) => next = BUNDLES - 1,
        Ok(Outcome::BranchTo(to)) => {
            next = Some(to as usize).filter(|it| (1..BUNDLES).contains(it))?
        }
        Ok(Outcome::Fetch { .. }) => return None,
        Ok(_) => {}
    }
    let results = (0..operation.meaning.results.len())
        .map(|it| operation.result(it, data_type, operands, environment));
    Some(
        results
            .collect::<Result<_, _>>()
            .map(|results| (results, memory, next)),
    )
}

/// Gives how many runs were compared.
fn compare(target: &Target, instruction: Instruction, random: &mut fastrand::Rng) -> usize {
    let (Kind::Main { data_type, .. }, Some(operation)) =
        (instruction.kind, instruction.operation(target))
    else {
        return 0;
    };
    let mut listing = Listing {
        bundles: vec![Vec::new(); BUNDLES],
        ..Listing::default()
    };
    listing.bundles[0].push(instruction.clone());
    let (code, numbers) = (decode(&listing, target), RegisterNumbers::new(target));
    let mut compared = 0;
    for _ in 0..40 {
        let (mut machine, mut linker) = (Machine::new(&code), Linker::new(&code));
        machine.memory.0 = memory();
        let mut operands = Vec::new();
        for (index, &operand) in instruction.operands.iter().enumerate() {
            let lanes = u128::from_le_bytes(std::array::from_fn(|_| {
                [0, 1, 0x7f, 0x80, 0xff][random.usize(..5)]
            }));
            let values = [
                0,
                1,
                16,
                32,
                1 << 31,
                u32::MAX.into(),
                1 << 32,
                lanes,
                lanes,
                random.u128(..),
                random.u128(..),
            ];
            let value = random.choice(values).filter(|_| random.u8(..16) > 0);
            operands.push(match operand {
                Operand::Immediate(value) => Some(operation.immediate(data_type, index, value)),
                _ => value,
            });
            if let Some(register) = instruction.register(operand, target) {
                machine.cells.set(numbers.of(register), value);
            }
        }
        let Some(expected) = expected(target, &instruction, &operands) else {
            continue;
        };
        let actual = match machine.run(&mut linker, 1, &mut std::io::sink()) {
            Err(Stop::Fault {
                cause: Cause::Meaning(fault),
                ..
            }) => Err(fault),
            ran => {
                let next = ran.map(|()| machine.bundle).unwrap();
                while machine.bundle < BUNDLES {
                    machine.run(&mut linker, 1, &mut std::io::sink()).unwrap();
                }
                let written = instruction.writes(target).into_iter();
                Ok((
                    written
                        .map(|it| machine.cells.get(numbers.of(it.register)))
                        .collect(),
                    machine.memory.0,
                    next,
                ))
            }
        };
        assert!(
            actual == expected,
            "{} {data_type} {operands:x?}: {actual:x?}",
            operation.name
        );
        compared += 1;
    }
    compared
}

#[test]
fn every_operation_runs_as_its_meaning_says() {
    let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
    for target in [tile("black-arrow"), tile("dsp"), showcase("")] {
        for opcode in target
            .isa
            .opcodes()
            .filter(|&it| target.isa.operation(it).effect() != Effect::Print)
        {
            let types = target.isa.operation(opcode).types.iter();
            let instructions = types.filter_map(|&it| instruction(&target, opcode, it));
            compared += instructions
                .map(|it| compare(&target, it, &mut random))
                .sum::<usize>();
        }
    }
    assert!(compared > 50_000, "{compared}");
}

#[test]
fn stepping_accesses_and_loop_branches_are_fast_in_every_part() {
    let target = showcase("");
    for name in ["ldpi", "stpi", "blt", "endloop"] {
        let operation = target.isa.operation(target.isa.opcode(name).unwrap());
        let further = usize::from(operation.has_result())..operation.meaning.results.len();
        for part in further.map(Some).chain([None]) {
            let is_fast = |&it: &DataType| FastPath::of(operation, it, part).is_some();
            assert!(operation.types.iter().all(is_fast), "{name}");
        }
    }
}
