//! Each block's operations and the dependences between them, as the schedulers get them.

use super::location::Location;
use crate::program::Program;
use crate::{Options, Prepared, Source};
use bowyer_ir as ir;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::lir;
use bowyer_model::{Assignment, Effect, Placement, Target, UnitId};
use bowyer_schedule::{self as schedule, Dependences, Wait};

#[derive(Default)]
pub struct Graphs {
    /// The paths that locations index.
    pub files: Vec<String>,
    /// In the order of [`super::Code::blocks`].
    pub blocks: Vec<Graph>,
}

pub struct Graph {
    /// Such as `main bb2`.
    pub name: String,
    pub frequency: f64,
    /// In program order. A branch can only be last.
    pub nodes: Vec<Node>,
}

pub struct Node {
    /// Such as `v3 = iadd.s32 v1, 4`.
    pub text: String,
    pub effect: Effect,
    pub location: Option<Location>,
    pub choices: Vec<Choice>,
    pub after: Vec<Dependence>,
}

/// An operation's timing on one unit that can run it.
pub struct Choice {
    pub unit: UnitId,
    /// The cycles until its store lands, or 1.
    pub effect_latency: u32,
    /// That of each result.
    pub latencies: Vec<u32>,
    /// The cycles for which it takes the unit.
    pub occupancy: u32,
}

/// An earlier node that one waits for.
#[derive(Clone, Copy)]
pub struct Dependence {
    pub on: usize,
    pub wait: Wait,
    /// The result that is read, unless the two only keep their order.
    pub result: Option<usize>,
}

impl Choice {
    /// The cycles until all that it writes has landed, and its unit is free.
    pub fn span(&self) -> u32 {
        (self.latencies.iter().copied()).fold(self.effect_latency.max(self.occupancy), u32::max)
    }
}

/// The graphs of a compiled program. A listing that runs as it stands has none.
pub fn graphs(program: &Program) -> Graphs {
    let Some(compiled) = &program.compiled else {
        return Graphs::default();
    };
    of_program(&compiled.as_read, &compiled.lowered, program.target)
        .expect("the program has been scheduled")
}

/// Compiles for lockstep as far as the scheduler, and no further.
pub fn unscheduled_graphs(
    sources: &[Source],
    target: &Target,
    options: &Options,
) -> Result<Graphs> {
    let options = &options.in_lockstep();
    let prepared = Prepared::new(sources, target, options)?;
    let lowered = prepared.optimise(target, options)?.lower(target, options)?;
    of_program(&prepared.0.as_read, &lowered.code.program, target)
}

fn of_program(as_read: &ir::Program, lowered: &lir::Program, target: &Target) -> Result<Graphs> {
    let dependences = schedule::dependences(lowered, target).map_err(Error::new)?;
    let blocks = (lowered.functions.values())
        .flat_map(|function| function.blocks.iter().map(move |block| (function, block)));
    let graph = |((function, (block, data)), rows): ((&lir::Function, (_, &lir::BlockData)), _)| {
        let operations = data.operations.iter().zip(rows);
        Graph {
            name: format!("{} {block}", function.title()),
            frequency: data.frequency,
            nodes: (operations.map(|(it, row)| node(it, row, data, target))).collect(),
        }
    };
    Ok(Graphs {
        files: as_read.files.clone(),
        blocks: blocks.zip(dependences).map(graph).collect(),
    })
}

fn node(
    operation: &lir::Operation,
    Dependences { after, .. }: Dependences,
    block: &lir::BlockData,
    target: &Target,
) -> Node {
    let form = &operation.alternatives[0];
    let declared = target.isa.operation(form.opcode);
    let operand = |operand: &lir::Operand| match (*operand, &block.exit) {
        (lir::Operand::Value(value), _) => value.to_string(),
        (lir::Operand::Immediate(it), _) if form.data_type.is_signed() => {
            it.cast_signed().to_string()
        }
        (lir::Operand::Immediate(it), _) => it.to_string(),
        (lir::Operand::ReturnAddress, lir::Exit::Call { resume, .. }) => resume.to_string(),
        (
            _,
            lir::Exit::Local {
                taken: Some(it), ..
            },
        ) => it.to.to_string(),
        (_, lir::Exit::Call { .. }) => "call".into(),
        (_, lir::Exit::Return { .. }) => "return".into(),
        (_, lir::Exit::Fork { .. }) => "fork".into(),
        _ => "end".into(),
    };
    let operands: Vec<_> = form.operands.iter().map(operand).collect();
    let results: Vec<_> = operation.results().map(|it| it.to_string()).collect();
    let (equals, name) = (if results.is_empty() { "" } else { " = " }, &declared.name);
    let (results, operands) = (results.join(", "), operands.join(", "));
    let text = format!("{results}{equals}{name}.{:#} {operands}", form.data_type);
    Node {
        text: text.trim_end().to_owned(),
        effect: declared.effect(),
        location: Location::known(operation.location),
        choices: choices(operation, target),
        after: (after.into_iter())
            .flat_map(|(on, wait)| dependences(operation, on, wait, block))
            .collect(),
    }
}

fn choices(operation: &lir::Operation, target: &Target) -> Vec<Choice> {
    let mut choices = Vec::new();
    for form in &operation.alternatives {
        let (opcode, declared) = (form.opcode, target.isa.operation(form.opcode));
        for &Placement { unit, .. } in target.placements(opcode, form.data_type) {
            let results = declared.meaning.results.iter();
            let latency =
                |it: &Assignment| target.destination_latency(unit, opcode, it.storage).into();
            choices.push(Choice {
                unit,
                effect_latency: match declared.effect() {
                    Effect::Store => target.latency(unit, opcode).into(),
                    _ => 1,
                },
                latencies: results.map(latency).collect(),
                occupancy: target.occupancy(unit, opcode).into(),
            });
        }
    }
    choices
}

/// A wait for something to land is for each result of that operation that is read, or else for its store.
fn dependences(
    operation: &lir::Operation,
    on: usize,
    wait: Wait,
    block: &lir::BlockData,
) -> Vec<Dependence> {
    let is_read =
        |value| wait == Wait::Landed && operation.alternatives[0].values().any(|it| it == value);
    let read = block.operations[on]
        .results()
        .enumerate()
        .filter(|it| is_read(it.1));
    let mut results: Vec<_> = read.map(|it| Some(it.0)).collect();
    if results.is_empty() {
        results.push(None);
    }
    (results
        .into_iter()
        .map(|result| Dependence { on, wait, result }))
    .collect()
}
