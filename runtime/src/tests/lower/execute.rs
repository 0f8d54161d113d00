//! Runs LIR unscheduled, holding it to its contract on the way.

use bowyer_machine::lir::{
    Block, Callee, Exit, FunctionId, Operand, Operation, Program, Value, Width,
};
use bowyer_model::{Environment, Fault, Outcome, Register, Target};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq)]
pub struct Finish {
    pub output: String,
    pub returned: Option<i32>,
}

struct Machine<'a> {
    target: &'a Target,
    memory: Vec<u8>,
    output: Vec<u8>,
}

/// One place for each value, as with static spill slots: a call that comes round again overwrites it.
type Values = SecondaryMap<Value, Option<u128>>;

pub fn execute(program: &Program, target: &Target, arguments: &[u32]) -> Result<Finish, Fault> {
    let mut machine = Machine {
        target,
        memory: vec![0; program.reserved as usize],
        output: Vec::new(),
    };
    for (address, bytes) in &program.data {
        machine
            .bytes(*address, bytes.len() as u32)
            .copy_from_slice(bytes);
    }
    let mut pinned = BTreeMap::<Register, u128>::new();
    let (mut registers, mut addresses) = (target.tables.arguments.iter(), (0..).step_by(4));
    for &argument in [0, 0].iter().chain(arguments) {
        match registers.next() {
            Some(&register) => drop(pinned.insert(register, argument.into())),
            None => {
                let word = machine.bytes(addresses.next().unwrap(), 4);
                word.copy_from_slice(&argument.to_le_bytes());
            }
        }
    }

    let mut all_values = SecondaryMap::<FunctionId, Values>::new();
    let (mut id, mut block) = (FunctionId::new(0), Block::new(0));
    loop {
        let (function, values) = (&program.functions[id], &mut all_values[id]);
        let data = &function.blocks[block];
        for pin in &data.arrivals {
            values[pin.value] = Some(pinned[&pin.register]);
        }
        let mut jumped = false;
        for operation in &data.operations {
            assert!(!jumped, "a branch is not last");
            jumped = machine.run(operation, values)?;
            let result = operation
                .result
                .filter(|&r| function.values[r] == Width::Scalar);
            assert!(
                result.is_none_or(|r| values[r].unwrap() >> 32 == 0),
                "too narrow a width"
            );
        }
        let pins = data.exit.pins().iter();
        pinned = pins
            .map(|pin| (pin.register, values[pin.value].unwrap()))
            .collect();
        assert_eq!(
            pinned.len(),
            data.exit.pins().len(),
            "a register is pinned twice"
        );
        (id, block) = match &data.exit {
            Exit::Local { taken, next } => {
                let edge = if jumped { taken } else { next }.as_ref().unwrap();
                assert!(jumped || edge.to.index() == block.index() + 1);
                let passed: Vec<_> = edge.arguments.iter().map(|&value| values[value]).collect();
                assert_eq!(passed.len(), function.blocks[edge.to].params.len());
                for (&param, value) in function.blocks[edge.to].params.iter().zip(passed) {
                    values[param] = value;
                }
                (id, edge.to)
            }
            Exit::Call {
                callee: Callee::Direct(callee),
                ..
            } if jumped => (*callee, Block::new(0)),
            Exit::Return { to: Some(to), .. } if jumped => *to,
            _ => {
                let last = (
                    program.functions.last().unwrap().0,
                    function.blocks.last().unwrap().0,
                );
                assert!(jumped || (id, block) == last, "a jump is missing");
                break;
            }
        };
    }
    let mut word = |address| i32::from_le_bytes(machine.bytes(address, 4).try_into().unwrap());
    Ok(Finish {
        returned: program.result.as_ref().map(|area| word(area.address)),
        output: String::from_utf8(machine.output).unwrap(),
    })
}

impl Machine<'_> {
    fn bytes(&mut self, address: u32, count: u32) -> &mut [u8] {
        &mut self.memory[address as usize..][..count as usize]
    }

    /// Whether the operation is a branch that is taken. All its alternatives must agree.
    fn run(&mut self, operation: &Operation, values: &mut Values) -> Result<bool, Fault> {
        let mut outcomes = operation.alternatives.iter().map(|form| {
            assert!(!self.target.tables.placements_of(form.opcode).is_empty());
            let definition = self.target.isa.operation(form.opcode);
            assert!(definition.types.contains(&form.data_type));
            let contents = |(index, operand): (usize, &Operand)| match *operand {
                Operand::Value(value) => Some(values[value].expect("a value has no definition")),
                Operand::Immediate(n) => Some(definition.immediate(form.data_type, index, n)),
                Operand::Target | Operand::ReturnAddress => None,
            };
            let operands: Vec<_> = form.operands.iter().enumerate().map(contents).collect();
            let outcome = definition.evaluate(form.data_type, &operands, Environment::default())?;
            let value = definition.compute(form.data_type, &operands).transpose()?;
            Ok((outcome, value))
        });
        let outcome = outcomes.next().unwrap();
        assert!(outcomes.all(|other| other == outcome), "{operation:?}");
        let (outcome, value) = outcome?;
        match outcome {
            Outcome::None => values[operation.result.unwrap()] = value.unwrap(),
            Outcome::BranchTo(_) => unreachable!("these tests have no computed branch"),
            Outcome::Load { address, bytes, .. } => {
                let bytes = self.bytes(address, bytes).iter();
                let raw = bytes.rfold(0, |raw, &byte| raw << 8 | u128::from(byte));
                let data_type = operation.alternatives[0].data_type;
                values[operation.result.unwrap()] = Some(data_type.to_register(raw));
            }
            Outcome::Store {
                address,
                bytes,
                value,
                ..
            } => {
                let raw = value.unwrap().to_le_bytes();
                self.bytes(address, bytes)
                    .copy_from_slice(&raw[..bytes as usize]);
            }
            Outcome::Branch(taken) => return Ok(taken),
            Outcome::Print(text) => self.output.extend(text),
            Outcome::Fork(_) | Outcome::SetFlag { .. } | Outcome::Ticket(_) => {
                unreachable!("these tests have one stream")
            }
            Outcome::Host { .. } => unreachable!("these tests have no host"),
            Outcome::Fetch { .. } | Outcome::Grid(_) => {
                unreachable!("these tests have no common memory")
            }
        }
        Ok(false)
    }
}
