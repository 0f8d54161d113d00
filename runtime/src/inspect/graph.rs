//! Each block's operations and the dependences between them, as the schedulers get them.

use super::location::Location;
use crate::program::Program;
use crate::{Options, Prepared, Source};
use bowyer_ir as ir;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::lir;
use bowyer_model::{Effect, Target, UnitId};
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
    /// The units that can run it, each with its latency there.
    pub units: Vec<(UnitId, u32)>,
    /// The earlier nodes that it waits for.
    pub after: Vec<(usize, Wait)>,
}

/// The graphs of a compiled program. A listing that runs as it stands has none.
pub fn graphs(program: &Program) -> Graphs {
    let Some(compiled) = &program.compiled else {
        return Graphs::default();
    };
    of_program(&compiled.as_read, &compiled.lowered, program.target)
        .expect("the program has been scheduled")
}

/// Compiles as far as the scheduler, and no further.
pub fn unscheduled_graphs(
    sources: &[Source],
    target: &Target,
    options: &Options,
) -> Result<Graphs> {
    let prepared = Prepared::new(sources, target, options)?;
    of_program(&prepared.as_read, &prepared.lower(target, options)?, target)
}

fn of_program(as_read: &ir::Program, lowered: &lir::Program, target: &Target) -> Result<Graphs> {
    let dependences = schedule::dependences(lowered, target).map_err(Error::new)?;
    let blocks = (lowered.functions.values())
        .flat_map(|function| function.blocks.iter().map(move |block| (function, block)));
    let graph = |((function, (block, data)), rows): ((&lir::Function, (_, &lir::BlockData)), _)| {
        let operations = data.operations.iter().zip(rows);
        Graph {
            name: format!("{} {block}", function.name),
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
    Dependences { units, after }: Dependences,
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
        (
            _,
            lir::Exit::Local {
                taken: Some(it), ..
            },
        ) => it.to.to_string(),
        (_, lir::Exit::Call { .. }) => "call".into(),
        (_, lir::Exit::Return { .. }) => "return".into(),
        _ => "end".into(),
    };
    let operands: Vec<_> = form.operands.iter().map(operand).collect();
    let result = operation.result.map(|value| format!("{value} = "));
    let (result, name, data_type) = (result.unwrap_or_default(), &declared.name, form.data_type);
    let text = format!("{result}{name}.{data_type:#} {}", operands.join(", "));
    Node {
        text: text.trim_end().to_owned(),
        effect: declared.effect(),
        location: Location::known(operation.location),
        units,
        after,
    }
}
