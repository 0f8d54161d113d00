//! Joins the scheduled streams to the lockstep code, with the bundles that start and end them.
//!
//! ```text
//! gate:           for each other stream, clear its flag and fork it; jump to the first stream
//! another's end:  set the flag; spin
//! the first's:    spin until all flags are set; fork all the sequencers to where the gate returns
//! ```

use super::renumber::Renumbering;
use super::signals::Signals;
use bowyer_machine::lir::{
    Action, Alternative, Block, BlockCode, BlockData, Edge, Exit, Function, FunctionCode,
    FunctionId, Operation, Program, Step,
};
use bowyer_model::{Effect, Target, UnitId};
use cranelift_entity::{EntityRef, PrimaryMap};

#[derive(Clone)]
pub struct Scheduled {
    pub program: Program,
    pub code: PrimaryMap<FunctionId, FunctionCode>,
}

/// Adds the streams to `whole`. Gives the cycles that starting and ending them is expected to add.
pub fn join(
    whole: &mut Scheduled,
    gate: FunctionId,
    streams: Vec<Scheduled>,
    target: &Target,
) -> f64 {
    let signals = Signals::find(target, streams.len()).expect("they were found before mapping");
    let old = std::mem::take(&mut whole.program.functions[gate]);
    let last = old.blocks.values().next().expect("the gate has one block");
    let Exit::Return { to: Some(back), .. } = last.exit else {
        unreachable!("the gate has one call");
    };
    let writer = |name: &str, stream| Writer {
        function: Function {
            name: name.into(),
            stream,
            ..Function::default()
        },
        code: FunctionCode::default(),
        frequency: last.frequency,
        target,
        cycles: 0.0,
    };
    let (mut start, mut cycles, first) = (writer(&old.name, None), 0.0, signals.streams[0].unit);
    let entry = FunctionId::new(whole.code.len());
    for (index, (mut stream, member)) in streams.into_iter().zip(&signals.streams).enumerate() {
        let (own, count) = (whole.code.len(), stream.code.len());
        let renumbering = Renumbering {
            cluster: &target.clusters[index],
            units: target.datapath.units.len(),
            functions: own,
            ending: FunctionId::new(own + count),
        };
        let mut end = writer("streams.end", Some(index as u16));
        if index == 0 {
            end.add(&[], local(None, Some(1)));
            end.add(&[(first, &signals.wait)], local(Some(1), Some(2)));
            end.add(
                &[(first, &signals.join)],
                Exit::Fork {
                    to: back,
                    next: None,
                },
            );
            cycles += end.cycles;
        } else {
            end.add(&[(member.unit, &member.set)], local(None, Some(1)));
            end.add(
                &[(member.unit, final_jump(&stream.program))],
                local(Some(1), None),
            );
            let (to, next) = ((FunctionId::new(own), Block::new(0)), Some(edge(index)));
            start.add(
                &[(member.unit, &member.clear), (first, &member.fork)],
                Exit::Fork { to, next },
            );
        }
        for (mut function, code) in
            (stream.program.functions.into_iter().map(|it| it.1)).zip(stream.code.values_mut())
        {
            renumbering.function(&mut function);
            renumbering.code(code);
            function.stream = Some(index as u16);
            whole.program.functions.push(function);
            whole.code.push(std::mem::take(code));
        }
        whole.program.functions.push(end.function);
        whole.code.push(end.code);
    }
    start.function.blocks.push(BlockData {
        exit: Exit::to_start_of(entry),
        ..last.clone()
    });
    start
        .code
        .blocks
        .push(whole.code[gate].blocks[Block::new(0)].clone());
    (whole.program.functions[gate], whole.code[gate]) = (start.function, start.code);
    cycles + start.cycles
}

/// A branch that is always taken. Every worker has a way to return.
fn final_jump(stream: &Program) -> &Alternative {
    let mut blocks = stream.functions.values().flat_map(|it| it.blocks.values());
    let jump = blocks
        .find(|it| matches!(it.exit, Exit::End))
        .and_then(|it| it.operations.last());
    &jump.expect("a stream ends by a jump").alternatives[0]
}

fn edge(to: usize) -> Edge {
    Edge {
        to: Block::new(to),
        arguments: Vec::new(),
    }
}

fn local(taken: Option<usize>, next: Option<usize>) -> Exit {
    Exit::Local {
        taken: taken.map(edge),
        next: next.map(edge),
    }
}

/// Writes a function whose blocks have at most one bundle, of instructions that read no register.
struct Writer<'t> {
    function: Function,
    code: FunctionCode,
    frequency: f64,
    target: &'t Target,
    cycles: f64,
}

impl Writer<'_> {
    fn add(&mut self, instructions: &[(UnitId, &Alternative)], exit: Exit) {
        let operation = |&(_, form): &(UnitId, &Alternative)| Operation {
            alternatives: [form.clone()].into(),
            result: None,
            outputs: Default::default(),
            location: Default::default(),
            footprint: None,
        };
        let step = |(operation, &(unit, _)): (u32, _)| Step {
            cycle: 0,
            action: Action::Issue {
                operation,
                alternative: 0,
                unit,
                sources: Default::default(),
                destinations: Default::default(),
            },
        };
        let is_fork = matches!(exit, Exit::Fork { .. });
        let cycles = instructions.last().map_or(0, |&(unit, form)| {
            match self.target.isa.operation(form.opcode).effect() {
                Effect::Branch if is_fork => self.target.latency(unit, form.opcode),
                _ => 1,
            }
        });
        self.cycles += self.frequency * f64::from(cycles);
        self.function.blocks.push(BlockData {
            operations: instructions.iter().map(operation).collect(),
            exit,
            frequency: self.frequency,
            taken: if is_fork { self.frequency } else { 0.0 },
            ..BlockData::default()
        });
        self.code.blocks.push(BlockCode {
            length: instructions.len().min(1) as u32,
            steps: (0..).zip(instructions).map(step).collect(),
            ..BlockCode::default()
        });
    }
}
