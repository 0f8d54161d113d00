//! Puts a call of a worker in a loop's place.

use super::estimate::Verdict;
use super::machine::Streams;
use super::plan::Plan;
use super::variables::Kind;
use super::worker::{self, Cells, Inputs};
use crate::nest::expand::{append_to, before_loop};
use bowyer_ir::writer::{block_like, number, size_of};
use bowyer_ir::{
    Binary, Block, Edge, Function, FunctionId, Global, LoopRole, Op, Operand, Program, Symbol,
    Terminator, Type,
};
use cranelift_entity::EntitySet;

/// How often the plain loop is taken to run, where it stays for short counts.
const PLAIN_SHARE: f64 = 1.0 / 16.0;

/// Gives the worker.
pub fn replace_loop(
    program: &mut Program,
    id: FunctionId,
    plan: &Plan,
    verdict: &Verdict,
    streams: &Streams,
) -> FunctionId {
    let cells = cells(program, id, plan);
    let (worker_id, induction) = (program.functions.next_key(), plan.body.induction);
    let function = &mut program.functions[id];
    let test = induction.test.as_ref().expect("the loop is counted");
    let count = (induction.trips().map(number))
        .unwrap_or_else(|| before_loop(function, induction, |it| it.trips(test)));
    let launch = block_like(function, induction.preheader);
    function.blocks[launch].location = function.blocks[plan.body.latch].location;
    let inputs = append_to(function, launch, |code| {
        let mut steps = Vec::new();
        for (variable, &cell) in plan.variables.all.iter().zip(&cells.variables) {
            let ty = code.0.function.values[variable.param];
            match &variable.kind {
                Kind::Induction(step) => steps.push(code.expand(step)),
                _ => {
                    code.0.store(variable.first, ty, cell, 0);
                    steps.push(Operand::ZERO);
                }
            }
        }
        (cells.turns.iter()).for_each(|&it| code.0.store(Operand::ZERO, Type::I32, it, 0));
        let first_ticket = code.0.compute(
            Op::Tile(streams.ticket.clone()),
            &[Operand::ZERO],
            Type::I32,
        );
        Inputs {
            count,
            first_ticket,
            steps,
        }
    });
    let (mut worker, arguments) = worker::build(function, plan, &inputs, &cells, verdict, streams);
    worker.name = format!("{}.loop{}", function.name, worker.location.line);
    let callee = Operand::Address(Symbol::Function(worker_id), 0);
    append_to(function, launch, |code| {
        code.0
            .push(Op::Call, &[&[callee], &arguments[..]].concat(), None)
    });
    define_results(function, launch, plan, &inputs, &cells);
    connect(function, launch, plan, count, verdict.least);
    function.remove_unreachable_blocks();
    function.restore_ssa(&EntitySet::new());
    program.functions.push(worker)
}

/// No two runs of a mapped loop overlap, so globals serve.
fn cells(program: &mut Program, id: FunctionId, plan: &Plan) -> Cells {
    let (function, globals) = (&program.functions[id], &mut program.globals);
    let mut cell = |name: &str, ty: Type| {
        let (name, size) = (format!("{}.{name}", function.name), size_of(ty));
        let id = globals.push(Global {
            name,
            size,
            align: size,
            ..Global::default()
        });
        Operand::Address(Symbol::Global(id), 0)
    };
    let all = &plan.variables.all;
    let variables = all.iter().map(|it| match it.kind {
        Kind::Induction(_) => Operand::ZERO,
        _ => cell("carried", function.values[it.param]),
    });
    let variables = variables.collect();
    let last = plan
        .variables
        .live_out
        .iter()
        .filter(|&&value| all.iter().all(|it| it.next != value.into()));
    Cells {
        variables,
        last_values: last
            .map(|&it| (it, cell("last", function.values[it])))
            .collect(),
        turns: (0..plan.sections.len() + plan.reductions().min(1))
            .map(|_| cell("turn", Type::I32))
            .collect(),
    }
}

/// Defines the loop's results a second time, for the SSA form to be restored from.
fn define_results(
    function: &mut Function,
    launch: Block,
    plan: &Plan,
    inputs: &Inputs,
    cells: &Cells,
) {
    append_to(function, launch, |code| {
        for &value in &plan.variables.live_out {
            let Some(index) = plan
                .variables
                .all
                .iter()
                .position(|it| it.next == value.into())
            else {
                continue;
            };
            let variable = &plan.variables.all[index];
            if let Kind::Induction(_) = variable.kind {
                let distance = code
                    .0
                    .binary(Binary::Mul, inputs.count, inputs.steps[index]);
                code.0.push(
                    Op::Binary(Binary::Add),
                    &[variable.first, distance],
                    Some(value),
                );
            } else {
                code.0.load_into(value, cells.variables[index], 0);
            }
        }
        (cells.last_values.iter()).for_each(|&(value, cell)| code.0.load_into(value, cell, 0));
    });
    function.blocks[launch].terminator =
        Terminator::Jump(Edge::new(plan.body.exit.to, plan.body.exit.args.clone()));
}

fn connect(
    function: &mut Function,
    launch: Block,
    plan: &Plan,
    count: Operand,
    least: Option<u32>,
) {
    let (body, induction) = (&plan.body, plan.body.induction);
    let place = function
        .layout
        .iter()
        .position(|&it| it == induction.preheader);
    function
        .layout
        .insert(place.expect("it is reachable") + 1, launch);
    let Some(least) = least else {
        return function.blocks[induction.preheader].terminator =
            Terminator::Jump(Edge::to(launch));
    };
    let condition = before_loop(function, induction, |code| {
        let beyond = code.binary(Binary::Sub, count, number(least));
        code.binary(
            Binary::LtU,
            beyond,
            number(plan.most_trips.saturating_sub(least)),
        )
    });
    let mut terminator = Terminator::Branch {
        condition,
        then: Edge::to(launch),
        otherwise: body.entry.clone(),
    };
    terminator.set_chances(&[1.0 - PLAIN_SHARE, PLAIN_SHARE]);
    function.blocks[induction.preheader].terminator = terminator;
    for &block in induction.blocks() {
        let data = &mut function.blocks[block];
        data.frequency = data.frequency.map(|it| it * PLAIN_SHARE);
    }
    let back = function.blocks[body.latch]
        .terminator
        .edges_mut()
        .filter(|it| it.to == induction.header);
    back.for_each(|it| it.hints.role = LoopRole::Remainder);
}
